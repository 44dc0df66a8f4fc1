"""What is done with one file of a batch. A task is plain data, so another process can run it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from imgpca.archiving.pool import FileResult, result_of
from imgpca.errors import ImgpcaError, OutputError, OutputExistsError, noting_warnings, warn
from imgpca.support.output import (
    already_exists,
    check_output,
    copy_file,
    copy_link,
    make_folder,
    pass_on_attributes,
    remove,
    write_file,
)
from imgpca.support.streams import Stream
from imgpca.support.walking import Entry, Sort


class FileTask(NamedTuple):
    entry: Entry
    output: Path | None
    """None for a file that is not converted."""
    copy: Path | None = None
    """Where it is copied to if it is not converted, or cannot be."""
    earlier: tuple[Path, ...] = ()
    """Those of the two that were there before the run. Nothing else is ever replaced."""
    makes_folders: bool = False
    is_named_output: bool = False
    piped: Stream | None = None
    send: Callable[[bytes], None] | None = None
    """Takes the result in place of the output file."""
    cause: str = ""
    """Why it is not converted, where the file alone does not show that."""

    @property
    def source(self) -> Path | Stream:
        return self.piped or self.entry.path

    def deliver(self, data: bytes, *, strips: bool = False) -> None:
        assert self.output is not None
        if self.send:
            return self.send(data)
        if self.makes_folders:
            make_folder(self.output.parent)
        like = None if self.piped else self.entry.path
        write_file(self.output, data, like=like, replaces=self.output in self.earlier)
        return pass_on_attributes(None if strips else like, self.output)

    def make_copy(self) -> None:
        assert self.copy is not None
        make_folder(self.copy.parent)
        if self.entry.sort is Sort.LINK:
            return copy_link(self.entry.path, self.copy)
        return copy_file(self.entry.path, self.copy, replaces=self.copy in self.earlier)


class Operation(ABC):
    """What the planner needs to know of the work."""

    is_faithful: ClassVar[bool] = False
    """Then every link stays a link, and what cannot be mirrored is a failure."""

    def clear_way(self, folder: Entry, mirror: Path) -> None:  # noqa: B027 - most need do nothing.
        """Before a folder's contents are mirrored."""

    def ignores(self, entry: Entry) -> bool:
        """Whether it is not even to be copied."""
        return False

    @abstractmethod
    def takes(self, entry: Entry, is_file: bool) -> bool:
        """Whether what was found in a folder needs an output. Only a visible file can be read."""

    @abstractmethod
    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        """The name that it wants, then any that it can do with if that is another file's."""

    @abstractmethod
    def __call__(self, task: FileTask) -> FileResult: ...


@dataclass(frozen=True, kw_only=True)
class Conversion(Operation):
    """What compressing and decompressing share: when to replace, and when to copy."""

    force: bool = False
    update: bool = False

    @abstractmethod
    def passed_over(self, path: Path) -> FileResult:
        """The result for a file that it does not take."""

    @abstractmethod
    def convert(self, task: FileTask, output: Path) -> FileResult: ...

    def is_outdated(self, task: FileTask, earlier: Path) -> bool:
        """Whether an earlier result is to be made again. It may raise, to leave that standing."""
        return False

    def __call__(self, task: FileTask) -> FileResult:
        source = task.entry.path
        try:
            self._check_places(task)
        except OutputExistsError as error:
            return FileResult(source, task.earlier[0], "exists", str(error))
        result = self._convert_or_pass_over(task)
        is_refused = result.status == "failed"
        if task.copy and result.output is None:
            task.make_copy()
            result = replace(result, output=task.copy, status="copied")
        for path in (path for path in task.earlier if path != result.output):
            # If the input has gone bad, the earlier result may be all that is left of it.
            if is_refused or not (result.output or self.is_outdated(task, path)):
                warn(f"{path} is from an earlier run, and is left as it is", source)
            else:
                remove(path)
                warn(f"{path} was from an earlier run, and is removed", source)
        return result

    def _check_places(self, task: FileTask) -> None:
        source = None if task.piped else task.entry.path
        earlier = task.earlier
        if task.output and not (task.send or task.makes_folders):
            check_output(task.output, [source], force=True)
        if task.entry.sort is Sort.LINK and earlier and not task.output:
            if (
                not ((self.force or self.update) and earlier[0].is_symlink())
                or earlier[0].readlink() == task.entry.path.readlink()
            ):
                raise OutputExistsError("already exists", earlier[0])
            return remove(earlier[0])  # It has been pointed elsewhere.
        for path in earlier:
            check_output(path, [source], force=True)
        if earlier and not (self.force or any(self.is_outdated(task, path) for path in earlier)):
            raise already_exists(earlier[0])

    def _convert_or_pass_over(self, task: FileTask) -> FileResult:
        source = task.entry.path
        if task.output is None:
            cause = task.cause or ("hidden" if task.entry.is_hidden else "")
            return result_of(source, "skipped", cause) if cause else self.passed_over(source)
        try:
            with noting_warnings():
                return self.convert(task, task.output)
        except ImgpcaError as error:
            is_fatal = isinstance(error, OutputError) or not os.access(source, os.R_OK)
            if is_fatal or self.is_faithful or not task.copy:
                raise
            warn(f"{error.cause}; it is copied unchanged", error.path)
            return FileResult(source, None, "failed", str(error))
