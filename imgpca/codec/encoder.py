"""From a picture and a target to the bytes of a `.pca` file."""

import math
from dataclasses import replace

from imgpca.codec import top_k
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.sections import Tag, unpack
from imgpca.codec.methods import METHODS, TOP_K
from imgpca.codec.samples.fitting import fit_grid
from imgpca.codec.samples.forms import band_bounds, envelope_for, requests_for
from imgpca.codec.samples.grids import read_any_grid
from imgpca.codec.samples.remainder import remainder_sections
from imgpca.codec.target import Target
from imgpca.errors import DamagedFileError, SampleError, TargetError, warn
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition


def encode_picture(picture: Picture, target: Target) -> bytes:
    try:
        return _smallest_file(picture, target)
    except TargetError:
        if target.psnr is not None:  # No grid is fine enough, but an exact file reaches any PSNR.
            return _smallest_file(picture, Target(max_error=0, effort=target.effort))
        if not (target.max_bytes and picture.metadata.origin):
            raise
    data = _smallest_file(picture.with_metadata(origin=None), target)
    warn("the budget has no room for the source's hash, so `verify` can compare only pixels")
    return data


def _smallest_file(picture: Picture, target: Target) -> bytes:
    """Of those from the forms of the picture and the methods that suit them."""
    best = b""
    notes: tuple[str, ...] = ()
    ceiling = target.max_bytes or math.inf
    bounds = band_bounds(picture, target)
    untried = list(METHODS)  # A method gets only the first form that it can code.
    for request in requests_for(picture, target, bounds):
        for method in untried.copy():
            if method.module.suits(request) and (coded := method.module.encode(request, ceiling)):
                untried.remove(method)
                if bounds is not None and not request.is_indexed:
                    mends = remainder_sections(picture, request.samples_of(coded.levels), bounds)
                    coded = coded._replace(sections=coded.sections | mends)
                data = request.envelope.seal(method.number, coded)
                if len(data) <= ceiling:
                    best = data
                    notes = request.notes + coded.notes
                    ceiling = len(data) - 1
    for note in notes:
        warn(note)
    return _checked(best)


def _checked(data: bytes) -> bytes:
    """Read back all but the coded samples, so that no file leaves which a decoder would refuse."""
    try:
        sections = unpack(data)
        header = read_header(sections[Tag.HEADER])
        read_metadata(sections, header)
        read_axes(sections, header)
        if Tag.PALETTE not in sections:
            read_any_grid(sections, header)
    except DamagedFileError as error:
        raise SampleError(f"it cannot be stored: its file would be read as a {error}") from error
    return data


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    """For a decomposition that is already made."""
    grid, _ = fit_grid(picture.samples, None)
    envelope = envelope_for(replace(picture, palette=None), grid)
    return _checked(envelope.seal(TOP_K.number, top_k.store(decomposition, k, grid)))
