"""Foretells what archiving a folder would save, and how long it would take, from a sample."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from numba.core import event

from imgpca.api.sources import is_image
from imgpca.archiving.mirroring import files_under
from imgpca.archiving.policy import Policy
from imgpca.support.threads import share_of_cores
from imgpca.support.walking import Entry, FileType

_DRAWS = 24
_CHECKING = 0.3  # The time of the final check, as a share of the work's.
_COPY_SPEED = 50e6  # Bytes a second, for copying and comparing on an ordinary disk.


class Estimate(NamedTuple):
    files: int
    sampled: int
    input_bytes: int
    bytes: int
    seconds: float


def estimate(
    folder: Path,
    policy: Policy,
    cores: int,
    progress: Callable[[list[Path]], Iterable[Path]] = iter,
) -> Estimate:
    """Estimate the size and the time of a new archive.

    Each image's chance of being tried goes by its size.
    """

    def sizes() -> Iterator[tuple[Entry, int, bool]]:
        for entry in files_under(folder):
            is_file = entry.file_type is FileType.FILE and entry.path.is_file()
            size = entry.path.stat().st_size if is_file else 0
            yield entry, size, size > 0 and not entry.is_hidden and is_image(entry.path)

    files = total = images = image_bytes = 0
    for _, size, is_tried in sizes():
        files += 1
        total += size
        if is_tried:
            images += 1
            image_bytes += size
    stands_for: dict[Path, float] = {}
    passed = 0
    spacing = image_bytes / _DRAWS
    for entry, size, is_tried in sizes():
        if is_tried:
            draws = int((passed + size) / spacing + 0.5) - int(passed / spacing + 0.5)
            passed += size
            if draws or images <= _DRAWS:
                stands_for[entry.path] = 1 if images <= _DRAWS else draws * spacing / size
    saved = seconds = 0.0
    compiling: list[float] = []  # That happens only once, so it must not be multiplied.
    for path in progress(list(stands_for)):
        with share_of_cores(1), event.install_timer("numba:compiler_lock", compiling.append):
            start = time.perf_counter()
            kept = policy.decide(path)
        seconds += stands_for[path] * (time.perf_counter() - start - sum(compiling))
        compiling.clear()
        if kept.data:
            saved += stands_for[path] * (path.stat().st_size - len(kept.data))
    seconds = (1 + _CHECKING) * seconds / min(cores, max(images, 1)) + total / _COPY_SPEED
    return Estimate(files, len(stands_for), total, round(total - saved), seconds)
