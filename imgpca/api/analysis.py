"""The public `decompose`, `decompose_bands` and `compare`, on any kind of image argument."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from imgpca.api.comparing import compare_pictures
from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, naming
from imgpca.bands import BandDecomposition, check_scaling, cube_of, fit_bands
from imgpca.image.limits import Limits, pca_limits
from imgpca.image.read_options import ReadOptions
from imgpca.metrics import Metrics
from imgpca.reconstruction import Decomposition, decompose_picture
from imgpca.support.checks import check_number


def decompose(
    image: ImageLike,
    *,
    gray: bool = False,
    max_k: int | None = None,
    patch: int | None = None,
    center: bool = True,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Decomposition:
    """Find an image's principal components, with its rows as the samples.

    Each channel is a matrix, and gets the eigenvectors of its own column covariance.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    gray : bool
        Convert to grey first.
    max_k : int, optional
        Find only this many components, which saves time and memory on a large image.
    patch : int, optional
        Take square patches of this side as the samples, in place of the image's rows.
    center : bool
        With False, the mean is not subtracted, which gives the plain truncated SVD.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    decomposition : Decomposition
        It rebuilds the image from any number of components.

    Examples
    --------
    >>> decomposition = imgpca.decompose("images/camera.png")
    >>> decomposition.k_for_variance(0.95)
    22
    >>> decomposition.reconstruct(22).shape
    (512, 512)
    """
    read_options = ReadOptions(pca_limits(max_pixels, patch), channel_axis, nodata, gray)
    decomposition = decompose_picture(load(image, read_options), max_k, patch, center=center)
    return replace(decomposition, _read=partial(load, read_options=read_options))


def decompose_bands(
    image: ImageLike,
    *,
    k: int | None = None,
    standardize: bool = False,
    mnf: bool = False,
    exclude: Iterable[int] = (),
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> BandDecomposition:
    """Find the principal components of an image's bands, with its pixels as the samples.

    A pixel that is missing in any band, or is fully transparent, is left out of the fit. The image
    is not copied, so do not change it while you use the result. An array has no alpha here: each of
    its channels is a band.

    Parameters
    ----------
    image : file, PIL image or array
        An array has shape (H, W), (H, W, C) or any other. It is never changed.
    k : int, optional
        Keep only the first k components. By default, one for each band.
    standardize : bool
        Divide each band by its standard deviation first. This suits bands in different units.
    mnf : bool
        Divide each band by its noise first, which orders the components by signal to noise. This is
        the minimum noise fraction transform. `pca.scale` then holds each band's noise.
    exclude : iterable of int
        Bands to leave out, counted from 0.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    bands : BandDecomposition

    Examples
    --------
    >>> bands = imgpca.decompose_bands("images/astronaut.png", k=2)
    >>> bands.scores.shape, bands.pca.components.shape
    ((512, 512, 2), (2, 3))
    """
    check_scaling(standardize, mnf)
    with naming(image):
        picture = load(image, ReadOptions(Limits(max_pixels), channel_axis, nodata, is_cube=True))
        return fit_bands(cube_of(picture, exclude), k, standardize, mnf)


def compare(
    reference: ImageLike,
    test: ImageLike,
    *,
    data_range: float | None = None,
    channel_axis: int | None = None,
    nodata: float | None = None,
    max_pixels: int | None = None,
) -> Metrics:
    """Measure how far one image is from another. Only equal images are exact.

    Alpha counts as one more channel where it differs. A sample that is missing in both images does
    not count, and one that is missing in only one is off by the whole range. Images on two scales,
    such as 0 to 255 and 0 to 1, are refused.

    Parameters
    ----------
    reference, test : file, PIL image or array
        The original, and the image to judge. They must have the same shape.
    data_range : float, optional
        The peak value for PSNR and SSIM. By default it is 255 for uint8. It is 1, 255 or 65,535 if
        the reference lies between 0 and that and spans at least half of it, and else its range.
    channel_axis : int, optional
        The axis of an array's bands. With it, no channel is taken for alpha.
    nodata : float, optional
        A value that means missing, as NaN, infinities and masked entries always do.
    max_pixels : int, optional
        Accept an image of up to this many pixels. The default is 179 million.

    Returns
    -------
    metrics : Metrics

    Examples
    --------
    >>> black = np.zeros((16, 16), np.uint8)
    >>> metrics = imgpca.compare(black, black + 2)
    >>> metrics.mse, round(metrics.psnr, 1)
    (4.0, 42.1)
    """
    if data_range is not None:
        check_number(data_range, "data_range")
    read_options = ReadOptions(Limits(max_pixels), channel_axis, nodata)
    return compare_pictures(load(reference, read_options), load(test, read_options), data_range)
