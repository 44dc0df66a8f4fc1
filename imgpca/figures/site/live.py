"""The factors from which a page rebuilds its picture at any k; `static/live.js` reads them."""

import base64
import json
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.packing import to_byte_planes
from imgpca.figures.study import Study, resize
from imgpca.reconstruction import Factors

_NOISE = 0.25  # In 8-bit levels squared: about 54 dB.
_LARGEST = 32767

Reduce = Callable[[NDArray[np.float32], int], NDArray[np.float32]]


def live_script(study: Study) -> bytes:
    """A script, not JSON, because a page that is opened from disk may not fetch."""
    size = study.original.preview.shape[:2]
    shown = study.original
    views = [
        _view(study, lambda rows, axis: resize(rows, len(rows), size[axis]), shown.preview_alpha)
    ]
    if size != study.picture.samples.shape[:2]:
        views.append(
            _view(study, lambda rows, axis: rows[:, study.crop_area[axis]], shown.crop_alpha)
        )
    variance = study.decomposition.cumulative_variance.round(6).tolist()
    return f"const FACTORS = {json.dumps({'variance': variance, 'views': views})};\n".encode()


def _view(study: Study, reduce: Reduce, alpha: NDArray[np.uint8] | None) -> dict[str, Any]:
    channels = [study.decomposition.channels[index] for index in study.view.channels]
    return {
        "channels": [_channel(study, channel, reduce) for channel in channels],
        "alpha": None if alpha is None else _packed(alpha.tobytes()),
    }


def _channel(study: Study, factors: Factors, reduce: Reduce) -> dict[str, Any]:
    """The picture is mean + Σ weights[i] · left[i] ⊗ right[i], already scaled for display."""
    gain = 255 / (study.view.white - study.view.black)
    mean = reduce(((factors.mean - study.view.black) * gain)[None].astype(np.float32), 1)[0]
    sides = [
        reduce(np.ascontiguousarray(vectors, np.float32), axis)
        if len(vectors)
        else np.zeros((0, 1))
        for axis, vectors in enumerate((factors.scores.T * gain, factors.components))
    ]
    lengths = [np.linalg.norm(side, axis=1).clip(1e-12) for side in sides]
    rank, height, width = len(sides[0]), sides[0].shape[1], sides[1].shape[1]
    # As in the top-k file: scaled by its layer's strength, every vector suits the same step.
    step = (12 * _NOISE * height * width / (max(rank, 1) * (height + width))) ** 0.5
    scales = np.minimum(lengths[0] * lengths[1] / step, _LARGEST).clip(1e-3)
    whole = [
        np.rint(side * (scales / length)[:, None])
        for side, length in zip(sides, lengths, strict=True)
    ]
    left, right = (side.astype(np.int32) for side in whole)
    return {
        "mean": [round(float(value), 2) for value in mean],
        "weights": [float(f"{weight:.6g}") for weight in lengths[0] * lengths[1] / scales**2],
        **{
            name: _packed(to_byte_planes(((side << 1) ^ (side >> 31)).astype(np.uint16)))
            for name, side in (("left", left), ("right", right))
        },
    }


def _packed(data: bytes) -> str:
    compressor = zlib.compressobj(strategy=zlib.Z_RLE)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()
