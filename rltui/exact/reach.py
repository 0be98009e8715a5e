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


def loop_state(mdp: Mdp, policy: Floats, seeds: Ints | None = None) -> int | None:
    """A state on a loop that `policy` can enter from `seeds` (the starts) and never leaves, if any."""
    chain = follow(mdp, 1.0, policy, mdp.starts if seeds is None else seeds)
    graph = Graph(1, chain.first, chain.target)
    stuck = endless(chain, graph)
    if not stuck.any():
        return None
    return int(chain.states[_on_loop(chain, stuck)])


def endless(chain: Chain, graph: Graph) -> Bools:
    """The nodes from which the chain cannot end."""
    return ~graph.spread(chain.leak > 0, np.ones((len(chain.states), 1), np.bool_)).found


def _on_loop(chain: Chain, stuck: Bools) -> int:
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    size = len(stuck)
    moves = csr_array((chain.weight, chain.target, chain.first), (size, size)).tocoo()
    count, part = connected_components(moves.astype(np.float64), connection="strong")
    left = np.zeros(count, np.bool_)
    left[part[moves.row][part[moves.row] != part[moves.col]]] = True
    return int(np.argmax(stuck & ~left[part]))
