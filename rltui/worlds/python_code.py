"""The one place where a user's code is run or imported, and only if the user named it.

A name that comes from a preview, a lesson, a layout or a saved run is not the user's. So `named_by_user` is
False by default, here and in every function that passes it on.
"""

import ast
import importlib
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from rltui.errors import RltuiError
from rltui.files.jobs import note_input
from rltui.worlds.checks import LayoutError, one_line

_UNCOMPILABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


class CodeNotNamed(RltuiError):
    """Code was asked for by something other than the user. None of it has run."""

    def __init__(self, name: str, advice: str = "") -> None:
        message = f"{one_line(name):.300} is code, which runs only when you name it"
        super().__init__(f"{message}; {advice}" if advice else message)


def import_user_module(name: str, *, named_by_user: bool = False) -> None:
    """Import the module of `gym:MODULE:ID`. One that is imported already has no code left to run."""
    if name in sys.modules:
        return
    if not named_by_user:
        raise CodeNotNamed(f"the module {name}")
    with importing_from(Path.cwd()):
        module = importlib.import_module(name)
    if file := getattr(module, "__file__", None):
        note_input(Path(file))


def register_namespace(env_id: str, *, named_by_user: bool = False) -> None:
    """For an id such as `MinAtar/Breakout-v1`, let the installed package that offers it register it."""
    from importlib.metadata import entry_points

    for plugin in entry_points(group="gymnasium.envs", name=env_id.rpartition("/")[0]):
        if not named_by_user:
            raise CodeNotNamed(f"the package {plugin.module}")
        plugin.load()()


@contextmanager
def importing_from(folder: Path) -> Iterator[None]:
    """A block that can import a folder's modules. An installed module of the same name comes first."""
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@dataclass(frozen=True)
class PythonCode:
    """A user's Python file. Whatever goes wrong in it is reported as one line that points into it."""

    path: str
    text: str
    named_by_user: bool = field(default=False, kw_only=True)

    def error(self, cause: str, line: int | None = None) -> RltuiError:
        return LayoutError(f"{cause:.300}", line=line or 0)

    def failure(self, error: BaseException, line: int | None = None) -> RltuiError:
        """For an error raised while the code ran: at its innermost line of this file, or else at `line`."""
        return self.error(f"{type(error).__name__}: {error}".removesuffix(": "), self.line_in(error) or line)

    def line_in(self, error: BaseException) -> int | None:
        """The innermost line of this file through which an error passed."""
        frames = traceback.walk_tb(error.__traceback__)
        lines = [number for frame, number in frames if frame.f_code.co_filename == self.path]
        return lines[-1] if lines else None

    def tree(self) -> ast.Module:
        tree: ast.Module = self._compiled(ast.PyCF_ONLY_AST)
        return tree

    def _compiled(self, flags: int = 0, tree: ast.Module | None = None) -> Any:
        try:
            return compile(tree or self.text, self.path, "exec", flags, dont_inherit=True)
        except _UNCOMPILABLE as error:
            cause = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
            raise self.error(cause, getattr(error, "lineno", None)) from None

    def check_named(self) -> None:
        if not self.named_by_user:
            raise CodeNotNamed(self.path)

    def run(self, module_name: str, tree: ast.Module | None = None, **given: object) -> dict[str, Any]:
        """The names that the file, or only `tree` of it, defines when it starts with those `given`."""
        self.check_named()
        module = sys.modules[module_name] = ModuleType(module_name)  # Dataclasses look their module up.
        vars(module).update(given)
        self.call(exec, self._compiled(tree=tree), vars(module))
        return vars(module)

    def call(self, function: Callable[..., Any], /, *args: object, **named: object) -> Any:
        try:
            return function(*args, **named)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # It is other people's code, and can fail in any way.
            raise self.failure(error) from error

    def definition(self, name: str) -> ast.stmt | ast.expr | None:
        """The outermost class or function of this name, or assignment to such a variable or attribute."""
        for node in ast.walk(self.tree()):
            match node:
                case ast.ClassDef(name=found) | ast.FunctionDef(name=found) if found == name:
                    return node
                case ast.Name(found, ast.Store()) | ast.Attribute(_, found, ast.Store()) if found == name:
                    return node
        return None

    def line_of(self, name: str) -> int | None:
        return node.lineno if (node := self.definition(name)) else None
