"""From a picture and a target to the bytes of a `.pca` file."""

from imgpca.codec import top_k
from imgpca.codec.container.envelope import Envelope
from imgpca.codec.container.grid import fit_grid
from imgpca.codec.methods import METHODS, TOP_K
from imgpca.codec.request import Request
from imgpca.codec.target import Target
from imgpca.image.picture import Picture
from imgpca.reconstruction import Decomposition


def encode_picture(picture: Picture, target: Target) -> bytes:
    """The smallest file from the methods that suit the request."""
    grid, bound = fit_grid(picture.samples, target.max_error)
    request = Request(picture, target, grid, bound, Envelope(picture, grid, target.max_error))
    files = (
        request.envelope.seal(method.number, *method.coding.encode(request))
        for method in METHODS
        if method.coding.suits(request)
    )
    return min(files, key=len)


def encode_top_k(picture: Picture, decomposition: Decomposition, k: int) -> bytes:
    """For a decomposition that is already made."""
    grid, _ = fit_grid(picture.samples, None)
    return Envelope(picture, grid).seal(TOP_K.number, *top_k.store(decomposition, k, grid))
