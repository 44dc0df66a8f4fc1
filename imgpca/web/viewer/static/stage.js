// Zoom and pan, by mouse, touch and keys.
"use strict";

const LARGEST_ZOOM = 32;
const SWIPE_DISTANCE = 60;
const TAP_DISTANCE = 8;

class Stage {
  // `onSwipe` is given 1 for the next picture and -1 for the one before. `onTap` is given the count of taps.
  constructor(stage, { onSwipe, onTap }) {
    Object.assign(this, { stage, onSwipe, sheets: stage.querySelectorAll(".sheet"), pointers: new Map() });
    [this.sheet] = this.sheets;
    this.reset(1, 1);
    stage.addEventListener("click", (event) => this.travel < TAP_DISTANCE && onTap(event.detail));
    new ResizeObserver(() => (this.isFitted ? this.fit() : this.pan(0, 0))).observe(stage);
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(this.scale * 2 ** (-event.deltaY / (event.deltaMode ? 10 : event.ctrlKey ? 100 : 300)), this.pointOf(event));
    }, { passive: false });
    stage.addEventListener("dblclick", (event) => {
      if (this.isFitted) this.zoom(Math.max(this.actual, 2 * this.scale), this.pointOf(event));
      else this.fit();
    });
    stage.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      // A pointer that is `lent` moves the divider, until a second one makes a pinch of it.
      if (this.pointers.size) this.lent = null;
      const isLent = this.lent === event.pointerId;
      if (!isLent) stage.setPointerCapture(event.pointerId);
      this.swipeStart = this.canPanAcross || this.pointers.size || isLent ? null : this.pointOf(event);
      this.travel = 0;
      this.pointers.set(event.pointerId, this.pointOf(event));
    });
    stage.addEventListener("pointermove", (event) => this.follow(event));
    for (const name of ["pointerup", "pointercancel"]) stage.addEventListener(name, (event) => this.lift(event));
  }

  get actual() { return 1 / devicePixelRatio; } // One of the picture's pixels on one of the screen's.
  get fitted() { return Math.min(this.stage.clientWidth / this.width, this.stage.clientHeight / this.height); }
  get canPanAcross() { return this.width * this.scale > this.stage.clientWidth + 1; }
  get middle() { return [this.stage.clientWidth / 2, this.stage.clientHeight / 2]; }

  pointOf(event) {
    const box = this.stage.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  // Until `reset`, the next picture's size is unknown, and a zoom that is asked for must wait.
  expect() {
    Object.assign(this, { hasSize: false, isWhole: false, wanted: null });
    this.pan(0, 0);
  }

  // A new size starts fitted. The same size keeps its zoom and place.
  reset(width, height, isWhole = false) {
    const { wanted } = this, isNew = width !== this.width || height !== this.height;
    Object.assign(this, { width, height, isWhole, hasSize: true, wanted: null });
    if (isNew) this.fit();
    if (wanted) this.zoom(wanted);
    this.pan(0, 0);
  }

  fit() {
    Object.assign(this, { scale: this.fitted, isFitted: true, left: 0, top: 0 });
    this.pan(0, 0);
  }

  zoom(scale, [x, y] = this.middle) {
    if (!this.hasSize) {
      if (scale === this.actual) this.wanted = scale;
      return;
    }
    const factor = Math.min(Math.max(scale, Math.min(this.fitted, this.actual)), Math.max(LARGEST_ZOOM, this.fitted)) / this.scale;
    this.scale *= factor;
    this.isFitted = Math.abs(this.scale / this.fitted - 1) < 1e-6;
    this.pan((this.left - x) * (factor - 1), (this.top - y) * (factor - 1));
  }

  pan(right, down) {
    const [width, height] = [this.width * this.scale, this.height * this.scale];
    const held = (start, spare) => (spare > 0 ? spare / 2 : Math.min(Math.max(start, spare), 0));
    this.left = held(this.left + right, this.stage.clientWidth - width);
    this.top = held(this.top + down, this.stage.clientHeight - height);
    const [left, top] = [this.left, this.top].map((start) => Math.round(start / this.actual) * this.actual);
    for (const sheet of this.sheets) {
      for (const [name, value] of Object.entries({ left, top, width, height })) sheet.style[name] = `${value}px`;
      sheet.classList.toggle("magnified", this.scale >= 3 * this.actual);
    }
    byId("zoom").value = this.isWhole ? `${Math.round((100 * this.scale) / this.actual)}%` : "…"; // A preview has no true zoom.
  }

  follow(event) {
    const before = this.pointers.get(event.pointerId);
    if (!before) return;
    const now = this.pointOf(event), count = this.pointers.size;
    const other = [...this.pointers.values()].find((point) => point !== before);
    const apart = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    this.pointers.set(event.pointerId, now);
    if (this.lent === event.pointerId) return;
    this.travel += Math.hypot(now[0] - before[0], now[1] - before[1]);
    if (other) this.zoom((this.scale * apart(now)) / apart(before), [(now[0] + other[0]) / 2, (now[1] + other[1]) / 2]);
    this.pan((now[0] - before[0]) / count, (now[1] - before[1]) / count);
  }

  lift(event) {
    this.lent = null;
    if (!this.pointers.delete(event.pointerId) || !this.swipeStart || event.type !== "pointerup") return;
    const [across, down] = this.pointOf(event).map((end, axis) => end - this.swipeStart[axis]);
    if (Math.abs(across) > Math.max(SWIPE_DISTANCE, 2 * Math.abs(down))) this.onSwipe(-Math.sign(across));
  }
}
