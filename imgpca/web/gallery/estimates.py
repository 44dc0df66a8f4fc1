"""The PSNR at every k, for a page that holds too little of its picture to measure it."""

import numpy as np

from imgpca import metrics
from imgpca.image.arrays.patches import to_matrix
from imgpca.reconstruction import squared_errors
from imgpca.study.reconstructions import Reconstructions
from imgpca.support import wording

_MEASURED_SAMPLES = 1 << 20
_MEASURED_KS = 24
# Below this MSE, rounding wipes out all but a few errors, and a sample of rows misses those.
_LEAST_WHOLE_ERROR = 0.065
_FINEST_PSNR = 110


def estimated_psnrs(study: Reconstructions) -> list[str]:
    """Estimate the PSNR, in words, for each k from 0 to the rank.

    The dropped eigenvalues give the error exactly, but for rounding, clipping and the samples that
    do not count. What those change is measured on some rows, at some ks, and interpolated.
    """
    curve = squared_errors(study.fit)[:-1]
    if not len(curve):
        return [wording.decibels(np.inf)]
    least = study.peak**2 * 10 ** (-_FINEST_PSNR / 10)
    if study.picture.samples.dtype.kind != "f":
        least = max(least, _LEAST_WHOLE_ERROR)
    finest = int(metrics.psnr_of(least, study.peak))
    falling = -np.log(curve.clip(least / 8))
    # Evenly spread in decibels, so they crowd where the error falls steeply.
    wanted = np.linspace(falling[0], falling[-1], _MEASURED_KS)
    ks = np.unique(np.searchsorted(falling, wanted).clip(0, len(curve) - 1))
    changes = np.interp(falling, falling[ks], _changes(study, ks.tolist()))
    psnrs = (metrics.psnr_of(mse, study.peak) for mse in curve * changes)
    words = [f"≈ {psnr:.1f} dB" if psnr <= finest else f"> {finest} dB" for psnr in psnrs]
    return [*words, wording.decibels(np.inf)]


def _changes(study: Reconstructions, ks: list[int]) -> list[float]:
    """Return, for each k, the measured MSE as a share of the MSE before rounding."""
    fit, picture = study.fit, study.picture
    rows = np.s_[:: picture.samples.size // _MEASURED_SAMPLES | 1]
    counted = np.broadcast_to(
        True if study.counted is None else study.counted, picture.samples.shape
    )
    raw, final = np.zeros((2, len(ks)))
    measured = 0
    for number, channel in enumerate(fit.channels):
        wanted, counts = (
            to_matrix(each[:, :, number], fit.patch)[rows] for each in (picture.samples, counted)
        )
        measured += int(np.count_nonzero(counts))
        rebuilt = np.tile(channel.mean, (len(wanted), 1))
        for place, (last, k) in enumerate(zip([0, *ks], ks, strict=False)):
            rebuilt += (
                np.ascontiguousarray(channel.scores[rows, last:k]) @ channel.components[last:k]
            )
            raw[place] += np.mean((rebuilt - wanted) ** 2) / len(fit.channels)
            final[place] += np.sum(
                (picture.as_samples(rebuilt.copy()) - wanted.astype(float))[counts] ** 2
            )
    return np.divide(final / max(measured, 1), raw, out=np.ones(len(ks)), where=raw > 0).tolist()
