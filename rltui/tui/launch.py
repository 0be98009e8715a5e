"""Starting the app in a terminal, and ending it."""

import locale
import math
import os
import sys
from contextlib import suppress
from typing import NoReturn

from rltui.api.job import Job
from rltui.errors import RltuiError
from rltui.runs.session import Session
from rltui.runs.worker import Notice
from rltui.tui.actions.files import OFFER, resume_run
from rltui.tui.app import RltuiApp
from rltui.tui.document import Document
from rltui.tui.guardian import Guardian

SSH_BUDGET = 16  # kB a second.


def launch(
    job: Job,
    *,
    running: bool,
    speed: float,
    resume: bool,
    theme: str | None,
    bandwidth: float | None,
    ascii_only: bool | None,
) -> NoReturn:
    if bandwidth is None:
        bandwidth = SSH_BUDGET if os.environ.get("SSH_CONNECTION") else math.inf
    ascii_only = not _speaks_utf8() if ascii_only is None else ascii_only
    app = RltuiApp(
        Document.of(job.origin),
        job.run(),
        theme=theme,
        budget=1000 * bandwidth,
        ascii_only=ascii_only,
    )
    desk, orphans = app.desk, app.recovery.orphans()
    desk.announce_document()
    if resume and not orphans:
        raise RltuiError("there is nothing to resume: no run was cut off")
    if resume:
        resume_run(desk, app.recovery.take(orphans[0], job.algorithm))
    elif orphans:
        desk.notice = Notice(f"{OFFER} {desk.notice.text if desk.notice else ''}")
    desk.send(Session.set_speed, speed)
    desk.send(Session.set_running, running)

    # Python's usual 5 ms would stall the worker after each slice, and the screen while numba compiles.
    sys.setswitchinterval(0.001)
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


def _speaks_utf8() -> bool:
    """Python takes LANG=C for UTF-8, but the terminal may not."""
    plain = sys.flags.utf8_mode and os.environ.get("LANG") in ("C", "POSIX")
    return locale.getencoding().replace("-", "").lower() == "utf8" and not plain
