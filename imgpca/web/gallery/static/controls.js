// The slider for k, the divider and the download, for any list of views.
"use strict";

const SLICE_MILLISECONDS = 120; // Of work, before the page may paint and take input again.
const FINEST_PSNR = 110; // Past this, the page's own rounding is most of the error.
const SIDEWAYS = 6; // How far a finger must go across before it is taken for a drag.

function describeShare(share) {
  return share >= 1 ? "100%" : share > 0.9999 ? ">99.99%" : `${(100 * share).toFixed(2)}%`;
}

function describePsnr(psnr) {
  return psnr === Infinity ? "∞ (exact)" : psnr > FINEST_PSNR ? `>${FINEST_PSNR} dB` : `${psnr.toFixed(2)} dB`;
}

function connectDivider(section) {
  const slider = byId("divider");
  const show = () => section.style.setProperty("--split", `${slider.value}%`);
  const keep = () => { keepPlace("divider", slider.value); show(); };
  slider.addEventListener("input", keep);
  followPlace(() => { slider.value = place.get("divider") ?? slider.defaultValue; show(); });
  for (const stage of section.querySelectorAll(".stage")) {
    let start, isDrag;
    // A finger may be about to scroll, so it moves the divider only by a tap or by going sideways.
    const follow = (event) => {
      if (!stage.hasPointerCapture(event.pointerId)) return;
      const [across, down] = [event.clientX - start.clientX, event.clientY - start.clientY].map(Math.abs);
      isDrag ||= across > Math.max(down, SIDEWAYS) || (event.type === "pointerup" && down <= SIDEWAYS);
      if (!isDrag) return;
      const box = stage.getBoundingClientRect();
      slider.value = (100 * (event.clientX - box.left)) / box.width;
      keep();
    };
    for (const name of ["pointermove", "pointerup"]) stage.addEventListener(name, follow);
    stage.addEventListener("pointerdown", (event) => {
      stage.setPointerCapture(event.pointerId);
      start = event;
      isDrag = event.pointerType === "mouse";
      follow(event);
    });
  }
}

class Controls {
  constructor() {
    Object.assign(this, { section: byId("live"), slider: byId("k"), box: byId("k-number"), views: [] });
    connectDivider(this.section);
    this.slider.addEventListener("input", () => this.choose(this.rank ** (this.slider.value / this.slider.max), this.slider));
    this.slider.addEventListener("keydown", (event) => {
      const step = { ArrowRight: 1, ArrowUp: 1, ArrowLeft: -1, ArrowDown: -1 }[event.key];
      if (!step || event.altKey || event.metaKey) return;
      event.preventDefault();
      this.choose(this.k + step);
    });
    this.box.addEventListener("input", () => this.box.value && this.choose(this.box.valueAsNumber, this.box));
    this.box.addEventListener("change", () => this.update());
    for (const button of this.section.querySelectorAll("button[value]")) {
      button.addEventListener("click", () => this.choose(Number(button.value)));
    }
    byId("download").addEventListener("click", () => { this.wantsDownload = true; this.update(); });
    followPlace(() => this.update());
    for (const link of document.querySelectorAll("nav a[rel]")) {
      link.addEventListener("click", () => { link.hash = new URLSearchParams([...place].filter(([name]) => name !== "detail")); });
    }
  }

  // `variance` is the share that k components keep, for k from 0 to the rank. `tabled` has the PSNRs
  // of the page's table, and `estimates` every k's if the views are not the whole picture.
  show(views, { variance, matrix, tabled = {}, estimates }, name) {
    Object.assign(this, { views, variance, matrix, tabled, estimates, name, rank: variance.length - 1 });
    Object.assign(this.box, { min: 0, max: this.rank });
    byId("rank").textContent = this.rank;
    byId("estimated").hidden = !estimates;
    this.update();
  }

  // Until the next `show`, the picture on the page is about to be replaced.
  wait() {
    this.views = [];
    clearTimeout(this.timer);
    this.section.setAttribute("aria-busy", true);
  }

  // The address keeps the k that was asked for, so one picture's rank does not lower the next one's k.
  choose(k, source) {
    if (!Number.isFinite(k)) return;
    keepPlace("k", Math.max(Math.round(k), 0));
    this.update(source);
  }

  // The control that is in use is left alone.
  update(source) {
    const asked = parseFloat(place.get("k"));
    const wanted = Math.max(Math.round(Number.isNaN(asked) ? Number(this.box.defaultValue) : asked), 0);
    if (!this.views.length) return;
    this.k = Math.min(wanted, this.rank);
    if (source !== this.box) this.box.value = this.k;
    if (source !== this.slider) this.slider.value = this.rank > 1 ? (this.slider.max * Math.log(this.k || 1)) / Math.log(this.rank) : this.slider.max;
    this.slider.setAttribute("aria-valuetext", `k = ${this.k}`);
    this.section.setAttribute("aria-busy", true);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.rebuild());
  }

  rebuild() {
    const deadline = performance.now() + SLICE_MILLISECONDS, [first] = this.views;
    const isBehind = () => this.views.some((view) => view.k !== this.k);
    while (isBehind() && performance.now() < deadline) {
      for (const view of this.views) view.stepToward(this.k);
    }
    const [psnr] = this.views.map((view) => view.draw());
    byId("psnr").value = this.tabled[first.k] ?? this.estimates?.[first.k] ?? describePsnr(psnr);
    showStorage(this.matrix, first.k, this.rank, first);
    byId("variance").value = describeShare(Math.min(this.variance[first.k], first.k < this.rank ? 0.99999 : 1));
    byId("working").textContent = `Rebuilding: at k = ${first.k}…`;
    this.section.setAttribute("aria-busy", isBehind());
    if (isBehind()) this.timer = setTimeout(() => this.rebuild());
    else if (this.wantsDownload) this.download();
  }

  download() {
    const { kind } = byId("download").dataset;
    const name = `${this.name.replace(/^.*\/|\.\w+$/g, "")}-k${this.k}${kind === "picture" ? "" : `-${kind}`}.png`;
    this.wantsDownload = false;
    this.views[0].canvas.toBlob((blob) => saveAs(blob, name));
  }
}
