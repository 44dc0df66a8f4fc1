"""The curve that a picture says its samples follow, from a sample's share of full scale to light.

Light is 1 at the white of paper, so HDR goes past it.
"""

import struct
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from imgpca.image.metadata import chunks, profiles
from imgpca.image.metadata.carried import Metadata

Shares = NDArray[np.float64]
Curve = Callable[[Shares], Shares]
_PAPER_NITS = 203  # ITU-R BT.2408.
_HLG_PAPER = 0.2650  # The scene light at 75% of its signal.


def _from_pq(shares: Shares) -> Shares:
    """Turn PQ values into light, by ITU-R BT.2100."""
    root = shares ** (32 / 2523)
    linear = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    return linear * 10_000 / _PAPER_NITS


def _from_hlg(shares: Shares) -> Shares:
    upper = (np.exp((shares - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(shares <= 0.5, shares**2 / 3, upper) / _HLG_PAPER


def _power(exponent: float) -> Curve:
    return lambda shares: shares**exponent


_BY_CICP = {5: _power(2.8), 8: _power(1), 16: _from_pq, 17: _power(2.6), 18: _from_hlg}


def stated_curve(metadata: Metadata) -> Curve | None:
    """Return the transfer curve that metadata states, or None if none is known.

    The statements rank as they do in PNG.
    """
    if cicp := chunks.cicp_in(metadata.png_colour):
        return _BY_CICP.get(cicp[1])
    with suppress(struct.error, ValueError, KeyError, IndexError, ZeroDivisionError):
        if metadata.profile:
            return _profile_curve(metadata.profile)
        older = dict(chunks.split(metadata.png_colour))
        return None if b"sRGB" in older else _power(100_000 / int.from_bytes(older[b"gAMA"]))
    return None


def _profile_curve(profile: bytes) -> Curve | None:
    tags = profiles.tags_of(profile)
    if b"cicp" in tags:
        return _BY_CICP.get(tags[b"cicp"][9])
    curve = tags.get(b"gTRC") or tags[b"kTRC"]
    if curve.startswith(b"para"):
        power, *rest = np.frombuffer(curve[12:], ">i4") / 65536
        gain, offset = rest[:2] or (1, 0)
        return lambda shares: np.maximum(gain * shares + offset, 0) ** power  # Its toe is slight.
    table = np.frombuffer(curve, ">u2", int.from_bytes(curve[8:12]), 12)
    if len(table) < 2:
        return _power(table[0] / 256 if len(table) else 1)
    return lambda shares: np.interp(shares, np.linspace(0, 1, len(table)), table / 65535)
