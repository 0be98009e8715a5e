"""One-step temporal-difference learning. The methods differ only in the next value in their target."""

import numpy as np

from rltui.algorithms.base import (
    CONTROL_SETTINGS,
    OBSERVATION_SETTINGS,
    PREDICTION_SETTINGS,
    AlgorithmSpec,
    Learner,
    ValueLearner,
)
from rltui.algorithms.parts.explain import Names, by_action_line, change_lines, target_lines
from rltui.algorithms.parts.exploration import make_policy_among
from rltui.algorithms.parts.records import Transition
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import constant_step_size
from rltui.algorithms.parts.values import ActionValues, make_action_values, make_values
from rltui.arrays import Floats, Ints, Rng
from rltui.formatting import number
from rltui.jit import compiled


@compiled
class Sarsa(ValueLearner):
    """Sarsa: on-policy TD control. Sutton & Barto, section 6.4.

    With state values and a fixed policy, the same rule is TD(0) prediction, section 6.1.
    """

    def needs_next_action(self) -> bool:
        return self.q.by_action()

    def learn(self, t: Transition, rng: Rng) -> float:
        next_value = 0.0 if t.terminated else self.q.value(t.next_state, t.next_action)
        delta = self.q.td_error(t.state, t.action, t.reward, self.gamma, next_value)
        self.q.update(t.state, t.action, delta)
        return delta

    def explain(self, t: Transition, names: Names) -> list[str]:
        return self.q.td_lines(t, self.q.next_symbol(t, names))


TD0 = AlgorithmSpec(
    name="td0",
    title="TD(0)",
    family="Prediction",
    rule="V(s) ← V(s) + α[r + γ·V(s′) - V(s)]",
    purpose="Learns a policy's values at every step, by bootstrapping from the next state.",
    source="Sutton & Barto, section 6.1",
    settings=(*PREDICTION_SETTINGS, "offline"),
    build=Sarsa.build,
    linear=True,
    aim="policy",
    rival="mc-prediction",
    updates="each step",
)
SARSA = AlgorithmSpec(
    name="sarsa",
    title="Sarsa",
    family="TD control",
    rule="Q(s,a) ← Q(s,a) + α[r + γ·Q(s′,a′) - Q(s,a)]",
    purpose="On-policy: learns the value of the policy that it follows, exploration included.",
    source="Sutton & Barto, section 6.4",
    settings=(*CONTROL_SETTINGS, "offline", *OBSERVATION_SETTINGS),
    build=Sarsa.build,
    linear=True,
    continuous_defaults={"alpha": 0.3},
    aim="on-policy",
    updates="each step",
)


@compiled
class QLearning(ValueLearner):
    """Q-learning: off-policy TD control. Sutton & Barto, section 6.5."""

    def learn(self, t: Transition, rng: Rng) -> float:
        next_value = 0.0 if t.terminated else self.q.max(t.next_state)
        delta = self.q.td_error(t.state, t.action, t.reward, self.gamma, next_value)
        self.q.update(t.state, t.action, delta)
        return delta

    def explain(self, t: Transition, names: Names) -> list[str]:
        return self.q.td_lines(t, "max Q(s′,·)")


Q_LEARNING = AlgorithmSpec(
    name="q-learning",
    title="Q-learning",
    family="TD control",
    rule="Q(s,a) ← Q(s,a) + α[r + γ·max Q(s′,·) - Q(s,a)]",
    purpose="Off-policy: learns the optimal values while it explores.",
    source="Sutton & Barto, section 6.5",
    settings=(*CONTROL_SETTINGS, "offline", *OBSERVATION_SETTINGS),
    build=QLearning.build,
    linear=True,
    continuous_defaults={"alpha": 0.3},
    rival="sarsa",
    updates="each step",
)


@compiled
class ExpectedSarsa(ValueLearner):
    """Expected Sarsa: the next value is the policy's mean. Sutton & Barto, section 6.6."""

    def learn(self, t: Transition, rng: Rng) -> float:
        next_value = (
            0.0 if t.terminated else self.policy.expected_value(self.q.row(t.next_state), t.next_state)
        )
        delta = self.q.td_error(t.state, t.action, t.reward, self.gamma, next_value)
        self.q.update(t.state, t.action, delta)
        return delta

    def explain(self, t: Transition, names: Names) -> list[str]:
        return self.q.td_lines(t, "Σ π(a|s′)·Q(s′,a)")


