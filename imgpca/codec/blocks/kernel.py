"""How the block method's loops are compiled."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.extending import register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array: kernels get it as a single pointer, with fixed shapes."""

unsigned: Any = np.uint64
"""For an index in an inner loop: it spares numba's test for counting from the end."""

# Kernels never allocate, so numba's reference counting is off: it would cost more than the work.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

# Numba checks only a kernel's own file for changes. Its cached name covers the others.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_FINGERPRINT = hashlib.sha256(_SOURCES + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()[:8]


class _QuickCache(caching.FunctionCache):
    """Numba readies its whole compiler before it loads cached code: half a second, for nothing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: cached on disk, and free of the GIL."""
    function.__qualname__ += f"_{_FINGERPRINT}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile a function that kernels call."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """As `compiled`, for a function so short that calling it would be most of its cost."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def new_record(fields: np.dtype[np.void]) -> Record:
    return np.zeros(1, fields).view(np.recarray)[0]


class _CompileNotice(event.Listener):
    """Logs the first compilation, so that the command line can explain the wait."""

    said = False

    def on_start(self, started: event.Event) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("imgpca"):
            self.said = True
            logging.getLogger("imgpca").info("compiling the codec; later runs start at once")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
