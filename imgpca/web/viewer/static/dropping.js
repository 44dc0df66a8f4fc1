// The viewer with no pictures of its own: files and folders that are dropped on it or chosen.
"use strict";

const PICTURE_NAME = /\.(pca|jpe?g|png|webp|avif|gif|bmp|tiff?|hei[cf])$/i;

// By its name, so that a damaged picture gets a tile, or else by its first bytes.
async function isPicture({ name, file }) {
  return PICTURE_NAME.test(name) || Boolean(await bytesIn(file.slice(0, HEAD_SIZE)).then(kindOf, () => null));
}

async function filesUnder(handle, name = handle.name) {
  if (handle.kind === "file") return [{ name, file: await handle.getFile() }];
  const found = [];
  for await (const inner of handle.values()) found.push(...(await filesUnder(inner, `${name}/${inner.name}`)));
  return found;
}

async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return [{ name, file: await new Promise((...then) => entry.file(...then)) }];
  const reader = entry.createReader(), found = [];
  for (let some; (some = await new Promise((...then) => reader.readEntries(...then))).length;) { // A hundred at a time.
    for (const inner of some) found.push(...(await filesIn(inner)));
  }
  return found;
}

// On a page from disk, Chromium can read a folder only by its handle, which hides names that Windows forbids.
function filesOf(item) {
  const entry = item.webkitGetAsEntry(), file = item.getAsFile();
  if (!entry?.isDirectory) return [{ name: file.name, file }];
  const handle = item.getAsFileSystemHandle?.();
  return filesIn(entry).catch(async () => filesUnder(await handle));
}

async function takeFiles(found) {
  const visible = found.filter(({ name }) => !/(^|\/)\./.test(name)), arePictures = await Promise.all(visible.map(isPicture));
  const shown = visible.filter((_, i) => arePictures[i]), left = visible.filter((_, i) => !arePictures[i]).map(({ name }) => name);
  if (!shown.length) return warnOf("That held no pictures.");
  closePicture();
  history.replaceState(history.state, "", "#all");
  const taken = new Set();
  showAlbum(shown.map(({ name, file }) => ({ name: claimName(name, taken), file, bytes: file.size })));
  if (left.length) warnOf(`${left.length === 1 ? "1 file was" : `${left.length} files were`} left out, since this page does not know ${left.length === 1 ? "it as a picture" : "them as pictures"}: ${left.slice(0, 5).join(", ")}${left.length > 5 ? ", …" : "."}`);
  if (shown.length === 1) (history.state ? stepTo : enter)(pictures[0]);
}

if (byId("drop")) {
  byId("drop").addEventListener("change", ({ target }) => {
    takeFiles([...target.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    target.value = ""; // Or choosing the same again would do nothing.
  });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
    if (!items.length) return;
    Promise.all(items.map(filesOf)).then((found) => takeFiles(found.flat()),
      () => warnOf("This browser cannot read that folder when it is dropped. Use “Choose a folder”."));
  });
}
