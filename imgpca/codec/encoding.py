"""From a picture and a target to the bytes of a `.pca` file."""

import struct

from imgpca.codec import attachments, top_k
from imgpca.codec.container import Tag, pack
from imgpca.codec.header import Header
from imgpca.codec.levels import Grid, fit_grid
from imgpca.codec.target import Target
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition, decompose_for


class Wrapper:
    """Puts a method's sections into a whole file for one picture."""

    def __init__(self, picture: Picture, grid: Grid, max_error: float | None = None) -> None:
        self._picture = picture
        self._shared = {Tag.GRID: grid.to_bytes(), **attachments.attach(picture)}
        if max_error is not None:
            self._shared[Tag.BOUND] = struct.pack("<d", max_error)

    def wrap(self, method: str, components: int, kept: float, sections: dict[int, bytes]) -> bytes:
        picture = self._picture
        height, width, channels = picture.samples.shape
        flags = (picture.has_channel_axis, picture.alpha is not None, picture.is_rgb)
        dtype, shape = picture.samples.dtype, (height, width, channels)
        header = Header(method, dtype, shape, *flags, components, kept)
        return pack({Tag.HEADER: header.to_bytes(), **self._shared, **sections})


def encode_picture(picture: Picture, target: Target) -> bytes:
    if target.is_top_k:
        return encode_top_k(picture, *decompose_for(picture, target.k, target.variance))
    from imgpca.codec.blocks.promises import keep_promise  # Only this method needs numba.

    grid, bound = fit_grid(picture.samples, target.max_error)
    wrapper = Wrapper(picture, grid, target.max_error)
    return keep_promise(picture.samples, grid, bound, target, wrapper.wrap)


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    grid, _ = fit_grid(picture.samples, None)
    used, kept = decomposition.k_used(k), decomposition.variance_kept(k)
    factors = top_k.encode(decomposition, used, grid)
    return Wrapper(picture, grid).wrap("top-k", used, kept, {Tag.FACTORS: factors})
