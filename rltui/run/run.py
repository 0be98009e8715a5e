"""A run that can be stepped, changed, driven by hand and rewound."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from itertools import zip_longest
from typing import Protocol

from rltui.algorithms.user.code import UserCodeError
from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.formats.catalogue import LoadedWorld
from rltui.formats.initial_values import read_initial_table
from rltui.run.checksums import NotRepeated, latest_checksums
from rltui.run.engine import CURVE_BINS, Engine
from rltui.run.loop import Interaction
from rltui.run.playback import Playback
from rltui.run.spec import RunSpec
from rltui.run.stop import FOREVER, NEVER, StopCondition, StopReason
from rltui.run.timeline import Change, Move, Timeline
from rltui.run.watching import SLICE_SECONDS, advance_watching
from rltui.settings.setting import Settings
from rltui.worlds.env import EnvFailed
from rltui.worlds.spaces import NO_ACTION
from rltui.worlds.world import World

CHECKPOINT_SECONDS = 0.025
ERRORS_KEPT = 600
Progress = Callable[[], bool | None]  # Called now and then during long work; True gives up on it.


class Diverged(RltuiError):
    """The next step would blow the values up. The run stands just before it."""


class Monitor(Protocol):
    """Measures a run now and then as it advances. It changes nothing, and is not saved."""

    def next_step(self, engine: Engine) -> int:
        """The step of the next measurement, which is after the present one."""

    def measure(self, engine: Engine) -> None: ...

    def forget_after(self, step: int) -> None:
        """The run is about to take another course from this step."""


class Run:
    """An engine with its past. Unless `rewindable` it keeps none, which makes a short run cheaper."""

    def __init__(
        self, spec: RunSpec, curve_bins: int = CURVE_BINS, rewindable: bool = True, saved: bool = False
    ) -> None:
        """A `saved` run is about to be given its state, so the files that it began from are not needed."""
        self.engine = Engine(spec, curve_bins)
        if not saved:
            _start(self.engine)
        self.timeline = Timeline([(self.engine.capture(), 0)] if rewindable else [])
        self.rms_errors: list[tuple[int, float]] = []  # Steps, and the error measured then.
        self.monitor: Monitor | None = None
        self.slice_steps = 4
        self._furthest = 0
        self._checkpoint_due = CHECKPOINT_SECONDS if rewindable else math.inf

    @property
    def has_begun(self) -> bool:
        """Whether it has ever taken a step, even if it now stands at the start."""
        return bool(self.engine.steps or self.engine.seconds or self.timeline.events)

    @property
    def furthest(self) -> int:
        """The last step that it has reached, which is ahead of it once it has gone back."""
        events = self.timeline.events
        return max(self._furthest, self.engine.steps, events[-1].step if events else 0)

    def advance(
        self, steps: int = FOREVER, stop: StopCondition = NEVER, seconds: float = math.inf
    ) -> StopReason | None:
        """Take `steps` steps, or as many as fit in `seconds`. Returns the reason if `stop` was met."""
        engine = self.engine
        end = min(engine.steps + steps, stop.steps)
        deadline = time.perf_counter() + seconds
        reason = StopReason.EPISODES if engine.episodes >= stop.episodes else None
        while not reason and (now := engine.steps) < end:
            test_due = stop.test.next_step(now) if stop.test else FOREVER
            reason = self._advance_slice(min(end, test_due) - now, stop)
            if stop.test and engine.steps == test_due and reason in (None, StopReason.EPISODES):
                reason = stop.test.reason() or reason
            if time.perf_counter() >= deadline:
                break
        return reason or (StopReason.STEPS if engine.steps >= stop.steps else None)

    def finish(
        self, stop: StopCondition, progress: Progress | None = None, every: int = FOREVER
    ) -> StopReason:
        """Advance until `stop` is met, calling `progress` ten times a second and at least `every` steps."""
        try:
            while True:
                reason = self.advance(every, stop, seconds=0.1)
                if (progress and progress()) or reason:
                    return reason or StopReason.INTERRUPTED
        except Diverged:
            return StopReason.DIVERGED

    def seek(self, step: int, progress: Progress | None = None) -> None:
        """Go to exactly where the run was, or will be, after `step` steps."""
        self._furthest = self.furthest
        if step < self.engine.steps:
            self._check_repeats()
        with self._undone_if_refused():
            if not self.timeline.last_by(step)[0].steps <= self.engine.steps <= step:
                self._restore(step)
            self._replay(StopCondition(steps=step), progress)

    def fork(self, step: int, progress: Progress | None = None) -> "Run":
        """Another run with the same past, standing at `step`. It takes no checkpoints of its own."""
        self._check_repeats()
        run = self._copy()
        run._restore(step)
        run._replay(StopCondition(steps=step), progress)
        return run

    def last_good(self) -> "Run":
        """A copy to save while this run's own thread is stuck. It calls no environment and takes no step.

        It stands after the last finished step or, if a step is half learned, at the last checkpoint.
        """
        engine = self.engine
        run = self._copy()
        run.rms_errors = list(self.rms_errors)
        if engine.env.in_step() or engine.recent.written[0] == engine.steps:
            run.engine.restore(engine.capture())
            run.engine.drop_unfinished_step()
        else:
            run._restore(engine.steps)
        return run

    def _copy(self) -> "Run":
        """Its engine shares this one's state until it is restored to a checkpoint."""
        run = copy(self)
        run.engine = copy(self.engine)
        run.engine.rng = deepcopy(self.engine.rng)
        run.timeline = self.timeline.copy()
        run.rms_errors = []
        run.monitor = None
        run._checkpoint_due = math.inf
        return run

    def seek_episode(self, episodes: int, progress: Progress | None = None) -> None:
        """Go to the moment when `episodes` episodes had finished."""
        with self._undone_if_refused():
            if episodes <= self.engine.episodes:
                earlier = (kept.steps for kept, _ in self.timeline.checkpoints if kept.episodes < episodes)
                self.seek(max(earlier, default=0))
            self._replay(StopCondition(episodes=episodes), progress)

    def note_rms_error(self, steps: int, error: float) -> None:
        if not math.isnan(error) and (not self.rms_errors or self.rms_errors[-1][0] < steps):
            self.rms_errors.append((steps, error))
        if len(self.rms_errors) > ERRORS_KEPT:
            # One for each stretch of steps and each sixth of a doubling: for a linear axis and a logarithmic.
            stretch = self.rms_errors[-1][0] / (ERRORS_KEPT // 2)
            self.rms_errors[1:] = {
                (sample[0] // stretch, int(6 * math.log2(sample[0]))): sample
                for sample in self.rms_errors[1:]
            }.values()

    def change(self, world: World, settings: Settings) -> None:
        """Apply an edit or new settings from the next step on."""
        if fixed := self.engine.spec.restarted_by(world, settings):
            raise RltuiError(
                f"{' or '.join(fixed)} cannot change in a run under way; start from its world instead"
            )
        self.engine.configure(world, settings)
        self._branch(Change(self.engine.steps, self.engine.episodes, world, settings))
        self.timeline.played += 1

    def drive(self, actions: Sequence[str], after_each: Callable[[], object] | None = None) -> None:
        """Take the named actions in place of the learner's own. It learns from them as usual."""
        engine = self.engine
        for name, next_name in zip_longest(actions, actions[1:]):
            if engine.agent is None:
                raise RltuiError(f"{engine.algorithm_spec.name} has no agent to drive here")
            state = int(engine.agent.env_state)
            offered = engine.world.action_names(state)
            if name not in offered:
                where = engine.world.states.name(engine.state_key(state))
                raise RltuiError(f"{where} offers {', '.join(offered)}, not {name!r}")
            action = offered.index(name)
            self._branch(Move(engine.steps, action, self._next_action(state, action, next_name)))
            self.advance(1)
            if after_each:
                after_each()

    def command(self, opened: LoadedWorld) -> tuple[str, str]:
        """The command line that repeats this run, and why it will give other numbers, if it will."""
        engine = self.engine
        caveat = ""
        if played := self.timeline.events[: self.timeline.played]:
            what = "changed" if isinstance(played[0], Change) else "driven by hand"
            caveat = f"This run was {what} at step {played[0].step:,}; only a saved run repeats that."
        elif self.timeline.beginning:
            caveat = "This run began under other versions; only a saved run repeats it."
        elif opened.world.rules_to_become(engine.world) is None:
            caveat = f"The world is not as {opened.source} has it; write the layout first."
        return engine.spec.command(
            opened.words if opened.source else (), opened.world, "--steps", str(engine.steps)
        ), caveat

    def _next_action(self, state: int, action: int, name: str | None) -> int:
        """The number of the action `name` in the state that this move leads to, which Sarsa needs early."""
        engine = self.engine
        if engine.model and not engine.world.stepped:
            before = engine.rng.bit_generator.state
            trial = engine.world.env(engine.steps)  # The run's own would update its belief.
            state, _, terminated, _ = trial.step(state, action, engine.rng)
            engine.rng.bit_generator.state = before
            name = None if terminated else name
        offered = engine.world.action_names(state)
        return offered.index(name) if name in offered else NO_ACTION

    def _branch(self, event: Change | Move) -> None:
        self.timeline.branch(event)
        self._furthest = 0
        self.rms_errors = [sample for sample in self.rms_errors if sample[0] <= event.step]
        if self.monitor:
            self.monitor.forget_after(event.step)

    def _check_repeats(self) -> None:
        if not self.engine.world.repeats:
            raise RltuiError(
                f"{self.engine.world.name} does not repeat from a seed, so its run cannot go back"
            )

    @contextmanager
    def _undone_if_refused(self) -> Iterator[None]:
        """If a replay in the block fails, the run goes back to where it stands now."""
        if self.engine.always_repeats or self._checkpoint_due == math.inf:
            yield
            return
        furthest = self.furthest
        present = self.engine.capture()
        played = self.timeline.played
        self.timeline.add(present)  # A replay may never get here again.
        try:
            yield
        except (NotRepeated, EnvFailed) as error:
            if isinstance(error, NotRepeated) or self.engine.steps < furthest:
                self.engine.restore(present)
                self.timeline.played = played
            raise

    def _check_steps(self, first: int) -> None:
        """Record the steps since `first`. If they are a replay and differ, go to the last checkpoint."""
        engine = self.engine
        timeline = self.timeline
        differing = timeline.checksums.record(first, latest_checksums(engine, engine.steps - first))
        if differing is not None:
            error = NotRepeated(engine, differing)
            self._restore(FOREVER)
            timeline.checksums = timeline.checksums.up_to(engine.steps)
            raise error

    def _restore(self, step: int) -> None:
        checkpoint, self.timeline.played = self.timeline.last_by(step)
        self.engine.restore(checkpoint)
        self._apply_changes()

    def _replay(self, stop: StopCondition, progress: Progress | None = None) -> None:
        while not self.advance(stop=stop, seconds=0.1):
            if progress and progress():
                return

    def _advance_slice(self, count: int, stop: StopCondition) -> StopReason | None:
        engine = self.engine
        timeline = self.timeline
        count = min(count, self.slice_steps)
        first = engine.steps
        spent = engine.seconds
        event = timeline.upcoming
        if isinstance(event, Move) and event.step == first and isinstance(engine.source, Interaction):
            engine.source.steer(event.action, event.next_action)
            timeline.played += 1
        if timeline.upcoming:
            count = min(count, timeline.upcoming.step - first)
        measurement_due = self.monitor.next_step(engine) if self.monitor else FOREVER
        reason = self._take_steps(min(count, measurement_due - first), stop)
        if reason is StopReason.DIVERGED:
            step = engine.steps
            self._go_back_to(step - 1)
            raise Diverged(f"the values diverge at step {step:,}. {divergence_advice(engine.settings)}")
        if self.monitor and engine.steps == measurement_due:
            self.monitor.measure(engine)
        self._apply_changes()
        taken = engine.steps - first
        spent = engine.seconds - spent
        if taken == self.slice_steps or spent > SLICE_SECONDS:  # One cut short says little about the pace.
            self.slice_steps = next_slice(taken, spent)
        if engine.seconds >= self._checkpoint_due:
            began = time.perf_counter()
            timeline.add(engine.capture())
            self._checkpoint_due = engine.seconds + max(
                CHECKPOINT_SECONDS, 20 * (time.perf_counter() - began)
            )
        return reason

    def _take_steps(self, count: int, stop: StopCondition) -> StopReason | None:
        """Advance the engine, and check its steps unless they are sure to repeat."""
        engine = self.engine
        first = engine.steps
        checked = not engine.always_repeats and bool(self.timeline.checkpoints)
        if checked:
            count = min(count, engine.steps_kept)
        try:
            watch = stop.watch
            reason = advance_watching(engine, count, stop, watch) if watch else engine.advance(count, stop)
        except UserCodeError:
            self._go_back_to(engine.steps)  # The step is half taken.
            raise
        except EnvFailed:
            if checked:
                self._check_steps(first)
            raise
        if checked:
            self._check_steps(first)
        return reason

    def _go_back_to(self, step: int) -> None:
        """After an error, which matters more than a replay that fails."""
        if self.timeline.checkpoints:
            self._restore(step)
            with suppress(NotRepeated, EnvFailed):
                self._replay(StopCondition(steps=step))

    def _apply_changes(self) -> None:
        while isinstance(event := self.timeline.upcoming, Change) and event.step == self.engine.steps:
            self.engine.configure(event.world, event.settings)
            self.timeline.played += 1


def next_slice(steps: int, seconds: float) -> int:
    """How many steps should fill the next slice, given how long the last one took."""
    return max(1, int(steps * min(16, SLICE_SECONDS / max(seconds, 1e-7))))


def _start(engine: Engine) -> None:
    """Apply what the settings' files say of the beginning of a run."""
    world = engine.world
    table = engine.algorithm.value_table()
    if isinstance(engine.source, Playback):
        engine.source.check_next_actions(engine.settings["offline"])
    if path := engine.settings.get("initial_table"):
        if table is None or not engine.sees_true_states:
            raise RltuiError(
                "initial-table needs a table of the true states, so leave out inputs and observe"
            )
        engine.algorithm.start_from(read_initial_table(expanded(path)).over(table, world))
    if not world.can_be_stepped and table is not None:
        table[world.terminal()] = 0.0


def divergence_advice(settings: Settings) -> str:
    """What to change once the values have blown up."""
    if settings.get("sampling") == "ordinary":
        return "Set sampling to weighted."
    if "behaviour" in settings and "beta" not in settings and settings.get("inputs", "one-hot") != "one-hot":
        return "Off-policy TD with features can diverge at any alpha: use tdc, or set inputs to one-hot."
    if settings.get("traces") == "accumulating":
        return "Set traces to replacing, or lower alpha or lambda."
    if "target" in settings:
        return "Lower the step size, and keep replay, the target network and clipping on."
    return "Lower alpha or gamma." if "alpha" in settings else "Lower gamma, or use smaller rewards."
