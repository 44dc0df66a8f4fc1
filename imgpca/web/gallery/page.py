"""One image's page in a gallery, with its pictures."""

import base64
from collections.abc import Callable
from typing import Any

import matplotlib
import numpy as np
from PIL import Image

from imgpca.figures.colours import ERROR_COLOURS
from imgpca.figures.comparison import draw_grid
from imgpca.figures.drawing import drawable, figure_bytes
from imgpca.figures.study import Pixels, Shown, Study, busiest_area, resize, shrink
from imgpca.image.display import cover_of, flatten, to_bytes
from imgpca.image.metadata import chunks
from imgpca.image.metadata.carried import Metadata
from imgpca.image.pillow import saved
from imgpca.support import wording
from imgpca.web.gallery import charts, contest, details
from imgpca.web.gallery.live import live_of
from imgpca.web.pages import templates

Save = Callable[[str, bytes], None]
_THUMBNAIL_SIDE = 480
_LAYERS = 6
_ERROR_SHADES = 64
_MARKED_SHARES = (0.9, 0.95, 0.99)


def render(template: str, **values: Any) -> str:
    return (
        templates(__package__).get_template(template).render(colour_of=charts.colour_of, **values)
    )


def download_script(data: bytes) -> str:
    """A page that is opened from disk can download only what a script hands it."""
    return f'receiveDownload("{base64.b64encode(data).decode()}");\n'


def write_page(study: Study, name: str, warnings: list[str], save: Save, *, codecs: bool) -> str:
    """Saves its pictures and data, and returns its HTML."""

    def save_shown(stem: str, shown: Shown) -> None:
        save(f"{stem}.png", _png(shown.preview, shown.preview_alpha))
        save(f"{stem}-crop.png", _png(shown.crop, shown.crop_alpha))

    save_shown("original", study.original)
    parts = (study.original.preview, study.original.preview_alpha)
    small = [shrink(part, _THUMBNAIL_SIDE) for part in parts if part is not None]
    save("thumbnail.png", _png(*small))
    for step in study.steps:
        save_shown(f"k{step.k}", step.shown)
        save(
            f"k{step.k}-error.png",
            _heat_map(step.error / study.error_limit, study.original.preview_alpha),
        )
        html = render("error.html", name=name, study=study, step=step)
        save(f"k{step.k}-error.html", html.encode())
    moves = details.details_of(study)
    for stem, pixels, alpha in details.sheets(study, moves["corners"]) if moves["corners"] else ():
        save(f"{stem}-details.png", _png(pixels, alpha))
    save("scale.png", _heat_map(np.linspace(0, 1, 256)[None]))
    grid = figure_bytes(draw_grid(study, name if drawable(name) == name else "", 6.5), ".png")
    save("grid.png", grid)
    save("grid.png.js", download_script(grid).encode())
    live = live_of(study)
    save("factors.js", live.script)
    return render(
        "page.html",
        name=name,
        live=live,
        details=moves,
        warnings=warnings,
        study=study,
        is_shrunk=study.original.preview.shape[:2] != study.picture.samples.shape[:2],
        has_own_colours=_has_own_colours(study.picture.metadata),
        layers=_save_layers(study, save),
        contest=_save_contest(study, save) if codecs else None,
        **_spectrum(study),
    )


def _has_own_colours(metadata: Metadata) -> bool:
    if metadata.profile:
        return b"sRGB" not in metadata.profile.replace(b"\0", b"")
    return not all(chunk.means_srgb for chunk in chunks.split(metadata.png_colour))


def _png(pixels: Pixels, alpha: Pixels | None = None) -> bytes:
    array = np.atleast_3d(pixels) if alpha is None else np.dstack([pixels, alpha])
    return saved(
        Image.fromarray(array[:, :, 0] if array.shape[2] == 1 else array), "PNG", compress_level=4
    )


