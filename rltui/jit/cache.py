"""Compiled code on disk: one entry for each function, argument types, processor and version of the source.

numba's own key misses edits in other files, and two processes that add to one entry can swap their code.
"""

import hashlib
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

from numba import config, njit
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from rltui.jit.linking import KernelCompiler, set_environments

UNUSED_SECONDS = 30 * 86_400  # An entry that has not been loaded for this long is deleted.
_PACKAGE = str(Path(__file__).parents[1])
_IMPORT = re.compile(rb"(?m)^ *from rltui([\w.]*) import (\w*)")
_ENTRY = re.compile(r".*_[0-9a-f]{16}-\d+\.py\w+(\.\d+)?\.nb[ic]")

_loaded: list[Any] = []  # Kept alive, as their machine code is in use.


def load_or_compile(
    function: Any,
    signature: tuple[Any, ...],
    modules: Iterable[str],
    options: dict[str, Any],
    prepare: Callable[[], None],
) -> Callable[..., Any]:
    """`modules` define the function and its arguments' classes. `prepare` is called before any compiling."""
    if config.DISABLE_JIT:
        return function  # type: ignore[no-any-return]
    processor = cpu_target.target_context.codegen().magic_tuple()
    stem = f"{function.__name__}_{_digest(str((signature, processor)).encode())}_"
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = stem + _digest(*map(_read, _source_files(modules)))
    options = options | {"nogil": True, "pipeline_class": KernelCompiler}
    dispatcher = njit(**options)(copy)
    _loaded.append(dispatcher)
    with suppress(RuntimeError):  # No folder is writable: compile on every launch.
        dispatcher.enable_caching()
        folder = Path(dispatcher._cache.cache_path)
        if _load(dispatcher, signature):
            with suppress(OSError):
                for path in folder.glob(f"*.{stem}*"):
                    path.touch()
        else:
            _prune(folder, stem)
    if signature not in dispatcher.overloads:
        prepare()
        try:
            dispatcher.compile(signature)
        except Exception:  # The disk is full, or a damaged entry cannot be deleted: do without the cache.
            if signature not in dispatcher.overloads:
                _loaded.append(dispatcher := njit(signature, **options)(copy))
        set_environments(dispatcher.overloads[signature])
    return dispatcher.overloads[signature].entry_point  # type: ignore[no-any-return]


def _load(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    """numba's own way first imports all that compiling needs, which takes 0.4 s."""
    with global_compiler_lock, suppress(Exception):  # Unpickling a damaged file can raise anything.
        if found := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(found)
    return signature in dispatcher.overloads


def _prune(folder: Path, stem: str) -> None:
    """Delete the damaged or outdated entries for what is about to be compiled, and all unused ones."""
    for path in folder.glob("*.nb[ic]"):
        with suppress(OSError):
            unused = _ENTRY.fullmatch(path.name) and path.stat().st_mtime < time.time() - UNUSED_SECONDS
            if unused or f".{stem}" in path.name:
                path.unlink()


def _source_files(modules: Iterable[str]) -> list[str]:
    """The modules' files, and those of rltui that they import, directly or not."""
    files = {f"{_PACKAGE}/jit/{name}.py" for name in ("extensions", "linking")}
    waiting = [file for name in modules if (file := getattr(sys.modules[name], "__file__", None))]
    waiting = [file for file in waiting if "numpy" not in Path(file).parts]
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _imports(file)
    return sorted(files)


@cache
def _imports(file: str) -> list[str]:
    """Paths are strings here, because hundreds of `Path`s would slow every launch."""
    found = []
    for module, name in _IMPORT.findall(_read(file)):
        base = _PACKAGE + module.decode().replace(".", "/")
        found += [
            f"{base}.py",
            f"{base}/__init__.py",
            f"{base.rpartition('/')[0]}/__init__.py",
            f"{base}/{name.decode()}.py",
        ]
    # The top package imports everything, though only for type checkers.
    return [path for path in found if path != f"{_PACKAGE}/__init__.py" and _read(path)]


@cache
def _read(file: str) -> bytes:
    path = Path(file)
    return path.read_bytes() if path.is_file() else b""


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
