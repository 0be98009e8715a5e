"""An environment that takes real-valued actions."""

from typing import Any, Self

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.jit import compiled, inline, replaced
from rltui.worlds.env import GetOrCreate
from rltui.worlds.real_actions import RealActions, action_name
from rltui.worlds.ring import RingEnv
from rltui.worlds.spaces import Actions


@inline
def nearest_bin(scaled: float, bins: int) -> int:
    """Of `bins` evenly spaced numbers from -1 to 1, the place of the nearest."""
    clipped = min(scaled, 1.0) if scaled > -1 else -1.0  # NaN must not become an index.
    return int((clipped + 1) / 2 * (bins - 1) + 0.5)


@compiled
class ChosenActions:
    """The real-valued action that was chosen in each recent state, scaled so that its bounds are -1 and 1.

    The loop passes on only the number of a level. A policy that wants an action between the levels writes
    it here, and gives the loop the number that `submit` returns.
    """

    scaled: Floats  # A row for each state. It is not yet clipped to the bounds.
    is_submitted: Bools  # One flag: the next step's action is already written.
    levels: Floats
    bins: int

    def nearest_level(self, state: int) -> int:
        level = 0
        for dimension in range(self.scaled.shape[1]):
            level = level * self.bins + nearest_bin(self.scaled[state, dimension], self.bins)
        return level

    def submit(self, state: int) -> int:
        """Have the next step take the action in this state's row. Returns the nearest level."""
        self.is_submitted[0] = True
        return self.nearest_level(state)

    def settle(self, state: int, level: int) -> None:
        """Put the step's action in this state's row: the one that was submitted, or else the level."""
        if not (self.is_submitted[0] and self.nearest_level(state) == level):
            for dimension in range(self.scaled.shape[1]):
                self.scaled[state, dimension] = self.levels[level, dimension]

    def finish_step(self) -> None:
        self.is_submitted[0] = False


class RealEnv(RingEnv):
    """Its `step` calls `chosen.settle` first, and `chosen.finish_step` once it cannot fail."""

    chosen: ChosenActions

    def action_name(self, actions: Actions, state: int, action: int, digits: int = 3) -> str:
        assert isinstance(actions, RealActions)
        scaled = self.chosen.scaled[state]
        is_recorded = np.isfinite(scaled).all() and self.chosen.nearest_level(state) == action
        if not is_recorded or (scaled == self.chosen.levels[action]).all():
            return actions.names()[action]
        return action_name(actions.unscaled(scaled), digits)

    def bind_state(self, get_or_create: GetOrCreate) -> Self:
        chosen = replaced(
            self.chosen,
            scaled=get_or_create("chosen actions", lambda: self.chosen.scaled),
            is_submitted=get_or_create("chosen actions.submitted", lambda: self.chosen.is_submitted),
        )
        return replaced(super().bind_state(get_or_create), chosen=chosen)


def real_fields(actions: Actions, states: int) -> dict[str, Any]:
    """The fields that a `RealEnv` has beyond a ring's. There are none unless the actions are real-valued."""
    if not isinstance(actions, RealActions):
        return {}
    scaled = np.full((states, actions.dimensions), np.nan)
    return {"chosen": ChosenActions(scaled, np.zeros(1, bool), actions.scaled_levels, actions.bins)}
