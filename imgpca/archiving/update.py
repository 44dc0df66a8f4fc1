"""Brings one original's entry in an archive up to date."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from imgpca.api.loading import load
from imgpca.api.sources import is_image, origin_of, read_pca
from imgpca.archiving import mirroring
from imgpca.archiving.earlier_versions import EarlierVersions
from imgpca.archiving.fidelity import examine
from imgpca.archiving.policy import Kept, Policy
from imgpca.archiving.restoring import is_restored_as, needs_marker
from imgpca.archiving.stamps import Stamp
from imgpca.batch import markers
from imgpca.batch.pool import FileResult
from imgpca.codec.container.metadata import read_origin
from imgpca.codec.container.sections import Sections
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
from imgpca.support.output import Draft, is_name_too_long, remove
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

    def among(self, *paths: Path | None) -> list[Path]:
        """Return those of the paths at which something was held."""
        return [path for path in paths if path and path in self.held]


class Update(NamedTuple):
    """What is to become of one entry. Deciding it changes nothing on the disk."""

    result: FileResult
    outdated: list[Path]
    """What is set aside, once the new entry is whole on the disk."""
    data: bytes | None = None
    """A new `.pca` file."""


@dataclass(frozen=True)
class Keeper:
    policy: Policy
    earlier: EarlierVersions

    def keep(self, original: Entry, places: Places) -> FileResult:
        """Bring one entry up to date: decide, write, then swap.

        The archive does not change until the last step.
        """
        with about(original.path), ExitStack() as unpublished:
            update = self._decide(original, places)
            drafts = _write(update, original, places, unpublished)
            result = self._swap(update, drafts, places)
            if result.output and original.file_type is FileType.FILE:
                mirroring.pass_on_status(original.path, result.output)
        return result

    def _decide(self, original: Entry, places: Places) -> Update:
        path, copy, entry = original.path, places.copy, places.decoded
        is_copied = self._is_copied(original, places)
        if not is_copied and entry and self._is_up_to_date(entry, original):
            return Update(FileResult(path, entry, "exists"), places.among(copy))
        may_change = self.policy.has_target or not is_copied
        kept = self._compressed(original, places) if may_change else Kept()
        if kept.data and kept.report:
            report = replace(kept.report, output=places.compressed)
            result = FileResult(path, places.compressed, "ok", report=report)
            return Update(result, places.among(places.compressed, copy), kept.data)
        if is_copied:
            return Update(FileResult(path, copy, "exists", reason=kept.reason), places.among(entry))
        self._refuse_new_damage(original, places)
        result = FileResult(path, copy, "copied", reason=kept.reason)
        return Update(result, places.among(copy, entry))

    def _swap(self, update: Update, drafts: list[Draft], places: Places) -> FileResult:
        """Set the old entry aside, and give the drafts their names."""
        result, moved = update.result, []
        try:
            # Only what has the very name must go first, so a failure here leaves the least gap.
            if result.output in update.outdated:
                moved.append(self.set_aside(places, result.output))
            for draft in drafts:
                if draft.path != result.output and file_type_of(draft.path):  # A stale marker.
                    self.earlier.set_aside(draft.path, with_marker=markers.is_marked(draft.path))
                draft.publish()
            for path in update.outdated:
                if path != result.output:
                    moved.append(self.set_aside(places, path))
        except OutputError as error:
            result = FileResult(result.input, None, "failed", str(error))
        return replace(result, set_aside=next(iter(moved), None))

    def set_aside(self, places: Places, path: Path) -> Path:
        """Move what is at one of the places, with its marker, and return where it went."""
        is_marked = path in places.marked
        # Restoring would only fail on a damaged file, so it gives that back as it is.
        is_damaged = path == places.decoded and _sections_of(path) is None
        place = self.earlier.set_aside(path, with_marker=is_marked or is_damaged)
        if is_marked and places.owns_marker and not markers.is_marked(markers.marker_of(path)):
            with suppress(FileNotFoundError):
                remove(markers.marker_of(path))  # The same marker is at the file's new place.
        return place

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
        stamp = Stamp.of(sections)
        with suppress(ImgpcaError), collect_warnings():
            origin = read_origin(sections)
            if not self.policy.accepts(stamp):
                return False
            if not (origin and origin.is_same_file(origin_of(path))):
                return is_restored_as(entry, read_pca(entry), path, limit)
            # What other rules made, or what has got a sidecar since, stays only if it verifies.
            has_sidecar = has_map_sidecar(path) or has_signature_sidecar(path)
            is_proven = stamp and stamp.is_checked and not stamp.is_lossy_unasked(path)
            return (is_proven and not has_sidecar) or not examine(path, entry, Limits(limit))[1]
        return False

    def _compressed(self, original: Entry, places: Places) -> Kept:
        if original.file_type is not FileType.FILE:
            return Kept()
        if original.is_hidden:
            cause = "it is hidden"
        elif not places.compressed:
            cause = "its name with .pca is another file's"
        elif is_name_too_long(places.compressed):
            cause = "its name is too long to take another suffix"
        else:
            return self.policy.decide(original.path)
        return Kept(reason=cause if is_image(original.path) else None)

    def _refuse_new_damage(self, original: Entry, places: Places) -> None:
        """Fail an original that was sound when it was archived, and is damaged now.

        The sound version stays where `restore` gives it, so that every later run fails too.
        """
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


def _write(update: Update, original: Entry, places: Places, cleanup: ExitStack) -> list[Draft]:
    """Write the new entry under temporary names, in the order in which it is to be published."""
    output = update.result.output
    if output is None or update.result.status == "exists":
        return []
    entry = cleanup.enter_context(Draft(output))
    if update.data:
        with entry.open(like=original.path) as file:
            file.write(update.data)
        return [entry]
    mirroring.copy_into(entry, original)
    if not needs_marker(original):
        return [entry]
    marker = cleanup.enter_context(Draft(markers.marker_of(output)))
    if places.owns_marker:
        with marker.open() as file:
            file.write(markers.text_for(original.path))
        return [marker, entry]  # So that an interruption leaves no copy without it.
    if markers.is_marked(original.path):  # The original's own marker is copied in its turn.
        return [entry]
    raise ImgpcaError(f"it needs the marker {marker.path.name}, which is another file's name")


def _sections_of(path: Path) -> Sections | None:
    """Read a file's sections, or return None if it is damaged."""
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
