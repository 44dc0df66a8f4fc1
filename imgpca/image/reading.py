"""Tells an image file's format from its first bytes, and reads it."""

import io
import logging
import re
from dataclasses import replace
from typing import IO

from PIL import Image

from imgpca.errors import (
    DamagedFileError,
    ImgpcaError,
    LimitError,
    UnreadableFileError,
    UnsupportedFileError,
    collect_warnings,
)
from imgpca.image.formats import HEAD_SIZE, format_of, unsupported_kind, why_unsupported
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.image.read_options import MalformedError, ReadOptions
from imgpca.image.turning import turned_upright
from imgpca.support.streams import peek

# The decoders tell a kind that they lack from damage only by their words.
_LACKS = re.compile(
    r"unsupported|not supported|not implemented|cannot handle|requires the|reformat failed", re.I
)

# Without a handler, Python would print these decoders' remarks on sound files.
for _name in ("imagecodecs", "tifffile"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class _StopReadingError(ImgpcaError):
    """Ends a reading early, as StopIteration ends a loop. It reports no fault."""


class _CheckThenStop(Limits):
    """Every reader checks its size before it decodes. This then stops it, so no pixel is read."""

    def check(self, height: int, width: int, channels: int) -> None:
        super().check(height, width, channels)
        if height * width > 1:
            raise _StopReadingError


def check_stated_size(head: bytes, read_options: ReadOptions) -> None:
    """Refuse a file by its first bytes alone, if they state a size that is past the limits."""
    try:
        with collect_warnings():
            if form := format_of(head):
                form.read(
                    io.BytesIO(head),
                    replace(read_options, limits=_CheckThenStop(**vars(read_options.limits))),
                )
    except LimitError:
        raise
    except _StopReadingError:
        return
    except Exception:  # It is cut short, of course. What else is wrong, the whole file will show.
        return


def read_image_file(file: IO[bytes], read_options: ReadOptions) -> Picture:
    head = peek(file, HEAD_SIZE)
    form = format_of(head)
    if form is None:
        if kind := unsupported_kind(file):
            raise UnsupportedFileError(why_unsupported(kind))
        raise UnreadableFileError("not an image in a known format" if head else "the file is empty")
    try:
        read = form.read(file, read_options)
        picture = turned_upright(read)
    except (ImgpcaError, MemoryError, Warning):
        raise
    except Image.DecompressionBombError as error:
        raise LimitError(f"Pillow's own MAX_IMAGE_PIXELS refuses it: {error}") from error
    except Exception as error:  # Each decoder has its own exceptions, and lets others slip.
        if isinstance(error, NotImplementedError) or _LACKS.search(str(error)):
            raise UnsupportedFileError(
                f"this kind of {form.name} is not supported: {error}"
            ) from error
        # A decoder's own words name its insides, and help nobody but a programmer.
        cause = error if isinstance(error, MalformedError) else "it is cut short or corrupt"
        raise DamagedFileError(f"damaged {form.name} file: {cause}") from error
    left_over = read.ledger.left_over(file) if read_options.is_stored else ()
    return replace(picture, losses=(*picture.losses, *left_over))
