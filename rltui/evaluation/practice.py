"""Practice: an update as a question, whose answer is checked against the run and against known mistakes."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltui.algorithms.parts.explain import compact, entry_name
from rltui.algorithms.parts.records import NO_ACTION
from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.evaluation import mistakes
from rltui.evaluation.credit import Link, ReplayedStep
from rltui.evaluation.narration import narrate
from rltui.formatting import number
from rltui.run.run import Run
from rltui.run.stop import StopCondition
from rltui.settings.setting import Setting

_ANSWER = Setting("the answer", 0.0, "", -1e30, 1e30)
_VISIBLE_ERROR = 0.002  # An update with a smaller TD error is too dull to ask about.
_LOOK_AHEAD_STEPS, _LOOK_AHEAD_SECONDS = 1_000_000, 1.0
_MOST_TERMS, _MOST_OUTCOMES = 5, 16


class Verdict(NamedTuple):
    right: bool
    text: str


@dataclass(frozen=True)
class Question:
    step: int  # The step that makes the update.
    givens: list[str]
    answers: Mapping[str, float]  # By what they are called. Any one of them will do.
    mistakes: list[tuple[float, str]]  # What each gives, and what was done to get it.
    tolerance: float  # For the rounding of the givens.
    working: list[str]

    @property
    def prompt(self) -> str:
        return f"What is {', or '.join(self.answers)}?"

    def check(self, typed: str) -> Verdict:
        """An answer may be rounded to two decimals, unless a mistake gives it exactly."""
        value = _ANSWER.parse(typed)
        decimals = len(typed.strip().partition(".")[2])
        rounding = 0.5 * 10.0 ** -max(decimals, 2) if value else 0.0
        for tolerance in (self.tolerance, self.tolerance + rounding):
            if right := [name for name, answer in self.answers.items() if abs(value - answer) <= tolerance]:
                return Verdict(True, f"Right: that is {right[0]}.")
            found = list(
                dict.fromkeys(text for wrong, text in self.mistakes if abs(value - wrong) <= tolerance)
            )
            if found:
                return Verdict(False, f"No. That is what you get if you {', or if you '.join(found[:2])}.")
        return Verdict(False, "No. Compare your working with this.")


def next_question(run: Run) -> Question:
    """On the next update that visibly changes a value, if one comes soon. The run does not move."""
    engine = run.engine
    from_batch = "bootstrap" in (getattr(engine.method, "batch", np.zeros(0)).dtype.names or ())
    if not (engine.algorithm.plans or from_batch or "updates" in engine.state.items):
        raise RltuiError(f"{engine.algorithm.title} has no single update that can be worked out by hand")
    # Failing a visible update, any will do.
    for least in (_VISIBLE_ERROR, -1.0):
        ahead, deadline = run.fork(engine.steps), time.perf_counter() + _LOOK_AHEAD_SECONDS
        stop = StopCondition(steps=engine.steps + _LOOK_AHEAD_STEPS, td_error=least)
        while ahead.advance(stop=stop, seconds=_LOOK_AHEAD_SECONDS) == "until":
            replayed = ReplayedStep(ahead, ahead.engine.steps)
            if engine.algorithm.plans:
                return _backup_question(replayed)
            if from_batch and replayed.t.td_error:
                return _batch_question(replayed)
            if len(replayed.updates):
                return _update_question(replayed)
            if time.perf_counter() > deadline:
                break
    raise RltuiError("no update is coming soon; let it run for a while first")


class _Target(NamedTuple):
    """What is needed to work out a target, and the wrong targets."""

    givens: list[str]
    mistakes: list[tuple[float, str]]
    rounding: float = 0.0


def _update_question(replayed: ReplayedStep) -> Question:
    index, returned = _return_to_ask(replayed)
    update = replayed.updates[index]
    target = returned or _bootstrapped_target(replayed, index)
    target = target or _plain_target(update.reward, update.discount, update.bootstrap)
    old, alpha, entry = float(update.old), float(update.alpha), replayed.entry(update)
    symbol = f"Q{update.state % 2 + 1}" if replayed.tables == 2 else replayed.symbol
    givens = [*target.givens, f"{symbol} of {entry} is {number(old)}"]
    answers, wrong = {"the target": float(update.target)}, list(target.mistakes)
    # With Adam, a trace or an importance ratio, the step is not α·δ.
    if math.isclose(update.new, old + alpha * (update.target - old), rel_tol=1e-9, abs_tol=1e-12):
        givens[-1] += f", and α = {alpha:.4g}"
        answers[f"the new {symbol}"] = float(update.new)
        wrong += [(old + alpha * (value - old), text) for value, text in target.mistakes]
        wrong += mistakes.of_step(old, alpha, update.target)
    tolerance = _tolerance(old, update.bootstrap, update.target) + target.rounding
    tolerance += abs((float(f"{alpha:.4g}") - alpha) * (update.target - old))
    return Question(replayed.step, givens, answers, wrong, tolerance, replayed.update_lines(index))


def _batch_question(replayed: ReplayedStep) -> Question:
    """For a network, the target of the first sample in its batch."""
    sample = replayed.method.batch[0]
    reward, discount, next_value = (float(sample[name]) for name in ("reward", "discount", "bootstrap"))
    entry = entry_name(replayed.names, sample["state"], sample["action"])
    givens = [f"The batch's first sample is {entry}{', and s′ is terminal' * int(sample['terminated'])}"]
    givens += _plain_target(reward, discount, next_value).givens * (not sample["terminated"])
    givens += [f"its reward term is {compact(reward)}"] * int(sample["terminated"])
    answers = {"the target": reward + discount * next_value}
    wrong, working = mistakes.of_sum(reward, discount, next_value), narrate(replayed.engine)
    return Question(replayed.step, givens, answers, wrong, _tolerance(reward, next_value), working)


def _tolerance(*values: float) -> float:
    """Numbers are shown with three decimals, or three figures if they are small."""
    return min(0.0011, 0.011 * max(map(abs, values)))


def _plain_target(reward: float, discount: float, next_value: float) -> _Target:
    parts = compact(reward), compact(discount), number(next_value)
    line = "the reward term is {}, the discount {}, and the next value {}".format(*parts)
    return _Target([line], mistakes.of_sum(reward, discount, next_value))


def _return_to_ask(replayed: ReplayedStep) -> tuple[int, _Target | None]:
    """For Monte Carlo, the update furthest from the end whose return is still a short sum."""
    if not (episode := getattr(replayed.method, "episode", None)) or not replayed.t.terminated:
        return 0, None
    steps, updates = episode.steps.filled()[-_MOST_TERMS:], replayed.updates
    gamma = replayed.engine.world.gamma
    for first, step in enumerate(steps):
        rewards = steps["reward"][first:]
        # A λ-return is not this sum.
        asked = np.isclose(updates["target"], _discounted(rewards, gamma))
        asked &= (updates["state"] == step.state) & (updates["action"] == step.action)
        if asked.any():
            index = int(asked.argmax())
            givens = [
                f"The episode ends. From {replayed.entry(updates[index])} on,",
                f"the rewards were {', '.join(map(compact, rewards))}, and γ = {compact(gamma)}",
            ]
            return index, _Target(givens, mistakes.of_return(rewards, gamma, 0.0))
    return 0, None


def _discounted(rewards: Floats, gamma: float) -> float:
    return float(rewards @ gamma ** np.arange(len(rewards)))


def _bootstrapped_target(replayed: ReplayedStep, index: int) -> _Target | None:
    """None unless the target follows from the rewards and the next state's values in a way that is known."""
    engine, update, t = replayed.engine, replayed.updates[index], replayed.t
    method, world, gamma = engine.method, engine.world, replayed.previous.world.gamma
    if hasattr(method, "episode") or world.continuous or not engine.observer.is_markov():
        return None
    if not (outcome := replayed.outcome(index)):
        return _mean_target(replayed, index)
    window = getattr(method, "window", None)
    rewards = np.array([update.reward if hasattr(method, "model") else t.reward])
    rewards = window.latest()["reward"] if window else rewards
    if not np.allclose(
        [_discounted(rewards, gamma), gamma ** len(rewards)], [update.reward, update.discount]
    ):
        return None
    state, terminated = outcome
    if terminated:
        value = replayed.values_before(state, index).max()
        after: _Target | None = _Target(
            [], [(value, "use a value of s′, although a terminal state is worth 0")]
        )
    else:
        after = (_double_next_value if replayed.tables == 2 else _next_value)(replayed, index, state)
    if after is None:
        return None
    givens = [
        f"{replayed.entry(update)} → {world.state_name(state)}{', which is terminal' * terminated}",
        f"reward{'s' * (len(rewards) > 1)} {', '.join(map(compact, rewards))}, and γ = {compact(gamma)}",
    ]
    wrong = mistakes.of_return(rewards, gamma, update.bootstrap)
    wrong += [(update.reward + update.discount * value, text) for value, text in after.mistakes]
    return _Target(givens + after.givens, wrong, after.rounding)


