"""The rule for readers: what a file holds is carried, named in a warning, or refused."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from numpy.typing import NDArray

from imgpca.errors import UnsupportedFileError
from imgpca.image.ledger import Ledger
from imgpca.image.limits import Limits
from imgpca.image.metadata import exif, places
from imgpca.image.metadata.carried import Metadata
from imgpca.image.picture import Loss, Palette, Picture, from_array
from imgpca.image.turning import upright


class MalformedError(ValueError):
    """A reader's own account of what is wrong with a file."""


@dataclass(frozen=True)
class Intake:
    """Why a file is read. Its reader enters in the `ledger` each byte that it takes in."""

    limits: Limits
    channel_axis: int | None = None
    nodata: float | None = None
    gray: bool = False
    _: KW_ONLY
    is_stored: bool = False
    """The picture will stand in for its file, so metadata matters too."""
    is_exact: bool = False
    """Something is promised of every sample."""
    fills_gaps: bool = True
    """Otherwise a large array's missing samples stay in place, and a file's mask is read."""
    losses: list[Loss] = field(default_factory=list, init=False)
    ledger: Ledger = field(default_factory=Ledger, init=False)
    """Each copy of an intake starts both anew."""

    def loses(self, how: str) -> None:
        self.losses.append(Loss(how))

    def drops(self, what: str) -> None:
        """For what the ledger cannot show, since it is a meaning and not a range of bytes."""
        if self.is_stored:
            self.loses(f"not kept: its {what}")

    def loses_pixels(self, how: str) -> None:
        if self.is_exact:
            raise UnsupportedFileError(
                f"it cannot be stored losslessly or within a bound, because {how}"
            )
        self.losses.append(Loss(how, is_of_samples=True))

    def reads_one_of(self, count: int, things: str = "frames") -> None:
        if count > 1:
            self.loses_pixels(f"only the first of its {count} {things} is read")


def settle(
    metadata: Metadata, intake: Intake, size: tuple[int, ...], orientation: int | None = None
) -> tuple[int, Metadata]:
    """The orientation, unless the format has its own, and the metadata of the upright picture."""
    stated = None
    tags = metadata.exif.removeprefix(exif.PREFIX)
    dpi = metadata.dpi
    try:
        if tags:
            stated, tags = exif.take_orientation(tags)
            dpi = dpi or exif.dpi_in(tags)
    except ValueError:
        intake.loses("its EXIF is damaged, and is ignored")
        tags = b""
    in_xmp, xmp = exif.take_xmp_orientation(metadata.xmp)
    orientation = orientation or stated or in_xmp or 1
    if dpi and not all(1e-6 < value < 4e9 for value in dpi):
        dpi = None
    metadata = replace(metadata, exif=tags, xmp=xmp, dpi=dpi)
    if orientation != 1:
        metadata = replace(places.turned(metadata, orientation, size), orientation=orientation)
        if unmoved := places.immovable_in(metadata):
            intake.drops(f"{unmoved}, in that the picture is turned upright and they are not")
    return orientation, metadata


def upright_picture(
    pixels: NDArray[Any] | Palette,
    metadata: Metadata,
    intake: Intake,
    orientation: int | None = None,
) -> Picture:
    """For grey or RGB pixels, perhaps with alpha."""
    size = (pixels.indices if isinstance(pixels, Palette) else pixels).shape
    orientation, metadata = settle(metadata, intake, size, orientation)
    palette = None
    if isinstance(pixels, Palette):
        palette = pixels._replace(indices=upright(pixels.indices, orientation))
        array = palette.expand()
    else:
        array = upright(pixels, orientation)
    has_alpha = array.ndim == 3 and array.shape[2] in (2, 4)
    return replace(from_array(array, metadata, has_alpha=has_alpha), palette=palette)
