"""The source files that compiled code comes from, and their digest."""

import hashlib
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

PACKAGE = str(Path(__file__).parents[1])
_IMPORT = re.compile(rb"(?m)^ *from rltui([\w.]*) import (\w*)")


def digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def source_digest(files: Iterable[str]) -> str:
    return hashlib.sha256(b"".join(map(_read, files))).hexdigest()[:16]


def source_files(modules: Iterable[str]) -> list[str]:
    """The modules' files, and those of rltui that they import, directly or not."""
    files = {f"{PACKAGE}/jit/{name}.py" for name in ("extensions", "linking", "rng")}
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
        base = PACKAGE + module.decode().replace(".", "/")
        found += [
            f"{base}.py",
            f"{base}/__init__.py",
            f"{base.rpartition('/')[0]}/__init__.py",
            f"{base}/{name.decode()}.py",
        ]
    # The top package imports everything, though only for type checkers.
    return [path for path in found if path != f"{PACKAGE}/__init__.py" and _read(path)]


@cache
def _read(file: str) -> bytes:
    path = Path(file)
    return path.read_bytes() if path.is_file() else b""
