"""What a gallery says of all its images together: the index, the tables, and the links between."""

import base64
import json
import re
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import Any

from imgpca.api.sources import ImageLike
from imgpca.errors import ImgpcaError
from imgpca.metrics import for_json
from imgpca.study.options import StudyOptions
from imgpca.study.tables import as_csv
from imgpca.support.output import write_file
from imgpca.web.gallery import charts
from imgpca.web.gallery.page import render
from imgpca.web.pages import static_text

_SCRIPTS = (
    "view",
    "controls",
    "live",
    "solver",
    "plots",
    "try",
    "index",
    "storage",
    "details",
    "colours",
    "grid",
    "tables",
    "pairs",
    "filling",
)
_STATIC = {
    "gallery.css": ("static/theme.css", "gallery/static/gallery.css"),
    "page.js": ("static/page.js", "gallery/static/place.js"),
    **{f"{name}.js": (f"gallery/static/{name}.js",) for name in _SCRIPTS},
}
_SAMPLE = files("imgpca.web.gallery") / "static" / "astronaut.jpg"
_TABLES = ("metrics.csv", "metrics.json")
TOP_FILES = {"index.html", "try.html", *_TABLES, *(f"{name}.js" for name in _TABLES), *_STATIC}
_NEIGHBOURS = b"<!-- neighbours -->"


@dataclass
class Outcome:
    name: str
    source: ImageLike
    place: str = ""
    """The page's folder, relative to the gallery."""
    summary: str = ""
    note: str = ""
    """How it is shown, unless that is simply as a picture."""
    components: int = 0
    samples: int = 1
    last_saving_k: int = 0
    original_bytes: int = 0
    original_form: str = ""
    """Empty if those are the bytes of its file."""
    k95: int = 0
    figures: list[dict[str, Any]] = field(default_factory=list)
    """A row of the table for each k."""
    error: ImgpcaError | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def steps(self) -> list[dict[str, Any]]:
        return list(map(for_json, self.figures))

    def step_at(self, k: int) -> dict[str, Any]:
        """Return the figures for a k, which was lowered if it is past the last component."""
        return next((row for row in self.figures if row["k"] == k), self.figures[-1])

    def to_json(self) -> dict[str, Any]:
        return {
            "input": self.name,
            "output": None if self.error else f"{self.place}/index.html",
            "status": "failed" if self.error else "ok",
            "error": self.error and str(self.error),
            "warnings": self.warnings,
            "reconstructions": self.steps,
        }


def _natural(text: str) -> list[Any]:
    """Return a key that sorts 2 before 10."""
    return [
        int(part) if odd % 2 else part.casefold()
        for odd, part in enumerate(re.split(r"([0-9]{1,99})", text))
    ]


def _in_order(outcomes: list[Outcome]) -> list[Outcome]:
    return sorted(
        (outcome for outcome in outcomes if not outcome.error),
        key=lambda o: ([_natural(part) for part in o.folder.split("/")], _natural(o.name)),
    )


def link_neighbours(site: Path, outcomes: list[Outcome]) -> None:
    """Link each page to its neighbours.

    Only once every page is made is it known which images could be read.
    """
    ordered = _in_order(outcomes)
    for before, own, after in zip([None, *ordered], ordered, [*ordered[1:], None], strict=False):
        page = site / own.place / "index.html"
        links = render("neighbours.html", before=before, after=after)
        write_file(page, page.read_bytes().replace(_NEIGHBOURS, links.encode()), like=page)


def site_texts(outcomes: list[Outcome], options: StudyOptions) -> dict[str, str]:
    """Make the gallery's index and tables, by their paths in it."""
    made = [outcome for outcome in outcomes if not outcome.error]
    ordered = _in_order(outcomes)
    # A shared gallery should not tell where on its maker's disk the images were.
    failed = {o.name: o.error.cause for o in outcomes if o.error}
    # With every component a float image errs only by rounding, which would dwarf the scale.
    lines = [
        [(s["k"], s["psnr"]) for s in o.steps if s["psnr"] is not None and s["variance_kept"] < 1]
        for o in ordered
    ]
    results = [o.to_json() | {"error": failed.get(o.name)} for o in outcomes]
    texts = {
        "index.html": render(
            "index.html",
            made=ordered,
            groups=[(name, list(group)) for name, group in groupby(ordered, lambda o: o.folder)],
            failed=failed,
            ks=options.ks,
            patch=options.patch,
            chart=charts.line_chart(lines, "Components kept, k", "PSNR (dB)"),
        ),
        "try.html": render("try.html", sample=base64.b64encode(_SAMPLE.read_bytes()).decode()),
        "metrics.json": json.dumps({"results": results}, indent=1, allow_nan=False),
        "metrics.csv": as_csv(
            [{"image": o.name} | row for o in made for row in o.figures]
        ).decode(),
        **{name: static_text(*sources) for name, sources in _STATIC.items()},
    }
    # A page that is opened from disk can download only what a script hands it.
    for name in _TABLES:
        texts[f"{name}.js"] = (
            f'receiveDownload("{base64.b64encode(texts[name].encode()).decode()}");\n'
        )
    return texts
