"""Stepping a Gymnasium environment from the compiled loop, and putting it back where a run stands.

Each episode has its own seed. With the actions since, that is all that a run keeps of the environment.
"""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from rltui.arrays import Records, Rng, Struct
from rltui.errors import RltuiError
from rltui.jit import compiled, replaced
from rltui.worlds.checks import one_line
from rltui.worlds.continuous import RingEnv
from rltui.worlds.env import Env, EnvFailed, Keep
from rltui.worlds.gym_check import NotListed, PublishedTable
from rltui.worlds.world import World

RESET = -1  # In place of an action.
_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64)


@dataclass
class Instance:
    """One Gymnasium environment, and the episode that it is in. Several runs may take turns with it."""

    env: Any
    seed: int = -1
    actions: list[Any] = field(default_factory=list)
    observation: Any = None

    def reset(self, seed: int) -> Any:
        self.seed = -1
        self.observation, _ = self.env.reset(seed=seed)
        self.seed, self.actions = seed, []
        return self.observation

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        self.actions.append(None)  # If it fails, it is in no known episode.
        self.observation, reward, terminated, truncated, _ = self.env.step(action)
        self.actions[-1] = action
        if not math.isfinite(reward):
            raise RltuiError(f"its reward was {reward}")
        return self.observation, float(reward), bool(terminated), bool(truncated)

    def replay(self, seed: int, actions: list[int]) -> bool:
        """Go to the end of these actions. False if the episode ends before."""
        if seed != self.seed or actions[: len(self.actions)] != self.actions:
            self.reset(seed)
        return not any(any(self.step(action)[2:]) for action in actions[len(self.actions) :])


class Episode(Struct):
    """The episode under way, and the outcome of its latest step."""

    seed: int
    state: int
    reward: float
    terminated: bool
    truncated: bool


@dataclass
class Driver:
    """The Python side of a `GymEnv`. An error cannot pass through compiled code, so it waits here."""

    world: World  # It numbers the states and the actions.
    instance: Callable[[], Instance]
    table: PublishedTable | None  # If the world's model came from it, every step is checked against it.
    episode: Records  # One `Episode`.
    actions: list[int] = field(default_factory=list)  # Of this episode, as the environment takes them.
    env: Any = None  # The `GymEnv` whose arrays it fills in.
    error: BaseException | None = None
    steps: int = 0  # Begun since `resume`.

    def __call__(self, action: int) -> None:
        if self.error:
            return
        try:
            # Whole records are read and written, as numpy takes microseconds over each field.
            seed, state, *_ = self.episode.item()
            if action == RESET:
                self.actions.clear()
                self.episode[0] = seed, self._state(self.instance().reset(seed)), 0.0, False, False
            else:
                self.steps += 1
                self.episode[0] = seed, *self._step(self.world.env_action(state, action))
        except BaseException as error:  # It is other people's code, and can fail in any way.
            self.error = error

    def _step(self, action: int) -> tuple[int, float, bool, bool]:
        instance = self.instance()
        before = instance.observation
        self.actions.append(action)
        observation, reward, terminated, truncated = instance.step(action)
        if not self.table:
            return self._state(observation), reward, terminated, truncated
        self.table.find(before, action, observation, reward, terminated)
        # In the model it is a state that ends an episode, and not a step.
        state, terminal = self._state(observation), self.world.mdp().terminal
        state = self.world.find_state("end") if terminated and not terminal[state] else state
        return state, reward, terminal[state], truncated

    def _state(self, observation: Any) -> int:
        if not isinstance(self.env, RingEnv):
            return self.world.state_of(observation)
        row, state = self.world.row_of(observation), self.env.next_row()
        self.env.observations[state] = row
        return state

    def check(self) -> None:
        error, self.error = self.error, None
        if isinstance(error, Exception):
            raise failure(self.world.name, error, max(self.steps - 1, 0)) from error
        if error:
            raise error

    def resume(self) -> bool:
        self.check()
        self.steps, episode, instance = 0, self.episode[0], self.instance()
        try:
            if not instance.replay(int(episode.seed), self.actions):
                return False
            if isinstance(self.env, RingEnv):
                row = self.world.row_of(instance.observation)
                return np.allclose(row, self.env.observations[episode.state])
            return bool(self.world.state_of(instance.observation) == episode.state)
        except Exception as error:
            raise failure(self.world.name, error) from error

    def attached(self, env: Env) -> Env:
        """`env`, with its steps handed to this driver."""
        self.env, call = env, cast(Any, _CALLBACK(self))
        call.driver = self
        return replaced(env, call=call, episode=self.episode[0])


def failure(name: str, error: Exception, steps: int = 0) -> EnvFailed:
    kind = "" if isinstance(error, RltuiError) else f"{type(error).__name__}: "
    cure = "; correct P, or hide it inside a gymnasium.Wrapper" if isinstance(error, NotListed) else ""
    return EnvFailed(one_line(f"{name} failed: {kind}{error}{cure}"), steps)


class GymEnv(Env):
    """Hands each step to a `Driver`, through a C function pointer, so that the learner stays compiled."""

    episode: Episode
    call: Any

    def reset(self, rng: Rng) -> int:
        self.episode.seed = int(rng.random() * 2**32)
        self.call(RESET)
        return self.episode.state

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        self.call(action)
        return self.episode.state, self.episode.reward, self.episode.terminated, -1

    def truncated(self) -> bool:
        return self.episode.truncated

    def check(self) -> None:
        self.call.driver.check()

    def resume(self) -> bool:
        return bool(self.call.driver.resume())

    def can_be_in(self, state: int, at_start: bool) -> bool:
        model = self.call.driver.world.model()
        return super().can_be_in(state, at_start) and not (model and model.terminal[state])

    def rendering(self) -> str:
        instance = self.call.driver.instance()
        try:
            return str(instance.env.render()) if instance.env.render_mode == "ansi" and self.resume() else ""
        except Exception as error:
            return str(failure("its rendering", error))

    def kept_in(self, keep: Keep) -> Self:
        driver = self.call.driver
        driver = replace(
            driver, episode=keep("gym episode", driver.episode.copy), actions=keep("gym actions", list)
        )
        return cast(Self, driver.attached(super().kept_in(keep)))


@compiled
class FiniteGymEnv(GymEnv):
    """Its observations are numbered."""


@compiled
class ContinuousGymEnv(GymEnv, RingEnv):
    """Its observations go into a ring."""
