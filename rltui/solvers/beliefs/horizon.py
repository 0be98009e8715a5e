"""How long an episode of a POMDP can go on paying."""

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError
from rltui.solvers.graph import Graph
from rltui.worlds.pomdp_model import PomdpModel

MAX_STEPS = 100_000


def ended_states(model: PomdpModel) -> Bools:
    """The states from which no reward can follow. A POMDP's file has no other way to end an episode."""
    pays = np.zeros(len(model.states), np.bool_)
    pays[model.outcomes.state[model.reward != 0]] = True
    return ~_graph(model).reach(pays).found


def horizon(model: PomdpModel) -> Floats:
    """For each state, a bound H on the expected discounted steps to come: H ≥ 1 + γ·T·H until the end."""
    if model.gamma < 1:
        return np.full(len(model.states), 1 / (1 - model.gamma))
    is_live = ~ended_states(model)
    endless = _graph(model).staying(np.tile(is_live[:, None], len(model.actions)))
    if endless.any():
        raise RltuiError(
            "with a discount of 1, every policy must reach states that pay nothing more, but from state"
            f" {model.states[endless.any(1).argmax()]} one can go on for ever; use a discount below 1"
        )
    steps = np.zeros(len(model.states))
    for _ in range(MAX_STEPS):
        following = is_live * (1 + (model.transition @ steps).reshape(len(steps), -1).max(1))
        # Here steps ≥ 1/2 + T·steps, so twice as many are a bound.
        if (following - steps).max() <= 0.5:
            return 2 * steps
        steps = following
    raise RltuiError(f"an episode can last more than {MAX_STEPS:,} steps; use a discount below 1")


def _graph(model: PomdpModel) -> Graph:
    return Graph(model.mdp.max_actions, model.mdp.indptr, model.mdp.successor)
