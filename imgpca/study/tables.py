"""A study's figures as text: cells for a terminal or a page, CSV, and LaTeX."""

import re
from collections.abc import Sequence
from typing import Any

from imgpca.study.columns import COLUMNS, In, names_in
from imgpca.support import wording

Row = dict[str, Any]
_IN_LATEX = {
    r"(.*)e\+?(-?)0*(\d+)": r"$\1 \\times 10^{\2\3}$",
    r"∞.*": r"$\\infty$",
    r"%": r"\\%",
    r">": "$>$",
    r"^k$": "$k$",
    r" dB$": "",
    r"^PSNR$": "PSNR (dB)",
}


def cells(rows: Sequence[Row], place: In) -> list[list[str]]:
    """Return the headings, and then the texts of each row."""
    columns = {name: COLUMNS[name] for name in names_in(place)}
    body = ([column.text(row[name]) for name, column in columns.items()] for row in rows)
    return [[column.heading for column in columns.values()], *body]


def as_csv(rows: Sequence[Row]) -> bytes:
    return wording.csv_bytes(list(rows[0]), (row.values() for row in rows))


def as_latex(rows: Sequence[Row]) -> bytes:
    """Write a `tabular` that needs no package."""
    table = cells(rows, In.PRINT)
    head, *body = (" & ".join(map(_in_latex, row)) + r" \\" for row in table)
    lines = [rf"\begin{{tabular}}{{{'r' * len(table[0])}}}", r"\hline", head, r"\hline"]
    lines += [*body, r"\hline"]
    if note := wording.peak_note(rows[0]["peak"]):
        lines.append(rf"\multicolumn{{{len(table[0])}}}{{l}}{{{note}.}} \\")
    return "\n".join([*lines, r"\end{tabular}", ""]).encode()


def _in_latex(text: str) -> str:
    for pattern, replacement in _IN_LATEX.items():
        text = re.sub(pattern, replacement, text)
    return text
