"""What a learner is told about where it is."""

from rltui.algorithms.estimate import Estimate
from rltui.algorithms.memory import Memory
from rltui.algorithms.wording import Names
from rltui.arrays import Ints, Rng
from rltui.jit import compiled
from rltui.settings.setting import Settings
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World


@compiled
class Senses:
    """Full sight: the learner's states are the world's."""

    choices: Ints  # The number of actions in each of the learner's states.

    def glance(self, state: int, rng: Rng) -> int:
        """The learner's state at the start of an episode."""
        return state

    def observe(self, state: int, before: int, rng: Rng) -> int:
        """The learner's state after a move from its state `before`."""
        return state

    def over_true_states(self, estimate: Estimate) -> Estimate:
        return estimate

    def names(self, world: World) -> Names:
        return world


def senses_for(world: World, mdp: Mdp, settings: Settings, memory: Memory) -> Senses:
    return Senses(mdp.choices)
