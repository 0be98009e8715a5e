"""What every learner with a table of values has in common."""

from typing import Any

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Estimate
from rltui.algorithms.exploration import EXPLORATION_SETTINGS, Explorer, explorer_for
from rltui.algorithms.method import Learner
from rltui.algorithms.step_sizes import STEP_SIZE_SETTINGS
from rltui.algorithms.table import Table, table_for
from rltui.algorithms.wording import Names
from rltui.arrays import Rng
from rltui.jit import compiled

CONTROL_SETTINGS = (*STEP_SIZE_SETTINGS, *EXPLORATION_SETTINGS, "initial_value", "seed")
PREDICTION_SETTINGS = ("policy", *STEP_SIZE_SETTINGS, "initial_value", "seed")


@compiled
class Tabular(Learner):
    """With state values and a fixed policy for its explorer it predicts, and otherwise it controls."""

    table: Table
    explorer: Explorer
    gamma: float

    @classmethod
    def build(cls, setup: Setup) -> Learner:
        return cls(cls._table(setup), cls._explorer(setup), setup.world.gamma, *cls._own_fields(setup))

    @classmethod
    def _table(cls, setup: Setup) -> Table:
        return table_for(setup)

    @classmethod
    def _explorer(cls, setup: Setup) -> Explorer:
        return explorer_for(setup)

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        return ()

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return self.explorer.choose(self.table.row(state), state, rng)

    def estimate(self) -> Estimate:
        return self.table.estimate()

    def inspect(self, state: int, names: Names) -> list[str]:
        return self.explorer.outlook(self.table.row(state), state, names)
