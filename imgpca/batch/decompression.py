"""Decompressing as the operation of a batch."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from imgpca.api.decompressing import ORIGINAL, DecompressOptions
from imgpca.api.sources import is_pca, naming
from imgpca.batch import markers
from imgpca.batch.pool import FileResult, result_of
from imgpca.batch.tasks import Conversion, FileTask
from imgpca.errors import ImgpcaError, collect_warnings


@dataclass(frozen=True)
class Decompression(Conversion):
    decompress_options: DecompressOptions

    def takes(self, path: Path) -> bool:
        return is_pca(path) and not (
            self.decompress_options.format == ORIGINAL and markers.is_marked(path)
        )

    def passed_over(self, path: Path) -> FileResult:
        cause = "it was itself among the originals" if is_pca(path) else "not a .pca file"
        return result_of(path, "skipped", cause)

    def outputs_for(self, source: Path, mirrored: Path) -> list[Path]:
        """Return the names that the output may take.

        `a.heic.pca` gives `a.heic.png`, or `a.heic.pca.png` if that is another file's name.
        """
        output = Path(f"{mirrored}.png")
        with suppress(ImgpcaError), collect_warnings():  # A fault is reported when its turn comes.
            output = self.decompress_options.path_and_suffix(
                mirrored, self.decompress_options.read(source)
            )[0]
        if output.name == source.stem:
            return [output]
        return [output, output.with_name(source.name + output.suffix)]

    def convert(self, task: FileTask, output: Path) -> FileResult:
        with naming(task.source):
            data = self.decompress_options.read(task.source)
            suffix = output.suffix
            if not task.is_named_output:
                suffix = self.decompress_options.path_and_suffix(task.path, data)[1]
            image, is_salvaged = self.decompress_options.image_bytes(data, suffix)
            task.deliver(image, strips=self.decompress_options.strips_attributes)
        if is_salvaged:
            cause = f"{task.path}: it is damaged; what is left of it is in {output}"
            return FileResult(task.path, output, "salvaged", cause)
        return FileResult(task.path, output, "ok")
