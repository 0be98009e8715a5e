"""For practice: what a student needs to work out an update's target, and the wrong targets."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from rltui.algorithms.parts.records import NO_ACTION
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats
from rltui.evaluation import mistakes
from rltui.evaluation.credit import ReplayedStep
from rltui.formatting import compact, number
from rltui.run.stop import AnyState
from rltui.run.watching import action_names, lasting_state, state_name

MOST_TERMS = 5  # Of a sum that is to be done by hand.


class Target(NamedTuple):
    givens: list[str]
    mistakes: mistakes.Mistakes
    rounding: float = 0.0  # How far the rounding of the givens can move it, beyond the usual.
    rewards: int = 1  # How many of them it adds up.


def plain_target(reward: float, discount: float, next_value: float) -> Target:
    parts = compact(reward), compact(discount), number(next_value)
    line = "the reward term is {}, the discount {}, and the next value {}".format(*parts)
    return Target([line], mistakes.of_sum(reward, discount, next_value))


def return_target(replayed: ReplayedStep, index: int) -> Target | None:
    """For Monte Carlo, if this update's target is the sum of the last few rewards of the episode."""
    if not (episode := getattr(replayed.method, "episode", None)) or not replayed.t.terminated:
        return None
    steps, update = episode.steps.filled()[-MOST_TERMS:], replayed.updates[index]
    gamma = replayed.engine.world.gamma
    for first in np.flatnonzero((steps["state"] == update.state) & (steps["action"] == update.action)):
        rewards = steps["reward"][first:]
        if np.isclose(update.target, mistakes.discounted(rewards, gamma)):  # A λ-return is not this sum.
            givens = [
                f"The episode ends. From {replayed.entry(update)} on,",
                f"the rewards were {', '.join(map(compact, rewards))}, and γ = {compact(gamma)}",
            ]
            return Target(givens, mistakes.of_return(rewards, gamma, 0.0), rewards=len(rewards))
    return None


def bootstrapped_target(replayed: ReplayedStep, index: int) -> Target | None:
    """None unless the target follows from the rewards and the next state's values in a way that is known."""
    engine, update, t = replayed.engine, replayed.updates[index], replayed.t
    method, gamma = replayed.method, replayed.previous.world.gamma
    if hasattr(method, "episode") or not replayed.knows_next_states:
        return None
    if not (outcome := replayed.outcome(index)):
        return _mean_target(replayed, index)
    rewards = np.array([update.reward if hasattr(method, "model") else t.reward])
    rewards = method.window.latest()["reward"][index:] if hasattr(method, "window") else rewards
    gain = method.gain.old if engine.algorithm.continuing else 0.0
    sums = mistakes.discounted(rewards, gamma) - gain, gamma ** len(rewards)
    if not np.allclose(sums, [update.reward, update.discount]):
        return None
    state, terminated = outcome
    if terminated:
        value = replayed.values_before(state, index).max()
        after: Target | None = Target(
            [], [(value, "use a value of s′, although a terminal state is worth 0")]
        )
    else:
        after = (_double_next_value if replayed.tables == 2 else _next_value)(replayed, index, state)
    if after is None:
        return None
    paid = f"reward{'s' if len(rewards) > 1 else ''} {', '.join(map(compact, rewards))}"
    rule, wrong = f"γ = {compact(gamma)}", mistakes.of_return(rewards, gamma, update.bootstrap)
    if engine.algorithm.continuing:
        rule, wrong = (
            f"the gain is {number(gain)}",
            mistakes.of_differential(t.reward, gain, update.bootstrap),
        )
    wrong += [(update.reward + update.discount * value, text) for value, text in after.mistakes]
    move = f"{replayed.entry(update)} → {next_name(replayed, state, terminated)}"
    return Target([move, f"{paid}, and {rule}", *after.givens], wrong, after.rounding + (5e-4 if gain else 0))


def next_name(replayed: ReplayedStep, state: AnyState, terminated: bool) -> str:
    return state_name(replayed.engine, state) + (", which is terminal" if terminated else "")


def _next_value(replayed: ReplayedStep, index: int, state: AnyState) -> Target | None:
    """The givens and the mistakes for the next value alone: V, a max, the next action's Q, or a mean."""
    engine, update, t = replayed.engine, replayed.updates[index], replayed.t
    name, labels = state_name(engine, state), action_names(engine, state)
    row, rounding = replayed.values_before(state, index), 0.0
    givens = [row_line(f"Q of {name}", labels, row)]
    own_row = replayed.values_before(lasting_state(engine, t.env_state), index)
    wrong = mistakes.of_next_value(row, update.action, own_row)
    if replayed.symbol == "V":
        value, givens = row[0], [f"V of {name} is {number(row[0])}"]
        wrong = [(update.old, "use V(s) in place of V(s′)")]
    elif engine.algorithm.aim != "on-policy":
        value = row.max()
    elif t.next_action != NO_ACTION:
        value, givens = row[t.next_action], [*givens, f"the next action is {labels[t.next_action]}"]
    else:
        policy = replayed.method_before.policy.probs(Row(row[None], 0, len(row)), t.next_state)
        probs = np.array([policy.at(action) for action in range(policy.size)])
        value, rounding = probs @ row, 5e-5 * abs(row).sum()
        givens.append(row_line(f"π of {name}", labels, probs, "{:.4g}".format))
    return Target(givens, wrong, rounding) if np.isclose(value, update.bootstrap) else None


def _double_next_value(replayed: ReplayedStep, index: int, state: AnyState) -> Target:
    this, row = replayed.updates[index].state % 2, 2 * replayed.t.next_state
    name, labels = state_name(replayed.engine, state), action_names(replayed.engine, state)
    pair = replayed.method_before.pair.table[row : row + 2, : len(labels)]
    coin = f"the coin picks Q{this + 1} to update"
    if (pair[this] == pair[this].max()).sum() > 1:
        coin += f", and its tie goes to {labels[replayed.method.choice[1]]}"
    rows = [row_line(f"Q{which + 1} of {name}", labels, pair[which]) for which in (0, 1)]
    return Target([*rows, coin], mistakes.of_double(pair[this], pair[1 - this]))


def _mean_target(replayed: ReplayedStep, index: int) -> Target | None:
    """A mean over the outcomes in a learned model."""
    update, terms, engine = replayed.updates[index], replayed.terms_of_mean(index), replayed.engine
    if len(terms) > MOST_TERMS:
        return None
    givens = [
        f"{replayed.entry(update)} has mean reward {number(update.reward)}, "
        f"and γ = {compact(update.discount)}",
        *(
            f"p {share:.4g}: {state_name(engine, state)}, worth {number(value)}"
            for state, share, value in terms
        ),
    ]
    wrong = mistakes.of_sum(update.reward, update.discount, update.bootstrap)
    return Target(givens, wrong, 1e-4 * sum(abs(value) for *_, value in terms))


def row_line(title: str, labels: Iterable[str], row: Floats, show: Callable[[float], str] = number) -> str:
    entries = (f"{label} {show(value)}" for label, value in zip(labels, row, strict=False))
    return f"{title}: {', '.join(entries)}"
