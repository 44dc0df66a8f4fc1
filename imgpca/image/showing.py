"""A picture that is made to be shown holds nothing that cannot be seen in it."""

from dataclasses import replace

import numpy as np

from imgpca.image.metadata.showing import for_showing
from imgpca.image.picture import Picture, with_missing


def to_be_shown(picture: Picture) -> Picture:
    return replace(without_hidden_samples(picture), metadata=for_showing(picture.metadata))


def without_hidden_samples(picture: Picture) -> Picture:
    """Put one value under all its clear pixels, and one under its mask. Itself if that is so."""
    if picture.hides_colours:
        assert picture.alpha is not None
        picture = picture.with_samples(picture.samples * (picture.alpha[:, :, None] != 0))
    gaps = picture.gaps
    if gaps and gaps.is_masked and (gaps.labels[mask := gaps.mask(picture.nodata)] != 1).any():
        samples = np.where(mask, gaps.values[0], gaps.put_into(picture.samples))
        bare = replace(picture.with_samples(samples), gaps=None)
        picture = with_missing(bare, picture.nodata, masked=mask)
    return picture
