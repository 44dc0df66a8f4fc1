// What k stores: the count, the mark on the slider, and the picture as its two thin factors.
"use strict";

const MOST_SLENDER = 2.5; // A thinner matrix is drawn squeezed, which keeps the areas to scale.

function describeRatio(share) {
  return `${(100 * share).toFixed(share < 0.1 || Math.abs(share - 1) < 0.01 ? 1 : 0)}%`;
}

// `matrix` has one channel's rows and columns, and the picture's channels and pixels.
function showStorage({ rows, columns, channels, pixels, means = columns }, k, rank, view) {
  const each = k * (rows + columns) + means, last = Math.max(Math.floor((pixels - means) / (rows + columns)), 0);
  const count = (number) => number.toLocaleString("en");
  const sum = `${k} × (${count(rows)} + ${count(columns)})${means ? ` + ${count(means)}` : ""}`;
  byId("numbers").value = `${count(channels * each)} (${describeRatio(each / pixels)})`;
  byId("numbers").classList.toggle("too-many", k > last);
  byId("sum").textContent = `${channels > 1 ? `${channels} × (${sum})` : sum}, against the picture’s ${count(channels * pixels)}`;
  const mark = byId("saving");
  mark.style.setProperty("--from", last < rank && rank > 1 ? Math.log(last + 1) / Math.log(rank) : 1);
  mark.firstChild.textContent = last < rank ? `Past k = ${last}, nothing is saved` : "";
  drawFactors(byId("factors").firstChild, rows, columns, k, view);
}

// The first k vectors of a factor, each at its own contrast, as an image of at most 128 by 128.
function factorImage(values, length, k, isUpright) {
  const [count, along] = [Math.min(k, 128), Math.min(length, 128)];
  const image = isUpright ? new ImageData(count, along) : new ImageData(along, count);
  for (let i = 0; i < count; i++) {
    const start = Math.floor((i * k) / count) * length;
    const some = Array.from({ length: along }, (_, j) => values[start + Math.floor((j * length) / along)] ?? 0);
    const limit = Math.max(...some.map(Math.abs)) || 1;
    some.forEach((value, j) => {
      const grey = 128 + (127 * value) / limit;
      image.data.set([grey, grey, grey, 255], 4 * (isUpright ? j * count + i : i * along + j));
    });
  }
  const canvas = element("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function drawFactors(canvas, rows, columns, k, view) {
  const pen = canvas.getContext("2d"), label = 34, gap = 10;
  const squeeze = Math.min(Math.max(rows / columns, 1 / MOST_SLENDER), MOST_SLENDER) / (rows / columns);
  const unit = Math.min((canvas.width - label - 2 * gap) / (k + columns), (canvas.height - label - 2 * gap) / (squeeze * (k + rows)));
  const [kWide, kTall, wide, tall] = [k * unit, k * unit * squeeze, columns * unit, rows * unit * squeeze];
  const left = (canvas.width + label - kWide - gap - wide) / 2, top = label, x = left + kWide + gap, y = top + kTall + gap;
  pen.reset();
  pen.imageSmoothingEnabled = false;
  const [{ left: scores, right: components }] = view.channels;
  const parts = [
    [k && factorImage(scores, view.rows, k, true), "#2f7fe0", [left, y, kWide, tall]],
    [k && factorImage(components, view.columns, k, false), "#e0761b", [x, top, wide, kTall]],
  ];
  for (const [image, colour, box] of parts) {
    if (image) pen.drawImage(image, ...box);
    Object.assign(pen, { strokeStyle: colour, lineWidth: 2 }).strokeRect(...box);
  }
  pen.imageSmoothingEnabled = true;
  pen.drawImage(view.canvas, x, y, wide, tall);
  Object.assign(pen, { font: "600 22px system-ui, sans-serif", textAlign: "center", fillStyle: "#e0761b" });
  pen.fillText(`components, ${k} × ${columns}`, Math.min(Math.max(x + wide / 2, 150), canvas.width - 150), top - 10);
  pen.fillStyle = "#2f7fe0";
  pen.rotate(-Math.PI / 2);
  pen.fillText(`scores, ${rows} × ${k}`, -Math.min(y + tall / 2, canvas.height - 115), left - 12);
}
