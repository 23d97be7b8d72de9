// Each <section> flows into as many slides as it needs: see slides.css.
const SIZES = [24, 22, 20]; // of prose, in pixels on a 1280×720 screen
const sections = [...document.querySelectorAll("main > section")];
const lengths = new Map(); // how many slides each section takes
const folds = [...document.querySelectorAll("main details")];
const opened = new Set(history.state?.opened); // which of those are open, as before a reload
const stages = [...document.querySelectorAll(".output > :has(course-figure)")];
let slides = [];
let current = 0;

const stride = (section) =>
  section.getBoundingClientRect().width + parseFloat(getComputedStyle(section).columnGap);

function pour(section, size) {
  section.style.setProperty("--size", size);
  section.classList.add("measuring");
  const parts = [...section.querySelectorAll(":is(div, details, p, li, table, tr):not(.stage *)")];
  parts.forEach((part) => part.classList.remove("whole", "too-tall", "too-wide"));
  const mark = (name, test) => parts.filter(test).forEach((part) => part.classList.add(name));
  const fits = (part) => part.offsetHeight < section.clientHeight * 0.95;
  mark("too-wide", (part) => part.offsetWidth > section.clientWidth);
  mark("too-tall", (part) => !fits(part) && getComputedStyle(part).display.startsWith("inline"));
  mark("whole", (part) => fits(part) && !part.matches(".section, .prose"));
  section.classList.remove("measuring");
  return Math.ceil(section.scrollWidth / stride(section));
}

// Use smaller text only where it saves a slide.
function fit(section) {
  if (pour(section, SIZES[0]) === 1) return 1;
  const counts = SIZES.map((size) => pour(section, size));
  return pour(section, SIZES[counts.indexOf(Math.min(...counts))]);
}

function layOut(changed) {
  changed.forEach((section) => lengths.set(section, fit(section)));
  slides = sections.flatMap((section) =>
    Array.from({ length: lengths.get(section) }, (_, column) => ({ section, column })),
  );
}

function columnOf(element) {
  element = element.closest(".stage") ?? element;
  const section = element.closest("main > section");
  const box = element.getClientRects()[0] ?? element.parentElement.getBoundingClientRect();
  const left = box.left - section.getBoundingClientRect().left;
  return Math.floor((left + section.scrollLeft + 1) / stride(section));
}

function show(number) {
  current = Math.min(Math.max(number, 0), slides.length - 1);
  const { section, column } = slides[current];
  const part = sections.indexOf(section);
  sections.forEach((other) => other.classList.toggle("current", other === section));
  section.scrollTo(column * stride(section), 0);
  // Tab and Space reach only what is on this slide.
  for (const control of section.querySelectorAll(":is(a, summary):not(.stage *)")) {
    control.tabIndex = columnOf(control) === column ? 0 : -1;
  }
  for (const stage of section.querySelectorAll(".stage")) stage.inert = columnOf(stage) !== column;
  const focused = document.activeElement;
  if (focused.closest("main") && (focused.tabIndex < 0 || focused.closest("[inert]") || !section.contains(focused))) focused.blur();

  const headings = sections.slice(0, part + 1).map((other) => other.querySelector("h1, h2, h3"));
  document.getElementById("topic").textContent = headings.findLast(Boolean)?.textContent ?? "";
  document.querySelector("footer output").value = `${current + 1} / ${slides.length}`;
  // A slide's number depends on the language, the window and what is open. Its part does not.
  for (const link of document.querySelectorAll("footer [hreflang]")) link.hash = `at-${part}.${column}`;
  history.replaceState({ part, column, opened: [...opened] }, "", `#${current + 1}`);
}

function showPart(part, column) {
  show(slides.findLastIndex((slide) => slide.section === sections[part] && slide.column <= column));
}

function showElement(element) {
  showPart(sections.indexOf(element.closest("main > section")), columnOf(element));
}

function followAddress() {
  const name = decodeURIComponent(location.hash.slice(1));
  const target = document.getElementById(name);
  const at = name.match(/^at-(\d+)\.(\d+)$/);
  if (history.state) showPart(history.state.part, history.state.column);
  else if (target?.closest("section")) showElement(target);
  else if (at) showPart(Number(at[1]), Number(at[2]));
  else show((parseInt(name) || 1) - 1);
}

const next = () => show(current + 1);
const back = () => show(current - 1);
const keys = {
  ArrowRight: next, ArrowDown: next, PageDown: next, " ": next,
  ArrowLeft: back, ArrowUp: back, PageUp: back,
  Home: () => show(0), End: () => show(slides.length),
};

function onKey(event) {
  if (event.altKey || event.metaKey || event.ctrlKey) return;
  // In a figure, up and down scroll it, and Escape gives the keys back to the slides.
  if (event.target.closest(".stage")) {
    if (event.key === "Escape") event.target.blur();
    if (["ArrowUp", "ArrowDown"].includes(event.key)) return;
  }
  const isSpace = event.key === " ";
  if (isSpace && !event.shiftKey && event.target.matches("button, summary")) return;
  const move = isSpace && event.shiftKey ? back : keys[event.key];
  if (move) {
    event.preventDefault();
    move();
  }
}

// An opened solution may no longer fit where it was, so go with it.
function onToggle({ target }) {
  const number = folds.indexOf(target);
  if (opened.has(number) === target.open) return;
  opened[target.open ? "add" : "delete"](number);
  const { section, column } = slides[current];
  layOut([target.closest("main > section")]);
  if (section.contains(target)) showElement(target);
  else showPart(sections.indexOf(section), column);
}

addEventListener("load", () => {
  stages.forEach((stage) => (stage.classList.add("stage"), (stage.tabIndex = 0)));
  folds.forEach((fold, number) => fold.open ||= opened.has(number));
  folds.forEach((fold, number) => fold.open && opened.add(number));
  layOut(sections);
  followAddress();
  for (const [id, move] of Object.entries({ back, next })) {
    document.getElementById(id).onclick = (event) => {
      if (event.detail) event.target.blur(); // after a click, Space still means "next"
      move();
    };
  }
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", onKey);
  addEventListener("toggle", onToggle, true);
  addEventListener("resize", () => {
    const { section, column } = slides[current];
    layOut(sections);
    showPart(sections.indexOf(section), column);
  });
});
