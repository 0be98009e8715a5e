"""What the greedy policy does from the start, in words to stand beside its value."""

import math
from typing import NamedTuple

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats
from rltui.evaluation.reference import solved
from rltui.evaluation.reference.base import Reference
from rltui.exact.evaluation import always_ends, start_value
from rltui.exact.reach import reachable
from rltui.formatting import counted
from rltui.jit import replaced
from rltui.run.engine import Engine
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

MAX_STATES = 5000  # In a larger world, finding out would hold up each step.
WANDERING = 10  # A policy wanders if its episodes are this many times as long as the best one's.
_MAY_LOOP = "may loop for ever"


class GreedyWords(NamedTuple):
    trouble: str = ""  # Why its value is so low, such as "never reaches the goal".
    is_optimal: bool = False  # From the start. Elsewhere its actions may still be wrong.


def greedy_words(engine: Engine, estimate: Estimate, reference: Reference, value: float) -> GreedyWords:
    """For a greedy policy of this value. There are none unless the world's table shows them to be true."""
    exact = solved(reference)
    if not exact or exact.policy or exact.world.estimated or not engine.memoryless:
        return GreedyWords()
    mdp = exact.mdp
    if len(mdp.terminal) > MAX_STATES:
        return GreedyWords(_MAY_LOOP if value == -math.inf else "")
    if exact.is_optimal_value(value):
        return GreedyWords(is_optimal=exact.is_optimal(engine, estimate))
    if not exact.best_ends:
        return GreedyWords(_MAY_LOOP if value == -math.inf else "")
    if not always_ends(mdp, estimate.policy):
        if (reachable(mdp, estimate.policy) & mdp.terminal).any():
            return GreedyWords(_MAY_LOOP)
        return GreedyWords("never reaches the goal" if exact.world.states.map_shape else "never ends")
    length = _mean_length(mdp, estimate.policy)
    if length > WANDERING * _mean_length(mdp, exact.optimal.probabilities):
        return GreedyWords(f"wanders for {length:,.0f} steps" if length < 1e6 else "almost never ends")
    return GreedyWords()


def _mean_length(mdp: Mdp, policy: Floats) -> float:
    """Of an episode, with no time limit."""
    return start_value(replaced(mdp, reward=np.ones_like(mdp.reward)), 1.0, policy)


def off_path_text(wrong: int, world: World) -> str:
    """Of the wrong actions of a policy that is optimal from the start."""
    noun = "wrong arrow" if world.actions.arrows else "wrong choice"
    return f"{counted(wrong, noun)} {'is' if wrong == 1 else 'are'} off its path"
