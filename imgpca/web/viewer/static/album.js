// The album: its grid of thumbnails, dropped files, and which picture the address names.
"use strict";

const THUMBNAIL_SIDE = 256;
const MOST_LOADING = 6;
const PICTURE_NAME = /\.(pca|jpe?g|png|webp|avif|gif|bmp)$/i;
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

const tiles = new Map(); // From each link in the grid to its picture.
const wanted = new Set(); // The links in view that have no thumbnail yet.
let pictures = [];
let loading = 0;

const folderOf = ({ name }) => name.slice(0, Math.max(name.lastIndexOf("/"), 0));
const addressOf = ({ name }) => `#${new URLSearchParams({ picture: name })}`;

async function bytesOf(picture, signal) {
  if (picture.error) throw new Error(picture.error);
  if (picture.file) return new Uint8Array(await picture.file.arrayBuffer());
  return imgpca.forViewer.embedded(picture.place) ?? imgpca.forViewer.download(picture.place, signal);
}

// By name too, so that a .pca file with a damaged start is refused with that cause.
function isPca(picture, bytes) {
  return /\.pca$/i.test(picture.name) || String.fromCharCode(...bytes.subarray(0, 4)) === "\x89PCA";
}

async function loadThumbnail(link) {
  const picture = tiles.get(link), frame = link.firstChild;
  try {
    const bytes = await bytesOf(picture);
    const job = { bytes, isOrdinary: !isPca(picture, bytes), thumbnail: THUMBNAIL_SIDE, maxPixels: ALBUM.maxPixels };
    picture.thumbnail = URL.createObjectURL((await imgpca.forViewer.run(job)).png);
    frame.append(element("img", { src: picture.thumbnail, alt: "", decoding: "async" }));
  } catch (error) {
    frame.append(element("span", { className: "cause", textContent: error.message }));
  }
  frame.removeAttribute("aria-busy");
}

function loadMore() {
  for (const link of wanted) {
    if (loading >= MOST_LOADING) return;
    wanted.delete(link);
    watcher.unobserve(link);
    loading++;
    loadThumbnail(link).then(() => { loading--; loadMore(); });
  }
}

const watcher = new IntersectionObserver((changes) => {
  for (const { target, isIntersecting } of changes) wanted[isIntersecting ? "add" : "delete"](target);
  loadMore();
}, { rootMargin: "300px" });

function tileOf(picture) {
  const name = picture.name.slice(picture.name.lastIndexOf("/") + 1);
  picture.link = element("a", { href: addressOf(picture), title: name }, element("span", { className: "frame" }), element("bdi", {}, name));
  picture.link.firstChild.setAttribute("aria-busy", true);
  tiles.set(picture.link, picture);
  watcher.observe(picture.link);
  return element("li", {}, picture.link);
}

function showAlbum(given) {
  watcher.disconnect();
  wanted.clear();
  for (const { thumbnail } of pictures) URL.revokeObjectURL(thumbnail);
  pictures = given.sort((a, b) => naturally(folderOf(a), folderOf(b)) || naturally(a.name, b.name));
  const lists = new Map();
  for (const picture of pictures) {
    if (!lists.has(folderOf(picture))) lists.set(folderOf(picture), element("ul", { className: "grid" }));
    lists.get(folderOf(picture)).append(tileOf(picture));
  }
  byId("folders").replaceChildren(...[...lists].map(([folder, list]) =>
    element("section", {}, folder && element("h2", {}, element("bdi", {}, folder)), list)));
  const bytes = pictures.reduce((sum, picture) => sum + picture.bytes, 0);
  byId("summary").textContent = pictures.length ? `${pictures.length} picture${pictures.length > 1 ? "s" : ""}, ${describeSize(bytes)}` : "";
  followAddress();
}

function followAddress() {
  const name = new URLSearchParams(location.hash.slice(1)).get("picture");
  const index = pictures.findIndex((picture) => picture.name === name);
  if (index < 0) closePicture();
  else openPicture(pictures[index], pictures[index - 1], pictures[index + 1], `${index + 1} of ${pictures.length}`);
}

// ---- The viewer with no pictures of its own.

async function filesIn(entry) {
  if (entry.isFile) return [{ name: entry.fullPath.slice(1), file: await new Promise((...then) => entry.file(...then)) }];
  const reader = entry.createReader(), found = [];
  for (let some; (some = await new Promise((...then) => reader.readEntries(...then))).length;) { // A hundred at a time.
    for (const inner of some) found.push(...(await filesIn(inner)).filter(({ name }) => PICTURE_NAME.test(name)));
  }
  return found;
}

function takeFiles(found) {
  const shown = found.filter(({ name }) => !/(^|\/)\./.test(name));
  showAlbum(shown.map((each) => ({ ...each, bytes: each.file.size })));
  if (!shown.length) byId("summary").textContent = "That held no pictures.";
  if (shown.length === 1) location.hash = addressOf(shown[0]);
}

if (byId("drop")) {
  byId("drop").addEventListener("change", ({ target }) => {
    const chosen = [...target.files].filter(({ name }) => !target.webkitdirectory || PICTURE_NAME.test(name));
    takeFiles(chosen.map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    target.value = ""; // Or choosing the same again would do nothing.
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", async (event) => {
    event.preventDefault();
    const found = [...event.dataTransfer.items].filter(({ kind }) => kind === "file").map((item) => {
      const entry = item.webkitGetAsEntry(), file = item.getAsFile();
      return entry?.isDirectory ? filesIn(entry) : [{ name: file.name, file }];
    });
    takeFiles((await Promise.all(found)).flat());
  });
}

addEventListener("hashchange", followAddress);
showAlbum(ALBUM.pictures);
