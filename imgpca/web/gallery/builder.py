"""A whole gallery: which images, their pages, the index and the tables of figures."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, find_pictures, name_of, naming, path_of
from imgpca.archiving import earlier_versions
from imgpca.errors import ImgpcaError, UnreadableFileError, noting_warnings, option
from imgpca.figures.study import PREVIEW_SIDE, study_of
from imgpca.image.arrays.filling import fill_smoothly
from imgpca.image.display import channels_shown
from imgpca.image.picture import Picture, from_bands
from imgpca.image.writing import encode_image
from imgpca.reconstruction import decompose_picture
from imgpca.support.output import make_folder, no_more_open_than, write_file
from imgpca.support.scheduling import Job, within_memory
from imgpca.web.gallery.index import TOP_FILES, Options, Outcome, link_neighbours, site_texts
from imgpca.web.gallery.page import write_page
from imgpca.web.staging import SiteFolder, is_site

_PAGES = "pages"
_SAMPLES_AT_ONCE = 20_000_000  # About a gigabyte: 17 Kodak photos, or one large photo alone.


class Site:
    def __init__(
        self, images: Iterable[ImageLike], folder: Path, *, recursive: bool, force: bool
    ) -> None:
        self._folder = folder
        self.index = folder / "index.html"
        self._site = SiteFolder(folder, "gallery", TOP_FILES, force=force)
        self.outcomes = self._find(images, recursive)
        if not self.outcomes:
            raise UnreadableFileError(
                f"no images were found; {option('recursive', True)} looks in subfolders"
            )

    def _find(self, images: Iterable[ImageLike], recursive: bool) -> list[Outcome]:
        own_pages = (self._folder / _PAGES).resolve()

        def is_left_out(folder: Path) -> bool:
            is_gallery = folder.name == _PAGES and (
                folder.resolve() == own_pages or is_site(folder.parent, "gallery")
            )
            return is_gallery or earlier_versions.is_their_folder(folder)

        outcomes = []
        for number, image in enumerate(images, 1):
            if (path := path_of(image)) is None:
                outcomes.append(Outcome(name_of(image) or f"image {number}", image))
                continue
            for entry in find_pictures([path], recursive=recursive, avoid=is_left_out):
                outcomes.append(Outcome(entry.relative.as_posix(), entry.path))
        _tell_apart(outcomes)
        return outcomes

    def build(self, options: Options) -> Iterator[Outcome]:
        """Yields each image in turn. Nothing in the folder changes until all of them are done."""
        with self._site.staged() as stage:
            pages = (
                self._plan_page(stage, number, outcome, options)
                for number, outcome in enumerate(self.outcomes, 1)
            )
            # Closed first, so that no page is still being written when the stage is removed.
            with closing(within_memory(pages, len(self.outcomes), _SAMPLES_AT_ONCE)) as outcomes:
                for outcome in outcomes:
                    if (
                        outcome.error
                        and outcome is self.outcomes[-1]
                        and all(o.error for o in self.outcomes)
                    ):
                        raise outcome.error
                    yield outcome
            link_neighbours(stage, self.outcomes)
            with no_more_open_than(each.source for each in self.outcomes if not each.error):
                for place, text in site_texts(self.outcomes, options).items():
                    write_file(stage / place, text.encode())

    def _plan_page(
        self, stage: Path, number: int, outcome: Outcome, options: Options
    ) -> Job[Outcome]:
        """It reads the image, which tells how much memory the rest will take."""
        try:
            with naming(outcome.source), noting_warnings() as messages:
                picture = load(outcome.source, options.read_options, with_origin=True)
        except ImgpcaError as error:
            outcome.error = error
            return Job(0, lambda: outcome)
        outcome.warnings = [note.cause for note in messages]
        # Folder names are plain ASCII, so no link needs escaping, whatever the image is called.
        slug = re.sub(r"[^a-z0-9]+", "-", Path(outcome.name).stem.lower())[:40]
        outcome.place = f"{_PAGES}/" + f"{number}-{slug.strip('-')}".strip("-")
        make = partial(_make_page, picture, stage / outcome.place, outcome, options)
        return Job(picture.samples.size, make)


def _make_page(picture: Picture, folder: Path, outcome: Outcome, options: Options) -> Outcome:
    wholes: dict[int, NDArray[Any]] = {}

    def keep(k: int, whole: Picture) -> None:
        if max(whole.samples.shape[:2]) > PREVIEW_SIDE:
            wholes[k] = whole.samples[:, :, channels_shown(whole)]

    try:
        with naming(outcome.source):
            picture = _without_hidden_colours(picture)
            decomposition = decompose_picture(picture, None, options.patch)
            study = study_of(picture, decomposition, options.ks, picture.visible, keep)
    except ImgpcaError as error:
        outcome.error = error
        return outcome
    outcome.summary = study.summary
    outcome.note = study.view.note
    outcome.samples = picture.samples.size
    outcome.last_saving_k = study.last_saving_k
    outcome.peak = None if picture.samples.dtype == np.uint8 else study.peak
    outcome.components = decomposition.rank
    outcome.original_bytes, outcome.original_form = _original_size(picture)
    outcome.figures = study.figures
    outcome.k95 = decomposition.k_used(decomposition.k_for_variance(0.95))
    make_folder(folder)
    with no_more_open_than([outcome.source]):
        write_page(
            study,
            wholes,
            outcome.name,
            outcome.warnings,
            lambda name, data: write_file(folder / name, data),
            codecs=options.codecs,
        )
    return outcome


def _without_hidden_colours(picture: Picture) -> Picture:
    """What a cut-out has cut away must not be shared, nor anything that depends on it."""
    if picture.alpha is None or picture.alpha.all():
        return picture
    shown = np.where(picture.alpha[:, :, None] != 0, picture.samples, 0).astype(
        picture.samples.dtype
    )
    assert picture.visible is not None
    return picture.with_samples(fill_smoothly(shown, picture.visible)).with_metadata(origin=None)


def _original_size(picture: Picture) -> tuple[int, str]:
    """Its file's bytes. An array has no file, and a cut-out's depends on what was cut away."""
    import imagecodecs

    if picture.metadata.origin:
        return picture.metadata.origin.size, ""
    bands = picture.bands()
    if picture.alpha is not None:
        bands = np.where(picture.alpha[:, :, None] != 0, bands, np.zeros((), bands.dtype))
    if not picture.is_plain:
        return len(encode_image(from_bands(bands), ".npy")), "as .npy"
    room = 2 * bands.nbytes + 1024
    return len(imagecodecs.png_encode(np.ascontiguousarray(bands), out=room)), "as PNG"


def _tell_apart(outcomes: list[Outcome]) -> None:
    """Files of one name are called by as much of their paths as differs."""
    by_name = defaultdict(list)
    for outcome in outcomes:
        if path := path_of(outcome.source):
            by_name[outcome.name].append((outcome, Path(os.path.abspath(path))))
    for twins in (group for group in by_name.values() if len(group) > 1):
        shared = os.path.commonpath([path.parent for _, path in twins])
        for outcome, path in twins:
            outcome.name = path.relative_to(shared).as_posix()
