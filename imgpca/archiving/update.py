"""Brings one original's entry in an archive up to date."""

import errno
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from imgpca.api.loading import load
from imgpca.api.sources import is_image, origin_of, read_pca
from imgpca.archiving import mirroring
from imgpca.archiving.earlier_versions import EarlierVersions
from imgpca.archiving.fidelity import examine
from imgpca.archiving.policy import BY_THESE_RULES, Kept, Policy
from imgpca.archiving.restoring import is_restored_as, needs_marker
from imgpca.batch import markers
from imgpca.batch.pool import FileResult
from imgpca.codec.container.metadata import read_origin
from imgpca.codec.container.sections import Sections, Tag
from imgpca.codec.file.framing import unpack
from imgpca.errors import (
    ImgpcaError,
    OutputError,
    UnreadableFileError,
    UnsupportedFileError,
    about,
    collect_warnings,
)
from imgpca.image.limits import Limits
from imgpca.image.picture import Lost
from imgpca.image.read_options import ReadOptions
from imgpca.image.sidecars import has_map_sidecar, has_signature_sidecar
from imgpca.support.output import remove, write_file
from imgpca.support.walking import Entry, FileType, file_type_of


class Places(NamedTuple):
    """The names in the archive that belong to one original. No other task touches them."""

    copy: Path
    compressed: Path | None
    """None if it is hidden, or if that name is another original's."""
    owns_marker: bool
    held: tuple[Path, ...]
    """Something was at these of the two places before the run."""
    marked: tuple[Path, ...]
    """These of them had a marker."""

    @property
    def decoded(self) -> Path | None:
        """The file that restoring would decode for this name, if there is one."""
        path = self.compressed
        is_decoded = path in self.held and path not in self.marked
        return path if path and is_decoded and file_type_of(path) is FileType.FILE else None


