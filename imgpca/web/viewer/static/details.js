// What is said of an open picture.
"use strict";

const EXIF_TAGS = { 271: "make", 272: "model", 306: "changed", 36867: "taken" };
const EXIF_DIRECTORY = 34665;
const METHOD_NAMES = { "top-k": "top-k PCA", blocks: "PCA of blocks", patterns: "patterns", prediction: "prediction", rows: "deflated rows", mixed: "a page with photos" };

function describeSize(bytes) {
  return bytes < 1000 ? `${bytes} B` : bytes < 999950 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(2)} MB`;
}

// `bytes` start at the TIFF header. Damage only ends the reading.
function readExif(bytes) {
  const found = {}, view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length), isLittle = bytes[0] === 73;
  const read = (start, isInner) => {
    for (let i = 0; i < view.getUint16(start, isLittle); i++) {
      const entry = start + 2 + 12 * i, tag = view.getUint16(entry, isLittle);
      const [length, value] = [4, 8].map((offset) => view.getUint32(entry + offset, isLittle));
      if (tag === EXIF_DIRECTORY && !isInner) read(value, true);
      const text = bytes.subarray(length > 4 ? value : entry + 8).subarray(0, Math.min(length, 200));
      if (tag in EXIF_TAGS) found[EXIF_TAGS[tag]] = new TextDecoder().decode(text).split("\0")[0].trim();
    }
  };
  try { read(view.getUint32(4, isLittle), false); } catch { /* What was found still holds. */ }
  return found;
}

// Of an ordinary file: its EXIF, and the note and the look that imgpca leaves in a copy that it has converted.
function readOrdinary(bytes) {
  const head = new TextDecoder("latin1").decode(bytes.subarray(0, 1 << 18));
  const start = head.search(/(?<=Exif\0\0|eXIf|EXIF.{4})(II\*\0|MM\0\*)/s);
  return { exif: start < 0 ? null : bytes.subarray(start), ...JSON.parse(head.match(/tEXtShown as\0({"note".*})\n/)?.[1] ?? "{}") };
}

function describeLook({ type, bands: count }, { bands, black, white }) {
  const [red, green, blue] = bands.map((band) => band + 1), round = (value) => Number(value.toPrecision(5));
  const notes = [];
  if (bands.length < count) notes.push(green ? `bands ${red}, ${green} and ${blue} of ${count} as red, green and blue` : `band ${red} of ${count}`);
  if (type !== "uint8" && type !== "bool") notes.push(`${round(black)} to ${round(white)} as black to white`);
  return notes.join("; ");
}

function showDetails(picture, info) {
  const { make = "", model = "", taken, changed } = info.exif ? readExif(info.exif) : {};
  const rows = {
    Size: info.width && `${info.width} × ${info.height}`,
    Samples: info.type && `${info.isRgb ? "RGB" : info.bands > 1 ? `${info.bands} bands` : "grey"}${info.hasAlpha ? " and alpha" : ""}, ${info.type}`,
    Method: METHOD_NAMES[info.method] ?? (picture.isConverted && "shown as a converted copy"),
    File: `${describeSize(picture.bytes)}${info.width ? `, ${((8 * picture.bytes) / (info.width * info.height)).toFixed(2)} bits a pixel` : ""}`,
    Date: (taken || changed)?.replace(/^(\d+):(\d+):/, "$1-$2-"),
    Camera: model.startsWith(make.split(" ")[0]) ? model : `${make} ${model}`,
    Colour: info.profile ? "by its ICC profile" : info.colourChunks && "by its colour chunks",
  };
  byId("facts").replaceChildren(...Object.entries(rows).filter(([, text]) => text)
    .map(([name, text]) => element("div", {}, element("dt", {}, name), element("dd", {}, element("bdi", {}, text)))));
}
