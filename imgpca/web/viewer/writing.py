"""An album to keep: one file to send, or a site to host."""

import base64
import gzip
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from imgpca.api.loading import load
from imgpca.api.sources import is_pca
from imgpca.codec.container.header import read_header
from imgpca.codec.container.metadata import read_metadata
from imgpca.codec.container.sections import MAGIC, Tag
from imgpca.codec.file.framing import unpack
from imgpca.errors import DamagedFileError, ImgpcaError, collect_warnings, option, warn
from imgpca.image.intake import Intake
from imgpca.image.metadata import exif
from imgpca.support import wording
from imgpca.support.output import check_output, make_folder, write_file, writing
from imgpca.web.staging import SiteFolder
from imgpca.web.viewer.comparing import change_of, original_of
from imgpca.web.viewer.contents import PICTURES, Album, Item
from imgpca.web.viewer.page import DICTIONARY, decoder_files, page_parts

Progress = Callable[[list[Item]], Iterable[Item]]
_MOST_NAMED = 3


def write_album(album: Album, output: Path, *, force: bool, progress: Progress = iter) -> Path:
    """Returns the page."""
    collector = _Collector(album, progress)
    if output.suffix.lower() in (".html", ".htm") and not output.is_dir():
        inputs = [path for item in album.items for path in (item.path, item.original) if path]
        check_output(output, inputs, force=force)
        with writing(output, replaces=force) as file:
            file.writelines(page_parts(album, collector.pictures, _embedded(collector)))
    else:
        site = SiteFolder(output, "album", {"index.html", *decoder_files()}, force=force)
        with site.staged() as stage:
            _fill_site(stage, album, collector)
        output /= "index.html"
    for what, names in collector.private.items():
        warn(
            f"the album publishes {what} of {wording.some_of(names, _MOST_NAMED)};"
            f" compressing with {option('strip', True)} makes files without it"
        )
    return output


class _Collector:
    """Reads an album's pictures one at a time, and notes what the page must say of them."""

    def __init__(self, album: Album, progress: Progress) -> None:
        self._album = album
        self._progress = progress
        self.pictures: list[dict[str, Any]] = []
        self.private: dict[str, list[str]] = defaultdict(list)
        self.needs_dictionary = not album.items

    def contents(self) -> Iterator[tuple[str, bytes]]:
        """Each file that the page needs, by its place: a name under `PICTURES`."""
        limits = self._album.limits
        for number, item in enumerate(self._progress(self._album.items)):
            self.pictures.append(entry := item.to_json(""))
            if item.original:
                entry["change"] = change_of(item, limits)
            try:
                contents = {"place": item.content(limits)}
                with collect_warnings():
                    self._inspect(item, contents["place"])
                if item.original and not entry["change"].get("isCopy"):
                    contents["original"] = original_of(item, limits)
            except ImgpcaError as error:
                # A shared album should not tell where on its maker's disk the file was.
                entry["error"] = error.cause
                entry["isDamaged"] = isinstance(error, DamagedFileError) and is_pca(item.path)
                warn(error.cause, item.path)
                continue
            for key, content in contents.items():
                place = f"{PICTURES}/{item.name}"
                if item.is_converted or key == "original":
                    place += f".{number}.{key}.{'png' if content[1:4] == b'PNG' else 'jpg'}"
                entry[key] = quote(place)
                yield place, content

    def _inspect(self, item: Item, content: bytes) -> None:
        if content.startswith(MAGIC):
            sections = unpack(content)
            metadata = read_metadata(sections, read_header(sections[Tag.HEADER]))
            self.needs_dictionary |= bool(sections.keys() & {Tag.TILES, Tag.PHOTOS, Tag.PREVIEW})
        else:
            metadata = load(
                item.path, Intake(self._album.limits, is_stored=not item.is_converted)
            ).metadata
        if exif.has_gps(metadata.exif) or metadata.xmp != metadata.xmp:
            self.private["the GPS position"].append(item.name)
        for what in metadata.jpeg_rest.names if metadata.jpeg_rest else ():
            self.private[what].append(item.name)


def _embedded(collector: _Collector) -> Iterator[tuple[str, str]]:
    for place, content in collector.contents():
        yield quote(place), base64.b64encode(content).decode()
    for name, file in decoder_files().items():
        if name != "imgpca.js" and (name != DICTIONARY or collector.needs_dictionary):
            yield name, base64.b64encode(gzip.compress(file.read_bytes(), 6, mtime=0)).decode()


def _fill_site(stage: Path, album: Album, collector: _Collector) -> None:
    for place, content in collector.contents():
        make_folder((stage / place).parent)
        write_file(stage / place, content)
    for name, file in decoder_files().items():
        write_file(stage / name, file.read_bytes())
    write_file(stage / "index.html", b"".join(page_parts(album, collector.pictures)))
