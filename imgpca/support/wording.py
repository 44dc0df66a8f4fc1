"""Figures and names as people read them, the same in a terminal, a caption or a page."""

import csv
import io
import math
import unicodedata
from collections.abc import Iterable, Sequence

_UNSAFE = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_OVERRIDES = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def printable(text: object) -> str:
    """Spell out control characters and undecodable bytes in a user's text, so that it stays
    text.
    """
    return "".join(map(_spelt, str(text)))


def _spelt(letter: str) -> str:
    if "\udc80" <= letter <= "\udcff":  # Python's stand-in for a byte of a name that is not UTF-8.
        return f"\\x{ord(letter) & 0xFF:02x}"
    is_unsafe = unicodedata.category(letter) in _UNSAFE or letter in _DIRECTION_OVERRIDES
    return ascii(letter)[1:-1] if is_unsafe else letter


def size(count: int) -> str:
    if count < 1000:
        return f"{count} B"
    if count >= 999_995_000:
        return f"{count / 1e9:.2f} GB"
    return f"{count / 1e3:.1f} kB" if count < 999_950 else f"{count / 1e6:.2f} MB"


def duration(seconds: float) -> str:
    unit, length = (
        ("second", 1) if seconds < 100 else ("minute", 60) if seconds < 6000 else ("hour", 3600)
    )
    return counted(max(round(seconds / length), 1), unit)


def decibels(psnr: float, peak: float = 255) -> str:
    """Write a PSNR, with its peak unless that is the usual one."""
    if not math.isfinite(psnr):
        return "∞ (exact)"
    return f"{psnr:.2f} dB" if peak == 255 else f"{psnr:.2f} dB (peak {peak:.5g})"


def peak_note(peak: float) -> str:
    return "" if peak == 255 else f"PSNR and SSIM take {peak:.5g} as the peak"


def error(value: float) -> str:
    """Give it to four figures, with an exponent only if it is very small or very large."""
    if 1e3 <= value < 1e6:
        return f"{value:.0f}"
    return f"{value:.4g}" if 0.1 <= value < 1e3 else f"{value:.3g}"


def similarity(ssim: float | None) -> str:
    return "n/a" if ssim is None else f"{ssim:.3f}"


def share(fraction: float) -> str:
    """Write a percentage that says 100 only when it is."""
    return "100%" if fraction >= 1 else ">99.99%" if fraction > 0.9999 else f"{fraction:.2%}"


def ratio(fraction: float) -> str:
    """Write a percentage that may pass 100, with a decimal where that matters."""
    return f"{fraction:.1%}" if fraction < 0.1 or 0.99 < fraction < 1.01 else f"{fraction:.0%}"


def to_one(times: float) -> str:
    """Write a compression ratio, such as 5.07:1."""
    return (
        "∞"
        if math.isinf(times)
        else f"{times:.{0 if times >= 100 else 1 if times >= 10 else 2}f}:1"
    )


def some_of(names: Sequence[str], most: int) -> str:
    listed = ", ".join(names[:most])
    return listed if len(names) <= most else f"{listed} and {len(names) - most:,} more"


def counted(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"


def shortened(name: str, length: int) -> str:
    """Cut in the middle, since names in a series differ at their ends."""
    start = (length - 1) // 3
    return name if len(name) <= length else f"{name[:start]}…{name[start + 1 - length :]}"


def csv_bytes(header: Sequence[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Write a CSV in which a spreadsheet takes no text for a formula."""

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return value
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)

    text = io.StringIO()
    csv.writer(text).writerows([header, *(map(cell, row) for row in rows)])
    return text.getvalue().encode()


def component_names(count: int) -> list[str]:
    return [f"pc{n + 1}" for n in range(count)]
