"""A whole gallery: which images, their pages, the index and the tables of figures."""

import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from imgpca.api.loading import load
from imgpca.api.sources import ImageLike, find_pictures, name_of, naming, path_of
from imgpca.archiving import earlier_versions
from imgpca.errors import (
    ImgpcaError,
    LimitError,
    OutputError,
    UnreadableFileError,
    noting_warnings,
    option,
)
from imgpca.figures.previews import PREVIEW_SIDE, previews_of
from imgpca.image.display import channels_shown
from imgpca.image.picture import Picture, from_bands
from imgpca.image.writing import encode_image
from imgpca.study.options import StudyOptions
from imgpca.study.rebuilt import Rebuilt
from imgpca.study.reconstructions import Reconstructions
from imgpca.support.output import make_folder, no_more_open_than, write_file
from imgpca.support.scheduling import Job, within_memory
from imgpca.support.threads import check_stop, stop_signal
from imgpca.web.gallery.index import TOP_FILES, Outcome, link_neighbours, site_texts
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

    def build(self, options: StudyOptions, *, codecs: bool) -> Iterator[Outcome]:
        """Build the gallery, and yield each image in turn.

        Nothing in the folder changes until all of them are done.
        """
        with self._site.staged() as stage:
            pages = (
                self._plan_page(stage, number, outcome, options, codecs)
                for number, outcome in enumerate(self.outcomes, 1)
            )
            # Closed first, so that the pages stop writing before the stage is removed.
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
        self, stage: Path, number: int, outcome: Outcome, options: StudyOptions, codecs: bool
    ) -> Job[Outcome]:
        """Read the image, which tells how much memory the rest will take."""
        with _failing_alone(outcome), noting_warnings() as messages:
            picture = load(outcome.source, options.read_options, with_origin=True)
        if outcome.error:
            return Job(0, lambda: outcome)
        outcome.warnings = [note.cause for note in messages]
        # Folder names are plain ASCII, so no link needs escaping, whatever the image is called.
        slug = re.sub(r"[^a-z0-9]+", "-", Path(outcome.name).stem.lower())[:40]
        outcome.place = f"{_PAGES}/" + f"{number}-{slug.strip('-')}".strip("-")

        def make() -> Outcome:
            with _failing_alone(outcome), no_more_open_than([outcome.source]):
                study = Reconstructions(picture, options, needs_all=True)
                _make_page(study, stage / outcome.place, outcome, codecs)
            if outcome.error:
                shutil.rmtree(stage / outcome.place, ignore_errors=True)
            return outcome

        return Job(picture.samples.size, make)


@contextmanager
def _failing_alone(outcome: Outcome) -> Iterator[None]:
    """Note what is wrong with one image, so that the others go on."""
    try:
        with naming(outcome.source):
            try:
                yield
            except MemoryError:
                raise LimitError(f"it ran out of memory; shrink it with {option('size')}") from None
    except OutputError:
        raise
    except ImgpcaError as error:
        outcome.error = error


def _make_page(study: Reconstructions, folder: Path, outcome: Outcome, codecs: bool) -> None:
    wholes: dict[int, NDArray[Any]] = {}
    stop = stop_signal.get()

    def keep(at: Rebuilt) -> None:
        if max(at.picture.samples.shape[:2]) > PREVIEW_SIDE:
            wholes[at.k] = at.picture.samples[:, :, channels_shown(at.picture)]

    def save(name: str, data: bytes) -> None:
        check_stop(stop)  # After Ctrl-C, nobody waits for this page.
        write_file(folder / name, data)

    previews = previews_of(study, keep=keep)
    outcome.summary = study.summary
    outcome.note = previews.view.note
    outcome.samples = study.picture.samples.size
    outcome.last_saving_k = study.last_saving_k
    outcome.components = study.fit.rank
    outcome.original_bytes, outcome.original_form = _original_size(study.picture)
    outcome.k95 = study.fit.k_used(study.fit.k_for_variance(0.95))
    check_stop(stop)
    make_folder(folder)
    write_page(previews, wholes, outcome.name, outcome.warnings, save, codecs=codecs)
    outcome.figures = [step.figures for step in previews.steps]


def _original_size(picture: Picture) -> tuple[int, str]:
    """Return the size of its file, or of one like it if the picture is no longer that file's."""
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
    """Call files of one name by as much of their paths as differs."""
    by_name = defaultdict(list)
    for outcome in outcomes:
        if path := path_of(outcome.source):
            by_name[outcome.name].append((outcome, Path(os.path.abspath(path))))
    for twins in (group for group in by_name.values() if len(group) > 1):
        shared = os.path.commonpath([path.parent for _, path in twins])
        for outcome, path in twins:
            outcome.name = path.relative_to(shared).as_posix()
