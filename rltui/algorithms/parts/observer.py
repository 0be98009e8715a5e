"""The observer, which stands between the environment's states and the agent's."""

from typing import Any, NamedTuple

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, Overlay
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.names import Names
from rltui.arrays import Bools, Floats, Ints, Rng
from rltui.jit import compiled

MAX_STATES = 2**21  # Of a learner that stacks views.


class Belief(NamedTuple):
    """The probability of each true state. After a step, it is `likelihood * prior / evidence`."""

    probabilities: Floats
    observation: int
    likelihood: Floats
    prior: Floats
    evidence: float


@compiled
class Observer:
    """Turns the environment's state into the agent's. This one observes it fully, so they are the same."""

    n_actions: Ints  # The number of actions in each of the learner's states.

    def observe_start(self, state: int, rng: Rng) -> int:
        """The learner's state at the start of an episode."""
        return state

    def observe(self, state: int, previous: int, rng: Rng) -> int:
        """The learner's state after a move from its state `previous`."""
        return state

    def likelihood(self, view: int, state: int) -> float:
        """The probability of seeing `view` in a true state."""
        return 1.0 if view == state else 0.0

    def is_markov(self) -> bool:
        """Whether each true state always gives the same learner's state."""
        return True

    def is_valid(self) -> bool:
        return True

    def agent_states(self) -> Ints:
        """For each true state, the learner's state that stands for it on the screen."""
        return np.arange(len(self.n_actions))

    def agent_states_of(self, states: Ints) -> Ints:
        """These rows of `agent_states`."""
        return states

    def state_for(self, key: Any) -> int | None:
        """The number under which the learner knows a state; None if it takes observations as they are."""
        return int(self.agent_states_of(np.array([key]))[0])

    def keeps_numbers(self) -> bool:
        """Whether the learner numbers its states as the world does."""
        return True

    def over_true_states(self, estimate: Estimate) -> Estimate:
        return estimate

    def overlay_on_true_states(self, overlay: Overlay) -> Overlay:
        return overlay

    def alike(self, true_state: int) -> Bools | None:
        """The true states that look like this one; None under full sight."""
        return None

    def picture(self, learner_state: int) -> list[str]:
        """What the agent sees, as rows of text, with stacked views from the oldest on."""
        return []

    def names(self, true_names: Names) -> Names:
        """The names of the learner's states, given those of the world's."""
        return true_names

    def current_belief(self) -> Belief | None:
        """A copy of the belief, in a world that keeps one."""
        return None

    def explain(self, true_names: Names) -> Explanation:
        """What the latest step's observation did to that belief."""
        return []
