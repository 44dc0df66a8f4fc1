// Rebuilds a page's picture at any k from the factors in its factors.js.
"use strict";

const SLICE_MILLISECONDS = 200; // Of work, before the page may paint and take input again.
const SNAPSHOTS = 8;

async function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// All the low bytes, then all the high ones; the lowest bit is the sign.
async function unpackIntegers(base64) {
  const bytes = await unpack(base64);
  const values = new Int16Array(bytes.length / 2);
  for (let i = 0; i < values.length; i++) {
    const folded = bytes[i] | (bytes[values.length + i] << 8);
    values[i] = (folded >> 1) ^ -(folded & 1);
  }
  return values;
}

// Adds `sign` times the layers from `first` to before `last`, at most four, in one pass.
function addLayers(channel, width, height, first, last, sign) {
  const { left, right, weights, sums } = channel;
  const end = Math.min(last, weights.length);
  if (first >= end) return;
  const layers = [0, 1, 2, 3].map((i) => Math.min(first + i, end - 1));
  const [wa, wb, wc, wd] = layers.map((layer, i) => (first + i < end ? sign * weights[layer] : 0));
  const [la, lb, lc, ld] = layers.map((layer) => layer * height);
  const [ra, rb, rc, rd] = layers.map((layer) =>
    Float32Array.from(right.subarray(layer * width, (layer + 1) * width)));
  for (let y = 0; y < height; y++) {
    const a = wa * left[la + y], b = wb * left[lb + y], c = wc * left[lc + y], d = wd * left[ld + y];
    if (a === 0 && b === 0 && c === 0 && d === 0) continue;
    for (let x = 0, i = y * width; x < width; x++, i++) {
      sums[i] += a * ra[x] + b * rb[x] + c * rc[x] + d * rd[x];
    }
  }
}

class View {
  static async load(canvas, stored, rank) {
    const channels = await Promise.all(stored.channels.map(async (channel) => {
      const sums = new Float32Array(canvas.width * canvas.height);
      for (let y = 0; y < canvas.height; y++) sums.set(channel.mean, y * canvas.width);
      const [left, right] = await Promise.all([channel.left, channel.right].map(unpackIntegers));
      return { left, right, weights: channel.weights, sums };
    }));
    return new View(canvas, channels, stored.alpha && (await unpack(stored.alpha)), rank);
  }

  constructor(canvas, channels, alpha, rank) {
    Object.assign(this, { canvas, channels, alpha, k: 0, snapshots: new Map() });
    this.spacing = 4 * Math.max(Math.ceil(rank / SNAPSHOTS / 4), 8);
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
    const next = wanted > this.k
      ? Math.min(wanted, this.k - (this.k % 4) + 4)
      : Math.max(wanted, this.k - 4);
    for (const channel of this.channels) {
      addLayers(channel, this.canvas.width, this.canvas.height,
        Math.min(this.k, next), Math.max(this.k, next), Math.sign(next - this.k));
    }
    this.k = next;
    this.remember();
  }

  draw() {
    const image = new ImageData(this.canvas.width, this.canvas.height);
    const data = image.data.fill(255); // It rounds and clips what it is given.
    for (let c = 0; c < 3; c++) {
      const sums = this.channels[c % this.channels.length].sums;
      for (let i = 0; i < sums.length; i++) data[4 * i + c] = sums[i];
    }
    this.alpha?.forEach((opacity, i) => { data[4 * i + 3] = opacity; });
    this.canvas.getContext("2d").putImageData(image, 0, 0);
  }
}

function connectDivider(section) {
  const slider = document.getElementById("divider");
  const show = () => section.style.setProperty("--split", `${slider.value}%`);
  slider.addEventListener("input", show);
  for (const stage of section.querySelectorAll(".stage")) {
    const follow = (event) => {
      if (!stage.hasPointerCapture(event.pointerId)) return;
      const box = stage.getBoundingClientRect();
      slider.value = (100 * (event.clientX - box.left)) / box.width;
      show();
    };
    stage.addEventListener("pointermove", follow);
    stage.addEventListener("pointerdown", (event) => {
      stage.setPointerCapture(event.pointerId);
      follow(event);
    });
  }
  show();
}

function connectK(section, views) {
  const slider = document.getElementById("k");
  const number = document.getElementById("k-number");
  let timer;

  function rebuild() {
    clearTimeout(timer);
    const wanted = slider.valueAsNumber;
    const deadline = performance.now() + SLICE_MILLISECONDS;
    const isBehind = () => views.some((view) => view.k !== wanted);
    while (isBehind() && performance.now() < deadline) {
      for (const view of views) view.stepToward(wanted);
    }
    for (const view of views) view.draw();
    const kept = FACTORS.variance[views[0].k];
    document.getElementById("variance").value = wanted === FACTORS.variance.length - 1 && !isBehind()
      ? "100%"
      : kept > 0.9999 ? ">99.99%" : `${(100 * kept).toFixed(2)}%`;
    section.setAttribute("aria-busy", isBehind());
    if (isBehind()) timer = setTimeout(rebuild);
  }

  function choose(k) {
    slider.value = k;
    number.value = slider.value;
    rebuild();
  }

  slider.addEventListener("input", () => choose(slider.value));
  number.addEventListener("change", () => choose(number.value || slider.value));
  for (const button of section.querySelectorAll(".presets button")) {
    button.addEventListener("click", () => choose(button.value));
  }
  choose(slider.value);
}

async function start() {
  const section = document.getElementById("live");
  connectDivider(section);
  const canvases = section.querySelectorAll("canvas");
  const rank = FACTORS.variance.length - 1;
  const views = FACTORS.views.map((stored, i) => View.load(canvases[i], stored, rank));
  connectK(section, await Promise.all(views));
}

start();
