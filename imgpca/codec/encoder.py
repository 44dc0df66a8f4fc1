"""Decides which targets the methods compete for, and what else the winner's file has room for."""

import math
from contextlib import suppress
from dataclasses import replace

from imgpca.codec import top_k
from imgpca.codec.candidate import Candidate
from imgpca.codec.choosing import PLAIN, best_candidate
from imgpca.codec.container.axes import read_axes
from imgpca.codec.container.envelope import Envelope
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import attach_metadata, read_metadata
from imgpca.codec.container.sections import Tag
from imgpca.codec.file.framing import pack, unpack
from imgpca.codec.file.tile_checks import laid_out
from imgpca.codec.methods import method_of
from imgpca.codec.samples.fitting import fit_grid
from imgpca.codec.samples.gaps import gap_sections
from imgpca.codec.samples.grids import read_any_grid
from imgpca.codec.target import Target
from imgpca.errors import DamagedFileError, ImgpcaError, SampleError, TargetError, option, warn
from imgpca.image.guessing import is_class_map
from imgpca.image.metadata.carried import NO_METADATA
from imgpca.image.picture import Loss, LossySource, Lost, Picture
from imgpca.image.resizing import shrunk
from imgpca.reconstruction import Decomposition

_LEAST_PIXELS = 1_000_000
_PREVIEW_SIDES = (256, 320, 384, 448, 512, 640, 768, 896, 1024)
_PREVIEW_QUALITY = 55
_PREVIEW_SHARE = 0.03
_GROWTH = 1.6  # A preview's bytes grow at least as this power of its side.
_LEAST_SHARE_OF_USUAL = 0.15  # With fewer bytes than this, a preview is a blur.
_LEAST_ROOM = 200
_LEAST_FILLED = 0.97  # Of a budget.
_FRAME = 4  # A section's tag and length.
_REST_SHARE = 0.25  # Of a budget: the most that a gain map or a video may take from the picture.
_SHARE_OF_A_LOSSY_SOURCE = 0.9
_LEAST_SHARE_OF_ITS_PIXELS = 0.6
_UNSEEN_SHRINKING = 0.8  # About 5 points of SSIMULACRA 2.
_NO_HASH = "the budget has no room for the source's hash, so `verify` will fail the file"


def encode_picture(picture: Picture, target: Target, *, with_preview: bool = True) -> Candidate:
    height, width, channels = picture.samples.shape
    # Top-k has none: a preview of the original would show what its few components leave out.
    with_preview &= height * width >= _LEAST_PIXELS and channels <= 4 and not target.is_top_k
    if target.quality and target.max_bytes:
        chosen = _capped(picture, target, target.max_bytes, with_preview)
    else:
        chosen = _finished(_without_bulky_extras(picture, target), target, with_preview)
    if picture.lossy_source and target.is_default:
        budget, note = cap_at_source_size(picture.lossy_source, len(chosen.data))
        if budget:
            chosen = _finished(picture, replace(target, max_bytes=budget), with_preview)
        chosen.notes += note
    _check_readable(chosen.data)
    if Tag.APPEARANCE in unpack(chosen.data) and picture.hides_colours:
        warn(erased_colours().cause)
    for each in chosen.notes:
        warn(each)
    return chosen


def _capped(picture: Picture, target: Target, cap: int, with_preview: bool) -> Candidate:
    """Encode at the target's quality if that fits, and otherwise the best that does."""
    chosen = _finished(picture, replace(target, max_bytes=None), with_preview)
    if len(chosen.data) <= cap:
        return chosen
    if (lighter := _without_bulky_extras(picture, target)) is not picture:
        return _capped(lighter, target, cap, with_preview)
    return _finished(picture, replace(target, quality=None), with_preview)


def _without_bulky_extras(picture: Picture, target: Target) -> Picture:
    """Leave out a JPEG's gain map or video, if that would take much of the budget."""
    rest = picture.metadata.jpeg_rest
    if rest and len(rest.segments + rest.trailer) > _REST_SHARE * (target.max_bytes or math.inf):
        warn(f"not kept in so few bytes: {', '.join(rest.names)}")
        return picture.with_metadata(jpeg_rest=None)
    return picture


