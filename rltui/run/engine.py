"""An algorithm in a world, going forward only."""

import math
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rltui.algorithms.base import Planner
from rltui.algorithms.parts.bins import make_bin_observer
from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.parts.names import Names, true_names
from rltui.algorithms.parts.observations import make_observer
from rltui.algorithms.parts.records import Clock, Transition
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.state import Ring, RunState, copied
from rltui.arrays import Floats, Record, Records, Rng
from rltui.errors import RltuiError
from rltui.formats.policies import resolve_policy
from rltui.jit import specialise
from rltui.run.curves import EARLY_SHAPE, Bins, Curve
from rltui.run.loop import REASONS, AgentState, Interaction, Source, reset_episode, sampled_loop
from rltui.run.playback import Playback, Recorded, RingPlayback
from rltui.run.samples import NO_SAMPLES, Samples
from rltui.run.spec import RunSpec
from rltui.run.stop import FOREVER, NEVER, StopCondition, StopReason
from rltui.run.watchpoint import Watchpoint
from rltui.settings.setting import Settings
from rltui.worlds.env import EnvFailed, StepAbandoned
from rltui.worlds.mdp import Mdp
from rltui.worlds.ring import RingEnv
from rltui.worlds.spaces import StateKey
from rltui.worlds.world import World

CURVE_BINS = 1024


@dataclass(frozen=True)
class Checkpoint:
    """All that decides what an engine does next."""

    steps: int
    episodes: int
    world: World
    settings: Settings
    state: dict[str, Any]
    rng: dict[str, Any]

    @property
    def nbytes(self) -> int:
        return sum(getattr(item, "nbytes", 0) for item in self.state.values())


