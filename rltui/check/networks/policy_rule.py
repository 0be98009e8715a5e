"""The rule of a policy-gradient script: the estimators that give its gradients and its critic's targets."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from rltui.check.networks.advantage_fit import (
    ENTROPY,
    PLAIN,
    REWARDS,
    SHAPED,
    VALUES,
    Batch,
    Fit,
    Observations,
    candidates,
    search,
)
from rltui.check.networks.experience import spread
from rltui.check.networks.heads import Heads
from rltui.check.networks.rollouts import PolicyUpdate, updates_of
from rltui.check.record import Array

SEARCHED_STEPS = 1500  # In the rollouts from which γ and λ are found.
CHECKED_STEPS = 20_000  # In those on which they are then tried.
MAX_UPDATES = 300
MAX_ROWS = 512  # Of one update.
MAX_OWN_REWARDS = 4  # Variables that are tried.
MARGIN = 1e-4  # A ratio that is so near the clip may have been rounded to either side of it.


class PolicyRule:
    def __init__(self, heads: Heads) -> None:
        self.heads = heads
        self.experience = heads.experience
        self.updates = updates_of(heads, heads.policies)
        self.critic_updates = updates_of(heads, heads.state_values)
        self.sample = self._sampled(self.updates, CHECKED_STEPS)
        self.clip = self.updates[0].clip if self.updates else np.nan
        self.uses_ratio = bool(np.isfinite(self.clip))  # Its gradients are multiplied by the ratio.
        self.fit: Fit | None = self._fit_policy() if self.updates and self.is_on_policy else None

    def _sampled(self, updates: list[PolicyUpdate], steps: int) -> list[int]:
        """Positions of updates that have about so many steps in all. Half hold the end of an episode."""
        if not updates:
            return []
        length = max(1, int(np.mean([update.time - update.since for update in updates])))
        count = min(max(steps // length // 2, 1 + (steps >= CHECKED_STEPS) * 3), MAX_UPDATES // 2)
        endings = np.concatenate([[0], np.cumsum(self.experience.terminated)])
        with_ending = [i for i, update in enumerate(updates) if endings[update.time] > endings[update.since]]
        # The very first has a critic that says nearly nothing.
        others = spread(range(len(updates)), count + 2)[1:-1] or [0]
        return sorted({*spread(with_ending, count), *others})

    @cached_property
    def is_on_policy(self) -> bool:
        """Whether most rows are from steps since the update before, and not from a replay buffer."""
        latest = [self.updates[position] for position in self.sample[-3:]]
        return any((update.policy_rows.transition >= update.since).mean() > 0.3 for update in latest)

    def usable(self, transitions: Array) -> Array:
        return np.asarray((transitions >= 0) & ~self.experience.is_reset[transitions])

    def policy_batch(
        self, position: int, uses_ratio: bool, clipped_too: bool = False, max_rows: int = MAX_ROWS
    ) -> Batch | None:
        update = self.updates[position]
        rows = update.policy_rows
        ratio = rows.ratio if uses_ratio else np.ones(len(rows.ratio))
        is_kept = self.usable(rows.transition)
        if not clipped_too:
            is_kept &= ~(abs(ratio - 1) > update.clip - MARGIN)
        kept = np.array(spread(np.flatnonzero(is_kept).tolist(), max_rows), int)
        if not len(kept) or not rows.gradient.any():
            return None
        direction = -ratio[kept, None] * rows.policy.score[kept]
        rollout = update.rollout(rows.transition)
        slope = -rows.policy.entropy_slope[kept]
        return Batch(
            rollout, rows.transition[kept], rows.gradient[kept], direction, slope, len(ratio), position
        )

    def _observed(self, positions: list[int], uses_ratio: bool) -> Observations | None:
        batches = [batch for position in positions if (batch := self.policy_batch(position, uses_ratio))]
        return Observations(self.experience, batches) if batches else None

    def _fit_policy(self) -> Fit | None:
        # The first update from a rollout has a ratio of 1, and the values with which it was collected.
        times = [update.time for update in self.updates]
        firsts = np.unique(times, return_index=True)[1].tolist()
        chosen = self._sampled([self.updates[first] for first in firsts], SEARCHED_STEPS)
        searched = self._observed([firsts[position] for position in chosen], self.uses_ratio)
        if searched is None:
            return None
        checked = {}
        fallback = None
        for estimator, columns in candidates(searched.has_values):
            if columns == SHAPED and fallback:
                break
            found = search(searched, estimator, columns)
            for uses_ratio in (self.uses_ratio, not self.uses_ratio) if found.is_exact else ():
                if uses_ratio not in checked:
                    checked[uses_ratio] = self._observed(self.sample, uses_ratio)
                fit = _tried_on(found, checked[uses_ratio] or searched)
                if fit and is_ascending(fit):
                    self.uses_ratio = uses_ratio
                    return fit
                if fit and not fallback and not estimator.code:
                    fallback = fit, uses_ratio
        if fallback:
            self.uses_ratio = fallback[1]
        return fallback[0] if fallback else None

    @cached_property
    def critic(self) -> Observations | None:
        batches = list(self._critic_batches())
        return Observations(self.experience, batches, are_returns=True) if batches else None

    def _critic_batches(self) -> Iterator[Batch]:
        for position in self._sampled(self.critic_updates, CHECKED_STEPS):
            update = self.critic_updates[position]
            rows = update.critic_rows
            kept = spread(np.flatnonzero(self.usable(rows.transition)).tolist(), MAX_ROWS) if rows else []
            if rows and kept:
                ones = np.ones((len(kept), 1))
                rollout = update.rollout(rows.transition)
                yield Batch(
                    rollout, rows.transition[kept], rows.target[kept, None], ones, 0 * ones, 1, position
                )

    @cached_property
    def critic_fit(self) -> Fit | None:
        """With the policy's γ. A critic's target may be the return, one step of it, or the policy's A + V."""
        if self.fit is None or self.critic is None:
            return None
        options = [(self.fit.estimator, self.fit.columns), *candidates(True)]
        for estimator, columns in options:
            for lam in dict.fromkeys((self.fit.lam, 0.0, 1.0)):
                fit = _tried_on(
                    Fit(self.critic, estimator, self.fit.gamma, lam, columns=max(columns, PLAIN + 1)),
                    self.critic,
                )
                if fit and (lam == 1 or fit.sign_of(VALUES) <= 0 or _is_one(fit.weights[:, VALUES])):
                    return fit
        return None

    @property
    def algorithm(self) -> str | None:
        if not self.updates or not self.is_on_policy:
            return None
        if np.isfinite(self.clip):
            return "ppo"
        return "actor-critic" if self.heads.state_values and not self._has_only_a_baseline else "reinforce"

    @property
    def _has_only_a_baseline(self) -> bool:
        """A critic that is never bootstrapped from goes by either name, so the script's own word decides."""
        text = " ".join(self.experience.record.sources.values())
        uses_whole_returns = self.fit is not None and self.fit.lam == 1
        says_so = re.search(r"reinforce\b|baseline\b", text, re.IGNORECASE)
        return bool(uses_whole_returns and says_so and not re.search("critic|a2c", text, re.IGNORECASE))

    @cached_property
    def entropy_weight(self) -> float | None:
        """Relative to the policy's own term, whether the loss is a sum over the rows or their mean."""
        fit = self.fit
        if fit is None:
            return None
        observations = fit.observations
        first = observations.batches[0]
        gaussian = -sum(loss.entropy_gradient for loss in self.updates[first.update].losses)
        if not gaussian and replace(fit, left_out=ENTROPY).is_exact:
            return 0.0
        sizes = np.array([batch.size for batch in observations.batches])[observations.batch]
        weights = fit.weights[observations.group]
        scale = np.median(abs(weights[:, : VALUES + 1]).max(axis=1))
        is_mean = abs(np.log(scale * np.median(sizes))) < abs(np.log(scale)) or fit.columns > PLAIN
        if gaussian:
            return float(gaussian * first.size)
        return float(np.median(weights[:, ENTROPY] * (sizes if is_mean else 1)))


def read_rule(heads: Heads) -> PolicyRule:
    """With the environment's rewards if those fit, and otherwise with rewards of the script's own making."""
    rule = PolicyRule(heads)
    if rule.fit or rule.algorithm is None:
        return rule
    others = islice(heads.experience.with_own_rewards(), MAX_OWN_REWARDS)
    rules = (PolicyRule(Heads(experience)) for experience in others)
    return next((other for other in rules if other.fit), rule)


def _tried_on(found: Fit, observations: Observations) -> Fit | None:
    """The fit with the same γ and λ and the fewest columns, if it is exact."""
    fit = replace(found, observations=observations).best_variant()
    if not fit.is_exact:
        return None
    plain = replace(fit, columns=PLAIN)
    return plain if plain.is_exact else fit


def _is_one(weights: Array) -> bool:
    return bool(abs(np.median(weights[weights != 0]) - 1) < 1e-3)


def is_ascending(fit: Fit) -> bool:
    """Whether a higher reward or next value gives a higher estimate."""
    signs = (fit.sign_of(REWARDS), fit.sign_of(VALUES))
    return min(signs) >= 0 and max(signs) > 0
