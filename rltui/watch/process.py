"""A script running under the recorder, in a process of its own."""

import math
import os
import pickle
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any, Self

from rltui.errors import RltuiError
from rltui.watch import recorder
from rltui.watch.record import Record, RecordBuilder

# Imports the recorder's folder as a package, without rltui, and leaves sys.path as it is for a script.
_BOOTSTRAP = """
import sys, types
if sys.version_info < (3, 9): sys.exit("watching a script needs Python 3.9 or later")
sys.path[:] = filter(None, sys.path)
package = sys.modules["_rltui_recorder"] = types.ModuleType("_rltui_recorder")
package.__path__ = [sys.argv.pop(1)]
__import__("_rltui_recorder.main").main.main()
"""
_NO_WINDOWS = {"MPLBACKEND": "Agg", "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}


@dataclass(frozen=True)
class Script:
    """What to run, and which of its variables is the table, if that is in doubt."""

    path: Path
    arguments: Sequence[str] = ()
    python: str | None = None
    table: str | None = None

    def interpreter(self) -> str:
        """The one named; or else that of the active virtual or conda environment; or else rltui's own."""
        if self.python:
            if found := shutil.which(str(Path(self.python).expanduser())):
                return found
            raise RltuiError(f"--python {self.python}: there is no such program")
        for home in filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
            folders = os.pathsep.join(str(Path(home, folder)) for folder in ("bin", "Scripts", ""))
            if found := shutil.which("python", path=folders):
                return found
        return sys.executable


class ScriptProcess:
    """The script runs only a little ahead of what has been read. It ends with `close`, or with us."""

    def __init__(self, script: Script) -> None:
        if not script.path.is_file():
            raise RltuiError(f"{script.path}: there is no such file")
        if script.path.suffix.lower() == ".ipynb":
            raise RltuiError(
                f"{script.path} is a notebook; `jupyter nbconvert --to script` makes a script of it"
            )
        python, pipe = [script.interpreter(), "-c", _BOOTSTRAP, *recorder.__path__], subprocess.PIPE
        command, environment = [*python, str(script.path), *script.arguments], os.environ | _NO_WINDOWS
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment)
        self._builder = RecordBuilder()
        self._batches: Queue[list[Any] | None] = Queue(maxsize=2)
        self._errors: deque[bytes] = deque(maxlen=4)  # The end of what bypassed sys.stderr.
        self._closed = False
        # Threads, because Windows cannot wait on a pipe for a limited time.
        self._readers = [threading.Thread(target=job, daemon=True) for job in (self._receive, self._drain)]
        for reader in self._readers:
            reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_more(self) -> bool:
        return not (self._closed or self._builder.record.finished or self._builder.is_full)

    def read(self, steps: int, seconds: float, writes: float = math.inf) -> Record:
        """The record once it has so many steps or writes, or there will be no more, or after `seconds`."""
        builder, deadline = self._builder, time.monotonic() + seconds
        while self.has_more and builder.step_count < steps and builder.write_count < writes:
            if (left := deadline - time.monotonic()) <= 0:
                break
            with suppress(Empty):
                if batch := self._batches.get(timeout=min(left, 0.2)):
                    builder.add(batch)
                else:
                    builder.end(self._cause_of_death())
        return builder.build()

    def close(self) -> None:
        self._closed = True
        if self._builder.record.finished:  # It may still be closing its files.
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        self._process.stdin.close()

    def _cause_of_death(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._readers[1].join(0.2)
        status, said = self._process.returncode, b"".join(self._errors).decode(errors="replace")[-2000:]
        ended_itself = status == 0 and self._builder.record.sources
        return "" if ended_itself else f"{said}Python ended with status {status}."

    def _receive(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while not self._closed:
                self._put(pickle.load(pipe))
        self._put(None)

    def _put(self, batch: list[Any] | None) -> None:
        while not self._closed:
            with suppress(Full):
                return self._batches.put(batch, timeout=0.5)

    def _drain(self) -> None:
        assert self._process.stderr
        with self._process.stderr as pipe:
            while data := os.read(pipe.fileno(), 4096):
                self._errors.append(data)
