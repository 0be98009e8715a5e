"""Trying every action in every state of a small environment, to find its table of transitions."""

import io
import pickle
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from rltui.errors import RltuiError
from rltui.threads import in_thread
from rltui.worlds.gym.instance import Instance
from rltui.worlds.gym.markov import ObservedStep, depends_on_history
from rltui.worlds.gym.spaces import Encoding

Observation = tuple[float, ...]

MAX_STEPS = 50_000
MAX_PAIRS = 10_000  # Of a state and an action.
FEW_NUMBERS = 8
_MAX_PAIRS_OF_ARRAYS = 500  # With more than `FEW_NUMBERS` in an observation, a network serves better.
_LEAST_STEPS = 500  # Where no outcome is random.
_LEAST_MEAN_TRIES = 30  # Where outcomes are random.
_QUOTAS = (2, 8, 32, 128, 512, 2048)  # The tries of each action that each round aims for.
_FIRST_RESETS = 20
_MORE_RESETS = 1000  # If the first ones differ.
_PATIENCE = 2.0  # Seconds, and then so many more for each step.
_PATIENCE_A_STEP = 0.00025
_RESET = -1  # In place of the state after an episode's end.


class NoTable(RltuiError):
    """Why exploring gave no table."""


class HiddenState(NoTable):
    def __init__(self) -> None:
        super().__init__("what it does depends on more than its observation")


@dataclass
class Tries:
    """What one action has led to from one state."""

    count: int = 0
    successors: Counter[int] = field(default_factory=Counter)
    first: tuple[int, bool, float] | None = None  # The next state, whether it was terminal, and the reward.


