"""The measurements at each k, as CSV and as LaTeX."""

import math
import re
from collections.abc import Iterable
from typing import Any

from imgpca.figures.study import Step
from imgpca.support import wording

_LATEX_HEADINGS = (
    "$k$",
    "MSE",
    "PSNR (dB)",
    "SSIM",
    "Variance kept",
    "Numbers stored",
    "File size",
)


def rows_of(name: str, figures: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"image": name, **each} for each in figures]


def as_csv(rows: list[dict[str, Any]]) -> bytes:
    return wording.csv_bytes(list(rows[0]), (row.values() for row in rows))


def as_latex(steps: Iterable[Step]) -> bytes:
    """A `tabular` that needs no package."""

    def cells(step: Step) -> tuple[str, ...]:
        psnr = step.metrics.psnr
        return (
            str(step.k),
            re.sub(
                r"(.*)e\+?(-?)0*(\d+)", r"$\1 \\times 10^{\2\3}$", wording.error(step.metrics.mse)
            ),
            f"{psnr:.2f}" if math.isfinite(psnr) else r"$\infty$",
            wording.similarity(step.metrics.ssim),
            wording.share(step.variance_kept).replace("%", r"\%").replace(">", "$>$"),
            f"{step.numbers:,}",
            wording.size(step.file_bytes),
        )

    head, *body = (" & ".join(row) + r" \\" for row in (_LATEX_HEADINGS, *map(cells, steps)))
    columns = "r" * len(_LATEX_HEADINGS)
    lines = (
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        "",
    )
    return "\n".join(lines).encode()
