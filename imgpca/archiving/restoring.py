"""Gives back the tree that an archive holds. `verify` asks the same plan what each name gets."""

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from imgpca.api.decompressing import ORIGINAL, DecompressOptions
from imgpca.api.sources import PathLike, is_pca, open_source, origin_of
from imgpca.archiving import mirroring
from imgpca.archiving.mirroring import NO_DEVICES, Visit
from imgpca.batch import markers
from imgpca.batch.pool import FileResult, FileWork, Step, refusal
from imgpca.codec.container.metadata import read_origin
from imgpca.codec.file.framing import unpack
from imgpca.errors import ImgpcaError, OutputError, about, collect_warnings, warn
from imgpca.support.output import LOCK, Draft, is_temporary, remove
from imgpca.support.walking import Entry, FileType, file_type_of


def restore_folder(
    archive: PathLike, output: PathLike, *, executor: Executor | None = None
) -> Iterator[FileResult]:
    """Give back the tree that `archive_folder` was given, with its names and its formats.

    The work happens as you iterate. Nothing in `output` is ever replaced, so a different file that
    is in the way is a failure.

    Parameters
    ----------
    archive : path
    output : path
        Where the tree goes.
    executor : concurrent.futures.Executor, optional
        Where the files are restored. By default, on this machine's cores.

    Yields
    ------
    result : FileResult
        One for each file, with the status "ok", "copied", "exists" or "failed".

    Examples
    --------
    >>> _ = list(imgpca.archive_folder("images", "kept"))
    >>> [result.output.name for result in imgpca.restore_folder("kept", "back")]
    ['README.md', 'astronaut.png', 'camera.png', 'hubble.png']
    """
    plan = plan_restoring(archive, output)
    return mirroring.run_alone(plan, Path(archive), Path(output), executor)


def plan_restoring(
    archive: PathLike, output: PathLike, max_pixels: int | None = None
) -> Iterator[Step]:
    mirroring.check_apart(archive, output)
    return mirroring.descend(Path(archive), _Restoration(Path(output), max_pixels).visit)


def restoring_with(max_pixels: int | None) -> DecompressOptions:
    return DecompressOptions(ORIGINAL, max_pixels=max_pixels, expects_loss=True)


class Source(NamedTuple):
    """An entry of an archive, and how it is restored."""

    entry: Entry
    name: str
    is_decoded: bool = False


def needs_marker(entry: Entry) -> bool:
    """Tell whether restoring would do anything but copy it, if it had no marker."""
    if entry.file_type is not FileType.FILE:
        return False
    return _is_our_own(entry.path) or (not entry.is_hidden and is_pca(entry.path))


def _is_our_own(path: Path) -> bool:
    return is_temporary(path) or markers.is_marker(path)


def sources_among(entries: list[Entry]) -> list[Source]:
    """Plan the restoring of one folder.

    Copies choose their names first, since they have no other.
    """
    sources = {}
    wishes = {}
    for entry in entries:
        if not needs_marker(entry) or markers.is_marked(entry.path):
            sources[entry] = Source(entry, entry.path.name)
        elif not _is_our_own(entry.path):
            wishes[entry] = _names_for(entry.path)
    taken = {source.name for source in sources.values()}
    for entry in sorted(wishes, key=lambda each: wishes[each][0] != each.path.stem):
        name = next((each for each in wishes[entry] if each not in taken), None)
        sources[entry] = Source(entry, name or entry.path.name, is_decoded=name is not None)
        taken.add(sources[entry].name)
    return [sources[entry] for entry in entries if entry in sources]


def _names_for(path: Path) -> tuple[str, str]:
    """Return a file's restored name, and its second choice.

    `a.jpg.pca` gives `a.jpg`, or `a.jpg.pca.jpg` if that is another file's name.
    """
    name, suffix = path.stem, ".png"
    restoring = restoring_with(None)
    with suppress(ImgpcaError), collect_warnings(), open_source(path) as file:
        output, suffix = restoring.path_and_suffix(path, file.read())  # Its turn reports a fault.
        name = output.name
    return name, path.name + suffix


def restored_bytes(compressed: Path, data: bytes, max_pixels: int | None) -> bytes:
    restoring = restoring_with(max_pixels)
    return restoring.image_bytes(data, restoring.path_and_suffix(compressed, data)[1])[0]


def stands_for(compressed: Path, data: bytes, original: Path, max_pixels: int | None) -> bool:
    """Tell whether it was made from that file's bytes, or else restores to them."""
    origin = read_origin(unpack(data))
    if origin and origin.is_same_file(origin_of(original)):
        return True
    return is_restored_as(compressed, data, original, max_pixels)


def is_restored_as(compressed: Path, data: bytes, path: Path, max_pixels: int | None) -> bool:
    with suppress(OutputError), collect_warnings():
        wanted = restored_bytes(compressed, data, max_pixels)
        with open_source(path) as file:
            return file.read(len(wanted) + 1) == wanted
    return False


@dataclass(frozen=True)
class _Restoration:
    output: Path
    max_pixels: int | None

    def visit(self, folder: Entry) -> Visit:
        entries = mirroring.entries_in(folder)
        mirror = self.output / folder.relative
        if mirror != self.output and file_type_of(mirror) not in (None, FileType.FOLDER):
            raise ImgpcaError(_in_the_way(mirror))
        sources = sources_among(entries)
        found = mirroring.entries_in(folder._replace(path=mirror)) if os.path.isdir(mirror) else []
        taken = {LOCK, *(source.name for source in sources)}
        for each in found:
            if is_temporary(each.path) and each.path.name not in taken:  # A killed run's.
                with suppress(OSError):
                    remove(each.path)
        # A folder that is already in use keeps its own mode.
        if all(is_temporary(each.path) for each in found):
            mirroring.open_mirror(folder.path, mirror)
        for source in sources:
            path = source.entry.path
            if source.entry.file_type is FileType.FOLDER:
                yield source.entry
            elif source.entry.file_type is FileType.DEVICE:
                yield refusal(path, NO_DEVICES)
            else:
                yield FileWork(path, partial(self._restore, source, mirror / source.name))
        yield partial(mirroring.close_mirror, folder.path, mirror)

    def _restore(self, source: Source, output: Path) -> FileResult:
        path = source.entry.path
        with about(path):
            data = restoring_with(self.max_pixels).read(path) if source.is_decoded else b""
            if found := file_type_of(output):
                if not source.is_decoded:
                    is_there = mirroring.is_same(source.entry, output)
                else:
                    is_there = found is FileType.FILE and stands_for(
                        path, data, output, self.max_pixels
                    )
                if not is_there:
                    raise ImgpcaError(_in_the_way(output))
                return FileResult(path, output, "exists")
            if output.stem == path.name and source.is_decoded:
                warn(f"its name is another file's, so it is restored as {output.name}")
            with Draft(output) as draft:
                if source.is_decoded:
                    image = restored_bytes(path, data, self.max_pixels)
                    with draft.open(like=path) as file:
                        file.write(image)
                else:
                    mirroring.copy_into(draft, source.entry)
                draft.publish()
            if source.entry.file_type is FileType.FILE:
                mirroring.pass_on_status(path, output)
        return FileResult(path, output, "ok" if source.is_decoded else "copied")


def _in_the_way(path: Path) -> str:
    return f"a different {path} is in its way, and is never replaced"
