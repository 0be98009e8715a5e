"""A watched script as a run: a recording that keeps ahead of the screen, and the source that plays it."""

import threading
import time
from collections.abc import Callable

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.parts.setup import Setup
from rltui.check.checking import start_env_checks, steps_until_table, why_no_steps
from rltui.check.learning import learning_of
from rltui.check.playback.network_playback import NetworkPlayback
from rltui.check.playback.script_world import action_labels, world_for
from rltui.check.playback.steps import StepPlayback
from rltui.check.playback.table_playback import TablePlayback
from rltui.check.playback.trajectory import Trajectory
from rltui.check.process import Script, ScriptProcess
from rltui.check.record import Record
from rltui.check.report import Report, analyse
from rltui.errors import RltuiError
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from rltui.worlds.checks import one_line

LEAD = 20_000  # Steps that are recorded beyond the furthest one shown, so that the rule is known in time.
TABLE_SECONDS = 60.0  # For a table that the user has named to be written.
LEAD_SECONDS = 2.0
STALLED_SECONDS = 5.0


class NoSteps(RltuiError):
    """The script has ended, and there is nothing to show."""

    def __init__(self, script: Script, record: Record) -> None:
        super().__init__(why_no_steps(script, record))
        self.record = record


class ScriptRecording:
    """A running script and its latest `trajectory`. It builds the source of each run that plays it."""

    def __init__(self, script: Script, waiting: Callable[[Record], None] = lambda _: None) -> None:
        """Until the script takes a step, `waiting` is given its record now and then, and may raise."""
        self.script = script
        self._process = ScriptProcess(script)
        try:
            self._env = start_env_checks(script, self._wait_for_steps(waiting))
            start = steps_until_table(self._process, script.table, TABLE_SECONDS)
            report = self._analyse(self._process.read(start + LEAD, LEAD_SECONDS, 5 * (start + LEAD)))
            if not (report.checks or report.networks):  # It may begin with some episodes at random.
                report = self._analyse(self._process.read(5 * LEAD, LEAD_SECONDS))
            self.world = world_for(report)
            self.trajectory = self._trajectory_of(report, None)
        except BaseException:
            self._process.close()
            raise
        self._wanted = 0
        self._failure = ""
        self._idle_seconds = 0.0
        self._changed = threading.Condition()
        self._closed = False
        threading.Thread(target=self._follow, name="rltui-script", daemon=True).start()

    def __call__(self, setup: Setup) -> StepPlayback:
        kind = NetworkPlayback if self.trajectory.network else TablePlayback
        return kind(self.trajectory, self.reach, setup)

    @property
    def report(self) -> Report:
        return self.trajectory.report

    def run(self) -> Run:
        title = one_line(self.script.path.name)
        algorithm = AlgorithmSpec(
            name=str(self.script.path),
            title=title,
            family="Your own",
            rule="",
            purpose=f"{title} is paused before its first step.",
            source=title,
            settings=() if self.world.states.finite else ("inputs",),  # The engine asks for this.
            build=self,  # type: ignore[arg-type]
            interpreted=True,
        )
        return Run(RunSpec.create(self.world, algorithm))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._process.close()

    def reach(self, step: int) -> Trajectory:
        """The latest trajectory, after a short wait for it to go beyond `step`. Raises if it never will."""
        with self._changed:
            self._wanted = max(self._wanted, step + step // 2 + LEAD // 2)
            self._changed.notify_all()
            if step >= self.trajectory.length and (reason := self._why_no_more()):
                self._idle_seconds = 0.0
                raise RltuiError(reason)
            self._changed.wait_for(lambda: step < self.trajectory.length, 0.05)
            return self.trajectory

    def _why_no_more(self) -> str:
        record = self.report.record
        if record.crash:
            return f"the script crashed here: {record.crash.splitlines()[-1]}"
        if record.finished:
            return "the script has ended; r plays it again, and A runs it again"
        if self.trajectory.is_last or self._closed:
            return "the record ends here, at its limit of size; A runs the script again"
        stalled = self._idle_seconds > STALLED_SECONDS
        return self._failure or ("the script has taken no step for some seconds" if stalled else "")

    def _wait_for_steps(self, waiting: Callable[[Record], None]) -> Record:
        record = self._process.read(2, 0.2)
        while len(record.steps) < 2 and self._process.has_more:
            waiting(record.snapshot())
            record = self._process.read(2, 0.2)
        if not len(record.steps):
            raise NoSteps(self.script, record)
        return record

    def _analyse(self, record: Record) -> Report:
        return analyse(record.snapshot())

    def _trajectory_of(self, report: Report, earlier: Trajectory | None) -> Trajectory:
        is_last = not self._process.has_more
        model = self.world.model()
        random_returns = self._process.random_returns() if is_last and not model else []
        report.learning = learning_of(report, model, random_returns)
        if self._env:
            report.add(self._env.result().analysis(report))
        return Trajectory(report, self.world, is_last, earlier)

    def _follow(self) -> None:
        """Each report is of the whole record, so the longer one takes, the more is read before the next."""
        seconds = 0.5
        while not self.trajectory.is_last:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._wanted > self.trajectory.length)
            if self._closed:
                return
            record = self._process.read(self._wanted + LEAD, seconds)
            began = time.monotonic()
            stepped = len(record.steps) > self.trajectory.length + 1
            self._idle_seconds = 0.0 if stepped else self._idle_seconds + seconds
            try:
                report = self._analyse(record)
                if action_labels(report) != action_labels(self.report):
                    raise RltuiError(
                        "from here on the script's table has other actions; --table names one table"
                    )
                trajectory = self._trajectory_of(report, self.trajectory)
            except RltuiError as error:
                self._failure = str(error)
                break
            with self._changed:
                self.trajectory = trajectory
                self._changed.notify_all()
            seconds = max(0.5, 3 * (time.monotonic() - began))
        self._process.close()
