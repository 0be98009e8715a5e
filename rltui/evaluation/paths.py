"""The greedy path against the best one, and where and why they part."""

from collections.abc import Callable
from dataclasses import dataclass

from rltui.algorithms.parts.estimate import Estimate
from rltui.evaluation.evaluator import Evaluator
from rltui.formatting import compact, counted, number
from rltui.run.engine import Engine
from rltui.run.watching import state_name

MOST_MOVES = 20_000
_STARTS_TRIED = 64


@dataclass(frozen=True)
class Paths:
    """States from one start. Where moves are random, each path takes the likeliest outcome that is new."""

    greedy: list[int]
    best: list[int]
    parting: int | None  # The first state on the greedy path that has a greedy action that is not best.
    sentence: str


def compare_paths(engine: Engine, estimate: Estimate, evaluator: Evaluator) -> Paths:
    """From the first start at which the two differ, if there is one."""
    if engine.model is None:
        return Paths([], [], None, "This world has no model, so its best path is not known.")
    if not engine.memoryless:
        return Paths(
            [], [], None, "These actions depend on more than the state, so there is no one greedy path."
        )
    if problem := evaluator.optimal.why_no_verdict:
        return Paths([], [], None, f"There is no best path to draw: {problem}")
    mdp, best = evaluator.mdp, evaluator.optimal.solution.best

    def greedy_action(state: int) -> int:
        """Ties are broken at random, so a tie with a worse action is a way to go wrong."""
        greedy = estimate.policy[state] > 0
        worse = greedy & ~best[state]
        return int((worse if worse.any() else greedy).argmax())

    def best_action(state: int) -> int:
        greedy = greedy_action(state)
        return greedy if best[state, greedy] else int(best[state].argmax())

    for start in mdp.starts[:_STARTS_TRIED].tolist():
        greedy = _walk(evaluator, start, greedy_action)
        acting = (state for state in greedy if not mdp.terminal[state])
        parting = next((state for state in acting if not best[state, greedy_action(state)]), None)
        if parting is not None:
            sentence = _why(
                engine, estimate, evaluator, parting, greedy_action(parting), best_action(parting)
            )
            return Paths(greedy, _walk(evaluator, start, best_action), parting, sentence)
    whose = "The policy's" if evaluator.policy else "The greedy"
    sentence = f"{whose} path takes only best actions"
    if not evaluator.policy and not evaluator.is_optimal(engine, estimate):
        return Paths(greedy, greedy, None, f"{sentence}, but the policy as a whole is not optimal.")
    return Paths(greedy, greedy, None, f"{sentence}.")


def _walk(evaluator: Evaluator, start: int, action_in: Callable[[int], int]) -> list[int]:
    """Until the episode ends, or a state comes again."""
    mdp, values = evaluator.mdp, evaluator.optimal.solution.values
    path, seen = [start], set[int]()
    while (state := path[-1]) not in seen and not mdp.terminal[state] and len(path) <= MOST_MOVES:
        seen.add(state)
        chances: dict[int, float] = {}
        for outcome in mdp.outcomes(state, action_in(state)):
            next_state = int(mdp.successor[outcome])
            chances[next_state] = chances.get(next_state, 0.0) + float(mdp.probability[outcome])
        path.append(max((s not in seen, round(chance, 9), values[s], s) for s, chance in chances.items())[-1])
    return path


def _why(engine: Engine, estimate: Estimate, evaluator: Evaluator, state: int, taken: int, best: int) -> str:
    names, exact = engine.world.action_names(state), evaluator.optimal.solution.q[state]
    wrong, right = names[taken], names[best]
    where = (
        f"They part at {state_name(engine, state)}: {right} is best, "
        f"worth {number(exact[best])} against {number(exact[taken])} for {wrong}."
    )
    if evaluator.policy:
        return f"{where} The policy is given, and is not being improved."
    aimed = evaluator.solution.best[state] if evaluator.epsilon and not evaluator.solve() else None
    if aimed is not None and aimed[taken] and not aimed[best]:
        return (
            f"{where} But {engine.algorithm.title} allows for its own exploring, "
            f"and with ε {compact(evaluator.epsilon)} {wrong} is the better choice."
        )
    visits = int(engine.visits[state])
    seen = "" if engine.algorithm.plans else f", after {counted(visits, 'visit')}"
    if estimate.policy[state, best] > 0:
        return f"{where} The learner has them tied{seen}."
    if estimate.q is None or evaluator.average:
        return f"{where} The learner prefers {wrong}{seen}."
    q = estimate.q[state]
    too_high, too_low = q[taken] - exact[taken], exact[best] - q[best]
    mistake = f"overrates {wrong}" if too_high >= too_low else f"underrates {right}"
    values = f"{right} {number(q[best])} and {wrong} {number(q[taken])}"
    return f"{where} The learner {mistake}: it has {values}{seen}."