class Explorer:
    """It heads for the nearest action that is still to try, by real-time dynamic programming."""

    def __init__(self, instance: Instance, encoding: Encoding, step_limit: int) -> None:
        self.numbers: dict[Observation, int] = {}  # Of the states, in the order in which they were met.
        self.tries: dict[int, dict[int, Tries]] = {}  # By state and action. Terminal states have none.
        self.starts: Counter[int] = Counter()
        self.steps: list[ObservedStep] = []
        self.draws = False  # A step has drawn a random number.
        self.varies = False  # An action has had two outcomes.
        self._instance = instance
        self._encoding = encoding
        self._step_limit = step_limit
        self._max_pairs = MAX_PAIRS if len(encoding.dimensions) <= FEW_NUMBERS else _MAX_PAIRS_OF_ARRAYS
        self._pairs = 0
        self._quota = 0
        self._done = 0  # Pairs that have had their quota.
        self._distance: dict[int, float] = defaultdict(float)  # From a state to a pair that has not.
        self._is_abandoned = False

    def explore(self, name: str, may_take_long: bool) -> None:
        """Raises `NoTable` unless the tries describe the environment, or `EnvFailed` if that fails."""
        began = time.monotonic()
        with seeded_globals(), redirect_stdout(io.StringIO()):
            work = in_thread(partial(self._walk, name), "rltui-explorer")  # A step may never return.
            try:
                while not wait([work], timeout=0.1).done:
                    allowed = _PATIENCE + _PATIENCE_A_STEP * len(self.steps)
                    if time.monotonic() - began > allowed and not may_take_long:
                        raise NoTable("it is too slow to explore")
            finally:
                self._is_abandoned = True
        work.result()
        if self.least_tries() < _QUOTAS[0]:
            raise NoTable(f"{MAX_STEPS:,} steps were too few to try every action in every state")
        if self.varies and depends_on_history(self.steps):
            raise HiddenState
        if self.varies and not self.draws:
            raise NoTable("its outcomes vary, though its steps were not seen to draw a random number")

    def least_tries(self) -> int:
        return min(tries.count for actions in self.tries.values() for tries in actions.values())

    def _walk(self, name: str) -> None:
        with self._instance.failing_as(name, NoTable):
            for _ in range(_FIRST_RESETS):
                self._reset()
            if len(self.starts) > 1:
                for _ in range(_MORE_RESETS):
                    self._reset()
            for quota in _QUOTAS:
                self._round(quota)

    def _round(self, quota: int) -> None:
        self._quota = quota
        self._done = sum(tries.count >= quota for each in self.tries.values() for tries in each.values())
        self._distance.clear()
        while self._has_work():
            self._episode()

    def _has_work(self) -> bool:
        needs_only_a_check = self._quota > _QUOTAS[0] and not (self.draws or self.varies)
        most_steps = _LEAST_STEPS if needs_only_a_check else MAX_STEPS
        return self._done < self._pairs and len(self.steps) < most_steps

    def _episode(self) -> None:
        distance = self._distance
        state = self._reset()
        distance[_RESET] += len(self.starts) ** -0.5 * (distance[state] - distance[_RESET])
        generators = None if self.draws else _generator_states(self._instance.env)
        while state != _RESET and self._has_work():
            costs = {action: self._cost(tries) for action, tries in self.tries[state].items()}
            action = min(costs, key=costs.__getitem__)
            distance[state] = min(costs[action], 1 + distance[_RESET])
            if costs[action] > distance[state] and self._instance.actions:
                break
            state = self._step(state, action)
        self.draws = self.draws or generators != _generator_states(self._instance.env)

    def _cost(self, tries: Tries) -> float:
        if tries.count < self._quota:
            return 0.0
        ahead = sum(count * self._distance[state] for state, count in tries.successors.items())
        return 1 + ahead / tries.count

    def _reset(self) -> int:
        state = self._meet(self._instance.reset(self.starts.total()), terminated=False)
        self.starts[state] += 1
        return state

    def _step(self, state: int, action: int) -> int:
        """Returns the next state, or `_RESET`."""
        elapsed = len(self._instance.actions)
        observation, reward, terminated, truncated = self._instance.step(action)
        next_state = self._meet(observation, terminated)
        self.steps.append(ObservedStep(state, action, next_state, terminated, reward, elapsed))

        tries = self.tries[state][action]
        tries.count += 1
        tries.successors[_RESET if terminated else next_state] += 1
        tries.first = tries.first or (next_state, terminated, reward)
        self.varies |= tries.first != (next_state, terminated, reward)
        self._done += tries.count == self._quota
        is_over = terminated or truncated or elapsed + 1 >= self._step_limit
        return _RESET if is_over else next_state

    def _meet(self, observation: Any, terminated: bool) -> int:
        """The number of an observation's state, which may be a new one."""
        key = self._encoding.key(observation)
        if key not in self.numbers:
            self._encoding.check(observation)
            if any(number % 1 for number in key):
                raise NoTable("its observations are not whole numbers")
        state = self.numbers.setdefault(key, len(self.numbers))
        if not terminated:
            offered = self._instance.offered()
            if state not in self.tries:
                self.tries[state] = {action: Tries() for action in offered}
                self._pairs += len(offered)
            elif offered != list(self.tries[state]):
                raise HiddenState
        self._check_limits()
        return state

    def _check_limits(self) -> None:
        if self._pairs > self._max_pairs or (self.varies and self._pairs * _LEAST_MEAN_TRIES > MAX_STEPS):
            raise NoTable("it has too many states to explore")
        if self._is_abandoned:
            raise NoTable("it was given up")


def _generator_states(env: Any) -> bytes:
    """The states of the random generators that an environment is likely to use."""
    _ = env.np_random  # It is made when it is first asked for.
    kinds = np.random.Generator | np.random.RandomState | random.Random
    own = [each for each in vars(env.unwrapped).values() if isinstance(each, kinds)]
    return pickle.dumps([own, env.action_space.np_random, random.getstate(), np.random.get_state()])


@contextmanager
def seeded_globals() -> Iterator[None]:
    """A block in which `random` and `np.random` give the same numbers every time, and leave no trace."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
