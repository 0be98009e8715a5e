"""A table's writes, each with the step that it learns from, and the numbers that it should have used."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rltui.check.episodes import Episodes, share
from rltui.check.record import Array, Site
from rltui.check.tables.history import TableHistory


class TraceRule(NamedTuple):
    """How each step's error also reaches the entries that were taken before it."""

    decay: float  # γ·λ.
    crossing: int | None  # The first step whose error reaches an earlier episode, if many do.
    judged_steps: int


@dataclass(frozen=True)
class Updates:
    """Writes to a table, each with its step. Arrays have an item for each, unless they say otherwise."""

    history: TableHistory
    episodes: Episodes
    write: Array  # Among the history's.
    step: Array  # Counted from 0.
    at_end: bool  # They are made once the episode is over.
    states: Array  # For each step of the record: the table's state for the observation, or -1.
    next_states: Array
    actions: Array  # For each step: the table's column for the action, or -1.
    span: int = 1  # The n of an n-step method.
    traces: TraceRule | None = None

    def __len__(self) -> int:
        return len(self.write)

    def subset(self, which: Array) -> "Updates":
        return replace(self, write=self.write[which], step=self.step[which])

    @cached_property
    def agreement(self) -> float:
        """The share that are to the entry that their step took."""
        return share(self.is_own_entry)

    @cached_property
    def site(self) -> Site:
        """The line that makes most of them."""
        return self.history.record.sites[np.bincount(self.history.site[self.write]).argmax()]

    def site_of(self, index: int) -> Site:
        return self.history.record.sites[int(self.history.site[self.write[index]])]

    @cached_property
    def old(self) -> Array:
        return self.history.old[self.write]

    @cached_property
    def new(self) -> Array:
        return self.history.new[self.write]

    @cached_property
    def stored(self) -> Array:
        """What the table kept of `new`."""
        return self.history.stored[self.write]

    @cached_property
    def changed(self) -> Array:
        return np.asarray(self.old != self.new)

    @cached_property
    def is_evidence(self) -> Array:
        """Which have any number that is not 0. An update of 0 to 0, from zeros, follows every rule."""
        has_next_value = (np.nan_to_num(self.next_row) != 0).any(axis=1)
        has_own_value = (np.nan_to_num(self.own_row) != 0).any(axis=1)
        return np.asarray(
            self.changed | (self.old != 0) | (self.reward != 0) | has_next_value | has_own_value
        )

    @cached_property
    def is_own_entry(self) -> Array:
        """Which are to the entry that their step took."""
        same_state = self.history.state[self.write] == self.states[self.step]
        return np.asarray(same_state & (self.history.action[self.write] == self.actions[self.step]))

    @cached_property
    def reward(self) -> Array:
        """That of the step, or the sum of those of its n steps."""
        return np.asarray(np.nansum(self.rewards, axis=1)) if self.span > 1 else self.rewards[:, 0]

    @cached_property
    def window(self) -> Array:
        """A row for each update: its step and the later ones that it uses, and -1 past the episode's end."""
        columns = [self.step]
        for _ in range(self.span - 1):
            latest = columns[-1]
            columns.append(
                np.where((latest < 0) | self.episodes.last[latest], -1, self.episodes.after[latest])
            )
        return np.column_stack(columns)

    @cached_property
    def rewards(self) -> Array:
        """Those of `window`, and NaN past the episode's end."""
        return np.where(self.window < 0, np.nan, self.history.record.steps["reward"][self.window])

    @cached_property
    def last_step(self) -> Array:
        """The one whose next state the target reads."""
        return np.asarray(self.window.max(axis=1))

    @cached_property
    def terminated(self) -> Array:
        return self.episodes.terminated[self.last_step]

    @cached_property
    def truncated(self) -> Array:
        return self.episodes.truncated[self.last_step]

    @cached_property
    def next_action(self) -> Array:
        """The one that was taken, or -1."""
        return np.where(self.episodes.last, -1, self.episodes.following(self.actions, -1))[self.last_step]

    @cached_property
    def next_row(self) -> Array:
        return self.next_rows()

    @cached_property
    def own_row(self) -> Array:
        return self._rows(self.states[self.step], False, True)

    def next_rows(self, other: bool = False, fill: bool = True) -> Array:
        """From the table that is written, or the `other` of a pair."""
        return self._rows(self.next_states[self.last_step], other, fill)

    def _rows(self, states: Array, other: bool, fill: bool) -> Array:
        """As they were when each update was worked out. With traces, that is before any write of its step."""
        history = self.history
        positions = history.position_at(self.step) if self.traces else history.read_at[self.write]
        return history.rows(states, positions, history.layer[self.write] ^ other, fill)

    @cached_property
    def operands(self) -> dict[str, Array]:
        """By their text, those that are ever numbers. NaN for a write whose line has no such operand."""
        record = self.history.record
        columns: dict[str, Array] = {}
        widths = np.array([len(site.operands) for site in record.sites] + [0])[record.writes["site"]]
        offsets = (np.cumsum(widths) - widths)[self.history.positions[self.write]]
        sites = self.history.site[self.write]
        for site in np.unique(sites).tolist():
            here = sites == site
            for index, text in enumerate(record.sites[site].operands):
                column = columns.setdefault(text, np.full(len(self), np.nan))
                column[here] = record.operands[offsets[here] + index]
        return {text: column for text, column in columns.items() if np.isfinite(column).any()}
