"""The return of acting greedily by α-vectors, estimated from episodes with the state hidden."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from rltui.arrays import Bools, Floats, Ints, Rng, within
from rltui.errors import RltuiError
from rltui.jit import compiled, kernel
from rltui.solvers.beliefs.alpha_vectors import AlphaVectors, best_vector
from rltui.solvers.beliefs.horizon import ended_states, horizon
from rltui.solvers.beliefs.sparse_beliefs import BeliefDynamics, SparseRows, expand
from rltui.worlds.mdp import Mdp
from rltui.worlds.pomdp_model import PomdpModel

LAST_DISCOUNT = 1e-6  # An episode is cut off once the discount has fallen to this.


class Score(NamedTuple):
    mean: float  # Of the discounted returns.
    standard_error: float


@compiled
class _Agent:
    values: Floats  # At [s, vector].
    actions: Ints
    scores: Floats
    beliefs: SparseRows  # Row 0 is the start, and row 1 is the present belief.


def simulate(model: PomdpModel, policy: AlphaVectors, episodes: int, seed: int = 0) -> Score:
    """Each step pays the model's own R(a,s,s′,o)."""
    if episodes < 2:
        raise RltuiError("a standard error needs at least 2 episodes")
    # Compiled code checks no indexes.
    if policy.vectors.shape != (len(policy.actions), len(model.states)) or not (
        len(policy.actions) and within(policy.actions, len(model.actions))
    ):
        raise RltuiError("these α-vectors are not for this world's states and actions")
    horizon(model)  # Refuses episodes that would never end.
    agent = _Agent(
        values=np.ascontiguousarray(policy.vectors.T, np.float64),
        actions=policy.actions.astype(np.int64),
        scores=np.zeros(len(policy.actions)),
        beliefs=SparseRows.of(csr_array(model.start[None]), more_rows=1),
    )
    dynamics = BeliefDynamics.of(model)
    observations = model.outcomes.observation.astype(np.int64)
    has_ended = ended_states(model)
    rng = np.random.default_rng(seed)
    returns = [_episode(model.mdp, observations, has_ended, dynamics, agent, rng) for _ in range(episodes)]
    return Score(float(np.mean(returns)), float(np.std(returns, ddof=1)) / math.sqrt(episodes))


@kernel
def _episode(
    mdp: Mdp, observations: Ints, has_ended: Bools, model: BeliefDynamics, agent: _Agent, rng: Rng
) -> float:
    state = mdp.draw_start(rng)
    agent.beliefs.write_belief(1, agent.beliefs, 0)
    total = 0.0
    discount = 1.0
    while discount > LAST_DISCOUNT and not has_ended[state]:
        action = agent.actions[best_vector(agent.values, 0, agent.scores, agent.beliefs, 1)]
        outcome = mdp.draw_outcome(state, action, rng)
        total += discount * mdp.reward[outcome]
        discount *= model.gamma
        state = mdp.successor[outcome]
        expand(model, agent.beliefs, 1, action)
        agent.beliefs.write_belief(1, model.children, observations[outcome])
    return total
