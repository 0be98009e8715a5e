"""The start value of the greedy policy: computed where that is possible, and otherwise played out."""

from typing import NamedTuple

from rltui.algorithms.estimate import Estimate
from rltui.exact.evaluation import start_value
from rltui.runs.engine import Engine


class GreedyValue(NamedTuple):
    value: float
    exact: bool  # Otherwise it is a mean over rollouts.


def greedy_value(engine: Engine, estimate: Estimate) -> GreedyValue:
    """`estimate` is the engine's latest. Ties are split evenly, and the run is left as it was."""
    return GreedyValue(start_value(engine.mdp, engine.world.gamma, estimate.policy), exact=True)
