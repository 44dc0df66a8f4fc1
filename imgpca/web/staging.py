"""Builds a site aside, then puts it in its folder, replacing only what an earlier one wrote."""

import json
import os
import re
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from imgpca.errors import OutputError, OutputExistsError, option
from imgpca.support.output import (
    LOCK,
    is_temporary,
    make_folder,
    only_run_in,
    remove,
    remove_tree,
    replace_file,
    write_file,
)

_STAGE = re.compile(r"\.imgpca-[0-9a-f]{12}")


def is_site(folder: Path, kind: str) -> bool:
    return os.path.exists(_manifest(folder, kind))


def _manifest(folder: Path, kind: str) -> Path:
    return folder / f".imgpca-{kind}.json"


class SiteFolder:
    """`kind` is "gallery" or "album". It is refused at once if `top_files` cannot be written."""

    def __init__(self, folder: Path, kind: str, top_files: Set[str], *, force: bool) -> None:
        self._folder = folder
        self._manifest = _manifest(folder, kind)
        self._a_site = f"an {kind}" if kind[0] == "a" else f"a {kind}"
        self._earlier: set[str] = set()
        if is_site(folder, kind):
            if not force:
                raise OutputExistsError(
                    f"already holds {self._a_site}; {option('force', True)} replaces it", folder
                )
            self._earlier = self._listed()
        self._check_free(top_files)

    def _listed(self) -> set[str]:
        top = self._folder.resolve()
        try:
            names = json.loads(self._manifest.read_bytes())
            # A site can come from anyone, so its list is not trusted to point inside it.
            return {name for name in names if (top / name).resolve().is_relative_to(top)}
        except (OSError, ValueError, TypeError) as error:
            raise OutputError("cannot be read; choose another folder", self._manifest) from error

    def _check_free(self, names: Set[str]) -> None:
        for name in sorted(names - self._earlier):
            if os.path.lexists(path := self._folder / name):
                raise OutputError(f"is not from {self._a_site}, so it is never replaced", path)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Give a folder to build in. Nothing else changes unless the building ends well."""
        is_new = not os.path.exists(self._folder)
        make_folder(self._folder)
        # Not by `tempfile`, whose owner-only rights stay with the files on Windows.
        stage = self._folder / f".imgpca-{os.urandom(6).hex()}"
        try:
            with only_run_in(self._folder):
                self._clear_killed_runs()
                stage.mkdir()
                yield stage
                self._publish(stage)
        except OSError as error:
            if isinstance(error, OutputError):
                raise
            raise OutputError(f"cannot be written: {error.strerror}", self._folder) from error
        finally:
            with suppress(OSError):
                remove_tree(stage)
            if is_new:
                with suppress(OSError):
                    self._folder.rmdir()  # Succeeds only if nothing was published.

    def _clear_killed_runs(self) -> None:
        """Remove what they had built, which may hold what this run leaves out."""
        for path in self._folder.glob(".imgpca-*"):
            if _STAGE.fullmatch(path.name):
                remove_tree(path)
            elif is_temporary(path) and path.name != LOCK:
                remove(path)

    def _publish(self, stage: Path) -> None:
        folder = self._folder
        names = {path.relative_to(stage).as_posix() for path in stage.rglob("*") if path.is_file()}
        self._check_free(names)
        # Listed first, so that a run which is cut short here can still be replaced.
        write_file(self._manifest, json.dumps(sorted(names | self._earlier)).encode())
        for name in sorted(names, key=lambda name: name == "index.html"):
            make_folder((folder / name).parent)
            replace_file(stage / name, folder / name)
        for name in self._earlier - names:
            with suppress(OSError):  # Gone already, or its folder holds something else too.
                remove(folder / name)
                (folder / name).parent.rmdir()
        write_file(self._manifest, json.dumps(sorted(names), indent=0).encode())
