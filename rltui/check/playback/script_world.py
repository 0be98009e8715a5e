"""The world that a script is shown in, and how its observations and its table's keys map to states there."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.check.known_worlds import modelled_world
from rltui.check.networks.experience import Experience
from rltui.check.playback.observed_world import observed_world
from rltui.check.record import Key
from rltui.check.recorder.stream import UNKNOWN
from rltui.check.report import Report
from rltui.check.tables.update_checks import key_text
from rltui.errors import RltuiError
from rltui.worlds.checks import one_line
from rltui.worlds.logged import LoggedWorld
from rltui.worlds.spaces import Actions, Box, SameActions, States
from rltui.worlds.world import World

MAX_CELLS = 50_000  # Of a table that is drawn as a map.
MAX_STATES = 100_000
SPARE_STATES = 5000
_OTHER = "?"  # The last state stands for any that is unknown, or that there is no room for.
# The names of the parts of a key, and of the actions.
_NAMES = {
    "Blackjack": (("player's sum", "dealer's card", "usable ace"), ("stick", "hit")),
    "MountainCar": (("position bin", "velocity bin"), ("left", "coast", "right")),
    "CartPole": (("position bin", "velocity bin", "angle bin", "spin bin"), ("left", "right")),
}


@dataclass(frozen=True, eq=False)
class ScriptStates(States):
    """The keys of a script's table, which are numbered as they appear.

    Where keys are tuples of indexes, the first states are all the cells of `bounds`, so they have a map.
    """

    capacity: int
    bounds: Box | None = None
    numbers: dict[Key, int] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    @property
    def size(self) -> int:
        return self.capacity

    def number(self, key: Key) -> int:
        if key not in self.numbers and len(self.names) < self.capacity - 1:
            self.numbers[key] = len(self.names)
            self.names.append(one_line(key_text(key).replace(", ", ",")))
        return self.numbers.get(key, self.capacity - 1)

    def from_observation(self, observation: Any) -> int:
        return self.number(observation if isinstance(observation, tuple) else (observation,))

    @property
    def box(self) -> Box | None:
        return self.bounds

    def observations(self) -> Floats | None:
        return self._observations if self.bounds else None

    @cached_property
    def _observations(self) -> Floats:
        assert self.bounds
        cells = _cells(self.bounds)
        rows = np.tile(self.bounds.low, (self.capacity, 1))
        rows[: len(cells)] = cells
        return rows

    def name(self, key: int) -> str:
        return self.names[key] if key < len(self.names) else _OTHER

    def find(self, name: str) -> int:
        bare = name.replace(" ", "").strip("()")
        for state, known in enumerate(self.names):
            if known.strip("()") == bare:
                return state
        raise RltuiError(f"the script has not been in a state {name!r:.40}")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ScriptWorld(LoggedWorld):
    """A world without a model, whose states are the keys of a script's table."""

    keys: ScriptStates

    @cached_property
    def states(self) -> ScriptStates:
        return self.keys

    @cached_property
    def actions(self) -> Actions:
        return SameActions(self.offered)

    def terminal(self, step: int = 0) -> Bools:
        return np.zeros(self.size, bool)

    def _content(self) -> object:
        return self.keys


def world_for(report: Report) -> World:
    env = report.record.env
    gamma = 0.99 if report.gamma is None else report.gamma
    actions = tuple(one_line(str(label)) for label in action_labels(report))
    if len(actions) == env.actions and (world := modelled_world(report.record)):
        return world.with_rules({"gamma": gamma})
    if report.networks and _has_real_observations(report.networks.heads.experience):
        return observed_world(report.networks.heads.experience, actions, gamma)
    parts, named = next((names for kind, names in _NAMES.items() if env.name.startswith(kind)), ((), ()))
    if actions == tuple(map(str, range(len(named)))):
        actions = named
    keys = _keys(report)
    box = _box(keys, report, parts) if report.checks else None
    cells = _cells(box) if box else []
    states = ScriptStates(min(len(cells) + 4 * len(keys) + SPARE_STATES, MAX_STATES), box)
    for key in cells:
        states.number(key)
    return ScriptWorld(name=env.name, gamma=gamma, state_names=(), offered=actions, keys=states)


def _has_real_observations(experience: Experience) -> bool:
    """The record gives no keys to those."""
    return bool(experience.state.shape[1] and (experience.record.steps["next_obs"] == UNKNOWN).any())


def action_labels(report: Report) -> list[object]:
    """The table's columns; or else the environment's actions, or one that stands for any."""
    if report.checks:
        return report.checks.updates.history.actions
    return [*range(report.record.env.actions)] or ["act"]


def _keys(report: Report) -> list[Key]:
    if report.checks is None:
        return report.record.keys
    updates = report.checks.updates
    known = list(updates.history.states)
    used = np.union1d(updates.history.state, updates.states)
    return [known[state] for state in used.tolist() if state >= 0]


def _box(keys: list[Key], report: Report, names: tuple[str, ...]) -> Box | None:
    depth = len(keys[0])
    if depth < 2 or not all(len(key) == depth and all(isinstance(part, int) for part in key) for key in keys):
        return None
    assert report.checks
    low = np.min(keys, axis=0)
    high = np.max(keys, axis=0)
    shape = report.checks.updates.history.state_shape
    if shape and len(shape) == depth and math.prod(shape) <= MAX_CELLS:
        low, high = np.zeros(depth), np.array(shape) - 1
    if math.prod((high - low + 1).tolist()) > MAX_CELLS:
        return None
    names = names if len(names) == depth else tuple(f"index {axis}" for axis in range(depth))
    return Box(names, tuple(map(float, low)), tuple(map(float, high)))


def _cells(box: Box) -> list[Key]:
    sides = (range(int(low), int(high) + 1) for low, high in zip(box.low, box.high, strict=True))
    return list(product(*sides))
