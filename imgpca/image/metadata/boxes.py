"""The nested boxes of JPEG 2000, AVIF and HEIF files (ISO/IEC 14496-12)."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

_PICTURES = (b"av01", b"hvc1", b"grid", b"iovl", b"iden", b"jpeg", b"unci", b"tmap")
_AUXILIARIES = {b"depth": "depth map", b"auxid:2": "depth map", b"gainmap": "HDR gain map"}
_ALPHAS = (b"auxiliary:alpha", b"auxid:1")


def split(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    position = 0
    while position + 8 <= len(data):
        size, name = struct.unpack_from(">I4s", data, position)
        head = 8
        if size == 1:
            size = int.from_bytes(data[position + 8 : position + 16])
            head = 16
        size = size or len(data) - position
        yield name, data[position + head : position + size]
        position += max(size, head)


def box(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, name) + body


class Items(NamedTuple):
    """What an AVIF or HEIF file says of its pictures."""

    properties: list[tuple[bytes, bytes]]
    """Of the main picture, and of its tiles."""
    others: int
    """How many more stand on their own."""
    extras: list[str]
    """The names of the maps that go with it."""

    def property(self, name: bytes, start: bytes = b"") -> bytes:
        found = (body for kind, body in self.properties if kind == name and body.startswith(start))
        return next(found, b"")


def read_items(data: bytes) -> Items:
    meta = dict(split(dict(split(data)).get(b"meta", b"")[4:]))
    if b"pitm" not in meta:
        return Items([], 0, [])
    main = int.from_bytes(meta[b"pitm"][4:])
    kinds = _kinds(meta[b"iinf"])
    properties = _properties(meta[b"iprp"])
    links = list(_links(meta.get(b"iref", bytes(4))))
    tiles = [to for name, item, to in links if (name, item) == (b"dimg", main)]
    parts = {
        to if name == b"dimg" else item
        for name, item, to in links
        if name in (b"dimg", b"auxl", b"thmb")
    }
    extras = ["HDR gain map"] * (b"tmap" in kinds.values())
    for urn in (
        dict(found).get(b"auxC", b"")[4:].partition(b"\0")[0] for found in properties.values()
    ):
        if urn and not urn.endswith(_ALPHAS):
            known = (name for word, name in _AUXILIARIES.items() if word in urn.lower())
            extras.append(next(known, f"extra image {urn.rpartition(b':')[2].decode('latin-1')!r}"))
    alone = {item for item, kind in kinds.items() if kind in _PICTURES[:-1]} - parts - {main}
    own = [found for item in (main, *tiles[:1]) for found in properties[item]]
    return Items(own, len(alone), list(dict.fromkeys(extras)))


def _kinds(iinf: bytes) -> dict[int, bytes]:
    kinds = {}
    for _, entry in split(iinf[8 if iinf[0] else 6 :]):
        item, kind = struct.unpack_from(">I2x4s" if entry[0] > 2 else ">H2x4s", entry, 4)
        kinds[item] = kind
    return kinds


def _links(iref: bytes) -> Iterator[tuple[bytes, int, int]]:
    number = "I" if iref[0] else "H"
    for name, body in split(iref[4:]):
        item, count = struct.unpack_from(f">{number}H", body)
        for target in struct.unpack_from(f">{number}H{count}{number}", body)[2:]:
            yield name, item, target


def _properties(iprp: bytes) -> dict[int, list[tuple[bytes, bytes]]]:
    table = list(split(dict(split(iprp))[b"ipco"]))
    found: dict[int, list[tuple[bytes, bytes]]] = defaultdict(list)
    for body in (body for name, body in split(iprp) if name == b"ipma"):
        head = struct.Struct(">IB" if body[0] else ">HB")
        position = 8
        index, mask = ("H", 0x7FFF) if body[3] & 1 else ("B", 0x7F)
        while position < len(body):
            item, count = head.unpack_from(body, position)
            places = struct.unpack_from(f">{count}{index}", body, position + head.size)
            found[item] += [table[(place & mask) - 1] for place in places if place & mask]
            position += head.size + count * struct.calcsize(index)
    return found
