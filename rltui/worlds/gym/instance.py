"""The one Gymnasium environment that a world steps, for learning, scoring and going back.

Another would not do. One that is made again may have drawn other random numbers. A copy may still read the
original through a closure, or be made again from its arguments.
"""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
import gymnasium
import numpy as np
from gymnasium.wrappers import TimeLimit

from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.worlds.checks import one_line
from rltui.worlds.env import EnvFailed
from rltui.worlds.gym.actions import Action, action_range, extreme_actions, random_actions
from rltui.worlds.gym.masks import next_offered, offered_by
from rltui.worlds.gym.published_table import NotListed
from rltui.worlds.gym.spaces import Encoding, numbers
from rltui.worlds.names import observation_name

TRIAL_STEPS = 100  # Random steps that are taken twice, to see whether an environment repeats.
NO_SEED = -1
_SLOW_SECONDS = 0.005

# The seed, the actions, the return and the last observation. It is a plain tuple so that it can be saved.
PlayedEpisode = tuple[int, tuple[Action, ...], float, tuple[float, ...]]


class Instance:
    """A Gymnasium environment, and the episode that it is in. Runs take turns with it, under its `lock`."""

    def __init__(self, env: Any, remake: Callable[[], Any] | None = None) -> None:
        """`remake` made the environment. Without it, the environment is the user's own object."""
        self.env = env
        self.remake = remake
        self.identity = "" if remake else uuid.uuid4().hex
        self.lock = threading.RLock()
        self.masked = False  # If so, `step` never passes on an action that the environment's mask forbids.
        self.offered_in: dict[object, list[int]] = {}  # By finite state: what its mask was seen to allow.
        self.seed = NO_SEED
        self.actions: list[Action] = []
        self.observation: Any = None
        self.info: Any = {}
        self.episode_return = 0.0
        self.ended = False
        self._latest_step: tuple[Any, Action] | None = None  # Its state and action; None after a reset.

    @staticmethod
    def of(env: Any) -> "Instance":
        """The one for a user's object, since there must be one record of the episode that it is in."""
        return _users_objects.setdefault(id(env), Instance(env))

    def reset(self, seed: int) -> Any:
        self.seed = NO_SEED  # If it fails, it is in no known episode.
        self._latest_step = None
        results = self.env.reset(seed=seed)
        if not (
            isinstance(results, tuple | list) and len(results) == 2 and isinstance(results[1], dict | None)
        ):
            raise RltuiError(f"its reset returned {results!r:.60}, as in the old gym API; add the info dict")
        self.observation, self.info = results
        self.seed = seed
        self.actions = []
        self.episode_return = 0.0
        self.ended = False
        return self.observation

    def step(self, action: Action) -> tuple[Any, float, bool, bool]:
        seed = self.seed
        self.seed = NO_SEED
        taken: Any = action
        if self.masked:
            taken = next_offered(taken, self.offered())
        self._latest_step = self.observation, taken
        if isinstance(taken, tuple):
            space = self.env.action_space
            taken = np.array(taken, space.dtype).reshape(space.shape)
        self.observation, reward, terminated, truncated, self.info = self.env.step(taken)
        if type(reward) is not float or not math.isfinite(reward):
            reward = _finite_reward(reward)
        self.seed = seed
        self.actions.append(action)
        self.episode_return += reward
        self.ended = bool(terminated or truncated)
        return self.observation, reward, bool(terminated), bool(truncated)

    def mask(self) -> Any:
        """The environment's mask of its actions as it stands, or None if it gives none."""
        if isinstance(self.info, dict) and "action_mask" in self.info:
            return self.info["action_mask"]
        if isinstance(self.observation, dict) and "action_mask" in self.observation:
            return self.observation["action_mask"]
        if not self.env.has_wrapper_attr("action_masks"):
            return None
        masks = self.env.get_wrapper_attr("action_masks")
        return masks() if callable(masks) else masks

    def offered(self) -> list[int]:
        """The actions that may be taken now."""
        return offered_by(self.mask() if self.masked else None, action_range(self.env.action_space))

    def substitution(self) -> str:
        """What the latest step took in place of a forbidden action, in words; or ""."""
        if not (self._latest_step and self.actions) or self._latest_step[1] == self.actions[-1]:
            return ""
        return f"{self._latest_step[1]}, as {self.actions[-1]} was forbidden"

    def replay(self, seed: int, actions: list[Action]) -> None:
        """Go to the end of these actions, or of the episode if that comes first."""
        if seed != self.seed or actions[: len(self.actions)] != self.actions:
            self.reset(seed)
        for action in actions[len(self.actions) :]:
            if self.ended:
                return
            self.step(action)

    def played(self) -> PlayedEpisode:
        """The episode so far."""
        return self.seed, tuple(self.actions), self.episode_return, tuple(numbers(self.observation))

    def repeats(self, episode: PlayedEpisode) -> bool:
        """Whether an episode's seed and actions lead to the same end again."""
        seed, actions, episode_return, observation = episode
        self.reset(seed)
        self.replay(seed, list(actions))
        found = [len(self.actions), self.episode_return, *numbers(self.observation)]
        recorded = [len(actions), episode_return, *observation]
        return len(found) == len(recorded) and np.allclose(found, recorded)

    @cached_property
    def is_slow(self) -> bool:
        """Whether even the quickest of a few steps takes milliseconds. Its trials are then shorter."""
        with self.lock, self.failing_as("a trial of the environment"):
            for _ in range(3):
                self.reset(0)
                began = time.perf_counter()
                self.step(extreme_actions(self.env.action_space)[0])
                if time.perf_counter() - began < _SLOW_SECONDS:
                    return False
        return True

    def trial(self, actions: list[Action]) -> Floats:
        """A row for each observation that these actions lead to from fixed seeds, and then its reward."""
        encoding = Encoding.of(self.env.observation_space)
        rows = []
        actions = actions[: len(actions) // 5 + 1] if self.is_slow else actions
        with self.lock, self.failing_as("a trial of the environment"):
            for step, action in enumerate(actions):
                if step == 0 or self.ended:
                    rows.append([*encoding.row(self.reset(step)), 0.0])
                observation, reward, *_ = self.step(action)
                rows.append([*encoding.row(observation), reward])
        return np.array(rows, float)

    def random_trial(self, steps: int = TRIAL_STEPS) -> Floats:
        """A `trial` of random actions, which are the same every time."""
        return self.trial(random_actions(self.env.action_space, steps))

    def set_time_limit(self, steps: int) -> None:
        """Change the limit that `gymnasium.make` put round it. A user's own object keeps theirs."""
        limits = [layer for layer in layers(self.env) if isinstance(layer, TimeLimit)]
        if self.remake and limits:
            limits[0]._max_episode_steps = steps

    def release(self) -> None:
        """Forget the episode of a user's own object, as they may step it."""
        if not self.remake:
            self.seed = NO_SEED

    def failure(self, name: str, error: BaseException) -> EnvFailed:
        """For an error in the latest call of the environment, which users know as `name`."""
        call = "in reset"
        if self._latest_step:
            observation, action = self._latest_step
            call = f"on action {action} in state {_observation_text(observation)}"
        cure = "; correct P, or hide it inside a gymnasium.Wrapper" if isinstance(error, NotListed) else ""
        return EnvFailed(one_line(f"{name} failed: {cause_of(error):.300}{cure} ({call})"))

    @contextmanager
    def failing_as(self, name: str, *own: type[Exception]) -> Iterator[None]:
        """Turn an error in the block into a `failure`, unless it is of the caller's `own` kinds.

        It is other people's code, and may even exit.
        """
        try:
            yield
        except own:
            raise
        except (Exception, SystemExit) as error:
            raise self.failure(name, error) from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets a copy, with a trial that the copy must repeat."""
        with self.lock:
            trial = self.random_trial()
            repeats = np.array_equal(trial, self.random_trial())
            try:
                pickled = cloudpickle.dumps(self.env)  # Wrappers often hold lambdas.
            except Exception as error:
                if not self.remake:
                    raise _cannot_be_sent(str(error)) from None
                pickled = None
        return _received, (pickled, self.remake, self.identity, self.masked, trial if repeats else None)


_users_objects: WeakValueDictionary[int, Instance] = WeakValueDictionary()


def _received(
    pickled: bytes | None, remake: Any, identity: str, masked: bool, trial: Floats | None
) -> Instance:
    made = remake() if remake else None  # This also imports the modules that a copy needs.
    instance = Instance(cloudpickle.loads(pickled) if pickled else made, remake)
    instance.identity = identity
    instance.masked = masked
    if trial is not None and not np.array_equal(trial, instance.random_trial()):
        raise _cannot_be_sent("its copy does not act as it does")
    return instance


def _cannot_be_sent(cause: str) -> RltuiError:
    return RltuiError(one_line(f"this environment cannot be sent to another process ({cause}); set jobs=1"))


def layers(env: Any) -> list[Any]:
    """An environment's wrappers from the outermost in, and then itself."""
    return [env, *layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def cause_of(error: BaseException) -> str:
    """What went wrong in an environment's code."""
    if isinstance(error, SystemExit):
        return f"it called sys.exit({error.code!r})"
    if isinstance(error, ValueError) and "expected 5, got 4" in str(error):
        return (
            "its step returned four values, as in the old gym API; split done into terminated and truncated"
        )
    if isinstance(error, ValueError) and "too many values to unpack (expected 5" in str(error):
        return "its step returned more than the five values observation, reward, terminated, truncated, info"
    if isinstance(error, RltuiError | gymnasium.error.Error):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def _finite_reward(reward: Any) -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise RltuiError(f"its reward was {reward!s:.40}")


def _observation_text(observation: Any) -> str:
    text = observation_name(numbers(observation)) if isinstance(observation, np.ndarray) else str(observation)
    return text if len(text) <= 100 else f"{text[:100]}..."
