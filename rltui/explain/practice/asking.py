"""Practice: the next update of any algorithm, as a question. Each kind of update has its own."""

import math
import time
from functools import singledispatch

import numpy as np

from rltui.algorithms.parts.equations import minus
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.updates import (
    Backup,
    BatchSample,
    BeliefStep,
    ClippedSample,
    OwnRule,
    RolloutStep,
    UpdateRecord,
    ValueUpdates,
)
from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.explain.narration import narrate
from rltui.explain.practice import mistakes
from rltui.explain.practice.question import Question, tolerance_for
from rltui.explain.practice.targets import (
    MAX_TERMS,
    Givens,
    bootstrap_givens,
    next_name,
    return_givens,
    row_line,
    sum_givens,
)
from rltui.explain.replayed import ReplayedStep
from rltui.formatting import compact, number
from rltui.run.run import Run
from rltui.run.stop import StopCondition, StopReason, Watch
from rltui.run.watching import watched_row
from rltui.worlds.spaces import NO_ACTION

_VISIBLE_ERROR = 0.002  # An update with a smaller TD error is too dull to ask about.
_LOOK_AHEAD_STEPS = 1_000_000
_LOOK_AHEAD_SECONDS = 1.0
_MAX_OUTCOMES = 16
_ROLLOUT_STEPS_ASKED = 3  # Then it goes on to the update at the end of the rollout.

_Outcomes = tuple[Floats, Floats, Floats]  # Of an action: the probabilities, rewards and next values.


def next_question(run: Run) -> Question:
    """On the next update that visibly changes a value, if one comes soon. The run does not move."""
    engine = run.engine
    # Failing a visible update, a small one will do, and then any.
    for least in (_VISIBLE_ERROR, 0.0, -1.0) if engine.algorithm.has_td_error() else (-1.0,):
        ahead = run.fork(engine.steps)
        deadline = math.inf
        stop = StopCondition(steps=engine.steps + _LOOK_AHEAD_STEPS, td_error=least)
        while ahead.advance(stop=stop, seconds=_LOOK_AHEAD_SECONDS) is StopReason.UNTIL:
            replayed = ReplayedStep(ahead, ahead.engine.steps)
            if question := question_on(replayed.record, replayed):
                return question
            deadline = min(deadline, time.perf_counter() + _LOOK_AHEAD_SECONDS)
            if time.perf_counter() > deadline:
                break
    raise RltuiError("no update is coming soon; let it run for a while first")


@singledispatch
def question_on(record: UpdateRecord, replayed: ReplayedStep) -> Question | None:
    """None for a step that has nothing to work out."""
    return None


@question_on.register
def _value_update(record: ValueUpdates, replayed: ReplayedStep) -> Question | None:
    """For a table or linear values: one of the step's updates."""
    updates = record.numbers
    if not len(updates):
        return None
    visible = np.flatnonzero(abs(updates["target"] - updates["old"]) > _VISIBLE_ERROR).tolist() or [0]
    # For Monte Carlo, the longest return that is still a short sum.
    returns = {index: givens for index in visible if (givens := return_givens(replayed, index))}
    index = max(returns, key=lambda index: returns[index].rewards, default=visible[0])
    update = updates[index]
    old = float(update.old)
    alpha = float(update.alpha)
    # With Adam, a trace or an importance ratio, the step is not α·δ.
    plain_step = math.isclose(update.new, old + alpha * (update.target - old), rel_tol=1e-9, abs_tol=1e-12)

    answers = {"the target": float(update.target)}
    givens = returns.get(index) or bootstrap_givens(replayed, index)
    if not givens and plain_step and (replayed.has_given_target(index) or not update.discount):
        answers = {}
        givens = Givens([f"the target is {number(update.target)}"], [])
    givens = givens or sum_givens(update.reward, update.discount, update.bootstrap)
    lines = [*givens.lines, f"{record.symbol} of {replayed.entry(update)} is {number(old)}"]
    wrong = givens.mistakes
    if plain_step:
        lines[-1] += f", and α = {alpha:.4g}"
        answers[f"the new {record.symbol}"] = float(update.new)
        wrong = [*wrong, *((old + alpha * (value - old), text) for value, text in wrong)]
        wrong += mistakes.of_step(old, alpha, update.target)
    tolerance = tolerance_for(old, update.bootstrap, update.target) + givens.rounding
    tolerance += abs((float(f"{alpha:.4g}") - alpha) * (update.target - old))
    return Question(replayed.step, lines, answers, wrong, tolerance, replayed.explanation_of(index))


