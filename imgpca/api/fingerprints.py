"""Tells files apart by their bytes, since names, sizes and dates can all mislead."""

import hashlib
import io
import zlib
from typing import IO

from imgpca.errors import UnreadableFileError
from imgpca.image.metadata.carried import DIGEST_SIZE, Origin
from imgpca.support.streams import SeekableReader

_BLOCK = 1 << 16


class SteadyFile(SeekableReader):
    """A file that gives the same bytes each time that they are read, or else an error.

    So its `origin` is that of the very bytes that a decoder saw, even if another program is
    writing the file. It is read only on demand, so that a header can still be refused quickly.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.name = getattr(file, "name", None)
        self._size = file.seek(0, io.SEEK_END)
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

    def _length(self) -> int:
        return self._size

    def _bytes_at(self, position: int, most: int) -> bytes:
        if position >= self._size:
            return b""
        skipped = position % _BLOCK
        return self._block(position - skipped)[skipped : skipped + most]


def have_same_bytes(first: IO[bytes], second: IO[bytes]) -> bool:
    """Compare two files byte for byte.

    `filecmp` would remember its answer for files whose size and date are unchanged.
    """
    while block := first.read(16 * _BLOCK):
        if block != second.read(len(block)):
            return False
    return not second.read(1)
