"""The two operations of a batch: compressing a file, and decompressing one."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from imgpca.api import compressing, markers
from imgpca.api.compressing import SUFFIX, Settings
from imgpca.api.describe import read_pca
from imgpca.api.folders import is_image, is_pca
from imgpca.api.pool import FileResult
from imgpca.api.restoring import ORIGINAL, Restoring
from imgpca.api.sources import is_copy, naming, open_source, origin_of
from imgpca.api.tasks import BatchOperation, FileTask
from imgpca.codec.container.metadata import read_origin
from imgpca.codec.container.sections import unpack
from imgpca.errors import ImgpcaError, OutputError, UnreadableFileError, collect_warnings, warn
from imgpca.image.formats import unsupported_kind
from imgpca.support.output import is_up_to_date


@dataclass(frozen=True)
class Compression(BatchOperation):
    settings: Settings
    skip_if_larger: bool = False

    def takes(self, path: Path) -> bool:
        return is_image(path)

    def passed_over(self, path: Path) -> FileResult:
        if is_pca(path):
            return FileResult(path, None, "skipped", f"{path}: already a .pca file")
        with suppress(ImgpcaError), open_source(path) as file:
            if kind := unsupported_kind(file):
                cause = f"{path}: {kind} files are not supported"
                return FileResult(path, None, "skipped", cause, unsupported_format=kind)
        return FileResult(path, None, "skipped", f"{path}: not an image")

    def output_for(self, source: Path, mirrored: Path) -> Path:
        return Path(f"{mirrored}{SUFFIX}")

    def settle_names(self, tasks: list[FileTask]) -> list[FileTask]:
        """If `a.jpg` and `a.jpg.pca` are both originals, both are copied."""
        copies = {task.copy for task in tasks if task.copy}
        return [
            task._replace(output=None, cause=f"another original is named {task.output.name}")
            if task.output and task.output in copies
            else task
            for task in tasks
        ]

    def is_outdated(self, task: FileTask, earlier: Path) -> bool:
        difference = self._difference(task, earlier)
        if difference and not (self.update or self.force):
            raise OutputError(
                f"{earlier}: already exists, but does not stand for {task.entry.path}:"
                f" it {difference}; --update or --force replaces it"
            )
        return bool(difference)

    def _difference(self, task: FileTask, earlier: Path) -> str | None:
        """Why an earlier result does not stand for the task's file, if it does not."""
        source = task.entry.path
        if earlier == task.copy:
            return None if is_copy(earlier, source) else "has other bytes"
        try:
            origin = read_origin(unpack(read_pca(earlier)))
        except UnreadableFileError as error:
            return f"cannot be read ({error})"
        if origin:
            is_same = origin.is_same_file(origin_of(task.source))
            return None if is_same else "was made from another file, or before that one changed"
        with suppress(OSError):  # With no hash, only the dates can tell.
            if self.update and not task.piped and not is_up_to_date(earlier, source):
                return "has another date"
        return None

    def __call__(self, task: FileTask) -> FileResult:
        result = super().__call__(task)
        source = task.entry.path
        if task.copy and result.output == task.copy and os.path.isfile(source):
            would_be_restored = is_pca(source) and not task.entry.is_hidden
            needs_marker = would_be_restored or markers.is_marker(source)
            # A marker among the originals is copied by a task of its own.
            if needs_marker and not (markers.is_marked(source) or markers.is_marked(task.copy)):
                markers.mark(task.copy)
        return result

    def convert(self, task: FileTask, output: Path) -> FileResult:
        source = task.entry.path
        with collect_warnings() as messages:
            data, report = compressing.encode_and_measure(task.source, self.settings)
            compressing.warn_if_larger(task.source, report)
        if self.skip_if_larger and report.ratio < 1:  # Then nothing was lost either.
            cause = compressing.skipped_as_larger(source, report)
            return FileResult(source, None, "skipped", cause, report)
        task.deliver(data)
        for message in messages:
            warn(message)
        report = replace(report, output=output, warnings=tuple(messages))
        return FileResult(source, output, "ok", report=report)


@dataclass(frozen=True)
class Decompression(BatchOperation):
    restoring: Restoring

    def takes(self, path: Path) -> bool:
        return is_pca(path) and not self._is_an_original(path)

    def _is_an_original(self, path: Path) -> bool:
        return self.restoring.format == ORIGINAL and markers.is_marked(path)

    def passed_over(self, path: Path) -> FileResult:
        cause = "it was itself among the originals" if is_pca(path) else "not a .pca file"
        return FileResult(path, None, "skipped", f"{path}: {cause}")

    def output_for(self, source: Path, mirrored: Path) -> Path:
        try:
            with collect_warnings():
                return self.restoring.path_and_suffix(mirrored, self.restoring.read(source))[0]
        except ImgpcaError:
            return Path(f"{mirrored}.png")  # The fault is reported when its turn comes.

    def settle_names(self, tasks: list[FileTask]) -> list[FileTask]:
        """`a.heic.pca` gives `a.heic.png`, or `a.heic.pca.png` if that is another file's name."""
        tasks = [task for task in tasks if not _is_own_marker(task)]
        claims = Counter(task.output or task.copy for task in tasks)
        settled = []
        for task in tasks:
            name = task.entry.path.name
            output = task.output
            if output and claims[output] > 1 and output.name != task.entry.path.stem:
                task = task._replace(output=output.with_name(name + output.suffix))
            settled.append(task)
        return settled

    def convert(self, task: FileTask, output: Path) -> FileResult:
        with naming(task.source):
            data = self.restoring.read(task.source)
            suffix = output.suffix
            if not task.is_named_output:
                suffix = self.restoring.path_and_suffix(task.entry.path, data)[1]
            image, is_salvaged = self.restoring.image_bytes(data, suffix)
            task.deliver(image)
        if is_salvaged:
            cause = f"{task.entry.path}: it is damaged; what is left of it is in {output}"
            return FileResult(task.entry.path, output, "salvaged", cause)
        return FileResult(task.entry.path, output, "ok")


def _is_own_marker(task: FileTask) -> bool:
    """Whether compressing wrote it, so that it is none of the files to restore."""
    path = task.entry.path
    return not task.entry.is_named and markers.is_marker(path) and not markers.is_marked(path)
