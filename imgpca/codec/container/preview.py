"""The preview section: a small `.pca` file of the same picture."""

from imgpca.codec.container.fields import damaged
from imgpca.codec.container.header import Header, read_header
from imgpca.codec.container.sections import Sections, Tag, unpack

_LONGEST_SIDE = 1024


def read_preview(sections: Sections) -> tuple[Sections, Header]:
    """Its sections and its header. It must be of the same kind as the picture, and no larger."""
    whole = read_header(sections[Tag.HEADER])
    inner = unpack(sections[Tag.PREVIEW])
    small = read_header(inner[Tag.HEADER])
    kinds = {(each.dtype, each.shape[2], each.has_alpha) for each in (whole, small)}
    sides = zip(small.shape[:2], whole.shape[:2], strict=True)
    if len(kinds) > 1 or any(side > min(most, _LONGEST_SIDE) for side, most in sides):
        raise damaged("the preview is not of this picture")
    return inner, small
