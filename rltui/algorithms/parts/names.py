"""The names of a run's states and actions, for explanations."""

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from rltui.worlds.env import Env
from rltui.worlds.world import World

_NUMBERS = re.compile(r"[-+]?\d[-+\d./e]*")


class Names(NamedTuple):
    """What to call each numbered state, and the actions that it offers."""

    state_name: Callable[[int], str]
    action_names: Callable[[int], tuple[str, ...]]
    taken_name: Callable[[int, int], str] | None = None  # A real-valued action may lie between those.
    observation_name: Callable[[int], str] = str  # In a POMDP.

    def entry(self, state: int, action: int) -> str:
        """A state and one of its actions."""
        name = self.taken_name(state, action) if self.taken_name else self.action_names(state)[action]
        if _NUMBERS.fullmatch(name):
            name = f"action {name}"
        return f"{self.state_name(state)} {name}"

    def with_states(self, state_name: Callable[[int], str]) -> "Names":
        """Names for other states, all of which offer the actions of the first of these."""
        actions = self.action_names(0)
        return Names(state_name, lambda _: actions)


def true_names(world: World, env: Env) -> Names:
    """The names of the states of `env`, as an explanation has them."""
    return Names(
        lambda state: world.states.label(env.key_of(state)),
        world.action_names,
        partial(env.action_name, world.actions),
        lambda observation: world.observation_names[observation],
    )
