"""What the table of formats knows of each one."""

from collections.abc import Callable
from typing import IO, NamedTuple

from imgpca.errors import warn
from imgpca.image.metadata.carried import Kind, Metadata
from imgpca.image.picture import Picture
from imgpca.image.read_options import Read, ReadOptions


class Saving(NamedTuple):
    suffix: str
    quality: float | None = None
    """From 1 to 100, for the formats that can be lossy."""
    most_bytes: int | None = None
    """Without a quality, a JPEG takes the highest that fits in this."""
    expects_loss: bool = True
    """Whoever names a lossy format needs no warning of it."""
    orientation: int = 1
    """How a reader must turn the samples. The picture's EXIF and XMP say so already."""

    def warn_of_loss(self, name: str) -> None:
        if not self.expects_loss:
            warn(f"{name} is lossy, so the saved pixels differ a little")


class Format(NamedTuple):
    name: str
    signature: bytes
    """A regular expression for its first bytes."""
    suffixes: tuple[str, ...]
    read: Callable[[IO[bytes], ReadOptions], Read]
    write: Callable[[Picture, Saving], bytes] | None = None
    holds: Kind = Kind.NOTHING
    """What `write` keeps. Anything else that a picture carries is named in a warning."""
    has_grey: bool = True
    """Otherwise `write` stores grey as RGB."""
    rewrap: Callable[[bytes, Metadata], bytes] | None = None
    """A file's coded pixels, with only its colour information and this metadata's EXIF and DPI."""