@dataclass(frozen=True)
class Keeper:
    policy: Policy
    earlier: EarlierVersions

    def keep(self, original: Entry, places: Places) -> FileResult:
        with about(original.path):
            result = self._kept(original, places)
            assert result.output is not None
            if original.file_type is FileType.FILE:
                mirroring.pass_on_status(original.path, result.output)
        return result

    def _kept(self, original: Entry, places: Places) -> FileResult:
        path = original.path
        is_copied = self._is_copied(original, places)
        entry = places.decoded
        if not is_copied and entry and self._is_up_to_date(entry, original):
            moved = self.clear(places, places.copy)
            return FileResult(path, entry, "exists", set_aside=moved)
        kept = self._decide(original, places) if self.policy.has_target or not is_copied else Kept()
        if kept.data and kept.report:
            moved = self.clear(places, places.compressed)
            if _has_written(kept.data, places.compressed, path):
                moved = self.clear(places, places.copy) or moved
                report = replace(kept.report, output=places.compressed)
                return FileResult(path, places.compressed, "ok", report=report, set_aside=moved)
            kept = Kept(reason="its name is too long to take another suffix")
        if is_copied:
            moved = self.clear(places, entry)
            return FileResult(path, places.copy, "exists", reason=kept.reason, set_aside=moved)
        self._refuse_new_damage(original, places)
        moved = self.clear(places, places.copy, entry)
        self._mark_if_needed(original, places)
        mirroring.make_copy(original, places.copy)
        return FileResult(path, places.copy, "copied", reason=kept.reason, set_aside=moved)

    def clear(self, places: Places, *paths: Path | None) -> Path | None:
        """Set aside what was at these places. Returns where the first went."""
        moved = []
        for path in (each for each in paths if each and each in places.held):
            is_marked = path in places.marked
            # Restoring would only fail on a damaged file, so it gives that back as it is.
            is_damaged = path == places.decoded and _sections_of(path) is None
            moved.append(self.earlier.set_aside(path, with_marker=is_marked or is_damaged))
            if is_marked and places.owns_marker and not markers.is_marked(markers.marker_of(path)):
                remove(markers.marker_of(path))  # The same marker is at the file's new place.
        return next(iter(moved), None)

    def _is_copied(self, original: Entry, places: Places) -> bool:
        if places.copy not in places.held:
            return False
        if mirroring.leads_to(original, places.copy):
            return True
        keeps_marker = places.owns_marker or markers.is_marked(original.path)
        is_restored = (places.copy in places.marked and keeps_marker) or not needs_marker(original)
        return is_restored and mirroring.is_same(original, places.copy)

    def _is_up_to_date(self, entry: Path, original: Entry) -> bool:
        path, limit = original.path, self.policy.max_pixels
        if original.file_type is not FileType.FILE or (sections := _sections_of(entry)) is None:
            return False
        stamp = sections.get(Tag.OPTIONS)
        with suppress(ImgpcaError), collect_warnings():
            origin = read_origin(sections)
            if not self.policy.accepts(stamp):
                return False
            if not (origin and origin.is_same_file(origin_of(path))):
                return is_restored_as(entry, read_pca(entry), path, limit)
            # What other rules made, or what has got a sidecar since, stays only if it verifies.
            has_sidecar = has_map_sidecar(path) or has_signature_sidecar(path)
            is_proven = stamp and stamp.endswith(BY_THESE_RULES) and not has_sidecar
            return is_proven or not examine(path, entry, Limits(limit))[1]
        return False

    def _decide(self, original: Entry, places: Places) -> Kept:
        if original.file_type is not FileType.FILE:
            return Kept()
        if places.compressed:
            return self.policy.decide(original.path)
        cause = "it is hidden" if original.is_hidden else "its name with .pca is another file's"
        return Kept(reason=cause if is_image(original.path) else None)

    def _refuse_new_damage(self, original: Entry, places: Places) -> None:
        """The sound version stays where `restore` gives it, so that every later run fails too."""
        limits = Limits(self.policy.max_pixels)
        if original.file_type is not FileType.FILE:
            return
        if places.copy in places.held and file_type_of(earlier := places.copy) is FileType.FILE:
            was_sound = is_image(earlier) and not _damage_in(earlier, limits)
        elif places.decoded and (sections := _sections_of(earlier := places.decoded)):
            origin = read_origin(sections)  # If that is this very file, it never was sound.
            was_sound = not (origin and origin.is_same_file(origin_of(original.path)))
        else:
            return
        if was_sound and (damage := _damage_in(original.path, limits)):
            raise ImgpcaError(
                f"it was a sound image, and now {damage}. {earlier} stays as it is;"
                " put the original right, or rename it"
            )

    def _mark_if_needed(self, original: Entry, places: Places) -> None:
        """Call this before the copy is made, so that an interruption leaves no copy without it."""
        if not needs_marker(original):
            return
        marker = markers.marker_of(places.copy)
        if not places.owns_marker:  # The original's own marker is then copied.
            if not markers.is_marked(original.path):
                raise ImgpcaError(
                    f"it needs the marker {marker.name}, which is another file's name"
                )
            return
        if file_type_of(marker):
            self.earlier.set_aside(marker, with_marker=markers.is_marked(marker))
        write_file(marker, markers.text_for(original.path), replaces=False)


def _has_written(data: bytes, path: Path | None, like: Path) -> bool:
    """False if the disk finds the name too long."""
    assert path is not None
    try:
        write_file(path, data, like=like, replaces=False)
    except OutputError as error:
        # Windows calls such a name invalid.
        if getattr(error.__cause__, "errno", None) not in (errno.ENAMETOOLONG, errno.EINVAL):
            raise
        return False
    return True


def _sections_of(path: Path) -> Sections | None:
    """None if it is damaged."""
    with suppress(UnreadableFileError):
        read_origin(sections := unpack(read_pca(path)))
        return sections
    return None


def _damage_in(path: Path, limits: Limits) -> str | None:
    try:
        with collect_warnings():
            picture = load(path, ReadOptions(limits, is_stored=True))
    except ImgpcaError as error:
        is_damaged = isinstance(error, UnreadableFileError)
        is_damaged &= not isinstance(error, UnsupportedFileError)
        return f"it does not read ({error.cause})" if is_damaged else None
    return next((loss.cause for loss in picture.losses if loss.kind is Lost.TO_DAMAGE), None)
