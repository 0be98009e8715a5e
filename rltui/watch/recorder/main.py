"""Running a script as `python SCRIPT` would, with the recorder's hooks in it and in the modules beside it.

The record goes out on standard output. When standard input closes, rltui has gone, and the process ends.
"""

from __future__ import annotations

import ast
import builtins
import io
import os
import sys
import threading
import time
import traceback
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from math import nan
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from .envs import Envs
from .instrument import instrument
from .stream import Stream
from .tables import Tables

FLUSH_SECONDS = 0.1


class Compiler:
    """Compiles the script. It is also an import hook, for modules in its folder or one that it adds."""

    def __init__(self, stream: Stream, tables: Tables) -> None:
        self._stream, self._tables = stream, tables
        self._slots: dict[str, int] = {}
        self._libraries = set(sys.path)

    def compile(self, path: str) -> CodeType:
        def add_site(line: int, operands: list[str]) -> int:
            self._stream.events.append(("site", path, line, operands))
            return self._tables.add_site([self._slots[text] for text in operands])

        text = decode_source(Path(path).read_bytes())
        self._stream.events.append(("source", path, text))
        tree = instrument(ast.parse(text, path), add_site, self._slots)
        self._tables.operands += [nan] * (len(self._slots) - len(self._tables.operands))
        return compile(tree, path, "exec", dont_inherit=True)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = None if name in sys.builtin_module_names else PathFinder.find_spec(name, path)
        if not (spec and spec.origin and isinstance(spec.loader, SourceFileLoader)):
            return None
        # The folder on sys.path from which the module's top package came.
        file = Path(spec.origin)
        folder = file.parents[name.count(".") + (file.stem == "__init__")].resolve()
        own = {Path(entry).resolve() for entry in sys.path if entry not in self._libraries}
        if folder not in own or "site-packages" in folder.parts or name.partition(".")[0] == "rltui":
            return None
        spec.loader.get_code = lambda _: self.compile(str(file))  # type: ignore[method-assign, assignment]
        return spec


class Output(io.RawIOBase):
    """Sends what the script prints, with the step at which it did so."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        self._stream.events.append(("output", self._stream.step_count, bytes(data)))
        if len(self._stream.events) > 1000:
            self._stream.flush()
        return len(data)


def main() -> None:
    stream = Stream(os.fdopen(os.dup(1), "wb"))
    threading.Thread(target=_exit_with_rltui, args=(os.dup(0),), daemon=True).start()
    threading.Thread(target=_flush_often, args=(stream, time.sleep), daemon=True).start()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=stream.disconnect)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(Output(stream), "utf-8", "replace", newline="\n", write_through=True)  # type: ignore[type-var]
        for _ in range(2)
    )
    sleep = time.sleep
    time.sleep = lambda seconds: sleep(
        0 if threading.current_thread() is threading.main_thread() else seconds
    )

    tables = Tables(stream)
    envs, compiler = Envs(stream, tables), Compiler(stream, tables)
    for hook in (envs.step, envs.reset, tables.entry, tables.changed, tables.operand):
        setattr(builtins, f"__rltui_{hook.__name__}__", hook)
    del sys.argv[0]
    path = Path(sys.argv[0]).absolute()
    sys.path.insert(0, str(path.resolve().parent))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), compiler)
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = str(path)
    crash = ""
    try:
        exec(compiler.compile(str(path)), vars(module))
    except SystemExit as error:
        crash = f"SystemExit: {error.code}" if error.code else ""
    except BaseException as error:
        crash = _traceback(error)
    stream.events.append(("end", crash))
    stream.flush()


def _traceback(error: BaseException) -> str:
    """As Python would print it, without the recorder's frames."""
    report, here = traceback.TracebackException.from_exception(error), str(Path(__file__).parent)
    hidden = (here, ast.__file__, "<frozen importlib")
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    return "".join(report.format()).rstrip()


def _exit_with_rltui(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(1)


def _flush_often(stream: Stream, sleep: Any) -> None:
    while True:
        sleep(FLUSH_SECONDS)
        stream.flush()
