"""From a picture and a target to the bytes of a `.pca` file."""

import math
from dataclasses import replace

from imgpca.codec import top_k
from imgpca.codec.methods import METHODS, TOP_K
from imgpca.codec.samples.fitting import fit_grid
from imgpca.codec.samples.forms import band_bounds, envelope_for, requests_for
from imgpca.codec.samples.remainder import remainder_sections
from imgpca.codec.target import Target
from imgpca.errors import warn
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition


def encode_picture(picture: Picture, target: Target) -> bytes:
    """The smallest file from the forms of the picture and the methods that suit them."""
    best, notes, ceiling = b"", tuple[str, ...](), target.max_bytes or math.inf
    bounds = band_bounds(picture, target)
    untried = list(METHODS)  # A method gets only the first form that it can code.
    for request in requests_for(picture, target, bounds):
        for method in untried.copy():
            if method.module.suits(request) and (coded := method.module.encode(request, ceiling)):
                untried.remove(method)
                sections = coded.sections
                if bounds is not None and not request.is_indexed:
                    sections = sections | remainder_sections(
                        picture, request.samples_of(coded.levels), bounds
                    )
                data = request.envelope.seal(method.number, sections, *coded[1:3])
                if len(data) <= ceiling:
                    best, notes, ceiling = data, request.notes + coded.notes, len(data) - 1
    for note in notes:
        warn(note)
    return best


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    """For a decomposition that is already made."""
    grid, _ = fit_grid(picture.samples, None)
    envelope = envelope_for(replace(picture, palette=None), grid)
    return envelope.seal(TOP_K.number, *top_k.store(decomposition, k, grid)[:3])
