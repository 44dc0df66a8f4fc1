"""From a picture and a target to the bytes of a `.pca` file."""

from dataclasses import replace

from imgpca.codec import top_k
from imgpca.codec.container.envelope import Envelope
from imgpca.codec.container.grid import fit_grid
from imgpca.codec.methods import METHODS, TOP_K
from imgpca.codec.request import Request
from imgpca.codec.target import Target
from imgpca.errors import warn
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition


def encode_picture(picture: Picture, target: Target) -> bytes:
    if picture.palette and target.max_error is not None:
        # Indices may be class numbers, to which no bound but 0 applies.
        indices = Picture(picture.palette.indices, None, True, False)
        grid, _ = fit_grid(indices.samples, 0)
        envelope = Envelope(picture, grid, target.max_error)
        return _smallest(Request(indices, replace(target, max_error=0), grid, 0, envelope))
    if picture.palette:
        warn("not kept: its palette and indices, only their colours; --lossless keeps them")
        picture = replace(picture, palette=None)
    grid, bound = fit_grid(picture.samples, target.max_error)
    return _smallest(
        Request(picture, target, grid, bound, Envelope(picture, grid, target.max_error))
    )


def _smallest(request: Request) -> bytes:
    """Of the files from the methods that suit the request."""
    files = (
        request.envelope.seal(method.number, *method.coding.encode(request))
        for method in METHODS
        if method.coding.suits(request)
    )
    return min(files, key=len)


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    """For a decomposition that is already made."""
    grid, _ = fit_grid(picture.samples, None)
    return Envelope(replace(picture, palette=None), grid).seal(
        TOP_K.number, *top_k.store(decomposition, k, grid)
    )
