"""Compiles a function that only kernels call as far as LLVM's code, and no further.

Numba would optimise it and make machine code of it, then again inside each caller, and so on up
to the kernel. Doing that only once, for the kernel, cuts the wait for the first run.
"""

from typing import Any

from numba.core.compiler import Compiler

from imgpca.codec.jit.cache import is_tried_release


class _WithoutMachineCode:
    """A code generator that has no machine code to tell of a function's environment."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator

    def __getattr__(self, name: str) -> Any:
        return getattr(self._generator, name)

    def set_env(self, *_: object) -> None:
        pass


class LinkOnly(Compiler):
    def define_pipelines(self) -> Any:
        if is_tried_release():
            generator = self.state.targetctx.codegen()
            library = self.state.library = generator.create_library(
                self.state.func_id.func_qualname
            )
            library._codegen = _WithoutMachineCode(generator)
            library._optimize_final_module = lambda: None
            library._finalize_final_module = lambda: setattr(library, "_finalized", True)
        return super().define_pipelines()


class Inlined(LinkOnly):
    """Numba compiles a function anew for each set of callers' options, so this one is set late."""

    def define_pipelines(self) -> Any:
        self.state.flags = self.state.flags.copy()
        self.state.flags.forceinline = True
        return super().define_pipelines()
