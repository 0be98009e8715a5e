"""The exact values of a given policy: `policy[state, action]` is the probability of the action."""

from collections.abc import Callable

import numpy as np

from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError
from rltui.jit import replaced
from rltui.solvers import notes
from rltui.solvers.approximate import approximate
from rltui.solvers.bellman import bellman_backup
from rltui.solvers.chain import induced_chain, leads_to
from rltui.solvers.policy_evaluation import plain_values, policy_values
from rltui.solvers.problem import Approximation, Problem
from rltui.solvers.solution import TOLERANCE, Poll, Solution
from rltui.worlds.mdp import Mdp

_LARGE = 5000  # States. Below this, elimination takes no longer than sweeping.


@np.errstate(all="ignore")
def evaluate(
    mdp: Mdp, gamma: float, policy: Floats, *, name: Callable[[int], str] = str, cancelled: Poll = None
) -> Solution:
    """At gamma 1 a value is infinite or NaN where the policy may never end, and a note says so."""
    policy = np.where(mdp.available, policy, 0.0)
    wrong = ~mdp.terminal & ~((abs(policy.sum(1) - 1) < 1e-6) & (policy >= 0).all(1))
    if wrong.any():
        raise RltuiError(f"The policy's probabilities in {name(int(wrong.argmax()))} must add up to 1.")
    found = _approximate(mdp, gamma, policy, ~mdp.terminal, cancelled) or policy_values(
        mdp, gamma, policy, cancelled
    )
    values = found.values
    bound = found.bound if found.bound < np.inf else None
    return Solution(
        values,
        mdp.mean_over_starts(values),
        bound,
        notes.endless(values, name) + notes.imprecise(bound),
        lambda: bellman_backup(mdp, gamma, values).q,
        lambda: policy > 0,
    )


def start_value(mdp: Mdp, gamma: float, policy: Floats) -> float:
    """The mean value over the starts: infinite or NaN if the rewards of an endless loop have no total."""
    chain = induced_chain(mdp, gamma, policy, mdp.starts)
    with np.errstate(all="ignore"):
        if len(chain.states) > _LARGE:
            met = np.zeros(len(policy), np.bool_)
            met[chain.states] = True
            if found := _approximate(mdp, gamma, policy, met, None):
                return mdp.mean_over_starts(found.values)
        try:
            return mdp.mean_over_starts(plain_values(mdp, gamma, policy, chain))
        except RltuiError:
            return np.nan


def always_ends(mdp: Mdp, policy: Floats) -> bool:
    """Whether an episode from the starts ends with probability 1."""
    chain = induced_chain(mdp, 1.0, policy, mdp.starts)
    return bool(leads_to(chain, chain.leak > 0).all())


def _approximate(
    mdp: Mdp, gamma: float, policy: Floats, states: Bools, cancelled: Poll
) -> Approximation | None:
    """The values of many `states`, if they come quickly: those of an MDP whose one action is the policy."""
    if states.sum() <= _LARGE:
        return None
    policy = np.where(mdp.available & states[:, None], policy, 0.0)
    total = policy.sum(1, keepdims=True)
    counts = np.diff(mdp.indptr)
    chance = np.repeat((policy / total).ravel(), counts)
    kept = chance > 0
    first = np.append(0, np.cumsum((counts.reshape(policy.shape) * (policy > 0)).sum(1))).astype(np.uint32)
    single = replaced(
        mdp,
        max_actions=1,
        n_actions=np.ones_like(mdp.n_actions),
        terminal=total[:, 0] == 0,
        indptr=first,
        successor=mdp.successor[kept],
        probability=(chance * mdp.probability)[kept],
        reward=mdp.reward[kept],
    )
    found = approximate(Problem(single, float(gamma)), 150, cancelled)
    return found if found is not None and found.bound <= TOLERANCE else None


def ending_chance(mdp: Mdp, policy: Floats, ends: Bools | None = None) -> float:
    """The probability that an episode ends; with `ends`, that it does so by one of those outcomes."""
    if ends is None and always_ends(mdp, policy):
        return 1.0
    ends = mdp.terminal[mdp.successor] if ends is None else ends
    return start_value(replaced(mdp, reward=ends.astype(float)), 1.0, policy)
