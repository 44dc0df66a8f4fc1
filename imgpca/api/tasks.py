"""What is done with one file of a batch. A task is plain data, so another process can run it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from imgpca.api import compressing
from imgpca.api.compressing import Report, Settings
from imgpca.api.describe import read_pca
from imgpca.api.folders import Entry, is_image, is_pca
from imgpca.api.output import check_output, copy_file, is_up_to_date, make_folder, write_file
from imgpca.api.restoring import Restoring
from imgpca.api.sources import Piped, head_of, naming
from imgpca.errors import (
    ImgpcaError,
    OutputError,
    OutputExistsError,
    collect_warnings,
    noting_warnings,
    warn,
)
from imgpca.image.formats import unsupported_kind


@dataclass(frozen=True)
class FileResult:
    input: Path
    output: Path | None
    status: str
    """"ok", "copied", "skipped", "exists" (its output was already there) or "failed"."""
    error: str | None = None
    """The reason, for any status but "ok"."""
    report: Report | None = None
    warnings: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<FileResult {self.status}: {self.error or f'{self.input} → {self.output}'}>"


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

    @property
    def source(self) -> Path | Piped:
        return self.piped or self.entry.path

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
    def why_not(self, path: Path) -> str: ...

    @abstractmethod
    def output_for(self, source: Path, mirrored: Path) -> Path: ...

    @abstractmethod
    def convert(self, task: FileTask, output: Path) -> FileResult: ...

    def load_libraries(self) -> None:  # noqa: B027 - most work needs none.
        """Those with threads of their own, which can be limited only once they are loaded."""

    def __call__(self, task: FileTask) -> FileResult:
        source = task.entry.path
        if task.output is None:
            cause = f"{source}: {'hidden' if task.entry.is_hidden else self.why_not(source)}"
            result = FileResult(source, None, "skipped", cause)
        else:
            if task.copy and os.path.lexists(task.copy) and not os.path.lexists(task.output):
                self._check(task, task.copy)  # An earlier run copied it.
            elif not task.send:
                self._check(task, task.output)
            try:
                with noting_warnings():
                    result = self.convert(task, task.output)
            except ImgpcaError as error:
                if (
                    not task.copy
                    or isinstance(error, OutputError)
                    or not os.access(source, os.R_OK)
                ):
                    raise
                warn(f"{error}; it is copied unchanged")
                result = FileResult(source, None, "failed", str(error))
        if task.copy and result.status != "ok":
            self._copy(task, task.copy)
            result = replace(result, output=task.copy, status="copied")
        stale = task.output if result.status == "copied" else task.copy
        if stale and os.path.lexists(stale):
            warn(f"{source}: {stale} is from an earlier run, and is left as it is")
        return result

    def _check(self, task: FileTask, path: Path) -> None:
        source = None if task.piped else task.entry.path
        if os.path.lexists(path) or not task.makes_folders:
            is_stale = False
            with suppress(OSError):
                is_stale = self.update and source is not None and not is_up_to_date(path, source)
            check_output(path, [source], force=self.force or is_stale)

    def _copy(self, task: FileTask, path: Path) -> None:
        source = task.entry.path
        if os.path.isfile(source):
            self._check(task, path)
            make_folder(path.parent)
            return copy_file(source, path)
        if os.path.lexists(path):  # What is left is a link to a folder, or to nothing.
            raise OutputExistsError(f"{path}: already exists")
        make_folder(path.parent)
        return path.symlink_to(source.readlink())


@dataclass(frozen=True)
class Compression(BatchOperation):
    settings: Settings
    skip_if_larger: bool = False

    def load_libraries(self) -> None:
        if self.settings.target.is_top_k:
            import scipy.linalg  # noqa: F401

    def takes(self, path: Path) -> bool:
        return is_image(path)

    def why_not(self, path: Path) -> str:
        if kind := unsupported_kind(head_of(path)):
            return f"{kind} files are not supported"
        return "already a .pca file" if is_pca(path) else "not an image"

    def output_for(self, source: Path, mirrored: Path) -> Path:
        return Path(f"{mirrored}{compressing.SUFFIX}")

    def convert(self, task: FileTask, output: Path) -> FileResult:
        source = task.entry.path
        with collect_warnings() as messages:
            data, report = compressing.encode_and_measure(task.source, self.settings)
            compressing.warn_if_larger(task.source, report)
        if self.skip_if_larger and report.ratio < 1:  # Then nothing was lost either.
            return FileResult(
                source, None, "skipped", compressing.skipped_as_larger(source, report), report
            )
        task.deliver(data)
        for message in messages:
            warn(message)
        return FileResult(
            source, output, "ok", report=replace(report, output=output, warnings=tuple(messages))
        )


@dataclass(frozen=True)
class Decompression(BatchOperation):
    restoring: Restoring

    def takes(self, path: Path) -> bool:
        return is_pca(path)

    def why_not(self, path: Path) -> str:
        return "not a .pca file"

    def output_for(self, source: Path, mirrored: Path) -> Path:
        try:
            with collect_warnings():
                return self.restoring.path_and_suffix(mirrored, read_pca(source))[0]
        except ImgpcaError:
            return Path(f"{mirrored}.png")  # The fault is reported when its turn comes.

    def convert(self, task: FileTask, output: Path) -> FileResult:
        with naming(task.source):
            data = read_pca(task.source)
            suffix = output.suffix
            if not task.is_named_output:
                suffix = self.restoring.path_and_suffix(task.entry.path, data)[1]
            task.deliver(self.restoring.image_bytes(data, suffix))
        return FileResult(task.entry.path, output, "ok")
