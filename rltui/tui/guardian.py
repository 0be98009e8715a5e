"""A thread that keeps the user's work, even while the screen is stuck on a dead connection."""

import os
import signal
import threading
import time
from contextlib import suppress

from rltui.errors import RltuiError
from rltui.runs.session import Session
from rltui.tui.app import RltuiApp

AUTOSAVE_SECONDS = 15
GRACE_SECONDS = 1.5  # For putting the terminal back, if it is still there.


class Guardian:
    def __init__(self, app: RltuiApp) -> None:
        self.signalled = 0
        self._app, self._worker = app, app.desk.worker
        self._saved: object = None
        self._warned = False
        self._rescue = threading.Lock()
        self._outcome: str | None = None

    def start(self) -> None:
        for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._note_signal)
        threading.Thread(target=self._watch, name="rltui-guardian", daemon=True).start()

    def finish(self, keep: bool) -> str:
        """Stop the worker, and keep or drop the work, once. Returns what to tell the user."""
        with self._rescue:
            if self._outcome is None:
                self._worker.close()
                self._worker.finished.wait(20 if keep else 2)
                self._outcome = self._keep() if keep else ""
                if not keep:
                    self._app.recovery.discard()
            return self._outcome

    def _keep(self) -> str:
        try:
            kept = self._app.recovery.save(self._app.desk.document, self._worker.session.run)
        except RltuiError as error:
            return f"your work could not be kept: {error}"
        return "your work is kept; `rltui --resume` takes it back" if kept else ""

    def _note_signal(self, number: int, _: object) -> None:
        self.signalled = number

    def _watch(self) -> None:
        due = time.monotonic() + AUTOSAVE_SECONDS
        while not self.signalled and os.isatty(0):
            time.sleep(0.4)
            state = self._worker.snapshot.steps, self._worker.commands_sent
            if time.monotonic() >= due and state != self._saved:
                self._saved, due = state, time.monotonic() + AUTOSAVE_SECONDS
                self._worker.send_aside(self._autosave)
        self.signalled = self.signalled or signal.SIGHUP
        self.finish(keep=True)
        with suppress(RuntimeError):  # The app has already stopped.
            self._app.call_later(self._app.exit)
        time.sleep(GRACE_SECONDS)
        os._exit(128 + self.signalled)

    def _autosave(self, session: Session) -> None:
        try:
            self._app.recovery.save(self._app.desk.document, session.run)
        except RltuiError as error:
            if not self._warned:
                self._warned = True
                raise RltuiError(f"a dropped connection would lose your work: {error}") from None
