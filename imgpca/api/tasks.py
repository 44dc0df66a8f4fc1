"""What is done with one file of a batch. A task is plain data, so another process can run it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from imgpca.api.folders import Entry
from imgpca.api.pool import FileResult
from imgpca.api.sources import Piped
from imgpca.errors import ImgpcaError, OutputError, OutputExistsError, noting_warnings, warn
from imgpca.support.output import already_exists, check_output, copy_file, make_folder, write_file


class FileTask(NamedTuple):
    entry: Entry
    output: Path | None
    """None for a file that is not converted."""
    copy: Path | None = None
    """Where it is copied to if it is not converted, or cannot be."""
    makes_folders: bool = False
    is_named_output: bool = False
    piped: Piped | None = None
    send: Callable[[bytes], None] | None = None
    """Takes the result in place of the output file."""
    cause: str = ""
    """Why it is not converted, where the file alone does not show that."""

    @property
    def source(self) -> Path | Piped:
        return self.piped or self.entry.path

    @property
    def earlier_results(self) -> list[Path]:
        """The files that already stand where its result may go."""
        places = () if self.send else (self.output, self.copy)
        return [place for place in places if place and os.path.lexists(place)]

    def deliver(self, data: bytes) -> None:
        assert self.output is not None
        if self.send:
            return self.send(data)
        if self.makes_folders:
            make_folder(self.output.parent)
        return write_file(self.output, data, like=None if self.piped else self.entry.path)


@dataclass(frozen=True, kw_only=True)
class BatchOperation(ABC):
    """What compressing and decompressing share: when to replace, and when to copy."""

    force: bool = False
    update: bool = False

    @abstractmethod
    def takes(self, path: Path) -> bool:
        """Whether a file that was found in a folder is converted."""

    @abstractmethod
    def passed_over(self, path: Path) -> FileResult:
        """The result for a file that it does not take."""

    @abstractmethod
    def output_for(self, source: Path, mirrored: Path) -> Path: ...

    @abstractmethod
    def settle_names(self, tasks: list[FileTask]) -> list[FileTask]:
        """Change the tasks whose outputs would take the name of another's."""

    @abstractmethod
    def convert(self, task: FileTask, output: Path) -> FileResult: ...

    def is_outdated(self, task: FileTask, earlier: Path) -> bool:
        """Whether an earlier result is to be made again. It may raise, to leave that standing."""
        return False

    def __call__(self, task: FileTask) -> FileResult:
        source = task.entry.path
        earlier = task.earlier_results
        try:
            self._check_places(task, earlier)
        except OutputExistsError as error:
            return FileResult(source, earlier[0], "exists", str(error))
        result = self._convert_or_pass_over(task)
        is_refused = result.status == "failed"
        if task.copy and result.output is None:
            _copy(source, task.copy)
            result = replace(result, output=task.copy, status="copied")
        for path in (path for path in earlier if path != result.output):
            # If the input has gone bad, the earlier result may be all that is left of it.
            if is_refused or not (result.output or self.is_outdated(task, path)):
                warn(f"{source}: {path} is from an earlier run, and is left as it is")
            else:
                path.unlink()
                warn(f"{source}: {path} was from an earlier run, and is removed")
        return result

    def _check_places(self, task: FileTask, earlier: list[Path]) -> None:
        source = None if task.piped else task.entry.path
        if task.output and not (task.send or task.makes_folders):
            check_output(task.output, [source], force=True)
        if source and os.path.lexists(source) and not os.path.isfile(source) and not task.output:
            if earlier:  # A link to a folder or to nothing, which is never replaced.
                raise OutputExistsError(f"{earlier[0]}: already exists")
            return
        for path in earlier:
            check_output(path, [source], force=True)
        if earlier and not (self.force or any(self.is_outdated(task, path) for path in earlier)):
            raise already_exists(earlier[0])

    def _convert_or_pass_over(self, task: FileTask) -> FileResult:
        source = task.entry.path
        if task.output is None:
            if cause := task.cause or "hidden" * task.entry.is_hidden:
                return FileResult(source, None, "skipped", f"{source}: {cause}")
            return self.passed_over(source)
        try:
            with noting_warnings():
                return self.convert(task, task.output)
        except ImgpcaError as error:
            if not task.copy or isinstance(error, OutputError) or not os.access(source, os.R_OK):
                raise
            warn(f"{error}; it is copied unchanged")
            return FileResult(source, None, "failed", str(error))


def _copy(source: Path, path: Path) -> None:
    make_folder(path.parent)
    if os.path.isfile(source):
        copy_file(source, path)
    else:  # What is left is a link to a folder, or to nothing.
        path.symlink_to(source.readlink())
