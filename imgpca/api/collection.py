"""Reads many images of one size into a single array."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, find_pictures, is_file, naming, path_of
from imgpca.errors import (
    ImgpcaError,
    LimitError,
    Note,
    SampleError,
    UnreadableFileError,
    collect_warnings,
    option,
)
from imgpca.image.display import opacity
from imgpca.image.limits import MAX_SAMPLES, Limits
from imgpca.image.read_options import ReadOptions
from imgpca.image.resizing import resized
from imgpca.linalg.dataframes import check_finite
from imgpca.support.checks import check_count
from imgpca.support.threads import parallel_map

Images: TypeAlias = ImageLike | Iterable[ImageLike]
_AT_A_TIME = 32
_Kind: TypeAlias = tuple[str, str]


@dataclass(frozen=True)
class Preparation:
    """What is done to each image as it is read."""

    gray: bool = False
    size: tuple[int, int] | None = None
    max_pixels: int | None = None

    def __post_init__(self) -> None:
        if self.size is not None:
            if np.shape(self.size) != (2,):
                raise ValueError(f"size must be (height, width), got {self.size!r}")
            Limits(self.max_pixels).check(*(check_count(side, "size") for side in self.size), 1)  # type: ignore[call-arg]

    def samples_of(self, image: ImageLike) -> NDArray[Any]:
        """Read one image as an array, shape (H, W) or (H, W, C).

        All channels of an array count. A file is laid on black.
        """
        is_array = not (is_file(image) or isinstance(image, Image.Image))
        shape = np.shape(image) if is_array else ()  # type: ignore[arg-type]
        axis = 2 if len(shape) == 3 else None
        with naming(image):
            picture = load(image, ReadOptions(Limits(self.max_pixels), axis, gray=self.gray))
            if picture.gaps:
                raise SampleError("it has missing samples, and PCA needs every value")
        if picture.alpha is not None and picture.alpha.min() != picture.alpha.max():
            seen = picture.samples * (opacity(picture.alpha) / np.float32(255))[:, :, None]
            picture = replace(picture.with_samples(picture.as_samples(seen)), alpha=None)
        if self.size:
            picture = resized(picture, *self.size)
        has_channels = picture.has_channel_axis and (is_array or picture.samples.shape[2] > 1)
        return picture.samples if has_channels else picture.samples[:, :, 0]


@dataclass
class Collection:
    array: NDArray[Any]
    """Shape (N, H, W) or (N, H, W, C)."""
    paths: list[Path | None]
    """The path of each image that came from a file."""
    failures: dict[Path, ImgpcaError] = field(default_factory=dict)
    warnings: list[Note] = field(default_factory=list)


def find_images(images: Images, *, recursive: bool) -> list[ImageLike]:
    """List the images, with each folder replaced by the image files in it."""
    found: list[ImageLike] = []
    is_one = is_file(images) or isinstance(images, Image.Image)
    for image in [images] if is_one else images:  # type: ignore[union-attr]
        if (path := path_of(image)) is None:
            found.append(image)  # type: ignore[arg-type]
        else:
            found += [entry.path for entry in find_pictures([path], recursive=recursive)]
    return found


def read_collection(
    images: Images,
    preparation: Preparation,
    *,
    recursive: bool = False,
    watch: Callable[[int, int], None] | None = None,
) -> Collection:
    """Read the images into one array.

    A file that cannot be read is noted, and left out. `watch` is told how many are read.
    """
    if isinstance(images, np.ndarray):
        if images.ndim not in (3, 4) or images.size == 0 or images.dtype.kind not in "buif":
            raise ValueError(
                "an array of images has numbers in shape (N, H, W) or (N, H, W, C),"
                f" not {images.dtype} in shape {images.shape}"
            )
        if not (preparation.gray or preparation.size or np.ma.is_masked(images)):
            check_finite(images)
            return Collection(np.asarray(images), [None] * len(images))
    sources = find_images(images, recursive=recursive)
    collection = Collection(np.empty(0), [])

    def read(source: ImageLike) -> NDArray[Any] | None:
        path = path_of(source)
        try:
            with collect_warnings() as messages:
                samples = preparation.samples_of(source)
        except ImgpcaError as error:
            if path is None:
                raise
            collection.failures[path] = error
            return None
        collection.warnings += messages
        return samples

    found: list[NDArray[Any]] = []
    kinds: list[_Kind] = []
    for start in range(0, len(sources), _AT_A_TIME):
        some = sources[start : start + _AT_A_TIME]
        for source, samples in zip(some, parallel_map(read, some), strict=True):
            if samples is not None:
                found.append(samples)
                collection.paths.append(path_of(source))
                kinds.append(_kind_of(samples))
        _check_alike(kinds, collection.paths)
        _check_room(len(sources), found)
        if watch:
            watch(start + len(some), len(sources))
    if not found:
        cause = next(
            iter(collection.failures.values()), f"{option('recursive', True)} looks in subfolders"
        )
        raise UnreadableFileError(f"no images could be read; {cause}")
    collection.array = _stacked(found)
    return collection


def _kind_of(samples: NDArray[Any]) -> _Kind:
    """Describe an image's size and its type.

    Grey goes with colour, since a folder of photos often has both.
    """
    height, width, channels = np.atleast_3d(samples).shape
    bands = "" if channels in (1, 3) else f" in {channels} bands"
    return f"{width}×{height}", f"{samples.dtype}{bands}"


def _check_alike(kinds: list[_Kind], paths: list[Path | None]) -> None:
    """Refuse images that differ in size or type.

    The odd one out is named, even if it is the first.
    """
    counts = Counter(kinds)
    if len(counts) > 1:
        [(usual, _)] = counts.most_common(1)
        index, odd = next((n, kind) for n, kind in enumerate(kinds) if kind != usual)
        name = paths[index] or f"image {index}"
        if odd[0] != usual[0]:
            raise SampleError(
                f"it is {odd[0]}, but the others are {usual[0]};"
                f" the option {option('size')} resizes them all",
                name,
            )
        raise SampleError(f"it is {odd[1]}, but the others are {usual[1]}; convert it", name)


def _check_room(count: int, found: list[NDArray[Any]]) -> None:
    if found and count * found[0].size > MAX_SAMPLES:
        raise LimitError(
            f"{count:,} images of {found[0].size:,} samples are over the limit of"
            f" {MAX_SAMPLES:,} in all; shrink them with {option('size')}"
        )


def _stacked(found: list[NDArray[Any]]) -> NDArray[Any]:
    """Stack the images into one array.

    The list is emptied on the way, so that they are not held twice.
    """
    shape = max((samples.shape for samples in found), key=lambda each: each[2:])
    array = np.empty((len(found), *shape), found[0].dtype)
    while found:
        samples = found.pop()
        array[len(found)] = np.atleast_3d(samples) if len(shape) == 3 else samples
    return array
