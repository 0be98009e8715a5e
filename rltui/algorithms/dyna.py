"""Planning with a learned model: Dyna-Q, Dyna-Q+, prioritized sweeping and certainty equivalence."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from rltui.algorithms.base import CONTROL_SETTINGS, AlgorithmSpec, Budget, Learner, ValueLearner
from rltui.algorithms.parts.equations import (
    MAX_LINES,
    error_equation,
    target_equation,
    target_sum,
)
from rltui.algorithms.parts.estimate import Overlay, max_overlay
from rltui.algorithms.parts.explanation import Equation, Explanation
from rltui.algorithms.parts.exploration import EXPLORATION_SETTINGS
from rltui.algorithms.parts.models import (
    CountModel,
    LastOutcomeModel,
    Outcome,
    PredecessorModel,
    SampleModel,
    make_count_model,
    make_predecessor_model,
    make_sample_model,
)
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.queue import PriorityQueue, make_queue
from rltui.algorithms.parts.records import Transition, Update
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.step_size import constant_step_size
from rltui.algorithms.parts.updates import Target
from rltui.algorithms.parts.values import make_values, set_target
from rltui.arrays import Floats, Ints, Rng
from rltui.errors import RltuiError
from rltui.formatting import compact, counted, number
from rltui.jit import compiled

_BUDGET = Budget(2000, 200_000, 10_000_000)
# A model that keeps only the last outcome needs bins so small that a step usually leaves one.
_FINE_BINS = 150


@compiled
class PlanningLearner(ValueLearner):
    """A learner that plans between real steps, and how it shows that."""

    model: LastOutcomeModel | CountModel
    planning_steps: int
    planned: Ints  # One number: how many updates the latest step planned.

    @classmethod
    def build(cls, setup: Setup, **fields: Any) -> Self:
        planned = setup.state.array("planned", 1, np.int64)
        return super().build(
            setup, planning_steps=setup.settings["planning_steps"], planned=planned, **fields
        )

    def next_value(self, outcome: Outcome | Transition) -> float:
        return 0.0 if outcome.terminated else self.q.max(outcome.next_state)

    def is_valid(self) -> bool:
        return self.model.is_valid()

    def assumes_determinism(self) -> bool:
        return isinstance(self.model, LastOutcomeModel)

    def inspect(self, state: int, names: Names) -> list[str]:
        return [*self.model.describe(state, names), *ValueLearner.inspect(self, state, names)]

    def target_of(self, t: Transition, update: Update, index: int, before: Self) -> Target:
        return self.model.target_of(update)

    def overlay(self, t: Transition) -> Overlay | None:
        updates = self.q.updates.latest(int(self.planned[0]))
        changes = abs(updates["new"] - updates["old"])
        strengths = 0.25 + 0.75 * changes / (changes.max(initial=0) or 1.0)
        return max_overlay("touched by planning", updates["state"], strengths)

    def explain(self, t: Transition, names: Names) -> Explanation:
        return [*self.q.td_lines(t, "max Q(s′,·)", ago=int(self.planned[0])), *self._planning_lines(names)]

    def _planning_lines(self, names: Names) -> list[str]:
        updates = self.q.updates.latest(int(self.planned[0]))
        changed = updates[updates["new"] != updates["old"]]
        heading = f"planning: {counted(len(updates), 'update')}, {len(changed):,} changed a value"
        return [heading, *self.q.brief_lines(changed[-MAX_LINES:], names)] if len(updates) else []


@compiled
class DynaQ(PlanningLearner):
    """Dyna-Q: Q-learning on each real step, then on steps from the model. Sutton & Barto, section 8.2."""

    model: SampleModel

    def learn(self, t: Transition, rng: Rng) -> float:
        delta = self.q.td_update(t.state, t.action, t.reward, self.gamma, self.next_value(t))
        self.model.update(t)
        for _ in range(self.planning_steps):
            state, action = self.model.sample(rng)
            outcome = self.model.predict(state, action)
            self.q.td_update(state, action, outcome.reward, self.gamma, self.next_value(outcome))
        self.planned[0] = self.planning_steps
        return delta


def _dyna_q(setup: Setup) -> Learner:
    return DynaQ.build(setup, model=make_sample_model(setup))


DYNA_Q = AlgorithmSpec(
    name="dyna-q",
    title="Dyna-Q",
    family="With a model",
    rule="Q-learning on the real step, then on n steps from the model",
    purpose="Gets more from each step by replaying remembered ones.",
    source="Sutton & Barto, section 8.2",
    settings=("planning_steps", *CONTROL_SETTINGS, "offline"),
    build=_dyna_q,
    budget=_BUDGET,
    binned=True,
    max_bins=_FINE_BINS,
)


@compiled
class DynaQPlus(PlanningLearner):
    """Dyna-Q+: planning adds κ√τ to an action not tried for τ steps. Sutton & Barto, section 8.3."""

    model: SampleModel
    kappa: float
    shown: Floats  # κ, τ and the bonus of the latest planned update.

    def learn(self, t: Transition, rng: Rng) -> float:
        delta = self.q.td_update(t.state, t.action, t.reward, self.gamma, self.next_value(t))
        self.model.update(t)
        for _ in range(self.planning_steps):
            state, action = self.model.sample_any_action(self.q.n_actions, rng)
            outcome = self.model.predict(state, action)
            tau = self.model.steps_since(outcome)
            bonus = self.kappa * math.sqrt(tau)
            self.q.td_update(state, action, outcome.reward + bonus, self.gamma, self.next_value(outcome))
            self.shown[0] = self.kappa
            self.shown[1] = tau
            self.shown[2] = bonus
        self.planned[0] = self.planning_steps
        return delta

    def explain(self, t: Transition, names: Names) -> Explanation:
        lines = PlanningLearner.explain(self, t, names)
        if self.planned[0]:
            kappa, tau, bonus = self.shown
            product = f"{compact(kappa)} × √{tau:.0f}"
            lines.append(Equation("the last one's bonus: κ√τ", bonus, arithmetic=product))
        return lines

    def target_of(self, t: Transition, update: Update, index: int, before: Self) -> Target:
        return replace(self.model.target_of(update), is_sum=True)


def _dyna_q_plus(setup: Setup) -> Learner:
    shown = setup.state.array("bonus", 3)
    return DynaQPlus.build(setup, model=make_sample_model(setup), kappa=setup.settings["kappa"], shown=shown)


DYNA_Q_PLUS = AlgorithmSpec(
    name="dyna-q-plus",
    title="Dyna-Q+",
    family="With a model",
    rule="Dyna-Q, planning with the reward r + κ√τ",
    purpose="Goes back to what it has not tried for long, and so notices a changed world.",
    source="Sutton & Barto, section 8.3",
    settings=("planning_steps", "kappa", *CONTROL_SETTINGS),
    build=_dyna_q_plus,
    budget=_BUDGET,
    rival="dyna-q",
    binned=True,
    max_bins=_FINE_BINS,
)


@compiled
class PrioritizedSweeping(PlanningLearner):
    """Prioritized sweeping: planning backwards from what has changed. Sutton & Barto, section 8.4."""

    model: PredecessorModel
    queue: PriorityQueue
    min_priority: float
    queued: Update  # The real step's update, which is queued and not made.

    def learn(self, t: Transition, rng: Rng) -> float:
        q = self.q
        model = self.model
        model.update(t)
        old = q.value(t.state, t.action)
        delta = set_target(self.queued, t.state, t.action, t.reward, self.gamma, self.next_value(t), old)
        self._enqueue(model.pair(t.state, t.action), delta)
        planned = 0
        while planned < self.planning_steps and self.queue.size() > 0:
            state, action = model.split(self.queue.pop())
            outcome = model.predict(state, action)
            q.td_update(state, action, outcome.reward, self.gamma, self.next_value(outcome))
            self._enqueue_predecessors(state)
            planned += 1
        self.planned[0] = planned
        return delta

    def update_count(self, steps: int, recorded: int) -> int:
        """A real step counts as one, as in Dyna-Q: its target is worked out, though only for a priority."""
        return steps + recorded

    def _enqueue_predecessors(self, next_state: int) -> None:
        best = self.q.max(next_state)
        pair = self.model.first_predecessor(next_state)
        while pair >= 0:
            state, action = self.model.split(pair)
            outcome = self.model.predict(state, action)
            target = outcome.reward + (0.0 if outcome.terminated else self.gamma * best)
            self._enqueue(pair, target - self.q.value(state, action))
            pair = self.model.next_predecessor(pair)

    def _enqueue(self, pair: int, delta: float) -> None:
        if abs(delta) > self.min_priority:
            self.queue.push(pair, abs(delta))

    def is_valid(self) -> bool:
        return self.model.is_valid() and self.queue.is_valid()

    def explain(self, t: Transition, names: Names) -> Explanation:
        priority = f"priority |δ| = {number(abs(self.queued.target - self.queued.old))}"
        return [
            target_equation(self.queued, "max Q(s′,·)", t),
            error_equation(self.queued.target, self.queued.old),
            f"{priority}; {self.queue.size():,} still queued",
            *(self._planning_lines(names) or ["nothing to plan"]),
        ]


def _prioritized_sweeping(setup: Setup) -> Learner:
    if setup.settings["planning_steps"] == 0:
        raise RltuiError("prioritized sweeping learns only by planning: planning-steps must be at least 1")
    return PrioritizedSweeping.build(
        setup,
        model=make_predecessor_model(setup),
        queue=make_queue(setup.state, math.prod(setup.table_shape)),
        min_priority=setup.settings["min_priority"],
        queued=setup.state.record("queued update", Update.DTYPE),
    )


PRIORITIZED_SWEEPING = AlgorithmSpec(
    name="prioritized-sweeping",
    title="Prioritized sweeping",
    family="With a model",
    rule="update the largest |δ| first, then queue what leads to it",
    purpose="Plans backwards from where something has changed, instead of at random.",
    source="Sutton & Barto, section 8.4",
    settings=("planning_steps", "min_priority", *CONTROL_SETTINGS, "offline"),
    build=_prioritized_sweeping,
    # An updated pair leaves the queue, so after a small step most of its error is never passed on.
    defaults={"alpha": 0.5},
    budget=Budget(1000, 100_000, 3_000_000),
    rival="dyna-q",
    binned=True,
    max_bins=_FINE_BINS,
)


@compiled
class CertaintyEquivalence(PlanningLearner):
    """Value iteration on the maximum-likelihood model, a few backups a step. Sutton & Barto, section 8.5."""

    model: CountModel

    def learn(self, t: Transition, rng: Rng) -> float:
        self.model.update(t)
        delta = self._expected_update(t.state, t.action)
        for _ in range(self.planning_steps):
            self._expected_update(*self.model.next_pair())
        self.planned[0] = self.planning_steps
        return delta

    def _expected_update(self, state: int, action: int) -> float:
        next_value = self.model.expected_max(self.q, state, action)
        return self.q.td_update(state, action, self.model.mean_reward(state, action), self.gamma, next_value)

    def explain(self, t: Transition, names: Names) -> Explanation:
        update = self.q.updates.latest(int(self.planned[0]) + 1)[0]
        formula = "mean r + γ·Σ p(s′)·max Q(s′,·)"
        return [
            f"model: {self.model.frequencies(t.state, t.action, names)}",
            Equation("Q", update.new, formula=formula, arithmetic=target_sum(update), assigns=True),
            f"δ      = {number(update.target - update.old, '+')}, from {number(update.old)}",
            *self._planning_lines(names),
        ]


def _model_based(setup: Setup) -> Learner:
    q = make_values(setup, constant_step_size(1.0))
    return CertaintyEquivalence.build(setup, q=q, model=make_count_model(setup, q.shape()))


MODEL_BASED = AlgorithmSpec(
    name="model-based",
    title="Model-based",
    family="With a model",
    rule="Q(s,a) ← mean r + γ·Σ p(s′|s,a)·max Q(s′,·), p from counts",
    purpose="Estimates the world's probabilities from counts, and solves that world as it goes.",
    source="Sutton & Barto, section 8.5",
    settings=("planning_steps", *EXPLORATION_SETTINGS, "initial_value", "seed", "offline"),
    build=_model_based,
    budget=_BUDGET,
    binned=True,
)
