"""Answers one question about an archive: may its originals be deleted?"""

import os
import stat
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from imgpca.api.compressing import SUFFIX
from imgpca.api.sources import PathLike, is_copy, is_pca, naming, read_pca, warn_of
from imgpca.archiving import markers
from imgpca.archiving.fidelity import examine
from imgpca.archiving.planning import NO_DEVICES
from imgpca.archiving.pool import FileResult, FileWork, refusal, run_in_order
from imgpca.codec.decoder import decode_in_full
from imgpca.errors import ImgpcaError, UnreadableFileError, option
from imgpca.image.limits import Limits
from imgpca.image.picture import Loss
from imgpca.support.attributes import attribute_loss, attributes_of, lacking_attributes
from imgpca.support.walking import Sort, walk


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
        depth, must be in the archive: as an identical copy, or as a `.pca` file that decodes and
        was made from it. Without `originals`, each `.pca` file in the archive is only decoded.
    allow_losses : bool
        Pass, with a warning, a file that lacks something that its original holds, such as further
        frames or metadata.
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
    >>> results = list(imgpca.compress_many("images", "archive", k=5, copy_rest=True))
    >>> sorted({result.status for result in imgpca.verify("archive", originals="images")})
    ['copied', 'ok']
    """
    top = None if originals is None else Path(originals)
    checks = plan_checks(Path(archive), top, allow_losses, Limits(max_pixels))
    return run_in_order(checks, executor=executor)


def plan_checks(
    archive: Path, originals: Path | None, allow_losses: bool, limits: Limits
) -> Iterable[FileWork]:
    """Never none, since a list with no failure in it reads as a proof."""
    for top in filter(None, (archive, originals)):
        if not os.path.exists(top):
            return [refusal(top, "there is no such file or folder")]
    if originals is None:
        paths = (path for path in _entries(archive) if path == archive or _is_to_decode(path))
        checks = (FileWork(path, partial(_decodes, path, limits)) for path in paths)
        return _at_least(checks, refusal(archive, "it holds no .pca files"))

    proof = _Proof(archive.resolve(), originals.resolve(), allow_losses, limits)
    if not os.path.isdir(originals):
        mirrored = archive / originals.name
        places = places_of(mirrored) if os.path.isdir(archive) else (archive, archive)
        return [FileWork(originals, partial(proof.check, originals, *places))]
    if not os.path.isdir(archive):
        return [refusal(archive, f"one file cannot be the archive of the folder {originals}")]
    if proof.archive.is_relative_to(proof.originals):
        return [refusal(archive, f"it lies in {originals}, and would be deleted with it")]
    checks = (
        FileWork(
            path, partial(proof.check, path, *places_of(archive / path.relative_to(originals)))
        )
        for path in _entries(originals)
    )
    return _at_least(checks, refusal(originals, "it is empty"))


def places_of(mirrored: Path) -> tuple[Path, Path]:
    """Where a copy would be, and where a `.pca` file would."""
    return mirrored, Path(f"{mirrored}{SUFFIX}")


def _entries(top: Path) -> Iterator[Path]:
    """All that is at or under `top`. A folder counts only if its contents do not stand for it."""
    for entry, _ in walk([top], lambda _: True):
        if entry.sort is not Sort.FOLDER or attributes_of(entry.path) or not os.listdir(entry.path):
            yield entry.path


def _at_least(checks: Iterator[FileWork], otherwise: FileWork) -> Iterator[FileWork]:
    yield next(checks, otherwise)
    yield from checks


def _listing_fault(folder: Path) -> str | None:
    try:
        os.listdir(folder)
    except OSError as error:
        return f"the folder cannot be read: {error.strerror}"
    return None


def _is_to_decode(path: Path) -> bool:
    """What cannot be read may be a `.pca` file, or hide some."""
    if os.path.isdir(path):
        return _listing_fault(path) is not None
    return is_pca(path) if os.path.isfile(path) else path.suffix.lower() == SUFFIX


def _decodes(path: Path, limits: Limits) -> FileResult:
    with naming(path):
        if os.path.isdir(path):
            raise UnreadableFileError(_listing_fault(path) or "it holds no .pca files")
        if markers.is_marked(path):  # Its hash is right, and it need never have been an image.
            return FileResult(path, None, "copied")
        decode_in_full(read_pca(path), limits)
    return FileResult(path, None, "ok")


class _NotProvenError(ImgpcaError):
    pass


@dataclass(frozen=True)
class _Proof:
    archive: Path
    originals: Path
    """Both with their links resolved."""
    allow_losses: bool
    limits: Limits

    def check(self, original: Path, copy: Path, compressed: Path) -> FileResult:
        with naming(original):
            if not os.path.isfile(original) or _are_equal_links(original, copy):
                self._check_other_entry(original, copy)
                return self._judged(FileResult(original, copy, "copied"))
            fault = f"it is not in the archive: there is no {compressed}, and no copy"
            if os.path.lexists(copy):
                fault = self._place_fault(original, copy) or f"{copy} differs from it"
                if not self._place_fault(original, copy) and is_copy(copy, original):
                    return self._judged(FileResult(original, copy, "copied"))
            if not os.path.lexists(compressed):
                raise _NotProvenError(fault)
            return self._check_compressed(original, compressed)

    def _check_other_entry(self, original: Path, copy: Path) -> None:
        """A link or an empty folder must be the same in the archive. Nothing else can be there."""
        try:
            mode = original.lstat().st_mode
        except OSError as error:
            raise _NotProvenError(f"it cannot be read: {error.strerror}") from error
        if stat.S_ISLNK(mode):
            fault = None if _are_equal_links(original, copy) else f"{copy} is not the same link"
        elif stat.S_ISDIR(mode):
            missing = None if os.path.isdir(copy) else "this folder is not in the archive"
            fault = _listing_fault(original) or missing
        else:
            fault = NO_DEVICES
        if fault := fault or self._outside_fault(copy.parent):
            raise _NotProvenError(fault)

    def _outside_fault(self, path: Path) -> str | None:
        real = Path(os.path.realpath(path))
        if real.is_relative_to(self.originals):
            return f"{path} is, or links to, one of the originals"
        if not real.is_relative_to(self.archive):
            return f"{path} is only a link to {real}, outside the archive"
        return None

    def _place_fault(self, original: Path, partner: Path) -> str | None:
        """Why `partner` would not outlive the originals, whatever it holds."""
        if not os.path.isfile(partner):
            return f"{partner} is not an ordinary file"
        if partner.samefile(original) and partner.stat().st_nlink == 1:
            return f"{partner} is this very file, not a copy of it"
        return self._outside_fault(partner)

    def _check_compressed(self, original: Path, compressed: Path) -> FileResult:
        if fault := self._place_fault(original, compressed):
            raise _NotProvenError(fault)
        report, losses = examine(original, compressed, self.limits)
        return self._judged(FileResult(original, compressed, "ok", report=report), losses)

    def _judged(self, result: FileResult, losses: tuple[Loss, ...] = ()) -> FileResult:
        original, kept = result.input, result.output
        assert kept is not None
        if not os.path.islink(kept) and (names := lacking_attributes(kept, original)):
            losses += (Loss(attribute_loss(names)),)
        if losses and not self.allow_losses:
            cause = f"{kept} lacks some of it: {'; '.join(loss.cause for loss in losses)}"
            error = f"{original}: {cause}; {option('allow_losses', True)} accepts that"
            return replace(result, status="failed", error=error)
        warn_of(losses)
        return result


def _are_equal_links(first: Path, second: Path) -> bool:
    are_links = os.path.islink(first) and os.path.islink(second)
    return are_links and first.readlink() == second.readlink()