@question_on.register
def _own_rule(record: OwnRule, replayed: ReplayedStep) -> Question | None:
    """The new value of the step's own entry."""
    engine = replayed.engine
    t = replayed.t
    gamma = engine.world.gamma
    by_action = not engine.algorithm_spec.is_prediction
    symbol = "Q" if by_action else "V"
    column = int(t.action) if by_action else 0
    old = float(watched_row(replayed.previous, Watch(replayed.state))[column])
    new = float(watched_row(engine, Watch(replayed.state))[column])
    if new == old and t.td_error:  # It changed some other entry.
        return None

    next_row = watched_row(replayed.previous, Watch(replayed.next_state))
    name = replayed.label(replayed.state)
    entry = f"{name} {engine.world.action_names(replayed.state)[t.action]}"
    lines = [
        f"{entry} → {next_name(replayed, replayed.next_state, t.terminated)}",
        f"reward {compact(t.reward)}, and γ = {compact(gamma)}",
        *_next_row_lines(replayed, symbol, next_row, by_action),
        f"{symbol} of {entry if by_action else name} is {number(old)}",
    ]
    answers = {f"the new {symbol}": new}
    wrong = mistakes.Mistakes()
    working = narrate(engine)
    if alpha := record.alpha:
        target = old + (new - old) / alpha
        lines[-1] += f", and α = {alpha:.4g}"
        answers = {"the target": target} | answers
        working.append(Equation(f"that is {number(old)} + {alpha:.4g} × ({minus(target, old)})", new))
        wrong = mistakes.of_step(old, alpha, target)
        next_value = (target - t.reward) / gamma if gamma and not t.terminated else 0.0
        for value, text in mistakes.of_sum(t.reward, gamma, next_value):
            wrong += [(value, text), (old + alpha * (value - old), text)]
    return Question(replayed.step, lines, answers, wrong, tolerance_for(old, new, *next_row), working)


def _next_row_lines(replayed: ReplayedStep, symbol: str, row: Floats, by_action: bool) -> list[str]:
    t = replayed.t
    if t.terminated:
        return []
    title = f"{symbol} of {replayed.label(replayed.next_state)}"
    labels = replayed.engine.world.action_names(replayed.next_state)
    lines = [row_line(title, labels, row) if by_action else f"{title} is {number(row[0])}"]
    if t.next_action != NO_ACTION:
        lines.append(f"the next action is {labels[t.next_action]}")
    return lines


@question_on.register
def _batch_sample(sample: BatchSample, replayed: ReplayedStep) -> Question:
    """The sample's target."""
    first = f"The batch's first sample is {sample.entry}"
    givens = sum_givens(sample.reward, sample.discount, sample.bootstrap)
    if sample.terminated:
        lines = [f"{first}, and s′ is terminal", f"its reward term is {compact(sample.reward)}"]
    else:
        lines = [first, *givens.lines]
    lines.append(f"its Q is {number(sample.old)}")
    answers = {"the target": sample.reward + sample.discount * sample.bootstrap}
    tolerance = tolerance_for(sample.reward, sample.bootstrap)
    return Question(replayed.step, lines, answers, givens.mistakes, tolerance, narrate(replayed.engine))


@question_on.register
def _rollout_step(step: RolloutStep, replayed: ReplayedStep) -> Question | None:
    """The TD error, of which the advantages are made."""
    if step.position > _ROLLOUT_STEPS_ASKED:
        update = ReplayedStep(replayed.run, replayed.step + step.steps_left)
        return question_on(update.record, update)
    t = replayed.t
    values = f"the critic's V(s) is {number(step.value)}"
    if not t.terminated:
        values += f", and its V(s′) is {number(step.next_value)}"
    lines = [
        f"{replayed.label(replayed.state)} → {next_name(replayed, replayed.next_state, t.terminated)}",
        f"reward {compact(t.reward)}, and γ = {compact(step.discount)}",
        values,
    ]
    answers = {"the TD error δ": float(step.delta)}
    wrong = mistakes.of_td_error(t.reward, step.discount, step.next_value, step.value)
    tolerance = tolerance_for(step.value, step.next_value, step.delta)
    return Question(replayed.step, lines, answers, wrong, tolerance, narrate(replayed.engine))


@question_on.register
def _clipped_sample(sample: ClippedSample, replayed: ReplayedStep) -> Question:
    """The sample's objective."""
    ratio = sample.prob / sample.old_prob
    advantage = float(sample.advantage)
    clipped, objective = mistakes.clipped_objective(ratio, sample.clip_ratio, advantage)
    lines = [
        f"The rollout is complete. One of its samples is {sample.entry}",
        f"π_old(a|s) was {sample.old_prob:.5g}, and π(a|s) is now {sample.prob:.5g}",
        f"its advantage A is {number(advantage)}, and ε = {compact(sample.clip_ratio)}",
    ]
    products = f"min({number(ratio)} × {number(advantage)}, {number(clipped)} × {number(advantage)})"
    working: Explanation = [
        Equation("ratio", ratio, arithmetic=f"π/π_old = {sample.prob:.5g} / {sample.old_prob:.5g}", column=1),
        "objective = min(ratio·A, clip(ratio, 1-ε, 1+ε)·A)",
        Equation("", objective, formula=products, column=1),
    ]
    answers = {"its clipped objective": objective}
    wrong = mistakes.of_clipping(ratio, sample.clip_ratio, advantage)
    tolerance = tolerance_for(advantage) * max(ratio, 1, abs(advantage))
    return Question(replayed.step, lines, answers, wrong, tolerance, working)


