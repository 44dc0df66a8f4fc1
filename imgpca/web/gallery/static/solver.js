// PCA of one matrix, in a worker. A page opened from disk cannot load a worker's file, so the
// worker is made from this function's own text.
"use strict";

function solver() {
  const rowsOf = (values, length) =>
    Array.from({ length: values.length / length }, (_, i) => values.subarray(i * length, (i + 1) * length));

  function transposed(rows) {
    const result = rowsOf(new Float64Array(rows.length * rows[0].length), rows.length);
    rows.forEach((row, y) => { for (let x = 0; x < row.length; x++) result[x][y] = row[x]; });
    return result;
  }

  function dot(a, b, length) {
    let even = 0, odd = length % 2 ? a[length - 1] * b[length - 1] : 0;
    for (let i = 0; i < length - 1; i += 2) {
      even += a[i] * b[i];
      odd += a[i + 1] * b[i + 1];
    }
    return even + odd;
  }

  // Each of `left` times each of `right`, two by two so that a number is loaded half as often.
  function products(left, right, onlyLower) {
    const width = right.length, result = new Float64Array(left.length * width);
    for (let i = 0; i < left.length; i += 2) {
      const nextI = Math.min(i + 1, left.length - 1), a = left[i], b = left[nextI];
      for (let j = 0; j < (onlyLower ? nextI + 1 : width); j += 2) {
        const nextJ = Math.min(j + 1, width - 1), c = right[j], d = right[nextJ];
        let ac = 0, ad = 0, bc = 0, bd = 0;
        for (let x = 0; x < a.length; x++) {
          const p = a[x], q = b[x], r = c[x], s = d[x];
          ac += p * r; ad += p * s; bc += q * r; bd += q * s;
        }
        result[i * width + j] = ac; result[i * width + nextJ] = ad;
        result[nextI * width + j] = bc; result[nextI * width + nextJ] = bd;
      }
    }
    return result;
  }

  // Householder reflections of a symmetric matrix's lower half. Row i keeps reflection i.
  function tridiagonalise(rows) {
    const n = rows.length, below = new Float64Array(n), p = new Float64Array(n);
    for (let i = n - 1; i > 0; i--) {
      const u = rows[i], size = Math.sqrt(dot(u, u, i));
      if (size < 1e-100) { u.fill(0, 0, i); continue; }
      below[i - 1] = u[i - 1] > 0 ? -size : size;
      u[i - 1] -= below[i - 1];
      const scale = Math.sqrt(2 / dot(u, u, i));
      for (let x = 0; x < i; x++) u[x] *= scale;
      for (let y = 0; y < i; y++) {
        const row = rows[y], weight = u[y];
        let sum = row[y] * weight;
        for (let x = 0; x < y; x++) { sum += row[x] * u[x]; p[x] += row[x] * weight; }
        p[y] = sum;
      }
      const half = dot(u, p, i) / 2;
      for (let y = 0; y < i; y++) {
        const row = rows[y], a = u[y], b = (p[y] -= half * a);
        for (let x = 0; x <= y; x++) row[x] -= a * p[x] + b * u[x];
      }
    }
    return { diagonal: Float64Array.from(rows, (row, i) => row[i]), below };
  }

  // The product of the reflections, as rows.
  function basisOf(reflections) {
    const n = reflections.length, basis = rowsOf(new Float64Array(n * n), n);
    basis.forEach((row, y) => {
      row[y] = 1;
      for (let i = y + 1; i < n; i++) {
        const u = reflections[i], weight = dot(row, u, i);
        for (let x = 0; x < i; x++) row[x] -= weight * u[x];
      }
    });
    return basis;
  }

  // The QL method with implicit shifts. Its rotations turn `basis` into the eigenvectors.
  function diagonalise({ diagonal: d, below: e }, basis, report) {
    const n = d.length, tiny = Number.EPSILON * d.reduce((most, v, i) => Math.max(most, Math.abs(v) + Math.abs(e[i])), 0);
    for (let low = 0; low < n; low++) {
      if (low % 32 === 0) report(1 - (1 - low / n) ** 2);
      for (;;) {
        let end = low;
        while (end < n - 1 && Math.abs(e[end]) > tiny) end++;
        if (end === low) break;
        const slope = (d[low + 1] - d[low]) / (2 * e[low]);
        let g = d[end] - d[low] + e[low] / (slope + (slope < 0 ? -1 : 1) * Math.hypot(slope, 1));
        let sine = 1, cosine = 1, moved = 0;
        for (let i = end - 1; i >= low; i--) {
          const f = sine * e[i], b = cosine * e[i], length = (e[i + 1] = Math.hypot(f, g));
          [sine, cosine] = length ? [f / length, g / length] : [0, 1];
          g = d[i + 1] - moved;
          const r = (d[i] - g) * sine + 2 * cosine * b;
          moved = sine * r;
          d[i + 1] = g + moved;
          g = cosine * r - b;
          rotate(basis[i], basis[i + 1], sine, cosine);
        }
        d[low] -= moved;
        e[low] = g;
        e[end] = 0;
      }
    }
  }

  function rotate(first, second, sine, cosine) {
    for (let x = 0; x < first.length; x++) {
      const a = first[x], b = second[x];
      first[x] = cosine * a - sine * b;
      second[x] = sine * a + cosine * b;
    }
  }

  onmessage = ({ data: { matrix, columns } }) => {
    const report = (progress) => postMessage({ progress });
    const samples = rowsOf(matrix, columns), mean = new Float64Array(columns);
    for (const row of samples) for (let x = 0; x < columns; x++) mean[x] += row[x];
    for (let x = 0; x < columns; x++) mean[x] /= samples.length;
    for (const row of samples) for (let x = 0; x < columns; x++) row[x] -= mean[x];
    // X Xᵀ and XᵀX have the same eigenvalues, so the smaller one is solved.
    const isWide = samples.length < columns, features = transposed(samples);
    const [short, long] = isWide ? [samples, features] : [features, samples];
    const gram = rowsOf(products(short, short, true), short.length);
    report(0.15);
    const band = tridiagonalise(gram), basis = basisOf(gram);
    diagonalise(band, basis, (share) => report(0.35 + 0.45 * share));
    const values = band.diagonal, order = [...values.keys()].sort((i, j) => values[j] - values[i]);
    const kept = order.filter((i) => values[i] > 1e-14 * values[order[0]] && values[i] > 1e-9).slice(0, samples.length - 1);
    const vectors = new Float64Array(kept.length * short.length);
    kept.forEach((i, place) => vectors.set(basis[i], place * short.length));
    const projections = products(kept.map((i) => basis[i]), long, false);
    const [left, right] = isWide ? [vectors, projections] : [projections, vectors];
    const variances = kept.map((i) => values[i] / (samples.length - 1));
    postMessage({ mean, left, right, variances, weights: kept.map(() => 1) }, [left.buffer, right.buffer]);
  };
}

const SOLVER = URL.createObjectURL(new Blob([`(${solver})()`], { type: "text/javascript" }));

// Resolves to the channel's factors. `signal` stops the work.
function solve(matrix, columns, onProgress, signal) {
  return new Promise((resolve, reject) => {
    const worker = new Worker(SOLVER);
    signal.addEventListener("abort", () => { worker.terminate(); reject(signal.reason); });
    worker.onerror = (event) => reject(new Error(event.message));
    worker.onmessage = ({ data }) => {
      onProgress(data.progress ?? 1);
      if (!data.mean) return;
      worker.terminate();
      resolve(data);
    };
    worker.postMessage({ matrix, columns }, [matrix.buffer]);
  });
}