def _next_value(replayed: ReplayedStep, index: int, state: int) -> _Target | None:
    """The givens and the mistakes for the next value alone: V, a max, the next action's Q, or a mean."""
    engine, update, t = replayed.engine, replayed.updates[index], replayed.t
    name, labels = engine.world.state_name(state), engine.world.action_names(state)
    row, rounding = replayed.values_before(state, index), 0.0
    givens = [_row_line(f"Q of {name}", labels, row)]
    wrong = mistakes.of_next_value(row, update.action, replayed.values_before(int(t.env_state), index))
    if len(row) == 1:
        value, givens = row[0], [f"V of {name} is {number(row[0])}"]
        wrong = [(update.old, "use V(s) in place of V(s′)")]
    elif engine.algorithm.aim != "on-policy":
        value = row.max()
    elif t.next_action != NO_ACTION:
        value, givens = row[t.next_action], [*givens, f"the next action is {labels[t.next_action]}"]
    elif (probs := _probabilities(replayed, state)) is not None:
        value, rounding = probs @ row, 5e-5 * abs(row).sum()
        givens.append(_row_line(f"π of {name}", labels, probs, "{:.4g}".format))
    else:
        return None
    return _Target(givens, wrong, rounding) if np.isclose(value, update.bootstrap) else None


