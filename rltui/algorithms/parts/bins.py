"""A continuous world as a table: the learner's state is the bin that the observation falls in."""

from typing import Any

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.observations import RingObserver
from rltui.algorithms.parts.observer import MAX_STATES
from rltui.arrays import Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.worlds.ring import RingEnv
from rltui.worlds.world import World


@compiled
class BinObserver(RingObserver):
    """A state has a digit for each dimension. An observation beyond a bound is in the outermost bin."""

    bins: int
    low: Floats
    per_unit: Floats  # Bins in a unit of each dimension.

    def observe_start(self, state: int, rng: Rng) -> int:
        return self.observe(state, 0, rng)

    def observe(self, state: int, previous: int, rng: Rng) -> int:
        number = 0
        for dimension in range(len(self.low)):
            place = (self.observations[state, dimension] - self.low[dimension]) * self.per_unit[dimension]
            number = number * self.bins + int(min(max(place, 0.0), self.bins - 1.0))
        return number

    def states_of(self, observations: Floats) -> Ints:
        """`observe`, for many observations at once."""
        digits = ((observations - self.low) * self.per_unit).clip(0, self.bins - 1).astype(int)
        states: Ints = np.ravel_multi_index(tuple(digits.T), (self.bins,) * len(self.low))
        return states

    def agent_states(self) -> Ints:
        return self.states_of(self.observations)

    def agent_states_of(self, states: Ints) -> Ints:
        return self.states_of(self.observations[states])

    def over_true_states(self, estimate: Estimate) -> Estimate:
        return estimate.rows(self.agent_states())

    def overlay_on_true_states(self, overlay: Overlay) -> Overlay:
        strengths = np.zeros(len(self.n_actions))
        strengths[list(overlay.strengths)] = list(overlay.strengths.values())
        return Overlay(overlay.label, {}, true_states=True, at=lambda rows: strengths[self.states_of(rows)])

    def state_for(self, key: Any) -> int:
        return int(self.states_of(np.array([key]))[0])

    def keeps_numbers(self) -> bool:
        return False

    def names(self, true_names: Names) -> Names:
        return true_names.with_states(self._bin_name)

    def _bin_name(self, state: int) -> str:
        """A bin is named by its position along each dimension, from 0."""
        positions = np.unravel_index(state, (self.bins,) * len(self.low))
        return f"bin({','.join(map(str, positions))})"


def make_bin_observer(world: World, env: RingEnv, bins: int) -> BinObserver:
    assert world.states.box is not None
    low = np.array(world.states.box.low)
    high = np.array(world.states.box.high)
    if bins ** len(low) > MAX_STATES:
        raise RltuiError(
            f"{bins} bins over {len(low)} numbers give a table of over {MAX_STATES:,} states; "
            "lower bins, or use dqn or ppo"
        )
    n_actions = np.full(bins ** len(low), env.max_actions(), np.int32)
    return BinObserver(n_actions, env.observations, bins, low, bins / (high - low))
