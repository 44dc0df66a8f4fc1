// try.html: takes a picture from the visitor, and runs PCA on it here.
"use strict";

const LARGEST_SIDE = 768;
const LUMA = [19595 / 65536, 38470 / 65536, 7471 / 65536];

const controls = new Controls(), lesson = new PairsLesson();
let chosen = null; // The latest picture that could be read, or a promise of it.
let analysed = null; // What the page shows, and with which options.
let running = new AbortController();

async function readPicture(file) {
  const bitmap = await createImageBitmap(file, { imageOrientation: "from-image" });
  const hasProfile = /ICC_PROFILE|iCCP|ICCP|cICP|colr(prof|nclx)/.test(await file.slice(0, 1 << 18).text());
  const scale = Math.min(LARGEST_SIDE / Math.max(bitmap.width, bitmap.height), 1);
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.max(Math.round(side * scale), 1));
  let source = bitmap;
  // By halves, since one large step would skip pixels in some browsers.
  do {
    const size = { width: Math.max(source.width >> 1, width), height: Math.max(source.height >> 1, height) };
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(source, 0, 0, size.width, size.height);
    source = canvas;
  } while (source.width > width || source.height > height);
  const size = `${bitmap.width}×${bitmap.height}${scale < 1 ? `, shrunk to ${width}×${height}` : ""}`;
  return { name: file.name, size, hasProfile, isShrunk: scale < 1, width, height, rgba: source.getContext("2d").getImageData(0, 0, width, height).data };
}

function planesOf({ rgba, width }, wantsGrey) {
  const pixels = rgba.length / 4, colour = new Uint8Array(3 * pixels), grey = new Uint8Array(pixels), alpha = new Uint8Array(pixels);
  let isGrey = true;
  for (let i = 0; i < pixels; i++) {
    const red = (colour[i] = rgba[4 * i]), green = (colour[pixels + i] = rgba[4 * i + 1]), blue = (colour[2 * pixels + i] = rgba[4 * i + 2]);
    grey[i] = LUMA[0] * red + LUMA[1] * green + LUMA[2] * blue + 0.5;
    alpha[i] = rgba[4 * i + 3];
    isGrey &&= red === green && green === blue;
  }
  const original = wantsGrey || isGrey ? grey : colour;
  for (let start = 0; start < original.length; start += pixels) fillClear(original.subarray(start, start + pixels), alpha, width);
  return { original, grey, alpha: alpha.some((value) => value < 255) ? alpha : null };
}

// Patches at the edge repeat the last row and column.
function toMatrix(plane, width, height, patch) {
  if (!patch) return Float64Array.from(plane);
  const [wide, tall] = [width, height].map((side) => Math.ceil(side / patch) * patch);
  const matrix = new Float64Array(wide * tall);
  matrixOf(wide, tall, patch).places.forEach((place, i) => {
    matrix[place] = plane[Math.min(Math.floor(i / wide), height - 1) * width + Math.min(i % wide, width - 1)];
  });
  return matrix;
}

// As a textbook counts it: the mean is one more direction, unless it is in the components' span.
function rankOf({ mean, right, variances }) {
  const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0), outside = Float64Array.from(mean);
  variances.forEach((_, i) => {
    const vector = right.subarray(i * mean.length, (i + 1) * mean.length), share = dot(outside, vector) / dot(vector, vector);
    vector.forEach((value, x) => { outside[x] -= share * value; });
  });
  return Math.min(variances.length + (dot(outside, outside) > 1e-12 * dot(mean, mean)), mean.length);
}

