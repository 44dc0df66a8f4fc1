"""Writes an AVIF file's boxes anew, around the coded items of its picture (ISO 23008-12)."""

import struct
from collections import defaultdict

from imgpca.image.formats.heif import PROPERTIES
from imgpca.image.metadata import boxes
from imgpca.image.metadata.boxes import box
from imgpca.image.metadata.carried import Metadata
from imgpca.image.privacy import bare_profile

_BRANDS = b"avif\0\0\0\0avifmif1miaf"
_ESSENTIAL = (b"av1C", b"irot", b"imir", b"clap", b"a1op", b"lsel")
_PLAIN, _WIDE, _SECOND = b"\0\0\0\0", b"\0\0\0\1", b"\2\0\0\0"  # A box's version and flags.


def rewrap(data: bytes, metadata: Metadata) -> bytes:
    """Write an AVIF's items again, with this metadata.

    A sequence gives only its still. A `ValueError` if it has none.
    """
    items = boxes.read_items(data)
    if not items.used:
        raise ValueError("it has no still picture")
    meta = dict(boxes.split(dict(boxes.split(data))[b"meta"][4:]))
    main = int.from_bytes(meta[b"pitm"][4:])
    links = list(boxes.links_in(meta.get(b"iref", _PLAIN)))
    wanted = {main} | {item for name, item, to in links if (name, to) == (b"auxl", main)}
    wanted |= {to for name, item, to in links if name == b"dimg" and item in wanted}
    numbers = {item: number for number, item in enumerate(sorted(wanted & items.used), 1)}

    kinds = {number: items.kinds[item] for item, number in numbers.items()}
    bodies = dict.fromkeys(kinds, b"")
    for item, is_inside, start, end in boxes.extents(meta[b"iloc"]):
        if item in numbers:
            bodies[numbers[item]] += (meta[b"idat"] if is_inside else data)[start:end]
    targets = defaultdict(list)
    for name, item, to in links:
        if name in (b"dimg", b"auxl", b"prem") and item in numbers and to in numbers:
            targets[name, numbers[item]].append(numbers[to])
    if metadata.exif:
        number = len(kinds) + 1
        kinds[number], bodies[number] = b"Exif", bytes(4) + metadata.exif
        targets[b"cdsc", number] = [numbers[main]]
    found = boxes.properties_in(meta[b"iprp"])
    entries = [box(b"infe", _SECOND + _shorts(n, 0) + kind + b"\0") for n, kind in kinds.items()]
    references = [box(name, _shorts(n, len(to), *to)) for (name, n), to in targets.items()]

    def head(start: int) -> bytes:
        parts = [
            box(b"hdlr", bytes(8) + b"pict" + bytes(13)),
            box(b"pitm", _PLAIN + _shorts(numbers[main])),
            _places(bodies, start),
            box(b"iinf", _PLAIN + _shorts(len(kinds)) + b"".join(entries)),
            box(b"iref", _PLAIN + b"".join(references)) if references else b"",
            _properties({number: found[item] for item, number in numbers.items()}),
        ]
        return box(b"ftyp", _BRANDS) + box(b"meta", _PLAIN + b"".join(parts))

    return head(len(head(0)) + 8) + box(b"mdat", b"".join(bodies.values()))


def _shorts(*values: int) -> bytes:
    return struct.pack(f">{len(values)}H", *values)


def _places(bodies: dict[int, bytes], start: int) -> bytes:
    rows = b""
    for number, body in bodies.items():
        rows += _shorts(number, 0, 1) + struct.pack(">II", start, len(body))
        start += len(body)
    return box(b"iloc", _PLAIN + b"\x44\0" + _shorts(len(bodies)) + rows)


def _properties(of_items: dict[int, list[tuple[bytes, bytes]]]) -> bytes:
    places: dict[tuple[bytes, bytes], int] = {}
    rows = b""
    for number, found in of_items.items():
        own = [
            places.setdefault(each, len(places) + 1) | 0x8000 * (each[0] in _ESSENTIAL)
            for each in map(_with_bare_profile, found)
            if each[0] in PROPERTIES
        ]
        rows += _shorts(number) + bytes([len(own)]) + _shorts(*own)
    table = box(b"ipco", b"".join(box(*each) for each in places))
    return box(b"iprp", table + box(b"ipma", _WIDE + len(of_items).to_bytes(4) + rows))


def _with_bare_profile(found: tuple[bytes, bytes]) -> tuple[bytes, bytes]:
    name, body = found
    is_profile = name == b"colr" and body[:4] in (b"prof", b"rICC")
    return name, body[:4] + bare_profile(body[4:]) if is_profile else body
