// Step through a deck with the arrow key, and list whatever a room could not read.
async ({ smallest, smallestInPictures, svgs }) => {
  const faults = new Set();
  const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  const place = () => document.querySelector("footer output").value.split(" / ").map(Number);

  function inView(box, section) {
    const frame = section.getBoundingClientRect();
    const bottom = Math.min(frame.bottom, document.querySelector("footer").getBoundingClientRect().top);
    const right = Math.min(frame.right, innerWidth);
    const slack = 3; // a line's box is a little taller than its letters
    return section.checkVisibility({ visibilityProperty: true }) && box.left >= frame.left - slack
      && box.right <= right + slack && box.top >= frame.top - slack && box.bottom <= bottom + slack;
  }

  // Every word, or every letter of a script without spaces, and every picture.
  function piecesOf(section) {
    const pieces = [];
    const walker = document.createTreeWalker(section, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode, parent = node.parentElement;
      const folded = parent.matches("details:not([open])");
      if (folded || !parent.checkVisibility() || !node.data.trim()) continue;
      const size = parseFloat(getComputedStyle(parent).fontSize) * (parent.getScreenCTM?.().a ?? 1);
      if (size < smallest - 0.01 && !parent.closest("math")) faults.add(`${size}px: ${node.data.slice(0, 40)}`);
      if (parent.closest(".stage")) continue;
      for (const word of node.data.matchAll(/[!-~]{1,12}|\S/gu)) {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        pieces.push({ thing: range, name: node.data.slice(word.index, word.index + 40) });
      }
    }
    // A figure scrolls, so it is enough that its box is on one slide.
    for (const stage of section.querySelectorAll(".stage")) pieces.push({ thing: stage, name: "a figure" });
    for (const image of section.querySelectorAll("img:not(.stage *)")) {
      if (!image.checkVisibility()) continue;
      const name = image.alt.slice(0, 40);
      pieces.push({ thing: image, name });
      const svg = new DOMParser().parseFromString(svgs[image.src] ?? "<none/>", "image/svg+xml");
      const view = svg.documentElement.viewBox?.baseVal;
      const scale = view && Math.min(image.width / view.width, image.height / view.height);
      for (const part of svg.querySelectorAll("[font-size]")) {
        const size = parseFloat(part.getAttribute("font-size")) * scale;
        if (size < smallestInPictures) faults.add(`${size.toFixed(1)}px in a picture: ${name}`);
      }
    }
    return pieces;
  }

  function stepThrough() {
    const sections = [...document.querySelectorAll("main > section")];
    const pieces = new Map(sections.map((section) => [section, piecesOf(section)]));
    press("Home");
    for (let number = 1; number <= place()[1]; number++, press("ArrowRight")) {
      const section = document.querySelector("section.current");
      let isEmpty = true;
      for (const piece of pieces.get(section)) {
        const boxes = [...piece.thing.getClientRects()];
        piece.unseen ??= new Set(boxes.keys());
        boxes.forEach((box, n) => inView(box, section) && piece.unseen.delete(n) && (isEmpty = false));
      }
      if (isEmpty) faults.add(`slide ${number} is empty`);
    }
    for (const [section, all] of pieces) {
      const lost = all.find((piece) => piece.unseen?.size !== 0);
      if (lost) faults.add(`never in view, in section ${sections.indexOf(section) + 1}: ${lost.name}`);
    }
  }

  stepThrough();
  press("Home");
  for (const details of document.querySelectorAll("details:not([open], .stage *)")) {
    const summary = details.querySelector("summary"), section = details.closest("section");
    const shows = () => inView(summary.getClientRects()[0], section);
    if (!shows()) press("Home");
    while (!shows() && place()[0] < place()[1]) press("ArrowRight");
    await new Promise((done) => {
      details.addEventListener("toggle", done, { once: true });
      summary.click();
    });
    const isCut = details.getClientRects().length > 1;
    const height = [...details.getClientRects()].reduce((sum, box) => sum + box.height, 0);
    if (!shows() || (isCut && height < 0.9 * section.clientHeight)) {
      faults.add(`opens off the screen: ${details.textContent.slice(0, 60)}`);
    }
  }
  stepThrough();
  return [...faults];
}
