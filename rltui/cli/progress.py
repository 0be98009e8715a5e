"""The progress of `rltui train`: its bar, the signals that stop it, and saving on the way."""

import math
import signal
import time
from contextlib import suppress

from rltui.cli.output import Report, warn
from rltui.errors import RltuiError, Signalled
from rltui.run.run import Run
from rltui.run.storage.writing import write_run

SAVE_SECONDS = 60
WARNING_SECONDS = 10  # With no episode finished in this long, the user is told why.
GRACE_SECONDS = 10  # For the save after Ctrl-C, which a second Ctrl-C would otherwise lose.


class TrainingMonitor:
    """The `progress` function for `train`, and the handler of signals while it runs."""

    def __init__(self, report: Report, save: str | None, draws: bool) -> None:
        self.signal = 0
        self._report, self._save, self._draws = report, save, draws
        self._episodes, self._grace_ends = -1, math.inf
        self._save_due, self._warning_due = time.monotonic() + SAVE_SECONDS, 0.0

    def __call__(self, run: Run, share: float | None) -> bool:
        engine, now = run.engine, time.monotonic()
        if self._draws:  # Refuse a figure that cannot be drawn now, not after all the training.
            from rltui.experiments.frames import check_drawable

            check_drawable(engine.world)
        self._report(share, f"episode {engine.episodes:,}, step {engine.steps:,}")
        if engine.episodes != self._episodes and self._warning_due < math.inf:
            self._warning_due = now + WARNING_SECONDS
        elif now > self._warning_due:
            self._warning_due = math.inf
            warn(
                f"no episode has ended in {WARNING_SECONDS} s, and one may take {engine.world.step_limit:,} "
                "steps; press Ctrl-C to stop, or set a limit with --steps or --max-steps"
            )
        self._episodes = engine.episodes
        if self._save and now > self._save_due:
            with suppress(RltuiError):  # The disk may have room again by the end, and that save reports it.
                write_run(run, self._save)
            self._save_due = time.monotonic() + max(SAVE_SECONDS, 20 * (time.monotonic() - now))
        return bool(self.signal)

    def on_signal(self, number: int, _: object) -> None:
        """The first signal ends the run between two steps. One before any step ends it all."""
        if self._episodes < 0 or (number == signal.SIGINT and time.monotonic() > self._grace_ends):
            raise Signalled(number)
        if not self.signal:
            self.signal, self._grace_ends = number, time.monotonic() + GRACE_SECONDS * bool(self._save)