def erased_colours() -> Loss:
    keeps = option("tune", "psnr")
    return Loss(f"not kept: the colours under its clear pixels; {keeps} keeps them", Lost.SAMPLES)


def cap_at_source_size(source: LossySource, size: int) -> tuple[int | None, tuple[str, ...]]:
    """Return a budget, if the default quality would spend more bytes than the lossy source did."""
    budget = int(_SHARE_OF_A_LOSSY_SOURCE * source.file_bytes)
    if size <= budget:
        return None, ()
    room = budget - (source.file_bytes - source.pixel_bytes)
    # A JPEG's artefacts are what is lost. The newer formats leave none to spare.
    is_unseen = source.format == "JPEG" or budget >= _UNSEEN_SHRINKING * size
    share = f"90% of the {source.format}"
    if is_unseen and room >= _LEAST_SHARE_OF_ITS_PIXELS * source.pixel_bytes:
        return budget, (
            f"the quality is lowered to stay within {share}; {option('quality')} sets one",
        )
    return None, (f"the quality is kept, though the file is over {share}: less would show",)


def _finished(picture: Picture, target: Target, with_preview: bool) -> Candidate:
    preview = None
    if with_preview and target.max_bytes:  # A budget must leave room for it.
        preview = _preview(picture, _LEAST_FILLED * target.max_bytes)
    try:
        chosen = best_candidate(picture, target, spare=len(preview) + _FRAME if preview else 0)
    except TargetError:
        if not (target.max_bytes and picture.metadata.origin):
            raise
        chosen = best_candidate(picture.with_metadata(origin=None), target)
        chosen.notes += (_NO_HASH,)
    if with_preview and not target.max_bytes:
        preview = _preview(picture, len(chosen.data))
    if preview and len(preview) + _FRAME <= _PREVIEW_SHARE * (len(chosen.data) + len(preview)):
        data = pack(laid_out(unpack(chosen.data) | {Tag.PREVIEW: preview}))
        if len(data) <= (target.max_bytes or len(data)):
            chosen.data = data
    return chosen


def _preview(picture: Picture, file_bytes: float) -> bytes | None:
    """Make one only if a useful one fits in its share of such a file. Metadata buys it no room."""
    carried = sum(map(len, attach_metadata(picture.metadata).values()))
    room = int(_PREVIEW_SHARE * (file_bytes - carried)) - _FRAME
    if room < _LEAST_ROOM:
        return None
    is_exact = is_class_map(picture)  # A lossy preview would have values that are no class.
    usual = (
        Target(max_error=0, effort=1) if is_exact else Target(quality=_PREVIEW_QUALITY, effort=1)
    )

    def made(side: int, target: Target) -> bytes:
        small = replace(shrunk(picture, side), metadata=NO_METADATA, axes=None, palette=None)
        return best_candidate(small, target).data

    smallest, *larger = _PREVIEW_SIDES
    with suppress(ImgpcaError):
        if len(data := made(smallest, usual)) > room:
            is_useful = not is_exact and room >= _LEAST_SHARE_OF_USUAL * len(data)
            return made(smallest, Target(max_bytes=room, effort=1)) if is_useful else None
        most = min(
            smallest * (room / len(data)) ** (1 / _GROWTH), max(picture.samples.shape[:2]) / 2
        )
        for side in reversed(larger):
            if side <= most:
                if len(tried := made(side, usual)) <= room:
                    return tried
                most = side * (room / len(tried)) ** (1 / 2)  # They grow at most as its area.
        return data
    return None


def _check_readable(data: bytes) -> None:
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


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    """Write the file of the pixels alone, for a decomposition that is already made."""
    grid, _ = fit_grid(picture.samples, None)
    sections = grid.sections() | gap_sections(picture)
    envelope = Envelope(replace(picture, palette=None, metadata=NO_METADATA), sections, PLAIN)
    return envelope.seal(method_of("top-k").number, top_k.store(decomposition, k, grid))
