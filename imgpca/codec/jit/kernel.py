"""How inner loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable
from numpy.typing import NDArray

from imgpca.codec.jit.cache import compile_once, enable_cache, fingerprint
from imgpca.codec.jit.linking import Inlined, LinkOnly
from imgpca.errors import ImgpcaError

Function = TypeVar("Function", bound=Callable[..., Any])
Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a structured array: kernels get it as a single pointer, with fixed shapes."""

unsigned: Any = np.uint64
"""Use it for an index in an inner loop: it spares numba's test for counting from the end."""

wide: Any = np.int64
"""Use it for a narrower number that is passed on: each type of argument costs a compilation."""

_CACHE_LINE = 64
# Kernels never allocate, so numba's reference counting is off: it would cost more than the work.
# Nor do they use what the last two prepare, which would lengthen the first run.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: cached on disk, and free of the GIL."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _refuse)
    # Numba checks only a kernel's own file for changes. Its cached name covers the others.
    function.__qualname__ += f"_{fingerprint(function.__module__)}"
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    enable_cache(dispatcher)
    compile_once(dispatcher)
    return cast(Function, dispatcher)


def _refuse(*_: object) -> None:
    raise ImgpcaError("the codec must be compiled, so it cannot run with NUMBA_DISABLE_JIT set")


def compiled(function: Function) -> Function:
    """Compile a function that kernels call."""
    return cast(Function, register_jitable(pipeline_class=LinkOnly, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Compile a function into its callers, for one so short that a call would be most of its
    cost.
    """
    return cast(Function, register_jitable(pipeline_class=Inlined, **_OPTIONS)(function))


def new_record(fields: np.dtype[np.void]) -> Record:
    """Make a zeroed record that starts on a cache line.

    Vectors that straddle two are slow to load and to store.
    """
    memory = np.zeros(fields.itemsize + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return np.frombuffer(memory, fields, 1, start).view(np.recarray)[0]


class _CompileNotice(event.Listener):
    """Logs the first compilation, so that the command line can explain the wait."""

    said = False

    def on_start(self, started: event.Event) -> None:
        # It sees the host program's functions too, which may belong to no module.
        module = str(getattr(started.data["dispatcher"].py_func, "__module__", None))
        if not self.said and module.startswith("imgpca."):
            self.said = True
            logging.getLogger("imgpca").info("compiling the codec; later runs start at once")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
