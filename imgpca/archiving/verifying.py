"""Answers one question about an archive: may its originals be deleted?"""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from imgpca.api.compressing import SUFFIX
from imgpca.api.loading import warn_of
from imgpca.api.sources import PathLike, is_copy, is_pca, naming, read_pca
from imgpca.archiving import earlier_versions, mirroring
from imgpca.archiving.fidelity import examine
from imgpca.archiving.mirroring import NO_DEVICES, Visit
from imgpca.archiving.restoring import Source, sources_among
from imgpca.batch import markers
from imgpca.batch.pool import FileResult, FileWork, Step, refusal, run_in_order
from imgpca.codec.decoder import decode_in_full
from imgpca.errors import ImgpcaError, UnreadableFileError, option
from imgpca.image.limits import Limits
from imgpca.image.picture import Loss
from imgpca.support.attributes import attribute_loss, attributes_of, lacking_attributes
from imgpca.support.output import is_temporary
from imgpca.support.walking import Entry, FileType, file_type_of, is_same_file, lies_in, top_of


def verify(
    archive: PathLike,
    *,
    originals: PathLike | None = None,
    allow_losses: bool = False,
    executor: Executor | None = None,
    max_pixels: int | None = None,
) -> Iterator[FileResult]:
    """Check that an archive holds all of its originals, so that they may be deleted.

    Nothing is changed. The work happens as you iterate.

    Parameters
    ----------
    archive : path
        A folder that `archive_folder` or `compress_many` wrote, or one `.pca` file.
    originals : path, optional
        The folder or file that it was made from. Every entry of it, hidden or not and at any
        depth, must be what `restore_folder` would give back: from an identical copy, or from a
        `.pca` file that was made from it. Without `originals`, each `.pca` file in the archive is
        only decoded.
    allow_losses : bool
        Pass, with a warning, a file that lacks something of its original, such as metadata or the
        exact values of measurements. So too a file that records no hash.
    executor : concurrent.futures.Executor, optional
        Where the files are checked. By default, on this machine's cores.
    max_pixels : int, optional
        Accept images of up to this many pixels.

    Yields
    ------
    result : FileResult
        One for each entry, with the status "ok" for a `.pca` file, "copied" for an identical
        copy, or "failed". The originals may go only if none has failed.

    Examples
    --------
    >>> results = list(imgpca.archive_folder("images", "archive"))
    >>> sorted({result.status for result in imgpca.verify("archive", originals="images")})
    ['copied', 'ok']
    """
    top = None if originals is None else Path(originals)
    checks = plan_checks(Path(archive), top, allow_losses, Limits(max_pixels))
    return run_in_order(checks, executor=executor)


def plan_checks(
    archive: Path, originals: Path | None, allow_losses: bool, limits: Limits
) -> Iterable[Step]:
    """Plan the checks of an archive.

    There is always one, since a list with no failure in it reads as a proof.
    """
    for top in filter(None, (archive, originals)):
        if not os.path.exists(top):
            return [refusal(top, "there is no such file or folder")]
    if originals is None:
        if not os.path.isdir(archive):
            return [FileWork(archive, partial(_decodes, archive, limits))]
        checks = mirroring.descend(archive, partial(_decode_all, limits))
        return _at_least(checks, refusal(archive, "it holds no .pca files"))
    proof = _Proof(archive, originals, allow_losses, limits)
    if not os.path.isdir(originals):
        return [proof.of_one_file()]
    if not os.path.isdir(archive):
        return [refusal(archive, f"one file cannot be the archive of the folder {originals}")]
    if lies_in(archive, originals):
        return [refusal(archive, f"it lies in {originals}, and would be deleted with it")]
    return mirroring.descend(originals, proof.visit)


def _at_least(checks: Iterator[Step], otherwise: FileWork) -> Iterator[Step]:
    yield next(checks, otherwise)
    yield from checks


def _decode_all(limits: Limits, folder: Entry) -> Visit:
    for entry in mirroring.entries_in(folder):
        path = entry.path
        if entry.file_type is FileType.FOLDER:
            yield entry
        elif entry.file_type is FileType.FILE and is_pca(path) and not is_temporary(path):
            yield FileWork(path, partial(_decodes, path, limits))


def _decodes(path: Path, limits: Limits) -> FileResult:
    with naming(path):
        if markers.is_marked(path):  # Its hash is right, and it need never have been an image.
            return FileResult(path, None, "copied")
        decode_in_full(read_pca(path), limits)
    return FileResult(path, None, "ok")


