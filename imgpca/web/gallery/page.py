"""One image's page in a gallery."""

import base64
import json
import math
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.figures import layout
from imgpca.figures.previews import Previews, busiest_area, error_span, mark_labels, shrink
from imgpca.image.display import cover_of, flatten
from imgpca.image.metadata import chunks
from imgpca.reconstruction import matrix_rank, squared_errors
from imgpca.study.columns import COLUMNS, In, names_in
from imgpca.support import wording
from imgpca.web.gallery import charts, codec_comparison
from imgpca.web.gallery.details import details_of
from imgpca.web.gallery.live import live_of
from imgpca.web.gallery.pictures import SMALL_SIDE, Save, save_layers, save_pictures, webp
from imgpca.web.pages import templates

_MARKED_SHARES = (0.9, 0.95, 0.99)


def render(template: str, **values: Any) -> str:
    place = In.INDEX if template == "index.html" else In.PAGES
    columns = {name: COLUMNS[name] for name in names_in(place)}
    page = templates(__package__).get_template(template)
    return page.render(colour_of=charts.colour_of, columns=columns, **values)


def write_page(
    previews: Previews,
    wholes: dict[int, NDArray[Any]],
    name: str,
    warnings: list[str],
    save: Save,
    *,
    codecs: bool,
) -> None:
    """Write one image's page and its pictures. `wholes` is as for `save_pictures`."""
    details = details_of(previews)
    save_pictures(previews, wholes, details, save)
    for step in previews.steps:
        html = render("error.html", name=name, previews=previews, step=step)
        save(f"k{step.k}-error.html", html.encode())
    live = live_of(previews)
    data = live.factors | {"grid": _grid(previews, name, has_factors=live.kind != "part")}
    # A script, not JSON, because a page that is opened from disk may not fetch.
    save("factors.js", f"const FACTORS = {json.dumps(data, allow_nan=False)};\n".encode())
    metadata = previews.study.picture.metadata
    html = render(
        "page.html",
        name=name,
        live=live,
        details=details,
        warnings=warnings,
        previews=previews,
        study=previews.study,
        rank=matrix_rank(previews.study.fit),
        has_own_colours=not metadata.profile
        and not all(chunk.means_srgb for chunk in chunks.split(metadata.png_colour)),
        layers=save_layers(previews, save),
        codec_comparison=_save_codec_comparison(previews, save) if codecs else None,
        **_charts(previews),
    )
    save("index.html", html.encode())


def _grid(previews: Previews, name: str, *, has_factors: bool) -> dict[str, Any]:
    """Gather what `static/grid.js` needs to draw the grid when it is asked for.

    From disk, a page may not read its own pictures' pixels. So without factors, it gets copies.
    """
    sheet = layout.lay_out(previews, wording.printable(name))
    copies = []
    for shown in (
        [] if has_factors else [previews.original, *(step.shown for step in previews.steps)]
    ):
        flat = shrink(flatten(shown.preview, shown.preview_alpha, checks=True), SMALL_SIDE)
        copies.append(f"data:image/webp;base64,{base64.b64encode(webp(flat)).decode()}")
    return {
        "width": sheet.width,
        "height": sheet.height,
        "labels": [label._asdict() for label in sheet.labels],
        "boxes": [cell.whole for cell in sheet.cells],
        "ks": [step.k for step in previews.steps],
        "copies": copies,
        "file": f"{PurePosixPath(wording.printable(name)).stem}-grid.png",
    }


def _charts(previews: Previews) -> dict[str, Any]:
    decomposition = previews.study.fit
    kept = 100 * decomposition.cumulative_variance
    # Shares that the same k reaches are one dot, named for the highest.
    shares = {decomposition.k_used(decomposition.k_for_variance(s)): s for s in _MARKED_SHARES}
    eigenvalues = [
        (k, value) for k, value in enumerate(decomposition.explained_variance, 1) if value
    ]
    curve = squared_errors(decomposition)
    measured = {step.k: step.figures["mse"] for step in previews.steps}
    span = error_span(curve, measured.values())
    labels = mark_labels(measured, span[0])
    return {
        "shares": [
            f"k = {k} for {share:.0%} (it keeps {wording.share(kept[k] / 100)})"
            for k, share in shares.items()
        ],
        "spectrum": charts.line_chart([eigenvalues], "Component", "Eigenvalue", log_y=True),
        "cumulative": charts.line_chart(
            [list(enumerate(kept))],
            "k",
            "Variance kept (%)",
            marks=[charts.Mark(k, kept[k]) for k in shares],
        ),
        "error_curve": charts.line_chart(
            [list(enumerate(curve))],
            "Components kept, k",
            "Mean squared error",
            log_y=True,
            y_span=span,
            marks=[charts.Mark(k, mse, labels.get(k, "")) for k, mse in measured.items()],
            shaded_from=previews.study.last_saving_k,
            peak=previews.study.peak,
        ),
    }


def _save_codec_comparison(previews: Previews, save: Save) -> dict[str, Any]:
    picture = previews.study.picture
    alpha = cover_of(picture)
    whole = flatten(previews.view.show(picture.samples), alpha, checks=False)
    whole = whole if whole.shape[2] == 3 else whole[:, :, 0]
    pixels = np.ascontiguousarray(whole[busiest_area(whole, codec_comparison.LARGEST_SIDE)])
    area = busiest_area(pixels)
    held = codec_comparison.compare_codecs(pixels, area)
    entrants = held.entrants
    for number, crop in enumerate([pixels[area], *(each.at_budget.crop for each in entrants)]):
        save(f"codec{number}.webp", webp(crop))
    curves = [[(entry.bytes / 1000, entry.psnr) for entry in each.curve] for each in entrants]
    marks = [
        charts.Mark(each.exact.bytes / 1000, math.inf, colour=charts.colour_of(n, len(entrants)))
        for n, each in enumerate(entrants)
        if each.exact
    ]
    return {
        "entrants": entrants,
        "ranking": held.ranking,
        "psnr": held.psnr,
        "chart": charts.line_chart(curves, "File size (kB)", "PSNR (dB)", marks=marks),
        "whole": whole.shape[:2],
        "part": pixels.shape[:2] if pixels.shape != whole.shape else None,
        "is_converted": picture.samples.dtype != np.uint8 or picture.is_bands or alpha is not None,
    }
