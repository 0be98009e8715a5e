"""Finding the Gymnasium environments in a Python file from its syntax, without running it."""

import ast
import re
from typing import NamedTuple

_FILE_SOURCE = re.compile(r"(.+?\.py)(?::([\w./-]+))?(,.*)?", re.DOTALL | re.IGNORECASE)


class FileSource(NamedTuple):
    """The parts of `FILE.py:CLASS,key=value`."""

    path: str
    name: str  # A class, a function that makes an environment, or an id that the file registers. May be "".
    keywords: str  # From their first comma on.

    def __str__(self) -> str:
        return f"{self.path}{':' if self.name else ''}{self.name}{self.keywords}"


def file_source(source: str) -> FileSource | None:
    """None unless the text names a Python file."""
    match = _FILE_SOURCE.fullmatch(source)
    if not match or re.search(r",\s*\w+\s*=", match[1]):  # Then the file is the value of a keyword.
        return None
    return FileSource(*match.groups(""))


def environments_in(tree: ast.Module) -> list[ast.ClassDef]:
    """The classes that are environments by their bases or their methods, in the file's order."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    family: set[str] = set()  # Environments, and the bases that they import.
    for node in classes:
        if _is_environment(node) or family & _bases(node):
            family.add(node.name)
            family |= {base for base in _bases(node) if not base.endswith("Wrapper")} - {"ABC", "EzPickle"}
    return [node for node in classes if node.name in family]


def final_environments(tree: ast.Module) -> list[str]:
    """The environments from which no other in the file is derived."""
    classes = environments_in(tree)
    bases = {base for node in classes for base in _bases(node)}
    return [node.name for node in classes if node.name not in bases]


def definitions_of(tree: ast.Module, name: str) -> ast.Module:
    """The file up to where it first makes an environment itself, as a training script below `name` would."""
    makers = {name, "make", "make_vec", *(node.name for node in environments_in(tree))}
    names = [getattr(statement, "name", None) for statement in tree.body]
    first = names.index(name) + 1 if name in names else len(names)
    for position, statement in enumerate(tree.body[first:], first):
        calls = {_last_name(node.func) for node in ast.walk(statement) if isinstance(node, ast.Call)}
        if not calls & makers or "register" in calls:
            continue
        if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return ast.Module(tree.body[:position], [])
        makers.add(statement.name)
    return tree


def _is_environment(node: ast.ClassDef) -> bool:
    bases = _bases(node)
    methods = {method.name: method for method in node.body if isinstance(method, ast.FunctionDef)}
    if any(base.endswith("Wrapper") for base in bases):  # One that needs no argument makes what it wraps.
        return "__init__" in methods and not _needs_arguments(methods["__init__"])
    if any(base.endswith("Env") for base in bases):
        return True
    return bool(bases - {"object", "Module"}) and {"reset", "step"} <= methods.keys()


def _needs_arguments(method: ast.FunctionDef) -> bool:
    return len(method.args.args) - 1 > len(method.args.defaults)


def _bases(node: ast.ClassDef) -> set[str]:
    return set(map(_last_name, node.bases))


def _last_name(node: ast.expr) -> str:
    """`Env`, for `gym.Env` or `Env[int, int]`."""
    if isinstance(node, ast.Subscript):
        return _last_name(node.value)
    return getattr(node, "attr", None) or getattr(node, "id", "")