def _by_name(entries: list[Entry]) -> dict[str, Source]:
    """Map each name to the entry that is restored to it.

    A HEIC, which cannot be written, counts under its old name.
    """
    sources = sources_among(entries)
    renamed = (each for each in sources if each.is_decoded and each.entry.path.suffix == SUFFIX)
    return {each.entry.path.stem: each for each in renamed} | {each.name: each for each in sources}


class _NotProvenError(ImgpcaError):
    pass


@dataclass(frozen=True)
class Check:
    """The check of one original against what restoring would give its name."""

    proof: "_Proof"
    original: Entry
    source: Source | None

    def __call__(self) -> FileResult:
        return self.proof.check(self.original, self.source)


@dataclass(frozen=True)
class _Proof:
    archive: Path
    originals: Path
    allow_losses: bool
    limits: Limits

    def visit(self, folder: Entry) -> Visit:
        entries = mirroring.entries_in(folder)
        if not entries and folder.path == self.originals:
            raise _NotProvenError("it is empty")
        mirror = folder._replace(path=self.archive / folder.relative)
        real = Path(os.path.realpath(mirror.path))
        # Restoring follows no link, and what lies among the originals would be deleted with them.
        is_there = real == self.archive.resolve() / folder.relative and os.path.isdir(real)
        is_there = is_there and not lies_in(real, self.originals)
        sources = _by_name(mirroring.entries_in(mirror)) if is_there else {}
        for entry in entries:
            if earlier_versions.is_users_own(entry):
                yield refusal(entry.path, earlier_versions.IS_RESERVED)
            elif entry.file_type is FileType.FOLDER:
                yield entry
            elif is_there and mirroring.leads_to(entry, kept := mirror.path / entry.path.name):
                yield partial(FileResult, entry.path, kept, "copied")
            else:
                yield FileWork(entry.path, Check(self, entry, sources.get(entry.path.name)))
        # A folder counts by itself only if its contents do not stand for it.
        if folder.path != self.originals and (not entries or attributes_of(folder.path)):
            found = Source(mirror, mirror.path.name) if is_there else None
            yield FileWork(folder.path, Check(self, folder, found))
        if is_there:
            yield partial(mirroring.synced, folder.path, mirror.path)

    def of_one_file(self) -> FileWork:
        path = self.originals
        original = Entry(
            path, Path(path.name), file_type_of(path, follows_links=True) or FileType.FILE
        )
        source: Source | None = None
        if os.path.isdir(self.archive):
            with suppress(UnreadableFileError):
                found = mirroring.entries_in(top_of(self.archive))
                others = [each for each in found if each.path.resolve() != path.resolve()]
                source = _by_name(others).get(path.name)
        else:
            entry = original._replace(path=self.archive)
            is_decoded = is_pca(self.archive) and self.archive.name != path.name
            source = Source(entry, path.name, is_decoded)
        return FileWork(path, Check(self, original, source))

    def check(self, original: Entry, source: Source | None) -> FileResult:
        path = original.path
        with naming(path):
            if original.file_type is FileType.DEVICE:
                raise _NotProvenError(NO_DEVICES)
            if source is None:
                raise _NotProvenError("it is not in the archive, so restoring would not give it")
            kept = source.entry.path
            if source.is_decoded and os.path.isfile(path):
                report, losses = examine(path, kept, self.limits)
                return self._judged(FileResult(path, kept, "ok", report=report), losses)
            if source.is_decoded or not self._is_copy(original, source.entry):
                raise _NotProvenError(f"restoring would give {kept}, which differs from it")
            return self._judged(FileResult(path, kept, "copied"))

    def _is_copy(self, original: Entry, kept: Entry) -> bool:
        if original.file_type is FileType.FOLDER or mirroring.leads_to(original, kept.path):
            return True
        if kept.file_type is FileType.LINK:
            return mirroring.is_same(original, kept.path)
        if kept.file_type is not FileType.FILE or not os.path.isfile(original.path):
            return False
        is_hard_link = (
            kept.path.stat().st_nlink > 1 and kept.path.resolve() != original.path.resolve()
        )
        if is_same_file(kept.path, original.path) and not is_hard_link:
            raise _NotProvenError(f"{kept.path} is this very file, not a copy of it")
        return is_copy(kept.path, original.path)

    def _judged(self, result: FileResult, losses: tuple[Loss, ...] = ()) -> FileResult:
        original, kept = result.input, result.output
        assert kept is not None
        if not os.path.islink(kept) and (names := lacking_attributes(kept, original)):
            losses += (Loss(attribute_loss(names)),)
        if losses and not self.allow_losses:
            cause = f"{kept} falls short: {'; '.join(loss.cause for loss in losses)}"
            error = f"{original}: {cause}; {option('allow_losses', True)} accepts that"
            return replace(result, status="failed", error=error)
        warn_of(losses)
        return result
