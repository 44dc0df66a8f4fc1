// The album: its grid of thumbnails, and which picture the address names.
"use strict";

const THUMBNAIL_SIDE = 256;
const MOST_LOADING = 6;
const MEASURED_AT_ONCE = 2;
const FIRST_RETRY_MILLISECONDS = 1000;
const LISTING_MILLISECONDS = 700;
const naturally = new Intl.Collator(undefined, { numeric: true }).compare;

const tiles = new Map(); // From each link in the grid to its picture.
const wanted = new Set(); // The links in view that have no thumbnail yet.
let pictures = [];
let listed = []; // Those that the search leaves, in the order that is shown.
let others = []; // The originals that are no pictures. One gets a tile only if it fails.
let walked = []; // What Previous and Next go through. It stays as it is while a picture is open.
let lastOpened = null;
let loading = 0;
let isMeasuring = false;
let isPressing = false;
let isOutOfDate = false; // The folders have changed since the page listed them.
let verdicts = 0;

const folderOf = ({ name }) => name.slice(0, Math.max(name.lastIndexOf("/"), 0));
const addressOf = ({ name }) => `#${new URLSearchParams({ picture: name })}`;
const searchable = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const counted = (count) => `${count} picture${count === 1 ? "" : "s"}`;

// ---- Tiles.

async function thumbnailOf(picture) {
  const bytes = await bytesOf(picture), isOrdinary = !isPca(bytes);
  if (isOrdinary && isCutShort(bytes)) throw faultOf(bytes);
  return run({ bytes, isOrdinary, thumbnail: THUMBNAIL_SIDE, maxPixels: ALBUM.maxPixels }).catch((error) => {
    throw isOrdinary ? faultOf(bytes) : error;
  });
}

