"""Whether a state's greedy action is wrong, which value is to blame, and what the numbers show of why."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.evaluation.reference import solved
from rltui.evaluation.reference.base import Reference
from rltui.evaluation.reference.exact import ExactReference
from rltui.explain.history import Searching
from rltui.explain.network_readers import has_own_network
from rltui.explain.tries import count_tries
from rltui.formatting import compact, counted, told_apart
from rltui.run.engine import Engine
from rltui.run.run import Run
from rltui.worlds.spaces import StateKey


@dataclass(frozen=True)
class WrongAction:
    """A greedy action that is not among the best, by the values that the algorithm aims for."""

    state: int
    taken: int
    best: int  # Of the best actions, the one that the learner rates highest.
    blamed: int | None  # `taken` if it is too high, `best` if it is too low, None if no value is at fault.


@dataclass(frozen=True)
class Answer:
    """What is said first about a state."""

    text: str
    wrong: WrongAction | None = None

    @property
    def blamed(self) -> int | None:
        return self.wrong.blamed if self.wrong else None


def answer_for(
    run: Run,
    reference: Reference | None,
    state: StateKey,
    progress: Searching | None = None,
    replays: bool = True,
) -> Answer:
    """If it `replays` the run, it can also say how often the action has been tried."""
    engine = run.engine
    exact = solved(reference)
    if engine.algorithm_spec.is_prediction:
        return Answer("This method evaluates a given policy, so it has no greedy action to get wrong.")
    if reference is None:
        return Answer("")
    if exact is None or not isinstance(state, int):
        return Answer("The exact values of this world are not known, so no action can be called wrong.")
    if not engine.memoryless:
        return Answer("The agent's action depends on more than this state, so it cannot be called wrong.")
    estimate = engine.estimate()
    wrong = wrong_action(estimate, exact, state)
    if wrong is None:
        return Answer(why_right(engine, estimate, exact, state))

    names = engine.world.action_names(state)
    if estimate.policy[state, wrong.best] > 0:
        fault = f"The greedy actions are tied, but {names[wrong.best]} is better than {names[wrong.taken]}."
    else:
        fault = f"The greedy action is {names[wrong.taken]}, but {names[wrong.best]} is best."
    first = run.fork(run.timeline.beginning).engine.estimate() if replays else None
    cause = why_wrong(engine, estimate, exact, wrong, first)
    evidence = _evidence(run, estimate, exact, wrong, progress) if replays else ""
    return Answer(f"{fault} {cause} {evidence}".strip(), wrong)


def wrong_action(estimate: Estimate, reference: ExactReference, state: int) -> WrongAction | None:
    """Ties are broken at random, so a tie with a worse action is wrong too."""
    exact = reference.solution.q[state]
    is_best = reference.solution.best[state]
    worse = np.flatnonzero((estimate.policy[state] > 0) & ~is_best)
    if not len(worse) or not np.isfinite(reference.values[state]):
        return None
    ratings = (estimate.policy if estimate.by_action is None else estimate.by_action)[state]
    taken = int(worse[0])
    best = int(max(np.flatnonzero(is_best), key=ratings.__getitem__))
    if estimate.q is None or not reference.comparable:
        return WrongAction(state, taken, best, None)
    q = estimate.q[state]
    if q[best] > q[taken] and not estimate.policy[state, best]:  # The policy lags behind its values.
        return WrongAction(state, taken, best, None)
    too_high = q[taken] - exact[taken]
    too_low = exact[best] - q[best]
    return WrongAction(state, taken, best, taken if too_high >= too_low else best)


def why_right(engine: Engine, estimate: Estimate, reference: ExactReference, state: int) -> str:
    """For a state with no `wrong_action`. What is right while exploring may still not be optimal."""
    names = engine.world.action_names(state)
    if reference.solution.best[state, : len(names)].all() or not np.isfinite(reference.values[state]):
        return f"The {reference.kind} values do not favour any action here."
    optimal = solved(reference.optimal)
    if optimal and (detour := wrong_action(estimate, optimal, state)):
        return (
            f"{engine.algorithm_spec.title} allows for its own exploring, "
            f"and with ε {compact(reference.epsilon)} {names[detour.taken]} is the better choice. "
            f"Without exploring, {names[detour.best]} would be best."
        )
    greedy = [names[action] for action in np.flatnonzero(estimate.policy[state])]
    if len(greedy) > 1:
        return f"The {len(greedy)} greedy actions are tied, and no other action is better."
    return f"The greedy action is {greedy[0]}, and no other action is better."


def why_wrong(
    engine: Engine,
    estimate: Estimate,
    reference: ExactReference,
    wrong: WrongAction,
    first: Estimate | None = None,
) -> str:
    """The numbers at fault. `first` is the estimate that the run began with, if it is at hand."""
    state = wrong.state
    names = engine.world.action_names(state)
    taken = names[wrong.taken]
    best = names[wrong.best]
    exact = reference.solution.q[state]
    kind = f"{reference.kind} ε-greedy" if reference.epsilon else reference.kind
    if wrong.blamed is not None:
        assert estimate.q is not None
        value = estimate.q[state, wrong.blamed]
        began = np.nan if first is None or first.q is None else first.q[state, wrong.blamed]
        if wrong.blamed == wrong.best:
            fault = "still too low" if began <= value else "too low"
        else:
            fault = "still optimistic" if began >= value else "too high"
        learned, right = told_apart(value, exact[wrong.blamed])
        return f"The value of {names[wrong.blamed]} is {fault}: {learned} against an {kind} {right}."
    gap, _ = told_apart(exact[wrong.best] - exact[wrong.taken], 0.0)
    truth = f"by the {kind} values {best} is ahead by {gap}"
    if estimate.probabilities is not None:
        likelier, rarer = told_apart(*estimate.probabilities[state, [wrong.taken, wrong.best]])
        return f"The probability of {taken} is {likelier} and of {best} {rarer}, but {truth}."
    lead = 0.0 if estimate.q is None else estimate.q[state, wrong.taken] - estimate.q[state, wrong.best]
    if lead < 0:
        return f"Its values already favour {best}, but its policy has not been improved yet."
    if lead > 0:
        return f"The learner has {taken} ahead by {told_apart(lead, 0.0)[0]}, but {truth}."
    return f"The learner has not found that {truth}."


def _evidence(
    run: Run, estimate: Estimate, reference: ExactReference, wrong: WrongAction, progress: Searching | None
) -> str:
    """What the wrong number rests on: a next state's value, other states' updates, or experience."""
    engine = run.engine
    state = wrong.state
    if engine.algorithm_spec.plans:
        return "" if wrong.blamed is None else _look_ahead(engine, estimate, reference, wrong)
    alike = engine.observer.alike(state)
    if alike is not None and alike.sum() > 1:
        return f"The agent cannot tell this state from {counted(alike.sum() - 1, 'other')}."
    visits = f"This state has had {counted(engine.visits[state], 'visit')}"
    function = engine.algorithm.policy_function()
    if has_own_network(engine) or (function and function.generalises()):
        return f"{visits}, and it shares weights with others."
    action = wrong.best if wrong.blamed is None else wrong.blamed
    tries = count_tries(run, state, action, progress)
    if tries is None:
        return f"{visits}."
    if not tries.times:
        return "It has never been tried here."
    step = f"step {tries.last_step:,}"
    when = f"once, at {step}" if tries.times == 1 else f"{tries.times:,} times, last at {step}"
    stale = ", before the world changed" if tries.last_step <= reference.stage else ""
    return f"It was tried {when}{stale}."


def _look_ahead(engine: Engine, estimate: Estimate, reference: ExactReference, wrong: WrongAction) -> str:
    """A planner's Q is worked out from V, so its error is that of the next states. This names the largest."""
    assert wrong.blamed is not None
    mdp = reference.mdp
    sign = 1 if wrong.blamed == wrong.taken else -1
    errors: defaultdict[int, float] = defaultdict(float)
    for outcome in mdp.outcomes(wrong.state, wrong.blamed):
        state = int(mdp.successor[outcome])
        errors[state] += sign * mdp.probability[outcome] * (estimate.values[state] - reference.values[state])
    state = max(errors, key=errors.__getitem__)
    learned, right = told_apart(estimate.values[state], reference.values[state])
    return f"It looks ahead to {engine.world.states.label(state)}, where V is {learned} against {right}."
