"""The world of a file of transitions that comes with no other: its states and actions, and no dynamics."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltui.arrays import Bools, Ints
from rltui.errors import RltuiError
from rltui.formatting import counted
from rltui.jit import compiled
from rltui.worlds.checks import one_line
from rltui.worlds.env import Env
from rltui.worlds.table import listing, plain_name
from rltui.worlds.world import RuledWorld, World

END = "end"  # For a next state that is left empty.


@compiled
class LoggedEnv(Env):
    """It only says which actions there are. The steps come from the file."""

    n_actions: Ints


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LoggedWorld(RuledWorld):
    """Every state offers every action, as in a table filled in by hand."""

    states: tuple[str, ...]
    actions: tuple[str, ...]
    ends: frozenset[str]  # The terminal states.

    @property
    def size(self) -> int:
        return len(self.states)

    @cached_property
    def terminal(self) -> Bools:
        return np.array([state in self.ends for state in self.states])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.states)}

    @property
    def reading(self) -> str:
        ends = listing(tuple(state for state in self.states if state in self.ends))
        size = f"{counted(self.size, 'state')} and {counted(len(self.actions), 'action')}"
        return f"transitions among {size}; terminal: {ends or 'none'}"

    def env(self, step: int = 0, starts_anywhere: bool = False) -> Env:
        return LoggedEnv(np.full(self.size, len(self.actions), np.int32))

    def state_name(self, state: int) -> str:
        return self.states[state]

    def find_state(self, name: str) -> int:
        if (number := self._numbers.get(clean_name(name) or END)) is None:
            raise RltuiError(f"{self.name} has no state {name!r:.40}; its states are {listing(self.states)}")
        return number

    def action_names(self, state: int) -> tuple[str, ...]:
        return () if self.terminal[state] else self.actions

    def same_states(self, other: World) -> bool:
        return isinstance(other, LoggedWorld) and self._content() == other._content()

    def _content(self) -> object:
        return self.states, self.actions, self.ends

    def to_toml(self) -> str:
        raise RltuiError(f"a run on {self.name} alone has no world to save; name a WORLD too")


def clean_name(text: str) -> str:
    return plain_name(one_line(text.strip()))
