"""What the rest of rltui knows of a world, whether it is a grid or a table."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Mapping
from typing import Any, Self

from rltui.worlds.mdp import Mdp

MOVE_NAMES = ("up", "down", "left", "right", "up-left", "up-right", "down-left", "down-right", "stay")


class World(ABC):
    """Immutable, picklable, and equal to any other world with the same content."""

    name: str
    about: str
    gamma: float

    @property
    @abstractmethod
    def step_limit(self) -> int:
        """Episodes are truncated after this many steps."""

    @property
    def change_steps(self) -> tuple[int, ...]:
        """The step counts, in order, after which the world is a different one."""
        return ()

    def last_change(self, step: int) -> int:
        """The step at which the world became what it is after `step` steps."""
        count = bisect_right(self.change_steps, step)
        return self.change_steps[count - 1] if count else 0

    def next_change(self, step: int) -> int | None:
        """The first step after `step` at which the world changes."""
        count = bisect_right(self.change_steps, step)
        return self.change_steps[count] if count < len(self.change_steps) else None

    @abstractmethod
    def mdp(self, step: int = 0) -> Mdp:
        """The dynamics once `step` steps have been taken. Built once, then the same object."""

    @abstractmethod
    def state_name(self, state: int) -> str: ...

    @abstractmethod
    def find_state(self, name: str) -> int:
        """The state that a user means by `name`."""

    @abstractmethod
    def action_names(self, state: int) -> tuple[str, ...]: ...

    def slip_name(self, slip: int) -> str:
        """The move that an entry of `Mdp.slip` stands for. It need not be one of the actions."""
        return MOVE_NAMES[slip]

    @abstractmethod
    def same_states(self, other: "World") -> bool:
        """Whether states and actions are numbered alike, so that what was learned carries over."""

    @abstractmethod
    def rules(self) -> dict[str, Any]:
        """The value of each setting of `rltui.settings.rules` that this world has."""

    @abstractmethod
    def with_rules(self, rules: Mapping[str, object]) -> Self:
        """This world under other rules, given as values or as typed text."""

    def rules_to_become(self, other: "World") -> dict[str, Any] | None:
        """The fewest rules that turn this world into `other`; None if they differ in more than rules."""
        world, rules = self, {}
        # One at a time, as a rule can follow another: the reward of a bump that of a step.
        for name, value in other.rules().items():
            if world.rules().get(name, value) != value:
                world, rules[name] = world.with_rules({name: value}), value
        same = world.same_states(other) and world.with_rules(world.rules()) == other.with_rules(other.rules())
        return rules if same else None

    @abstractmethod
    def to_toml(self) -> str:
        """A layout that reads back as an equal world."""
