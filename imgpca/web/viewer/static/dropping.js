// The viewer with no pictures of its own: files and folders that are dropped on it or chosen.
"use strict";

const PICTURE_NAME = /\.(pca|jpe?g|png|webp|avif|gif|bmp|tiff?|hei[cf])$/i;

async function filesUnder(handle, name = handle.name) {
  if (handle.kind === "file") return PICTURE_NAME.test(name) ? [{ name, file: await handle.getFile() }] : [];
  const found = [];
  for await (const inner of handle.values()) found.push(...(await filesUnder(inner, `${name}/${inner.name}`)));
  return found;
}

async function filesIn(entry) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) return PICTURE_NAME.test(name) ? [{ name, file: await new Promise((...then) => entry.file(...then)) }] : [];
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

function takeFiles(found) {
  const shown = found.filter(({ name }) => !/(^|\/)\./.test(name));
  if (!shown.length) return warnOf("That held no pictures.");
  closePicture();
  history.replaceState(history.state, "", "#all");
  showAlbum(shown.map((each) => ({ ...each, bytes: each.file.size })));
  if (shown.length === 1) (history.state ? stepTo : enter)(pictures[0]);
}

if (byId("drop")) {
  byId("drop").addEventListener("change", ({ target }) => {
    const chosen = [...target.files].filter(({ name }) => !target.webkitdirectory || PICTURE_NAME.test(name));
    takeFiles(chosen.map((file) => ({ name: file.webkitRelativePath || file.name, file })));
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
