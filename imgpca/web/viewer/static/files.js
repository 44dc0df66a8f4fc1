// Getting a picture's bytes, telling what kind of file they are, and naming what is wrong with them.
"use strict";

const { run, request, download, embedded } = imgpca.forViewer;
const SIGNATURES = { ".pca": /^\x89PCA/, JPEG: /^\xff\xd8\xff/, PNG: /^\x89PNG/, GIF: /^GIF8/, WebP: /^RIFF.{4}WEBP/s, BMP: /^BM.{4}\0{4}/s,
  AVIF: /^.{4}ftyp.*avi[fs]/s, TIFF: /^(II[*+]\0|MM\0[*+])/, HEIC: /^.{4}ftyp(hei|mif1)/s };
const NOT_IN_BROWSERS = ["TIFF", "HEIC"];
const HEAD_SIZE = 32;

const lettersOf = (bytes) => String.fromCharCode(...bytes);
const kindOf = (bytes) => Object.keys(SIGNATURES).find((kind) => SIGNATURES[kind].test(lettersOf(bytes.subarray(0, HEAD_SIZE))));
const isPca = (bytes) => kindOf(bytes) === ".pca";
const baseName = (name) => name.slice(name.lastIndexOf("/") + 1);
const bytesIn = async (blob) => new Uint8Array(await blob.arrayBuffer());
const fetchPart = (place, signal) => embedded(place) ?? download(place, signal);

// The name, with a number if it is taken. Some disks do not tell cases apart.
function claimName(name, taken) {
  let free = name;
  for (let number = 2; taken.has(free.toLowerCase()); number++) free = name.replace(/(\.[^./]*)?$/, ` (${number})$1`);
  taken.add(free.toLowerCase());
  return free;
}

function checkHead(head, name) {
  const kind = kindOf(head);
  if (NOT_IN_BROWSERS.includes(kind)) throw new Error(`this page cannot read ${kind}, but the command “imgpca view” can`);
  if (kind) return;
  if (!head.length) throw new Error("the file is empty");
  if (!/\.pca$/i.test(name)) throw new Error("this file is not a picture");
  throw Object.assign(new Error("not a .pca file, or one whose start is damaged"), { isDamaged: true });
}

async function bytesOf(picture, signal) {
  if (picture.error) throw Object.assign(new Error(picture.error), { isDamaged: picture.isDamaged });
  const bytes = await (picture.file ? bytesIn(picture.file.slice(0, HEAD_SIZE)) : fetchPart(picture.place, signal));
  checkHead(bytes, picture.name); // Before the rest of what may be a video is read.
  return picture.file ? bytesIn(picture.file) : bytes;
}

// Each segment's marker and place, up to the one where the coded pixels start.
function jpegSegments(bytes) {
  const found = [];
  for (let start = 2, end; bytes[start] === 0xff && found.at(-1)?.marker !== 0xda; start = end) {
    end = start + (bytes[start + 1] === 0xff ? 1 : 2 + 256 * bytes[start + 2] + bytes[start + 3]);
    found.push({ marker: bytes[start + 1], start, end });
  }
  return found;
}

// A browser shows the top of such a file, and says nothing.
function isCutShort(bytes) {
  const has = (mark, from) => {
    for (let at = bytes.length - mark.length; at >= from; at--) if (bytes[at] === mark.charCodeAt() && lettersOf(bytes.subarray(at, at + mark.length)) === mark) return true;
    return false;
  };
  const kind = kindOf(bytes);
  return kind === "JPEG" ? !has("\xff\xd9", jpegSegments(bytes).at(-1).end) : kind === "PNG" && !has("IEND", 0);
}

// For an ordinary file that the browser has refused.
function faultOf(bytes) {
  const kind = kindOf(bytes);
  return new Error(`this ${kind} is ${isCutShort(bytes) ? "cut short" : kind === "AVIF" ? "damaged, or this browser cannot read AVIF" : "damaged"}`);
}

function causeOf({ message, isDamaged }) {
  return isDamaged && !message.includes("salvage") ? `${message}; “imgpca decompress --salvage” gives what is left` : message;
}
