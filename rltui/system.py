"""All that differs between POSIX and Windows, apart from which of Textual's drivers the app uses."""

import locale
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO

STOP_SIGNALS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
HANGUP: int = getattr(signal, "SIGHUP", signal.SIGTERM)  # What a closed terminal counts as.

if sys.platform == "win32":
    import msvcrt

    def lock_file(stream: IO[bytes]) -> None:
        msvcrt.locking(stream.fileno(), msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def lock_file(stream: IO[bytes]) -> None:
        """Lock a file until it is closed or the process ends. Raises `OSError` if another holds it."""
        fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def lower_priority() -> None:
    """Make this process give way to every other, where the system has a simple way."""
    if hasattr(os, "nice"):
        os.nice(19)


def speaks_utf8() -> bool:
    """Whether the terminal uses UTF-8. Python assumes so under LANG=C, and Windows consoles take Unicode."""
    plain = sys.flags.utf8_mode and os.environ.get("LANG") in ("C", "POSIX")
    return os.name == "nt" or (locale.getencoding().replace("-", "").lower() == "utf8" and not plain)


@contextmanager
def on_stop_signals(handler: Callable[[int, object], None]) -> Iterator[None]:
    """Handle Ctrl-C, SIGTERM and SIGHUP during a block. One that is ignored, as under nohup, stays so."""
    in_main = threading.current_thread() is threading.main_thread()
    handled = [
        number
        for number in STOP_SIGNALS
        if in_main and signal.getsignal(number) not in (signal.SIG_IGN, None)
    ]
    before = {number: signal.signal(number, handler) for number in handled}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)
