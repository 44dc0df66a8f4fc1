"""Gives what is left of a damaged file, with a warning that says where it is wrong."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from imgpca.codec.container.fields import Reader, damaged
from imgpca.codec.container.grid import read_grid
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area, inside, overlap, size_of
from imgpca.codec.decoder import decode_area
from imgpca.codec.file.framing import read_preview, unpack
from imgpca.codec.file.remains import Remains, remains_of, with_bit_mended
from imgpca.codec.file.tile_checks import tiling_of
from imgpca.codec.request import Damage
from imgpca.errors import DamagedFileError, UnreadableFileError, warn
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.arrays.gaps import avoid_nodata
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.image.resizing import cropped, fitted_size, resized

_UNPLACED = "it has no checks for its tiles, so the damage cannot be placed"
# A picture can do without these, and they are given up in this order.
_DISPENSABLE = {
    Tag.GRAIN: "grain",
    Tag.REMAINDER: "last corrections",
    Tag.GAPS: "missing samples",
    Tag.PHOTOS: "photos",
    Tag.CODED_ALPHA: "alpha",
    Tag.ALPHA: "alpha",
}


def salvage(
    data: bytes, limits: Limits, area_in: Callable[[Header], Area], *, with_grain: bool
) -> tuple[Picture, Header]:
    """Decode what is left of a damaged file. `area_in` says which part of the image is wanted."""
    if mended := _mended(data):
        sections, note = mended
        header = read_header(sections[Tag.HEADER])
        picture = decode_area(sections, limits, area_in(header), with_grain=with_grain)
        warn(f"salvaged: {note}")
        return picture, header
    remains = remains_of(data)
    try:
        header = read_header(remains.sections[Tag.HEADER])
        limits.check(*header.shape)
        picture, notes = _what_is_left(remains, header, limits, area_in(header), with_grain)
    except UnreadableFileError as error:
        raise DamagedFileError(f"{error.cause}; nothing can be salvaged") from error
    warn(f"salvaged: {'; '.join(notes)}")
    return picture, header


def surviving_sections(data: bytes) -> Sections:
    """Read enough sections to tell what kind of image a file holds, damaged or not."""
    with suppress(UnreadableFileError):
        return unpack(data)
    mended = _mended(data)
    return mended[0] if mended else remains_of(data).sections


def _mended(data: bytes) -> tuple[Sections, str] | None:
    """Mend a file in which a single bit is wrong. The checksum itself tells which."""
    if (mended := with_bit_mended(data)) is None:
        return None
    try:
        sections = unpack(mended)
    except UnreadableFileError:
        return None
    if Tag.TILE_CHECKS not in sections:
        return (
            sections,
            f"{_UNPLACED} for certain, but changing one bit has made its checksum right",
        )
    if not remains_of(mended).is_sound:  # Other damage can mimic one wrong bit, by chance.
        return None
    tiling = tiling_of(sections)
    before = remains_of(data)
    tiles = {index for cut in before.cut.values() for index in cut}
    place = ""
    if tiling and before.is_shared_sound and len(tiles) == 1:
        place = f" in the tile at {_box(tiling.area_of(*tiles))}"
    return sections, f"one bit{place} was wrong, and is mended, so the picture is whole"


def _what_is_left(
    remains: Remains, header: Header, limits: Limits, area: Area, with_grain: bool
) -> tuple[Picture, list[str]]:
    sections = remains.sections
    notes = _drop_bad_metadata(remains, header)
    preview = _preview_of(sections, header, limits)
    if remains.is_cut_short and Tag.MASKING in sections and Tag.APPEARANCE not in sections:
        _guess_appearance(sections, header)
    try:
        picture, damage, lost = _decode_without_what_fails(
            remains, header, limits, area, with_grain
        )
    except UnreadableFileError:
        if preview is None:
            raise
        picture = _enlarged(preview, header, area)
        picture = replace(picture, metadata=read_metadata(sections, header))
        return picture, ["only its preview is left, so all of it is blurred", *notes]
    if damage.blank:
        large = preview and _enlarged(preview, header, area)
        lacks_alpha = not (sections.get(Tag.ALPHA) or sections.get(Tag.CODED_ALPHA))
        picture = _filled(picture, damage.blank, area, large, lacks_alpha)

    notes += [f"its {name} could not be read" for name in lost]
    if header.has_alpha and picture.alpha is None and "alpha" not in lost:
        notes.append("its alpha could not be read")
    if remains.has_checks and (tiling := tiling_of(sections)):
        # A stream that ends too soon may have lost bytes anywhere, and not only at its end.
        damage.wrong += [tiling.area_of(index) for index in set().union(*remains.cut.values())]
    wrong = [box for box in _merged(damage.wrong) if min(size_of(overlap(box, area)))]
    if not remains.has_checks:
        notes.append(f"{_UNPLACED}, and any part may be wrong")
    elif not remains.is_shared_sound:
        notes.append("a part that all tiles need is damaged or missing, so any part may be wrong")
    elif not wrong:
        notes.append("every tile that was asked for is sound")
    if wrong:
        boxes = ", ".join(map(_box, wrong))
        notes.insert(0, f"these boxes (left, top, right, bottom) are wrong: {boxes}")
    return picture, notes


def _drop_bad_metadata(remains: Remains, header: Header) -> list[str]:
    sections = remains.sections
    is_suspect = remains.has_checks and not remains.is_metadata_sound
    notes = ["its metadata may be wrong"] if is_suspect else []
    if is_suspect and Tag.GRAIN in sections:  # The same checksum covers it.
        del sections[Tag.GRAIN]
        notes.append("its grain is left out")
    for tag in [tag for tag in sections if chr(tag).islower()]:
        try:
            read_metadata(Sections({tag: sections[tag]}), header)
        except UnreadableFileError:
            del sections[tag]
            notes = ["some of its metadata is lost"]
    return notes


def _preview_of(sections: Sections, header: Header, limits: Limits) -> Picture | None:
    with suppress(UnreadableFileError):
        inner, small = read_preview(sections)
        # It also vouches for the header's size, which nothing else may.
        if small.shape[:2] == fitted_size(*header.shape[:2], max(small.shape[:2])):
            return decode_area(inner, limits)
    return None


def _guess_appearance(sections: Sections, header: Header) -> None:
    """Supply the usual appearance section, for a cut file that had it last."""
    from imgpca.codec.blocks.encoder.perception import usual_appearance

    if header.dtype in (np.uint8, np.uint16) and header.shape[2] in (1, 3):
        grid = read_grid(Reader(sections[Tag.GRID]), header.dtype)
        ends = (-grid.origin, 255 - grid.origin if header.dtype == np.uint8 else grid.span)
        sections[Tag.APPEARANCE] = usual_appearance(header.shape[2], ends).to_bytes()


def _decode_without_what_fails(
    remains: Remains, header: Header, limits: Limits, area: Area, with_grain: bool
) -> tuple[Picture, Damage, list[str]]:
    sections = Sections(remains.sections)
    lost: list[str] = []
    while True:
        if not sections.keys() & {Tag.ALPHA, Tag.CODED_ALPHA, Tag.PALETTE}:
            sections[Tag.HEADER] = replace(header, has_alpha=False).to_bytes()
            if header.has_alpha:
                sections.pop(Tag.TIFF_LAYOUT, None)  # It would no longer fit.
        damage = Damage(remains.cut)
        try:
            return decode_area(sections, limits, area, damage, with_grain=with_grain), damage, lost
        except UnreadableFileError:
            tag = next((tag for tag in _DISPENSABLE if sections.get(tag)), None)
            if tag is None:
                raise
            del sections[tag]
            lost.append(_DISPENSABLE[tag])


def _enlarged(preview: Picture, header: Header, area: Area) -> Picture:
    return cropped(resized(preview, *header.shape[:2]), area)


def _filled(
    picture: Picture, blank: list[Area], area: Area, preview: Picture | None, lacks_alpha: bool
) -> Picture:
    """Fill them from the preview, or else from what lies around each blank."""
    known = np.ones(size_of(area), bool)
    for part in blank:
        known[inside(overlap(part, area), area)] = False
    if known.all():
        return picture
    if preview is None and not known.any():
        raise damaged("none of the tiles that were asked for is left")
    if preview:
        samples = np.where(known[:, :, None], picture.samples, preview.samples)
    else:
        samples = fill_smoothly(picture.samples, known[:, :, None])
    alpha = picture.alpha
    if alpha is not None and lacks_alpha:
        around = (
            preview.alpha
            if preview
            else fill_smoothly(alpha[:, :, None], known[:, :, None])[:, :, 0]
        )
        alpha = np.where(known, alpha, around)  # type: ignore[arg-type]
    return replace(picture.with_samples(avoid_nodata(samples, picture.nodata)), alpha=alpha)


def _merged(areas: list[Area]) -> list[Area]:
    """Join the neighbours that make a rectangle together: first across, then down."""
    areas = [a for a in areas if not any(a != b and overlap(a, b) == a for b in areas)]
    boxes = [[(side.start, side.stop) for side in area] for area in areas]
    for axis in (1, 0):
        joined: list[list[tuple[int, int]]] = []
        for box in sorted(boxes, key=lambda box: (box[1 - axis], box[axis])):
            last = joined[-1] if joined else None
            if last and last[1 - axis] == box[1 - axis] and box[axis][0] <= last[axis][1]:
                last[axis] = (last[axis][0], max(last[axis][1], box[axis][1]))
            else:
                joined.append(box)
        boxes = joined
    return [(slice(*rows), slice(*columns)) for rows, columns in sorted(boxes)]


def _box(area: Area) -> str:
    rows, columns = area
    return str((columns.start, rows.start, columns.stop, rows.stop))
