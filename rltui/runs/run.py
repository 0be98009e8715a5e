"""A run that can be stepped, changed, driven by hand and rewound."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import zip_longest

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.records import NO_ACTION
from rltui.algorithms.user_code import UserCodeError
from rltui.errors import RltuiError
from rltui.runs.diagnoses import divergence_advice
from rltui.runs.engine import Engine, next_slice
from rltui.runs.interaction import Interaction
from rltui.runs.loop import FOREVER, Until
from rltui.runs.timeline import Change, Move, Timeline
from rltui.settings.setting import Settings
from rltui.worlds.world import World

SLICE_SECONDS = 0.01  # Nothing can interrupt the loop, so it runs this long at a time.
CHECKPOINT_SECONDS = 0.025
DISTANCES_KEPT = 600
NEVER = Until()

Progress = Callable[[], bool | None]  # Called now and then during long work; True gives up on it.


class Diverged(RltuiError):
    """The next step would blow the values up. The run stands just before it."""


class Run:
    def __init__(
        self, world: World, algorithm: Algorithm, settings: Settings, curve_bins: int = 1024
    ) -> None:
        self.engine = Engine(world, algorithm, settings, curve_bins)
        self.timeline = Timeline([(self.engine.capture(), 0)])
        self.distances: list[tuple[int, float]] = []  # Steps, and the RMS error measured then.
        self._slice = 4
        self._checkpoint_due = CHECKPOINT_SECONDS

    def advance(self, steps: int = FOREVER, until: Until = NEVER, seconds: float = math.inf) -> bool:
        """Take `steps` steps, or as many as fit in `seconds`. True if `until` stopped it."""
        engine = self.engine
        end, deadline = engine.steps + steps, time.perf_counter() + seconds
        stopped = engine.episodes >= until.episodes
        while not stopped and engine.steps < end:
            stopped = self._advance_slice(end - engine.steps, until)
            if time.perf_counter() >= deadline:
                break
        return stopped

    def seek(self, step: int, progress: Progress | None = None) -> None:
        """Go to exactly where the run was, or will be, after `step` steps."""
        checkpoint, played = self.timeline.last_by(step)
        if not checkpoint.steps <= self.engine.steps <= step:
            self.timeline.played = played
            self.engine.restore(checkpoint)
            self._apply_changes()
        self._replay(step, NEVER, progress)

    def seek_episode(self, episodes: int, progress: Progress | None = None) -> None:
        """Go to the moment when `episodes` episodes had finished."""
        if episodes <= self.engine.episodes:
            earlier = (kept.steps for kept, _ in self.timeline.checkpoints if kept.episodes < episodes)
            self.seek(max(earlier, default=0))
        self._replay(FOREVER, Until(episodes=episodes), progress)

    def note_distance(self, steps: int, error: float) -> None:
        if not self.distances or self.distances[-1][0] < steps:
            self.distances.append((steps, error))
        if len(self.distances) > DISTANCES_KEPT:
            # One sample for each stretch of steps, so that the early ones are thinned no more than the late.
            stretch = self.distances[-1][0] / (DISTANCES_KEPT // 2)
            self.distances[1:] = {sample[0] // stretch: sample for sample in self.distances[1:]}.values()

    def keeps_learning(self, world: World, settings: Settings) -> bool:
        """Whether `change` can take these; otherwise they need a new run."""
        engine = self.engine
        fixed = (field.name for field in engine.algorithm.fields(settings) if field.restarts)
        return world.same_states(engine.world) and all(
            settings[name] == engine.settings[name] for name in fixed
        )

    def change(self, world: World, settings: Settings) -> None:
        """Apply an edit or new settings from the next step on."""
        if not self.keeps_learning(world, settings):
            raise RltuiError("that change needs a new run: what was learned does not fit it")
        self.engine.configure(world, settings)
        self.timeline.branch(Change(self.engine.steps, self.engine.episodes, world, settings))
        self.timeline.played += 1
        self.distances = [sample for sample in self.distances if sample[0] <= self.engine.steps]

    def drive(self, actions: Sequence[str], after_each: Callable[[], object] | None = None) -> None:
        """Take the named actions in place of the learner's own. It learns from them as usual."""
        engine = self.engine
        for name, next_name in zip_longest(actions, actions[1:]):
            if not isinstance(engine.source, Interaction):
                raise RltuiError(f"{engine.algorithm.name} has no agent to drive here")
            place = int(engine.source.agent["place"])
            offered = engine.world.action_names(place)
            if name not in offered:
                raise RltuiError(
                    f"{engine.world.state_name(place)} offers {', '.join(offered)}, not {name!r}"
                )
            action = offered.index(name)
            self.timeline.branch(Move(engine.steps, action, self._slot_after(place, action, next_name)))
            self.advance(1)
            if after_each:
                after_each()

    def _slot_after(self, place: int, action: int, name: str | None) -> int:
        """The number of the action `name` in the state that this move leads to, which Sarsa needs early."""
        engine = self.engine
        state = engine.rng.bit_generator.state
        arrival = int(engine.mdp.successor[engine.mdp.draw_outcome(place, action, engine.rng)])
        engine.rng.bit_generator.state = state
        offered = () if engine.mdp.terminal[arrival] else engine.world.action_names(arrival)
        return offered.index(name) if name in offered else NO_ACTION

    def _replay(self, step: int, until: Until, progress: Progress | None) -> None:
        while self.engine.steps < step and not self.advance(step - self.engine.steps, until, seconds=0.1):
            if self.engine.steps < step and progress and progress():
                return

    def _advance_slice(self, count: int, until: Until) -> bool:
        engine, timeline = self.engine, self.timeline
        count, first, spent = min(count, self._slice), engine.steps, engine.seconds
        event = timeline.upcoming
        if isinstance(event, Move) and event.step == first and isinstance(engine.source, Interaction):
            engine.source.steer(event.action, event.next_action)
            timeline.played += 1
        if timeline.upcoming:
            count = min(count, timeline.upcoming.step - first)
        try:
            stopped = engine.advance(count, until)
        except UserCodeError:
            self._undo_half_step()
            raise
        if stopped and engine.diverged:
            self.seek(engine.steps - 1)
            raise Diverged(f"the values diverge at step {engine.steps + 1:,}. {divergence_advice(engine)}")
        self._apply_changes()

        self._slice = next_slice(self._slice, engine.steps - first, engine.seconds - spent, SLICE_SECONDS)
        if engine.seconds >= self._checkpoint_due:
            began = time.perf_counter()
            timeline.add(engine.capture())
            self._checkpoint_due = engine.seconds + max(
                CHECKPOINT_SECONDS, 20 * (time.perf_counter() - began)
            )
        return stopped

    def _undo_half_step(self) -> None:
        step = self.engine.steps
        checkpoint, self.timeline.played = self.timeline.last_by(step)
        self.engine.restore(checkpoint)
        self._apply_changes()
        self._replay(step, NEVER, None)

    def _apply_changes(self) -> None:
        while isinstance(event := self.timeline.upcoming, Change) and event.step == self.engine.steps:
            self.engine.configure(event.world, event.settings)
            self.timeline.played += 1
