"""A backup, written out."""

import math

from rltui.algorithms.planning.progress import CONVERGED, STALLED
from rltui.algorithms.planning.sweeper import Sweeper
from rltui.algorithms.wording import MOST_LINES, Names, given, number, some
from rltui.arrays import Floats


def backup_lines(
    planner: Sweeper, state: int, names: Names, heading: str, policy: Floats | None, result: str = ""
) -> list[str]:
    """The Bellman sum under `policy`, a row of probabilities, or else of the best action."""
    progress = planner.progress
    heading = f"{names.state_name(state)} {heading}"
    result = result or f"V: {number(progress['old'])} → {number(progress['new'])}"
    if not progress["current"]:
        return [heading, result, "the problem has changed: the sweep starts again"]
    actions, q = names.action_names(state), planner.backed[0]
    shown = [a for a in range(len(actions)) if policy is None or policy[a] > 0]
    if policy is None:
        whole = f"max({some([number(q[a]) for a in shown], ', ')})"
        shown.sort(key=lambda action: -q[action])
    elif len(set(policy[shown])) == 1:
        whole = f"{policy[shown[0]]:.3g} × ({some([number(q[a]) for a in shown], ' + ')})"
    else:
        whole = some([f"{policy[a]:.3g} × {number(q[a])}" for a in shown], " + ")
    sums = [f"{actions[a]}: {_sum(planner, state, a)} = {number(q[a])}" for a in shown[:MOST_LINES]]
    return [heading, f"= {whole}", result, _standing(planner), *sums]


def _sum(planner: Sweeper, state: int, action: int) -> str:
    mdp, terms = planner.mdp, []
    outcomes = mdp.outcomes(state, action)
    for outcome in outcomes[: MOST_LINES + 1]:
        after = mdp.successor[outcome]
        value = planner.progress["old"] if after == state else planner.source[after]
        term = f"{given(mdp.reward[outcome])} + {given(planner.gamma)} × {number(value)}"
        terms.append(term if len(outcomes) == 1 else f"{mdp.probability[outcome]:.3g}·({term})")
    return some(terms, " + ")


def _standing(planner: Sweeper) -> str:
    progress = planner.progress
    if not progress["swept"]:
        return "no error bound until this sweep ends"
    if progress["ending"] == STALLED:
        return "stopped: at γ 1 these values do not converge"
    lead = "converged" if progress["ending"] == CONVERGED else "last sweep"
    bound = (
        "no bound at γ 1" if math.isinf(progress["bound"]) else f"error ≤ {_rounded_up(progress['bound'])}"
    )
    return f"{lead}: Δ {progress['change']:.3g}, {bound}"


def _rounded_up(bound: float) -> str:
    unit = 10.0 ** (math.floor(math.log10(bound)) - 2) if bound > 1e-300 else 1e-302
    return f"{math.ceil(bound / unit - 1e-9) * unit:.3g}"
