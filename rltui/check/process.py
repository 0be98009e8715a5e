"""A script running under the recorder, in a process of its own."""

import json
import math
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, Full, Queue
from typing import Any, Self

from rltui.check.record import Record, RecordBuilder
from rltui.check.recorder.options import OTHER_PROCESSES, STOP
from rltui.check.scratch.folder import STATUS, Protection, file_changes
from rltui.errors import RltuiError

# In order of preference.
PROTECTIONS = [Protection.OVERLAY, Protection.LANDLOCK] if sys.platform == "linux" else []
PROTECTIONS.append(Protection.PYTHON)
RANDOM_PLAY_SECONDS = 4.0

_HERE = Path(__file__).parent
_SUPERVISE = """
import sys
sys.path.insert(0, sys.argv.pop(1))
from rltui.check.supervisor import main
main()
"""
# The recorder's `sitecustomize` has made its package. sys.path is left as it is for a script.
_RECORD = """
import sys
if sys.version_info < (3, 9): sys.exit("watching a script needs Python 3.9 or later")
sys.path[:] = filter(None, sys.path)
from _rltui_recorder.main import main
main()
"""
_NO_WINDOWS = {"MPLBACKEND": "Agg", "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}


@dataclass(frozen=True)
class Script:
    """What to run, and which of its variables is the table, if that is in doubt."""

    path: Path
    arguments: Sequence[str] = ()
    python: str | None = None
    table: str | None = None
    keep_files: bool = False  # Let it change the user's files.
    folder: Path | None = None  # To run it in, in place of the current one.

    @property
    def names_environment(self) -> bool:
        """Whether `path` is no file, but `gym:ID` or `FILE.py:CLASS`."""
        text = str(self.path)
        return not self.path.exists() and re.search(r"^gym:|\.py[:,]", text, re.IGNORECASE) is not None

    def require_file(self) -> None:
        if self.path.is_dir():
            raise RltuiError(f"{self.path} is a folder; name one of its scripts")
        if not self.path.is_file():
            raise RltuiError(f"{self.path}: there is no such file")

    def interpreter(self) -> str:
        """The one named; or else that of the active virtual or conda environment; or else rltui's own."""
        if self.python:
            if found := shutil.which(str(Path(self.python).expanduser())):
                return str(Path(found).absolute())
            raise RltuiError(f"--python {self.python}: there is no such program")
        for home in filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))):
            folders = os.pathsep.join(str(Path(home, folder)) for folder in ("bin", "Scripts", ""))
            if found := shutil.which("python", path=folders):
                return found
        return sys.executable


class ScriptProcess:
    """The script runs only a little ahead of what has been read. It ends with `close`, or with us."""

    def __init__(self, script: Script, noisy_rewards: bool = False, served_env: str | None = None) -> None:
        """With `noisy_rewards`, a random amount is taken from each reward before the script is given it.

        With `served_env`, the script stops before its first step in the environment of that name.
        """
        script.require_file()
        self.script = script
        interpreter = script.interpreter()
        self._scratch = Path(tempfile.mkdtemp(prefix="rltui-")).resolve()
        options = {"noisy_rewards": noisy_rewards, "served_env": served_env}
        job = _job(script, interpreter, self._scratch, options)
        self._supervisor = subprocess.Popen(
            [sys.executable, "-P", "-c", _SUPERVISE, _HERE.parents[1], json.dumps(job)],
            cwd=script.folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # So that it outlives a signal to our group, and can clean up.
        )
        self._builder = RecordBuilder(Record(str(script.path), script.table, bool(script.arguments)))
        self._batches: Queue[list[Any] | None] = Queue(maxsize=2)
        self._errors: deque[bytes] = deque(maxlen=4)  # The end of what bypassed sys.stderr.
        self._closed = False
        self._has_exited = False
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
        builder = self._builder

        def wants_more() -> bool:
            return self.has_more and builder.step_count < steps and builder.write_count < writes

        self._take_batches(wants_more, seconds, builder.add)
        record = builder.build()
        if not self._closed:
            record.files = file_changes(self._scratch)
            record.has_other_processes = (self._scratch / OTHER_PROCESSES).exists()
        return record

    def random_returns(self) -> list[float]:
        """Stop the script, and have its environment played at random. There may be no returns."""
        builder = self._builder
        if builder.step_count and not (self._closed or self.script.keep_files):
            (self._scratch / STOP).touch()
            self._take_batches(
                lambda: builder.random_returns is None, RANDOM_PLAY_SECONDS, builder.add_random
            )
        return builder.random_returns or []

    def env_address(self, seconds: float) -> str:
        """Where the `served_env` can be reached; "" if the script has not come to it within that time."""
        builder = self._builder
        self._take_batches(lambda: self.has_more and not builder.env_address, seconds, builder.add)
        return builder.env_address

    def close(self) -> None:
        """End the script and all that it started."""
        if self._builder.record.finished and self.script.keep_files:  # It may still be closing its files.
            self._take_batches(lambda: True, 10.0, self._builder.add_random)
        self._closed = True
        assert self._supervisor.stdin
        self._supervisor.stdin.close()
        self._supervisor.wait()

    def _take_batches(
        self, wants_more: Callable[[], bool], seconds: float, take: Callable[[list[Any]], None]
    ) -> None:
        deadline = time.monotonic() + seconds
        while wants_more() and not (self._has_exited or self._closed):
            left = deadline - time.monotonic()
            if left <= 0:
                return
            with suppress(Empty):
                batch = self._batches.get(timeout=min(left, 0.2))
                if batch:
                    take(batch)
                else:
                    self._note_exit()

    def _note_exit(self) -> None:
        self._has_exited = True
        if self._builder.record.finished:
            return
        self._readers[1].join(0.2)
        status = "unknown"
        with suppress(OSError):
            status = (self._scratch / STATUS).read_text()
        said = b"".join(self._errors).decode(errors="replace")[-2000:]
        if status != "0" or not self._builder.record.sources:
            self._builder.crash(f"{said}Python ended with status {status}.")
        self._builder.end()

    def _receive(self) -> None:
        assert self._supervisor.stdout
        with self._supervisor.stdout as pipe, suppress(EOFError, pickle.UnpicklingError):
            while not self._closed:
                self._put(pickle.load(pipe))
        self._put(None)

    def _put(self, batch: list[Any] | None) -> None:
        while not self._closed:
            with suppress(Full):
                return self._batches.put(batch, timeout=0.5)

    def _drain(self) -> None:
        assert self._supervisor.stderr
        with self._supervisor.stderr as pipe:
            while data := os.read(pipe.fileno(), 4096):
                self._errors.append(data)


def _job(script: Script, interpreter: str, scratch: Path, options: dict[str, Any]) -> dict[str, Any]:
    """What the supervisor is to run, and how."""
    python_path = [str(_HERE / "recorder" / "startup"), os.environ.get("PYTHONPATH", "")]
    path = str(script.path.absolute() if script.folder else script.path)
    seed = {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", "0")}  # It orders a set of strings.
    return {
        "script": path,
        "command": [interpreter, "-c", _RECORD, path, *script.arguments],
        "environment": _NO_WINDOWS | seed | {"PYTHONPATH": os.pathsep.join(filter(None, python_path))},
        "protections": [Protection.NONE] if script.keep_files else PROTECTIONS,
        "options": options | {"scratch": str(scratch), "names_table": bool(script.table)},
    }
