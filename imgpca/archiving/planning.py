"""Decides where each file's output goes. A tree is planned a folder at a time, as it is walked."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from imgpca.api.sources import PathLike
from imgpca.archiving.pool import FileWork, Step, refusal
from imgpca.archiving.tasks import FileTask, Operation
from imgpca.errors import OutputError
from imgpca.support.attributes import copy_attributes
from imgpca.support.output import make_folder
from imgpca.support.walking import Entry, Sort, is_visible_file, walk

NO_DEVICES = "it is a pipe, a socket or a device, which an archive cannot hold"
_LONGEST_NAME = 255  # In bytes, on every common disk.


class Plan:
    """The work that mirrors the inputs under `folder`, or puts each output beside its input."""

    def __init__(
        self,
        operation: Operation,
        inputs: PathLike | Iterable[PathLike],
        folder: PathLike | None,
        *,
        recursive: bool,
        copy_rest: bool,
    ) -> None:
        if copy_rest and folder is None:
            raise ValueError("copying the rest needs an output folder")
        self._operation = operation
        self._inputs = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        if not all(isinstance(each, str | os.PathLike) for each in self._inputs):
            raise TypeError(
                "outputs are named after their inputs, so give paths; `encode` takes bytes"
            )
        self._folder = None if folder is None else Path(folder)
        self._avoided = self._folder and self._folder.resolve()
        self._recursive = recursive
        self._copy_rest = copy_rest
        # Only in one tree that is mirrored elsewhere can a name clash with none but its siblings'.
        tops = [Path(each).resolve() for each in self._inputs]
        is_apart = len(tops) == 1 and self._avoided and not tops[0].is_relative_to(self._avoided)
        self._lone_tree = tops[0] if is_apart and tops[0].is_dir() else None

    def __iter__(self) -> Iterator[Step]:
        found = self._walk(clears_way=True)
        if not self._lone_tree:
            entries = [entry for entry, _ in found]
            found = ((entry, entries) for entry in entries)
        settled: dict[int, Step] = {}
        for entry, siblings in found:
            if id(entry) not in settled:
                settled |= self._settled([each for each in siblings if self._is_wanted(each)])
            yield settled.pop(id(entry))

    def files(self) -> Iterator[Entry]:
        return (entry for entry, _ in self._walk() if entry.sort is not Sort.FOLDER)

    def _walk(self, *, clears_way: bool = False) -> Iterator[tuple[Entry, list[Entry]]]:
        def enters(folder: Entry) -> bool:
            is_wanted = self._recursive and (self._copy_rest or not folder.is_hidden)
            if is_wanted and clears_way:
                self._operation.clear_way(folder, self._mirror_of(folder))
            return is_wanted and not _is_same(folder.path, self._folder)

        found = walk(self._inputs, enters, follows_links=not self._operation.is_faithful)
        return (pair for pair in found if self._is_wanted(pair[0]))

    def _is_wanted(self, entry: Entry) -> bool:
        if entry.is_named or not self._copy_rest:
            return entry.is_named or is_visible_file(entry)
        if entry.sort is Sort.DEVICE:
            return self._operation.is_faithful
        is_listed = self._recursive or not os.path.isdir(entry.path)
        return is_listed and not self._operation.ignores(entry)

    def _mirror_of(self, entry: Entry) -> Path:
        return self._folder / entry.relative if self._folder else entry.path

    def _outputs_for(self, entry: Entry) -> list[Path]:
        is_file = is_visible_file(entry) and not (self._copy_rest and entry.sort is Sort.LINK)
        if entry.is_named or self._operation.takes(entry, is_file):
            return self._operation.outputs_for(entry.path, self._mirror_of(entry))
        return []

    def _settled(self, entries: list[Entry]) -> dict[int, Step]:
        """The one pass for names that clash. Copies choose first, since they have no other name."""
        wishes = {id(entry): self._outputs_for(entry) for entry in entries}
        files = (entry for entry in entries if entry.sort is Sort.FILE)
        inputs = {key: entry for entry in files if (key := _identity(entry.path))}
        claims: dict[object, Entry] = {}

        def obstacle(entry: Entry, path: Path) -> str | None:
            # A faithful mirror replaces a link, where any other run would write through it.
            is_replaced = self._operation.is_faithful and os.path.islink(path)
            if (
                entry.sort is Sort.FILE
                and not is_replaced
                and (source := self._input_at(path, entry, inputs, wishes))
            ):
                return f"its output {path} is the input {source}, which is never overwritten"
            if len(os.fsencode(path.name)) > _LONGEST_NAME:
                return "its name is too long to take another suffix"
            first = claims.setdefault(
                path if entry.sort is Sort.LINK or is_replaced else _name_on_disk(path), entry
            )
            if first is entry or first.sort is entry.sort is Sort.FOLDER:
                return None
            return f"its output {path} is also that of {first.path}"

        faults = {id(e): obstacle(e, self._mirror_of(e)) for e in entries if self._copy_rest}
        steps: dict[int, Step] = {}
        for entry in sorted(entries, key=lambda each: len(wishes[id(each)])):
            wanted = wishes[id(entry)]
            output = next((path for path in wanted if not obstacle(entry, path)), None)
            cause = obstacle(entry, wanted[0]) if wanted and not output else None
            copy = self._mirror_of(entry) if self._copy_rest else None
            if entry.sort is Sort.FOLDER:
                steps[id(entry)] = partial(_finish_folder, entry.path, self._mirror_of(entry))
            elif entry.sort is Sort.DEVICE:
                steps[id(entry)] = refusal(entry.path, NO_DEVICES)
            elif fault := faults.get(id(entry), cause):
                steps[id(entry)] = refusal(entry.path, fault)
            else:
                earlier = tuple(path for path in (output, copy) if path and os.path.lexists(path))
                task = FileTask(entry, output, copy, earlier, bool(self._folder), cause=cause or "")
                steps[id(entry)] = FileWork(entry.path, partial(self._operation, task))
        return steps

    def _input_at(
        self, path: Path, entry: Entry, inputs: dict[object, Entry], wishes: dict[int, list[Path]]
    ) -> Path | None:
        """Another file that this run reads, if writing to `path` would replace it."""
        other = inputs.get(_identity(path))
        # Beside its inputs, a run finds its own earlier outputs, and may replace them.
        if (
            other
            and other is not entry
            and (self._copy_rest or wishes[id(other)] or other.path != path)
        ):
            return other.path
        if self._lone_tree and self._avoided and os.path.islink(path):
            real = path.resolve()
            if real.is_relative_to(self._lone_tree) and not real.is_relative_to(self._avoided):
                return real
        return None


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _is_same(first: Path, second: Path | None) -> bool:
    return second is not None and _identity(first) == _identity(second)


def _name_on_disk(path: Path) -> object:
    """Equal for two names that the disk takes for one, as it may if they differ only in case."""
    with suppress(OSError):
        if path.stat().st_nlink == 1:
            return _identity(path)
    return os.path.realpath(path)


def _finish_folder(source: Path, mirror: Path) -> None:
    with suppress(OSError, OutputError):  # The files in it have been reported one by one.
        make_folder(mirror)
        copy_attributes(source, mirror)
        status = source.stat()
        mirror.chmod(stat.S_IMODE(mirror.stat().st_mode) & (status.st_mode | 0o7700))
        os.utime(mirror, ns=(status.st_atime_ns, status.st_mtime_ns))