@question_on.register
def _belief(update: BeliefStep, replayed: ReplayedStep) -> Question | None:
    """Bayes' rule if the view told the agent something, or else the value of its action."""
    t = replayed.t
    working = narrate(replayed.engine)
    if not (t.terminated or math.isclose(update.likelihood, update.evidence)):
        lines = [
            f"It sees {replayed.names.state_name(t.next_state)}, which had probability {update.evidence:.4g}",
            f"Before seeing it, its belief in {replayed.label(update.likeliest)} was {update.prior:.4g}",
            f"In that state this view has probability {update.likelihood:.4g}",
        ]
        answers = {"its new belief in it": update.posterior}
        wrong = mistakes.of_bayes(update.prior, update.likelihood, update.evidence)
        return Question(replayed.step, lines, answers, wrong, 0.0011, working)
    if len(update.states) > MAX_TERMS:
        return None
    action = replayed.engine.world.action_names(replayed.state)[t.action]
    lines = [
        f"belief {chance:.4g} in {replayed.label(state)}, where Q* of {action} is {number(q)}"
        for state, chance, q in zip(update.states.tolist(), update.belief, update.q, strict=True)
    ]
    answers = {f"its value for {action}": update.value}
    wrong = mistakes.of_mean(update.belief, update.q)
    tolerance = tolerance_for(*update.q) + 1e-4 * abs(update.q).sum()
    return Question(replayed.step, lines, answers, wrong, tolerance, working)


@question_on.register
def _backup(backup: Backup, replayed: ReplayedStep) -> Question:
    """A planner's backup, from the outcomes of each action."""
    engine = replayed.engine
    mdp = replayed.previous.mdp
    gamma = engine.world.gamma
    state = int(replayed.t.state)
    values = replayed.values_read()
    names = engine.world.action_names(state)
    actions = [action for action in range(len(names)) if not backup.is_mean or backup.weights[action]]
    outcomes = (list(mdp.outcomes(state, action)) for action in actions)
    terms = [(mdp.probability[each], mdp.reward[each], values[mdp.successor[each]]) for each in outcomes]
    policy = backup.weights[actions] if backup.is_mean else None
    labels = [names[action] for action in actions]

    heading = f"Back up {replayed.label(state)}, with γ = {compact(gamma)}"
    if sum(len(probabilities) for probabilities, _, _ in terms) > _MAX_OUTCOMES:
        heading += ". These are means over many outcomes"
        labels, terms, policy = _shortened(labels, terms, policy, gamma)
    lines = [heading]
    for position, (label, each) in enumerate(zip(labels, terms, strict=True)):
        chance = "" if policy is None else f" (π {policy[position]:.4g})"
        lines.append(f"{label}{chance}: {'; '.join(map(_outcome_text, *each))}")

    if backup.sets_value:
        answer = "the new V"
        new = float(engine.estimate().values[state])
    else:
        answer = "the best action's value"
        new = float(values[state] + replayed.t.td_error)
    size = max(abs(rewards).max() + abs(after).max() for _, rewards, after in terms)
    tolerance = tolerance_for(new, size) + 1e-4 * size
    wrong = mistakes.of_backup(terms, gamma, policy)
    return Question(replayed.step, lines, {answer: new}, wrong, tolerance, narrate(engine))


def _outcome_text(probability: float, reward: float, next_value: float) -> str:
    chance = f"p {probability:.4g}, " if probability < 1 else ""
    return f"{chance}r {compact(reward)}, V′ {number(next_value)}"


def _shortened(
    labels: list[str], terms: list[_Outcomes], policy: Floats | None, gamma: float
) -> tuple[list[str], list[_Outcomes], Floats | None]:
    """The same backup with a mean outcome for each action. Of many actions: the best few, or their mean."""
    means = np.array([(p @ r, p @ v) for p, r, v in terms])
    if policy is None:
        kept = np.sort(np.argsort(-(means @ (1, gamma)), kind="stable")[:MAX_TERMS])
        labels = [labels[position] for position in kept]
        means = means[kept]
    elif len(means) > MAX_TERMS:
        labels = ["all actions"]
        means = (policy @ means)[None]
        policy = np.ones(1)
    return labels, [(np.ones(1), mean[:1], mean[1:]) for mean in means], policy
