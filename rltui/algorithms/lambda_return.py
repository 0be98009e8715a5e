"""Methods that follow the λ-return itself: offline, and true online TD(λ) and Sarsa(λ)."""

from rltui.algorithms.base import (
    OBSERVATION_SETTINGS,
    PREDICTION_SETTINGS,
    AlgorithmSpec,
    Learner,
)
from rltui.algorithms.monte_carlo import EpisodeLearner
from rltui.algorithms.parts.explain import MOST_LINES, Names, minus, target_lines, target_sum
from rltui.algorithms.parts.exploration import EXPLORATION_SETTINGS
from rltui.algorithms.parts.linear import LinearValues, make_linear
from rltui.algorithms.parts.records import Transition, Update
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import constant_step_size
from rltui.algorithms.parts.traces import FeatureTraces
from rltui.algorithms.parts.values import set_target
from rltui.algorithms.traces import TRACE_BUDGET, TraceLearner
from rltui.arrays import Rng, Struct
from rltui.formatting import compact, number
from rltui.jit import compiled


class _Mixture(Struct):
    """What follows a step's reward in its λ-return: (1 - λ)·value + λ·G."""

    lambda_: float
    value: float
    G: float


@compiled
class OfflineLambdaReturn(EpisodeLearner):
    """The offline λ-return algorithm. Sutton & Barto, section 12.1.

    Every target comes from the values as they were during the episode. The updates are then made in order.
    """

    lambda_: float
    mixture: _Mixture  # This and `first` are of the episode's first step, whose λ-return has most in it.
    first: Update

    def learn(self, t: Transition, rng: Rng) -> float:
        episode, mixture, largest = self.episode, self.mixture, 0.0
        episode.append(t)
        if not episode.ended():
            return 0.0
        episode.status.tail = next_value = G = 0.0 if t.terminated else self.q.value(t.next_state, 0)
        for time in range(episode.length() - 1, -1, -1):
            step = episode.at(time)
            mixture.lambda_, mixture.value, mixture.G = self.lambda_, next_value, G
            following = (1 - self.lambda_) * next_value + self.lambda_ * G
            next_value = self.q.value(step.state, 0)
            set_target(self.first, step.state, step.action, step.reward, self.gamma, following, next_value)
            # Numbers near underflow are very slow to compute with.
            step.G = G = 0.0 if abs(self.first.target) < 1e-290 else self.first.target
        for time in range(episode.length()):
            step = episode.at(time)
            largest = episode.count_update(
                largest, self.q.td_update(step.state, step.action, 0.0, 1.0, step.G)
            )
            if time == 0:
                made = self.q.updates.last()
                self.first.alpha, self.first.momentum, self.first.new = made.alpha, made.momentum, made.new
        return largest

    def is_valid(self) -> bool:
        return EpisodeLearner.is_valid(self) and self.first.state < len(self.q.n_actions)

    def explain(self, t: Transition, names: Names) -> list[str]:
        if not self.episode.ended():
            return self.episode.waiting_lines()
        first, (lambda_, value, G) = self.first, self.mixture.item()  # type: ignore[attr-defined]
        mix = f"{compact(1 - lambda_)} × {number(value)} + {compact(lambda_)} × {number(G)}"
        return [
            self.episode.ending_line(),
            f"the first, at {names.state_name(first.state)}:",
            "next   = (1-λ)·V(s′) + λ·(the next Gλ)",
            f"       = {mix} = {number(first.bootstrap)}",
            f"Gλ     = {target_sum(first)} = {number(first.target)}",
            *self.q.change_lines(first),
            *self.episode.tail_lines(t),
            *self.q.brief_lines(
                self.q.updates.latest(min(self.episode.status.updates - 1, MOST_LINES)), names
            ),
        ]


def _lambda_return(setup: Setup) -> Learner:
    return OfflineLambdaReturn.build(
        setup,
        lambda_=setup.settings["lambda"],
        mixture=setup.state.record("mixture", _Mixture.DTYPE),
        first=setup.state.record("first update", Update.DTYPE),
    )