class Engine:
    """Holds a run's state, builds the algorithm and the environment around it, and calls the loop."""

    def __init__(self, spec: RunSpec, curve_bins: int = CURVE_BINS) -> None:
        self.world = spec.world
        self.algorithm_spec = spec.algorithm
        self.settings = spec.settings
        self.rng = np.random.default_rng(spec.settings.get("seed", 0))
        self.state = RunState({"curves": np.zeros((curve_bins + curve_bins % 2, 3))})
        self._loop: Callable[..., int] | None = None
        self.seconds = 0.0  # Spent in the loop.
        if (transitions := spec.with_transitions().transitions) is not None:
            # Kept with the run, so that going back does not depend on the file staying as it was.
            transitions.flags.writeable = False
            self.state.items["transitions"] = transitions
        self._build()
        if isinstance(self.source, Interaction):
            self.source.agent.best_reward = -math.inf
            self.start_episode()

    @property
    def spec(self) -> RunSpec:
        """With the world and the settings that are now in force."""
        return RunSpec(self.world, self.algorithm_spec, self.settings)

    @property
    def steps(self) -> int:
        return int(self.clock.steps)

    @property
    def episodes(self) -> int:
        return int(self.clock.episodes)

    @property
    def mdp(self) -> Mdp:
        return self.model or self.world.mdp(self.steps)

    @property
    def agent(self) -> AgentState | None:
        """None for a planner, and for a learner that reads a file."""
        return self.source.agent if isinstance(self.source, Interaction | Recorded) else None

    @property
    def last_step(self) -> Record | None:
        return self.recent.latest(1)[0] if self.steps else None

    @property
    def memoryless(self) -> bool:
        """Whether the greedy policy is a function of the true state, so that its estimate is all of it."""
        return self.observer.is_markov() and not self.algorithm.has_memory()

    @property
    def sees_true_states(self) -> bool:
        """Whether the learner numbers its states as the world does."""
        return bool(self.settings.get("observe", "state") == "state")

    @property
    def all_compiled(self) -> bool:
        """Whether a step calls no Python, in the algorithm or in the environment."""
        return self.world.compiled and not self.algorithm_spec.interpreted

    @property
    def always_repeats(self) -> bool:
        """Whether a replay is sure to give the same numbers, as no step calls other people's code."""
        if isinstance(self.source, Recorded):
            return True
        steps_gymnasium = isinstance(self.source, Interaction) and not self.world.compiled
        return not (steps_gymnasium or self.algorithm_spec.interpreted)

    @property
    def parts(self) -> tuple[Source, Ring, Clock, Bins, Rng]:
        """The first arguments of `loop`."""
        return self.source, self.recent, self.clock, self.bins, self.rng

    def estimate(self) -> Estimate:
        """What has been learned, by true state. Terminal states are worth 0, whatever the table holds."""
        estimate = self.observer.over_true_states(self.algorithm.estimate())
        if self.model:
            estimate.values[self.model.terminal] = 0.0
        return estimate

    def estimate_at(self, keys: Any) -> Estimate:
        """What has been learned, with a row for each of an array of states' keys."""
        if not self.sees_true_states:
            return self.estimate().rows(keys)
        batches = self.env.states_for(keys)
        return Estimate.stacked(
            [self.algorithm.estimate_at(self.observer.agent_states_of(each)) for each in batches]
        )

    def state_key(self, state: int) -> StateKey:
        """The lasting key of a recent step's state."""
        return self.env.key_of(state)

    @property
    def true_names(self) -> Names:
        """Those of the world's states."""
        return true_names(self.world, self.env)

    @property
    def names(self) -> Names:
        """Those of the learner's states."""
        return self.observer.names(self.true_names)

    @property
    def transitions(self) -> Records:
        """Those of the file that an offline run learns from."""
        transitions: Records = self.state.items["transitions"]
        return transitions

    @property
    def steps_kept(self) -> int:
        """How many of its latest steps it still has in full. A step can write two rows of a ring."""
        return len(self.recent.records) // (1 if self.world.states.finite else 4)

    @property
    def update_count(self) -> int:
        values = self.algorithm.value_function()
        return self.algorithm.update_count(self.steps, int(values.updates.written[0]) if values else 0)

    def curve(self) -> Curve:
        return self.bins.curve(self.episodes)

    def compiler(self, watchpoint: Watchpoint | None = None) -> Callable[[], Callable[..., int]]:
        """A job for any thread, giving this algorithm's loop: in seconds the first time, then from disk."""
        if self.algorithm_spec.interpreted or not isinstance(self.env, tuple):
            return lambda: sampled_loop
        return partial(specialise, sampled_loop, *self.parts, 0, NEVER.limits, watchpoint, NO_SAMPLES)

    def compile(self) -> Callable[..., int]:
        if self._loop is None:
            self._loop = self.compiler()()
        return self._loop

    def advance(
        self,
        count: int,
        stop: StopCondition = NEVER,
        watchpoint: Watchpoint | None = None,
        samples: Samples = NO_SAMPLES,
    ) -> StopReason | None:
        """One call of the loop: `count` steps, or fewer if the world changes or there is a reason to stop."""
        first = self.steps
        change = self.world.next_change(first)
        count = int(min(count, (change or FOREVER) - first))
        if isinstance(self.source, Recorded):
            count = self.source.available(count)
        if self.state.make_room(count):
            self._build()
        run = self.compiler(watchpoint)() if watchpoint else self.compile()
        try:
            with self.world.stepping():
                if isinstance(self.source, Interaction) and not self.env.resume():
                    self.start_episode()  # The environment cannot be brought back to this one.
                reason = self.call_loop(run, count, stop, watchpoint, samples)
        except EnvFailed as error:
            raise EnvFailed(f"at step {self.steps + 1:,}, {error}") from error
        if change and self.steps == change:
            self.configure(self.world, self.settings)
        if reason is StopReason.CONVERGED and self.algorithm.stalled():
            return StopReason.STALLED
        return reason

    def call_loop(
        self,
        run: Callable[..., int],
        count: int,
        stop: StopCondition,
        watchpoint: Watchpoint | None = None,
        samples: Samples = NO_SAMPLES,
    ) -> StopReason | None:
        """Call a compiled `loop`. If the environment fails, the engine stands just before that step."""
        reason = None
        began = time.perf_counter()
        try:
            reason = REASONS[run(*self.parts, count, stop.limits, watchpoint, samples)]
        except StepAbandoned:
            self.drop_unfinished_step()
        self.seconds += time.perf_counter() - began
        self.env.check()
        return reason

    def drop_unfinished_step(self) -> None:
        """Take back the record that the loop adds before each step."""
        self.recent.written[0] = self.steps

    def start_episode(self) -> None:
        """Leave the episode under way, if there is one, and begin another."""
        assert isinstance(self.source, Interaction)
        reset_episode(self.clock)
        with self.world.stepping():
            self.source.reset(self.rng)
            self.env.check()

    def check_environment(self) -> None:
        """Refuse an environment that is not the one in which a saved run learned."""
        world = self.world
        if not (isinstance(self.source, Interaction) and world.repeats):
            return
        with world.stepping():
            same = self.env.repeats_latest(float(self.clock.episode_return))
        if not same:
            raise RltuiError(
                f"this {world.name} is not the environment that the run learned in, as the run's latest "
                "episodes come out otherwise: it has changed, is drawn at random when it is made, "
                "or keeps something from one episode to the next"
            )

    def configure(self, world: World, settings: Settings) -> None:
        """Go on with what was learned. A setting or world that is refused leaves things as they were."""
        before = (self.world, self.settings)
        model = self.model
        kind = type(self.env)
        self.world = world.for_seed(settings.get("seed", 0))
        self.settings = settings
        try:
            self._build()
        except Exception:
            self.world, self.settings = before
            self._build()
            raise
        if isinstance(source := self.source, Interaction) and self.model is not model:
            at_start = self.clock.episode_steps == 0
            if type(self.env) is not kind or not self.env.can_be_in(source.agent.env_state, at_start):
                self.start_episode()

    def capture(self) -> Checkpoint:
        state = copied(self.state.items)
        rng = dict(self.rng.bit_generator.state)
        return Checkpoint(self.steps, self.episodes, self.world, self.settings, state, rng)

    def restore(self, checkpoint: Checkpoint) -> None:
        self.world = checkpoint.world
        self.settings = checkpoint.settings
        self.state = RunState(copied(checkpoint.state))
        self.rng.bit_generator.state = checkpoint.rng
        self._build()

    def at(self, checkpoint: Checkpoint) -> "Engine":
        """Another engine, which stands at `checkpoint`."""
        twin = copy(self)
        twin.rng = np.random.default_rng()
        twin.restore(checkpoint)
        return twin

    def copy(self) -> "Engine":
        """Another engine, which stands where this one does."""
        return self.at(self.capture())

    def _build(self) -> None:
        world = self.world
        settings = self.settings
        state = self.state
        if self.algorithm_spec.check:
            self.algorithm_spec.check(settings)
        if not world.states.finite and "inputs" not in self.algorithm_spec.settings:
            raise RltuiError(
                f"{self.algorithm_spec.name} needs a table of states, and {world.name} is continuous; "
                "try sarsa-lambda, dqn or ppo"
            )
        if world.actions.rules().get("action_bins") == 1 and not self.algorithm_spec.real_settings:
            raise RltuiError(
                f"{self.algorithm_spec.name} needs a list of actions to choose from; "
                "set --action-bins to 2 or more, or use ppo"
            )
        self.clock: Clock = state.record("clock", Clock.DTYPE)
        self.recent = state.ring("steps", Transition.DTYPE)
        self.bins = Bins(
            sums=state.items["curves"],
            merges=state.array("curves.merges", 1, np.int64),
            early=state.array("curves.early", EARLY_SHAPE),
        )
        self.model = world.model(self.steps)
        self.env = env = world.env(self.steps, self.algorithm_spec.starts_anywhere).bind_state(
            state.get_or_create
        )
        self.visits = state.array("visits", len(env.n_actions), np.int64)
        self.observer = make_observer(world, env, settings, state, self.steps)
        if self.algorithm_spec.binned and isinstance(env, RingEnv):
            self.observer = make_bin_observer(world, env, settings["bins"])
        self.policy, behaviour = self._policy("policy"), self._policy("behaviour")
        self.algorithm = self.algorithm_spec.build(
            Setup(world, env, self.observer, settings, state, self.clock, self.policy, behaviour)
        )
        self.source = self._source()
        self._loop = None

    def _policy(self, name: str) -> Floats | None:
        """The action probabilities that a setting names, with a row for each of the learner's states."""
        if name not in self.settings:
            return None
        policy = resolve_policy(self.settings[name], self.world, self.steps)
        # In a continuous world it is the same everywhere.
        return policy if self.world.states.finite else np.tile(policy[0], (len(self.observer.n_actions), 1))

    def _source(self) -> Source:
        if isinstance(self.algorithm, Planner | Recorded):
            return self.algorithm
        shared: dict[str, Any] = {"learner": self.algorithm, "clock": self.clock, "visits": self.visits}
        if self.settings.get("offline"):
            shared["transitions"] = self.transitions
            if isinstance(self.env, RingEnv):
                return RingPlayback(env=self.env, observer=self.observer, **shared)
            return Playback(**shared)
        agent = self.state.record("agent", AgentState.DTYPE)
        return Interaction(
            env=self.env, observer=self.observer, agent=agent, step_limit=self.world.step_limit, **shared
        )
