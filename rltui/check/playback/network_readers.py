"""Reading a script's values, batches and measures from the analysis of its networks."""

import math
from bisect import bisect_right
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from rltui.algorithms.parts.estimate import Estimate, greedy_estimate, softmax_estimate
from rltui.check.networks.advantage_fit import REWARDS, VALUES, Observations
from rltui.check.networks.analysis import NetworkAnalysis
from rltui.check.networks.q_samples import CENTRES, SQUASHES
from rltui.check.networks.rebuilt import RebuiltNetwork, Weights
from rltui.check.networks.rollouts import CriticRows, PolicyUpdate
from rltui.check.record import Array
from rltui.explain.network import NetworkMeasure

EPSILON_STEPS = 500  # From which ε is estimated.

Columns = dict[str, Array]  # Under "transition", and under the names of a `BatchRow`'s fields.


class ScriptNetwork:
    """For an algorithm that rltui does not know. The others add to it."""

    symbol = ""  # Of what it gives for each action.

    def __init__(self, analysis: NetworkAnalysis) -> None:
        self.analysis = analysis
        self.heads = analysis.heads
        self.experience = analysis.heads.experience
        self.networks = analysis.record.networks
        self.rebuilt = RebuiltNetwork(self.heads)

    def estimate(self, weights: Weights, observations: Array) -> Estimate | None:
        """None if the network cannot be rebuilt."""
        return None

    def shown_for(self, outputs: Array) -> Array | None:
        """The number for each action, given the outputs of the head that chooses them."""
        return None

    def batch(self, time: int) -> Columns:
        """That of the last gradient step of an update."""
        return {}

    def measures(self, time: int) -> dict[NetworkMeasure, float]:
        return {}

    def has_values(self) -> bool:
        return bool(self.heads.action_values or self.heads.state_values)

    def _head_outputs(self, heads: set[int], weights: Weights, observations: Array) -> Array | None:
        """Those of the latest of these heads that has weights, as a script may train several agents."""
        head = max(heads & weights.keys(), default=None)
        outputs = None if head is None else self.rebuilt.outputs(head, weights, observations)
        return outputs[-1] if outputs else None


class ScriptDqn(ScriptNetwork):
    symbol = "Q"

    def __init__(self, analysis: NetworkAnalysis) -> None:
        super().__init__(analysis)
        assert analysis.targets
        self._targets = analysis.targets
        self._form = analysis.targets.reader.form

    def estimate(self, weights: Weights, observations: Array) -> Estimate | None:
        q = self._head_outputs(set(self._targets.sampled.layer.tolist()), weights, observations)
        if q is None:
            return None
        if self._form.centre:
            values = self._head_outputs(self.heads.state_values, weights, observations)
            if values is None:
                return None
            q = values + q - CENTRES[self._form.centre](q)
        if self._form.squash:
            q = SQUASHES[self._form.squash](q)
        return greedy_estimate(q, np.full(len(q), q.shape[1]))

    def shown_for(self, outputs: Array) -> Array | None:
        return None if any(self._form) else outputs

    def batch(self, time: int) -> Columns:
        rows = self._targets.reader.samples(self.networks.losses_at(time)[-1], self._targets.n)
        if rows is None:
            return {}
        discounts = (self.analysis.gamma or 1.0) ** np.arange(self._targets.n)
        return {
            "transition": rows.transition,
            "reward": self._targets.rewards(rows) @ discounts,
            "prediction": rows.prediction,
            "target": rows.target,
        }

    def measures(self, time: int) -> dict[NetworkMeasure, float]:
        greedy = self.analysis.greedy
        assert greedy
        latest = greedy.training[: greedy.training.searchsorted(time)][-EPSILON_STEPS:]
        return {
            NetworkMeasure.LOSS: self.networks.losses[self.networks.losses_at(time)[-1]].value,
            NetworkMeasure.EPSILON: min(greedy.randomness[latest].mean(), 1) if len(latest) else math.nan,
        }


