"""The run that a user has open, and everything that they can ask of it."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import find_algorithm
from rltui.algorithms.wording import given
from rltui.errors import RltuiError
from rltui.runs.engine import Engine
from rltui.runs.loop import FOREVER, Until
from rltui.runs.oracle import Answer, Oracle
from rltui.runs.run import SLICE_SECONDS, Run
from rltui.runs.truth import Question, follows_best_actions
from rltui.settings import SETTINGS
from rltui.settings.setting import Settings
from rltui.settings.terminal import SPEED
from rltui.worlds.world import World

SPEEDS = (1, 2, 5, 10, 20, 50, 100, 300, 1_000, 10_000, 100_000, 1_000_000, math.inf)  # Steps a second.
RUNS_KEPT = 3
STAGES = 60
BOUND_TO_A_WORLD = ("policy", "offline", "observe", "inputs")  # Settings that another world may refuse.


class Session:
    """Only one thread at a time may use it.

    `say` takes a message for the user. `busy` takes what is being waited for, and answers True to give up.
    """

    def __init__(
        self, run: Run, oracle: Oracle, say: Callable[[str], None], busy: Callable[[str], bool]
    ) -> None:
        self.run, self.oracle, self.say, self.busy = run, oracle, say, busy
        self.earlier: list[Run] = []
        self.running = False
        self.speed: float = SPEED.parse(SPEED.default)
        self.against_optimal = False
        self.selected: int | None = None
        self._goal: Until | None = None
        self._goal_is_optimal = False
        oracle.compile(run.engine.compiler())

    @property
    def engine(self) -> Engine:
        return self.run.engine

    @property
    def pace(self) -> float:
        return math.inf if self._goal else self.speed

    def answer(self) -> Answer | None:
        return self.oracle.ask(Question.of(self.engine, self.against_optimal))

    def set_running(self, running: bool) -> None:
        self.running, self._goal, self._goal_is_optimal = running, None, False

    def toggle(self) -> None:
        self.set_running(not self.running)

    def set_speed(self, speed: float) -> None:
        self.speed = speed

    def shift_speed(self, notches: int) -> None:
        faster, slower = [s for s in SPEEDS if s > self.speed], [s for s in SPEEDS if s < self.speed]
        self.speed = min(faster, default=self.speed) if notches > 0 else max(slower, default=self.speed)

    def select(self, state: int | None) -> None:
        self.selected = state

    def switch_truth(self) -> None:
        if self.engine.algorithm.aim != "on-policy":
            raise RltuiError(f"{self.engine.algorithm.title} has only one exact answer to be scored against")
        self.against_optimal = not self.against_optimal
        self.run.distances.clear()

    def work(self, steps: int = FOREVER) -> None:
        """One slice of a run that is under way."""
        if not self._ready():
            return
        if self._goal_is_optimal:
            self._seek_optimal()
        elif self.run.advance(steps, self._goal or Until(settled=True), SLICE_SECONDS):
            self._report_stop()

    def step(self) -> None:
        self.set_running(False)
        if self._ready():
            self.run.advance(1)

    def finish_episode(self) -> None:
        self.set_running(False)
        goal = Until(episodes=self.engine.episodes + 1)
        if self._ready() and not self.run.advance(FOREVER, goal, seconds=0.1):
            self.running, self._goal = True, goal

    def run_until(self, goal: Until, optimal: bool = False) -> None:
        self.running, self._goal, self._goal_is_optimal = True, goal, optimal

    def drive(self, action: str) -> None:
        self.set_running(False)
        if self._ready():
            self.run.drive([action])

    def back(self) -> None:
        self.set_running(False)
        target = self.engine.steps - 1
        if target < self.run.timeline.checkpoints[0][0].steps:
            self.say("This is the beginning of the run.")
        elif self._ready():
            self.run.seek(target, lambda: self.busy(f"rewinding: {self.engine.steps:,} of {target:,}"))
            self._prepare()

    def go_to_episode(self, episodes: int) -> None:
        """Forward it goes in stages, so that the curve of the error is measured and not a straight line."""
        self.set_running(False)
        run, engine, first = self.run, self.engine, min(self.engine.episodes, episodes)
        if not self._ready():
            return
        patient_until = time.monotonic() + 0.2

        def given_up() -> bool:
            return time.monotonic() > patient_until and self.busy(
                f"replaying: {engine.episodes:,} of {episodes:,}"
            )

        for stage in sorted(
            {first + math.ceil((episodes - first) * part / STAGES) for part in range(1, STAGES + 1)}
        ):
            run.seek_episode(stage, given_up)
            if engine.episodes < stage or given_up():
                break
            if (answer := self.answer()) and answer.truth:
                run.note_distance(engine.steps, answer.truth.score(engine.estimate()).rms_error)
        self._prepare()

    def restart(self) -> None:
        self._start(Run(self.engine.world, self.engine.algorithm, self.engine.settings), "Restarted")

    def undo_restart(self) -> None:
        if not self.earlier:
            raise RltuiError("there is no restart to undo; b takes back a step")
        self.run = self.earlier.pop()
        self.set_running(False)
        self._prepare()
        self.say("Back in the run before the restart.")

    def open(self, world: World, run: Run | None = None) -> None:
        """Another world altogether: with a run on it, or under the same algorithm if that can take it."""
        try:
            run = run or self._fitting_run(world, self.engine.algorithm, self.engine.settings)
        except RltuiError as error:
            run = self._fitting_run(world, find_algorithm("q-learning"), {})
            self.say(f"Back to Q-learning: {error}")
        self.adopt(run)
        self.earlier.clear()

    def adopt(self, run: Run) -> None:
        # A run that has not begun is not worth the place of one that has.
        if self.engine.steps or not self.earlier:
            self.earlier = [*self.earlier, self.run][-RUNS_KEPT:]
        self.run = run
        self.set_running(False)
        self._prepare()

    def edit(self, world: World) -> None:
        if (
            not world.same_states(self.engine.world)
            and self.earlier
            and self.earlier[-1].engine.world == world
        ):
            self.undo_restart()
        else:
            self._change(world, self.engine.settings, "The states are different now, so the run restarted")

    def set_setting(self, name: str, text: object) -> None:
        algorithm, setting = self.engine.algorithm, SETTINGS[name]
        settings = {**self.engine.settings, name: setting.parse(text)}
        if name in algorithm.settings and settings != self.engine.settings:
            algorithm.configure(algorithm.changed(settings))  # Some settings limit others.
            self._change(self.engine.world, settings, f"A new {setting.label} restarts the run")

    def set_algorithm(self, algorithm: Algorithm, given: Mapping[str, object] | None = None) -> None:
        """Without `given`, the settings that the user has changed carry over where they can."""
        carried = self.engine.algorithm.changed(self.engine.settings) if given is None else given
        begun = self.engine.steps > 0
        self.adopt(self._fitting_run(self.engine.world, algorithm, carried))
        self.say(f"{algorithm.title} starts a new run; u goes back." if begun else algorithm.purpose)

    def _fitting_run(self, world: World, algorithm: Algorithm, wanted: Mapping[str, object]) -> Run:
        usual = algorithm.configure()
        settings = usual | {name: value for name, value in wanted.items() if name in usual}
        bound = {name: usual[name] for name in BOUND_TO_A_WORLD if name in usual}
        for attempt in (settings, settings | bound):
            with suppress(RltuiError):
                return Run(world, algorithm, algorithm.configure(algorithm.changed(attempt)))
        return Run(world, algorithm, usual)

    def _change(self, world: World, settings: Settings, why_restart: str) -> None:
        algorithm = self.engine.algorithm
        if not world.same_states(self.engine.world):  # A painted policy, for one, may not fit the new states.
            self._start(self._fitting_run(world, algorithm, settings), why_restart)
        elif not self.run.keeps_learning(world, settings):
            self._start(Run(world, algorithm, settings), why_restart)
        elif self.engine.steps:
            self.run.change(world, settings)
        else:  # The same run as if it had been launched so.
            self.run = Run(world, self.engine.algorithm, settings)
        self._prepare()

    def _start(self, run: Run, why: str) -> None:
        running = self.running and not self._goal
        self.adopt(run)
        self.running = running
        self.say(f"{why}; u goes back.")

    def _prepare(self) -> None:
        self.oracle.compile(self.engine.compiler())

    def _ready(self) -> bool:
        """Wait for the loop to be compiled. False if the user gave up first."""
        waited = 0
        while not self.oracle.compiled.wait(0.05):
            waited += 1
            if self.busy(f"compiling, once only: {waited // 20} s" if waited >= 20 else ""):
                return False
        return True

    def _seek_optimal(self) -> None:
        answer = self.answer()
        if answer is None:
            self.run.advance(1)
        elif answer.truth is None:
            raise RltuiError(answer.problem)
        elif follows_best_actions(self.engine, answer.truth):
            self.set_running(False)
            self.say("Stopped: from the start, the greedy policy takes only best actions.")
        else:
            self.run.advance(1 + self.engine.steps // 200, seconds=SLICE_SECONDS)

    def _report_stop(self) -> None:
        goal, step = self._goal, self.engine.recent.latest(1)[0]
        self.set_running(False)
        if goal is None:
            self.say("Converged: another sweep would change nothing that matters.")
        elif goal != replace(Until(), episodes=goal.episodes):
            entered = self.engine.world.state_name(step["arrival"])
            reward, error = given(step["reward"]), step["td_error"]
            self.say(f"Stopped on entering {entered}: reward {reward}, TD error {error:.3g}.")
