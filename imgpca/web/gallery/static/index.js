// The index: its table, which has one body for each k, and the lines of its chart.
"use strict";

const table = byId("all"), chooser = byId("table-k"), headings = [...table.tHead.rows[0].cells];
const usualK = chooser.querySelector("[selected]").value;

// `sort` is a column's number from 1, and negative for the largest first.
function showTable() {
  const k = place.get("k"), sort = Number(place.get("sort")), heading = headings[Math.abs(sort) - 1];
  chooser.value = [...chooser.options].some((option) => option.value === k) ? k : usualK;
  byId("cards-k").value = chooser.value;
  for (const part of document.querySelectorAll("[data-k]")) part.hidden = part.dataset.k !== chooser.value;
  for (const card of document.querySelectorAll(".cards a")) card.hash = `k=${chooser.value}`;
  if (!heading) return;
  for (const other of headings) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sort > 0 ? "ascending" : "descending");
  const valueOf = (row) => Math.sign(sort) * row.cells[heading.cellIndex].dataset.value;
  for (const body of table.tBodies) body.append(...[...body.rows].sort((a, b) => valueOf(a) - valueOf(b)));
}

for (const each of [chooser, byId("cards-k")]) each.addEventListener("change", () => { keepPlace("k", each.value); showTable(); });
headings.forEach((heading, i) => heading.addEventListener("click", () => {
  keepPlace("sort", Number(place.get("sort")) === i + 1 ? -(i + 1) : i + 1);
  showTable();
}));
followPlace(showTable);

// A link within the page would replace the place in the address.
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    history.pushState(null, "", `#${place}`); // So that Back returns to where the link was.
    const target = byId(link.hash.slice(1));
    Object.assign(target, { tabIndex: -1 }).focus({ preventScroll: true });
    target.scrollIntoView();
  });
}

const chart = byId("quality"), names = [...chart.querySelectorAll(".legend button")];
const lines = [...chart.querySelectorAll("[data-line]")];

function pick(number) {
  chart.classList.add("picked");
  names.forEach((name, i) => name.setAttribute("aria-pressed", i === number));
  for (const line of lines) line.classList.toggle("chosen", Number(line.dataset.line) === number);
  byId("picked").value = names[number].textContent;
}

function pickNearest({ clientX, clientY }) {
  let nearest = Infinity, found;
  for (const line of lines) {
    const dots = [...line.querySelectorAll("circle")].map((dot) => dot.getBoundingClientRect())
      .map((box) => [box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY]);
    dots.forEach(([x, y], i) => {
      const [across, down] = (dots[i + 1] ?? dots[i]).map((end, axis) => end - dots[i][axis]);
      const share = Math.min(Math.max(-(x * across + y * down) / (across ** 2 + down ** 2 || 1), 0), 1);
      const distance = Math.hypot(x + share * across, y + share * down);
      if (distance < nearest) [nearest, found] = [distance, line];
    });
  }
  if (found) pick(Number(found.dataset.line));
}

for (const name of ["pointermove", "click"]) chart.querySelector("svg").addEventListener(name, pickNearest);
names.forEach((button, i) => ["pointerenter", "focus", "click"].forEach((name) => button.addEventListener(name, () => pick(i))));
