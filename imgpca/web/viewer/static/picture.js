// One picture, opened over the album.
"use strict";

const PAN_DISTANCE = 120;
const dialog = byId("picture");
const stage = new Stage(byId("stage"), { onSwipe: (direction) => byId(direction > 0 ? "next" : "previous").click(), onTap: flip });
let opened = null; // The picture, its bytes, and how it is shown.
let jobs = 0;

function imageOf(source, properties = {}) {
  const src = source instanceof Blob ? URL.createObjectURL(source) : source;
  const image = element("img", { src, alt: "", draggable: false, ...properties });
  if (source instanceof Blob) opened.stop.signal.addEventListener("abort", () => URL.revokeObjectURL(src));
  return image;
}

async function loaded(image, fault, signal) {
  await new Promise((onload, fail) => Object.assign(image, { onload, onerror: () => fail(fault()) }));
  await image.decode().catch(() => {}); // It only spares a blink, and refuses a very large image.
  signal.throwIfAborted();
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

async function decodeOpened({ bytes, key, band, stop: { signal } }, givenLook) {
  if (!isPca(bytes)) return { png: new Blob([bytes]), ...readOrdinary(bytes) };
  const job = { bytes, key, band, givenLook, tags: "XYg", maxPixels: ALBUM.maxPixels, showsProgress: "tiles" };
  return run(job, { signal, onProgress: showProgress, isUrgent: true });
}

async function showWhole(own, givenLook) {
  const { picture, bytes, stop: { signal } } = own;
  const { png, info, look, exif, note } = await decodeOpened(own, givenLook);
  signal.throwIfAborted();
  const fault = () => (info ? new Error("it is too large for this browser") : faultOf(bytes));
  const image = await loaded(imageOf(png, { alt: picture.name, id: "whole" }), fault, signal);
  stage.reset(image.naturalWidth, image.naturalHeight, true);
  stage.sheet.replaceChildren(image);
  showDetails(picture, info ?? { width: image.naturalWidth, height: image.naturalHeight, exif });
  if (!info && isCutShort(bytes)) say(faultOf(bytes).message, true);
  else say(info ? describeLook(info, look) : note);
  if (info?.bands > 1 && (!info.isRgb || info.type !== "uint8") && !ALBUM.compares) offerBands(info.bands, own.band);
  offerSaving(info, own.band);
  return info;
}

// Deep data is shown again, over the range of its original.
async function compareWith(original, own, info) {
  const { look } = readOrdinary(original), { signal } = own.stop;
  if (look?.bands.every((band) => band < info.bands)) await showWhole(own, look);
  const fault = () => new Error("it is too large for this browser");
  showOriginal(await loaded(imageOf(new Blob([original]), { alt: "The original", id: "original" }), fault, signal));
}

async function load(changes) {
  const before = opened?.stop;
  const own = (opened = { ...changes, stop: new AbortController() }), { signal } = own.stop;
  before?.abort();
  dialog.setAttribute("aria-busy", true);
  byId("saving").disabled = true;
  hideOriginal();
  say("Decoding…");
  let original, info;
  try {
    own.bytes ??= await bytesOf(own.picture, signal);
    signal.throwIfAborted();
    original = originalOf(own.picture, own.bytes, signal).catch((error) => error);
    info = await showWhole(own);
  } catch (error) {
    if (signal.aborted) return;
    stage.sheet.replaceChildren();
    say(causeOf(error), true);
  }
  if (ALBUM.compares) showChange(own.picture, signal);
  try {
    const found = info && (await original);
    if (found instanceof Error) throw found;
    signal.throwIfAborted();
    if (found) await compareWith(found, own, info);
  } catch (error) {
    if (signal.aborted) return;
    say(`The original cannot be shown: ${error.message}`, true);
  }
  dialog.setAttribute("aria-busy", false);
}

function offerSaving(info, band) {
  const isTiff = info && ALBUM.isServed && band === undefined && needsTiff(info);
  Object.assign(byId("png"), { hidden: !info, textContent: isTiff ? "TIFF" : "PNG" });
  byId("jpeg").hidden = !info || (isTiff && info.bands > 1 && !info.isRgb);
  byId("file").textContent = info ? ".pca" : "File";
  byId("saving").disabled = false;
}

function offerBands(count, chosen) {
  const options = Array.from({ length: count }, (_, band) => new Option(`Band ${band + 1}`, band));
  byId("band").replaceChildren(...(count > 2 ? [new Option("Colour", "")] : []), ...options);
  Object.assign(byId("band"), { hidden: false, value: chosen ?? (count > 2 ? "" : 0) });
}

function openPicture(picture, before, after, place) {
  if (opened?.picture === picture) return;
  const isStep = dialog.open;
  if (!isStep) dialog.showModal();
  document.title = byId("name").textContent = byId("name").title = picture.name;
  byId("place").textContent = place;
  for (const [id, other] of [["previous", before], ["next", after]]) {
    Object.assign(byId(id), { disabled: !other, onclick: () => stepTo(other) });
  }
  if (!dialog.contains(document.activeElement) || document.activeElement.disabled) byId("stage").focus();
  byId("band").hidden = true;
  showDetails(picture, {});
  byId("change").textContent = byId("saved-note").textContent = "";
  stage.sheet.replaceChildren(...(picture.thumbnail ? [imageOf(picture.thumbnail)] : []));
  stage.expect();
  if (!isStep) stage.fit();
  if (picture.thumbnail) stage.reset(picture.width, picture.height);
  load({ picture, key: ++jobs });
}

function closePicture() {
  if (!opened) return;
  const { picture, stop } = opened;
  opened = null;
  stop.abort();
  dialog.close();
  stage.sheet.replaceChildren();
  hideOriginal();
  document.title = document.querySelector("h1").textContent;
  picture.link.focus();
}

async function save(format) {
  const own = opened;
  byId("saving").disabled = true;
  byId("saved-note").textContent = "Saving…";
  try {
    const { name, blob, notes } = await fileOf(own.picture, format, own.band);
    saveAs(blob, baseName(name));
    if (opened === own) byId("saved-note").textContent = notes.length ? `Saved as ${baseName(name)}; ${notes.join("; ")}.` : "";
  } catch (error) {
    if (opened === own) byId("saved-note").textContent = `It could not be saved: ${causeOf(error)}`;
  }
  if (opened === own) byId("saving").disabled = false;
}

const ACTIONS = {
  close: () => returnToAlbum(),
  flip: () => flip(),
  halves: () => divideAt(50),
  fit: () => Object.assign(stage, { wanted: null }).fit(),
  actual: () => stage.zoom(stage.actual),
  larger: () => stage.zoom(stage.scale * Math.SQRT2),
  smaller: () => stage.zoom(stage.scale / Math.SQRT2),
  details: () => byId("details").setAttribute("aria-expanded", !(byId("facts").hidden = !byId("facts").hidden)),
  png: () => save(byId("png").textContent.toLowerCase()),
  jpeg: () => save("jpeg"),
  file: () => save("file"),
};
const KEYS = { Escape: "close", 0: "fit", f: "fit", 1: "actual", "+": "larger", "=": "larger", "-": "smaller", i: "details",
  o: "flip", d: "halves", PageUp: "previous", PageDown: "next" };
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// A double click on a tile opens the picture with its first click. Its second is not meant for what lies there now.
let wasFirstClickInside = false;
for (const name of ["click", "dblclick"]) {
  addEventListener(name, (event) => {
    if (event.detail < 2) wasFirstClickInside = dialog.contains(event.target);
    else if (!wasFirstClickInside && dialog.contains(event.target)) event.stopPropagation();
  }, true);
}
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
