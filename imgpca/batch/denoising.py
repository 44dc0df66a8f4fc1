"""Denoising as the operation of a batch."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from imgpca.api.denoising import DenoiseOptions, denoised
from imgpca.api.loading import load
from imgpca.api.sources import is_image, naming
from imgpca.batch.pool import FileResult, result_of
from imgpca.batch.tasks import Conversion, FileTask
from imgpca.errors import ImgpcaError, collect_warnings, warn
from imgpca.image.picture import Picture
from imgpca.image.privacy import to_be_shown
from imgpca.image.read_options import ReadOptions
from imgpca.image.resizing import with_reframed_metadata
from imgpca.image.writing import encode_image, fitting_suffix
from imgpca.support.streams import Stream

# A trial has a name of its own, or a later run would take it for finished work.
_WHOLE, _TRIAL = "-denoised", "-denoised-region"


@dataclass(frozen=True, kw_only=True, repr=False)
class DenoisedFile(FileResult):
    sigma: list[float]
    is_estimated: bool
    blotchiness: float
    """The whole σ, over that of the finest scale."""
    light_over_dark: float
    """σ in the brightest parts, over that in the darkest."""


@dataclass(frozen=True)
class Denoising(Conversion):
    denoise_options: DenoiseOptions
    read_options: ReadOptions

    def takes(self, path: Path) -> bool:
        return is_image(path) and not path.stem.endswith((_WHOLE, _TRIAL))

    def passed_over(self, path: Path) -> FileResult:
        return result_of(path, "skipped", "already denoised" if is_image(path) else "not an image")

    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        """Return the names that the output may take.

        `a.jpg` gives `a-denoised.png`, or `a.jpg-denoised.png` if that is another file's.
        """
        suffix = ".png"
        with suppress(ImgpcaError), collect_warnings():  # A fault is reported when its turn comes.
            suffix = _suffix_for(self._load(source), source)
        ending = (_TRIAL if self.denoise_options.excerpt.region else _WHOLE) + suffix
        return [mirrored.parent / (start + ending) for start in (mirrored.stem, mirrored.name)]

    def convert(self, task: FileTask, output: Path) -> FileResult:
        with naming(task.source):
            picture = self._load(task.source)
            result, sigma, noise = denoised(picture, self.denoise_options)
            if self.denoise_options.excerpt.region:
                whole = picture.samples.shape[:2]
                area = self.denoise_options.excerpt.area_in(*whole)
                result = with_reframed_metadata(to_be_shown(result), whole, area)
            if rest := picture.metadata.jpeg_rest:
                warn(f"not kept, since the pixels have changed: {', '.join(rest.names)}")
            task.deliver(encode_image(result, output.suffix or _suffix_for(picture, task.path)))
        return DenoisedFile(
            task.path,
            output,
            "ok",
            sigma=sigma.tolist(),
            is_estimated=self.denoise_options.sigma is None,
            blotchiness=noise.blotchiness,
            light_over_dark=float(np.median([line.change for line in noise.lines])),
        )

    def _load(self, source: Path | Stream) -> Picture:
        return load(source, replace(self.read_options, is_stored=True))


def _suffix_for(picture: Picture, source: Path) -> str:
    if source.suffix.lower() == ".npy":
        return ".npy"
    return ".tif" if picture.metadata.tiff else fitting_suffix(picture)
