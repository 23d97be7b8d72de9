// Each <section> flows into as many slides as it needs: see slides.css.
const SIZES = [24, 22, 20]; // of prose, in pixels on a 1280×720 screen
const sections = [...document.querySelectorAll("main > section")];
const lengths = new Map(); // how many slides each section takes
let slides = [];
let current = 0;

const stride = (section) =>
  section.getBoundingClientRect().width + parseFloat(getComputedStyle(section).columnGap);

function pour(section, size) {
  section.style.setProperty("--size", size);
  section.classList.add("measuring");
  const parts = [...section.querySelectorAll("div, details, p, li, table, tr")];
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

function show(number) {
  current = Math.min(Math.max(number, 0), slides.length - 1);
  const { section, column } = slides[current];
  sections.forEach((other) => other.classList.toggle("current", other === section));
  section.scrollTo(column * stride(section), 0);
  const soFar = sections.slice(0, sections.indexOf(section) + 1);
  const heading = soFar.map((other) => other.querySelector("h1, h2, h3")).findLast(Boolean);
  document.getElementById("topic").textContent = heading?.textContent ?? "";
  document.querySelector("output").value = `${current + 1} / ${slides.length}`;
  history.replaceState(null, "", `#${current + 1}`);
}

function showElement(element) {
  const section = element.closest("main > section");
  const left = element.getClientRects()[0].left - section.getBoundingClientRect().left;
  const column = Math.floor((left + section.scrollLeft + 1) / stride(section));
  show(slides.findIndex((slide) => slide.section === section) + column);
}

function followAddress() {
  const name = decodeURIComponent(location.hash.slice(1));
  const target = document.getElementById(name);
  if (target?.closest("section")) showElement(target);
  else show((parseInt(name) || 1) - 1);
}

const next = () => show(current + 1);
const back = () => show(current - 1);
const keys = {
  ArrowRight: next, ArrowDown: next, PageDown: next, " ": next,
  ArrowLeft: back, ArrowUp: back, PageUp: back,
  Home: () => show(0), End: () => show(slides.length),
};

addEventListener("load", () => {
  layOut(sections);
  followAddress();
  document.getElementById("back").onclick = back;
  document.getElementById("next").onclick = next;
  addEventListener("hashchange", followAddress);
  addEventListener("keydown", (event) => {
    const pressesButton = event.key === " " && event.target.matches("button");
    if (keys[event.key] && !pressesButton && !event.altKey && !event.metaKey && !event.ctrlKey) {
      event.preventDefault();
      keys[event.key]();
    }
  });
  addEventListener("resize", () => {
    const { section, column } = slides[current];
    layOut(sections);
    show(slides.findLastIndex((slide) => slide.section === section && slide.column <= column));
  });
  for (const section of sections) {
    section.addEventListener("keyup", (event) => event.key === "Tab" && showElement(event.target));
    // An opened solution may no longer fit where it was, so go with it.
    section.addEventListener("toggle", (event) => {
      layOut([section]);
      if (section.matches(".current")) showElement(event.target);
    }, true);
  }
});
