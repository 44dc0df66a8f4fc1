// One picture, opened over the album.
"use strict";

const JPEG_QUALITY = 0.92;
const PAN_DISTANCE = 120;
const dialog = byId("picture");
const stage = new Stage(byId("stage"), (direction) => byId(direction > 0 ? "next" : "previous").click());
let opened = null; // The picture, its bytes, and the job that decodes it.
let jobs = 0;

function imageOf(source, properties = {}) {
  const src = source instanceof Blob ? URL.createObjectURL(source) : source;
  const image = element("img", { src, alt: "", draggable: false, ...properties });
  if (source instanceof Blob) opened.stop.signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return image;
}

function say(text, isProblem = false) {
  Object.assign(byId("note"), { textContent: text ?? "", className: isProblem ? "warning" : "" });
}

function showProgress({ info, box, png }) {
  stage.reset(info.width, info.height);
  showDetails(opened.picture, info);
  const image = imageOf(png);
  if (box) {
    const [left, top, right, bottom] = box.map((edge, i) => (100 * edge) / (i % 2 ? info.height : info.width));
    Object.assign(image, { className: "tile", style: `left: ${left}%; top: ${top}%; width: ${right - left}%; height: ${bottom - top}%` });
  }
  stage.sheet.append(image);
}

async function decodeOpened(own) {
  const { signal } = own.stop, { picture } = own;
  own.bytes ??= await bytesOf(picture, signal);
  signal.throwIfAborted();
  if (!isPca(picture, own.bytes)) return { png: new Blob([own.bytes]), ...readOrdinary(own.bytes) };
  own.job = { bytes: own.bytes, key: own.key, band: own.band, maxPixels: ALBUM.maxPixels };
  return imgpca.forViewer.run({ ...own.job, showsProgress: "tiles" }, { signal, onProgress: showProgress, isUrgent: true });
}

async function load(changes) {
  const before = opened?.stop;
  const own = (opened = { ...changes, stop: new AbortController() });
  before?.abort();
  dialog.setAttribute("aria-busy", true);
  byId("saving").disabled = true;
  say("Decoding…");
  try {
    const { png, info, look, exif, note } = await decodeOpened(own);
    own.stop.signal.throwIfAborted();
    const image = imageOf(png, { alt: own.picture.name, id: "whole" });
    await new Promise((onload, fail) => Object.assign(image, { onload, onerror: () => fail(new Error("this browser cannot show it")) }));
    await image.decode().catch(() => {}); // It only spares a blink, and refuses a very large image.
    own.stop.signal.throwIfAborted();
    stage.reset(image.naturalWidth, image.naturalHeight);
    stage.sheet.replaceChildren(image);
    showDetails(own.picture, info ?? { width: image.naturalWidth, height: image.naturalHeight, exif });
    say(look ? describeLook(info, look) : note);
    if (info?.bands > 1 && (!info.isRgb || info.type !== "uint8")) offerBands(info.bands, own.band);
    byId("saving").disabled = false;
  } catch (error) {
    if (own.stop.signal.aborted) return;
    stage.sheet.replaceChildren();
    say(error.message, true);
  }
  dialog.setAttribute("aria-busy", false);
}

function offerBands(count, chosen) {
  const options = Array.from({ length: count }, (_, band) => new Option(`Band ${band + 1}`, band));
  byId("band").replaceChildren(...(count > 2 ? [new Option("Colour", "")] : []), ...options);
  Object.assign(byId("band"), { hidden: false, value: chosen ?? (count > 2 ? "" : 0) });
}

function openPicture(picture, before, after, place) {
  if (opened?.picture === picture) return;
  if (!dialog.open) dialog.showModal();
  document.title = byId("name").textContent = picture.name;
  byId("place").textContent = place;
  for (const [id, other] of [["previous", before], ["next", after]]) {
    Object.assign(byId(id), { disabled: !other, onclick: () => { location.hash = addressOf(other); } });
  }
  if (!dialog.contains(document.activeElement) || document.activeElement.disabled) byId("stage").focus();
  byId("band").hidden = true;
  showDetails(picture, {});
  const thumbnail = picture.link.querySelector("img");
  stage.sheet.replaceChildren(...(thumbnail?.naturalWidth ? [imageOf(thumbnail.src)] : []));
  stage.reset(thumbnail?.naturalWidth || 1, thumbnail?.naturalHeight || 1);
  stage.fit();
  load({ picture, key: ++jobs });
}

function closePicture() {
  if (!opened) return;
  const { picture, stop } = opened;
  opened = null;
  stop.abort();
  dialog.close();
  stage.sheet.replaceChildren();
  document.title = document.querySelector("h1").textContent;
  picture.link.focus();
}

// A canvas holds sRGB, so the browser converts the colours as it draws.
async function redrawn(type) {
  const image = byId("whole"), canvas = element("canvas", { width: image.naturalWidth, height: image.naturalHeight });
  const context = canvas.getContext("2d");
  if (type === "image/jpeg") Object.assign(context, { fillStyle: "white" }).fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(image, 0, 0);
  return (await new Promise((resolve) => canvas.toBlob(resolve, type, JPEG_QUALITY))) ?? Promise.reject(new Error("it is too large for this browser"));
}

async function save(suffix) {
  const own = opened, stem = own.picture.name.replace(/^.*\//, "").replace(/(\.\w{2,4})?\.pca$|\.\w+$/i, "");
  byId("saving").disabled = true;
  try {
    const file = suffix === "jpg" ? await redrawn("image/jpeg")
      : own.job ? (await imgpca.forViewer.run({ ...own.job, wants: "file" }, { isUrgent: true })).png : await redrawn("image/png");
    saveAs(file, `${stem}${own.band === undefined ? "" : `-band${own.band + 1}`}.${suffix}`);
  } catch (error) {
    say(`It could not be saved: ${error.message}`, true);
  }
  if (opened === own) byId("saving").disabled = false;
}

const ACTIONS = {
  close: () => { location.hash = "all"; },
  fit: () => stage.fit(),
  actual: () => stage.zoom(stage.actual),
  larger: () => stage.zoom(stage.scale * Math.SQRT2),
  smaller: () => stage.zoom(stage.scale / Math.SQRT2),
  details: () => byId("details").setAttribute("aria-expanded", !(byId("facts").hidden = !byId("facts").hidden)),
  png: () => save("png"),
  jpeg: () => save("jpg"),
};
const KEYS = { Escape: "close", 0: "fit", f: "fit", 1: "actual", "+": "larger", "=": "larger", "-": "smaller", i: "details", PageUp: "previous", PageDown: "next" };
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

for (const [id, action] of Object.entries(ACTIONS)) byId(id).addEventListener("click", action);
byId("band").addEventListener("change", ({ target }) => load({ ...opened, band: target.value ? Number(target.value) : undefined }));
dialog.addEventListener("close", () => opened && !dialog.open && ACTIONS.close()); // Such as by a phone's back gesture.
addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key], isInList = event.target === byId("band") && event.key !== "Escape";
  if (!opened || event.ctrlKey || event.metaKey || event.altKey || isInList || !(arrow || KEYS[event.key])) return;
  event.preventDefault();
  if (!arrow) byId(KEYS[event.key]).click();
  else if (stage.scale > stage.fitted * 1.001) stage.pan(...arrow.map((sign) => sign * PAN_DISTANCE));
  else if (arrow[0]) byId(arrow[0] > 0 ? "previous" : "next").click();
});
