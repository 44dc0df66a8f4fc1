// Shows .pca images in a browser. Keep imgpca.wasm and dictionary1.npz beside this file.
//
// On a page that includes it, an img element shows a .pca file. A script can also call it:
//
//   const imageData = await imgpca.decode(bytes);
"use strict";

globalThis.imgpca = (() => {
  // ---- In a worker. A page opened from disk cannot load a worker's file, so each worker is made
  // from the text of the functions in this part.

  // The calls of decoder/wasm.c.
  async function openDecoder(module) {
    const DAMAGED = 2, NO_DICTIONARY = 5;
    const METHODS = ["top-k", "blocks", "patterns", "prediction", "rows"];
    const TYPES = { uint8: Uint8Array, uint16: Uint16Array, int16: Int16Array, float32: Float32Array,
      float64: Float64Array, float16: Uint16Array, bool: Uint8Array, int8: Int8Array, int32: Int32Array,
      uint32: Uint32Array, int64: BigInt64Array, uint64: BigUint64Array };
    let onBox = null;
    const { exports: c } = await WebAssembly.instantiate(module, { env: { finished: (box) => onBox?.(words(box, 4)) } });
    c._initialize();
    const bytesAt = (place, size) => new Uint8Array(c.memory.buffer, place >>> 0, size);
    const words = (place, count) => [...new Uint32Array(c.memory.buffer, place >>> 0, count)];

    function check(status) {
      if (!status) return;
      const text = bytesAt(c.message(), 200);
      const error = new Error(new TextDecoder().decode(text.slice(0, text.indexOf(0))));
      throw Object.assign(error, { needsDictionary: status === NO_DICTIONARY, isDamaged: status === DAMAGED });
    }

    function using(bytes, work) {
      const place = c.allocate(bytes.length + 1);
      if (!place) throw new Error("there is not enough memory for this file");
      bytesAt(place, bytes.length).set(bytes);
      try { return work(place, bytes.length); } finally { c.release(place); }
    }

    // Its samples lie in the module's memory, which moves when it grows.
    function image(info) {
      const [width, height, channels, samples, missing] = words(c.image_place(), 5), count = width * height * channels;
      return { ...info, width, height, channels, samples: new TYPES[info.type](c.memory.buffer, samples, count),
        missing: missing ? bytesAt(missing, count) : null };
    }

    return {
      image,
      loadDictionary: (bytes) => using(bytes, (...npz) => check(c.load_dictionary(...npz))),
      describe: (bytes, tags = "") => using(bytes, (...file) => {
        check(c.describe(...file));
        const [, method, type, , width, height, bands, hasAlpha, isRgb, hasPreview, needsDictionary, hasPhotos] = words(c.info_place(), 12);
        const section = (tag) => (c.read_section(...file, tag.charCodeAt()) ? null : bytesAt(...words(c.section_place(), 2)).slice());
        const [profile, colourChunks, exif] = [..."pce"].map(section);
        return { method: hasPhotos ? "mixed" : METHODS[method], type: Object.keys(TYPES)[type], width, height, bands, hasAlpha, isRgb,
          hasPreview, needsDictionary, profile, colourChunks, exif, sections: Object.fromEntries([...tags].map((tag) => [tag, section(tag)])) };
      }),
      decode: (bytes, isPreview, maxPixels, onFinished) => using(bytes, (...file) => {
        onBox = onFinished;
        check(c.decode(...file, isPreview, maxPixels));
      }),
    };
  }

  function readerOf({ type, samples }) {
    if (type.endsWith("int64")) return (i) => Number(samples[i]);
    if (type !== "float16") return (i) => samples[i];
    return (i) => {
      const exponent = (samples[i] >> 10) & 31, fraction = (samples[i] & 1023) / 1024;
      const size = exponent === 31 ? NaN : exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14;
      return samples[i] >> 15 ? -size : size;
    };
  }

  // Which bands are shown, and which values as black and white. It follows imgpca/image/display.py.
  function lookOf(image, band) {
    const { type, bands: count, isRgb, channels, missing } = image;
    const spread = [5, 3, 1].map((sixths) => Math.floor((sixths * count) / 6));
    const bands = band !== undefined ? [band] : count > 3 ? spread : count === 3 ? [0, 1, 2] : [0];
    const isPicture = count === 1 || isRgb;
    const usual = type === "uint8" ? 255 : /bool|float/.test(type) ? 1 : type === "uint16" && isPicture ? 65535 : 0;
    const hasOwnColour = type === "uint16" && isPicture && (image.profile || image.colourChunks);
    if (type === "uint8" || type === "bool" || hasOwnColour) return { bands, black: 0, white: usual, isStretched: false };

    const valueAt = readerOf(image), pixels = image.width * image.height, found = [];
    for (let pixel = 0; pixel < pixels; pixel += (pixels >> 16) | 1) {
      for (const at of bands.map((each) => pixel * channels + each)) if (!missing?.[at]) found.push(valueAt(at));
    }
    const sorted = Float64Array.from(found).filter(Number.isFinite).sort();
    const [low, high] = [0.05, 0.95].map((share) => sorted[Math.floor(share * sorted.length)]);
    const ordinary = high > low ? sorted.filter((v) => v >= low - 2 * (high - low) && v <= high + 2 * (high - low)) : sorted;
    const [black = 0, white = 0] = [ordinary[0], ordinary.at(-1)];
    if (black >= 0 && white <= usual && white - black > usual / 4) return { bands, black: 0, white: usual, isStretched: false };
    const margin = white > black ? 0 : Math.abs(black) + 1;
    return { bands, black: black - margin, white: white + margin, isStretched: true };
  }

  // A box of the image as RGBA, in 8 bits or in 16.
  function render(image, { bands, black, white }, [left, top, right, bottom], depth = 8) {
    const { channels, type, missing, hasAlpha } = image, valueAt = readerOf(image), full = 2 ** depth - 1;
    const [red, green = red, blue = red] = bands, gain = full / (white - black);
    const opaque = /bool|float/.test(type) ? 1 : 2 ** (8 * image.samples.BYTES_PER_ELEMENT - (type[0] === "i")) - 1;
    const width = right - left, height = bottom - top;
    const data = new (depth === 8 ? Uint8ClampedArray : Uint16Array)(4 * width * height);
    for (let y = top, out = 0; y < bottom; y++) {
      for (let x = 0, at = (y * image.width + left) * channels; x < width; x++, at += channels, out += 4) {
        if (missing && missing[at + red] | missing[at + green] | missing[at + blue]) continue;
        data[out] = (valueAt(at + red) - black) * gain;
        data[out + 1] = (valueAt(at + green) - black) * gain;
        data[out + 2] = (valueAt(at + blue) - black) * gain;
        data[out + 3] = hasAlpha ? (valueAt(at + channels - 1) * full) / opaque : full;
      }
    }
    return { width, height, data, isGrey: bands.length === 1, hasAlpha: hasAlpha || missing !== null };
  }

  // By the mean of whole squares, each pixel counting by its opacity.
  function shrink(pixels, longestSide) {
    const side = Math.max(Math.floor(Math.max(pixels.width, pixels.height) / longestSide), 1), source = pixels.data;
    const width = Math.ceil(pixels.width / side), height = Math.ceil(pixels.height / side);
    const sums = new Float64Array(5 * width * height), data = new Uint8ClampedArray(4 * width * height);
    for (let y = 0, at = 0; y < pixels.height; y++) {
      for (let x = 0; x < pixels.width; x++, at += 4) {
        const sum = 5 * (Math.floor(y / side) * width + Math.floor(x / side));
        for (let c = 0; c < 3; c++) sums[sum + c] += source[at + c] * source[at + 3];
        sums[sum + 3] += source[at + 3];
        sums[sum + 4]++;
      }
    }
    for (let i = 0; i < width * height; i++) {
      for (let c = 0; c < 4; c++) data[4 * i + c] = sums[5 * i + c] / sums[5 * i + (c < 3 ? 3 : 4)];
    }
    return { ...pixels, width, height, data };
  }

  // A browser honours a colour profile only in a file, so every picture is shown as a PNG.
  // `extra` holds whole chunks.
  function pngOf({ bytes, header }, { profile, colourChunks }, packed = stored(bytes), extra = []) {
    return new Blob([Uint8Array.of(137, 80, 78, 71, 13, 10, 26, 10), ...chunk("IHDR", header), colourChunks ?? "",
      ...(profile ? chunk("iCCP", Uint8Array.of(112, 0, 0), stored(profile)) : []), ...extra,
      ...chunk("IDAT", packed), ...chunk("IEND")], { type: "image/png" });
  }

  function chunk(name, ...parts) {
    const all = [new TextEncoder().encode(name), ...parts];
    return [bigEndian(parts.reduce((size, part) => size + part.length, 0)), ...all, bigEndian(crc32(all))];
  }

  function crc32(parts) {
    const table = Int32Array.from({ length: 256 }, (_, n) => {
      for (let bit = 0; bit < 8; bit++) n = (n >>> 1) ^ (n & 1 ? 0xedb88320 : 0);
      return n;
    });
    let crc = -1;
    for (const part of parts) for (let i = 0; i < part.length; i++) crc = table[(crc ^ part[i]) & 255] ^ (crc >>> 8);
    return ~crc;
  }

  function bigEndian(value) {
    return Uint8Array.of(value >>> 24, value >>> 16, value >>> 8, value);
  }

  // PNG's rows, each sample less the one to its left.
  function rowsOf({ width, height, data, isGrey, hasAlpha }) {
    const kept = [...(isGrey ? [0] : [0, 1, 2]), ...(hasAlpha ? [3] : [])], size = data.BYTES_PER_ELEMENT;
    const step = kept.length * size, stride = 1 + width * step, bytes = new Uint8Array(height * stride);
    for (let y = 0; y < height; y++) {
      bytes[y * stride] = 1;
      for (let byte = 0; byte < step; byte++) {
        const shift = 8 * (size - 1 - (byte % size));
        let at = 4 * y * width + kept[Math.floor(byte / size)];
        for (let out = y * stride + 1 + byte, before = 0; out < (y + 1) * stride; out += step, at += 4) {
          bytes[out] = (data[at] >> shift) - before;
          before = data[at] >> shift;
        }
      }
    }
    return { bytes, header: Uint8Array.of(...bigEndian(width), ...bigEndian(height), 8 * size, 2 * !isGrey + 4 * hasAlpha, 0, 0, 0) };
  }

  // A zlib stream that is not compressed. Compressing would take longer than showing it does.
  function stored(bytes) {
    const BLOCK = 65535, out = new Uint8Array(bytes.length + 5 * Math.ceil(bytes.length / BLOCK) + 6);
    let sum = 1, sums = 0, at = 2;
    out.set([120, 1]);
    for (let start = 0; start < bytes.length; start += BLOCK) {
      const block = bytes.subarray(start, start + BLOCK), size = block.length;
      out.set([start + size === bytes.length, size, size >> 8, ~size, ~size >> 8], at);
      out.set(block, at + 5);
      at += 5 + size;
      for (let i = 0; i < size; i++) sums += sum += block[i];
      sum %= 65521;
      sums %= 65521;
    }
    out.set(bigEndian((sums << 16) | sum), at);
    return out;
  }

  async function ordinaryThumbnail(bytes, side) {
    const bitmap = await createImageBitmap(new Blob([bytes])), info = { width: bitmap.width, height: bitmap.height };
    const scale = Math.min(side / Math.max(bitmap.width, bitmap.height), 1);
    let source = bitmap;
    do { // By halves, since one large step would skip pixels in some browsers.
      const [width, height] = ["width", "height"].map((name) => Math.max(source[name] >> 1, Math.round(bitmap[name] * scale), 1));
      const canvas = new OffscreenCanvas(width, height);
      canvas.getContext("2d").drawImage(source, 0, 0, width, height);
      source = canvas;
    } while (Math.max(source.width, source.height) > side);
    bitmap.close();
    return { info, png: await source.convertToBlob() };
  }

  function serve() {
    let decoder, held; // The last whole image is still in memory, so another look at it is quick.

    // It `wants` a PNG to show, or else the "info" alone, the "pixels", or a "file" to keep.
    async function perform({ bytes, key, isOrdinary, thumbnail, band, givenLook, showsProgress, wants, tags, extra, maxPixels = 0 }) {
      if (isOrdinary) return ordinaryThumbnail(bytes, thumbnail);
      const info = decoder.describe(bytes, tags);
      if (wants === "info") return { info };
      const whole = (image) => [0, 0, image.width, image.height];
      // A profile describes the picture's own colours, and not one band or a stretch of them.
      const colourOf = (look) => (look.isStretched || look.bands.length < info.bands ? {} : info);
      const part = (box, look) => pngOf(rowsOf(render(decoder.image(info), look, box)), colourOf(look));

      if (key === undefined || key !== held) {
        held = undefined;
        let look;
        if (showsProgress && info.hasPreview) {
          try {
            decoder.decode(bytes, true, maxPixels);
            look = lookOf(decoder.image(info), band);
            postMessage({ progress: { info, png: part(whole(decoder.image(info)), look) } });
          } catch (error) {
            if (error.needsDictionary && info.needsDictionary) throw error; // Else do without a preview.
          }
        }
        const onBox = (box) => {
          look ??= info.type === "uint8" ? lookOf(decoder.image(info), band) : null; // A range needs all the samples.
          if (look) postMessage({ progress: { info, box, png: part(box, look) } });
        };
        decoder.decode(bytes, thumbnail > 0 && info.hasPreview, maxPixels, showsProgress === "tiles" ? onBox : null);
        held = key;
      }

      const image = decoder.image(info), look = givenLook ?? lookOf(image, band);
      const depth = wants === "file" && info.type === "uint16" && !look.isStretched ? 16 : 8;
      const pixels = render(givenLook?.showsMissing ? { ...image, missing: null } : image, look, whole(image), depth);
      if (wants === "pixels") return { pixels };
      const rows = rowsOf(thumbnail ? shrink(pixels, thumbnail) : pixels);
      if (wants !== "file") return { info, look, png: pngOf(rows, colourOf(look)) };
      const packed = await new Response(new Blob([rows.bytes]).stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
      return { png: pngOf(rows, colourOf(look), new Uint8Array(packed), extra) };
    }

    onmessage = async ({ data: { module, dictionary, job } }) => {
      try {
        decoder ??= await openDecoder(module);
        if (dictionary) decoder.loadDictionary(dictionary);
        const result = await perform(job);
        postMessage({ result }, result.pixels ? [result.pixels.data.buffer] : []);
      } catch (error) {
        postMessage({ failure: error.message, needsDictionary: error.needsDictionary, isDamaged: error.isDamaged });
      }
    };
  }

  // ---- In the page.

  // A module has no current script, and only a module may say `import.meta`. A stack names the file in both.
  const HOME = document.currentScript?.src || new Error().stack.match(/https?:\/\/\S+?(?=:\d+:\d+)/)?.[0] || document.baseURI;
  const MOST_WORKERS = Math.min(navigator.hardwareConcurrency || 2, 4);
  const WORKER = URL.createObjectURL(new Blob([`"use strict";\n`, [openDecoder, readerOf, lookOf, render, shrink, pngOf, chunk, crc32,
    bigEndian, rowsOf, stored, ordinaryThumbnail, serve].join("\n"), "\nserve();"], { type: "text/javascript" }));
  const idle = [], waiting = [];
  let busy = 0;

  async function request(address, signal) {
    const response = await fetch(address, { signal }).catch((error) => {
      if (signal?.aborted) throw error;
      throw new Error(location.protocol === "file:" ? "a page that is opened from disk may not read its files; put it on a web server"
        : "the server does not answer");
    });
    if (response.status === 422) throw new Error(await response.text()); // `imgpca view` gives the cause.
    if (!response.ok) throw new Error(`the server answers ${response.status} ${response.statusText}`);
    return response;
  }

  const download = async (address, signal) => new Uint8Array(await (await request(address, signal)).arrayBuffer());

  // An album in one file has its parts inside, as text.
  function embedded(name) {
    const element = document.querySelector(`script[data-imgpca="${name}"]`);
    return element && download(`data:;base64,${element.textContent}`);
  }

  // Each is loaded at its first use. A failure is not remembered.
  function lazy(name, prepare = (bytes) => bytes) {
    let loaded;
    const unzip = (bytes) => new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
    return () => (loaded ??= (embedded(name)?.then(unzip) ?? download(new URL(name, HOME)))
      .then((bytes) => prepare(new Uint8Array(bytes))).catch((error) => {
        loaded = undefined;
        throw new Error(`${name} could not be loaded: ${error.message}`);
      }));
  }
  const compiledModule = lazy("imgpca.wasm", (bytes) => WebAssembly.compile(bytes));
  const dictionary = lazy("dictionary1.npz");

  function ask(worker, message, signal, onProgress) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      signal?.addEventListener("abort", () => reject(signal.reason));
      worker.onerror = (event) => reject(new Error(event.message || "the decoder could not start"));
      worker.onmessage = ({ data }) => (data.progress ? onProgress(data.progress) : resolve(data));
      worker.postMessage(message);
    });
  }

  // Runs a job in a worker. An urgent one does not wait its turn, and `signal` stops any at once.
  async function run(job, { signal, onProgress, isUrgent } = {}) {
    if (busy >= MOST_WORKERS && !isUrgent) await new Promise((resolve) => waiting.push(resolve));
    else busy++;
    let worker;
    try {
      const module = await compiledModule();
      signal?.throwIfAborted();
      // If none holds this image, -1 takes the latest, which most likely has the dictionary.
      const holding = idle.findIndex((each) => job.key !== undefined && each.key === job.key);
      worker = idle.splice(holding, 1)[0] ?? new Worker(WORKER);
      let answer = await ask(worker, { module, job }, signal, onProgress);
      if (answer.needsDictionary) answer = await ask(worker, { dictionary: await dictionary(), job }, signal, onProgress);
      idle.push(Object.assign(worker, { key: job.key }));
      worker = null;
      if (!answer.result) throw Object.assign(new Error(answer.failure), { isDamaged: answer.isDamaged });
      return answer.result;
    } finally {
      worker?.terminate();
      if (waiting.length && busy <= MOST_WORKERS) waiting.shift()();
      else busy--;
    }
  }

  // The samples as they are stored, with no colour conversion. Deep data is brought to 8 bits.
  async function decode(file) {
    const bytes = new Uint8Array(await new Blob([file]).arrayBuffer());
    const { pixels } = await run({ bytes, wants: "pixels" });
    return new ImageData(pixels.data, pixels.width, pixels.height);
  }

  // ---- Showing img elements. The browser fails on a .pca file just when it would load any other image.

  const showing = new WeakMap(); // From an element to its file's address, the decoding of that, and what it shows of it.
  const forgotten = new FinalizationRegistry((own) => URL.revokeObjectURL(own.shown));
  const addressOf = (image) => image.currentSrc || image.src;
  const PCA_NAME = /\.pca($|[?#])/i;
  const isPca = (image) => image instanceof HTMLImageElement && PCA_NAME.test(addressOf(image));

  // Wherever the element or its sources name the one address, they name the other instead.
  function redirect(image, from, to) {
    const swapped = (text) => (new URL(text, document.baseURI).href === from ? to : text);
    for (const each of image.parentNode instanceof HTMLPictureElement ? image.parentNode.children : [image]) {
      if (each.srcset) {
        const srcset = each.srcset.replace(/[^\s,]+/g, (word) => (/\.pca|^blob:/i.test(word) ? swapped(word) : word));
        if (srcset !== each.srcset) each.srcset = srcset;
      }
      if (each.src === from) each.src = to;
    }
  }

  // Stops the element's decoding, and frees its copy of the picture.
  function release(image) {
    const own = showing.get(image);
    showing.delete(image);
    own?.stop.abort();
    if (own?.shown) URL.revokeObjectURL(own.shown);
    return own;
  }

  async function replace(image, address = addressOf(image)) {
    const current = showing.get(image);
    if (current?.address === address && current.isBusy) return current.shown && redirect(image, address, current.shown);
    const before = release(image), own = { address, stop: new AbortController(), isBusy: true }, { signal } = own.stop;
    if (before?.shown) redirect(image, before.shown, before.address); // Another size in a srcset may be wanted again.
    showing.set(image, own);
    forgotten.register(image, own);
    renamings.observe(image, { attributeFilter: ["src", "srcset"] });
    const show = ({ png }, isStandIn = false) => {
      if (signal.aborted) return;
      const earlier = own.shown;
      Object.assign(own, { png, isStandIn, shown: URL.createObjectURL(png) });
      for (const from of [earlier, address]) if (from) redirect(image, from, own.shown); // The page may have named the file again.
      if (earlier) URL.revokeObjectURL(earlier);
    };
    if (before?.png) show(before, true); // As with any image, the last picture stays until the next is there.
    try {
      // A preview has another size, so it is shown only where the page has fixed one.
      const showsProgress = image.hasAttribute("width");
      show(await run({ bytes: await download(address, signal), showsProgress }, { signal, onProgress: show }));
    } catch (error) {
      if (signal.aborted) return;
      console.error(`${address}: ${error.message}`);
      image.dispatchEvent(new ErrorEvent("error", { message: error.message, error }));
    }
    own.isBusy = false;
  }

  // An element that has shown a file is given another address. That is seen before the browser can fail on it.
  const renamings = new MutationObserver((changes) => {
    for (const image of new Set(changes.map(({ target }) => target))) {
      const own = showing.get(image), hasChoice = image.srcset || image.parentNode instanceof HTMLPictureElement;
      if (!own || image.src === own.shown) continue;
      if (!hasChoice && PCA_NAME.test(image.src)) replace(image, image.src);
      else if (!hasChoice || !/\.pca|blob:/i.test((image.parentNode instanceof HTMLPictureElement ? image.parentNode : image).outerHTML)) release(image);
    }
  });

  // The page hears of an error only if the decoder fails too.
  function onError(event) {
    if (!event.isTrusted || !isPca(event.target)) return;
    event.stopImmediatePropagation();
    replace(event.target);
  }

  function onLoad(event) {
    if (showing.get(event.target)?.isStandIn) event.stopImmediatePropagation();
  }

  // An element that has left the page needs no copy. If it comes back, its file is decoded again.
  const left = new WeakMap();
  function followPage({ addedNodes, removedNodes }) {
    for (const image of imagesIn(removedNodes)) if (!image.isConnected && showing.has(image)) left.set(image, release(image));
    for (const image of imagesIn(addedNodes)) {
      const own = image.isConnected && left.get(image);
      if (own && left.delete(image) && own.shown) redirect(image, own.shown, own.address);
      replaceIfFailed(image);
    }
  }

  function imagesIn(nodes) {
    return [...nodes].flatMap((node) => (node instanceof HTMLImageElement ? [node] : [...(node.querySelectorAll?.("img") ?? [])]));
  }

  function replaceIfFailed(image) {
    if (image.complete && !image.naturalWidth && isPca(image)) replace(image);
  }

  // The window hears nothing from an element that is not in the page.
  addEventListener("error", onError, true);
  document.addEventListener("load", onLoad, true);
  globalThis.Image = new Proxy(Image, {
    construct(...given) {
      const image = Reflect.construct(...given);
      image.addEventListener("error", onError, true);
      image.addEventListener("load", onLoad, true);
      return image;
    },
  });
  new MutationObserver((changes) => changes.forEach(followPage)).observe(document, { childList: true, subtree: true });
  imagesIn([document]).forEach(replaceIfFailed);

  return { decode, forViewer: { run, request, download, embedded, chunk, crc32 } }; // Only `decode` is promised to stay.
})();
