"""Puts a finished gallery into its folder, replacing only what an earlier gallery wrote there."""

import json
import os
from contextlib import suppress
from pathlib import Path

from imgpca.errors import OutputError, OutputExistsError
from imgpca.support.output import make_folder, write_file

MANIFEST = ".imgpca-gallery.json"


def earlier_files(folder: Path, *, force: bool) -> set[str]:
    """The files of the gallery that is in `folder` now, relative to it."""
    manifest = folder / MANIFEST
    if not os.path.exists(manifest):
        return set()
    if not force:
        raise OutputExistsError(f"{folder}: already holds a gallery; --force replaces it")
    try:
        names = json.loads(manifest.read_bytes())
        # A gallery can come from anyone, so its list is not trusted to point inside it.
        return {
            name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())
        }
    except (OSError, ValueError, TypeError) as error:
        raise OutputError(f"{manifest}: cannot be read; choose another folder") from error


def check_free(folder: Path, names: set[str], earlier: set[str]) -> None:
    for name in sorted(names - earlier):
        if os.path.lexists(folder / name):
            raise OutputError(f"{folder / name}: is not from a gallery, so it is never replaced")


def publish(stage: Path, folder: Path, earlier: set[str]) -> None:
    names = {path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()}
    check_free(folder, names, earlier)
    # Listed first, so that a run which is cut short here can still be replaced.
    write_file(folder / MANIFEST, json.dumps(sorted(names | earlier)).encode())
    for name in sorted(names, key=lambda name: name == "index.html"):
        make_folder((folder / name).parent)
        (stage / name).replace(folder / name)
    for name in earlier - names:
        with suppress(OSError):  # Gone already, or its folder holds something else too.
            (folder / name).unlink()
            (folder / name).parent.rmdir()
    write_file(folder / MANIFEST, json.dumps(sorted(names), indent=0).encode())
