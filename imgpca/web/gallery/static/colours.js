// Shows a picture that has a colour profile in its true colours.
"use strict";

/**
 * Converts pixels to sRGB in place, by tetrahedral interpolation.
 * @param {Uint8ClampedArray} rgba
 * @param {Uint8Array} table The red, then the green, then the blue of an even cube of colours.
 */
function convertToSrgb(rgba, table) {
  const plane = table.length / 3, steps = Math.round(Math.cbrt(plane)), scale = (steps - 1) / 255;
  const redStep = steps * steps, diagonal = redStep + steps + 1;
  for (let i = 0; i < rgba.length; i += 4) {
    const red = rgba[i] * scale, green = rgba[i + 1] * scale, blue = rgba[i + 2] * scale;
    const r = Math.min(red | 0, steps - 2), g = Math.min(green | 0, steps - 2), b = Math.min(blue | 0, steps - 2);
    const x = red - r, y = green - g, z = blue - b;
    const most = Math.max(x, y, z), least = Math.min(x, y, z), middle = x + y + z - most - least;
    // From the cell's darkest corner to its lightest, along the edges that pass nearest.
    const second = most === x ? redStep : most === y ? steps : 1;
    const third = diagonal - (least === z ? 1 : least === y ? steps : redStep);
    for (let c = 0, at = r * redStep + g * steps + b; c < 3; c++, at += plane) {
      rgba[i + c] = (1 - most) * table[at] + (most - middle) * table[at + second]
        + (middle - least) * table[at + third] + least * table[at + diagonal];
    }
  }
}