def _heat_map(shares: Any, alpha: Pixels | None = None) -> bytes:
    image = Image.fromarray(np.rint(shares.clip(0, 1) * (_ERROR_SHADES - 1)).astype(np.uint8))
    colours = matplotlib.colormaps[ERROR_COLOURS](np.linspace(0, 1, _ERROR_SHADES), bytes=True)
    image.putpalette(colours[:, :3].tobytes())
    return saved(image, "PNG") if alpha is None else _png(np.asarray(image.convert("RGB")), alpha)


def _spectrum(study: Study) -> dict[str, Any]:
    decomposition = study.decomposition
    kept = 100 * decomposition.cumulative_variance
    # Shares that the same k reaches are one dot, named for the highest.
    shares = {decomposition.k_used(decomposition.k_for_variance(s)): s for s in _MARKED_SHARES}
    marks = [
        charts.Mark(
            k, kept[k], f"k = {k} for {share:.0%} (it keeps {wording.share(kept[k] / 100)})"
        )
        for k, share in shares.items()
        if k
    ]
    eigenvalues = list(enumerate(decomposition.explained_variance, 1))
    return {
        "marks": marks,
        "spectrum": charts.line_chart([eigenvalues], "Component", "Eigenvalue", log_y=True),
        "cumulative": charts.line_chart(
            [list(enumerate(kept))], "k", "Variance kept (%)", marks=marks
        ),
    }


def _save_layers(study: Study, save: Save) -> list[float]:
    """The first components, as patches or as the pictures that they add; returns their shares."""
    decomposition = study.decomposition
    patch = study.decomposition.patch
    height, width = (
        (patch, patch) if patch else shrink(study.original.preview, _THUMBNAIL_SIDE).shape[:2]
    )
    alpha = study.original.preview_alpha
    alpha = None if alpha is None or patch else resize(alpha, height, width)
    count = min(_LAYERS * (2 if patch else 1), decomposition.rank)
    for index in range(count):
        layer = np.zeros((height, width, len(study.view.channels)))
        for place, channel in enumerate(decomposition.channels[c] for c in study.view.channels):
            if index >= len(channel.components):
                continue
            vector = channel.components[index].astype(np.float32)
            if patch:  # Signs are arbitrary, and opposite ones would show as colour.
                vector = vector.reshape(patch, patch)
                layer[:, :, place] = vector * np.copysign(1, np.vdot(vector, layer[:, :, 0]))
            else:
                scores = channel.scores[:, index, None] / (study.view.white - study.view.black)
                layer[:, :, place] = resize(scores.astype(np.float32), height, 1) * resize(
                    vector[None], 1, width
                )
        save(
            f"layer{index + 1}.png",
            _png(to_bytes(0.5 + layer / (2 * np.abs(layer).max() or 1)), alpha),
        )
    return list(np.diff(decomposition.cumulative_variance)[:count])


def _save_contest(study: Study, save: Save) -> dict[str, Any]:
    picture = study.picture
    alpha = cover_of(picture)
    whole = flatten(study.view.show(picture.samples), alpha, checks=False)
    whole = whole if whole.shape[2] == 3 else whole[:, :, 0]
    pixels = np.ascontiguousarray(whole[busiest_area(whole, contest.LARGEST_SIDE)])
    held = contest.hold_contest(pixels)
    entrants = held.entrants
    save("codec0.png", _png(pixels[busiest_area(pixels)]))
    for number, entrant in enumerate(entrants, 1):
        save(f"codec{number}.png", _png(entrant.crop))
    curves = [[(size / 1000, psnr) for size, psnr in entrant.curve] for entrant in entrants]
    return {
        "entrants": entrants,
        "ranking": held.ranking,
        "psnr": held.psnr,
        "chart": charts.line_chart(curves, "File size (kB)", "PSNR (dB)"),
        "part": pixels.shape[:2] if pixels.shape != whole.shape else None,
        "is_converted": picture.samples.dtype != np.uint8 or picture.is_bands or alpha is not None,
    }
