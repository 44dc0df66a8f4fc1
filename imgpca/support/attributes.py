"""A file's extended attributes, such as tags and ratings. Python sees them only on Linux."""

import os
from contextlib import suppress
from pathlib import Path


def attributes_of(path: Path) -> dict[str, bytes]:
    """Read a file's extended attributes, but only its user's.

    The system's own, such as security labels, belong to its place.
    """
    with suppress(OSError, AttributeError):
        names = (name for name in os.listxattr(path) if name.startswith("user."))
        return {name: os.getxattr(path, name) for name in names}
    return {}


def lacking_attributes(copy: Path, source: Path) -> list[str]:
    return sorted(name for name, _ in attributes_of(source).items() - attributes_of(copy).items())


def copy_attributes(source: Path, copy: Path) -> list[str]:
    """Copy a file's extended attributes, and return the names of those that the disk refused."""
    if not (wanted := attributes_of(source)):
        return []
    with suppress(OSError):
        mode = copy.stat().st_mode
        copy.chmod(mode | 0o200)  # Only a file that may be written takes any.
        for name, value in wanted.items():
            with suppress(OSError):
                os.setxattr(copy, name, value)
        copy.chmod(mode)
    return lacking_attributes(copy, source)


def attribute_loss(names: list[str]) -> str:
    return f"not kept: its extended attributes {', '.join(names)}"
