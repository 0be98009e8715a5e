"""What an idle session finds out about its run's past: a state's history, and the timeline's marks."""

import math
import time
from collections.abc import Callable

from rltui.errors import RltuiError
from rltui.evaluation.reference.base import Reference
from rltui.explain.history import GaveUp, History, Searching
from rltui.explain.milestones import Mark, Milestones, change_marks
from rltui.explain.replayed import Link
from rltui.explain.state_report import StateReport, report_on
from rltui.run.run import Run
from rltui.run.stop import Watch
from rltui.run.watching import SLICE_SECONDS
from rltui.worlds.spaces import StateKey

HISTORIES_KEPT = 6
PREVIEW_SECONDS = 0.3
UNASKED_SECONDS = 4.0  # The most replaying for the marks, unless the user asks for them.


class HistoryCache:
    """The answers so far. Each is for the run that it was last asked about."""

    def __init__(self) -> None:
        self.wants_history = False
        self.report: StateReport | str = ""  # Or why there is none.
        self.link: Link | None = None  # The update that was last gone to.
        # The step, state and link before each jump.
        self.trail: list[tuple[int, StateKey | None, Link | None]] = []
        self._histories: dict[Watch, History] = {}
        self._reported: tuple[object, ...] = ()
        self._previewed: tuple[object, ...] = ()
        self._milestones: Milestones | None = None
        self._changes: tuple[object, list[Mark]] = None, []

    def want_history(self, wanted: bool) -> None:
        self.wants_history = wanted
        self.report = ""
        self.link = None
        self.trail = []
        self._reported = ()

    def history(self, run: Run, watch: Watch) -> History:
        kept = self._histories.pop(watch, None)
        self._histories = dict(list(self._histories.items())[1 - HISTORIES_KEPT :])
        self._histories[watch] = kept if kept and kept.run is run else History(run, watch)
        return self._histories[watch]

    def milestones(self, run: Run) -> Milestones:
        self._milestones = self._found_for(run) or Milestones(run)
        return self._milestones

    def marks(self, run: Run) -> list[Mark]:
        found = self._found_for(run)
        # Painting a map makes thousands of events, too many to go through for every frame.
        key = *_past(run), run.engine.world.last_change(run.furthest)
        if key != self._changes[0]:
            self._changes = key, change_marks(run)
        return sorted([*self._changes[1], *(found.marks if found else ())])

    def report_due(self, run: Run, state: StateKey, reference: Reference | None) -> bool:
        return self.wants_history and self._reported != self._key(run, state, reference)

    def make_report(
        self,
        run: Run,
        state: StateKey,
        reference: Reference | None,
        progress: Searching,
        wanted: Callable[[], bool],
    ) -> bool:
        """Once it is not `wanted`, the search is dropped until later. Returns whether there is news.

        A long search first reports the changes that it has found so far, and then goes on.
        """
        key = self._key(run, state, reference)
        history = self.history(run, Watch(state))
        now = run.engine.steps
        preview_due = math.inf if self._previewed == key else time.monotonic() + PREVIEW_SECONDS

        def can_preview() -> bool:
            return time.monotonic() > preview_due and history.found_by(now) > 0

        try:
            self.report = report_on(
                history, reference, self.link, lambda share: not wanted() or can_preview() or progress(share)
            )
        except GaveUp as error:
            if not wanted():
                return False
            found = history.found_by(now)
            self.report = report_on(history, reference, self.link, found=found) if found else str(error)
            if can_preview():
                self._previewed = key
                return True
        except RltuiError as error:
            self.report = str(error)
        self._reported = key
        return True

    def marks_due(self, run: Run) -> bool:
        """Not for a user's own code, which may be slow or may print."""
        engine = run.engine
        compiled = isinstance(engine.env, tuple) and not engine.algorithm_spec.interpreted
        if not (run.furthest and compiled and engine.world.repeats):
            return False
        found = self._found_for(run)
        return not found or (not found.finished and found.seconds < UNASKED_SECONDS)

    def find_marks(self, run: Run) -> bool:
        """One slice of the search. Returns whether it found one."""
        milestones = self.milestones(run)
        count = len(milestones.marks)
        try:
            milestones.search(SLICE_SECONDS)
        except RltuiError:  # The run has met the same error, and reported it.
            milestones.seconds = UNASKED_SECONDS
        return len(milestones.marks) > count

    def _found_for(self, run: Run) -> Milestones | None:
        found = self._milestones
        return found if found and found.run is run and not found.outdated else None

    def _key(self, run: Run, state: StateKey, reference: Reference | None) -> tuple[object, ...]:
        return *_past(run), run.engine.steps, state, reference, self.link


def _past(run: Run) -> tuple[object, ...]:
    """It is another once the run's past has been changed."""
    return run, len(run.timeline.events), run.timeline.events[-1:]
