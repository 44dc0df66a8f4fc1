"""ImageJ's two tags of notes: display ranges, colour tables, slices' labels, regions and text."""

import struct
from contextlib import suppress
from typing import Any

from imgpca.image.metadata import ifd

COUNTS_TAG, NOTES_TAG = TAGS = (50838, 50839)


def notes_in(page: ifd.Directory, dialect: ifd.Dialect) -> dict[str, Any]:
    """Return the notes under tifffile's names, such as "Ranges". Damaged ones count as none."""
    counts, notes = (ifd.find(page, tag) for tag in TAGS)
    if counts and notes:
        from tifffile.tifffile import imagej_metadata

        with suppress(ValueError, IndexError, struct.error):
            order: Any = ">" if notes.data.startswith(b"IJIJ") else "<"
            return imagej_metadata(notes.data, list(map(int, dialect.numbers(counts))), order)
    return {}


def entries_of(notes: dict[str, Any], dialect: ifd.Dialect) -> list[ifd.Entry]:
    if not notes:
        return []
    from tifffile import imagej_metadata_tag

    found: Any = imagej_metadata_tag(notes, dialect.order)
    data, counts = (value for _, _, _, value, _ in found)
    return [ifd.Entry(COUNTS_TAG, ifd.LONG, counts), ifd.Entry(NOTES_TAG, ifd.BYTE, data)]
