"""From a picture and a target to the bytes of a `.pca` file."""

import math
from dataclasses import replace

from imgpca.codec import top_k
from imgpca.codec.container.envelope import Envelope
from imgpca.codec.container.grid import fit_grid
from imgpca.codec.forms import requests_for
from imgpca.codec.methods import METHODS, TOP_K
from imgpca.codec.target import Target
from imgpca.errors import warn
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition


def encode_picture(picture: Picture, target: Target) -> bytes:
    """The smallest file from the forms of the picture and the methods that suit them."""
    best, notes, ceiling = b"", tuple[str, ...](), target.max_bytes or math.inf
    for request in requests_for(picture, target):
        for method in METHODS:
            if method.coding.suits(request) and (coded := method.coding.encode(request, ceiling)):
                data = request.envelope.seal(method.number, *coded[:3])
                if len(data) <= ceiling:
                    best, notes, ceiling = data, request.notes + coded.notes, len(data) - 1
    for note in notes:
        warn(note)
    return best


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    """For a decomposition that is already made."""
    grid, _ = fit_grid(picture.samples, None)
    return Envelope(replace(picture, palette=None), grid).seal(
        TOP_K.number, *top_k.store(decomposition, k, grid)[:3]
    )
