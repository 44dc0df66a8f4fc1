"""A caller's file object, such as a socket or an upload, as a file that readers can seek in."""

import io
import math
from typing import IO, Any, TypeGuard

_BLOCK = 1 << 16


def is_file_object(thing: object) -> TypeGuard[IO[bytes]]:
    """Tell whether a thing is a file object.

    An array from a scientific library may have a `read` too.
    """
    return hasattr(thing, "read") and not hasattr(thing, "shape")


def check_binary(file: object) -> None:
    if isinstance(file, io.TextIOBase):
        raise TypeError("the file is open for text; open it in binary, with 'rb' or 'wb'")


def peek(file: IO[bytes], count: int) -> bytes:
    """Return the first bytes of a file that is at its start, and stays there."""
    head = file.read(count)
    file.seek(0)
    return head


class SeekableReader(io.RawIOBase):
    """A file to read, made from anything that can give the bytes at a position."""

    _position = 0

    def _length(self) -> int:
        raise NotImplementedError

    def _bytes_at(self, position: int, most: int) -> bytes:
        """Read at least one, unless that is past the end."""
        raise NotImplementedError

    def readinto(self, buffer: Any) -> int:
        data = self._bytes_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        start = self._length() if whence == io.SEEK_END else (0, self._position)[whence]
        if (position := start + offset) < 0:
            raise ValueError(f"negative position {position}")
        self._position = position
        return position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


class _Remembering(SeekableReader):
    """Takes only as much as it is asked for, so a header can be refused before the rest comes."""

    def __init__(self, source: IO[bytes]) -> None:
        self._source: IO[bytes] | None = source
        self._taken = bytearray()
        if isinstance(name := getattr(source, "name", None), str):
            self.name = name  # Some formats are known only by a file that lies beside them.

    def _take_up_to(self, end: float) -> None:
        while self._source is not None and len(self._taken) < end:
            if (block := self._source.read(_BLOCK)) is None:
                raise BlockingIOError("it has no data yet, and does not wait for any")
            self._taken += block
            if not block:
                self._source = None

    def _length(self) -> int:
        self._take_up_to(math.inf)
        return len(self._taken)

    def _bytes_at(self, position: int, most: int) -> bytes:
        self._take_up_to(position + most)
        return bytes(self._taken[position : position + most])


class Stream(io.BufferedReader):
    """What is left of `source`. Messages call it by its `label`."""

    def __init__(self, source: IO[bytes], label: str | None = None) -> None:
        check_binary(source)
        super().__init__(_Remembering(source))
        self.label = label


def write_all(file: IO[bytes], data: bytes) -> None:
    """Write all the data, though an unbuffered file may take only a part at a time."""
    while data and (taken := file.write(data)) is not None:
        data = data[taken:]
