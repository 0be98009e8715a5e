"""Playing an environment, and keeping all that happened."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np
from gymnasium import spaces

from rltui.check.record import Array
from rltui.check.remote_env import RemoteEnv

MAX_LENGTH = 2000  # Of an episode that the environment does not end.
MAX_EPISODES = 2000
SHOWN_LENGTH = 72

# From the episode so far and the mask of actions to the next action, or None to stop.
Choose = Callable[["Episode", list[int] | None], Any]


@dataclass
class Episode:
    """Observations and actions are plain lists and numbers. There is one more observation than action."""

    seed: int = 0
    start: int = 0  # How many steps came before it.
    observations: list[Any] = field(default_factory=list)
    actions: list[Any] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    terminated: bool = False
    truncated: bool = False
    # If it was inspected, for each observation: the attributes then, and what the one before it then held.
    attributes: list[dict[str, str]] = field(default_factory=list)
    earlier: list[Any] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rewards)

    @property
    def total(self) -> float:
        return sum(self.rewards)

    @property
    def has_ended(self) -> bool:
        return self.terminated or self.truncated

    def outcomes(self) -> list[str]:
        """What reset gave, and then what each step gave, as text that can be compared."""
        ending = " (terminated)" if self.terminated else " (truncated)" if self.truncated else ""
        ends = [""] * (len(self) - 1) + [ending]
        steps = zip(self.observations[1:], self.rewards, ends, strict=False)
        return [
            repr(self.observations[0]),
            *(f"{state} with a reward of {r}{end}" for state, r, end in steps),
        ]


class Player:
    def __init__(self, env: RemoteEnv) -> None:
        self.env = env
        self.steps = 0
        self._rng = np.random.default_rng(0)
        env.action_space.seed(0)

    def episode(self, seed: int, choose: Choose, inspects: bool = False, seeds_all: bool = True) -> Episode:
        """With `seeds_all`, the generators that the environment's reset may forget are seeded too."""
        env = self.env
        episode = Episode(seed, self.steps)
        if seeds_all:
            env.ask("seed_generators", seed)
        observation, mask = env.ask("reset", seed)
        while True:
            episode.observations.append(observation)
            if inspects:
                attributes, earlier = env.ask("inspect")
                episode.attributes.append(attributes)
                episode.earlier.append(earlier)
            if episode.has_ended or len(episode) >= MAX_LENGTH or (action := choose(episode, mask)) is None:
                return episode
            observation, reward, episode.terminated, episode.truncated, mask = env.ask("step", action)
            episode.actions.append(action)
            episode.rewards.append(reward)
            self.steps += 1

    def steps_without_end(self, steps: int, seconds: float) -> int | None:
        """How long one random episode went on, within these limits. None if it ended."""
        deadline = time.monotonic() + seconds
        _, mask = self.env.ask("reset", 0)
        taken = 0
        while taken < steps and time.monotonic() < deadline:
            _, _, terminated, truncated, mask = self.env.ask("step", self.at_random(Episode(), mask))
            taken += 1
            if terminated or truncated:
                return None
        return taken

    def replay(self, episode: Episode, inspects: bool = False, seeds_all: bool = True) -> Episode:
        """With the same seed and actions, for as long as they are allowed."""

        def choose(so_far: Episode, mask: list[int] | None) -> Any:
            if len(so_far) < len(episode) and (
                not mask or episode.actions[len(so_far)] in self.offered(mask)
            ):
                return episode.actions[len(so_far)]
            return None

        return self.episode(episode.seed, choose, inspects, seeds_all)

    def offered(self, mask: list[int] | None) -> list[int]:
        """The actions that may be taken. There are none if they cannot be listed."""
        space = self.env.action_space
        if not isinstance(space, spaces.Discrete):
            return []
        numbers = np.flatnonzero(mask) if mask and np.any(mask) else np.arange(space.n)
        return list((numbers + space.start).tolist())

    def at_random(self, episode: Episode, mask: list[int] | None) -> Any:
        if offered := self.offered(mask):
            return offered[self._rng.integers(len(offered))]
        return self.env.plain_action(self.env.action_space.sample())

    def episodes(
        self, choose: Choose, steps: int, seconds: float, inspects: bool = False, count: int = MAX_EPISODES
    ) -> list[Episode]:
        """With the seeds 0, 1 and so on, until there are so many steps or the time is up."""
        last_step = self.steps + steps
        deadline = time.monotonic() + seconds

        def is_late() -> bool:
            return time.monotonic() > deadline + seconds or self.steps > last_step + steps

        def in_time(episode: Episode, mask: list[int] | None) -> Any:
            return None if is_late() and len(episode) else choose(episode, mask)

        found: list[Episode] = []
        while not found or (self.steps < last_step and time.monotonic() < deadline and len(found) < count):
            found.append(self.episode(len(found), in_time, inspects))
        is_last_cut = is_late() and not found[-1].has_ended
        return found[:-1] if is_last_cut and len(found) > 1 else found


def mean_total(episodes: list[Episode]) -> float:
    return float(np.mean([episode.total for episode in episodes]))


def numbers_of(observation: Any) -> Array:
    """All the numbers in an observation. Anything else counts as NaN."""
    return np.array(list(_atoms(observation)), float)


def _atoms(value: Any) -> Iterator[float]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _atoms(part)
    else:
        yield value if isinstance(value, int | float) else np.nan


def shown(value: Any) -> str:
    """An observation or an action, in few words."""
    text = value if isinstance(value, str) else repr(value)
    return _shortened(re.sub(r"-?\d+\.\d+(e[-+]\d+)?", lambda number: f"{float(number[0]):.4g}", text))


def contrasted(first: Any, second: Any) -> tuple[str, str]:
    """Two values that differ, shown so that the difference can be seen."""
    if shown(first) != shown(second):
        return shown(first), shown(second)
    texts = [value if isinstance(value, str) else repr(value) for value in (first, second)]
    alike = next((at for at, pair in enumerate(zip_longest(*texts)) if pair[0] != pair[1]), 0)
    start = max(alike - SHOWN_LENGTH // 2, 0)
    one, other = (_shortened(f"…{text[start:]}" if start else text) for text in texts)
    return one, other


def _shortened(text: str) -> str:
    return text if len(text) <= SHOWN_LENGTH else text[: SHOWN_LENGTH - 1] + "…"
