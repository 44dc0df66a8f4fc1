// The visitor's place, which lives in the address so that Back and reload keep it, and downloads.
"use strict";

const place = new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : "");
let placeTimer = null;

function writePlace() {
  if (placeTimer === null) return;
  clearTimeout(placeTimer);
  placeTimer = null;
  history.replaceState(null, "", `#${place}`);
}

// Browsers refuse an address that changes many times a second, so a drag writes it now and then.
function keepPlace(name, value) {
  place.set(name, value);
  placeTimer ??= setTimeout(writePlace, 350);
}

for (const name of ["click", "change", "keyup", "pointerup", "beforeunload"]) addEventListener(name, writePlace);

// `restore` is called now, after Back, and when the address is edited.
function followPlace(restore) {
  addEventListener("pageshow", restore);
  addEventListener("hashchange", () => {
    for (const [name, value] of new URLSearchParams(location.hash.slice(1))) if (value) place.set(name, value);
    restore();
  });
  restore();
}

// A link that `data-returns` hands on this page's place, and the other page's way back restores it.
// The scroll is kept as the link's own height in the window, since a page grows as it loads.
const returning = () => [...document.querySelectorAll("a[data-returns]")];
for (const link of returning()) {
  link.addEventListener("click", () => {
    const [there, here] = [link.hash.slice(1), place].map((each) => new URLSearchParams(each));
    here.set("at", [returning().indexOf(link), Math.round(link.getBoundingClientRect().y)]);
    there.set("back", here);
    link.hash = there;
  });
}
for (const link of document.querySelectorAll("a[data-back]")) if (place.has("back")) link.hash = place.get("back");
if (place.has("at")) {
  const [link, y] = place.get("at").split(",").map(Number);
  addEventListener("load", () => scrollBy(0, returning()[link]?.getBoundingClientRect().y - y));
  place.delete("at");
  history.replaceState(null, "", `#${place}`);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[download]");
  if (!link || location.protocol !== "file:") return;
  event.preventDefault();
  globalThis.receiveDownload = (base64) => saveAs(new Blob([bytesOf(base64)]), link.download || link.getAttribute("href"));
  document.head.append(element("script", { src: `${link.href}.js` }));
});

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}