LAMBDA_RETURN = AlgorithmSpec(
    name="lambda-return",
    title="Offline λ-return",
    family="Prediction",
    rule="V(s) ← V(s) + α[Gλ - V(s)], Gλ = r + γ·((1-λ)·V(s′) + λ·Gλ′)",
    purpose="Waits for the episode's end, then aims at a blend of all the n-step returns.",
    source="Sutton & Barto, section 12.1",
    settings=("lambda", *PREDICTION_SETTINGS),
    build=_lambda_return,
    linear=True,
    aim="policy",
    rival="td-lambda",
)


class _Drift(Struct):
    """How the value of a step's state and action has changed since the step before used it."""

    next_value: float  # The book's Q_old, for the step to come.
    before: float
    change: float


@compiled
class TrueOnline(TraceLearner):
    """True online Sarsa(λ), with dutch traces. Sutton & Barto, section 12.7.

    With state values and a fixed policy, the same rule is true online TD(λ), section 12.5.
    """

    q: LinearValues
    traces: FeatureTraces
    alpha: float  # Of a weight.
    drift: _Drift

    def learn(self, t: Transition, rng: Rng) -> float:
        q, traces, drift = self.q, self.traces, self.drift
        next_value = 0.0 if t.terminated else q.value(t.next_state, t.next_action)
        delta = q.td_error(t.state, t.action, t.reward, self.gamma, next_value)
        value = q.value(t.state, t.action)
        drift.before = drift.next_value if traces.status.unbroken else value
        drift.change, drift.next_value = value - drift.before, next_value
        traces.decay(self.gamma, self.lambda_)
        traces.add(t, 1 - self.alpha * traces.dot(t))
        q.add(t.state, q.column(t.action), -drift.change, 0.0)
        q.add_along(traces, delta + drift.change)
        return delta

    def explain(self, t: Transition, names: Names) -> list[str]:
        update, drift, symbol = self.q.updates.last(), self.drift, self.q.symbol
        delta, trace = update.target - update.old, self.traces.visited_trace()
        push = (delta + drift.change) * trace - drift.change
        moved = f"{number(update.old)} + {update.alpha:.4g} × {number(push)}"
        return [
            *target_lines(update, self.q.next_symbol(t, names), t),
            self.q.change_lines(update)[0],
            f"d      = {symbol} - {symbol} a step ago",
            f"       = {minus(update.old, drift.before)} = {number(drift.change, '+')}",
            f"e      ← γλ·e + (1 - αγλ·e·x)·x, here {number(trace)}",
            f"move   = (δ + d)·e - d = {number(push, '+')}",
            f"{symbol:<6} ← {moved} = {number(update.new)}",
            *self.q.weight_lines(t.state, t.action),
            *self._trace_lines(t, names),
        ]


def _true_online(setup: Setup) -> Learner:
    alpha = setup.settings["alpha"]
    q = make_linear(setup, "weights", setup.policy, constant_step_size(alpha))
    return TrueOnline.build(
        setup, q=q, alpha=alpha * q.scale, drift=setup.state.record("drift", _Drift.DTYPE)
    )


TRUE_ONLINE_TD = AlgorithmSpec(
    name="true-online-td",
    title="True online TD(λ)",
    family="Prediction",
    rule="w ← w + α·(δ + d)·e - α·d·x, where d is V(s)'s change since the last step",
    purpose="TD(λ) that follows the λ-return exactly at every step, and so allows larger step sizes.",
    source="Sutton & Barto, section 12.5",
    settings=("lambda", "policy", "alpha", "initial_value", "initial_table", "seed"),
    build=_true_online,
    linear=True,
    aim="policy",
    budget=TRACE_BUDGET,
    rival="td-lambda",
)
TRUE_ONLINE_SARSA = AlgorithmSpec(
    name="true-online-sarsa",
    title="True online Sarsa(λ)",
    family="TD control",
    rule="w ← w + α·(δ + d)·e - α·d·x, where d is Q(s,a)'s change since the last step",
    purpose="Sarsa(λ) that follows the λ-return exactly at every step.",
    source="Sutton & Barto, section 12.7",
    settings=(
        *("lambda", "alpha", *EXPLORATION_SETTINGS, "initial_value", "initial_table", "seed"),
        *OBSERVATION_SETTINGS,
    ),
    build=_true_online,
    linear=True,
    aim="on-policy",
    budget=TRACE_BUDGET,
    rival="sarsa-lambda",
)
