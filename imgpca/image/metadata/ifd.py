"""TIFF's directories of tags, which EXIF uses too, as raw entries.

Pillow and tifffile interpret values and rewrite them. Carrying a tag needs its exact bytes.
"""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import IO, Literal, NamedTuple, TypeAlias

import numpy as np

BYTE, ASCII, SHORT, LONG, RATIONAL, UNDEFINED, DOUBLE, LONG8 = 1, 2, 3, 4, 5, 7, 12, 16
EXIF, GPS, INTEROPERABILITY = 34665, 34853, 40965
_TYPES = {1: "u1", 2: "u1", 3: "u2", 4: "u4", 5: "2u4", 6: "i1", 7: "u1", 8: "i2", 9: "i4"}
_TYPES |= {10: "2i4", 11: "f4", 12: "f8", 13: "u4", 16: "u8", 17: "i8", 18: "u8", 129: "u1"}
_MOST_ENTRIES = 4096
_MOST_SHARED = 1 << 23
_DEEPEST = 2


class Entry(NamedTuple):
    tag: int
    type: int
    data: bytes
    """The values, in the byte order of its file."""
    children: "tuple[Entry, ...] | None" = None
    """The directory that it points to, for EXIF's own."""
    position: int = 0


Directory: TypeAlias = Sequence[Entry]


class Dialect(NamedTuple):
    order: Literal["<", ">"] = "<"
    is_big: bool = False

    @property
    def layouts(self) -> tuple[struct.Struct, struct.Struct, struct.Struct]:
        """The layouts of a directory's count, an entry, and an offset."""
        count, entry, offset = ("Q", "HHQ8s", "Q") if self.is_big else ("H", "HHI4s", "I")
        return (
            struct.Struct(self.order + count),
            struct.Struct(self.order + entry),
            struct.Struct(self.order + offset),
        )

    def numbers(self, entry: Entry) -> list[float]:
        """Return an entry's numbers. A fraction gives two."""
        values: list[float] = np.frombuffer(entry.data, self._element(entry.type)).tolist()
        return values

    def entry(self, tag: int, kind: int, values: Sequence[float]) -> Entry:
        return Entry(tag, kind, np.array(values, self._element(kind)).tobytes())

    def adopt(self, entry: Entry, source: "Dialect") -> Entry:
        """Convert an entry of another file to this one's byte order."""
        data = np.frombuffer(entry.data, source._element(entry.type)).astype(
            self._element(entry.type)
        )
        children = entry.children and tuple(self.adopt(child, source) for child in entry.children)
        return Entry(entry.tag, entry.type, data.tobytes(), children)

    def _element(self, kind: int) -> str:
        return self.order + _TYPES[kind][-2:]


def find(directory: Directory, tag: int) -> Entry | None:
    return next((entry for entry in directory if entry.tag == tag), None)


def values(directory: Directory, parent: int = 0) -> Iterator[tuple[int, int, bytes]]:
    """Yield the parent's tag, the tag and the data of each entry, at any depth."""
    for entry in directory:
        if entry.children is None:
            yield parent, entry.tag, entry.data
        else:
            yield from values(entry.children, entry.tag)


def text_entry(tag: int, text: str) -> Entry:
    return Entry(tag, ASCII, text.encode() + b"\0")


