// A picture as a file to keep. Each function gives its name, its blob, and notes on what it lacks.
"use strict";

const JPEG_QUALITY = 0.92;
const SEGMENT_SIZE = 65533;
const PROFILE_PIECE = 65000;
const INCH = 0.0254;
// By the tags of docs/format.md.
const ALWAYS_LACKING = { i: "the IPTC", g: "the TIFF tags", j: "the JPEG's other parts, such as a gain map or a video", a: "the attrs",
  X: "which samples are missing", Y: "the array's own shape" };
const TAGS = `mnd${Object.keys(ALWAYS_LACKING).join("")}`;

const textBytes = (text) => new TextEncoder().encode(text);
const holdsPicture = ({ isRgb, bands, type, sections }) => Boolean(isRgb || bands === 1) && ["uint8", "uint16", "bool"].includes(type) && !sections.Y;
const needsTiff = (info) => !holdsPicture(info) || Boolean(info.sections.X || info.sections.g);
const unlessRepeated = (action) => (event) => event.detail > 1 || action(); // The second half of a double click.
const dpiOf = ({ sections: { d } }) => d && [...new Float32Array(d.buffer)];

// As `decompress` does it: a.jpg.pca gives a.jpg or a.jpg.png, and holiday.2019.pca holiday.2019.jpg.
function savedName(name, format, mark = "") {
  const base = name.replace(/\.pca$/i, "") + mark;
  return base !== name && (format === "jpeg" ? /\.jpe?g$/i : /\.png$/i).test(base) ? base : `${base}.${format === "jpeg" ? "jpg" : "png"}`;
}

async function asPng(job, info) {
  const { chunk } = imgpca.forViewer, { m: xmp, n: texts } = info.sections, dpi = dpiOf(info);
  const perMetre = (dots) => littleEndian([4, Math.round(dots / INCH)]).reverse();
  const extra = [
    ...(info.exif ? chunk("eXIf", info.exif) : []),
    ...(xmp ? chunk("iTXt", textBytes("XML:com.adobe.xmp\0\0\0\0\0"), xmp) : []),
    ...(dpi ? chunk("pHYs", ...dpi.map(perMetre), Uint8Array.of(1)) : []),
    ...(texts ? [texts] : []),
  ];
  return { blob: (await run({ ...job, wants: "file", extra }, { isUrgent: true })).png, lacks: [] };
}

// A canvas writes no metadata, so it is given the stored samples, and the metadata is put in afterwards.
async function asJpeg(job, info, hasOwnColours) {
  const { pixels: { data, width, height, hasAlpha } } = await run({ ...job, wants: "pixels" }, { isUrgent: true });
  const canvas = element("canvas", { width, height }), context = canvas.getContext("2d");
  context.putImageData(new ImageData(data, width, height), 0, 0);
  Object.assign(context, { globalCompositeOperation: "destination-over", fillStyle: "white" }).fillRect(0, 0, width, height);
  const drawn = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", JPEG_QUALITY));
  if (!drawn) throw new Error("it is too large for this browser's JPEG; save it as PNG");

  const profile = hasOwnColours && info.isRgb && info.profile, dpi = dpiOf(info)?.map((dots) => Math.min(Math.round(dots), 65535));
  const lacks = Object.entries({ "its transparency": hasAlpha, "its 16 bits": hasOwnColours && info.type === "uint16", "its texts": info.sections.n,
    "the ICC profile": info.profile && !profile, "its colour chunks": info.colourChunks }).filter(([, is]) => is).map(([name]) => name);
  const segments = [];
  const add = (marker, start, content, name) => {
    const body = new Blob([textBytes(start), content]);
    if (body.size > SEGMENT_SIZE) lacks.push(name);
    else segments.push(Uint8Array.of(0xff, marker, (body.size + 2) >> 8, body.size + 2), body);
  };
  add(0xe0, "JFIF\0\x01\x01", Uint8Array.of(dpi ? 1 : 0, ...(dpi ?? [1, 1]).flatMap((dots) => [dots >> 8, dots]), 0, 0));
  if (info.exif) add(0xe1, "Exif\0\0", info.exif, "the EXIF");
  if (info.sections.m) add(0xe1, "http://ns.adobe.com/xap/1.0/\0", info.sections.m, "the XMP");
  const pieces = profile ? Math.ceil(profile.length / PROFILE_PIECE) : 0;
  for (let i = 0; i < pieces; i++) add(0xe2, "ICC_PROFILE\0", new Blob([Uint8Array.of(i + 1, pieces), profile.slice(i * PROFILE_PIECE, (i + 1) * PROFILE_PIECE)]));
  const coded = jpegSegments(await bytesIn(drawn)).find(({ marker }) => marker < 0xe0);
  return { blob: new Blob([drawn.slice(0, 2), ...segments, drawn.slice(coded.start)], { type: "image/jpeg" }), lacks };
}

