// Moves the detail at 1:1 to where an error map is clicked.
"use strict";

const steps = byId("steps"), DETAILS = JSON.parse(steps.dataset.details);

// `corner` is the detail's left and top. Of a large picture, the page has only some details.
function showDetail(corner) {
  const { whole, size, corners } = DETAILS;
  let [left, top] = corner.map((value, axis) => Math.round(Math.min(Math.max(value, 0), whole[axis] - size[axis])));
  let source = [left, top];
  if (corners) {
    const distances = corners.map(([x, y]) => Math.max(Math.abs(x - corner[0]), Math.abs(y - corner[1]))), nearest = distances.indexOf(Math.min(...distances));
    [[left, top], source] = [corners[nearest], [0, nearest * size[1]]];
  }
  const shares = [top / whole[1], 1 - (left + size[0]) / whole[0], 1 - (top + size[1]) / whole[1], left / whole[0]];
  for (const mark of steps.querySelectorAll(".crop-mark")) mark.style.inset = shares.map((share) => `${100 * share}%`).join(" ");
  for (const frame of steps.querySelectorAll("[data-picture]")) {
    const image = frame.querySelector("img");
    const move = () => Object.assign(image.style, { left: `${(-100 * source[0]) / size[0]}%`, top: `${(-100 * source[1]) / size[1]}%` });
    const all = `${frame.dataset.picture}-details.webp`;
    if (!corners || image.getAttribute("src") === all) {
      move();
      continue;
    }
    frame.onready = move; // The last detail stays until the others have loaded.
    frame.loading ??= element("img", { src: all, alt: image.alt }).decode().catch(() => {}).then(() => {
      image.src = all;
      frame.onready();
    });
  }
}

function moveDetail(corner) {
  keepPlace("detail", corner.map(Math.round));
  showDetail(corner);
}

for (const map of steps.querySelectorAll(".error-map")) {
  map.addEventListener("click", ({ clientX, clientY, target, detail }) => {
    if (target.dataset.corner && !detail) return moveDetail(target.dataset.corner.split(",").map(Number)); // By the keyboard.
    const box = map.firstElementChild.getBoundingClientRect();
    const shares = [(clientX - box.x) / box.width, (clientY - box.y) / box.height];
    moveDetail(shares.map((share, axis) => share * DETAILS.whole[axis] - DETAILS.size[axis] / 2));
  });
}
steps.querySelectorAll(".worst").forEach((button, i) => button.addEventListener("click", () => moveDetail(DETAILS.worst[i])));
followPlace(() => {
  const corner = place.get("detail")?.split(",").map(Number);
  if (corner?.length === 2 && corner.every(Number.isFinite)) showDetail(corner);
});
