// PCA in two dimensions: each pair of neighbouring pixels is a point, and the visitor turns a line.
"use strict";

const LEVELS = 256;
const MARKED_PAIRS = 40;
const TURN_MILLISECONDS = 700;

/**
 * The pairs of a grey picture, and their moments. A last odd column has no partner, and is left out.
 * @param {Uint8Array} grey
 * @param {Uint8Array | null} alpha
 * @param {number} width
 * @param {number} height
 */
function pairsOf(grey, alpha, width, height) {
  const across = width >> 1;
  const starts = Int32Array.from({ length: across * height }, (_, i) => Math.floor(i / across) * width + 2 * (i % across));
  const seen = alpha ? starts.filter((i) => alpha[i] && alpha[i + 1]) : starts;
  /** @param {(left: number, right: number) => number} of */
  const average = (of) => seen.reduce((sum, i) => sum + of(grey[i], grey[i + 1]), 0) / seen.length;
  const x = average((left) => left), y = average((_, right) => right);
  // Over n and not n − 1, so that the variance across the line is exactly the mean squared error.
  const xx = average((left) => (left - x) ** 2), yy = average((_, right) => (right - y) ** 2);
  const xy = average((left, right) => (left - x) * (right - y));
  return { grey, alpha, width: 2 * across, height, starts, seen, x, y, xx, xy, yy };
}

/** @typedef {ReturnType<typeof pairsOf>} Pairs */

/**
 * The variance along a line, uᵀCu.
 * @param {Pairs} pairs
 * @param {number} degrees
 */
function varianceAlong({ xx, xy, yy }, degrees) {
  const [cos, sin] = directionOf(degrees);
  return Math.max(cos * cos * xx + 2 * cos * sin * xy + sin * sin * yy, 0);
}

/** @param {number} degrees */
function directionOf(degrees) {
  return [Math.cos((degrees * Math.PI) / 180), Math.sin((degrees * Math.PI) / 180)];
}

/**
 * A line has no front or back, so its angle is from 0 to 180 degrees.
 * @param {number} radians
 */
function lineAngle(radians) {
  return ((radians * 180) / Math.PI + 180) % 180;
}

/** @param {number} value */
function describeVariance(value) {
  return value.toLocaleString("en", { minimumFractionDigits: 1, maximumFractionDigits: 1 });
}

/** @param {Pairs} pairs */
function drawCloud({ grey, seen }) {
  const counts = new Uint32Array(LEVELS * LEVELS), image = new ImageData(LEVELS, LEVELS);
  for (const i of seen) counts[(LEVELS - 1 - grey[i + 1]) * LEVELS + grey[i]]++;
  // By the logarithm, or the crowded diagonal would hide the rare pairs at edges.
  counts.forEach((count, i) => count && image.data.set([47, 127, 224, 90 + 40 * Math.log(count)], 4 * i));
  penOf(byId("cloud").firstElementChild).putImageData(image, 0, 0);
}