def _double_next_value(replayed: ReplayedStep, index: int, state: int) -> _Target:
    world, this = replayed.engine.world, replayed.updates[index].state % 2
    name, labels = world.state_name(state), world.action_names(state)
    pair = replayed.method_before.pair.table[2 * state : 2 * state + 2, : len(labels)]
    coin = f"the coin picks Q{this + 1} to update"
    if (pair[this] == pair[this].max()).sum() > 1:
        coin += f", and its tie goes to {labels[replayed.method.choice[1]]}"
    rows = [_row_line(f"Q{which + 1} of {name}", labels, pair[which]) for which in (0, 1)]
    return _Target([*rows, coin], mistakes.of_double(pair[this], pair[1 - this]))


def _mean_target(replayed: ReplayedStep, index: int) -> _Target | None:
    """A mean over the outcomes in a learned model."""
    update, terms, world = replayed.updates[index], replayed.terms_of_mean(index), replayed.engine.world
    if len(terms) > _MOST_TERMS:
        return None
    givens = [
        f"{replayed.entry(update)} has mean reward {number(update.reward)}, "
        f"and γ = {compact(update.discount)}"
    ]
    givens += [
        f"p {share:.4g}: {world.state_name(state)}, worth {number(value)}" for state, share, value in terms
    ]
    wrong = mistakes.of_sum(update.reward, update.discount, update.bootstrap)
    return _Target(givens, wrong, 1e-4 * sum(abs(value) for *_, value in terms))


def _probabilities(replayed: ReplayedStep, state: int) -> Floats | None:
    engine = replayed.previous
    if engine.settings.get("explore") == "thompson" or engine.method.value_table() is None:
        return None
    row = engine.observer.agent_states()[state]
    probs = replayed.method_before.policy.probs(replayed.method_before.q.row(row), row)
    return np.array([probs.at(action) for action in range(probs.size)])


def _row_line(title: str, labels: Iterable[str], row: Floats, show: Callable[[float], str] = number) -> str:
    return (
        f"{title}: {', '.join(f'{label} {show(value)}' for label, value in zip(labels, row, strict=False))}"
    )


def _backup_question(replayed: ReplayedStep) -> Question:
    """A planner's backup, from the outcomes of each action."""
    engine, state, world = replayed.engine, int(replayed.t.state), replayed.engine.world
    mdp, gamma, values = replayed.previous.mdp, world.gamma, replayed.values_read()
    names, new = world.action_names(state), float(engine.estimate().values[state])
    improving = bool(replayed.method.progress.improved)
    follows = engine.algorithm.aim == "policy" or (engine.method.policy_table() is not None and not improving)
    policy = engine.estimate().policy[state, : len(names)] if follows else None
    if improving:
        new = float(values[state] + replayed.t.td_error)
    actions = [action for action in range(len(names)) if policy is None or policy[action]]
    outcomes = [list(mdp.outcomes(state, action)) for action in actions]
    if sum(map(len, outcomes)) > _MOST_OUTCOMES:
        raise RltuiError(f"a backup of {world.state_name(state)} has too many outcomes to work out by hand")
    terms = [(mdp.probability[each], mdp.reward[each], values[mdp.successor[each]]) for each in outcomes]
    givens = [f"Back up {world.state_name(state)}, with γ = {compact(gamma)}"]
    for action, each in zip(actions, terms, strict=True):
        chance = "" if policy is None else f" (π {policy[action]:.4g})"
        parts = (
            f"{f'p {p:.4g}, ' * int(p < 1)}r {compact(r)}, V′ {number(v)}"
            for p, r, v in zip(*each, strict=True)
        )
        givens.append(f"{names[action]}{chance}: {'; '.join(parts)}")
    wrong = mistakes.of_backup(terms, gamma, None if policy is None else policy[actions])
    size = max(abs(rewards).max() + abs(after).max() for _, rewards, after in terms)
    answers = {"the best action's value" if improving else "the new V": new}
    tolerance = _tolerance(new, size) + 1e-4 * size
    return Question(
        replayed.step, givens, answers, wrong, tolerance, replayed.lines(Link(replayed.step, state))
    )
