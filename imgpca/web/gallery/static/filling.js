// Spreads a cut-out's colours into its clear pixels, as image/arrays/filling.py does for a gallery.
"use strict";

/**
 * Pull-push (Gortler et al., 1996). `sums` is each value times its weight, which is from 0 to 1.
 * @param {Float64Array} sums
 * @param {Float64Array} weights
 * @param {number} width
 * @returns {Float64Array}
 */
function pullPush(sums, weights, width) {
  if (sums.length === 1 || weights.every(Boolean)) return sums.map((sum, i) => sum / weights[i]);
  const wide = Math.ceil(width / 2), tall = Math.ceil(sums.length / width / 2);
  const [coarseSums, coarseWeights] = [sums, weights].map((values) => {
    const halved = new Float64Array(wide * tall);
    values.forEach((value, i) => { halved[(Math.floor(i / width) >> 1) * wide + ((i % width) >> 1)] += value / 4; });
    return halved;
  });
  const scales = coarseWeights.map((weight) => 1 / Math.max(weight, 0.25));
  const scaled = (/** @type {Float64Array} */ values) => values.map((value, i) => value * scales[i]);
  const coarse = pullPush(scaled(coarseSums), scaled(coarseWeights), wide);
  /** The second nearest coarse place. @type {(fine: number, count: number) => number} */
  const beside = (fine, count) => Math.min(Math.max((fine >> 1) + (fine % 2 ? 1 : -1), 0), count - 1);
  return sums.map((sum, i) => {
    const x = i % width, y = Math.floor(i / width);
    const inRow = (/** @type {number} */ row) => 0.75 * coarse[row * wide + (x >> 1)] + 0.25 * coarse[row * wide + beside(x, wide)];
    return sum + (1 - weights[i]) * (0.75 * inRow(y >> 1) + 0.25 * inRow(beside(y, tall)));
  });
}

/**
 * Changes `plane` where `alpha` is 0.
 * @param {Uint8Array} plane
 * @param {Uint8Array} alpha
 * @param {number} width
 */
function fillClear(plane, alpha, width) {
  if (!alpha.includes(0) || !alpha.some(Boolean)) return;
  const weights = Float64Array.from(alpha, Math.sign);
  const smooth = pullPush(weights.map((weight, i) => weight * plane[i]), weights, width);
  alpha.forEach((opacity, i) => { if (!opacity) plane[i] = Math.round(smooth[i]); });
}