async function madeHere(picture, bytes, format, band) {
  const { info } = await run({ bytes, wants: "info", tags: TAGS }, { isUrgent: true });
  const hasValues = holdsPicture(info) && band === undefined, white = { bool: 1, uint8: 255, uint16: 65535 }[info.type];
  const givenLook = hasValues ? { bands: info.isRgb ? [0, 1, 2] : [0], black: 0, white, showsMissing: true } : undefined;
  const job = { bytes, band, givenLook, maxPixels: ALBUM.maxPixels };
  if (!hasValues) info.sections.n = null; // Some of its chunks describe the samples.
  const { blob, lacks } = await (format === "jpeg" ? asJpeg(job, info, hasValues) : asPng(job, info));
  lacks.push(...Object.keys(ALWAYS_LACKING).filter((tag) => info.sections[tag]).map((tag) => ALWAYS_LACKING[tag]));
  if (!hasValues) lacks.unshift("its values, since this is only a picture of them");
  const mark = hasValues ? "" : band === undefined ? "-shown" : `-band${band + 1}`;
  return { name: savedName(picture.name, format, mark), blob, notes: lacks.length ? [`not kept: ${lacks.join(", ")}. The .pca file has it all`] : [] };
}

async function asItIs(picture) {
  const { name, place, file, isConverted } = picture;
  if (file || ALBUM.isServed) return { name, blob: file ?? await (await request(`${place}.file`)).blob(), notes: [] };
  const bytes = await bytesOf(picture), blob = new Blob([bytes]);
  if (!isConverted) return { name, blob, notes: [] };
  return { name: `${name}.${kindOf(bytes) === "PNG" ? "png" : "jpg"}`, blob, notes: ["this album holds only a copy of it, to look at"] };
}

// `format` is "png", "tiff", "jpeg", "original", or "file" for the file itself. An ordinary file is never coded again.
async function fileOf(picture, format, band) {
  const bytes = format === "file" || picture.isConverted ? null : await bytesOf(picture);
  if (!bytes || !isPca(bytes)) return asItIs(picture);
  if (ALBUM.isServed && band === undefined) {
    const response = await request(`${picture.place}.as-${format}`);
    return { ...JSON.parse(response.headers.get("Imgpca-Facts")), blob: await response.blob() };
  }
  const wasJpeg = format === "original" && /\.jpe?g\.pca$/i.test(picture.name);
  return madeHere(picture, bytes, wasJpeg ? "jpeg" : format, band);
}

// ---- All of them.

let savingAll = null;

async function saveAll(chosen, format) {
  const report = byId("report"), progress = byId("saved"), taken = new Set(), { signal } = (savingAll = new AbortController());
  const title = document.querySelector("h1").textContent, remarks = new Map(); // From each note to the pictures that it is true of.
  const remark = (note, { name }) => remarks.set(note, [...(remarks.get(note) ?? []), name]);
  let zip = new Zip(), zips = 0;
  const finishZip = () => {
    if (zip.size) saveAs(zip.finish(), `${title}${zips++ ? `-${zips}` : ""}.zip`);
    zip = new Zip();
  };
  const stopped = new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
  report.replaceChildren();
  byId("saved-count").textContent = `0 of ${chosen.length}`;
  Object.assign(progress, { max: chosen.length, value: 0 });
  byId("saving-all").hidden = !(byId("save-buttons").hidden = true);
  for (const picture of chosen) {
    try {
      const { name, blob, notes } = await Promise.race([fileOf(picture, format), stopped]);
      await zip.add(claimName(portableName(name), taken), blob, new Date(picture.file?.lastModified ?? picture.date));
      for (const note of notes) remark(note, picture);
    } catch (error) {
      remark(`not saved: ${causeOf(error)}`, picture);
    }
    if (signal.aborted) break;
    if (zip.isFull) finishZip();
    byId("saved-count").textContent = `${++progress.value} of ${chosen.length}`;
  }
  if (!signal.aborted) finishZip();
  byId("saving-all").hidden = !(byId("save-buttons").hidden = false);
  byId("saved-count").textContent = "";
  report.append(element("p", {}, signal.aborted ? "Stopped." : `Saved ${taken.size} of ${chosen.length}.`));
  for (const [note, names] of signal.aborted ? [] : remarks) {
    const some = names.slice(0, 5).join(", ") + (names.length > 5 ? ` and ${names.length - 5} more` : "");
    report.append(element("p", { className: "warning" }, element("bdi", {}, some), `: ${note}`));
  }
}

byId("stop").addEventListener("click", unlessRepeated(() => savingAll.abort()));
