// Writes a ZIP file. Pictures are compressed already, so they are only stored.
"use strict";

const ZIP_BYTES = 2e9; // With one more file, it must still be under the format's 4 GB.
const ZIP_FILES = 65535;

// Each field is its size in bytes and its value.
function littleEndian(...fields) {
  return Uint8Array.from(fields.flatMap(([size, value]) => Array.from({ length: size }, (_, byte) => value >>> (8 * byte))));
}

class Zip {
  parts = [];
  directory = [];
  size = 0;

  get isFull() { return this.size > ZIP_BYTES || this.directory.length === ZIP_FILES; }

  async add(path, file) {
    const name = new TextEncoder().encode(path), now = new Date(), NAME_IS_UTF8 = 0x800;
    const time = (now.getHours() << 11) | (now.getMinutes() << 5), date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
    const shared = littleEndian([2, 20], [2, NAME_IS_UTF8], [2, 0], [2, time], [2, date], [4, imgpca.forViewer.crc32([await bytesIn(file)])],
      [4, file.size], [4, file.size], [2, name.length], [2, 0]);
    this.directory.push(new Blob([littleEndian([4, 0x02014b50], [2, 20]), shared, new Uint8Array(10), littleEndian([4, this.size]), name]));
    this.parts.push(new Blob([littleEndian([4, 0x04034b50]), shared, name, file]));
    this.size += this.parts.at(-1).size;
  }

  finish() {
    const directory = new Blob(this.directory), count = this.directory.length;
    const end = littleEndian([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, directory.size], [4, this.size], [2, 0]);
    return new Blob([...this.parts, directory, end], { type: "application/zip" });
  }
}
