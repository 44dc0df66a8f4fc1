// The slider for k, the divider and the download, for any list of views.
"use strict";

const SLICE_MILLISECONDS = 120; // Of work, before the page may paint and take input again.
const FINEST_PSNR = 110; // Past this, the page's own rounding is most of the error.

const byId = (id) => document.getElementById(id);

function describeShare(share) {
  return share >= 1 ? "100%" : share > 0.9999 ? ">99.99%" : `${(100 * share).toFixed(2)}%`;
}

function describePsnr(psnr) {
  return psnr === Infinity ? "∞ (exact)" : psnr > FINEST_PSNR ? `>${FINEST_PSNR} dB` : `${psnr.toFixed(2)} dB`;
}

function connectDivider(section) {
  const slider = byId("divider");
  const show = () => section.style.setProperty("--split", `${slider.value}%`);
  slider.addEventListener("input", show);
  addEventListener("pageshow", show);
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

class Controls {
  constructor() {
    Object.assign(this, { section: byId("live"), slider: byId("k"), box: byId("k-number"), views: [] });
    this.k = this.box.valueAsNumber;
    connectDivider(this.section);
    this.slider.addEventListener("input", () => this.choose(this.rank ** (this.slider.value / this.slider.max), this.slider));
    this.slider.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.choose(this.k + step);
    });
    this.box.addEventListener("input", () => this.box.value && this.choose(this.box.valueAsNumber, this.box));
    this.box.addEventListener("change", () => this.choose(this.k));
    for (const button of this.section.querySelectorAll("button[value]")) {
      button.addEventListener("click", () => this.choose(Number(button.value)));
    }
    byId("download").addEventListener("click", () => this.download());
    addEventListener("pageshow", () => this.choose(this.k)); // Back may have refilled the controls.
  }

  // `variance` is the share that k components keep, for k from 0 to the rank.
  show(views, variance, name) {
    Object.assign(this, { views, variance, name, rank: variance.length - 1 });
    Object.assign(this.box, { min: Math.min(1, this.rank), max: this.rank });
    byId("rank").textContent = this.rank;
    this.choose(this.k || 1);
  }

  // The control that is in use is left alone.
  choose(k, source) {
    if (!this.views.length) return;
    this.k = Math.min(Math.max(Math.round(k), 1), this.rank);
    if (source !== this.box) this.box.value = this.k;
    if (source !== this.slider) this.slider.value = this.rank > 1 ? (this.slider.max * Math.log(this.k)) / Math.log(this.rank) : this.slider.max;
    this.slider.setAttribute("aria-valuetext", `k = ${this.k}`);
    this.section.setAttribute("aria-busy", true);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.rebuild());
  }

  rebuild() {
    const deadline = performance.now() + SLICE_MILLISECONDS;
    const isBehind = () => this.views.some((view) => view.k !== this.k);
    while (isBehind() && performance.now() < deadline) {
      for (const view of this.views) view.stepToward(this.k);
    }
    const [psnr] = this.views.map((view) => view.draw());
    byId("psnr").value = describePsnr(psnr);
    byId("variance").value = describeShare(Math.min(this.variance[this.views[0].k], this.views[0].k < this.rank ? 0.99999 : 1));
    this.section.setAttribute("aria-busy", isBehind());
    if (isBehind()) this.timer = setTimeout(() => this.rebuild());
  }

  download() {
    const [view] = this.views;
    const download = `${this.name.replace(/^.*\/|\.\w+$/g, "")}-k${view.k}.png`;
    Object.assign(document.createElement("a"), { href: view.canvas.toDataURL(), download }).click();
  }
}
