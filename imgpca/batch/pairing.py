"""Pairs the pictures of two mirrored trees, whatever suffixes converting has added."""

from collections.abc import Iterator
from pathlib import Path

from imgpca.api.sources import find_pictures


def pair_files(
    first: Path, second: Path, *, recursive: bool
) -> Iterator[tuple[Path | None, Path | None]]:
    """Pair the images of two mirrored trees. One without a partner has None there."""
    left, right = (
        {entry.relative: entry.path for entry in find_pictures([top], recursive=recursive)}
        for top in (first, second)
    )
    pairs: dict[Path, Path] = {}
    # Equal names come first, so that `a.jpg.png` is taken for a restored `a.jpg` only if it is
    # free.
    for one, other in ((0, 0), (0, 1), (1, 0), (1, 1)):
        taken = set(pairs.values())
        free = {_source_name(name, other): name for name in right if name not in taken}
        for name in left:
            if name not in pairs and (partner := free.pop(_source_name(name, one), None)):
                pairs[name] = partner
    yield from (
        (path, right[pairs[name]] if name in pairs else None) for name, path in left.items()
    )
    taken = set(pairs.values())
    yield from ((None, path) for name, path in right.items() if name not in taken)


def _source_name(name: Path, is_converted: int) -> Path:
    """Remove the suffix that a conversion added."""
    return name.with_suffix("") if is_converted else name
