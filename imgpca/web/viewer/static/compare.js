// An archived picture against its original: the divider, the flip, and the figures.
"use strict";

const DIVIDER_STEP = 5;
const divider = byId("divider");
let split = 50; // How much of the stage shows the original, in hundredths.
let splitBeforeTap;

function divideAt(share) {
  split = Math.min(Math.max(share, 0), 100);
  byId("stage").style.setProperty("--split", `${split}%`);
  divider.setAttribute("aria-valuenow", Math.round(split));
  byId("original-tag").hidden = split === 0;
  byId("compressed-tag").hidden = split === 100;
}

// A double tap zooms, so its second tap takes back the first.
function flip(taps = 1) {
  if (!byId("stage").classList.contains("comparing")) return;
  if (taps === 2) return divideAt(splitBeforeTap);
  splitBeforeTap = split;
  divideAt(split === 100 ? 0 : 100);
}

// The server measures each when it is first asked.
async function changeOf(picture) {
  return (picture.change ??= await (await request(`${picture.place}.change`)).json());
}

function hideOriginal() {
  byId("stage").classList.remove("comparing");
  byId("original-sheet").replaceChildren();
  byId("comparing").disabled = true;
}

async function showChange(picture, signal) {
  const sizes = picture.originalBytes === undefined || !picture.bytes ? ""
    : `Original ${describeSize(picture.originalBytes)}, archived ${describeSize(picture.bytes)}: `;
  const say = (text, isFault) => Object.assign(byId("change"), { textContent: sizes + text, className: isFault ? "fault" : "" });
  say("measuring…");
  const { text, fault } = await changeOf(picture).catch((error) => ({ fault: error.message }));
  if (!signal.aborted) say([text, fault].filter(Boolean).join("; "), fault);
}

// Its bytes, or null if there is none to show. A copy is its own original.
async function originalOf(picture, bytes, signal) {
  if (picture.originalBytes === undefined || !isPca(bytes) || picture.change?.isCopy) return null;
  return fetchPart(picture.original ?? `${picture.place}.original`, signal);
}

function showOriginal(image) {
  byId("original-sheet").replaceChildren(image);
  byId("stage").classList.add("comparing");
  byId("comparing").disabled = false;
}

// Whatever is wrong comes first, and then the lowest PSNR.
function likenessOf({ change }) {
  return change?.fault ? -1 : change?.psnr ?? Number.MAX_VALUE;
}

for (const name of ["click", "dblclick"]) divider.addEventListener(name, (event) => event.stopPropagation());
divider.addEventListener("pointerdown", (event) => {
  divider.setPointerCapture(event.pointerId);
  stage.lent = event.pointerId;
});
divider.addEventListener("pointermove", (event) => {
  const { left, width } = byId("stage").getBoundingClientRect();
  if (stage.lent === event.pointerId) divideAt((100 * (event.clientX - left)) / width);
});
divider.addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!direction || event.altKey) return;
  event.stopPropagation();
  divideAt(split + direction * DIVIDER_STEP);
});
divideAt(split);
