"""A Gymnasium environment as a world, stepped through its own `step`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.worlds.control.world import problem_of
from rltui.worlds.env import Env
from rltui.worlds.gym.actions import action_range, recorded
from rltui.worlds.gym.bounds import lacks_bounds
from rltui.worlds.gym.env import ContinuousGymEnv, Driver, FiniteGymEnv, GymEpisode, RealGymEnv, Table
from rltui.worlds.gym.explored import ExploredTable
from rltui.worlds.gym.instance import Instance
from rltui.worlds.gym.masks import next_offered, offered_by
from rltui.worlds.gym.spaces import EncodedStates, Encoding
from rltui.worlds.gym_names import labelled
from rltui.worlds.real_actions import RealActions
from rltui.worlds.real_env import real_fields
from rltui.worlds.ring import ring_fields, ring_rows
from rltui.worlds.spaces import Actions, Box, ContinuousStates, StateKey, States
from rltui.worlds.world import BinnedWorld, World


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GymWorld(BinnedWorld):
    """It has no model. `rltui.formats.gym_import` makes one."""

    source: str  # What `make` takes; "" if that cannot give this environment.
    instance: Instance
    encoding: Encoding
    bounds: Box
    seen_range: Box | None = None
    own_actions: Actions  # Before `action_bins` applies.
    own_limit: int
    threshold: float | None
    repeatable: bool
    stack: int = 1  # How many of the latest observations make up one.
    why_no_table: str = ""
    hides_state: bool = False
    table: Table | None = None  # If it is only the `stepped` of a world that has this as its model.

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.encoding.shape is None:
            ring_rows(self.step_limit)

    @cached_property
    def states(self) -> States:
        if self.encoding.shape is not None:
            return labelled(EncodedStates(self.encoding, self.bounds, world_name=self.name), self.gym_class)
        problem = problem_of(self.gym_class)
        kind = problem.states if problem else ContinuousStates
        return kind(
            self.bounds,
            ring_rows(self.step_limit),
            seen=self.seen_range,
            unbounded=self.seen_range is not None and lacks_bounds(self.encoding.bounds),
            flatten=self.encoding.row,
            world_name=self.name,
        )

    @cached_property
    def actions(self) -> Actions:
        own = self.own_actions
        return replace(own, given_bins=self.action_bins) if isinstance(own, RealActions) else own

    @property
    def step_limit(self) -> int:
        return self.max_steps or self.own_limit

    @property
    def solved_return(self) -> float | None:
        return self.threshold if self.step_limit == self.own_limit else None

    @property
    def repeats(self) -> bool:
        return self.repeatable

    @property
    def compiled(self) -> bool:
        return False

    def _why_no_model(self) -> str:
        return super()._why_no_model() or f": {self.why_no_table or 'it publishes no table P'}"

    @contextmanager
    def stepping(self) -> Iterator[None]:
        with self.instance.lock:
            self.instance.set_time_limit(self.step_limit)
            yield

    def release(self) -> None:
        self.instance.release()

    def env(self, step: int = 0, starts_anywhere: bool = False) -> Env:
        if starts_anywhere:
            raise RltuiError(f"{self.name} chooses its own starts, so an episode cannot start anywhere")
        return self.env_of(self)

    def env_of(self, world: World) -> Env:
        fields = {"episode": None, "call": None}
        count = len(self.action_names())
        env: Env
        if real := real_fields(self.actions, self.size):
            env = RealGymEnv(**fields | real | ring_fields(self.bounds, count, self.step_limit))
        elif not world.states.finite:
            env = ContinuousGymEnv(**fields | ring_fields(self.bounds, count, self.step_limit))
        else:
            n_actions = model.n_actions if (model := world.model()) else np.full(self.size, count, np.int32)
            env = FiniteGymEnv(**fields | {"n_actions": n_actions})
        episode = np.zeros(1, GymEpisode.DTYPE)
        return Driver(world, self.instance, self.encoding, self.table, episode).attached(env)

    def play(self, choose: Callable[[Floats], Any], episodes: int, seed: int = 0) -> Floats:
        seeds = np.random.default_rng(seed).integers(2**32, size=episodes).tolist()
        played = [self._episode_rewards(choose, each) for each in seeds]
        longest = max(map(len, played))
        return np.array([rewards + [0.0] * (longest - len(rewards)) for rewards in played])

    def _episode_rewards(self, choose: Callable[[Floats], Any], seed: int) -> list[float]:
        instance = self.instance
        rewards: list[float] = []
        with self.stepping(), instance.failing_as(self.name):
            instance.reset(seed)
            while not instance.ended and len(rewards) < self.step_limit:
                (action,) = choose(np.array([self.encoding.row(instance.observation)], float))
                rewards.append(instance.step(recorded(self.actions.env_action(0, action)))[1])
        return rewards

    def allowed(self, env_action: Any, state: StateKey, mask: Any) -> Any:
        if not self.instance.masked:
            return env_action
        if mask is not None:
            return next_offered(env_action, offered_by(mask, action_range(self.instance.env.action_space)))
        if state not in self.instance.offered_in:
            raise RltuiError(f"{self.name} masks its actions, so give the mask too: act(observation, mask)")
        return next_offered(env_action, self.instance.offered_in[state])

    def same_states(self, other: World) -> bool:
        return isinstance(other, GymWorld) and (self._content(), self.size) == (other._content(), other.size)

    def _content(self) -> object:
        return self.source, self.instance.identity, self.stack, self.bounds, self.seen_range, self.actions

    def entries(self) -> dict[str, Any]:
        entries = self.heading() | {"gymnasium": self.source}
        # A run must go on with the inputs that it was trained on, and a new trial may see another range.
        if not self.states.finite:
            entries |= {"low": self.bounds.low, "high": self.bounds.high}
        if self.seen_range:
            entries |= {"seen_low": self.seen_range.low, "seen_high": self.seen_range.high}
        if self.stack > 1:
            entries["stack"] = self.stack
        flags = {"masked": self.instance.masked, "explored": isinstance(self.table, ExploredTable)}
        flags["hides_state"] = self.hides_state
        return entries | {name: True for name, is_set in flags.items() if is_set}
