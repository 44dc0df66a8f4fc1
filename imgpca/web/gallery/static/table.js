// The index's table: one body for each k, sorted by the heading that was last chosen.
"use strict";

const table = document.getElementById("all");
const chooser = document.getElementById("table-k");

function showChosen() {
  for (const body of table.tBodies) body.hidden = body.dataset.k !== chooser.value;
}

function sortBy(heading) {
  const sign = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const valueOf = (row) => Number(row.cells[heading.cellIndex].dataset.value);
  for (const body of table.tBodies) body.append(...[...body.rows].sort((a, b) => sign * (valueOf(a) - valueOf(b))));
}

chooser.addEventListener("change", showChosen);
addEventListener("pageshow", showChosen);
for (const heading of table.tHead.rows[0].cells) heading.addEventListener("click", () => sortBy(heading));
