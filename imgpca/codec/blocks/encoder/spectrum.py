"""PCA across an image's channels, and which of its components are worth storing."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from imgpca.codec.blocks.common.canvas import STEP
from imgpca.codec.blocks.common.channels import MOST_COMPONENTS, VECTOR_LIMIT, WEIGHT_LIMIT, Mixing
from imgpca.codec.jit.kernel import Array
from imgpca.pca import fit_leading

_FEW_CHANNELS = 4
_COLOUR_PIXELS = 1 << 14
_COLOUR_PRECISION = 128
_LEAST_AGREEMENT = 0.97  # The cosine of 14°.
_BAND_SAMPLES = 1 << 25
_FAINT = 0.45  # A plane whose standard deviation is under this many steps is mostly zeros.
_VECTOR_STEP = 2.0  # In steps, for a vector scaled by its singular value.
_RELATED = 0.25  # The determinant of the correlations below which PCA is sure to pay.


class Basis(Enum):
    """What the planes hold."""

    COMPONENTS = "every component that shows at this step"
    STRONG = "the components that stand above the noise"
    STRONG_AND_BANDS = "those, then what they leave of each band"
    BANDS = "each band alone"
    NOTHING = "no planes: the residual layer does it all"


@dataclass(frozen=True, eq=False)
class Projection:
    """Levels to planes, in steps: the inverse of `mixing` as it is stored, rounding included."""

    mixing: Mixing
    variance_kept: float
    _weights: Array
    _inverse: Array

    def planes(self, tile: Array) -> Array:
        """Turn a tile (channels, rows, columns) into planes (planes, rows, columns)."""
        mixing = self.mixing
        centred = np.subtract(tile, mixing.means[:, None, None], dtype=np.float32)
        centred = centred.reshape(len(tile), -1)
        planes = self._inverse @ centred
        if (bands := mixing.band_gains != 0).any():
            steps = (mixing.band_gains[bands, None] * (STEP / 2**mixing.shift)).astype(np.float32)
            planes = np.vstack([planes, (centred - self._weights.T @ planes)[bands] / steps])
        return planes.reshape(len(planes), *tile.shape[1:])


class Spectrum:
    def __init__(self, levels: Array, span: int, *, is_for_eye: bool = False) -> None:
        height, width, self._channels = levels.shape
        self._pixels = height * width
        self._is_colour = self._channels <= _FEW_CHANNELS
        wanted = _COLOUR_PIXELS if self._is_colour else _BAND_SAMPLES // self._channels
        if self._pixels > wanted:
            chosen = np.sort(np.random.default_rng(0).integers(self._pixels, size=wanted))
        else:
            chosen = np.arange(self._pixels)
        ys, xs = np.divmod(chosen, width)
        sample = levels[ys, xs].astype(np.float64)
        self._means = np.rint(sample.mean(axis=0)).clip(0, span).astype(np.int32)
        if self._is_colour:
            # Bits go to detail, not to broad areas of colour, so fit how neighbours differ.
            sample -= levels[np.maximum(ys - 1, 0), np.maximum(xs - 1, 0)]
            sample = np.vstack([sample, np.zeros((_FEW_CHANNELS, self._channels))])
        rank = max(min(len(sample) - 1, self._channels), 1)  # Centring takes one row's worth.
        self._pca = fit_leading(sample, min(rank, MOST_COMPONENTS))
        if is_for_eye:
            # A few hard edges, as of a red caption, can turn the first axis far from the rest's.
            # The rest's errors in lightness would then show as speckles of colour.
            lengths = np.linalg.norm(sample, axis=1, keepdims=True)
            usual = fit_leading(sample / np.maximum(lengths, lengths.mean() + 1), rank)
            if abs(usual.components[0] @ self._pca.components[0]) < _LEAST_AGREEMENT:
                self._pca = usual
        self.finest_step = max(span * math.sqrt(self._channels) / 2**18, 0.2)
        self.coarsest_step = max(4.0 * span * math.sqrt(self._channels), 1.0)

    def usable(self, step: float) -> float:
        """Return the nearest step at which planes neither overflow nor vanish."""
        return min(max(step, self.finest_step), self.coarsest_step)

    def first_step(self, sample: Array, bound: float) -> float:
        """Guess where to start looking for the best step under a residual layer."""
        noise = float(np.sqrt(np.median(self._pca.explained_variance)))
        if self._is_colour:
            return self.usable(max(bound / 2, noise / 2, 1.0))
        # Many bands share out a few strong components, and the residual is left the noise.
        scores = self.decorrelate(sample[:32, :64]).reshape(-1, len(self._pca.components))
        roughness = float(np.median(np.median(np.abs(np.diff(scores, axis=0, prepend=0)), axis=0)))
        return self.usable(max(2 * bound, 4 * min(noise, roughness), 1.0))

    def decorrelate(self, levels: Array) -> Array:
        """Return each pixel's scores on all the components, unrounded."""
        return (levels - self._means) @ self._pca.components.T

    def bases(self, *, with_residual: bool = False) -> list[Basis]:
        """Return the bases worth a trial, the usual winner first."""
        if self._is_colour:
            covariance = self._pca.covariance + 1e-9 * np.eye(self._channels)
            related = np.linalg.det(covariance) < _RELATED * np.prod(np.diag(covariance))
            bases = [Basis.COMPONENTS] + ([] if related or self._channels == 1 else [Basis.BANDS])
        else:
            bases = [Basis.COMPONENTS, Basis.STRONG_AND_BANDS, Basis.BANDS]
            bases += [Basis.STRONG] * with_residual
        return bases + [Basis.NOTHING] * with_residual

    def project(self, basis: Basis, step: float) -> Projection:
        count = self._component_count(basis, step)
        shift = round(math.log2(WEIGHT_LIMIT / 4 * STEP / step))
        gain = step / STEP * 2**shift
        vectors = np.rint(self._pca.components[:count] * self._precisions(step)[:count, None])
        gains = np.rint(gain / np.linalg.norm(vectors, axis=1))
        has_bands = basis in (Basis.BANDS, Basis.STRONG_AND_BANDS)
        band_gains = np.full(self._channels, round(gain) * has_bands)
        vectors = vectors.astype(np.int32)
        gains = gains.astype(np.int32)
        mixing = Mixing(self._means, vectors, gains, band_gains, shift, basis is Basis.BANDS)

        weights = mixing.weights * (STEP / 2**shift)
        inverse = np.linalg.solve(weights @ weights.T, weights)
        share = float(self._pca.explained_variance_ratio[:count].sum())
        kept = 1.0 if count == self._channels or self._pca.total_variance == 0 else min(share, 1.0)
        return Projection(mixing, kept, weights.astype(np.float32), inverse.astype(np.float32))

    def project_apart(self, steps: Array) -> Projection:
        """Project each band alone, at a step of its own. At step 0 a band has no plane."""
        largest = self.usable(steps.max())
        shared = self.project(Basis.BANDS, largest)
        gains = np.rint(shared.mixing.band_gains * (steps / largest)).astype(np.int64)
        return replace(shared, mixing=replace(shared.mixing, band_gains=gains))

    def _precisions(self, step: float) -> Array:
        """Choose what each unit vector is scaled by before rounding: more where its plane is
        strong.
        """
        if self._is_colour:
            return np.full(self._channels, _COLOUR_PRECISION)
        singular_values = np.sqrt(self._pca.explained_variance * self._pixels)
        least = 2 * math.sqrt(self._channels)  # Any coarser and the vectors would overlap.
        return np.clip(singular_values / (_VECTOR_STEP * step), least, VECTOR_LIMIT / 2)

    def _component_count(self, basis: Basis, step: float) -> int:
        if basis in (Basis.BANDS, Basis.NOTHING):
            return 0
        if self._is_colour:
            return self._channels
        variances = self._pca.explained_variance / (_FAINT * step) ** 2
        visible = int(np.count_nonzero(variances > 1))
        if basis is Basis.COMPONENTS:
            return visible
        # Estimate the bits of k planes, their vectors, and Gaussian noise in every band.
        variances = variances[:visible]
        vector_bits = self._channels * (2 + np.log2(self._precisions(step)[:visible]))
        vector_bits -= self._channels * np.log2(self._channels) / 2
        stored = np.cumsum([0, *(self._pixels / 2 * np.log2(variances) + vector_bits)])
        left = self._pca.total_variance / (_FAINT * step) ** 2 - np.cumsum([0, *variances])
        noise_bits = np.log2(np.maximum(left / self._channels, 0) + 1) / 2
        return int(np.argmin(stored + self._pixels * self._channels * noise_bits))
