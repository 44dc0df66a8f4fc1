"""Figures and names as people read them, the same in a terminal, a caption or a page."""

import math
import unicodedata

_UNSAFE = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def printable(text: object) -> str:
    """Users' text with control characters and undecodable bytes spelt out, so it stays text."""
    return "".join(
        ascii(letter)[1:-1]
        if unicodedata.category(letter) in _UNSAFE or letter in _DIRECTION_OVERRIDES
        else letter
        for letter in str(text)
    )


def size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    return f"{count / 1e3:.1f} kB" if count < 999_950 else f"{count / 1e6:.2f} MB"


def decibels(psnr: float) -> str:
    return f"{psnr:.2f} dB" if math.isfinite(psnr) else "∞ (exact)"


def similarity(ssim: float | None) -> str:
    return "n/a" if ssim is None else f"{ssim:.3f}"


def share(fraction: float) -> str:
    """A percentage that says 100 only when it is."""
    return "100%" if fraction >= 1 else ">99.99%" if fraction > 0.9999 else f"{fraction:.2%}"
