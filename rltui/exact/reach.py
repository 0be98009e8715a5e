"""Where a policy can get to from the starts."""

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.solvers.chain import induced_chain, looping
from rltui.worlds.mdp import Mdp


def reachable(mdp: Mdp, policy: Floats | None = None) -> Bools:
    """The states, terminal ones too, that can be met from the starts under `policy`, or under any."""
    taken = mdp.available if policy is None else policy > 0
    met = np.zeros(len(mdp.terminal), np.bool_)
    met[induced_chain(mdp, 1.0, taken.astype(np.float64), mdp.starts).states] = True
    met[mdp.successor[np.repeat((taken & met[:, None]).ravel(), np.diff(mdp.first))]] = True
    return met


def loop_state(mdp: Mdp, policy: Floats) -> int | None:
    """A state on a loop that `policy` can enter from the starts and never leaves, if there is one."""
    states = looping(mdp, policy, mdp.starts)
    return int(states[0]) if len(states) else None
