"""Archives a folder: gives each original its places in the archive, a folder at a time."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from imgpca.api.compressing import SUFFIX
from imgpca.api.sources import PathLike
from imgpca.archiving import earlier_versions, mirroring
from imgpca.archiving.earlier_versions import EarlierVersions
from imgpca.archiving.mirroring import NO_DEVICES, Visit
from imgpca.archiving.policy import Policy
from imgpca.archiving.update import Keeper, Places
from imgpca.batch import markers
from imgpca.batch.pool import FileResult, FileWork, Step, refusal
from imgpca.errors import ImgpcaError, OutputError
from imgpca.support.output import LOCK, is_temporary
from imgpca.support.walking import Entry, FileType, file_type_of, folded


def archive_folder(
    folder: PathLike,
    output: PathLike,
    *,
    quality: float | None = None,
    lossless: bool = False,
    all_photos: bool = False,
    grain: bool = True,
    executor: Executor | None = None,
) -> Iterator[FileResult]:
    """Mirror a folder, at any depth, in fewer bytes. The work happens as you iterate.

    A JPEG becomes a lossy `.pca` file, if that saves a third. A PNG, TIFF, BMP or PNM becomes an
    exact one, if that is smaller. All else is copied, and so is any file that would lose
    something. So `verify` passes the result.

    Running it again brings the archive up to date. Nothing in an archive is ever overwritten or
    removed: whatever is in the way is moved into its folder `earlier versions`. While one run
    writes to an archive, another raises `OutputError`.

    Parameters
    ----------
    folder : path
        The originals, which are never changed.
    output : path
        The archive. Neither folder may lie in the other.
    quality : float, optional
        Of the files that become lossy, from 1 to 100. The default is 75.
    lossless : bool
        Keep JPEGs exactly too.
    all_photos : bool
        Make lossy any 8-bit PNG, TIFF, BMP or PNM that looks like a photo, scans included.
    grain : bool
        Whether lossy photos get grain, as in `encode`.
    executor : concurrent.futures.Executor, optional
        Where the files are compressed. By default, on this machine's cores.

    Yields
    ------
    result : FileResult
        One for each file, with the status "ok", "copied", "exists" or "failed". An image that was
        copied has a `reason`, and `set_aside` is where an earlier version went.

    Examples
    --------
    >>> for result in imgpca.archive_folder("images", "kept"):
    ...     print(result.status, result.output.name)
    copied README.md
    ok astronaut.png.pca
    ok camera.png.pca
    ok hubble.png.pca
    """
    plan = plan_archive(folder, output, Policy(quality, lossless, all_photos, grain))
    return mirroring.run_alone(plan, Path(folder), Path(output), executor)


def plan_archive(folder: PathLike, output: PathLike, policy: Policy) -> Iterator[Step]:
    mirroring.check_apart(folder, output)
    keeper = Keeper(policy, EarlierVersions.of_new_run(Path(output)))
    return mirroring.descend(Path(folder), partial(_visit, keeper))


def _visit(keeper: Keeper, folder: Entry) -> Visit:
    archive = keeper.earlier.archive
    entries = mirroring.entries_in(folder)
    mirroring.open_mirror(folder.path, path := archive / folder.relative)
    mirror = _Mirror.of(path, entries)
    if folder.relative.parts[:1] != (earlier_versions.FOLDER,):
        for each in mirror.left_unfinished():
            keeper.earlier.set_aside(each)
    # All places are settled before any work on this folder starts.
    unmarking = {entry for entry in entries if mirror.would_lose_a_marker(entry)}
    for entry, places in [(entry, mirror.places_of(entry)) for entry in entries]:
        if entry in unmarking:
            yield refusal(entry.path, "the archive needs that name for a marker; rename it")
        elif earlier_versions.is_users_own(entry):
            yield refusal(entry.path, earlier_versions.IS_RESERVED)
        elif entry.relative == Path(LOCK):
            yield refusal(entry.path, "an archive needs that name for its lock; rename it")
        elif entry.file_type is FileType.FOLDER:
            yield from _make_way(keeper, entry, places)
        elif entry.file_type is FileType.DEVICE:
            yield refusal(entry.path, NO_DEVICES)
        else:
            yield FileWork(entry.path, partial(keeper.keep, entry, places))
    yield partial(mirroring.close_mirror, folder.path, path)
    if path == archive:
        yield partial(mirroring.synced, folder.path, archive.resolve().parent)


def _make_way(keeper: Keeper, folder: Entry, places: Places) -> Visit:
    """Enter a subfolder, once any file of its name has been set aside."""
    try:
        if places.copy not in places.held and os.path.lexists(places.copy):
            raise ImgpcaError(f"{places.copy} is taken, by a name that differs only in case")
        file = None if file_type_of(places.copy) is FileType.FOLDER else places.copy
        moved = [keeper.set_aside(places, each) for each in places.among(file, places.decoded)]
    except ImgpcaError as error:
        yield refusal(folder.path, str(error))
        return
    if moved:
        yield partial(FileResult, folder.path, places.copy, "copied", set_aside=moved[0])
    yield folder


@dataclass(frozen=True)
class _Mirror:
    """A folder of the archive, as it was before the run."""

    path: Path
    present: set[str]
    originals: set[str]
    look_alikes: set[str]
    """The originals that some disks cannot tell from another, such as `a.jpg` and `A.jpg`."""

    @classmethod
    def of(cls, path: Path, entries: list[Entry]) -> "_Mirror":
        try:
            present = set(os.listdir(path))
        except OSError as error:
            raise OutputError(f"cannot be read: {error.strerror}", path) from error
        names = {entry.path.name for entry in entries}
        counts = Counter(map(folded, names))
        return cls(path, present, names, {name for name in names if counts[folded(name)] > 1})

    def places_of(self, entry: Entry) -> Places:
        name = entry.path.name
        copy = self.path / name
        is_free = not entry.is_hidden and name + SUFFIX not in self.originals
        compressed = self.path / (name + SUFFIX) if is_free else None
        # The disk may know a file by another spelling too. That counts, unless it is another's.
        asks_the_disk = self.present and name not in self.look_alikes
        held = tuple(
            path
            for path in (copy, compressed)
            if path and (path.name in self.present or (asks_the_disk and os.path.lexists(path)))
        )
        owns_marker = markers.marker_of(copy).name not in self.originals
        return Places(copy, compressed, owns_marker, held, tuple(filter(markers.is_marked, held)))

    def would_lose_a_marker(self, entry: Entry) -> bool:
        """Tell whether the original would displace the marker of a copy that stays."""
        if entry.path.name not in self.present:
            return False
        copy = markers.file_marked_by(self.path / entry.path.name)
        if copy is None or mirroring.is_same(entry, markers.marker_of(copy)):
            return False
        return not markers.is_marked(entry.path.with_name(copy.name))

    def left_unfinished(self) -> Iterator[Path]:
        """Yield the temporary files of a run that was killed."""
        paths = (
            self.path / name for name in self.present - self.originals - {LOCK} if name[0] == "."
        )
        return (path for path in paths if is_temporary(path) and not markers.is_marked(path))
