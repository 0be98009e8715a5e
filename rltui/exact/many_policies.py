"""Exact scores of many policies at once.

For a small MDP, Python's overhead is most of the cost of scoring one policy. So each policy gets a copy of
the MDP, and the copies are solved as one. Each score is the same as it would be alone, to the last digit.
"""

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.exact.evaluation import start_value
from rltui.jit import replaced
from rltui.solvers.chain import induced_chain, leads_to
from rltui.solvers.elimination import factorise, substitute
from rltui.solvers.policy_evaluation import SMALL_CHAIN
from rltui.worlds.mdp import Mdp


@np.errstate(all="ignore")
def start_values(mdp: Mdp, gamma: float, policies: Floats) -> Floats:
    """`start_value` for each of a stack of policies."""
    count, size, width = policies.shape
    if size > SMALL_CHAIN or count == 1:
        return np.array([start_value(mdp, gamma, policy) for policy in policies])
    copies = _copies(mdp, count)
    chain = induced_chain(copies, gamma, policies.reshape(-1, width), copies.starts)
    # Copy by copy, and within each in the order that it would have alone.
    order = np.argsort(chain.states // size, kind="stable")[::-1].copy()
    totals = substitute(factorise(chain, None, order), chain.reward)
    weights = np.diff(mdp.start_cumulative, prepend=0.0)
    return np.array([weights @ row for row in totals[: len(copies.starts)].reshape(count, -1)])


def always_end(mdp: Mdp, policies: Floats) -> Bools:
    """`always_ends` for each of a stack of policies."""
    count, size, width = policies.shape
    copies = _copies(mdp, count)
    chain = induced_chain(copies, 1.0, policies.reshape(-1, width), copies.starts)
    stuck = chain.states[~leads_to(chain, chain.leak > 0)]
    return np.asarray(np.bincount(stuck // size, minlength=count) == 0)


def _copies(mdp: Mdp, count: int) -> Mdp:
    """Unconnected copies, one after another. Only what `induced_chain` reads is filled in."""
    copy = np.arange(count, dtype=np.uint32)[:, None]
    states = copy * np.uint32(len(mdp.terminal))
    outcomes = copy * np.uint32(len(mdp.successor))
    return replaced(
        mdp,
        terminal=np.tile(mdp.terminal, count),
        indptr=np.append(np.uint32(0), mdp.indptr[1:] + outcomes),
        successor=(mdp.successor + states).ravel(),
        probability=np.tile(mdp.probability, count),
        reward=np.tile(mdp.reward, count),
        starts=(mdp.starts + states).ravel(),
    )
