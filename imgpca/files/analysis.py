"""The public `decompose` and `compare`, on any kind of image argument."""

from imgpca.errors import warn
from imgpca.files.sources import ImageLike, load
from imgpca.image.limits import Limits
from imgpca.image.picture import Picture
from imgpca.metrics import Metrics, measure
from imgpca.reconstruction import Decomposition, decompose_picture
from imgpca.support.checks import check_number


def decompose(
    image: ImageLike,
    *,
    gray: bool = False,
    max_k: int | None = None,
    patch: int | None = None,
    max_pixels: int | None = None,
) -> Decomposition:
    """Eigendecompose the column covariance of each channel; the image's rows are the samples.

    With `patch`, the samples are its square patches of that side instead.
    `max_k` keeps only that many components, which saves time and memory on a large image.
    """
    return decompose_picture(
        load(image, Limits(max_pixels, for_top_k=not patch), gray=gray), max_k, patch
    )


def compare(
    reference: ImageLike,
    test: ImageLike,
    *,
    data_range: float | None = None,
    max_pixels: int | None = None,
) -> Metrics:
    """Measure `test` against `reference`, alpha aside.

    The peak for PSNR and SSIM is `data_range`; by default 255 for uint8, and otherwise the
    reference's maximum less its minimum.
    """
    if data_range is not None:
        check_number(data_range, "data_range")
    limits = Limits(max_pixels)
    return compare_pictures(load(reference, limits), load(test, limits), data_range)


def compare_pictures(reference: Picture, test: Picture, data_range: float | None = None) -> Metrics:
    first, second = reference.samples, test.samples
    if first.shape != second.shape:
        whole = (reference.array(), test.array())
        if whole[0].shape != whole[1].shape:
            raise ValueError(f"the images differ in shape: {whole[0].shape} and {whole[1].shape}")
        # One is a file with alpha, and the other its array, which cannot say so.
        first, second = (array[:, :, :-1] for array in whole)
    elif (reference.alpha is None) != (test.alpha is None):
        warn("only one of the images has alpha, which is not compared")
    if {first.dtype.name, second.dtype.name} == {"uint8", "uint16"}:
        warn(
            f"{first.dtype} samples are compared with {second.dtype} samples as they are, unscaled"
        )
    return measure(first, second, data_range)
