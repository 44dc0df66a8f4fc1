"""The nested boxes of JPEG 2000, AVIF and HEIF files (ISO/IEC 14496-12)."""

import io
import struct
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

_PICTURES = (b"av01", b"hvc1", b"grid", b"iovl", b"iden", b"jpeg", b"unci", b"tmap")
_AUXILIARIES = {b"depth": "depth map", b"auxid:2": "depth map", b"gainmap": "HDR gain map"}
FREE = (b"free", b"skip")
_ALPHAS = (b"auxiliary:alpha", b"auxid:1")


class Box(NamedTuple):
    name: bytes
    start: int
    inside: int
    """Where its body starts."""
    end: int


def located(data: bytes, position: int = 0, end: int | None = None) -> Iterator[Box]:
    end = len(data) if end is None else min(end, len(data))
    while position + 8 <= end:
        size, name = struct.unpack_from(">I4s", data, position)
        head = 8
        if size == 1:
            size = int.from_bytes(data[position + 8 : position + 16])
            head = 16
        size = max(size or end - position, head)
        yield Box(name, position, position + head, min(position + size, end))
        position += size


def split(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    return ((each.name, data[each.inside : each.end]) for each in located(data))


def firsts(
    found: Iterable[Box], known: Container[bytes], leave: Callable[[int, int, str], None]
) -> dict[bytes, Box]:
    """Return the first box of each `known` name.

    The rest are left, but for what is only free space.
    """
    kept: dict[bytes, Box] = {}
    for each in found:
        if each.name in known and each.name not in kept:
            kept[each.name] = each
        elif each.name.isascii() and each.name.decode().isprintable() and each.name not in FREE:
            leave(each.start, each.end, f"{each.name.decode()!r} box")
    return kept


def box(name: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", len(body) + 8, name) + body


class Items(NamedTuple):
    """What an AVIF or HEIF file says of its pictures."""

    properties: list[tuple[bytes, bytes]]
    """These are the properties of the main picture, and of its tiles."""
    others: int
    """How many more stand on their own."""
    extras: list[str]
    """The names of the maps that go with it."""
    kinds: dict[int, bytes]
    used: set[int]
    """The items that make the picture, its alpha and its thumbnails."""

    def property(self, name: bytes, start: bytes = b"") -> bytes:
        found = (body for kind, body in self.properties if kind == name and body.startswith(start))
        return next(found, b"")


def read_items(data: bytes) -> Items:
    meta = dict(split(dict(split(data)).get(b"meta", b"")[4:]))
    if b"pitm" not in meta:
        return Items([], 0, [], {}, set())
    main = int.from_bytes(meta[b"pitm"][4:])
    kinds = _kinds(meta[b"iinf"])
    properties = properties_in(meta[b"iprp"])
    links = list(links_in(meta.get(b"iref", bytes(4))))
    tiles = [to for name, item, to in links if (name, item) == (b"dimg", main)]
    parts = {
        to if name == b"dimg" else item
        for name, item, to in links
        if name in (b"dimg", b"auxl", b"thmb")
    }
    extras = ["HDR gain map"] if b"tmap" in kinds.values() else []
    for urn in (
        dict(found).get(b"auxC", b"")[4:].partition(b"\0")[0] for found in properties.values()
    ):
        if urn and not urn.endswith(_ALPHAS):
            known = (name for word, name in _AUXILIARIES.items() if word in urn.lower())
            extras.append(next(known, f"extra image {urn.rpartition(b':')[2].decode('latin-1')!r}"))
    alone = {item for item, kind in kinds.items() if kind in _PICTURES[:-1]} - parts - {main}
    own = [found for item in (main, *tiles[:1]) for found in properties[item]]
    alphas = {
        item
        for item, found in properties.items()
        if dict(found).get(b"auxC", b"").rstrip(b"\0").endswith(_ALPHAS)
    }
    used = {main} | {item for name, item, _ in links if name == b"thmb" or item in alphas}
    used |= {to for name, item, to in links if name == b"dimg" and item in used}
    return Items(own, len(alone), list(dict.fromkeys(extras)), kinds, used)


def extents(iloc: bytes) -> Iterator[tuple[int, bool, int, int]]:
    """Yield each piece of each item: the item, whether it counts from `idat`, its start and its
    end.
    """
    reader = io.BytesIO(iloc[6:])

    def number(size: int) -> int:
        return int.from_bytes(reader.read(size))

    version = iloc[0]
    offset_size, length_size = divmod(iloc[4], 16)
    base_size, index_size = divmod(iloc[5], 16)
    for _ in range(min(number(4 if version > 1 else 2), len(iloc))):
        item = number(4 if version > 1 else 2)
        is_inside = number(2 if version else 0) & 15 == 1
        number(2)
        base = number(base_size)
        for _ in range(min(number(2), len(iloc))):
            number(index_size if version else 0)
            start = base + number(offset_size)
            yield item, is_inside, start, start + number(length_size)


def _kinds(iinf: bytes) -> dict[int, bytes]:
    kinds = {}
    for _, entry in split(iinf[8 if iinf[0] else 6 :]):
        item, kind = struct.unpack_from(">I2x4s" if entry[0] > 2 else ">H2x4s", entry, 4)
        kinds[item] = kind
    return kinds


def links_in(iref: bytes) -> Iterator[tuple[bytes, int, int]]:
    number = "I" if iref[0] else "H"
    for name, body in split(iref[4:]):
        item, count = struct.unpack_from(f">{number}H", body)
        for target in struct.unpack_from(f">{number}H{count}{number}", body)[2:]:
            yield name, item, target


def properties_in(iprp: bytes) -> dict[int, list[tuple[bytes, bytes]]]:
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
