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
