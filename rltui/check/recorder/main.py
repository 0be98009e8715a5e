"""Running a script as `python SCRIPT` would, with the recorder's hooks in it and in the modules beside it.

The record goes out on standard output. It ends with the process, so it takes in threads and `atexit` too.
"""

from __future__ import annotations

import _thread
import atexit
import io
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from . import process
from .after_import import after_import
from .compiler import Compiler
from .envs import Envs
from .functions import WorldFunctions
from .libraries import watch_libraries
from .networks import Networks
from .notebook import is_notebook
from .options import STARTED_VARIABLE, STOP, Options
from .seeding import seed_everything
from .sleeping import skip_sleeps
from .steps import Steps
from .stream import Stream
from .tables import Tables
from .tracebacks import traceback_text

FLUSH_SECONDS = 0.1


class Output(io.RawIOBase):
    """Sends what the script prints, with the step at which it did so."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 2

    def write(self, data: Any) -> int:
        self._stream.note_output(bytes(data))
        return len(data)


class _NoShell:
    """Stands in for IPython's shell, and does nothing."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *args, **named: None


def main() -> None:
    if not process.is_prepared:  # Python goes on after an error in `sitecustomize`.
        sys.exit("the script's files could not be protected")
    os.environ[STARTED_VARIABLE] = "1"
    options = Options.given()
    stream = _open_stream()
    steps = Steps(stream)
    tables = Tables(steps)
    functions = WorldFunctions(steps)
    compiler = Compiler(stream, tables, functions)
    envs = Envs(steps, functions, options, compiler.calling_site)
    process.set_hooks(
        step=envs.step,
        reset=envs.reset,
        library=envs.in_library,
        world=functions.call,
        entry=tables.entry,
        changed=tables.changed,
        operand=tables.operand,
        key=tables.inference.key,
    )
    seed_everything()
    watch_libraries(lambda: any(re.search(r"\.step\(\s*[^)\s]", text) for text in compiler.sources.values()))

    def note_training() -> None:
        """From now on, what the script writes to arrays is its replay buffer."""
        tables.is_on = options.names_table

    after_import("torch", lambda torch: Networks(torch, steps, compiler.calling_site, note_training).watch())
    after_import("numba.core.bytecode", compiler.hide_from_numba)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), compiler)

    def attend() -> None:
        if Path(options.file(STOP)).exists():
            envs.stop_soon()
        stream.flush()

    def finish() -> None:
        steps.release_all()
        stream.events.append(("end",))
        stream.flush()
        envs.play_at_random()

    def may_skip_sleep(path: str) -> bool:
        is_training = stream.step_count and not steps.thread.is_in_env
        return bool(is_training) and path in compiler.sources and threading.active_count() == 1

    def after_fork() -> None:
        atexit.unregister(finish)
        stream.disconnect()
        process.leave_unrecorded()

    # Not a `Thread`, which the script could count or try to join.
    _thread.start_new_thread(_repeat, (attend, time.sleep))
    skip_sleeps(may_skip_sleep)
    atexit.register(finish)  # The first to be registered is the last to run.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=after_fork)
    threading.excepthook = lambda hook: _note_crash(stream, hook.exc_value, in_thread=True)
    del sys.argv[0]
    try:
        _run(compiler, Path(sys.argv[0]).absolute())
    except BaseException as error:
        _note_crash(stream, error, in_thread=False)


def _open_stream() -> Stream:
    """The record takes over standard output, and what the script prints becomes part of it."""
    stream = Stream(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(Output(stream), "utf-8", "replace", newline="\n", write_through=True)  # type: ignore[type-var]
        for _ in range(2)
    )
    return stream


def _run(compiler: Compiler, path: Path) -> None:
    sys.path.insert(0, str(path.resolve().parent))
    module = sys.modules["__main__"] = ModuleType("__main__")
    if is_notebook(str(path)):
        os.chdir(path.parent)
        vars(module).update(display=lambda *shown, **_: print(*shown), get_ipython=_NoShell)
    else:
        module.__file__ = str(path)
    exec(compiler.compile(str(path)), vars(module))


def _note_crash(stream: Stream, error: BaseException | None, in_thread: bool) -> None:
    if isinstance(error, SystemExit):
        if error.code and not in_thread:
            stream.events.append(("crash", f"SystemExit: {error.code}"))
    elif error:
        stream.events.append(("crash", traceback_text(error)))


def _repeat(job: Callable[[], None], sleep: Callable[[float], None]) -> None:
    while True:
        sleep(FLUSH_SECONDS)
        job()
