"""numba's plumbing: one source that runs interpreted or compiled.

numba is slow to import, so the decorators only take note; it loads when a kernel is first called.
"""

import hashlib
import inspect
import threading
from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, ParamSpec, TypeVar, cast, dataclass_transform

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# Counting references to arrays costs more than a learning step, so compiled code never allocates.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_COMPILED_LAYERS = ("worlds", "exact", "algorithms", "runs", "experiments")
_undeclared: list[tuple[Any, dict[str, Any]]] = []
_extensions: list[Callable[[], None]] = []
_methods: dict[str, FunctionType] = {}
_types: dict[object, Any] = {}
_loaded: list[Any] = []  # Kept alive, as their machine code is in use.
_declaring = threading.Lock()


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
    """Call `declare`, which teaches numba something new, once numba has loaded."""
    _extensions.append(declare)


@dataclass_transform(frozen_default=True)
def compiled(cls: type[T]) -> type[T]:
    """Make a class a named tuple of its annotated fields, with methods that compiled code can call.

    It needs a field. Fields and methods are inherited. Compiled code passes every argument by position.
    """
    fields = dict.fromkeys(name for base in reversed(cls.__mro__) for name in inspect.get_annotations(base))
    for base in cls.__mro__:
        for name, method in vars(base).items():
            if isinstance(method, FunctionType) and not name.startswith("_"):
                _note_method(name, method)
    namespace = {"__module__": cls.__module__, "__doc__": cls.__doc__}
    return cast(type[T], type(cls.__name__, (namedtuple(cls.__name__, fields), cls), namespace))


def replaced(instance: T, **fields: object) -> T:
    """A copy of an instance of a `compiled` class, with other values for some fields."""
    return cast(T, cast(Any, instance)._replace(**fields))


def _note_method(name: str, method: FunctionType) -> None:
    if name not in _methods:
        _methods[name] = method
        _undeclared.append((name, {"forceinline": True}))
    if _methods[name].__code__.co_argcount != method.__code__.co_argcount:
        raise TypeError(
            f"numba needs every method named {name!r} to take {inspect.signature(_methods[name])}"
        )


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """An entry from Python into compiled code. It releases the GIL, and is cached on disk."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        return specialise(function, *args)(*args, **kwargs)

    return call


def specialise(function: Callable[P, R], *examples: object) -> Callable[P, R]:
    """`function` compiled for arguments of exactly the examples' types. Later calls are not checked."""
    return cast(Callable[P, R], _compile(function, tuple(map(_type_of, examples))))


def _type_of(value: Any) -> Any:
    """numba's type for a value. Its own way is too slow for nested tuples, so answers are kept."""
    key = _outline(value)
    if key not in _types:
        from numba import typeof

        from rltui.jit_rng import BorrowedRng

        _types[key] = BorrowedRng() if type(value).__name__ == "Generator" else typeof(value)
    return _types[key]


def _outline(value: Any) -> object:
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    if hasattr(value, "flags"):
        flags = value.flags
        return type(value), value.dtype, value.ndim, flags.c_contiguous, flags.f_contiguous, flags.writeable
    return type(value)


@cache
def _compile(function: FunctionType, signature: tuple[Any, ...]) -> Any:
    from numba import njit

    _declare()
    # A cache file for each signature and version of the source: numba misses edits in other files,
    # and two processes that add to one file can swap each other's entries.
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    label = hashlib.sha256(_sources() + str(signature).encode()).hexdigest()[:16]
    copy.__qualname__ = f"{function.__name__}_{label}"
    dispatcher = njit(nogil=True, **_OPTIONS)(copy)
    with suppress(RuntimeError):  # No folder is writable: compile on every launch.
        dispatcher.enable_caching()
        if _load(dispatcher, signature):
            return dispatcher.overloads[signature].entry_point
    try:
        return dispatcher.compile(signature)
    except OSError:  # The disk is full: the code is compiled, only not kept.
        return dispatcher.compile(signature)


def _load(dispatcher: Any, signature: tuple[Any, ...]) -> bool:
    """From disk. numba's own way first imports all that compiling needs, which takes 0.4 s."""
    from numba.core.compiler_lock import global_compiler_lock

    with global_compiler_lock, suppress(OSError):
        if found := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(found)
            _loaded.append(dispatcher)
    return signature in dispatcher.overloads


@cache
def _sources() -> bytes:
    package = Path(__file__).parent
    paths = [
        *package.glob("*.py"),
        *(path for layer in _COMPILED_LAYERS for path in (package / layer).rglob("*.py")),
    ]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()


def _declare() -> None:
    from numba import types
    from numba.extending import overload_method, register_jitable

    with _declaring:
        while _extensions:
            _extensions.pop()()
        while _undeclared:
            subject, options = _undeclared.pop()
            options = _OPTIONS | options
            if isinstance(subject, str):
                # Declared on all tuples, so that a named tuple's field of the same name comes first.
                overload_method(types.BaseTuple, subject, strict=False, jit_options=options)(_finder(subject))
            else:
                register_jitable(**options)(subject)


def _finder(name: str) -> Callable[..., object]:
    def find(self: Any, *args: object) -> object:
        return getattr(self.instance_class, name, None)

    find.__signature__ = inspect.signature(_methods[name])  # type: ignore[attr-defined]
    return find
