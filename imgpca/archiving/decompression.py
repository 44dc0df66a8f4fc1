"""Decompressing as the operation of a batch."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from imgpca.api.restoring import ORIGINAL, Restoring
from imgpca.api.sources import is_pca, naming
from imgpca.archiving import markers
from imgpca.archiving.pool import FileResult, result_of
from imgpca.archiving.tasks import Conversion, FileTask
from imgpca.errors import ImgpcaError, collect_warnings
from imgpca.support.walking import Entry, Sort


@dataclass(frozen=True)
class Decompression(Conversion):
    restoring: Restoring

    def ignores(self, entry: Entry) -> bool:
        """A marker that compressing wrote is none of the files to restore."""
        return (
            entry.sort is Sort.FILE
            and markers.is_marker(entry.path)
            and not markers.is_marked(entry.path)
        )

    def takes(self, entry: Entry, is_file: bool) -> bool:
        keeps_originals = self.restoring.format == ORIGINAL
        return (
            is_file
            and is_pca(entry.path)
            and not (keeps_originals and markers.is_marked(entry.path))
        )

    def passed_over(self, path: Path) -> FileResult:
        cause = "it was itself among the originals" if is_pca(path) else "not a .pca file"
        return result_of(path, "skipped", cause)

    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        """`a.heic.pca` gives `a.heic.png`, or `a.heic.pca.png` if that is another file's name."""
        output = Path(f"{mirrored}.png")
        with suppress(ImgpcaError), collect_warnings():  # A fault is reported when its turn comes.
            output = self.restoring.path_and_suffix(mirrored, self.restoring.read(source))[0]
        if output.name == source.stem:
            return [output]
        return [output, output.with_name(source.name + output.suffix)]

    def convert(self, task: FileTask, output: Path) -> FileResult:
        with naming(task.source):
            data = self.restoring.read(task.source)
            suffix = output.suffix
            if not task.is_named_output:
                suffix = self.restoring.path_and_suffix(task.entry.path, data)[1]
            image, is_salvaged = self.restoring.image_bytes(data, suffix)
            task.deliver(image, strips=self.restoring.strip)
        if is_salvaged:
            cause = f"{task.entry.path}: it is damaged; what is left of it is in {output}"
            return FileResult(task.entry.path, output, "salvaged", cause)
        return FileResult(task.entry.path, output, "ok")
