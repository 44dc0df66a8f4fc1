// The charts and component pictures of try.html.
"use strict";

const CHART = { width: 340, height: 230, left: 62, right: 326, top: 10, bottom: 186 };

// `values` are for k = 1, 2, … over a logarithmic k. All that it writes into the markup is numbers.
function drawChart(holder, values, xLabel, yLabel, isLogarithmic) {
  const { width, height, left, right, top, bottom } = CHART;
  const ys = isLogarithmic ? values.map(Math.log10) : values;
  const [low, high] = isLogarithmic ? [Math.floor(Math.min(0, ...ys)), Math.ceil(Math.max(1, ...ys))] : [0, 100];
  const xAt = (k) => left + ((right - left) * Math.log(k)) / Math.log(Math.max(values.length, 2));
  const yAt = (y) => bottom - ((bottom - top) * (y - low)) / (high - low);
  const text = (x, y, words, anchor, more = "") => `<text x="${x}" y="${y}" text-anchor="${anchor}" ${more}>${words}</text>`;
  const rule = (path) => `<path d="${path}" stroke="currentColor" opacity="0.15"/>`;
  const parts = [1, 3, 10, 30, 100, 300].filter((k) => k <= values.length)
    .map((k) => rule(`M${xAt(k)} ${top}V${bottom}`) + text(xAt(k), bottom + 17, k, "middle"));
  for (let y = low; y <= high; y += isLogarithmic ? Math.ceil((high - low) / 5) : 25) {
    parts.push(rule(`M${left} ${yAt(y)}H${right}`), text(left - 5, yAt(y) + 4, isLogarithmic ? `1e${y}` : y, "end"));
  }
  holder.innerHTML = `<svg viewBox="0 0 ${width} ${height}" fill="currentColor" font-size="12">${parts.join("")}
    <polyline points="${ys.map((y, i) => `${xAt(i + 1)},${yAt(y)}`).join(" ")}" fill="none" stroke="#2f7fe0" stroke-width="2"/>
    ${text((left + right) / 2, height - 6, xLabel, "middle")}
    ${text(-(top + bottom) / 2, 14, yLabel, "middle", 'transform="rotate(-90)"')}</svg>`;
}

// A component as a patch, or as the layer that it adds to the picture.
function componentFigure(view, index, share) {
  const [width, height] = view.patch ? [view.patch, view.patch] : [view.width, view.height];
  const pixels = width * height, values = new Float32Array(pixels * view.channels.length);
  view.channels.forEach(({ left, right, weights }, c) => {
    if (index >= weights.length) return;
    const layer = values.subarray(c * pixels, (c + 1) * pixels);
    const vector = right.subarray(index * view.columns, (index + 1) * view.columns);
    if (view.patch) { // Signs are arbitrary, and opposite ones would show as colour.
      const sign = Math.sign(vector.reduce((sum, value, i) => sum + value * values[i], 0)) || 1;
      layer.set(vector.map((value) => sign * value));
    } else {
      for (let y = 0; y < height; y++) layer.set(vector.map((value) => value * left[index * height + y]), y * width);
    }
  });
  let limit = 1e-9;
  for (let i = 0; i < values.length; i++) limit = Math.max(limit, Math.abs(values[i]));
  const figure = document.createElement("figure");
  figure.innerHTML = `<canvas role="img" aria-label="Component ${index + 1}"></canvas>
    <figcaption><strong>${index + 1}</strong> ${describeShare(share)}</figcaption>`;
  paint(figure.firstChild, values, { width, height, alpha: view.patch ? null : view.alpha, shown: [-limit, limit] });
  return figure;
}
