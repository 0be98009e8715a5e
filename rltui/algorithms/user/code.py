"""The code of a user's algorithm: what it prints, its random numbers, and a call that never returns."""

import ast
import builtins
import ctypes
import inspect
import io
import linecache
import sys
import threading
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeGuard

from rltui.errors import RltuiError
from rltui.worlds.checks import one_line
from rltui.worlds.python_code import PythonCode

# Where the lines that the user's code prints are collected, while somebody wants them.
printed: ContextVar[list[str] | None] = ContextVar("printed", default=None)
STUCK_SECONDS = 1.0
_calls: dict[int, float] = {}  # For each thread that is in a user's code, since when.


class UserCodeError(RltuiError):
    """A mistake in a user's algorithm. It may leave a step half taken."""


class Stopped(UserCodeError):
    def __init__(self) -> None:
        super().__init__("it was still running here; is this an endless loop?")


@dataclass(frozen=True)
class UserCode(PythonCode):
    must_repeat: bool = True  # False if its run is never rewound, so that any random numbers will do.

    @staticmethod
    def defining(agent: type) -> "UserCode":
        """The file or notebook cell that a class came from. Its text is empty if Python has not kept it."""
        learn = getattr(agent, "learn", None)
        path = learn.__code__.co_filename if inspect.isfunction(learn) else agent.__name__
        code = UserCode(path, "".join(linecache.getlines(path)))
        for node in ast.walk(code.tree()):
            if isinstance(node, ast.ClassDef) and node.name == agent.__name__:
                code._refuse_other_draws(node)
        return code

    def _refuse_other_draws(self, tree: ast.AST) -> None:
        if node := next(filter(_draws_by_itself, ast.walk(tree)), None):
            cure = "draw from the rng that act is given, as in rng.random() or rng.integers(n)"
            raise self.error(f"other random numbers cannot be repeated or rewound; {cure}", node.lineno)

    def names(self) -> dict[str, Any]:
        """Run the file, and return what it defines."""
        if self.must_repeat:
            self._refuse_other_draws(self.tree())
        return self.run("rltui_user_algorithm", __file__=self.path, print=_print)

    def call(self, function: Callable[..., Any], /, *args: object, **named: object) -> Any:
        _calls[threading.get_ident()] = time.monotonic()
        try:
            return super().call(function, *args, **named)
        finally:
            _calls.pop(threading.get_ident(), None)

    def error(self, cause: str, line: int | None = None) -> UserCodeError:
        return UserCodeError(one_line(f"{self.path}{f', line {line}' if line else ''}: {cause:.300}"))


def stop_stuck_calls() -> bool:
    """From any thread, raise `Stopped` inside a user's code that does not return. True if there was any."""
    stuck = [thread for thread, began in _calls.copy().items() if time.monotonic() - began > STUCK_SECONDS]
    for thread in stuck:
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(Stopped))
    return bool(stuck)


def _draws_by_itself(node: ast.AST) -> TypeGuard[ast.Attribute | ast.ImportFrom]:
    if isinstance(node, ast.Attribute):
        return node.attr != "Generator" and ast.unparse(node.value) in ("np.random", "numpy.random", "random")
    return (
        isinstance(node, ast.ImportFrom)
        and node.module in ("random", "numpy.random")
        and any(alias.name != "Generator" for alias in node.names)
    )


def _print(*values: object, file: Any = None, **options: Any) -> None:
    """Standard output is kept for results, so this writes to standard error, which the app swallows."""
    if file not in (None, sys.stdout):
        return builtins.print(*values, file=file, **options)
    text = io.StringIO()
    builtins.print(*values, file=text, **options)
    sys.stderr.write(text.getvalue())
    if (lines := printed.get()) is not None:
        lines += map(one_line, text.getvalue().splitlines())
