"""What Windows, or Wine, lacks. A test that needs it says so, and is skipped there."""

import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

IS_WINDOWS = os.name == "nt"


def _has_links():
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        os.symlink("target", link := Path(folder, "link"))
        return link.is_symlink()
    return False


HAS_LINKS = _has_links()
needs_links = pytest.mark.skipif(not HAS_LINKS, reason="this account can make no symbolic links")
only_on_windows = pytest.mark.skipif(not IS_WINDOWS, reason="only Windows has this rule")


def windows_lacks(thing):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {thing}")


needs_modes = windows_lacks("modes for other accounts")


def link_if_possible(target, name):
    if HAS_LINKS:
        os.symlink(target, name)


def native(path):
    """Write a path as the system prints it."""
    return str(Path(path))


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)
