"""What is done with one file of a batch. A task is plain data, so another process can run it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from imgpca.batch.pool import FileResult
from imgpca.errors import noting_warnings
from imgpca.support.output import (
    already_exists,
    check_output,
    make_folder,
    pass_on_attributes,
    write_file,
)
from imgpca.support.streams import Stream


class FileTask(NamedTuple):
    path: Path
    output: Path | None
    """None for a file that is not converted."""
    exists: bool = False
    """Whether the output was there before the run. Nothing else is ever replaced."""
    makes_folders: bool = False
    is_named_output: bool = False
    piped: Stream | None = None
    send: Callable[[bytes], None] | None = None
    """Takes the result in place of the output file."""

    @property
    def source(self) -> Path | Stream:
        return self.piped or self.path

    def deliver(self, data: bytes, *, strips: bool = False) -> None:
        assert self.output is not None
        if self.send:
            return self.send(data)
        if self.makes_folders:
            make_folder(self.output.parent)
        like = None if self.piped else self.path
        write_file(self.output, data, like=like, replaces=self.exists)
        return pass_on_attributes(None if strips else like, self.output)


@dataclass(frozen=True, kw_only=True)
class Conversion(ABC):
    """What compressing and decompressing share: when an output is replaced."""

    force: bool = False
    update: bool = False

    @abstractmethod
    def takes(self, path: Path) -> bool:
        """Tell whether a file that was found in a folder needs an output."""

    @abstractmethod
    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        """Return the best name for the output, and then those that will do if that is taken."""

    @abstractmethod
    def passed_over(self, path: Path) -> FileResult:
        """Return the result for a file that is not taken."""

    @abstractmethod
    def convert(self, task: FileTask, output: Path) -> FileResult: ...

    def is_outdated(self, task: FileTask, output: Path) -> bool:
        """Tell whether an earlier output is to be made again.

        It may raise, to leave that standing.
        """
        return False

    def __call__(self, task: FileTask) -> FileResult:
        if (output := task.output) is None:
            return self.passed_over(task.path)
        if task.exists or not (task.send or task.makes_folders):
            check_output(output, [None if task.piped else task.path], force=True)
        if task.exists and not (self.force or self.is_outdated(task, output)):
            return FileResult(task.path, output, "exists", str(already_exists(output)))
        with noting_warnings():
            return self.convert(task, output)
