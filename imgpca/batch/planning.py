"""Decides where each file's output goes. A tree is planned a folder at a time, as it is walked."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from imgpca.api.sources import PathLike
from imgpca.batch.pool import FileWork, refusal
from imgpca.batch.tasks import Conversion, FileTask
from imgpca.support.walking import Entry, identity, is_same_file, is_visible_file, walk


class Plan:
    """The work that puts each output at its input's place under `folder`, or beside its input."""

    def __init__(
        self,
        operation: Conversion,
        inputs: PathLike | Iterable[PathLike],
        folder: PathLike | None,
        *,
        recursive: bool,
    ) -> None:
        self._operation = operation
        self._inputs = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
        if not all(isinstance(each, str | os.PathLike) for each in self._inputs):
            raise TypeError(
                "outputs are named after their inputs, so give paths; `encode` takes bytes"
            )
        self._folder = None if folder is None else Path(folder)
        self._avoided = self._folder and self._folder.resolve()
        self._recursive = recursive
        # Only in one tree that is mirrored elsewhere can a name clash with none but its siblings'.
        tops = [Path(each).resolve() for each in self._inputs]
        is_apart = len(tops) == 1 and self._avoided and not tops[0].is_relative_to(self._avoided)
        self._lone_tree = tops[0] if is_apart and tops[0].is_dir() else None

    def __iter__(self) -> Iterator[FileWork]:
        found = self._walk()
        if not self._lone_tree:
            entries = [entry for entry, _ in found]
            found = ((entry, entries) for entry in entries)
        settled: dict[int, FileWork] = {}
        for entry, siblings in found:
            if id(entry) not in settled:
                settled |= self._settled(list(filter(_is_wanted, siblings)))
            yield settled.pop(id(entry))

    def count(self) -> int:
        return sum(1 for _ in self._walk())

    def _walk(self) -> Iterator[tuple[Entry, list[Entry]]]:
        def enters(folder: Entry) -> bool:
            is_wanted = self._recursive and not folder.is_hidden
            return is_wanted and not is_same_file(folder.path, self._folder)

        return (pair for pair in walk(self._inputs, enters) if _is_wanted(pair[0]))

    def _outputs_for(self, entry: Entry) -> list[Path]:
        if not (entry.is_named or self._operation.takes(entry.path)):
            return []
        mirrored = self._folder / entry.relative if self._folder else entry.path
        return self._operation.outputs_for(entry.path, mirrored)

    def _settled(self, entries: list[Entry]) -> dict[int, FileWork]:
        """Give each file an output that clashes with no other.

        A file with only one possible name chooses first.
        """
        wishes = {id(entry): self._outputs_for(entry) for entry in entries}
        inputs = {key: entry for entry in entries if (key := identity(entry.path))}
        claims: dict[object, Entry] = {}

        def obstacle(entry: Entry, path: Path) -> str | None:
            if source := self._input_at(path, entry, inputs, wishes):
                return f"its output {path} is the input {source}, which is never overwritten"
            first = claims.setdefault(_name_on_disk(path), entry)
            return None if first is entry else f"its output {path} is also that of {first.path}"

        steps = {}
        for entry in sorted(entries, key=lambda each: len(wishes[id(each)])):
            wanted = wishes[id(entry)]
            output = next((path for path in wanted if not obstacle(entry, path)), None)
            if wanted and not output:
                steps[id(entry)] = refusal(entry.path, str(obstacle(entry, wanted[0])))
            else:
                exists = bool(output and os.path.lexists(output))
                task = FileTask(entry.path, output, exists, makes_folders=bool(self._folder))
                steps[id(entry)] = FileWork(entry.path, partial(self._operation, task))
        return steps

    def _input_at(
        self, path: Path, entry: Entry, inputs: dict[object, Entry], wishes: dict[int, list[Path]]
    ) -> Path | None:
        """Find another file that this run reads, if writing to `path` would replace it."""
        other = inputs.get(identity(path))
        # Beside its inputs, a run finds its own earlier outputs, and may replace them.
        if other and other is not entry and (wishes[id(other)] or other.path != path):
            return other.path
        if self._lone_tree and self._avoided and os.path.islink(path):
            real = path.resolve()
            if real.is_relative_to(self._lone_tree) and not real.is_relative_to(self._avoided):
                return real
        return None


def _is_wanted(entry: Entry) -> bool:
    return entry.is_named or is_visible_file(entry)


def _name_on_disk(path: Path) -> object:
    """Return a key that is equal for two names of one file, such as names that differ only in
    case.
    """
    with suppress(OSError):
        if path.stat().st_nlink == 1:
            return identity(path)
    return os.path.realpath(path)
