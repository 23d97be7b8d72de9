// Every language has the same blocks, so #at-12.5 is half way down the same one in each.
const blocks = [...document.querySelectorAll("main > .block")];
const edge = () => document.querySelector("nav").getBoundingClientRect().bottom;

function place() {
  const index = blocks.findLastIndex((block) => block.getBoundingClientRect().top <= edge() + 24);
  if (index < 0) return "";
  const { top, height } = blocks[index].getBoundingClientRect();
  return `at-${(index + Math.min(Math.max((edge() - top) / height, 0), 0.99)).toFixed(2)}`;
}

function jump() {
  const name = decodeURIComponent(location.hash.slice(1));
  if (document.getElementById(name)) return;
  const at = Number(name.match(/^at-([\d.]+)$/)?.[1]);
  const box = blocks[Math.floor(at)]?.getBoundingClientRect();
  if (box) {
    scrollBy(0, box.top + (at % 1) * box.height - edge());
    history.replaceState(null, "", location.pathname); // so that a reload stays where you read on to
  }
  // Jupyter calls a section #Key-points, and GitHub and this site call it #key-points.
  else document.getElementById(name.toLowerCase().replace(/[^\p{L}\p{N}_-]/gu, ""))?.scrollIntoView();
}

// Whatever scrolls sideways has to be within reach of the keyboard.
function markScrollers() {
  for (const box of document.querySelectorAll("main :is(.block, pre, :has(> img), course-figure > section)")) {
    const scrolls = box.scrollWidth > box.clientWidth + 1;
    box.classList.toggle("scrolls", scrolls);
    if (scrolls) box.tabIndex = 0;
  }
}

// A tap shows the whole of a diagram that is wider than the page, and another makes it large again.
for (const image of document.querySelectorAll("main img")) {
  image.onclick = () => (image.classList.toggle("whole"), markScrollers());
}
addEventListener("load", jump);
addEventListener("hashchange", jump);
for (const event of ["load", "resize", "toggle"]) addEventListener(event, markScrollers, event === "toggle");
new MutationObserver(markScrollers).observe(document.body, { subtree: true, attributeFilter: ["hidden"] }); // a figure's view
for (const link of document.querySelectorAll("nav [hreflang]")) {
  for (const event of ["pointerdown", "click"]) link.addEventListener(event, () => (link.hash = place()));
}
