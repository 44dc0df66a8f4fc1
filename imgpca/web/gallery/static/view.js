// A picture rebuilt from the first k layers of its factors, and its error.
"use strict";

const SNAPSHOTS = 6;

// Adds `sign` times the layers from `first` to before `last`, at most four, in one pass.
function addLayers(channel, rows, columns, first, last, sign) {
  const { left, right, weights, sums } = channel;
  const end = Math.min(last, weights.length);
  if (first >= end) return;
  const layers = [0, 1, 2, 3].map((i) => Math.min(first + i, end - 1));
  const [wa, wb, wc, wd] = layers.map((layer, i) => (first + i < end ? sign * weights[layer] : 0));
  const [la, lb, lc, ld] = layers.map((layer) => layer * rows);
  const [ra, rb, rc, rd] = layers.map((layer) => right.subarray(layer * columns, (layer + 1) * columns));
  for (let y = 0; y < rows; y++) {
    const a = wa * left[la + y], b = wb * left[lb + y], c = wc * left[lc + y], d = wd * left[ld + y];
    for (let x = 0, i = y * columns; x < columns; x++, i++) {
      sums[i] += a * ra[x] + b * rb[x] + c * rc[x] + d * rd[x];
    }
  }
}

// The matrix whose rows are a picture's rows or patches, and each pixel's place in it.
function matrixOf(width, height, patch) {
  const across = patch && Math.ceil(width / patch);
  const places = new Int32Array(width * height);
  for (let y = 0, i = 0; y < height; y++) {
    for (let x = 0; x < width; x++, i++) {
      places[i] = patch
        ? ((Math.floor(y / patch) * across + Math.floor(x / patch)) * patch + (y % patch)) * patch + (x % patch)
        : i;
    }
  }
  return patch
    ? { rows: across * Math.ceil(height / patch), columns: patch * patch, places }
    : { rows: height, columns: width, places };
}

function paint(canvas, values, { width, height, alpha, shown: [black, white] }, colours) {
  const image = new ImageData(width, height), pixels = width * height, gain = 255 / (white - black);
  const data = image.data.fill(255); // It rounds and clips what it is given.
  for (let c = 0; c < 3; c++) {
    const start = (c * pixels) % values.length;
    for (let i = 0; i < pixels; i++) data[4 * i + c] = (values[start + i] - black) * gain;
  }
  if (colours) convertToSrgb(data, colours);
  alpha?.forEach((opacity, i) => { data[4 * i + 3] = opacity; });
  Object.assign(canvas, { width, height }).getContext("2d").putImageData(image, 0, 0);
}

class View {
  // `original` holds each channel's pixels in turn. Values are rounded within `limits`, if any,
  // and `shown` gives those of black and of white.
  constructor(stage, picture, rank) {
    Object.assign(this, { rank, peak: 255, limits: [0, 255], shown: [0, 255] }, picture);
    Object.assign(this, matrixOf(this.width, this.height, this.patch), { k: 0, snapshots: new Map() });
    this.spacing = 4 * Math.max(Math.ceil(rank / SNAPSHOTS / 4), 8);
    this.channels = picture.channels.map((channel) => {
      const sums = new Float64Array(this.rows * this.columns);
      for (let y = 0; y < this.rows; y++) sums.set(channel.mean, y * this.columns);
      return { ...channel, sums };
    });
    this.rebuilt = new Float32Array(this.original.length);
    this.canvas = stage.querySelector("canvas");
    for (const box of [stage, stage.parentElement]) box.style.setProperty("--shape", this.width / this.height);
    stage.classList.toggle("tiny", Math.max(this.width, this.height) < 200);
    paint(stage.querySelector(".original"), this.original, this, this.isExact && this.colours); // A preview's is in sRGB already.
    this.remember();
  }

  remember() {
    if (this.k % this.spacing === 0 && !this.snapshots.has(this.k)) {
      this.snapshots.set(this.k, this.channels.map((channel) => channel.sums.slice()));
    }
  }

  // Moves up to four components toward `wanted`, from a snapshot if one is nearer.
  stepToward(wanted) {
    for (const [k, saved] of this.snapshots) {
      if (Math.abs(k - wanted) < Math.abs(this.k - wanted)) {
        this.channels.forEach((channel, c) => channel.sums.set(saved[c]));
        this.k = k;
      }
    }
    const next = wanted > this.k ? Math.min(wanted, this.k - (this.k % 4) + 4) : Math.max(wanted, this.k - 4);
    for (const channel of this.channels) {
      addLayers(channel, this.rows, this.columns, Math.min(this.k, next), Math.max(this.k, next), Math.sign(next - this.k));
    }
    this.k = next;
    this.remember();
  }

  // Draws the picture at the present k, and returns its PSNR.
  draw() {
    const { places, rebuilt, original, limits, gaps } = this;
    if (this.k === this.rank && !this.isExact) { // All that would differ is the rounding of a preview's factors.
      paint(this.canvas, original, this);
      return Infinity;
    }
    const [low, high] = limits ?? [];
    let squares = 0, count = 0;
    this.channels.forEach(({ sums }, c) => {
      for (let i = 0, j = c * places.length; i < places.length; i++, j++) {
        const value = limits ? Math.min(Math.max(Math.floor(sums[places[i]] + 0.5), low), high) : sums[places[i]];
        rebuilt[j] = value;
        if (gaps && gaps[j]) continue;
        squares += (value - original[j]) * (value - original[j]);
        count++;
      }
    });
    paint(this.canvas, rebuilt, this, this.colours);
    return squares ? 10 * Math.log10((this.peak * this.peak * count) / squares) : Infinity;
  }
}
