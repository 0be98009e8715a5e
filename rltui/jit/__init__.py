"""numba's plumbing: one source that runs interpreted or compiled.

numba is slow to import, so the decorators only take note; it loads when a kernel is first called.
"""

import inspect
import sys
import threading
from collections import namedtuple
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from types import FunctionType
from typing import Any, ParamSpec, TypeVar, cast, dataclass_transform

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# Counting references to arrays costs more than a learning step, so compiled code never allocates.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_undeclared: list[tuple[Any, dict[str, Any]]] = []
_extensions: list[Callable[[], None]] = []
_compiled: dict[object, Callable[..., Any]] = {}
_declaring = threading.Lock()
_compiling: set[int] = set()  # The threads that are compiling, and not just loading from disk.
_LAYOUT_FLAGS = 0x503  # numpy's for C order, Fortran order, aligned and writeable.
_COMPILER_THREAD = "rltui-compiler"


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Let compiled code call a function, pasted in where it is called."""
    _undeclared.append((function, {"forceinline": True}))
    return function


def subroutine(*, fastmath: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Let compiled code call a large function. `fastmath` lets it reorder sums, to vectorise them."""

    def note(function: Callable[P, R]) -> Callable[P, R]:
        # Said outright, because numba would take `forceinline` from the caller.
        flags = {"reassoc", "contract", "nsz"} if fastmath else False
        _undeclared.append((function, {"fastmath": flags, "forceinline": False}))
        return function

    return note


def extension(declare: Callable[[], None]) -> None:
    """Call `declare`, which teaches numba something new, before anything is next compiled."""
    _extensions.append(declare)


@dataclass_transform(frozen_default=True)
def compiled(cls: type[T]) -> type[T]:
    """Make a class a named tuple of its annotated fields, with methods that compiled code can call.

    It needs a field. Fields and methods are inherited, but compiled code has no `super()`.
    """
    fields = dict.fromkeys(name for base in reversed(cls.__mro__) for name in inspect.get_annotations(base))
    for base in cls.__mro__:
        for name, method in vars(base).items():
            if not isinstance(method, FunctionType) or name.startswith("__"):
                continue
            if name in fields or hasattr(tuple, name):
                raise TypeError(
                    f"{cls.__name__}.{name} has the name of a field or a tuple's method; rename it"
                )
            if not hasattr(method, "compiles"):
                vars(inline(method))["compiles"] = True
    namespace = {"__module__": cls.__module__, "__doc__": cls.__doc__}
    return cast(type[T], type(cls.__name__, (namedtuple(cls.__name__, fields), cls), namespace))


def replaced(instance: T, **fields: object) -> T:
    """A copy of an instance of a `compiled` class, with other values for some fields."""
    return cast(T, cast(Any, instance)._replace(**fields))


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """An entry from Python into compiled code. It releases the GIL, and is cached on disk."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return specialise(function, *args)(*args, **kwargs)

    return call


def specialise(function: Callable[P, R], *examples: object) -> Callable[P, R]:
    """`function` compiled for arguments of exactly the examples' types. Later calls are not checked."""
    key = function, *map(_type_key, examples)
    if (found := _compiled.get(key)) is None:
        modules = {function.__module__, *(kind.__module__ for kind in _classes(examples))}
        work = partial(_load_or_compile, function, examples, modules)
        # The cache pickles classes, so another thread would wait for ever for their module's import to end.
        found = work() if any(map(_is_being_imported, modules)) else _off_main_thread(work)
        _compiled[key] = found
    return found


def is_compiling() -> bool:
    """Whether any thread is compiling code that was not on disk."""
    return bool(_compiling)


def is_compiler_busy() -> bool:
    """Whether numba is still loading or compiling something that the main thread asked for."""
    return any(thread.name == _COMPILER_THREAD for thread in threading.enumerate())


def _is_being_imported(module: str) -> bool:
    return getattr(sys.modules[module].__spec__, "_initializing", False)


def _off_main_thread(work: Callable[[], T]) -> T:
    """Keep `work` off the main thread, where Ctrl-C raises. numba would swallow that, or crash."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    from rltui.threads import in_thread

    return in_thread(work, _COMPILER_THREAD).result()


def _load_or_compile(
    function: Callable[..., Any], examples: tuple[object, ...], modules: set[str]
) -> Callable[..., Any]:
    from rltui.jit.cache import load_or_compile
    from rltui.jit.extensions import type_of

    return load_or_compile(function, tuple(map(type_of, examples)), modules, _OPTIONS, _compilation)


def _type_key(value: Any) -> object:
    """A stand-in for numba's type of a value, which is too slow to find for nested tuples."""
    kind = type(value)
    if kind is np.ndarray:
        return value.dtype, value.ndim, value.flags.num & _LAYOUT_FLAGS
    if isinstance(value, tuple):
        return kind, *map(_type_key, value)
    if kind is np.random.Generator:
        return type(value.bit_generator)
    return value.dtype if isinstance(value, np.void) else kind


def _classes(value: object) -> set[type]:
    return {type(value)}.union(*map(_classes, value if isinstance(value, tuple) else ()))


@contextmanager
def _compilation() -> Iterator[None]:
    _compiling.add(threading.get_ident())
    try:
        _declare()
        yield
    finally:
        _compiling.discard(threading.get_ident())


def _declare() -> None:
    from numba.extending import register_jitable

    from rltui.jit.linking import LinkOnlyCompiler

    with _declaring:
        while _extensions:
            _extensions.pop()()
        while _undeclared:
            function, options = _undeclared.pop()
            register_jitable(pipeline_class=LinkOnlyCompiler, **_OPTIONS | options)(function)
