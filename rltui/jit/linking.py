"""A compiler for the functions that kernels call, which leaves optimising and machine code to the kernel.

numba would do both again at every level of calls, each time for all that lies below it.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function's LLVM module, with those of the functions that it calls. It cannot be run by itself."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class LinkOnlyCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        self.state.library = _LinkOnlyLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        if not self.state.flags.forceinline:  # Pasted into a caller, a tight loop runs short of registers.
            result.library.get_function(result.fndesc.llvm_func_name).add_function_attribute("noinline")
        # numba finds a function's module by its entry point, which must be a built-in. It is never called.
        key = object().__sizeof__
        context.insert_user_function(key, result.fndesc, [result.library])
        return result._replace(entry_point=key)


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's LLVM module, in which the functions that it calls are private.

    LLVM can then drop the arguments that they never read, and an algorithm's parts have hundreds.
    """

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def set_environments(kernel: Any) -> None:
    """Give the functions linked into a newly compiled kernel their Python objects, which `print` needs."""
    for environment in kernel._find_referenced_environments():
        kernel.codegen.set_env(environment.env_name, environment)
