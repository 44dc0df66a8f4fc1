// Writes a ZIP file. Pictures are compressed already, so they are only stored.
"use strict";

const ZIP_BYTES = 2e9; // With one more file, it must still be under the format's 4 GB.
const ZIP_FILES = 65535;

// Each field is its size in bytes and its value.
function littleEndian(...fields) {
  return Uint8Array.from(fields.flatMap(([size, value]) => Array.from({ length: size }, (_, byte) => value >>> (8 * byte))));
}

// Windows unpacks no name with these signs, a last dot or space, or the name of a device.
function portableName(path) {
  return path.split("/").map((name) => name.replace(/[<>:"\\|?*\x00-\x1f]|[. ]$/g, "_")
    .replace(/^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i, "$1_")).join("/");
}

class Zip {
  parts = [];
  directory = [];
  size = 0;

  get isFull() { return this.size > ZIP_BYTES || this.directory.length === ZIP_FILES; }

  // UnZip recodes the names of a file that says it was made on MS-DOS, so this one says Unix.
  async add(path, file, changed) {
    const name = new TextEncoder().encode(path), NAME_IS_UTF8 = 0x800, MADE_ON_UNIX = 0x314, ORDINARY_FILE = 0o100644;
    const year = Math.min(Math.max(changed.getFullYear() - 1980, 0), 127);
    const time = (changed.getHours() << 11) | (changed.getMinutes() << 5) | (changed.getSeconds() >> 1), date = (year << 9) | ((changed.getMonth() + 1) << 5) | changed.getDate();
    const shared = littleEndian([2, 20], [2, NAME_IS_UTF8], [2, 0], [2, time], [2, date], [4, imgpca.forViewer.crc32([await bytesIn(file)])],
      [4, file.size], [4, file.size], [2, name.length], [2, 0]);
    this.directory.push(new Blob([littleEndian([4, 0x02014b50], [2, MADE_ON_UNIX]), shared, new Uint8Array(8), littleEndian([2, ORDINARY_FILE], [4, this.size]), name]));
    this.parts.push(new Blob([littleEndian([4, 0x04034b50]), shared, name, file]));
    this.size += this.parts.at(-1).size;
  }

  finish() {
    const directory = new Blob(this.directory), count = this.directory.length;
    const end = littleEndian([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, directory.size], [4, this.size], [2, 0]);
    return new Blob([...this.parts, directory, end], { type: "application/zip" });
  }
}