class Reader:
    """Raises `ValueError` where a directory is damaged. A damaged entry is listed in `skipped`."""

    def __init__(self, file: IO[bytes] | bytes) -> None:
        self._file = io.BytesIO(file) if isinstance(file, bytes) else file
        self._size = self._file.seek(0, io.SEEK_END)
        self._allowance = 2 * self._size + _MOST_SHARED  # Entries may point at the same bytes.
        self.skipped: list[int] = []
        self.subdirectories: list[int] = []
        self.ranges: list[tuple[int, int]] = []
        """All that it has read."""
        mark = self._take(0, 4)
        if mark not in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"):
            raise ValueError("it has no TIFF header")
        self.dialect = Dialect("<" if mark[:2] == b"II" else ">", b"+" in mark)
        offset = self.dialect.layouts[2]
        self.first: int = offset.unpack(self._take(offset.size, offset.size))[0]

    def _take(self, position: int, size: int) -> bytes:
        if position + size > self._size:
            raise ValueError("a tag lies past the end")
        self.ranges.append((position, position + size))
        self._file.seek(position)
        return self._file.read(size)

    def directory(self, position: int, depth: int = 0) -> list[Entry]:
        count, layout, _ = self.dialect.layouts
        entries = []
        table = self._take(position + count.size, self._count(position) * layout.size)
        self._spend(len(table))
        for index, (tag, *fields) in enumerate(layout.iter_unpack(table)):
            try:
                entry = self._entry(tag, *fields, depth)  # type: ignore[call-arg]
            except (ValueError, KeyError, IndexError):
                self.skipped.append(tag)
            else:
                entries.append(entry._replace(position=position + count.size + index * layout.size))
        return entries

    def _spend(self, size: int) -> None:
        self._allowance -= size
        if self._allowance < 0:
            raise ValueError("the tags are too large")

    def _count(self, position: int) -> int:
        count = self.dialect.layouts[0]
        [entries] = count.unpack(self._take(position, count.size))
        if entries > _MOST_ENTRIES:
            raise ValueError("a directory is too long")
        return int(entries)

    def _entry(self, tag: int, kind: int, count: int, value: bytes, depth: int) -> Entry:
        size = count * np.dtype(_TYPES[kind]).itemsize
        if size > len(value):
            value = self._take(self.dialect.layouts[2].unpack(value)[0], size)
            self._spend(size)
        entry = Entry(tag, kind, value[:size])
        if tag not in (EXIF, GPS, INTEROPERABILITY):
            return entry
        if depth == _DEEPEST or kind not in (LONG, 13, 16, 18):
            raise ValueError("it points to no directory")
        position = int(self.dialect.numbers(entry)[0])
        self.subdirectories.append(position)
        return entry._replace(children=tuple(self.directory(position, depth + 1)))

    def link_position(self, position: int) -> int:
        """Find where the directory at `position` says which is the next."""
        count, entry, _ = self.dialect.layouts
        return position + count.size + self._count(position) * entry.size

    def chain(self, most: int) -> list[list[Entry]]:
        """Return the first `most` directories, or all if there are fewer."""
        offset = self.dialect.layouts[2]
        position = self.first
        found: list[list[Entry]] = []
        while position and len(found) < most:
            found.append(self.directory(position))
            [position] = offset.unpack(self._take(self.link_position(position), offset.size))
        return found


def new_file(dialect: Dialect, directories: Sequence[Directory]) -> bytes:
    """Make a TIFF of tags alone, as EXIF is."""
    mark = {"<": b"II", ">": b"MM"}[dialect.order]
    version = (43, 8, 0, 0, 0, 0, 0) if dialect.is_big else (42, 0, 0)
    file = io.BytesIO(mark + np.array(version, dialect.order + "u2").tobytes())
    relink(file, dialect, directories)
    return file.getvalue()


def amend(data: bytes, entries: Directory) -> bytes:
    """Put entries into the first directory, which is written anew at the end. No value moves."""
    reader = Reader(data)
    count, layout, offset = reader.dialect.layouts
    rows = {
        e.tag: data[e.position : e.position + layout.size] for e in reader.directory(reader.first)
    }
    link = data[reader.link_position(reader.first) :][: offset.size].ljust(offset.size, b"\0")
    file = io.BytesIO(data)
    rows |= {entry.tag: _row(file, reader.dialect, entry) for entry in entries}
    table = count.pack(len(rows)) + b"".join(rows[tag] for tag in sorted(rows)) + link
    start = place(file, table)
    file.seek(offset.size)
    file.write(offset.pack(start))
    return file.getvalue()


def relink(file: IO[bytes], dialect: Dialect, directories: Sequence[Directory]) -> None:
    """Append directories, and make them the file's only ones."""
    offset = dialect.layouts[2]
    link = offset.size
    for directory in directories:
        start = _append(file, dialect, directory)
        end = file.tell()
        file.seek(link)
        file.write(offset.pack(start))
        link = end - offset.size


def place(file: IO[bytes], data: bytes) -> int:
    """Append data, and return where it starts."""
    file.write(bytes(file.seek(0, io.SEEK_END) % 2))  # Offsets must be even.
    start = file.tell()
    file.write(data)
    return start


def _append(file: IO[bytes], dialect: Dialect, directory: Directory) -> int:
    count, _, offset = dialect.layouts
    rows = [_row(file, dialect, entry) for entry in sorted(directory, key=lambda e: e.tag)]
    return place(file, count.pack(len(rows)) + b"".join(rows) + offset.pack(0))


def _row(file: IO[bytes], dialect: Dialect, entry: Entry) -> bytes:
    """Make an entry's row in its directory. What does not fit there is appended to the file."""
    _, layout, offset = dialect.layouts
    kind = entry.type
    data = entry.data
    if entry.children is not None:
        kind = LONG8 if dialect.is_big else LONG
        data = offset.pack(_append(file, dialect, entry.children))
    value = data if len(data) <= offset.size else offset.pack(place(file, data))
    return layout.pack(entry.tag, kind, len(data) // np.dtype(_TYPES[kind]).itemsize, value)
