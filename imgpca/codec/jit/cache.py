"""Keeps compiled kernels on disk. A cache that cannot be read or written costs a recompile."""

import hashlib
import pickle
import re
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

_ROOT = Path(__file__).parents[3]
_IMPORT = re.compile(rb"^from (imgpca[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_TRIED_RELEASES = ("0.68.",)


def is_tried_release() -> bool:
    """Tell whether this release of numba has been tried.

    Our short cuts use numba's private parts. Any other release goes its own, slower way.
    """
    return bool(numba.__version__.startswith(_TRIED_RELEASES))


@cache
def _read(path: Path) -> tuple[bytes, set[Path]]:
    """Return a source file's bytes, and the files that it imports.

    Parsing it would slow every start.
    """
    source = path.read_bytes()
    imported = set()
    for module, names in _IMPORT.findall(source):
        base = _ROOT.joinpath(*module.decode().split("."))
        parts = re.findall(r"\w+", names.decode()) if base.is_dir() else []
        imported |= {file.with_suffix(".py") for file in (base, *(base / name for name in parts))}
    return source, {file for file in imported if file.is_file()}


def sources_of(module: str) -> list[Path]:
    """Return a module's file, and every one of the package that it imports, directly or not."""
    found: set[Path] = set()
    pending = {_ROOT.joinpath(*module.split(".")).with_suffix(".py")}
    while pending:
        found |= pending
        pending = {imported for path in pending for imported in _read(path)[1]} - found
    return sorted(found)


@cache
def fingerprint(module: str) -> str:
    sources = b"".join(_read(path)[0] for path in sources_of(module))
    settings = repr((numba.config.BOUNDSCHECK, is_tried_release()))
    return hashlib.sha256(sources + settings.encode()).hexdigest()[:8]


def compile_once(dispatcher: Any) -> None:
    """Let one process compile a kernel, while the others that need it wait."""
    compile_or_load = dispatcher.compile

    def in_turn(signature: Any) -> Any:
        with ExitStack() as held:
            with suppress(ImportError, OSError, TypeError):  # Windows, or no writable cache.
                import fcntl

                path = Path(dispatcher.stats.cache_path, f"{dispatcher.__name__}.lock")
                lock = held.enter_context(path.open("w"))
                fcntl.flock(lock, fcntl.LOCK_EX)
                held.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # A forked child has it open too.
            return compile_or_load(signature)

    dispatcher.compile = in_turn


def folder_of(dispatcher: Any) -> str | None:
    """Return the folder under which all kernels are kept, judging by this one.

    None if there is none.
    """
    if not dispatcher.stats.cache_path:
        return None
    own = Path(dispatcher.stats.cache_path)
    return str(_ROOT / "imgpca" if own.name == "__pycache__" else own.parent)


def enable_cache(dispatcher: Any) -> None:
    with suppress(RuntimeError):  # No folder is writable.
        if is_tried_release():
            dispatcher._cache = _cache_class()(dispatcher.py_func)
        else:
            dispatcher.enable_caching()


@cache
def _cache_class() -> Any:
    from numba.core import caching

    class Shared(caching.UserProvidedCacheLocator):
        """Numba would pass over a folder that it cannot write to, even one that is full."""

        def ensure_cache_path(self) -> None:
            if not any(Path(self.get_cache_path()).glob("*.nbi")):
                super().ensure_cache_path()

    class Located(caching.CompileResultCacheImpl):
        _locator_classes = (Shared, *caching.CompileResultCacheImpl._locator_classes)

    class QuickCache(caching.FunctionCache):
        _impl_class = Located

        def load_overload(self, sig: Any, target_context: Any) -> Any:
            try:  # Numba's own method first readies the compiler: a fifth of a command's time.
                return self._load_overload(sig, target_context)
            except (OSError, EOFError, pickle.UnpicklingError):
                with suppress(OSError):
                    self.flush()  # A damaged index would keep the new code from being saved.
                return None

        def save_overload(self, sig: Any, data: Any) -> None:
            with suppress(OSError):
                super().save_overload(sig, data)

    return QuickCache
