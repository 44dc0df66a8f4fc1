// An image's page: unpacks the factors in its factors.js, and hands them to the controls.
"use strict";

async function unpack(base64) {
  const stream = new Response(bytesOf(base64)).body.pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

// All the lowest bytes, then all the next, and so on; the lowest bit is the sign.
async function unpackIntegers(base64) {
  const bytes = await unpack(base64);
  const count = bytes.length / 4;
  const values = new Int32Array(count);
  for (let i = 0; i < count; i++) {
    const folded = bytes[i] | (bytes[count + i] << 8) | (bytes[2 * count + i] << 16) | (bytes[3 * count + i] << 24);
    values[i] = (folded >>> 1) ^ -(folded & 1);
  }
  return values;
}

// Each sample is stored less the one before it, and each channel less the one before it.
async function unpackDifferences(base64, channels) {
  const bytes = await unpack(base64), plane = bytes.length / channels;
  for (let i = 1; i < bytes.length; i++) bytes[i] += bytes[i - 1];
  for (let i = plane; i < bytes.length; i++) bytes[i] += bytes[i - plane];
  return bytes;
}

async function unpackPicture(stored) {
  const channels = await Promise.all(stored.channels.map(async (channel) => (
    { ...channel, left: await unpackIntegers(channel.left), right: await unpackIntegers(channel.right) })));
  const [alpha, gaps] = await Promise.all([stored.alpha, stored.gaps].map((part) => part && unpack(part)));
  const original = stored.isDeep ? new Float32Array((await unpack(stored.original)).buffer) : await unpackDifferences(stored.original, channels.length);
  return { ...stored, channels, alpha, gaps, original, colours: FACTORS.colours && (await unpackDifferences(FACTORS.colours, 3)) };
}

async function start() {
  const controls = new Controls();
  const stages = document.querySelectorAll(".stage");
  const pictures = await Promise.all(FACTORS.views.map(unpackPicture));
  const views = pictures.map((picture, i) => new View(stages[i], picture, FACTORS.variance.length - 1));
  controls.show(views, FACTORS, document.querySelector("h1").textContent);
  offerGrid(FACTORS.grid, pictures[0], FACTORS.variance.length - 1);
}

start().catch((error) => reportFailure(error.message));
