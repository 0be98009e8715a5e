"""An algorithm in a world, going forward only."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Algorithm, Setup
from rltui.algorithms.estimate import Estimate
from rltui.algorithms.memory import Memory, copied
from rltui.algorithms.method import Learner
from rltui.algorithms.records import CLOCK, STEP
from rltui.algorithms.senses import senses_for
from rltui.arrays import Floats, Record
from rltui.exact.optimal import solve
from rltui.jit import replaced, specialise
from rltui.runs.curves import Bins, Curve
from rltui.runs.interaction import AGENT, Interaction
from rltui.runs.loop import DIVERGED, FOREVER, Source, Until, loop, reset_episode
from rltui.runs.offline import playback_for
from rltui.runs.policies import resolve_policy
from rltui.settings.setting import Settings
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World


@dataclass(frozen=True)
class Checkpoint:
    """All that decides what an engine does next."""

    steps: int
    episodes: int
    world: World
    settings: Settings
    memory: dict[str, Any]
    rng: dict[str, Any]


class Engine:
    def __init__(
        self, world: World, algorithm: Algorithm, settings: Settings, curve_bins: int = 1024
    ) -> None:
        self.world, self.algorithm, self.settings = world, algorithm, settings
        self.rng = np.random.default_rng(settings.get("seed", 0))
        self.memory = Memory({"curves": np.zeros((curve_bins + curve_bins % 2, 3))})
        self.seconds = 0.0  # Spent in the loop.
        self._loop: Callable[..., bool] | None = None
        self._build()
        if isinstance(self.source, Interaction):
            self.source.agent["best_reward"] = -math.inf
            self.source.restart(self.rng)

    @property
    def steps(self) -> int:
        return int(self.clock["steps"])

    @property
    def episodes(self) -> int:
        return int(self.clock["episodes"])

    @property
    def last_step(self) -> Record | None:
        return self.recent.latest(1)[0] if self.steps else None

    @property
    def diverged(self) -> bool:
        """Whether the latest step blew the values up."""
        records, written = self.recent.records, self.recent.written[0]
        return not abs(records[(written - 1) % len(records)]["td_error"]) <= DIVERGED

    @property
    def memoryless(self) -> bool:
        """Whether the greedy policy is a function of the true state, so that its estimate is all of it."""
        return self.senses.steady() and not self.method.remembers()

    def estimate(self) -> Estimate:
        """What has been learned, by true state. Terminal states are worth 0, whatever the table holds."""
        estimate = self.senses.over_true_states(self.method.estimate())
        estimate.values[self.mdp.terminal] = 0.0
        return estimate

    def curve(self) -> Curve:
        return self.bins.curve(self.episodes)

    def compiler(self) -> Callable[[], Callable[..., bool]]:
        """A job for any thread, giving this algorithm's loop: in seconds the first time, then from disk."""
        arguments = self.source, self.recent, self.clock, self.bins, self.rng, 0, Until().limits()
        return (lambda: loop) if self.algorithm.interpreted else partial(specialise, loop, *arguments)

    def compile(self) -> Callable[..., bool]:
        if self._loop is None:
            self._loop = self.compiler()()
        return self._loop

    def advance(self, count: int, until: Until) -> bool:
        """One call of the loop: up to `count` steps, fewer if the world is due to change. True if stopped."""
        change = self.world.next_change(self.steps) or FOREVER
        count = int(min(count, change - self.steps))
        if self.memory.make_room(count):
            self._build()
        run = self.compile()
        began = time.perf_counter()
        stopped = run(self.source, self.recent, self.clock, self.bins, self.rng, count, until.limits())
        self.seconds += time.perf_counter() - began
        if self.steps == change:
            self.configure(self.world, self.settings)
        return bool(stopped)

    def configure(self, world: World, settings: Settings) -> None:
        """Go on with what was learned. A setting or world that is refused leaves things as they were."""
        before, mdp = (self.world, self.settings), self.mdp
        self.world, self.settings = world, settings
        try:
            self._build()
        except Exception:
            self.world, self.settings = before
            self._build()
            raise
        if isinstance(self.source, Interaction) and self.mdp is not mdp:
            place = self.source.agent["place"]
            off_the_start = self.clock["episode_steps"] == 0 and place not in self.source.mdp.starts
            if self.mdp.terminal[place] or off_the_start:
                reset_episode(self.clock)
                self.source.restart(self.rng)

    def capture(self) -> Checkpoint:
        memory, rng = copied(self.memory.items), dict(self.rng.bit_generator.state)
        return Checkpoint(self.steps, self.episodes, self.world, self.settings, memory, rng)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.world, self.settings = checkpoint.world, checkpoint.settings
        self.memory = Memory(copied(checkpoint.memory))
        self.rng.bit_generator.state = checkpoint.rng
        self._build()

    def _build(self) -> None:
        world, settings, memory = self.world, self.settings, self.memory
        if self.algorithm.check:
            self.algorithm.check(settings)
        self.clock = memory.record("clock", CLOCK)
        self.recent = memory.ring("steps", STEP)
        self.bins = Bins(memory.items["curves"], memory.array("curves.merges", 1, np.int64))
        self.mdp = mdp = world.mdp(self.steps)
        self.visits = memory.array("visits", len(mdp.choices), np.int64)
        self.senses = senses_for(world, mdp, settings, memory, self.steps)
        self.policy = resolve_policy(settings["policy"], world, mdp) if "policy" in settings else None
        answer = partial(_optimal_q, world, world.last_change(self.steps))
        setup = Setup(world, mdp, self.senses, settings, memory, self.clock, self.policy, answer)
        self.method = method = self.algorithm.build(setup)
        self.source: Source
        if isinstance(method, Learner) and settings.get("offline"):
            self.source = playback_for(setup, method, self.visits)
        elif isinstance(method, Learner):
            mdp = _starting_anywhere(mdp) if self.algorithm.starts_anywhere else mdp
            agent = memory.record("agent", AGENT)
            self.source = Interaction(
                mdp, self.senses, method, agent, self.clock, self.visits, world.step_limit
            )
        else:
            self.source = method
        self._loop = None


@lru_cache(maxsize=1)  # An algorithm is rebuilt on every step back.
def _optimal_q(world: World, step: int) -> Floats:
    return solve(world.mdp(step), world.gamma, name=world.state_name).q


def _starting_anywhere(mdp: Mdp) -> Mdp:
    starts = np.flatnonzero(~mdp.terminal).astype(np.uint32)
    return replaced(mdp, starts=starts, start_cumulative=np.arange(1, len(starts) + 1) / len(starts))


def next_slice(size: int, taken: int, spent: float, seconds: float) -> int:
    """Steps for a call of about `seconds`, after a slice of `size` took `taken` steps in `spent` seconds."""
    if taken < size and spent <= seconds:  # Cut short, so it says little about the pace.
        return size
    return max(1, int(taken * min(16, seconds / max(spent, 1e-7))))
