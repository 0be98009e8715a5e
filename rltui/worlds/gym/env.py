"""Stepping a Gymnasium environment from the compiled loop, and putting it back where a run stands.

Each episode has its own seed. With the actions since, that is all that a run keeps of the environment.
"""

import ctypes
import math
import struct
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self, cast

import numpy as np

from rltui.arrays import Bools, Floats, Records, Rng, Struct
from rltui.errors import RltuiError
from rltui.jit import compiled, replaced
from rltui.worlds.control.world import problem_of
from rltui.worlds.env import Env, GetOrCreate, Rendering, StepAbandoned
from rltui.worlds.gym.actions import Action, recorded
from rltui.worlds.gym.explored import ExploredTable
from rltui.worlds.gym.instance import Instance, PlayedEpisode
from rltui.worlds.gym.published_table import PublishedTable
from rltui.worlds.gym.rendering import rendering_of
from rltui.worlds.gym.spaces import Encoding
from rltui.worlds.gym.visited import mark_visited, nothing_visited, were_visited
from rltui.worlds.real_actions import RealActions
from rltui.worlds.real_env import RealEnv
from rltui.worlds.ring import SPARE_ROWS, RingEnv
from rltui.worlds.world import World

RESET = -1  # In place of an action.
Table = PublishedTable | ExploredTable
_KEPT_STEPS = 100  # Of finished episodes, by which a saved run knows its environment again.
_MAX_CHECKED = 100_000
_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class GymEpisode(Struct):
    """The episode under way, and the outcome of its latest step."""

    seed: int
    state: int
    reward: float
    terminated: bool
    truncated: bool


# The same fields as bytes, since numpy takes microseconds to read or write a record.
_BEFORE = struct.Struct("qq")
_AFTER = struct.Struct("qqd??")


@dataclass
class Driver:
    """The Python side of a `GymEnv`. An error cannot pass through compiled code, so it waits here."""

    world: World  # It numbers the states and the actions.
    instance: Instance
    encoding: Encoding
    table: Table | None  # If the world's model came from it, every step is checked against it.
    episode: Records  # One `GymEpisode`.
    actions: list[Action] = field(default_factory=list)  # Of this episode, as the environment takes them.
    earlier: list[PlayedEpisode] = field(default_factory=list)  # The latest episodes before this one.
    env: Any = None  # The `GymEnv` whose arrays it fills in.
    visited: Any = None  # In a continuous world: where the rows of the ring's earlier rounds lay.
    error: BaseException | None = None
    in_step: bool = False

    def __post_init__(self) -> None:
        self._bytes = self.episode.view(np.uint8).data
        self.env_action = cache(self.world.actions.env_action)
        self._checked: dict[tuple[Any, ...], tuple[int, bool]] = {}  # Results of `_in_table`.

    def take(self, action: int) -> bool:
        """Take an action, or `RESET`. False if that failed."""
        if self.error:
            return False
        seed, state = _BEFORE.unpack_from(self._bytes)
        try:
            if action == RESET:
                _AFTER.pack_into(self._bytes, 0, seed, self._reset(seed), 0.0, False, False)
            else:
                self.in_step = True
                self._step(seed, state, self.env.action_to_take(state, action, self))
        except BaseException as error:  # It is other people's code, and can fail in any way.
            self.error = error
            if action == RESET and (model := self.world.model()):
                self.episode[0].state = model.starts[0]  # The agent must not be left in a terminal state.
        self.in_step = False
        return self.error is None

    def _reset(self, seed: int) -> int:
        if self.actions and self.actions == self.instance.actions and self.instance.seed >= 0:
            self.earlier.append(self.instance.played())
            del self.earlier[: -math.ceil(_KEPT_STEPS / len(self.actions))]
        self.actions.clear()
        return int(self.env.state_of(self.instance.reset(seed), self))

    def _step(self, seed: int, state: int, action: Action) -> None:
        before = self.instance.observation
        observation, reward, ended, truncated = self.instance.step(action)
        if self.table:
            key = observation if type(observation) is int else self.encoding.key(observation)
            step = state, action, key, reward, ended
            state, terminated = self._checked.get(step) or self._in_table(step, before, observation)
            truncated |= ended  # In case the model has no terminal state.
        else:
            state = self.env.state_of(observation, self)
            terminated = ended
        _AFTER.pack_into(self._bytes, 0, seed, state, reward, terminated, truncated)
        self.actions.append(action)

    def _in_table(self, step: tuple[Any, ...], before: Any, observation: Any) -> tuple[int, bool]:
        """The next state, and whether it is terminal, for a step that is checked against the table."""
        assert self.table
        state, action, _, reward, ended = step
        next_state = self.table.state_after(self.world, state, before, action, observation, reward, ended)
        result = next_state, bool(self.world.mdp().terminal[next_state])
        if len(self._checked) < _MAX_CHECKED:
            self._checked[step] = result
        return result

    def check(self) -> None:
        error = self.error
        self.error = None
        if isinstance(error, KeyboardInterrupt):
            raise error
        if error:
            raise self.instance.failure(self.world.name, error) from error

    def resume(self) -> bool:
        self.check()
        episode = self.episode[0]
        instance = self.instance
        with instance.failing_as(self.world.name):
            instance.replay(int(episode.seed), self.actions)
            if instance.ended:
                return False
            key = self.world.states.from_observation(instance.observation)
            expected = self.env.key_of(episode.state)
            return key == expected if self.world.states.finite else np.allclose(key, expected)

    def repeats_latest(self, episode_return: float) -> bool:
        with self.instance.failing_as(self.world.name):
            if not all(map(self.instance.repeats, self.earlier)):
                return False
        if not self.actions:  # The reset may have failed, and have left no state to compare.
            return True
        return self.resume() and bool(np.isclose(self.instance.episode_return, episode_return))

    def rendering(self) -> Rendering:
        if problem_of(self.world.gym_class):  # It has a drawing of rltui's.
            return Rendering()
        try:
            with self.world.stepping():
                return rendering_of(self.instance) if self.resume() else Rendering()
        except RltuiError as error:
            return Rendering(str(error))

    def attached(self, env: Env) -> Env:
        """`env`, with its steps handed to this driver."""
        self.env, call = env, cast(Any, _CALLBACK(self.take))
        call.driver = self
        return replaced(env, call=call, episode=self.episode[0])


