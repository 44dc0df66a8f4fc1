"""The alpha section: how opaque each pixel is, stored exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.codec.container.fields import damaged
from imgpca.codec.container.header import Header
from imgpca.codec.container.packing import deflate, inflate_unsigned, to_byte_planes
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.container.tiling import Area
from imgpca.image.arrays.gaps import bits_of
from imgpca.image.picture import Picture


def attach_alpha(picture: Picture) -> dict[int, bytes]:
    sections: dict[int, bytes] = {}
    if picture.alpha is not None:
        # Each row less the one above, on the raw bits, so that it is exact for floats too.
        bits = bits_of(picture.alpha)
        changes = np.diff(bits, axis=0, prepend=np.zeros_like(bits[:1]))
        sections[Tag.ALPHA] = deflate(to_byte_planes(changes))
    return sections


def has_empty_alpha(sections: Sections) -> bool:
    """Tell whether the alpha section is there, but empty.

    To a method whose layout `holds_alpha`, this says that alpha is its last channel.
    """
    return sections.get(Tag.ALPHA) == b""


def read_alpha(sections: Sections, header: Header, area: Area) -> NDArray[Any]:
    height, width, _ = header.shape
    changes = inflate_unsigned(sections[Tag.ALPHA], height * width, header.dtype.itemsize)
    rows, columns = area
    bits = changes.reshape(height, width)[: rows.stop, columns].cumsum(axis=0, dtype=changes.dtype)[
        rows
    ]
    alpha = bits != 0 if header.dtype == bool else bits.view(header.dtype)
    if not np.isfinite(alpha).all():
        raise damaged("alpha is not finite")
    return alpha
