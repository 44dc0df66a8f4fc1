"""The forms in which a picture can be handed to a method: as it is, or as indices."""

from collections.abc import Iterator
from dataclasses import replace

from imgpca.codec.container.envelope import Envelope
from imgpca.codec.container.grid import fit_grid
from imgpca.codec.request import Request
from imgpca.codec.target import Target
from imgpca.image.picture import Picture

_PALETTE_LOST = "not kept: its palette and indices, only their colours; --lossless keeps them"


def requests_for(picture: Picture, target: Target) -> Iterator[Request]:
    notes: tuple[str, ...] = ()
    if picture.palette:
        indices = Picture(picture.palette.indices, None, True, False)
        grid, _ = fit_grid(indices.samples, 0)
        yield Request(indices, target, grid, 0, Envelope(picture, grid, target.max_error), True)
        if target.max_error is not None:  # Indices may be class numbers, so no bound but 0 applies.
            return
        picture, notes = replace(picture, palette=None), (_PALETTE_LOST,)
    grid, bound = fit_grid(picture.samples, target.max_error)
    yield Request(
        picture, target, grid, bound, Envelope(picture, grid, target.max_error), notes=notes
    )