async function loadThumbnail(link) {
  const picture = tiles.get(link), frame = link.firstChild;
  try {
    const { png, info: { width, height } } = await thumbnailOf(picture);
    Object.assign(picture, { thumbnail: URL.createObjectURL(png), width, height });
    frame.replaceChildren(element("img", { src: picture.thumbnail, alt: "", decoding: "async", draggable: false }));
  } catch (error) {
    frame.replaceChildren(element("span", { className: "cause", textContent: causeOf(error) }));
    picture.pause = 2 * picture.pause || FIRST_RETRY_MILLISECONDS; // A server may answer later.
    if (location.protocol !== "file:" && !picture.error) setTimeout(() => watcher.observe(link), picture.pause);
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

function makeTile(picture) {
  const name = baseName(picture.name);
  picture.link = element("a", { href: addressOf(picture), title: name, draggable: false, tabIndex: -1 },
    element("span", { className: "frame" }), element("bdi", {}, name), element("small"));
  picture.link.firstChild.setAttribute("aria-busy", true);
  tiles.set(picture.link, picture);
  watcher.observe(picture.link);
}

// The grid is one stop for Tab, and the arrow keys move within it.
function makeTabStop(link) {
  for (const other of document.querySelectorAll(".grid a[tabindex='0']")) other.tabIndex = -1;
  if (link) link.tabIndex = 0;
}

function neighbourOf(link, key) {
  const links = listed.map((picture) => picture.link), index = links.indexOf(link), own = link.getBoundingClientRect();
  const step = { ArrowLeft: -1, ArrowRight: 1, Home: -index, End: links.length - 1 - index }[key];
  if (step !== undefined) return links[index + step];
  const beyond = { ArrowDown: links.slice(index), ArrowUp: links.slice(0, index).reverse() }[key] ?? [];
  const topOf = (other) => other.getBoundingClientRect().top, apart = (other) => Math.abs(other.getBoundingClientRect().left - own.left);
  const first = beyond.find((other) => topOf(other) !== own.top);
  return first && beyond.filter((other) => topOf(other) === topOf(first)).sort((a, b) => apart(a) - apart(b))[0];
}

// ---- The list.

function picturesWith(text) {
  const words = searchable(text).split(/\s+/), folder = byId("only").value;
  const found = pictures.filter(({ name }) => name.startsWith(folder) && words.every((word) => searchable(name).includes(word)));
  return byId("order")?.value === "change" ? found.sort((a, b) => likenessOf(a) - likenessOf(b)) : found;
}

function showCaption({ link, change }) {
  const text = change?.fault ? "⚠ fails the check" : change?.text ?? "";
  if (link.lastChild.textContent !== text) link.lastChild.textContent = text;
}

function showList() {
  const isByChange = byId("order")?.value === "change", focused = tiles.has(document.activeElement) && document.activeElement;
  listed = picturesWith(byId("search").value);
  const lists = new Map();
  for (const picture of listed) {
    const heading = isByChange ? "" : folderOf(picture);
    if (!lists.has(heading)) lists.set(heading, element("ul", { className: "grid" }));
    lists.get(heading).append(element("li", {}, picture.link));
    showCaption(picture);
    picture.link.tabIndex = -1;
  }
  byId("folders").replaceChildren(...[...lists].map(([heading, list]) =>
    element("section", {}, heading && element("h2", {}, element("bdi", {}, heading)), list)));
  makeTabStop(listed[0]?.link);
  if (focused) focused.focus({ preventScroll: true });
  const size = describeSize(listed.reduce((sum, picture) => sum + picture.bytes, 0)), isAll = listed.length === pictures.length;
  byId("summary").textContent = pictures.length ? `${isAll ? "" : `${listed.length} of `}${counted(pictures.length)}, ${size}` : "";
  byId("save-all").textContent = isAll ? "Save all" : "Save these";
  byId("save-buttons").disabled = !listed.length;
  if (ALBUM.compares) showVerdict();
}

// As `imgpca verify` gives it.
async function showVerdict() {
  const checked = [...pictures, ...others].filter(({ originalBytes }) => originalBytes !== undefined);
  const failed = checked.filter(({ change }) => change?.fault).length, left = checked.filter(({ change }) => !change).length;
  const say = (textContent, className = "") => Object.assign(byId("verdict"), { textContent, className }), own = ++verdicts;
  if (isMeasuring) byId("summary").textContent = `Measuring ${checked.length - left} of ${checked.length}…`;
  if (failed) return say(`DO NOT DELETE the originals: ${failed} failed${left ? " so far" : ""}.`, "warning");
  if (isOutOfDate) return say("DO NOT DELETE the originals: the folders have changed. Reload this page to check them again.", "warning");
  if (left) return say(`Do not delete the originals yet: ${isMeasuring ? "they are being checked" : "“Most changed first” checks them all"}.`);
  if (!ALBUM.isServed) return say("Everything among the originals was in the archive when this album was made. Run “imgpca verify” before you delete them.");
  if (!byId("verdict").textContent.endsWith("may be deleted.")) say("Do not delete the originals yet: they are being listed again.");
  const state = await request("state").then((answer) => answer.text(), () => null);
  if (own !== verdicts) return;
  if (state === ALBUM.state) return say("Everything among the originals is in the archive. They may be deleted.");
  if (state === null) return say("Do not delete the originals yet: they cannot be listed again, since the server does not answer.");
  isOutOfDate = true;
  showVerdict();
}

function showFailedOthers() {
  for (const other of others.filter(({ change }) => change?.fault)) {
    makeTile(Object.assign(other, { error: other.change.fault }));
    pictures.push(other);
  }
  others = others.filter(({ error }) => !error);
}

function followSearch() {
  showList();
  if (byId("search").value || !listed.includes(lastOpened)) return;
  makeTabStop(lastOpened.link);
  const { link } = lastOpened;
  requestAnimationFrame(() => link.scrollIntoView({ block: "center" })); // After the browser has scrolled to the caret.
  lastOpened = null;
}

async function measureAll() {
  if (isMeasuring || byId("order").value !== "change") return;
  isMeasuring = true;
  const waiting = [...others, ...pictures].filter(({ change }) => !change);
  // The tiles stay where they are until the end, so that a click finds the one that it aimed at.
  const timer = setInterval(() => { pictures.forEach(showCaption); showVerdict(); }, LISTING_MILLISECONDS);
  showVerdict();
  await Promise.all(Array.from({ length: MEASURED_AT_ONCE }, async () => {
    while (waiting.length && byId("order").value === "change") {
      await changeOf(waiting.shift()).catch((error) => warnOf(`Not all were measured: ${error.message}`));
    }
  }));
  do await new Promise((resolve) => setTimeout(resolve, 20)); while (isPressing);
  clearInterval(timer);
  isMeasuring = false;
  showFailedOthers();
  showList();
}

function warnOf(text) {
  byId("report").replaceChildren(element("p", { className: "warning" }, text));
}

function showAlbum(given) {
  watcher.disconnect();
  wanted.clear();
  for (const { thumbnail } of pictures) URL.revokeObjectURL(thumbnail);
  pictures = given.filter(({ isOther }) => !isOther).sort((a, b) => naturally(folderOf(a), folderOf(b)) || naturally(a.name, b.name));
  pictures.forEach(makeTile);
  others = given.filter(({ isOther }) => isOther);
  showFailedOthers();
  const folders = [...new Set(pictures.map(folderOf))];
  byId("only").replaceChildren(new Option("All folders", ""), ...folders.filter(Boolean).map((folder) => new Option(folder, `${folder}/`)));
  byId("only").hidden = folders.length < 2;
  byId("finding").hidden = !pictures.length;
  byId("search").value = "";
  byId("report").replaceChildren();
  showList();
  followAddress();
}

// ---- The address. However many pictures are seen, they take one entry of the history, so Back returns to the album.

function followAddress() {
  const name = new URLSearchParams(location.hash.slice(1)).get("picture"), picture = pictures.find((each) => each.name === name);
  if (!picture) {
    closePicture();
    if (name !== null && pictures.length) warnOf(`This album has no picture called “${name}”.`);
    return;
  }
  // A search that leaves one picture has only found it, so its neighbours are those of the album.
  if (!opened || !walked.includes(picture)) walked = [listed.length > 1 ? listed : [], picturesWith(""), pictures].find((each) => each.includes(picture));
  const index = walked.indexOf(picture);
  if (byId("search").value && !listed.includes(picture)) {
    byId("search").value = "";
    showList();
  }
  lastOpened = byId("search").value ? picture : null;
  openPicture(picture, walked[index - 1], walked[index + 1], `${index + 1} of ${walked.length}`);
}

function enter(picture) {
  history.scrollRestoration = "manual"; // The way back leads to the last picture, not to the first.
  history.pushState("over the album", "", addressOf(picture));
  followAddress();
}

function stepTo(picture) {
  history.replaceState(history.state, "", addressOf(picture));
  followAddress();
}

function returnToAlbum() {
  closePicture();
  if (history.state) history.back();
  else history.replaceState(null, "", "#all");
}

byId("folders").addEventListener("click", (event) => {
  const picture = tiles.get(event.target.closest("a"));
  if (!picture || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  enter(picture);
});
byId("folders").addEventListener("focusin", ({ target }) => makeTabStop(target));
byId("folders").addEventListener("keydown", (event) => {
  const link = !event.altKey && !event.metaKey && neighbourOf(event.target, event.key);
  if (!link) return;
  event.preventDefault();
  link.focus();
});
byId("search").addEventListener("input", followSearch);
for (const id of ["only", "order"]) byId(id)?.addEventListener("input", showList);
byId("order")?.addEventListener("input", measureAll);
byId("save-all").addEventListener("click", unlessRepeated(() => saveAll(listed, "original")));
byId("save-files").addEventListener("click", unlessRepeated(() => saveAll(listed, "file")));
for (const name of ["pointerdown", "pointerup", "pointercancel"]) addEventListener(name, ({ type }) => { isPressing = type === "pointerdown"; }, true);
if (ALBUM.compares) addEventListener("focus", showVerdict);
addEventListener("hashchange", followAddress);
showAlbum(ALBUM.pictures);
