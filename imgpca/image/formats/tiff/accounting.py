"""Which bytes of a TIFF its directories lead to. Anything else in it is left over."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import IO, Any

from imgpca.image.formats.tiff import tags
from imgpca.image.ledger import Ledger, is_padding
from imgpca.image.metadata import ifd

_GDAL_LAYOUT = re.compile(rb"GDAL_STRUCTURAL_METADATA_SIZE=(\d{6}) bytes\n")
_WIDTH_TAG = 256
_LONGEST_SPARE = 4096


def account(file: IO[bytes], tiff: Any, unlisted: Any, ledger: Ledger) -> None:
    """Enter all of a TIFF's known bytes in the ledger.

    `unlisted` is the series, if its later pages have no tags.
    """
    reader = ifd.Reader(file)
    ledger.take(0, 16 if reader.dialect.is_big else 8)
    file.seek(start := 16 if reader.dialect.is_big else 8)
    rim = 0
    if layout := _GDAL_LAYOUT.match(file.read(64)):  # It puts four bytes around each tile.
        ledger.take(start, start + layout.end() + int(layout[1]))
        rim = 4
    for page in _all_pages(tiff):
        _read_whole(reader, page.offset)
        for offset, length in zip(page.dataoffsets, page.databytecounts, strict=False):
            if length:
                ledger.take(offset - rim, offset + length + rim)
    if unlisted is not None:
        ledger.take(unlisted.dataoffset, unlisted.dataoffset + unlisted.nbytes)
    for each in reader.ranges:
        ledger.take(*each)
    _take_old_copies(file, ledger, reader.directory(reader.first))


def _all_pages(tiff: Any) -> Iterator[Any]:
    for page in (each.aspage() for each in tiff.pages):
        yield page
        yield from page.pages or ()


def _read_whole(reader: ifd.Reader, position: int) -> list[ifd.Entry]:
    entries = reader.directory(position)
    for table in [position, *reader.subdirectories]:
        with suppress(ValueError):  # A damaged one has been named.
            link = reader.link_position(table)
            reader.ranges.append((link, link + reader.dialect.layouts[2].size))
    reader.subdirectories.clear()
    return entries


def _take_old_copies(file: IO[bytes], ledger: Ledger, present: list[ifd.Entry]) -> None:
    """Account for the old copies of a directory.

    libtiff writes a changed directory anew, and leaves the old one where it was.

    tifffile leaves spare copies of values. Neither is a loss if it says nothing new.
    """
    known = {(entry.tag, entry.data) for entry in present}
    values = sorted((data for _, data in known if len(data) > 4), key=len, reverse=True)
    for start, end in list(ledger.gaps(file.seek(0, io.SEEK_END))):
        file.seek(start)
        spare = file.read(min(end - start, _LONGEST_SPARE))
        if is_padding(reduce(lambda rest, value: rest.replace(value, b""), values, spare)):
            ledger.take(start, start + len(spare))
            continue
        reader = ifd.Reader(file)
        with suppress(ValueError):
            old = _read_whole(reader, start + start % 2)
            if ifd.find(old, _WIDTH_TAG) and all(
                (e.tag, e.data) in known for e in tags.carried(old)
            ):
                for each in reader.ranges:
                    ledger.take(*each)
