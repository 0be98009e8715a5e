"""Running a user's Python file, so that whatever goes wrong is one line that points into it."""

import ast
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError

_UNCOMPILABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass(frozen=True)
class PythonCode:
    path: str
    text: str

    def error(self, cause: str, line: int | None = None) -> RltuiError:
        return LayoutError(f"{cause:.300}", line=line or 0)

    def failure(self, error: BaseException, line: int | None = None) -> RltuiError:
        """For an error raised while the code ran: at its innermost line of this file, or else at `line`."""
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line, *(number for frame, number in frames if frame.f_code.co_filename == self.path)]
        return self.error(f"{type(error).__name__}: {error}".removesuffix(": "), lines[-1])

    def tree(self) -> ast.Module:
        tree: ast.Module = self._compiled(ast.PyCF_ONLY_AST)
        return tree

    def _compiled(self, flags: int = 0) -> Any:
        try:
            return compile(self.text, self.path, "exec", flags, dont_inherit=True)
        except _UNCOMPILABLE as error:
            cause = f"{type(error).__name__}: {getattr(error, 'msg', error)}"
            raise self.error(cause, getattr(error, "lineno", None)) from None

    def run(self, module_name: str, **given: object) -> dict[str, Any]:
        """The names that the file defines, when it starts with those `given`."""
        module = sys.modules[module_name] = ModuleType(module_name)  # Dataclasses look their module up.
        vars(module).update(given)
        self.call(exec, self._compiled(), vars(module))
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
