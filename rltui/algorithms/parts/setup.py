"""What an algorithm and its parts are built from."""

from dataclasses import dataclass

from rltui.algorithms.parts.names import Names, true_names
from rltui.algorithms.parts.observer import Observer
from rltui.algorithms.parts.records import Clock
from rltui.algorithms.parts.state import RunState
from rltui.arrays import Floats
from rltui.settings.setting import Settings
from rltui.worlds.env import Env
from rltui.worlds.mdp import Mdp
from rltui.worlds.ring import RingEnv
from rltui.worlds.world import World


@dataclass(frozen=True)
class Setup:
    """A run's world, settings and state. Building from it draws nothing from the run's generator."""

    world: World
    env: Env
    observer: Observer
    settings: Settings
    state: RunState
    clock: Clock
    policy: Floats | None  # Action probabilities, for an algorithm that has the `policy` setting.
    behaviour: Floats | None = None  # Likewise for the `behaviour` setting.

    @property
    def mdp(self) -> Mdp:
        """The model, for an algorithm that is given it. A world without one is refused."""
        return self.world.mdp(int(self.clock.steps))

    @property
    def ring(self) -> Floats:
        """In a continuous world, the observation of each state. A row is rewritten when it is reused."""
        assert isinstance(self.env, RingEnv)
        return self.env.observations

    @property
    def names(self) -> Names:
        """Those of the learner's states."""
        return self.observer.names(true_names(self.world, self.env))

    @property
    def table_shape(self) -> tuple[int, int]:
        """The numbers of the agent's states, and of actions."""
        return len(self.observer.n_actions), self.env.max_actions()
