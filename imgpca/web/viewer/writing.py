"""An album to keep: one file to send, or a site to host."""

import base64
import gzip
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from imgpca.api.sources import is_pca
from imgpca.codec.container.sections import MAGIC, Tag
from imgpca.codec.file.framing import unpack
from imgpca.errors import DamagedFileError, ImgpcaError, about, collect_warnings, warn
from imgpca.image.formats import HEAD_SIZE, format_of
from imgpca.support.output import (
    check_output,
    discard_earlier_tries,
    make_folder,
    no_more_open_than,
    write_file,
    writing,
)
from imgpca.web.staging import SiteFolder
from imgpca.web.viewer.comparing import change_of, original_of
from imgpca.web.viewer.contents import PICTURES, Album, Item
from imgpca.web.viewer.page import DICTIONARY, decoder_files, page_parts
from imgpca.web.viewer.publishing import published

Progress = Callable[[list[Item]], Iterable[Item]]


def write_album(
    album: Album,
    output: Path,
    *,
    force: bool,
    keeps_metadata: bool = False,
    progress: Progress = iter,
) -> tuple[Path, int]:
    """Write the album, and return its page and the number of pictures that it shows."""
    collector = _Collector(album, keeps_metadata, progress)
    if output.suffix.lower() in (".html", ".htm") and not output.is_dir():
        check_output(output, collector.sources, force=force)
        discard_earlier_tries(output)
        with no_more_open_than(collector.sources), writing(output, replaces=force) as file:
            file.writelines(page_parts(album, collector.pictures, _embedded(collector)))
        return output, collector.count
    site = SiteFolder(output, "album", {"index.html", *decoder_files()}, force=force)
    with site.staged() as stage:
        _fill_site(stage, album, collector)
    return output / "index.html", collector.count


class _Collector:
    """Reads an album's pictures one at a time, and notes what the page must say of them."""

    def __init__(self, album: Album, keeps_metadata: bool, progress: Progress) -> None:
        self._album = album
        self._keeps_metadata = keeps_metadata
        self._progress = progress
        self.pictures: list[dict[str, Any]] = []
        self.count = 0
        self.needs_dictionary = not album.items
        pairs = ((item.path, item.original) for item in album.items if item.is_picture)
        self.sources = [path for pair in pairs for path in pair if path]

    def contents(self) -> Iterator[tuple[str, bytes, Item]]:
        """Yield each file that the page needs, by its place: a name under `PICTURES`."""
        for number, item in enumerate(self._progress(self._album.items)):
            entry = item.to_json("")
            if item.check:
                entry["change"] = change_of(item, self._album)
            if item.is_picture or "fault" in entry["change"]:
                self.pictures.append(entry)
            try:
                with about(item.path), collect_warnings():
                    contents = self._files_of(item, entry) if item.is_picture else {}
            except ImgpcaError as error:
                # A shared album should not tell where on its maker's disk the file was.
                entry["error"] = error.cause
                entry["isDamaged"] = isinstance(error, DamagedFileError) and is_pca(item.path)
                warn(error.cause, item.path)
                continue
            self.count += bool(contents)
            for key, content in contents.items():
                place = f"{PICTURES}/{item.name}"
                if entry["isConverted"] or key == "original":
                    place += f".{number}.{key}.{'png' if content[1:4] == b'PNG' else 'jpg'}"
                entry[key] = quote(place)
                yield place, content, item

    def _files_of(self, item: Item, entry: dict[str, Any]) -> dict[str, bytes]:
        limits, keeps = self._album.limits, self._keeps_metadata
        data = item.file()
        if entry.get("change", {}).get("isStale"):  # It may show what was since edited out.
            raise ImgpcaError("it is left out, since it is not what its original is now")
        files = {"place": (content := published(data, limits, keeps_metadata=keeps))}
        entry["isConverted"] |= format_of(content[:HEAD_SIZE]) is not format_of(data[:HEAD_SIZE])
        if content.startswith(MAGIC):
            self.needs_dictionary |= bool(
                unpack(content).keys() & {Tag.TILES, Tag.PHOTOS, Tag.PREVIEW}
            )
        if not (item.original or entry["isConverted"]):
            entry["bytes"] = len(content)
        if item.original and not entry["change"].get("isCopy"):
            files["original"] = original_of(item, limits, keeps_metadata=keeps)
        return files


def _embedded(collector: _Collector) -> Iterator[tuple[str, str]]:
    for place, content, _ in collector.contents():
        yield quote(place), base64.b64encode(content).decode()
    for name, file in decoder_files().items():
        if name != "imgpca.js" and (name != DICTIONARY or collector.needs_dictionary):
            yield name, base64.b64encode(gzip.compress(file.read_bytes(), 6, mtime=0)).decode()


def _fill_site(stage: Path, album: Album, collector: _Collector) -> None:
    for place, content, item in collector.contents():
        make_folder((stage / place).parent)
        with no_more_open_than([item.path, item.original]):
            write_file(stage / place, content)
    for name, file in decoder_files().items():
        write_file(stage / name, file.read_bytes())
    with no_more_open_than(collector.sources):
        write_file(stage / "index.html", b"".join(page_parts(album, collector.pictures)))