/** @param {HTMLCanvasElement} canvas */
function penOf(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

class PairsLesson {
  constructor() {
    /** @type {Pairs | null} */
    this.pairs = null;
    this.image = new ImageData(1, 1);
    this.frame = 0;
    const cloud = byId("cloud"), slider = byId("angle");
    /** @param {PointerEvent} event */
    const follow = ({ pointerId, clientX, clientY }) => {
      if (!this.pairs || !cloud.hasPointerCapture(pointerId)) return;
      const box = cloud.getBoundingClientRect();
      const x = (LEVELS * (clientX - box.left)) / box.width, y = (LEVELS * (box.bottom - clientY)) / box.height;
      this.turnTo(lineAngle(Math.atan2(y - 0.5 - this.pairs.y, x - 0.5 - this.pairs.x)));
    };
    cloud.addEventListener("pointerdown", (/** @type {PointerEvent} */ event) => {
      cloud.setPointerCapture(event.pointerId);
      follow(event);
    });
    cloud.addEventListener("pointermove", follow);
    slider.addEventListener("input", () => this.turnTo(slider.valueAsNumber));
    slider.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
      const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.turnTo((Math.round(slider.valueAsNumber) + step + 180) % 180);
    });
    byId("solve").addEventListener("click", () => this.solve());
  }

  /** @param {Parameters<typeof pairsOf>} picture */
  show(...picture) {
    const pairs = pairsOf(...picture);
    this.pairs = pairs.seen.length ? pairs : null;
    byId("pairs").hidden = !this.pairs;
    byId("answer").hidden = true;
    if (!this.pairs) return;
    const { width, height, starts, alpha } = pairs;
    Object.assign(byId("halved"), { width, height });
    this.image = new ImageData(width, height);
    starts.forEach((start, i) => {
      this.image.data[8 * i + 3] = alpha?.[start] ?? 255;
      this.image.data[8 * i + 7] = alpha?.[start + 1] ?? 255;
    });
    drawCloud(pairs);
    this.turnTo(byId("angle").valueAsNumber);
  }

  /**
   * However many events come, it draws once for each frame.
   * @param {number} degrees
   */
  turnTo(degrees) {
    byId("angle").value = degrees;
    byId("pairs").setAttribute("aria-busy", true);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      this.draw(degrees);
      byId("pairs").setAttribute("aria-busy", false);
    });
  }

  solve() {
    if (!this.pairs) return;
    const { xx, xy, yy } = this.pairs, best = lineAngle(Math.atan2(2 * xy, xx - yy) / 2);
    const first = varianceAlong(this.pairs, best), answer = byId("answer");
    [xx, xy, xy, yy].forEach((value, i) => {
      answer.querySelector(".matrix").children[i].textContent = describeVariance(value);
    });
    byId("eigenvalues").textContent = [first, Math.max(xx + yy - first, 0)].map(describeVariance).join(" and ");
    byId("eigenvector").textContent = `(${directionOf(best).map((entry) => entry.toFixed(3)).join(", ")})`;
    answer.hidden = false;
    answer.scrollIntoView({ block: "nearest" });

    const turn = ((best - byId("angle").valueAsNumber + 270) % 180) - 90; // The shorter way round.
    const end = performance.now() + (matchMedia("(prefers-reduced-motion)").matches ? 0 : TURN_MILLISECONDS);
    const step = () => {
      const left = Math.max(end - performance.now(), 0) / TURN_MILLISECONDS;
      const degrees = (best - turn * left * left + 180) % 180;
      byId("angle").value = degrees;
      byId("pairs").setAttribute("aria-busy", left > 0);
      this.draw(degrees);
      if (left) this.frame = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.frame);
    step();
  }

  /** @param {number} degrees */
  draw(degrees) {
    if (!this.pairs) return;
    const total = this.pairs.xx + this.pairs.yy, along = Math.min(varianceAlong(this.pairs, degrees), total);
    this.rebuild(this.pairs, degrees);
    drawLine(this.pairs, degrees);
    byId("degrees").textContent = `${degrees.toFixed(0)}°`;
    byId("along").textContent = describeVariance(along);
    byId("across").textContent = describeVariance(total - along);
    byId("total").textContent = describeVariance(total);
    byId("split").firstChild.style.width = `${total ? (100 * along) / total : 100}%`;
    byId("angle").setAttribute("aria-valuetext", `${degrees.toFixed(0)} degrees, error ${describeVariance(total - along)}`);
  }

  /**
   * @param {Pairs} pairs
   * @param {number} degrees
   */
  rebuild({ grey, starts, x, y }, degrees) {
    const [cos, sin] = directionOf(degrees), { data } = this.image;
    for (let i = 0, at = 0; i < starts.length; i++, at += 8) {
      const score = (grey[starts[i]] - x) * cos + (grey[starts[i] + 1] - y) * sin;
      data[at] = data[at + 1] = data[at + 2] = x + score * cos;
      data[at + 4] = data[at + 5] = data[at + 6] = y + score * sin;
    }
    penOf(byId("halved")).putImageData(this.image, 0, 0);
  }
}

/**
 * The line through the mean, and some pairs with the way that each moves to reach it.
 * @param {Pairs} pairs
 * @param {number} degrees
 */
function drawLine({ grey, seen, x, y }, degrees) {
  const [cos, sin] = directionOf(degrees);
  const place = (/** @type {number} */ left, /** @type {number} */ right) => [left + 0.5, LEVELS - 0.5 - right];
  const onLine = (/** @type {number} */ score) => place(x + score * cos, y + score * sin);
  let misses = "", dots = "";
  for (let n = 0; n < MARKED_PAIRS; n++) {
    const i = seen[Math.floor(((n * 0.618034) % 1) * seen.length)]; // Spread by the golden ratio.
    const from = place(grey[i], grey[i + 1]);
    misses += `M${from}L${onLine((grey[i] - x) * cos + (grey[i + 1] - y) * sin)}`;
    dots += `M${from}h0`;
  }
  byId("misses").setAttribute("d", misses);
  byId("some-pairs").setAttribute("d", dots);
  byId("direction").setAttribute("d", `M${onLine(-2 * LEVELS)}L${onLine(2 * LEVELS)}`);
  const [cx, cy] = onLine(y < LEVELS / 2 ? 90 : -90);
  byId("handle").setAttribute("cx", cx);
  byId("handle").setAttribute("cy", cy);
}
