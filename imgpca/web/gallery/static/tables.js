// Tables that are wider than the screen: says that they scroll, and never shows half a number.
"use strict";

/** @param {HTMLElement} box */
function watchTable(box) {
  const hint = element("p", { className: "scroll-hint", hidden: true });
  const rows = [...box.querySelectorAll("tr")], headings = [...rows[0].cells];
  let covered = 0;
  box.before(hint);

  function update() {
    const room = box.scrollWidth - box.clientWidth;
    hint.hidden = room < 1;
    hint.textContent = `${box.scrollLeft > 1 ? "← " : ""}Scroll sideways for more columns${box.scrollLeft < room - 1 ? " →" : ""}`;
    // A column that has begun to slide under the names would lose its first digits.
    const edge = headings[0].getBoundingClientRect().right;
    const count = headings.slice(1).filter((heading) => {
      const padding = parseFloat(getComputedStyle(heading).paddingLeft);
      return heading.getBoundingClientRect().left + padding < edge;
    }).length;
    if (count === covered) return;
    covered = count;
    for (const row of rows) [...row.cells].forEach((cell, i) => cell.classList.toggle("covered", i > 0 && i <= count));
  }

  box.addEventListener("scroll", update);
  const observer = new ResizeObserver(update);
  for (const each of [box, ...box.children]) observer.observe(each);
}

for (const box of document.querySelectorAll("div.scrolls")) watchTable(/** @type {HTMLElement} */ (box));
