"""Stepping a Gymnasium environment from the compiled loop, and putting it back where a run stands.

Each episode has its own seed. With the actions since, that is all that a run keeps of the environment.
"""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar, cast

import numpy as np

from rltui.arrays import Ints, Rng, Struct
from rltui.errors import RltuiError
from rltui.jit import compiled, replaced
from rltui.worlds.checks import one_line
from rltui.worlds.continuous import RingEnv, ring_rows
from rltui.worlds.env import Env, EnvFailed, Keep
from rltui.worlds.gym_spaces import Encoding

E = TypeVar("E", bound=Env)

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
    length: int
    state: int
    reward: float
    terminated: bool
    truncated: bool


@dataclass
class Driver:
    """The Python side of a `GymEnv`. An error cannot pass through compiled code, so it waits here."""

    name: str
    instance: Callable[[], Instance]
    encoding: Encoding
    first_action: int
    env: Any = None  # The `GymEnv` whose arrays it fills in.
    error: BaseException | None = None
    steps: int = 0  # Begun since `resume`.

    def __call__(self, action: int) -> None:
        episode = self.env.episode
        if self.error:
            return
        try:
            if action == RESET:
                episode.length = 0
                observation = self.instance().reset(int(episode.seed))
            else:
                self.steps += 1
                self.env.actions[episode.length] = action
                episode.length += 1
                outcome = self.instance().step(self.first_action + action)
                observation, episode.reward, episode.terminated, episode.truncated = outcome
            if self.encoding.shape:
                episode.state = self.encoding.state(observation)
            else:
                row = self.encoding.row(observation)
                episode.state = self.env.next_row()
                self.env.observations[episode.state] = row
        except BaseException as error:  # It is other people's code, and can fail in any way.
            self.error = error

    def check(self) -> None:
        error, self.error = self.error, None
        if isinstance(error, Exception):
            raise failure(self.name, error, max(self.steps - 1, 0)) from error
        if error:
            raise error

    def resume(self) -> bool:
        self.check()
        self.steps, episode, instance = 0, self.env.episode, self.instance()
        actions = (self.env.actions[: episode.length] + self.first_action).tolist()
        try:
            whole = instance.replay(int(episode.seed), actions)
            if self.encoding.shape:
                return whole and self.encoding.state(instance.observation) == episode.state
            return whole and np.allclose(
                self.encoding.row(instance.observation), self.env.observations[episode.state]
            )
        except Exception as error:
            raise failure(self.name, error) from error


def failure(name: str, error: Exception, steps: int = 0) -> EnvFailed:
    kind = "" if isinstance(error, RltuiError) else f"{type(error).__name__}: "
    return EnvFailed(one_line(f"{name} failed: {kind}{error}"), steps)


class GymEnv(Env):
    """Hands each step to a `Driver`, through a C function pointer, so that the learner stays compiled."""

    episode: Episode
    actions: Ints  # Of this episode.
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

    def rendering(self) -> str:
        instance = self.call.driver.instance()
        try:
            return str(instance.env.render()) if instance.env.render_mode == "ansi" and self.resume() else ""
        except Exception as error:
            return str(failure("its rendering", error))

    def kept_in(self, keep: Keep) -> Self:
        env = replaced(
            super().kept_in(keep),
            episode=keep("gym episode", lambda: np.zeros(1, Episode.DTYPE))[0],
            actions=keep("gym actions", lambda: self.actions),
        )
        return with_driver(env, Driver(**vars(self.call.driver)))


@compiled
class FiniteGymEnv(GymEnv):
    """Its observations are numbered."""


@compiled
class ContinuousGymEnv(GymEnv, RingEnv):
    """Its observations go into a ring."""


def with_driver(env: E, driver: Driver) -> E:
    driver.env, call = env, cast(Any, _CALLBACK(driver))
    call.driver = driver
    return replaced(env, call=call)


def gym_fields(step_limit: int) -> dict[str, Any]:
    """The fields of a `GymEnv` that has no driver yet."""
    episode = np.zeros(1, Episode.DTYPE)[0]
    return {"episode": episode, "actions": np.zeros(ring_rows(step_limit), np.int32), "call": None}
