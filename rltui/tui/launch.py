"""Starting the app in a terminal, and ending it."""

import gc
import locale
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from rltui.api.job import Job, prepare
from rltui.errors import RltuiError
from rltui.runs.session import Session
from rltui.settings.terminal import budget_for
from rltui.tui.actions.files import OFFER
from rltui.tui.app import RltuiApp
from rltui.tui.document import Document
from rltui.tui.guardian import Guardian
from rltui.tui.preferences import read_preferences
from rltui.tui.recovery import Recovery

STARTUP_SECONDS = 1.5


def launch(
    job: Job,
    *,
    running: bool,
    speed: float,
    resume: bool,
    theme: str | None,
    budget: float | None,
    ascii_only: bool | None,
) -> NoReturn:
    for name in ("COLUMNS", "LINES"):  # If exported, they would override the window's real size.
        os.environ.pop(name, None)
    preferences = read_preferences()
    if budget is None:
        budget = budget_for(None)
        with suppress(RltuiError):
            budget = budget_for(preferences.get("bandwidth"))
    if ascii_only is None:
        ascii_only = preferences.get("ascii") is True or not _speaks_utf8()
    recovery = Recovery()
    orphans = recovery.orphans()
    if resume and not orphans:
        raise RltuiError("there is nothing to resume: no run was cut off")
    back = recovery.take(orphans[0], job.algorithm) if resume else None
    document = back.document if back else Document.of(job.origin)
    with _apologising("preparing; a large world or a first launch takes some seconds"):
        run = (back.run or prepare(document.world).run()) if back else job.run()
        app = RltuiApp(document, run, recovery, theme=theme, budget=budget, ascii_only=ascii_only)
    desk = app.desk
    desk.announce_document()
    if back:
        desk.say(back.greeting)
    elif orphans:
        desk.say(f"{OFFER} {desk.notice.text if desk.notice else ''}")
    desk.send(Session.set_speed, speed)
    desk.send(Session.set_running, running)

    # Python's usual 5 ms would stall the worker after each slice, and the screen while numba compiles.
    sys.setswitchinterval(0.001)
    threading.Timer(STARTUP_SECONDS, _start_collecting).start()
    guardian = Guardian(app)
    guardian.start()
    failed = True
    try:
        app.run()
        failed = bool(app.return_code)
    finally:
        farewell = guardian.finish(keep=failed or bool(guardian.signalled))
        with suppress(OSError):
            print(f"rltui: {farewell}\n" if farewell else "", end="", file=sys.stderr, flush=True)
    os._exit(
        128 + guardian.signalled if guardian.signalled else int(failed)
    )  # Without waiting for a compiler.


@contextmanager
def _apologising(text: str) -> Iterator[None]:
    timer = threading.Timer(1, print, [f"rltui: {text}"], {"file": sys.stderr})
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _start_collecting() -> None:
    """What start-up made lives to the end. Searching it for garbage would stall the screen."""
    gc.freeze()
    gc.set_threshold(5000)
    gc.enable()


def _speaks_utf8() -> bool:
    """Python takes LANG=C for UTF-8, but the terminal may not."""
    plain = sys.flags.utf8_mode and os.environ.get("LANG") in ("C", "POSIX")
    return locale.getencoding().replace("-", "").lower() == "utf8" and not plain
