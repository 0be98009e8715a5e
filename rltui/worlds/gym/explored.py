"""The world whose table was found by exploring an environment."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from rltui.formatting import counted
from rltui.worlds.gym.exploring import FEW_NUMBERS, Explorer, Observation
from rltui.worlds.gym.spaces import Encoding
from rltui.worlds.names import name_of, observation_name
from rltui.worlds.spaces import NamedStates
from rltui.worlds.table import TableRow, TableWorld, table_world, with_endings
from rltui.worlds.world import World


@dataclass(eq=False)
class ExploredTable:
    """Finds an environment's steps in its explored table, and notes the first that the table lacks."""

    encoding: Encoding
    names: Mapping[Observation, str]  # Of the states in which the agent acts.
    end_names: Mapping[Observation, str]  # Of the terminal ones.
    outcomes: set[tuple[int, int, int, float]]  # State, action, next state and reward; empty if sampled.
    departure: str = ""

    def name_for(self, observation: Any, terminated: bool = False) -> str:
        """An observation that exploring never met stands for the nearest that it did."""
        key = self.encoding.key(observation)
        names = self.end_names if terminated and self.end_names else self.names
        if key in names:
            return names[key]
        self.encoding.check(observation)
        self._depart(f"gave {observation_name(key):.60}, which exploring had not met")
        distances = np.square(np.subtract(list(names), key)).sum(1)
        return list(names.values())[int(distances.argmin())]

    def state_after(
        self,
        world: World,
        state: int,
        before: Any,
        action: int,
        observation: Any,
        reward: float,
        terminated: bool,
    ) -> int:
        next_state = world.find_state(self.name_for(observation, terminated))
        is_listed = not self.outcomes or (state, action, next_state, reward) in self.outcomes
        if not is_listed or (terminated and not self.end_names):
            self._depart(f"had another outcome for action {action} in state {world.state_name(state)}")
        return next_state

    def _depart(self, how: str) -> None:
        self.departure = self.departure or f"The environment {how}, so its table is only an estimate."


@dataclass(frozen=True)
class ExploredStates(NamedStates):
    table: ExploredTable = field(kw_only=True, compare=False)

    def from_observation(self, observation: Any) -> int:
        return self.find(observation if isinstance(observation, str) else self.table.name_for(observation))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExploredWorld(TableWorld):
    """A table that was found by trying the actions. Its policies are also played in the environment."""

    table: ExploredTable
    sampled: bool  # Its probabilities are frequencies.

    @cached_property
    def states(self) -> ExploredStates:
        named = self._named
        return ExploredStates(**{f.name: getattr(named, f.name) for f in fields(named)}, table=self.table)

    @property
    def estimated(self) -> bool:
        return self.sampled or bool(self.table.departure)

    @property
    def model_doubts(self) -> tuple[str, ...]:
        return (self.table.departure,) if self.table.departure else ()

    def for_rollouts(self) -> Self:
        return self


def explored_world(explorer: Explorer, encoding: Encoding, labels: Mapping[str, Any]) -> ExploredWorld:
    observations = list(explorer.numbers)
    if len(encoding.dimensions) <= FEW_NUMBERS:
        observations.sort()
    names = {explorer.numbers[key]: _state_name(key, position) for position, key in enumerate(observations)}
    rewards = defaultdict(list)
    for step in explorer.steps:
        rewards[step.state, step.action, step.next_state, step.terminated].append(step.reward)
    order = {state: position for position, state in enumerate(names)}
    outcomes = sorted(rewards, key=lambda outcome: (order[outcome[0]], outcome[1], order[outcome[2]]))

    rows = []
    for state, action, next_state, terminated in outcomes:
        paid = np.array(rewards[state, action, next_state, terminated])
        probability = len(paid) / explorer.tries[state][action].count
        mean, deviation = (paid.mean(), paid.std()) if np.ptp(paid) else (paid[0], 0.0)
        rows.append(TableRow(names[state], str(action), names[next_state], probability, mean, deviation))
    ended = with_endings(rows, (terminated for *_, terminated in outcomes))

    most = max(explorer.starts.values())
    start = {names[state]: count / most for state, count in explorer.starts.items()}
    world = table_world(ended, start=start, state_parts=_part_names(encoding), **labels)
    keys = {state: key for key, state in explorer.numbers.items()}
    table = ExploredTable(
        encoding,
        names={keys[state]: names[state] for state in explorer.tries},
        end_names={
            keys[outcome[2]]: row[2] for outcome, row in zip(outcomes, ended, strict=True) if outcome[3]
        },
        outcomes=set() if explorer.draws else _numbered_outcomes(world),
    )
    parts = {f.name: getattr(world, f.name) for f in fields(world) if f.init}
    return ExploredWorld(**parts, table=table, sampled=explorer.draws or len(start) > 1)


def how_explored(explorer: Explorer) -> str:
    """A note on where the table came from, and how far it can be trusted."""
    tried = f"every action was tried in every state at least {counted(explorer.least_tries(), 'time')}"
    if explorer.draws:
        return f"its table and values are estimated from {len(explorer.steps):,} steps: {tried}"
    if len(explorer.starts) > 1:
        return f"its starts are estimated from {explorer.starts.total():,} resets; {tried}, with one outcome"
    return f"its table was found by exploring: {tried}, always with the same outcome"


def _state_name(observation: Observation, position: int) -> str:
    if len(observation) > FEW_NUMBERS:
        return f"s{position}"
    return name_of(observation if len(observation) > 1 else observation[0])


def _part_names(encoding: Encoding) -> tuple[str, ...]:
    names = encoding.bounds.names
    is_named = not names[0].startswith("s[")
    return names if is_named and 1 < len(names) <= FEW_NUMBERS else ()


def _numbered_outcomes(world: TableWorld) -> set[tuple[int, int, int, float]]:
    rows = world.rows[["state", "action", "next", "reward"]].tolist()
    return {(state, int(world.offered[state][slot]), after, reward) for state, slot, after, reward in rows}
