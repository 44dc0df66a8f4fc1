"""A reader's account of a file. What it did not take in is a loss, whatever that is."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import IO

from imgpca.image.picture import Loss, Lost

_MOST_NAMED = 8
_BLOCK = 1 << 20
_PADDING = b"\0\xff \t\r\n"


class Ledger:
    def __init__(self) -> None:
        self._taken: list[tuple[int, int]] = []
        self._named: list[tuple[int, int, str]] = []
        self.noted: list[Loss] = []
        """What no range of bytes can show."""

    def loses(self, how: str, kind: Lost = Lost.MEANING) -> None:
        self.noted.append(Loss(how, kind))

    def drops(self, what: str) -> None:
        self.loses(f"not kept: its {what}", Lost.METADATA)

    def changes_samples(self, how: str) -> None:
        self.loses(how, Lost.SAMPLES)

    def skips_pictures(self, how: str) -> None:
        self.loses(how, Lost.PICTURES)

    def reads_one_of(self, count: int, things: str = "frames") -> None:
        if count > 1:
            self.skips_pictures(f"only the first of its {count} {things} is read")

    def take(self, start: int, end: int) -> None:
        """Account for these bytes: as pixels, as metadata that is carried, or as what can be
        made again.
        """
        self._taken.append((start, end))

    def leave(self, start: int, end: int, name: str) -> None:
        """Name these bytes as left out. Bytes that are not taken are left in any case."""
        self._named.append((start, end, name))

    def take_if(self, is_kept: object, start: int, end: int, name: str) -> None:
        return self.take(start, end) if is_kept else self.leave(start, end, name)

    def gaps(self, size: int) -> Iterator[tuple[int, int]]:
        """Yield the ranges that are neither taken nor named."""
        position = 0
        for start, end in sorted([*self._taken, *(each[:2] for each in self._named), (size, size)]):
            if min(start, size) > position:
                yield position, min(start, size)
            position = max(position, end)

    def left_over(self, file: IO[bytes]) -> Iterator[Loss]:
        size = file.seek(0, io.SEEK_END)
        left: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for start, end, name in self._named:
            has_room = len(left) < _MOST_NAMED or f"its {name}" in left
            left[f"its {name}" if has_room else "further parts"].append((start, min(end, size)))
        for start, end in self.gaps(size):
            if not _is_padding(file, start, end):
                name = "data after the picture" if end == size else "data that nothing refers to"
                left[name].append((start, end))
        for name, ranges in left.items():
            total = sum(end - start for start, end in ranges)
            place = min(ranges)[0]
            yield Loss(f"not kept: {name} ({total:,} bytes, from byte {place:,})")


def _is_padding(file: IO[bytes], start: int, end: int) -> bool:
    file.seek(start)
    blocks = (file.read(min(_BLOCK, end - at)) for at in range(start, end, _BLOCK))
    return all(map(is_padding, blocks))


def is_padding(data: bytes) -> bool:
    """Tell whether these bytes are one filler over and over, or a few such as a line's end."""
    runs = data.strip(b"\0\r\n")
    return not runs.strip(_PADDING) and (len(runs) <= 8 or not runs.strip(runs[:1]))
