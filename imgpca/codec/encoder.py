"""From a picture and a target to the bytes of a `.pca` file."""

import math
from contextlib import suppress
from dataclasses import replace

from imgpca import metrics
from imgpca.codec import top_k
from imgpca.codec.container.alpha import attach_alpha
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import attach_metadata, read_metadata
from imgpca.codec.container.parts import part_of
from imgpca.codec.container.sections import Tag, pack, unpack
from imgpca.codec.container.tile_checks import laid_out
from imgpca.codec.decoder import decode_picture
from imgpca.codec.methods import METHODS, PATTERNS, TOP_K
from imgpca.codec.mixed.page import mixed_file, photos_on
from imgpca.codec.samples.fitting import fit_grid
from imgpca.codec.samples.forms import band_bounds, envelope_for, requests_for
from imgpca.codec.samples.grids import read_any_grid
from imgpca.codec.samples.remainder import remainder_sections
from imgpca.codec.target import Target
from imgpca.errors import (
    DamagedFileError,
    ImgpcaError,
    SampleError,
    TargetError,
    collect_warnings,
    warn,
)
from imgpca.image.limits import Limits
from imgpca.image.metadata.carried import NO_METADATA
from imgpca.image.picture import Picture
from imgpca.image.resizing import shrunk
from imgpca.reconstruction import Decomposition

_LEAST_PIXELS = 1_000_000
_PREVIEW_SIDE = 256
_PREVIEW_QUALITY = 80
_PREVIEW_SHARE = 0.02
_LEAST_SHARE_OF_USUAL = 0.15  # With fewer bytes than this, a preview is a blur.
_LEAST_ROOM = 200
_LEAST_FILLED = 0.97  # Of a budget.
_EXACT = Target(max_error=0)
_PRICE_OF_A_GROUND = 1.1  # A file may be this much larger, to keep a cut-out's ground exact.
_FEW_BYTES = [round(100 * 1.05**rung) for rung in range(44)]
_TOO_FEW_FOR_THE_EYE = 220
_FRAME = 4  # A section's tag and length.


def encode_picture(picture: Picture, target: Target, *, with_preview: bool = True) -> bytes:
    height, width, channels = picture.samples.shape
    # Top-k has none: a preview of the original would show what its few components leave out.
    if with_preview and height * width >= _LEAST_PIXELS and channels <= 4 and not target.is_top_k:
        return _with_preview(picture, target)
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


def _metadata_bytes(picture: Picture) -> int:
    return sum(map(len, attach_metadata(picture.metadata).values()))


def _with_preview(picture: Picture, target: Target) -> bytes:
    """If one fits in its share of the file. Metadata buys it no room."""
    carried = _metadata_bytes(picture)
    if source := picture.lossy_source:  # It must not take the file past its share of the source.
        smaller = source._replace(file_bytes=int((1 - _PREVIEW_SHARE) * source.file_bytes))
        picture = replace(picture, lossy_source=smaller)
    if target.max_bytes:
        preview = _preview(picture, _LEAST_FILLED * target.max_bytes - carried)
        try:
            rest = replace(
                target, max_bytes=target.max_bytes - len(preview) - _FRAME * bool(preview)
            )
            data = _smallest_file(picture, rest)
        except TargetError:
            return encode_picture(picture, target, with_preview=False)
    else:
        data = encode_picture(picture, target, with_preview=False)
        preview = _preview(picture, len(data) - carried)
    if not preview or len(preview) + _FRAME > _PREVIEW_SHARE * (len(data) + len(preview)):
        return data
    return pack(laid_out(unpack(data) | {Tag.PREVIEW: preview}))


