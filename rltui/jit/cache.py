"""Compiled code on disk: one file for each function, argument types, processor and version of the source.

numba's own cache misses edits in other files, lets two processes that add to one entry swap their code,
and reads only from a folder that it can write.
"""

import os
import pickle
import sys
import time
import uuid
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.serialize import dumps

from rltui.jit.folders import readable_folders, writable_folder
from rltui.jit.linking import KernelCompiler, set_environments
from rltui.jit.sources import digest, source_digest, source_files

UNUSED_SECONDS = 30 * 86_400

_loaded: list[Any] = []  # Kept alive, as their machine code is in use.


def platform() -> str:
    """All besides the source that compiled code depends on."""
    processor = cpu_target.target_context.codegen().magic_tuple()
    return str((processor, numba.__version__, sys.implementation.cache_tag))


def load_or_compile(
    function: Any,
    signature: tuple[Any, ...],
    modules: Iterable[str],
    options: dict[str, Any],
    compilation: Callable[[], AbstractContextManager[None]],
) -> Callable[..., Any]:
    """`modules` define the function and its arguments' classes. Compiling is done inside `compilation`."""
    if numba.config.DISABLE_JIT:
        return function  # type: ignore[no-any-return]
    sources = source_files(modules)
    stem = f"{function.__name__}_{digest(function.__module__, str(signature), platform())}_"
    name = stem + source_digest(sources)
    result = _load(name)
    if result is None:
        with compilation():
            result = _compile(function, name, signature, options)
        if folder := writable_folder():
            _prune(folder, stem, sources)
            _save(result, folder / f"{name}.nbc")
    _loaded.append(result)
    return result.entry_point  # type: ignore[no-any-return]


def _load(name: str) -> Any:
    """None if no folder has a sound entry."""
    for folder in readable_folders():
        path = folder / f"{name}.nbc"
        with global_compiler_lock, suppress(Exception):  # Unpickling a damaged file can raise anything.
            result = CompileResult._rebuild(cpu_target.target_context, *pickle.loads(path.read_bytes()))
            with suppress(OSError):
                path.touch()
            return result
    return None


def _compile(function: Any, name: str, signature: tuple[Any, ...], options: dict[str, Any]) -> Any:
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = name  # It names the machine code, which must not clash with that of another entry.
    dispatcher = numba.njit(signature, nogil=True, pipeline_class=KernelCompiler, **options)(copy)
    _loaded.append(dispatcher)
    result = dispatcher.overloads[signature]
    set_environments(result)
    return result


def _save(result: Any, path: Path) -> None:
    """If that fails, as on a full disk, the code is compiled again on the next launch."""
    if result.library.has_dynamic_globals:  # It holds addresses that are good only in this process.
        return
    partial = path.with_name(f"{uuid.uuid4().hex}.nbc")
    with suppress(Exception):  # A user's class may not pickle.
        with global_compiler_lock:
            content = dumps(result._reduce())
        partial.write_bytes(content)
        partial.replace(path)
    with suppress(OSError):
        partial.unlink()


def _prune(folder: Path, stem: str, sources: list[str]) -> None:
    """Delete the other versions of an entry, and all entries that are long unused and may be outdated."""
    with suppress(OSError):
        edited = max(map(os.path.getmtime, filter(os.path.exists, sources)))
        oldest = min(edited, time.time() - UNUSED_SECONDS)
        for path in folder.iterdir():
            if path.name.startswith(stem) or path.stat().st_mtime < oldest:
                path.unlink()