def _expected_sarsa(setup: Setup) -> Learner:
    policy = make_policy_among(setup, ("epsilon-greedy", "boltzmann", "ucb"), "each action's probability")
    return ExpectedSarsa.build(setup, policy=policy)


EXPECTED_SARSA = AlgorithmSpec(
    name="expected-sarsa",
    title="Expected Sarsa",
    family="TD control",
    rule="Q(s,a) ← Q(s,a) + α[r + γ·Σ π(a′|s′)·Q(s′,a′) - Q(s,a)]",
    purpose="Sarsa without the noise of sampling the next action.",
    source="Sutton & Barto, section 6.6",
    settings=(*CONTROL_SETTINGS, "offline", *OBSERVATION_SETTINGS),
    build=_expected_sarsa,
    linear=True,
    continuous_defaults={"alpha": 0.3},
    aim="on-policy",
    rival="sarsa",
    updates="each step",
)


@compiled
class DoubleQ(ValueLearner):
    """Double Q-learning. Sutton & Barto, section 6.7. It acts on `q`, the mean of Q1 and Q2."""

    pair: ActionValues  # Q1(s) is row 2s and Q2(s) is row 2s + 1, so that the coin needs no branch.
    choice: Ints  # Which table the latest step updated, from 1, and the action that it found best.

    def learn(self, t: Transition, rng: Rng) -> float:
        draw = 2 * rng.random()  # Its whole part is the coin, and its fraction breaks ties.
        this, other = int(draw), 1 - int(draw)
        best = self.pair.row(2 * t.next_state + this).argmax(draw - this)
        next_value = 0.0 if t.terminated else self.pair.value(2 * t.next_state + other, best)
        delta = self.pair.td_update(2 * t.state + this, t.action, t.reward, self.gamma, next_value)
        q1, q2 = self.pair.value(2 * t.state, t.action), self.pair.value(2 * t.state + 1, t.action)
        self.q.table[t.state, t.action] = (q1 + q2) / 2
        self.choice[0], self.choice[1] = 1 + this, best
        return delta

    def explain(self, t: Transition, names: Names) -> list[str]:
        update, (this, best) = self.pair.updates.last(), self.choice
        action = "" if t.terminated else names.action_names(t.next_state)[best]
        return [
            *target_lines(update, f"Q{3 - this}(s′,{action}), Q{this}'s best", t),
            *change_lines(update, f"Q{this}"),
            f"Q      = mean of Q1 and Q2 = {number(self.q.value(t.state, t.action))}",
        ]

    def start_from(self, values: Floats) -> None:
        self.q.table[:], self.pair.table[:] = values, values.repeat(2, axis=0)

    def inspect(self, state: int, names: Names) -> list[str]:
        rows = enumerate(self.pair.table[2 * state : 2 * state + 2], 1)
        own = [by_action_line(f"Q{which}", names, state, map(number, row)) for which, row in rows]
        return own + ValueLearner.inspect(self, state, names)


def _double_q(setup: Setup) -> Learner:
    n_actions, initial = setup.observer.n_actions.repeat(2), setup.settings["initial_value"]
    return DoubleQ.build(
        setup,
        q=make_values(setup, constant_step_size(0.0)),
        pair=make_action_values(setup, "q pair", n_actions, initial),
        choice=setup.state.array("double q choice", 2, np.int64),
    )


DOUBLE_Q = AlgorithmSpec(
    name="double-q",
    title="Double Q-learning",
    family="TD control",
    rule="Q1(s,a) ← Q1(s,a) + α[r + γ·Q2(s′,argmax Q1) - Q1(s,a)]",
    purpose="One table picks the action and the other values it, which avoids maximization bias.",
    source="Sutton & Barto, section 6.7",
    settings=(*CONTROL_SETTINGS, "offline", *OBSERVATION_SETTINGS),
    build=_double_q,
    binned=True,
)
