"""The greedy path against the best one, and where and why they part."""

from dataclasses import dataclass

from rltui.algorithms.parts.estimate import Estimate
from rltui.evaluation.reference.base import Reference
from rltui.evaluation.reference.exact import ExactReference
from rltui.exact.reach import likeliest_path
from rltui.explain.blame import why_right, why_wrong, wrong_action
from rltui.formatting import number
from rltui.run.engine import Engine

_STARTS_TRIED = 64


@dataclass(frozen=True)
class Paths:
    """States from one start. Where moves are random, each path takes the likeliest outcome that is new."""

    greedy: list[int]
    best: list[int]
    parting: int | None  # The first state on the greedy path that has a greedy action that is not best.
    sentence: str


def compare_paths(engine: Engine, estimate: Estimate, reference: Reference) -> Paths:
    """From the first start at which the two differ, if there is one."""
    if not isinstance(reference, ExactReference):
        return Paths([], [], None, "This world has no model, so its best path is not known.")
    if not engine.memoryless:
        return Paths(
            [], [], None, "These actions depend on more than the state, so there is no one greedy path."
        )
    if problem := reference.optimal.why_no_verdict:
        return Paths([], [], None, f"There is no best path to draw: {problem}")
    mdp = reference.mdp
    best = reference.optimal.solution.best
    values = reference.optimal.solution.values

    def greedy_action(state: int) -> int:
        """Ties are broken at random, so a tie with a worse action is a way to go wrong."""
        greedy = estimate.policy[state] > 0
        worse = greedy & ~best[state]
        return int((worse if worse.any() else greedy).argmax())

    def best_action(state: int) -> int:
        greedy = greedy_action(state)
        return greedy if best[state, greedy] else int(best[state].argmax())

    for start in mdp.starts[:_STARTS_TRIED].tolist():
        greedy = likeliest_path(mdp, start, greedy_action, values)
        acting = (state for state in greedy if not mdp.terminal[state])
        parting = next((state for state in acting if not best[state, greedy_action(state)]), None)
        if parting is not None:
            sentence = _why(
                engine, estimate, reference, parting, greedy_action(parting), best_action(parting)
            )
            return Paths(greedy, likeliest_path(mdp, start, best_action, values), parting, sentence)
    whose = "The policy's" if reference.policy else "The greedy"
    sentence = f"{whose} path takes only best actions"
    if not reference.policy and not reference.is_optimal(engine, estimate):
        return Paths(greedy, greedy, None, f"{sentence}, but the policy as a whole is not optimal.")
    return Paths(greedy, greedy, None, f"{sentence}.")


def _why(
    engine: Engine, estimate: Estimate, reference: ExactReference, state: int, taken: int, best: int
) -> str:
    names = engine.world.action_names(state)
    exact = reference.optimal.solution.q[state]
    wrong = names[taken]
    right = names[best]
    where = (
        f"They part at {engine.world.states.label(state)}: {right} is best, "
        f"worth {number(exact[best])} against {number(exact[taken])} for {wrong}."
    )
    if reference.policy:
        return f"{where} The policy is given, and is not being improved."
    if reference.solve():
        return where
    if mistake := wrong_action(estimate, reference, state):
        return f"{where} {why_wrong(engine, estimate, reference, mistake)}"
    return f"{where} {why_right(engine, estimate, reference, state)}"
