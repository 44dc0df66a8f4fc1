// Draws the comparison grid when it is asked for. figures/layout.py says where everything goes.
"use strict";

/**
 * @typedef {object} Grid
 * @property {number} width
 * @property {number} height
 * @property {{ text: string, centre: number, top: number, size: number, is_bold: boolean }[]} labels
 * @property {[number, number, number, number][]} boxes The original's, then each k's.
 * @property {number[]} ks
 * @property {string} file The name of its download.
 * @property {string[]} copies The pictures' addresses, if the factors do not cover the whole.
 */

/**
 * The original, then the picture at each k. A view of its own leaves the slider's where it is.
 * @param {Grid} grid
 * @param {object} picture
 * @param {number} rank
 * @returns {AsyncGenerator<CanvasImageSource>}
 */
async function* panelsOf({ ks, copies }, picture, rank) {
  for (const src of copies) {
    const image = element("img", { src });
    await image.decode();
    yield image;
  }
  if (copies.length) return;
  const original = element("canvas", { className: "original" });
  const stage = element("div", {}, element("canvas", {}), original);
  element("div", {}, stage);
  const view = new View(stage, picture, rank);
  yield original;
  for (const k of ks) {
    while (view.k !== k) {
      const deadline = performance.now() + SLICE_MILLISECONDS;
      while (view.k !== k && performance.now() < deadline) view.stepToward(k);
      await new Promise((resume) => setTimeout(resume));
    }
    view.draw();
    yield view.canvas;
  }
}

/** What shows through a clear pixel. */
function chequerboard() {
  const canvas = element("canvas", { width: 16, height: 16 });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.fillStyle = "#d7d7d7";
  pen.fillRect(0, 0, 8, 8);
  pen.fillRect(8, 8, 8, 8);
  return pen.createPattern(canvas, "repeat") ?? "white";
}

/**
 * @param {Grid} grid
 * @param {AsyncGenerator<CanvasImageSource>} panels
 */
async function drawGrid({ width, height, labels, boxes }, panels) {
  const canvas = element("canvas", { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  Object.assign(pen, { fillStyle: "white", textAlign: "center", imageSmoothingQuality: "high" }).fillRect(0, 0, width, height);
  pen.fillStyle = chequerboard();
  let count = 0;
  for await (const panel of panels) {
    const box = boxes[count++];
    pen.fillRect(...box);
    pen.drawImage(panel, ...box);
  }
  pen.fillStyle = "black";
  for (const { text, centre, top, size, is_bold: isBold } of labels) {
    pen.font = `${isBold ? "bold " : ""}${size}px system-ui, sans-serif`;
    pen.fillText(text, centre, top + size, width);
  }
  return new Promise((resolve) => canvas.toBlob(resolve));
}

/**
 * @param {Grid} grid
 * @param {object} picture
 * @param {number} rank
 */
function offerGrid(grid, picture, rank) {
  const button = byId("grid"), offer = button.textContent;
  button.disabled = false;
  button.addEventListener("click", async () => {
    Object.assign(button, { disabled: true, textContent: "Drawing the grid…" });
    try {
      saveAs(await drawGrid(grid, panelsOf(grid, picture, rank)), grid.file);
    } finally {
      Object.assign(button, { disabled: false, textContent: offer });
    }
  });
}
