"""Where a policy can get to, and where it gets stuck."""

import numpy as np

from rltui.arrays import Bools, Floats, Ints
from rltui.exact.chain import Chain, follow
from rltui.exact.graph import Graph
from rltui.worlds.mdp import Mdp


def reachable(mdp: Mdp, policy: Floats | None = None) -> Bools:
    """The states, terminal ones too, that can be met from the starts under `policy`, or under any."""
    taken = mdp.available if policy is None else policy > 0
    met = np.zeros(len(mdp.terminal), np.bool_)
    met[follow(mdp, 1.0, taken.astype(np.float64), mdp.starts).states] = True
    met[mdp.successor[np.repeat((taken & met[:, None]).ravel(), np.diff(mdp.first))]] = True
    return met


def loop_state(mdp: Mdp, policy: Floats) -> int | None:
    """A state on a loop that `policy` can enter from the starts and never leaves, if there is one."""
    states = looping(mdp, policy, mdp.starts)
    return int(states[0]) if len(states) else None


def looping(mdp: Mdp, policy: Floats, seeds: Ints) -> Ints:
    """The states on the loops that `policy` can enter from `seeds` and never leaves, nearest first."""
    chain = follow(mdp, 1.0, policy, seeds)
    nodes, _ = closed_loops(chain)
    return chain.states[nodes]


def closed_loops(chain: Chain) -> tuple[Ints, Ints]:
    """The nodes on loops that are never left, and a label for the loop of each."""
    graph = Graph(1, chain.first, chain.target)
    endless = ~graph.spread(chain.leak > 0).found
    if not endless.any():
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    actions, label = graph.loops(endless[:, None])
    return np.flatnonzero(actions), label[actions[:, 0]]
