"""Tells files apart by their bytes, since names, sizes and dates can all mislead."""

import hashlib
import io
import zlib
from typing import IO, Any

from imgpca.errors import UnreadableFileError
from imgpca.image.metadata.carried import DIGEST_SIZE, Origin

_BLOCK = 1 << 16


class SteadyFile(io.RawIOBase):
    """A file that gives the same bytes each time that they are read, or else an error.

    So its `origin` is that of the very bytes that a decoder saw, even if another program is
    writing the file. It is read only on demand, so that a header can still be refused quickly.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.name = getattr(file, "name", None)
        self._size = file.seek(0, io.SEEK_END)
        self._position = 0
        self._checksums: dict[int, int] = {}

    def origin(self) -> Origin:
        digest = hashlib.blake2b(digest_size=DIGEST_SIZE)
        for start in range(0, self._size, _BLOCK):
            digest.update(self._block(start))
        return Origin(self._size, digest.digest())

    def _block(self, start: int) -> bytes:
        length = min(_BLOCK, self._size - start)
        self._file.seek(start)
        data = self._file.read(length)
        checksum = zlib.crc32(data)
        if len(data) < length or self._checksums.setdefault(start, checksum) != checksum:
            raise UnreadableFileError("it changed while it was read; try again")
        return data

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        skipped = self._position % _BLOCK
        data = self._block(self._position - skipped)[skipped : skipped + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise ValueError(f"negative position {position}")
        self._position = position
        return position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def have_same_bytes(first: IO[bytes], second: IO[bytes]) -> bool:
    """Not by `filecmp`, which remembers its answer for files whose size and date are unchanged."""
    while block := first.read(16 * _BLOCK):
        if block != second.read(len(block)):
            return False
    return not second.read(1)
