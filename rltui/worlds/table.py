"""A world given as a table of transitions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rltui.arrays import Records
from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError, check_outcomes, check_states
from rltui.worlds.mdp import Mdp
from rltui.worlds.toml_text import toml_entries, toml_value
from rltui.worlds.world import RuledWorld, World

_NUMBERED = np.dtype(
    [(name, np.int64) for name in ("state", "action", "next")]
    + [(name, np.float64) for name in ("probability", "reward", "noise")]
)
_SUM_TOLERANCE = 0.002
_ROUNDING = 1e-12
# Every state gets as many table entries as the widest has actions. Both limits must be passed to refuse.
_MAX_ENTRIES, _MAX_PADDING = 2_000_000, 16


RowTuple = tuple[str, str, str, float, float, float]  # A `TableRow`, or the same as a plain tuple.


class TableRow(NamedTuple):
    state: str
    action: str
    next_state: str
    probability: float
    reward: float
    reward_sd: float = 0.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TableWorld(RuledWorld):
    """A table of transitions. States with rows come first, in the order given; then the terminal ones."""

    states: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]  # Of each state that has rows.
    rows: Records  # Sorted by state and action.
    start: Mapping[str, float] = field(default_factory=dict)  # Weights. If empty, the first state.

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("start", dict(self.start) or {self.states[0]: 1.0})
        for name in self.start:
            if self._numbers.get(name, self.size) >= len(self.actions):
                message = f"cannot start in {name!r:.40}: it has no rows; name a state that has"
                raise LayoutError(message, key=("start",))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.states)}

    @property
    def size(self) -> int:
        return len(self.states)

    @property
    def terminals(self) -> tuple[str, ...]:
        return self.states[len(self.actions) :]

    def model(self, step: int = 0) -> Mdp:
        return self._built.get(0, self._build)

    def _build(self) -> Mdp:
        rows = self.rows[self.rows["probability"] > 0]
        n_actions = np.array([*map(len, self.actions), *(1 for _ in self.terminals)], np.int32)
        width = int(n_actions.max())
        counts = np.bincount(rows["state"] * width + rows["action"] + 1, minlength=self.size * width + 1)
        weights = np.cumsum(list(self.start.values()), dtype=float)
        return Mdp(
            width=width,
            n_actions=n_actions,
            terminal=np.arange(self.size) >= len(self.actions),
            first=np.cumsum(counts, dtype=np.uint32),
            successor=rows["next"].astype(np.uint32),
            probability=rows["probability"].copy(),
            reward=rows["reward"].copy(),
            noise=rows["noise"].copy() if rows["noise"].any() else np.empty(0),
            slip=np.full(len(rows), -1, np.int8),
            starts=np.array([self._numbers[name] for name in self.start], np.uint32),
            start_cumulative=weights / weights[-1],
        )

    def state_name(self, state: int) -> str:
        return self.states[state]

    def find_state(self, name: str) -> int:
        for spelling in (name.strip(), plain_name(name.strip())):
            if spelling in self._numbers:
                return self._numbers[spelling]
        raise RltuiError(f"{self.name} has no state {name!r:.40}; its states are {listing(self.states)}")

    def action_names(self, state: int) -> tuple[str, ...]:
        return self.actions[state] if state < len(self.actions) else ("none",)

    def same_states(self, other: World) -> bool:
        return isinstance(other, TableWorld) and (self.states, self.actions) == (other.states, other.actions)

    def _content(self) -> object:
        return self.states, self.actions, self.rows.tobytes(), list(self.start.items())

    def transitions(self) -> Iterator[TableRow]:
        for state, action, successor, *numbers in self.rows.tolist():
            yield TableRow(self.states[state], self.actions[state][action], self.states[successor], *numbers)

    def entries(self) -> dict[str, Any]:
        """The layout as TOML data."""
        names = list(self.start)
        even = set(self.start.values()) == {1.0}
        start = self.start if not even else names if len(names) > 1 else names[0]
        rows = [list(row if row.reward_sd else row[:-1]) for row in self.transitions()]
        return self.heading() | {"start": start, "transitions": rows}

    def to_toml(self) -> str:
        entries = self.entries()
        rows = [f"    {toml_value(row)}," for row in entries.pop("transitions")]
        return "\n".join([*toml_entries(entries), "transitions = [", *rows, "]\n"])


def table_world(transitions: Iterable[RowTuple], **rest: Any) -> TableWorld:
    """An error about one row has the key `("transitions", its position)`."""
    numbers: dict[str, int] = {}
    actions: dict[str, dict[str, int]] = {}

    def numbered() -> Iterator[tuple[float, ...]]:
        for state, action, successor, probability, reward, noise in transitions:
            slots = actions.get(state) or actions.setdefault(state, {})
            source = numbers.setdefault(state, len(numbers))
            target = numbers.setdefault(successor, len(numbers))
            yield source, slots.setdefault(action, len(slots)), target, probability, reward, noise

    rows = np.fromiter(numbered(), _NUMBERED)
    if not len(rows):
        raise LayoutError("the table has no transitions; add a row", key=("transitions",))
    for column in ("probability", "reward", "noise"):
        rows[column] += 0.0  # Turns -0.0 into 0.0, so that equal tables have equal bytes.
    states = (*actions, *sorted(numbers.keys() - actions.keys()))
    width = max(map(len, actions.values()))
    check_states(len(states))
    check_outcomes(len(states) * width)
    _check_padding(actions, len(states) * width)
    renumbered = np.argsort([numbers[name] for name in states])
    rows["state"], rows["next"] = renumbered[rows["state"]], renumbered[rows["next"]]

    pair = rows["state"] * width + rows["action"]
    sums = np.bincount(pair, rows["probability"])[pair]
    for position in np.flatnonzero(abs(sums - 1) > _SUM_TOLERANCE + _ROUNDING)[:1].tolist():
        state = states[rows["state"][position]]
        action = list(actions[state])[rows["action"][position]]
        raise LayoutError(
            f"the probabilities of state {state!r}, action {action!r} sum to {sums[position]:g}; make it 1",
            key=("transitions", position),
        )
    rows["probability"] /= np.where(abs(sums - 1) > _ROUNDING, sums, 1)
    rows = rows[np.argsort(pair, kind="stable")]
    return TableWorld(states=states, actions=tuple(map(tuple, actions.values())), rows=rows, **rest)


def _check_padding(actions: Mapping[str, Mapping[str, int]], entries: int) -> None:
    if entries > max(_MAX_ENTRIES, _MAX_PADDING * sum(map(len, actions.values()))):
        widest = max(actions, key=lambda state: len(actions[state]))
        raise LayoutError(
            f"state {widest!r:.40} has {len(actions[widest]):,} actions and most states have far fewer, "
            f"so a Q-table would have {entries:,} entries; split its choice into two steps",
            key=("transitions",),
        )


def with_endings(rows: Sequence[RowTuple], ends: Iterable[bool]) -> list[RowTuple]:
    """The rows, with each that ends the episode in a state that has rows led to a terminal state instead."""
    live, end = {row[0] for row in rows}, "end"
    while end in live:
        end += "′"
    return [
        (*row[:2], end, *row[3:]) if ended and row[2] in live else row
        for row, ended in zip(rows, ends, strict=True)
    ]


def plain_name(name: str) -> str:
    """A name without the `.0` that a program adds to a whole number in a column of floats."""
    return name.removesuffix(".0") if name.removesuffix(".0").removeprefix("-").isdecimal() else name


def listing(names: tuple[str, ...], most: int = 12) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