class ScriptPolicy(ScriptNetwork):
    symbol = "π"

    def __init__(self, analysis: NetworkAnalysis) -> None:
        super().__init__(analysis)
        assert analysis.rule
        self._rule = analysis.rule
        self._has_second_softmax = any(each.code == "double-softmax" for each in analysis.findings)

    def estimate(self, weights: Weights, observations: Array) -> Estimate | None:
        values = self._head_outputs(self.heads.state_values, weights, observations)
        logits = self._head_outputs(self.heads.policies, weights, observations)
        if self.heads.state_values and values is None:
            return None
        if logits is None:  # Of a Gaussian, only the values are shown.
            is_shown = values is not None and not self.experience.action_count
            return Estimate(values[:, 0], np.ones_like(values)) if values is not None and is_shown else None
        preferences = greedy_estimate(self._logits(logits), np.full(len(logits), logits.shape[1]))
        return softmax_estimate(np.zeros(len(logits)) if values is None else values[:, 0], preferences)

    def shown_for(self, outputs: Array) -> Array | None:
        return softmax(self._logits(outputs), axis=-1) if self.experience.action_count else None

    def _logits(self, outputs: Array) -> Array:
        return np.asarray(softmax(outputs, axis=-1)) if self._has_second_softmax else outputs

    def batch(self, time: int) -> Columns:
        position = _last_by(self._rule.updates, time)
        critic = self._critic_rows(time)
        if position is None:
            return {}
        update = self._rule.updates[position]
        rows = update.policy_rows
        columns = {"transition": rows.transition, "advantage": self._advantages(position)}
        if critic is not None:
            columns["prediction"] = _for_transitions(rows.transition, critic.transition, critic.prediction)
            columns["target"] = _for_transitions(rows.transition, critic.transition, critic.target)
        if self._rule.algorithm == "ppo":
            ratio = rows.ratio if self._rule.uses_ratio else np.ones(len(rows.ratio))
            columns["ratio"] = ratio
            columns["clipped"] = self._is_clipped(update, ratio)
        return columns

    def _is_clipped(self, update: PolicyUpdate, ratio: Array) -> Array:
        """Whether each row is outside the clip, and has lost the gradient of its action."""
        rows = update.policy_rows
        pushes = abs((rows.gradient * rows.policy.score).sum(axis=1)) / (rows.policy.score**2).sum(axis=1)
        return np.asarray((abs(ratio - 1) > update.clip) & (pushes < 0.05 * np.nanmean(pushes)))

    def _advantages(self, position: int) -> Array:
        """By the script's own formula, before it scales or centres them. NaN if that is not known."""
        transitions = self._rule.updates[position].policy_rows.transition
        batch = self._rule.policy_batch(
            position, uses_ratio=False, clipped_too=True, max_rows=len(transitions)
        )
        if self._rule.fit is None or batch is None:
            return np.full(len(transitions), np.nan)
        terms = replace(self._rule.fit, observations=Observations(self.experience, [batch])).terms
        return _for_transitions(transitions, batch.transition, terms[:, REWARDS] + terms[:, VALUES])

    def _critic_rows(self, time: int) -> CriticRows | None:
        position = _last_by(self._rule.critic_updates, time)
        return None if position is None else self._rule.critic_updates[position].critic_rows

    def measures(self, time: int) -> dict[NetworkMeasure, float]:
        measures = {}
        if critic := self._critic_rows(time):
            measures[NetworkMeasure.LOSS] = float(np.mean((critic.target - critic.prediction) ** 2))
        position = _last_by(self._rule.updates, time)
        if position is None:
            return measures
        update = self._rule.updates[position]
        ratio = update.policy_rows.ratio
        measures[NetworkMeasure.ENTROPY] = float(update.policy_rows.policy.entropy.mean())
        if self._rule.algorithm == "ppo":
            measures[NetworkMeasure.KL] = float(np.mean(ratio - 1 - np.log(ratio)))
            measures[NetworkMeasure.CLIPPED] = float(self._is_clipped(update, ratio).mean())
        return measures


def _last_by(updates: list[PolicyUpdate], time: int) -> int | None:
    """The position of the last one that was made at this time or before."""
    count = bisect_right(updates, time, key=lambda update: update.time)
    return count - 1 if count else None


def _for_transitions(wanted: Array, known: Array, numbers: Array) -> Array:
    found = dict(zip(known[known >= 0].tolist(), numbers[known >= 0].tolist(), strict=True))
    return np.array([found.get(transition, math.nan) for transition in wanted.tolist()])


def network_of(analysis: NetworkAnalysis) -> ScriptNetwork:
    if analysis.targets:
        return ScriptDqn(analysis)
    return ScriptPolicy(analysis) if analysis.rule and analysis.rule.algorithm else ScriptNetwork(analysis)
