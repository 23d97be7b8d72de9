// Gives each figure of widgets.py its controls. Every output that holds a figure brings this script.
customElements.get("course-figure") || (() => {
  const STYLE = `
course-figure{display:block;margin:6px 0;padding:12px;border:1px solid #8886;border-radius:10px}
course-figure course-figure{padding:0;border:0}
@media screen{course-figure>section>:first-child,course-figure>section[hidden]{display:none!important}}
@media print{course-figure>section[hidden]{display:block!important}
course-figure :is(.course-controls,.course-live){display:none!important}}
.course-controls{display:flex;flex-wrap:wrap;align-items:center;gap:6px;margin-bottom:10px}
.course-controls button,.course-controls label{display:inline-flex;align-items:center;gap:.5em;
box-sizing:border-box;min-height:2.4em;padding:.2em .9em;font:inherit;color:inherit;cursor:pointer;
background:#8881;border:1px solid #888a;border-radius:6px}
.course-controls :is([aria-selected=true],.course-next,label:has(:checked)){color:#fff;
background:#1d4ed8;border-color:#1d4ed8}
.course-controls button[aria-disabled=true][type]{color:#888;background:none;border-color:#8886;
cursor:default}
course-figure :focus-visible{outline:3px solid #d97706!important;outline-offset:1px}
.course-controls [type=range]{flex:1;min-width:3em;max-width:22em;height:2em;accent-color:#3b82f6}
.course-controls output{font-variant-numeric:tabular-nums}`;

  const make = (tag, attributes, ...children) => {
    const element = document.createElement(tag);
    for (const pair of Object.entries(attributes)) element.setAttribute(...pair);
    element.append(...children);
    return element;
  };

  // Each kind returns its controls. `show` is given the number of a view, from 0.
  const KINDS = {
    steps({ titles, words, name, show }) {
      const back = make("button", { type: "button" }, words[0]);
      const next = make("button", { type: "button", class: "course-next" }, words[1]);
      const last = titles.length - 1;
      const slider = make("input", { type: "range", min: 0, max: last, "aria-label": name });
      const count = make("output", {});
      const go = (wanted) => {
        const at = Math.max(0, Math.min(last, wanted));
        slider.value = at;
        slider.ariaValueText = titles[at];
        count.textContent = `${at + 1} / ${last + 1}`;
        back.ariaDisabled = at === 0; // a disabled button would drop the keyboard's focus
        next.ariaDisabled = at === last;
        show(at);
      };
      back.onclick = () => go(slider.valueAsNumber - 1);
      next.onclick = () => go(slider.valueAsNumber + 1);
      slider.oninput = () => go(slider.valueAsNumber);
      back.onkeydown = next.onkeydown = arrows(() => slider.valueAsNumber, last, go);
      go(0);
      return make("div", {}, back, next, slider, count);
    },

    tabs({ titles, views, name, show }) {
      const tabs = titles.map((title) => make("button", { type: "button", role: "tab" }, title));
      const go = (at) => {
        tabs.forEach((tab, n) => ((tab.ariaSelected = n === at), (tab.tabIndex = n === at ? 0 : -1)));
        show(at);
      };
      const move = (to) => (go((to += tabs.length) % tabs.length), tabs[to % tabs.length].focus());
      tabs.forEach((tab, n) => {
        tab.onclick = () => go(n);
        tab.onkeydown = arrows(() => n, tabs.length - 1, move);
        views[n].role = "tabpanel";
      });
      go(0);
      return make("div", { role: "tablist", "aria-label": name }, ...tabs);
    },

    switches({ words, show }) {
      const boxes = words.map(() => make("input", { type: "checkbox" }));
      const go = () => show(parseInt(boxes.map((box) => Number(box.checked)).join(""), 2));
      boxes.forEach((box) => (box.onchange = go));
      go();
      return make("div", {}, ...boxes.map((box, n) => make("label", {}, box, words[n])));
    },
  };

  function arrows(now, last, go) {
    return (event) => {
      const to = { ArrowLeft: now() - 1, ArrowRight: now() + 1, Home: 0, End: last }[event.key];
      if (to === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      go(to);
    };
  }

  customElements.define("course-figure", class extends HTMLElement {
    connectedCallback() {
      // While a page is still being read, the figure's views have not arrived.
      if (document.readyState === "loading") addEventListener("DOMContentLoaded", () => this.start());
      else this.start();
    }

    start() {
      if (this.controls) return; // it was only moved
      this.querySelectorAll(":scope>style,:scope>.course-controls").forEach((copy) => copy.remove());
      const views = [...this.querySelectorAll(":scope>section")];
      const titles = views.map((view) => view.firstElementChild.textContent);
      const words = [...this.firstElementChild.children].map((word) => word.textContent);
      const show = (at) => views.forEach((view, n) => (view.hidden = n !== at));
      views.forEach((view, n) => ((view.role = "group"), (view.ariaLabel = titles[n])));
      this.querySelectorAll(".course-live").forEach((part) => (part.hidden = false));
      this.controls = KINDS[this.dataset.kind]({ titles, words, views, name: this.ariaLabel, show });
      this.controls.className = "course-controls";
      // JupyterLab and the slides have their own uses for these keys. Shift+Enter is left to them.
      this.controls.addEventListener("keydown", (event) => {
        const isOurs = /^(Arrow|Home|End|Enter| )/.test(event.key);
        if (isOurs && !(event.shiftKey || event.ctrlKey || event.metaKey)) event.stopPropagation();
      });
      this.prepend(make("style", {}, STYLE), this.controls);
    }
  });
})();
