"""The run that a user has open, and everything that they can ask of it."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import compress

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.catalogue import find_algorithm
from rltui.algorithms.parts.estimate import Estimate
from rltui.errors import RltuiError
from rltui.evaluation.reference import reference_of, solved
from rltui.evaluation.reference.base import Reference
from rltui.evaluation.reference.exact import ExactReference
from rltui.evaluation.stopping import stop_condition
from rltui.explain.network import NetworkSource
from rltui.explain.network_readers import has_own_network
from rltui.explain.own_network import OwnNetwork
from rltui.explain.practice.question import Question
from rltui.formatting import compact
from rltui.run.engine import Engine
from rltui.run.run import Run
from rltui.run.spec import RunSpec, default_algorithm
from rltui.run.stop import FOREVER, StopCondition, StopReason, Watch
from rltui.run.watching import SLICE_SECONDS, watched_row
from rltui.settings.algorithms import SETTINGS
from rltui.settings.terminal import SPEED
from rltui.tui.session.background import Background
from rltui.tui.session.error_curve import ErrorCurve
from rltui.tui.session.history_cache import HistoryCache
from rltui.views.plane import dimension_pairs
from rltui.worlds.spaces import StateKey
from rltui.worlds.world import World

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 300, 1_000, 10_000, 100_000, 1_000_000, math.inf)  # Steps a second.
RUNS_KEPT = 8
STAGES = 60
PATIENCE_SECONDS = 0.2  # Before a replay says what is being waited for.
_STOPS = {
    "converged": "Converged: another sweep would change nothing that matters.",
    StopReason.STALLED: "Stopped: these values do not converge.",
    StopReason.PLATEAU: "Stopped: the policy is no longer improving.",
    "solved": "Stopped: the greedy policy has passed the threshold for solved.",
    "budget": "Stopped at the limit of steps.",
}


class Session:
    """The open run, the earlier ones, and how it is to advance. Only one thread at a time may use it.

    `say` takes a message for the user. `busy` takes what is being waited for, and answers True to give up.
    `document` is whatever the app keeps with a run, so that undoing brings both back.
    """

    def __init__(
        self,
        run: Run,
        document: object,
        background: Background,
        say: Callable[[str], None],
        busy: Callable[[str], bool],
    ) -> None:
        self.run = run
        self.document = document
        self.background = background
        self.say = say
        self.busy = busy
        self.earlier: list[tuple[Run, object]] = []
        self.later: list[tuple[Run, object]] = []  # Left by `undo`.
        self.running = False
        self.speed: float = SPEED.parse(SPEED.default)
        self._at_full_speed = False  # Whatever `speed` is, until the next pause.
        self.against_optimal = False
        self.selected: StateKey | None = None
        self.axes = 0  # Which pair of dimensions the map of values is over.
        self.finished_at = -1  # The step at which a condition last stopped the run.
        self.history_cache = HistoryCache()
        self.shows_paths = False
        self.shows_network = False  # Only then is a network's update replayed for each snapshot.
        self.scrub_target = 0  # Set from the screen's thread.
        self.question: Question | None = None  # In practice, the update that is hidden.
        self.beside: Session | None = None  # A second run, which is kept at the same step.
        self._stop: StopCondition | None = None
        self._error_curve = ErrorCurve()
        self._own_network: OwnNetwork | None = None
        self._prepare()

    @property
    def engine(self) -> Engine:
        return self.run.engine

    @property
    def pace(self) -> float:
        return math.inf if self._stop or self._at_full_speed else self.speed

    @property
    def network(self) -> NetworkSource | None:
        """The algorithm itself, if it is a source. None for a run without a network."""
        algorithm = self.engine.algorithm
        return algorithm if isinstance(algorithm, NetworkSource) else self._own_network

    def reference(self) -> Reference | None:
        """None while it is being solved."""
        return self.background.solved(reference_of(self.engine, self.against_optimal))

    def exact(self) -> ExactReference | None:
        """The reference, once it has an exact answer."""
        return solved(self.reference())

    def note_error(self, estimate: Estimate, rms_error: float | None = None) -> None:
        self._error_curve.add(self.run, self.exact(), estimate, rms_error)

    def sample_error(self) -> None:
        """Between snapshots: at full speed the early learning would be over before the first."""
        if self.engine.steps >= self._error_curve.next_step(self.run):
            self.note_error(self.engine.estimate())

    def set_running(self, running: bool) -> None:
        self.running = running
        self._stop = None
        self._at_full_speed = False

    def run_at_full_speed(self) -> None:
        self.set_running(True)
        self._at_full_speed = True

    def toggle(self) -> None:
        self.set_running(not self.running)

    def set_speed(self, speed: float) -> None:
        self.speed = speed

    def shift_speed(self, notches: int) -> None:
        if self._at_full_speed and notches < 0:
            self._at_full_speed = False
            return
        faster = [s for s in SPEEDS if s > self.speed]
        slower = [s for s in SPEEDS if s < self.speed]
        self.speed = min(faster, default=self.speed) if notches > 0 else max(slower, default=self.speed)

    def select(self, state: StateKey | None) -> None:
        if isinstance(state, int) and state >= len(self.engine.visits):
            state = None  # It is of another world, which the screen may still be showing.
        self.selected = state
        if self.beside:
            self.beside.select(state)

    def next_axes(self) -> None:
        if len(dimension_pairs(self.engine.world)) < 2:
            raise RltuiError("this picture already shows all of the world's states")
        self.axes += 1

    def switch_reference(self) -> None:
        if self.engine.algorithm_spec.aim != "on-policy":
            raise RltuiError(
                f"{self.engine.algorithm_spec.title} has only one exact answer to be scored against"
            )
        self.against_optimal = not self.against_optimal
        self.run.rms_errors.clear()

    def work(self, steps: int = FOREVER) -> None:
        """One slice of a run that is under way."""
        stop = self._stop or StopCondition(converged=True)
        steps = min(steps, self.beside.run.slice_steps) if self.beside else steps
        if self.ready() and (reason := self.run.advance(steps, stop, SLICE_SECONDS)):
            self.set_running(False)
            self._report(reason, stop)

    def step(self) -> None:
        self.set_running(False)
        if self.ready():
            self.run.advance(1)

    def finish_episode(self) -> None:
        self.run_to(StopCondition(episodes=self.engine.episodes + 1))

    def next_update(self) -> None:
        if network := self.network:
            self.run_to(StopCondition(steps=self.engine.steps + network.steps_to_update()))

    def show_network(self, shown: bool) -> None:
        self.shows_network = shown

    def run_to(self, stop: StopCondition) -> None:
        """At once if it is near, and otherwise at full speed."""
        self.set_running(False)
        if self.ready() and not self.run.advance(stop=stop, seconds=0.1):
            self.running = True
            self._stop = stop

    def run_until(self, *conditions: str) -> None:
        """At full speed, with conditions as for `train --until`. With none, until it stops improving."""
        self.set_running(False)
        if self.wait_for_solution():
            stop = stop_condition(self.engine, until=conditions)
            # The user can pause, so a condition needs no limit on the steps.
            self.running = True
            self._stop = replace(stop, steps=FOREVER) if conditions else stop

    def wait_for_solution(self) -> bool:
        """False if the user gave up first."""
        while not self.reference():
            if self.busy("computing the reference values"):
                return False
            time.sleep(0.02)
        return True

    def drive(self, action: str) -> None:
        self.set_running(False)
        if self.ready():
            self.run.drive([action])

    def back(self) -> None:
        if self.engine.steps == self.run.timeline.beginning:
            self.say("This is the beginning of the run.")
        self.seek(self.engine.steps - 1)

    def seek(self, step: int) -> None:
        self.set_running(False)
        step = max(step, self.run.timeline.beginning)
        if step == self.engine.steps or not self.ready():
            return
        run = self.run
        engine = self.engine
        given_up = self._replaying(lambda: engine.steps, step)
        # Where the run has not been, it goes in stages, so that the curve of the error is measured.
        while (stage := max(self._error_curve.next_step(self.run), engine.steps * 6 // 5 + 1)) < step:
            if not self.wait_for_solution() or given_up():
                break
            run.seek(stage, given_up)
            self.sample_error()
        if not given_up():
            run.seek(step, given_up)
        self._prepare()

    def _replaying(self, count: Callable[[], int], end: int) -> Callable[[], bool]:
        """A `Progress` that shows how far a long replay has come."""
        patient_until = time.monotonic() + PATIENCE_SECONDS
        return lambda: time.monotonic() > patient_until and self.busy(f"replaying: {count():,} of {end:,}")

    def toggle_paths(self) -> None:
        self.shows_paths = not self.shows_paths

    def scrub_to(self, step: int) -> None:
        """Go to `step`, unless a drag has already asked for a later one: see `scrub_target`."""
        if step == self.scrub_target:
            self.seek(step)

    def set_beside(self, run: Run | None) -> None:
        self.beside = (
            Session(run, self.document, self.background.sibling(), self.say, self.busy) if run else None
        )
        self.select(self.selected)

    def keep_level(self) -> None:
        """Bring the second run to this one's step. Where it cannot get that far, both stay behind."""
        if other := self.beside:
            try:
                other.seek(self.engine.steps)
            except RltuiError as error:
                raise RltuiError(f"{other.engine.algorithm_spec.title}, on the right: {error}") from None
            finally:
                if other.engine.steps != self.engine.steps:
                    self.set_running(False)
                    self.run.seek(other.engine.steps)
                other.running = self.running
            other.sample_error()

    def idle_work(self, wanted: Callable[[], bool]) -> Callable[[], bool] | None:
        """The next search of the run's past, if one is due. It returns whether there is news."""
        history_cache = self.history_cache
        run = self.run
        state = self.selected
        reference = self.reference()
        if not self.background.compiled.is_set():
            return None
        if state is not None and history_cache.report_due(run, state, reference):
            return lambda: history_cache.make_report(run, state, reference, self.searching, wanted)
        if self._own_network and self._own_network.has_unmeasured_past():
            return partial(self._own_network.measure_past, SLICE_SECONDS)
        return (lambda: history_cache.find_marks(run)) if reference and history_cache.marks_due(run) else None

    def searching(self, share: float) -> bool:
        return self.busy(
            f"searching the run: {share:.0%}" if share else "searching the run; the first search compiles"
        )

    def flip_text(self, state: StateKey) -> str:
        """What the latest step did to a state's greedy actions."""
        engine = self.engine
        rows = (
            watched_row(each, Watch(state, True)) for each in (self.run.fork(engine.steps - 1).engine, engine)
        )
        before, now = ("/".join(compress(engine.world.action_names(state), row == row.max())) for row in rows)
        action = f"the greedy action of {engine.world.states.label(state)}"
        return f"At step {engine.steps:,} {action} went from {before} to {now}."

    def go_to_episode(self, episodes: int) -> None:
        """Forward it goes in stages, so that the curve of the error is measured and not a straight line."""
        self.set_running(False)
        run = self.run
        engine = self.engine
        first = min(self.engine.episodes, episodes)
        if not self.ready():
            return
        given_up = self._replaying(lambda: engine.episodes, episodes)
        stages = {first + math.ceil((episodes - first) * part / STAGES) for part in range(1, STAGES + 1)}
        for stage in sorted(stages):
            run.seek_episode(stage, given_up)
            if engine.episodes < stage or given_up():
                break
            self.note_error(engine.estimate())
        self._prepare()

    def restart(self) -> None:
        self._start(Run(self.engine.spec), "Restarted")
        if self.beside:
            self.beside.adopt(Run(replace(self.beside.engine.spec, world=self.engine.world)))

    def undo(self) -> None:
        """Back to the run before this one."""
        if not self.earlier:
            raise RltuiError("there is nothing to undo; b takes back a step")
        self._swap(self.earlier, self.later)
        self.say("Back in the earlier run; U returns.")

    def redo(self) -> None:
        if not self.later:
            raise RltuiError("there is nothing to redo")
        self._swap(self.later, self.earlier)

    def open(self, world: World, run: Run | None, document: object) -> None:
        """Another world: with a run on it, under its own algorithm, or under the same if that fits."""
        try:
            if world.algo and not run:
                run = Run(RunSpec.create(world, default_algorithm(world)))
            run = run or self._fitting_run(world, self.engine.algorithm_spec)
        except RltuiError as error:
            run = Run(RunSpec.create(world, find_algorithm("q-learning")))
            self.say(f"Back to Q-learning: {error}")
        self.adopt(run)
        self.document = document

    def adopt(self, run: Run) -> None:
        kept = [*self.earlier, *self.later[::-1]]
        # A run that has not begun is not worth the place of one that has.
        if self.run.has_begun or not kept:
            kept.append((self.run, self.document))
        self.run = run
        self.earlier = kept[-RUNS_KEPT:]
        self.later = []
        self.set_running(False)
        self._prepare()

    def edit(self, world: World) -> None:
        before = self.earlier[-1] if self.earlier and not world.same_states(self.engine.world) else None
        if before and before[1] is self.document and before[0].engine.world == world:
            self.undo()
        else:
            self._change(
                replace(self.engine.spec, world=world), "The states are different now, so the run restarted"
            )

    def set_setting(self, name: str, text: object) -> None:
        spec = self.engine.spec
        setting = SETTINGS[name]
        if name in spec.settings and (value := setting.parse(text)) != spec.settings[name]:
            self._change(spec.with_setting(name, value), f"A new {setting.label} restarts the run")

    def set_algorithm(self, algorithm: AlgorithmSpec) -> None:
        """The settings that the user has changed carry over where they can."""
        begun = self.run.has_begun
        self.adopt(self._fitting_run(self.engine.world, algorithm))
        self.say(f"{algorithm.title} starts a new run; u goes back." if begun else algorithm.purpose)

    def _fitting_run(self, world: World, algorithm: AlgorithmSpec) -> Run:
        *hopeful, usual = self.engine.spec.carried_over(world, algorithm)
        for spec in hopeful:
            with suppress(RltuiError):
                return Run(spec)
        return Run(usual)

    def _swap(self, source: list[tuple[Run, object]], target: list[tuple[Run, object]]) -> None:
        target.append((self.run, self.document))
        self.run, self.document = source.pop()
        self.set_running(False)
        self._prepare()

    def _change(self, spec: RunSpec, why_restart: str) -> None:
        if not spec.world.same_states(self.engine.world):  # A painted policy, for one, may not fit.
            self._start(self._fitting_run(spec.world, spec.algorithm), why_restart)
        elif self.engine.spec.restarted_by(spec.world, spec.settings):
            self._start(Run(spec), why_restart)
        elif self.engine.steps:
            self.run.change(spec.world, spec.settings)
        elif self.run.has_begun:  # It was rewound to its start.
            self._start(Run(spec), "This is a new run")
        else:  # The same run as if it had been launched so.
            self.run = Run(spec)
        self._prepare()

    def _start(self, run: Run, why: str) -> None:
        running = self.running and not self._stop
        self.adopt(run)
        self.running = running
        self.say(f"{why}; u goes back.")

    def _prepare(self) -> None:
        self.select(self.selected)
        if self._own_network is None or self._own_network.run is not self.run:
            self._own_network = OwnNetwork(self.run) if has_own_network(self.engine) else None
        self.background.compile(self.engine.compiler())

    def ready(self) -> bool:
        """Wait for the loop to be compiled. False if the user gave up first."""
        waited = 0
        while not self.background.compiled.wait(0.05):
            waited += 1
            if self.busy(f"compiling, once only: {waited // 20} s" if waited >= 20 else ""):
                return False
        return True

    def _report(self, reason: str, stop: StopCondition) -> None:
        step = self.engine.recent.last()
        if reason in _STOPS:
            self.finished_at = self.engine.steps
            self.say(_STOPS[reason])
        elif reason is StopReason.UNTIL and stop.watch:
            if stop.watch.flips:
                self.say(self.flip_text(stop.watch.state))
        elif reason is StopReason.UNTIL and stop.test:
            self.say("Stopped: the greedy policy is optimal.")
        elif reason is StopReason.UNTIL:
            entered = self.engine.world.states.label(self.engine.state_key(step.next_env_state))
            self.say(
                f"Stopped on entering {entered}: reward {compact(step.reward)}, TD error {step.td_error:.3g}."
            )
