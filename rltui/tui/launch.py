"""Starting the app in a terminal, keeping its work if that goes away, and ending it."""

import gc
import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import Context
from functools import partial
from typing import NoReturn

from rltui.algorithms.base import AlgorithmSpec
from rltui.api.sources import open_run
from rltui.errors import RltuiError
from rltui.formats.catalogue import LoadedWorld
from rltui.run.run import Run
from rltui.settings.terminal import budget_for
from rltui.system import speaks_utf8
from rltui.tui.app import RltuiApp
from rltui.tui.autosave import Autosave
from rltui.tui.commands.files import OFFER, show_recovered_beside
from rltui.tui.document import Document
from rltui.tui.keymap import Action
from rltui.tui.preferences import read_preferences
from rltui.tui.recovery import LAST_QUIT, Recovery
from rltui.tui.session.precompile import precompile_later
from rltui.tui.session.session import Session

STARTUP_SECONDS = 1.5


def launch(
    run: Run,
    opened: LoadedWorld,
    *,
    running: bool = False,
    speed: float | None = None,
    resume: bool = False,
    algorithms: Sequence[AlgorithmSpec] = (),
    env: str | None = None,
    theme: str | None = None,
    budget: float | None = None,
    ascii_only: bool | None = None,
    begin: Action | None = None,
) -> NoReturn:
    """`begin` is a command to do once the app is on screen.

    `algorithms` and `env` are the user's own code, which the session to `resume` may need.
    """
    for name in ("COLUMNS", "LINES"):  # If exported, they would override the window's real size.
        os.environ.pop(name, None)
    preferences = read_preferences()
    if budget is None:
        budget = budget_for(None)
        with suppress(RltuiError):
            budget = budget_for(preferences.get("bandwidth"))
    if ascii_only is None:
        ascii_only = preferences.get("ascii") is True or not speaks_utf8()
    recovery = Recovery()
    orphans = recovery.orphans()
    if resume and not orphans:
        raise RltuiError("there is nothing to resume: no earlier session was saved")
    back = recovery.take(orphans[0], algorithms, env) if resume else None
    document = back.document if back else Document(opened, run.engine.world)
    with _notice_if_slow("preparing; a large world or a first launch takes some seconds"):
        run = (back.run or open_run(document.world)[0]) if back else run
        app = RltuiApp(document, run, recovery, theme=theme, budget=budget, ascii_only=ascii_only)
    app_state = app.app_state
    app_state.announce_document()
    if back:
        app_state.say(back.greeting)
        begin = partial(show_recovered_beside, back=back)
    elif any(path.name != LAST_QUIT for path in orphans):
        app_state.say(f"{OFFER} {app_state.notice.text if app_state.notice else ''}")
    if speed:
        app_state.send(Session.set_speed, speed)
    if begin:
        app.call_after_refresh(app_state.perform, begin)
    app_state.send(Session.set_running, running)

    # Python's usual 5 ms would stall the worker after each slice, and the screen while numba compiles.
    sys.setswitchinterval(0.001)
    threading.Timer(STARTUP_SECONDS, _start_collecting).start()
    precompile_later(run.engine)
    autosave = Autosave(app)
    autosave.start()
    failed = True
    try:
        Context().run(app.run)  # Outside the command's job: the app reads and writes many files in turn.
        failed = bool(app.return_code)
    finally:
        farewell = autosave.finish(keep=failed or bool(autosave.signalled))
        with suppress(OSError):
            print(f"rltui: {farewell}\n" if farewell else "", end="", file=sys.stderr, flush=True)
    os._exit(
        128 + autosave.signalled if autosave.signalled else int(failed)
    )  # Without waiting for a compiler.


@contextmanager
def _notice_if_slow(text: str) -> Iterator[None]:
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