async function analyse(picture, patch, wantsGrey, signal) {
  const { width, height, name, size } = picture;
  const { original, grey, alpha } = planesOf(picture, wantsGrey);
  lesson.show(grey, alpha, width, height);
  const done = Array(original.length / (width * height)).fill(0);
  const channels = await Promise.all(done.map((_, c) => {
    const plane = original.subarray(c * width * height, (c + 1) * width * height);
    return solve(toMatrix(plane, width, height, patch), patch * patch || width, (share) => {
      done[c] = share;
      byId("progress").value = done.reduce((a, b) => a + b) / done.length;
    }, signal);
  }));
  const rank = Math.max(...channels.map((channel) => channel.variances.length));
  const spectrum = Array.from({ length: rank }, (_, i) => channels.reduce((sum, { variances }) => sum + (variances[i] ?? 0), 0));
  const total = spectrum.reduce((a, b) => a + b, 0);
  let kept = 0;
  const variance = [0, ...spectrum.map((value) => (kept += value) / total)].fill(1, rank);

  const gaps = alpha && original.map((_, i) => alpha[i % alpha.length] === 0); // What is clear does not count.
  const view = new View(document.querySelector(".stage"), { width, height, patch, channels, original, alpha, gaps, isExact: true }, rank);
  byId("flat").hidden = rank > 0;
  byId("charts").hidden = rank === 0;
  byId("download").dataset.kind = picture.isShrunk ? "preview" : "picture";
  byId("download").textContent = picture.isShrunk ? `Download this ${width}×${height} preview` : "Download this picture";
  drawChart(byId("spectrum"), spectrum, "Component", "Eigenvalue", true);
  drawChart(byId("cumulative"), variance.slice(1).map((share) => 100 * share), "k", "Variance kept (%)", false);
  byId("components").classList.toggle("patches", patch > 0);
  byId("components").replaceChildren(...spectrum.slice(0, patch ? 12 : 6).map((value, i) => componentFigure(view, i, value / total)));
  const colours = picture.hasProfile ? " Its colours are converted to sRGB, so any that are more vivid than that look duller." : "";
  const status = `${name}: ${size}, ${channels.length > 1 ? "colour" : "grey"}; rank ${Math.max(...channels.map(rankOf))}.${colours}`;
  const matrix = { rows: view.rows, columns: view.columns, channels: channels.length, pixels: width * height };
  return { picture, patch, wantsGrey, view, variance, matrix, status };
}

function complain(message) {
  Object.assign(byId("problem"), { hidden: false, textContent: message });
}

async function run(isVisitors = false) {
  running.abort();
  const { signal } = (running = new AbortController());
  const form = byId("choice").elements, patch = Number(form.patch.value), wantsGrey = form.channels.value === "grey";
  controls.wait();
  Object.assign(byId("progress"), { hidden: false, value: 0 });
  byId("working").textContent = byId("status").textContent = "Finding the components…";
  try {
    const picture = await chosen;
    signal.throwIfAborted();
    const isShown = picture === analysed?.picture && patch === analysed.patch && wantsGrey === analysed.wantsGrey;
    if (picture && !isShown) analysed = await analyse(picture, patch, wantsGrey, signal);
  } catch (error) {
    if (signal.aborted) return;
    complain(error.message);
  }
  if (analysed) controls.show([analysed.view], analysed, analysed.picture.name);
  byId("result").hidden = !analysed;
  byId("status").textContent = analysed?.status ?? "";
  byId("progress").hidden = true;
  if (isVisitors && byId("problem").hidden) byId("live").scrollIntoView({ block: "nearest" });
}

function take(event, [file]) {
  event.preventDefault();
  if (!file) return complain("That held no file. Save the picture first, then choose it.");
  const before = chosen;
  byId("problem").hidden = true;
  chosen = readPicture(file).catch(() => {
    complain(`${file.name} is not a picture that this browser can read. Try a JPEG or a PNG.`);
    return before;
  });
  byId("file").value = ""; // Or choosing the same file again would do nothing.
  run(true);
}

// A complaint stays in view until the visitor does something else.
for (const name of ["input", "pointerdown"]) addEventListener(name, () => { byId("problem").hidden = true; }, true);
byId("choice").addEventListener("change", (event) => (event.target.files ? event.target.files.length && take(event, event.target.files) : chosen && run()));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => take(event, event.dataTransfer.files));
addEventListener("paste", (event) => (event.clipboardData.files.length || event.target !== controls.box) && take(event, event.clipboardData.files));

chosen = readPicture(new File([bytesOf(byId("sample").text)], "astronaut.jpg"));
run();