def _preview(picture: Picture, file_bytes: float) -> bytes:
    """Empty if one that is worth having would be too large for such a file."""
    room = int(_PREVIEW_SHARE * file_bytes) - _FRAME
    if room < _LEAST_ROOM:
        return b""
    small = shrunk(picture, _PREVIEW_SIDE)
    small = replace(small, metadata=NO_METADATA, axes=None)
    with suppress(ImgpcaError), collect_warnings():
        data = _smallest_file(small, Target(quality=_PREVIEW_QUALITY, effort=1))
        if len(data) <= room:
            return data
        if room >= _LEAST_SHARE_OF_USUAL * len(data):
            return _smallest_file(small, Target(max_bytes=room, effort=1))
    return b""


def _smallest_file(picture: Picture, target: Target) -> bytes:
    """By one method, or as a page with photos on it."""
    mixed = b""
    if found := photos_on(picture, target):
        mixed = mixed_file(picture, target, found, _page_file, _by_one_method)
    if target.max_bytes:
        files = [_by_one_method(picture, target), *[mixed] * bool(mixed)]
        files += _smaller_files(picture, target, target.max_bytes)
        if len(files) == 1:
            return files[0]
        return max(files, key=lambda file: (_psnr_of(file, picture), -len(file)))
    if not mixed:
        return _by_one_method(picture, target)
    ceiling = len(mixed) - 1
    if target.may_tune and all(not each.is_photo.all() for each in found):
        ceiling = int(len(mixed) / _PRICE_OF_A_GROUND)
    return _by_one_method(picture, target, ceiling) or _checked(mixed)


def _smaller_files(picture: Picture, target: Target, budget: int) -> list[bytes]:
    """In a few hundred bytes, luck and the eye's own fields outweigh a few bytes more.

    So such a file must beat those of some smaller budgets, which are the same whatever is asked.
    """
    carried = _metadata_bytes(picture)
    room = budget - carried
    if room > _FEW_BYTES[-1]:
        return []
    targets = [replace(target, max_bytes=carried + min(room, _TOO_FEW_FOR_THE_EYE), tune="psnr")]
    for rung in (rung for rung in _FEW_BYTES if 0.8 * room <= rung < room):
        tune = "psnr" if rung <= _TOO_FEW_FOR_THE_EYE else target.tune
        targets.append(replace(target, max_bytes=carried + rung, tune=tune))
    files = []
    for each in targets:
        with suppress(TargetError), collect_warnings():
            files.append(_by_one_method(picture, each))
    return files


def _psnr_of(file: bytes, picture: Picture) -> float:
    decoded = decode_picture(file, Limits(picture.samples.size)).samples
    return metrics.psnr(picture.samples, decoded, metrics.peak_of(picture.samples))


def _by_one_method(picture: Picture, target: Target, ceiling: float = math.inf) -> bytes:
    """The smallest from the picture's forms and the methods that suit them; empty if none fits."""
    best = b""
    notes: tuple[str, ...] = ()
    ceiling = target.max_bytes or ceiling
    bounds = band_bounds(picture, target)
    untried = list(METHODS)  # A method gets only the first form that it can code.
    alpha = attach_alpha if target.is_top_k else _smallest_alpha
    for request in requests_for(picture, target, bounds, alpha):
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
    return best and _checked(best)


def _page_file(page: Picture) -> bytes:
    [request] = requests_for(page, _EXACT, band_bounds(page, _EXACT), _smallest_alpha)
    coded = PATTERNS.module.encode(request, math.inf)
    assert coded is not None
    return request.envelope.seal(PATTERNS.number, coded)


def _smallest_alpha(picture: Picture) -> dict[int, bytes]:
    """Deflated, or as an exact grey picture."""
    plain = attach_alpha(picture)
    if picture.alpha is None or picture.alpha.dtype.name not in ("uint8", "uint16"):
        return plain
    grey = Picture(picture.alpha[:, :, None], None, False, False)
    coded = part_of(_by_one_method(grey, _EXACT))
    return {Tag.CODED_ALPHA: coded} if len(coded) < len(plain[Tag.ALPHA]) else plain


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