class GymEnv(Env):
    """Hands each step to a `Driver`, through a C function pointer, so that the learner stays compiled."""

    episode: GymEpisode
    call: Any

    def reset(self, rng: Rng) -> int:
        self.episode.seed = int(rng.random() * 2**32)
        self.call(RESET)
        return self.episode.state

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        if not self.call(action):
            raise StepAbandoned
        return self.episode.state, self.episode.reward, self.episode.terminated, -1

    def action_to_take(self, state: int, action: int, driver: Driver) -> Action:
        return cast(int, driver.env_action(state, action))

    def can_fail(self) -> bool:
        return True

    def in_step(self) -> bool:
        return bool(self.call.driver.in_step)

    def truncated(self) -> bool:
        return self.episode.truncated

    def check(self) -> None:
        self.call.driver.check()

    def resume(self) -> bool:
        return bool(self.call.driver.resume())

    def repeats_latest(self, episode_return: float) -> bool:
        return bool(self.call.driver.repeats_latest(episode_return))

    def can_be_in(self, state: int, at_start: bool) -> bool:
        model = self.call.driver.world.model()
        return super().can_be_in(state, at_start) and not (model and model.terminal[state])

    def rendering(self) -> Rendering:
        return cast(Rendering, self.call.driver.rendering())

    def bind_state(self, get_or_create: GetOrCreate) -> Self:
        driver = replace(
            self.call.driver,
            episode=get_or_create("gym episode", self.call.driver.episode.copy),
            actions=get_or_create("gym actions", list),
            earlier=get_or_create("gym actions.earlier", list),
        )
        return cast(Self, driver.attached(super().bind_state(get_or_create)))


@compiled
class FiniteGymEnv(GymEnv):
    """Its observations are numbered."""

    def state_of(self, observation: Any, driver: Driver) -> Any:
        state = driver.world.states.from_observation(observation)
        instance = driver.instance
        if instance.masked and not instance.ended and state not in instance.offered_in:
            instance.offered_in[state] = instance.offered()
        return state


@compiled
class ContinuousGymEnv(GymEnv, RingEnv):
    """Its observations go into a ring."""

    def state_of(self, observation: Any, driver: Driver) -> int:
        row = self.next_row()
        if row == 0 and self.written[0] > 1:  # The ring is about to be overwritten.
            mark_visited(driver.visited, driver.world.states, self.observations[:-SPARE_ROWS])
        driver.encoding.write(observation, self.observations[row])
        return row

    def visited_at(self, pair: list[int], points: Floats) -> Bools:
        states = self.call.driver.world.states
        visited = self.call.driver.visited.copy()
        mark_visited(visited, states, self.observations[:-SPARE_ROWS][: self.written[0]])
        return were_visited(visited, states, pair, points)

    def bind_state(self, get_or_create: GetOrCreate) -> Self:
        env = GymEnv.bind_state(self, get_or_create)
        nothing = nothing_visited(env.call.driver.world.states)
        visited = env.call.driver.visited = get_or_create("gym visited", lambda: nothing)
        if (np.shape(visited), np.asarray(visited).dtype) != (nothing.shape, nothing.dtype):
            raise ValueError("its record of visits has the wrong shape or type")
        return env


@compiled
class RealGymEnv(ContinuousGymEnv, RealEnv):
    """Its actions are real-valued too."""

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        self.chosen.settle(state, action)
        if not self.call(action):
            raise StepAbandoned
        self.chosen.finish_step()
        return self.episode.state, self.episode.reward, self.episode.terminated, -1

    def action_to_take(self, state: int, action: int, driver: Driver) -> Action:
        actions = cast(RealActions, driver.world.actions)
        return recorded(actions.as_array(actions.unscaled(self.chosen.scaled[state])))
