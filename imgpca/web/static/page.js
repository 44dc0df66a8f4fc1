// What the scripts of every page use.
"use strict";

const byId = (id) => document.getElementById(id);

// Children that are strings stay text.
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

// From disk, a link to a file opens it whatever the link says. A link to a blob is downloaded.
function saveAs(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}
