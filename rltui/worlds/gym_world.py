"""A Gymnasium environment as a world, stepped through its own `step`."""

import ast
import copy
import math
import re
import threading
import uuid
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self
from weakref import WeakValueDictionary

import cloudpickle
import gymnasium
import numpy as np

from rltui.arrays import Floats, Ints
from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError, one_line
from rltui.worlds.continuous import ring_fields, ring_rows
from rltui.worlds.env import Env, Space
from rltui.worlds.gym_check import PublishedTable
from rltui.worlds.gym_env import ContinuousGymEnv, Driver, Episode, FiniteGymEnv, Instance, failure
from rltui.worlds.gym_spaces import Encoding
from rltui.worlds.toml_text import toml_entries
from rltui.worlds.world import RuledWorld, World

_PLAYED_TOGETHER = 25


def parse_source(source: str) -> tuple[str, dict[str, Any]]:
    """The id and the keywords in `ID,name=value,...`. A value is a Python literal, or else text."""
    name, *entries = (part.strip() for part in re.split(r",(?=\s*\w+\s*=)", source))
    if "," in name or "=" in name:
        raise LayoutError("write keywords after the id, like gym:Blackjack-v1,sab=True")
    keywords = {}
    for key, _, text in (map(str.strip, entry.partition("=")) for entry in entries):
        if key in keywords:
            raise LayoutError(f"the keyword {key} is given twice; keep one")
        try:
            keywords[key] = ast.literal_eval(text.title() if text.lower() in ("true", "false") else text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            keywords[key] = text
    return name, keywords


def make(source: str, max_steps: int | None = None) -> Any:
    """A new environment, which renders text if it can."""
    name, keywords = parse_source(source)
    keywords |= {"max_episode_steps": max_steps} if max_steps else {}
    if keywords.pop("render_mode", "ansi") != "ansi":
        raise LayoutError("rltui draws in the terminal; leave out render_mode")
    with warnings.catch_warnings(action="ignore"):
        env = gymnasium.make(name, disable_env_checker=True, **keywords)
    if "ansi" in env.metadata.get("render_modes", ()):
        env.unwrapped.render_mode = "ansi"
    return env


def copy_of(env: Any) -> Any:
    """The environment itself, if it cannot be copied."""
    try:
        return copy.deepcopy(env)
    except Exception:
        return env


class Given:
    """A user's own environment object. Another process gets a copy, which counts as the same."""

    def __init__(self, env: Any, identity: str = "") -> None:
        self.instance, self.identity = Instance(env), identity or uuid.uuid4().hex

    @staticmethod
    def of(env: Any) -> "Given":
        """The one for this object, since there must be one record of the episode that it is in."""
        return _given.setdefault(id(env), Given(env))

    def __reduce__(self) -> tuple[Any, ...]:
        try:  # Wrappers often hold lambdas.
            return _unpickled, (cloudpickle.dumps(self.instance.env), self.identity)
        except Exception as error:
            raise RltuiError(
                f"this environment cannot be sent to another process ({error}); set jobs=1"
            ) from None


_given: WeakValueDictionary[int, Given] = WeakValueDictionary()


def _unpickled(pickled: bytes, identity: str) -> Given:
    return Given(cloudpickle.loads(pickled), identity)


class _PerThread(threading.local):
    instance: Instance | None = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _PerThread, ()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class GymWorld(RuledWorld):
    """It has no model. `rltui.worlds.io.gym_import` makes one."""

    source: str  # What `make` takes; "" if that cannot give this environment.
    given: Given | None = None  # Stepped in place of one made from `source`.
    encoding: Encoding
    bounds: Space
    actions: range
    names: tuple[str, ...]  # Of the actions.
    own_limit: int
    threshold: float | None
    repeatable: bool
    why_no_table: str = ""
    table: PublishedTable | None = None  # If it is only the `stepped` of a world that has this as its model.
    _made: _PerThread = field(default_factory=_PerThread, init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.continuous:
            ring_rows(self.step_limit)

    @property
    def continuous(self) -> bool:
        return self.encoding.shape is None

    @property
    def space(self) -> Space:
        return self.bounds

    @property
    def size(self) -> int:
        return math.prod(self.encoding.shape) if self.encoding.shape else ring_rows(self.step_limit)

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

    def observations(self) -> Floats | None:
        if (shape := self.encoding.shape) is None:
            return None
        return np.ascontiguousarray(np.indices(shape, float).reshape(len(shape), -1).T + self.space.low)

    def instance(self) -> Instance:
        if self.given:
            return self.given.instance
        if self._made.instance is None:
            self._made.instance = Instance(make(self.source, self.max_steps))
        return self._made.instance

    def release(self) -> None:
        if self.given:
            self.given.instance.seed = -1

    def for_rollouts(self) -> Self:
        if self.given is None:
            return replace(self)
        env = copy_of(self.given.instance.env)
        return self if env is self.given.instance.env else replace(self, given=Given(env))

    def env(self, step: int = 0, starts_anywhere: bool = False) -> Env:
        if starts_anywhere:
            raise RltuiError(f"{self.name} chooses its own starts, so an episode cannot start anywhere")
        return self.env_of(self)

    def env_of(self, world: World) -> Env:
        fields, count = {"episode": None, "call": None}, len(self.actions)
        env: Env
        if self.continuous:
            env = ContinuousGymEnv(**fields | ring_fields(self.space, count, self.step_limit))
        else:
            n_actions = model.n_actions if (model := world.model()) else np.full(self.size, count, np.int32)
            env = FiniteGymEnv(**fields | {"n_actions": n_actions})
        return Driver(world, self.instance, self.table, np.zeros(1, Episode.DTYPE)).attached(env)

    def play(self, choose: Callable[[Floats], Ints], episodes: int, seed: int = 0) -> Floats:
        # Several at a time, as asking about many observations costs little more than about one.
        copies = (self.for_rollouts().instance() for _ in range(min(episodes, _PLAYED_TOGETHER)))
        players = list({id(instance): instance for instance in copies}.values())
        seeds = np.random.default_rng(seed).integers(2**32, size=episodes).tolist()
        rewards = np.zeros((episodes, self.step_limit))
        try:
            for first in range(0, episodes, len(players)):
                running = dict(zip(range(first, episodes), players, strict=False))
                for episode, player in running.items():
                    player.reset(seeds[episode])
                for step in range(self.step_limit):
                    rows = np.array(
                        [self.encoding.row(player.observation) for player in running.values()], float
                    )
                    for (episode, player), action in zip(list(running.items()), choose(rows), strict=True):
                        _, rewards[episode, step], *ends = player.step(self.actions[action])
                        if any(ends):
                            del running[episode]
                    if not running:
                        break
        except Exception as error:
            raise failure(self.name, error) from error
        return rewards

    def state_of(self, observation: Any) -> int:
        return self.encoding.state(observation)

    def row_of(self, observation: Any) -> list[float]:
        return self.encoding.row(observation)

    def env_action(self, state: int, action: int) -> int:
        return self.actions[action]

    def state_name(self, state: int) -> str:
        if (shape := self.encoding.shape) is None:
            return "s"
        parts = [
            str(int(at + low)) for at, low in zip(np.unravel_index(state, shape), self.space.low, strict=True)
        ]
        return parts[0] if len(parts) == 1 else f"({','.join(parts)})"

    def find_state(self, name: str) -> int:
        if self.continuous:
            raise RltuiError(f"{self.name} is continuous, so its states have no names")
        try:
            return self.encoding.state(ast.literal_eval(name.strip()))
        except (ValueError, SyntaxError, TypeError, RltuiError):
            example = self.state_name(0)
            raise RltuiError(
                one_line(f"{self.name} has no state {name!r:.40}; name one like {example}")
            ) from None

    def action_names(self, state: int = 0) -> tuple[str, ...]:
        return self.names

    def same_states(self, other: World) -> bool:
        return isinstance(other, GymWorld) and (self._content(), self.size) == (other._content(), other.size)

    def _content(self) -> object:
        return self.source, self.given and self.given.identity, self.bounds

    def to_toml(self) -> str:
        # Bounds that were measured would come out otherwise if it does not repeat.
        bounds = {} if self.repeats else {"low": self.space.low, "high": self.space.high}
        return "\n".join(toml_entries(self.heading() | {"gymnasium": self.source} | bounds)) + "\n"
