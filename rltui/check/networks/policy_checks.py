"""Mistakes in a policy gradient, each named only if its own formula gives the script's numbers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from rltui.arrays import Floats
from rltui.check.episodes import share
from rltui.check.findings import Finding, finding
from rltui.check.network_record import floats
from rltui.check.networks.advantage_fit import (
    CENTRED,
    ENTROPY,
    PLAIN,
    REWARDS,
    SHAPED,
    VALUES,
    Fit,
    Observations,
)
from rltui.check.networks.estimators import NEXT, OWN, Cut, Ending
from rltui.check.networks.policy_rule import PolicyRule
from rltui.check.networks.source import LossSource
from rltui.check.record import Array
from rltui.check.recorder.loss_graph import NO_ERROR
from rltui.check.source import Place
from rltui.formatting import four_figures

FEWEST_UPDATES = 2
FEWEST_ROWS = 100
_MASK = "Multiply the next value, and what is carried from the next step, by (1 − terminated)."
_MISTAKES = {
    "bootstraps-terminal": ("The next value is added even when the episode has terminated.", _MASK),
    "returns-cross-episodes": ("The sum runs on past the end of an episode, into the next one.", _MASK),
    "inverted-mask": (
        "The mask is the wrong way round: the sum goes on only at the end of an episode.",
        _MASK,
    ),
    "wrong-next-state": (
        "The value of the step's own state stands in place of the next state's.",
        "Use V(s′).",
    ),
    "wrong-returns": (
        "The returns are in the wrong order: a step is credited with rewards that came before it.",
        "Add them up from the last step to the first, and then put them back in the order of the steps.",
    ),
}


class PolicyChecks:
    def __init__(self, rule: PolicyRule) -> None:
        self._rule = rule
        self._heads = rule.heads
        self._experience = rule.experience
        self.source = LossSource(rule.experience.record, rule.updates[0].losses[0].site)

    def findings(self) -> Iterator[Finding]:
        rule = self._rule
        if rule.fit is None:
            yield from self._no_gradient()
            return
        found = list(self._estimate(rule.fit, self.source))
        yield from found
        if rule.critic_fit:
            source = LossSource(self._experience.record, rule.critic_updates[0].losses[-1].site)
            codes = {each.code for each in found}
            yield from (each for each in self._estimate(rule.critic_fit, source) if each.code not in codes)
        if all(each.code != "wrong-sign" for each in found):  # That turns the clipping round too.
            yield from self._ratio()
        yield from self._advantage_not_detached()

    def _finding(
        self,
        code: str,
        fit: Fit,
        used: Array,
        right: Array,
        place: Place,
        what: str,
        cure: str,
        harms: bool = True,
    ) -> Finding:
        """With the numbers of the row where `used` and `right` differ most."""
        observations = fit.observations
        row = int(np.nan_to_num(abs(used - right)).argmax())
        transition = observations.rollout.transition[observations.row[row]]
        noun = "advantage" if observations.has_values else "return"
        if observations.are_returns:
            noun = "critic's target"
        step = self._experience.step[transition]
        ending = ", which ended its episode," if self._experience.terminated[transition] else ""
        example = (
            f"The {noun} of step {step + 1:,}{ending} is {four_figures(used[row])}, "
            f"where it should be {four_figures(right[row])}."
        )
        return finding(code, harms, step, place, what, example, cure)

    def _estimate(self, fit: Fit, source: LossSource) -> Iterator[Finding]:
        """The first mistake that shows in the returns or the advantages."""
        for check in (
            self._wrong_estimator,
            self._wrong_terms,
            self._no_later_rewards,
            self._past_time_limit,
        ):
            if finding := check(fit, source):
                yield finding
                return
        yield from self._boundaries(fit, source)

    def _wrong_estimator(self, fit: Fit, source: LossSource) -> Finding | None:
        code = fit.estimator.code
        if not code:
            return None
        is_in_target = fit.lam == 0 or code in ("bootstraps-terminal", "wrong-next-state")
        place = source.discounting() if is_in_target else source.carrying()
        right = _total(fit.terms_of(fit.estimator.corrected()))
        return self._finding(code, fit, _total(fit.terms), right, place, *_MISTAKES[code])

    def _wrong_terms(self, fit: Fit, source: LossSource) -> Finding | None:
        """The rewards or the values have the wrong sign, or the rewards are missing."""
        rewards = fit.terms[:, REWARDS]
        values = fit.terms[:, VALUES]
        right = _total(fit.terms_of(fit.estimator.corrected()))
        reward_sign = fit.sign_of(REWARDS)
        value_sign = fit.sign_of(VALUES)
        if max(reward_sign, value_sign) <= 0 and min(reward_sign, value_sign) < 0:
            what = "The loss makes an action less likely when it turned out well."
            cure = "The loss is −log π(a|s)·A, with A = return − V(s), since an optimizer goes downhill."
            return self._finding("wrong-sign", fit, -right, right, source.policy_loss(), what, cure)
        if min(reward_sign, value_sign) < 0:
            what = f"The {'rewards' if reward_sign < 0 else 'values'} enter with the wrong sign."
            cure = "Use r + γ·V(s′) − V(s)."
            used = reward_sign * rewards + value_sign * values
            return self._finding("wrong-sign", fit, used, right, source.discounting(), what, cure)
        rewards_would_show = fit.columns == PLAIN or (fit.columns == CENTRED and rewards.std() > 1e-6)
        if not reward_sign and value_sign and rewards.any() and rewards_would_show:
            what = "The rewards are left out."
            cure = "Use r + γ·V(s′)."
            return self._finding("drops-reward", fit, values, right, source.discounting(), what, cure)
        return None

    def _no_later_rewards(self, fit: Fit, source: LossSource) -> Finding | None:
        if fit.gamma >= 0.01:
            return None
        right = _total(replace(fit, gamma=0.99).terms)
        what = "Each step is credited with its own reward alone. These numbers are for a γ of 0.99."
        cure = "Add up the later rewards: G = r + γ·G, from the last step to the first."
        return self._finding("wrong-returns", fit, _total(fit.terms), right, source.carrying(), what, cure)

    def _past_time_limit(self, fit: Fit, source: LossSource) -> Finding | None:
        if not self._crosses_time_limits(fit):
            return None
        right = _total(fit.terms_of(fit.estimator._replace(at_time_limit=Ending.STOPS)))
        what = "The sum runs on past the time limit, into the next episode."
        cure = "Start the sum afresh after every reset."
        # Where episodes also terminate, few of them come to the limit until the agent has learned.
        harms = not self._experience.terminated.any()
        code = "returns-cross-episodes"
        return self._finding(code, fit, _total(fit.terms), right, source.carrying(), what, cure, harms)

    def _crosses_time_limits(self, fit: Fit) -> bool:
        """Whether the numbers show that a sum is carried over a reset that follows the time limit."""
        _, is_carried = fit.estimator.at_time_limit.value
        resets = self._experience.last[fit.observations.rollout.transition] & ~fit.steps.is_cut
        return bool(is_carried and fit.lam > 0 and (resets & fit.steps.truncated).any())

    def _boundaries(self, fit: Fit, source: LossSource) -> Iterator[Finding]:
        observations = fit.observations
        steps = fit.steps
        used = _total(fit.terms)
        is_cut = steps.is_cut & ~steps.terminated & ~steps.truncated
        has_no_value = (steps.values[:, NEXT] == 0) | (fit.estimator.at_cut is Cut.STOPS)
        if (
            observations.has_values
            and share(observations.reaching(is_cut & has_no_value)) > 0.5
            and observations.rollout.is_cut.mean() > 1 / 64
        ):
            # The value of the last state stands in for that of the next, which the script never worked out.
            guessed = steps.values.copy()
            guessed[is_cut, NEXT] = guessed[is_cut, OWN]
            terms = fit.estimator._replace(at_cut=Cut.BOOTSTRAPS).terms(
                steps._replace(values=guessed), fit.gamma, fit.lam
            )
            right = (
                terms[observations.row, :2].sum(axis=1)
                + observations.are_returns * steps.values[observations.row, OWN]
            )
            what = "Each rollout is summed as if the episode ended with it, although most do not."
            yield self._finding(
                "wrong-returns",
                fit,
                used,
                right,
                source.carrying(),
                what,
                "Start the sum from V of the state after the last step.",
            )
        if (
            observations.has_values
            and steps.truncated.any()
            and fit.estimator.at_time_limit is Ending.STOPS
            and not observations.are_returns
        ):
            step = self._experience.step[observations.rollout.transition[steps.truncated].min()]
            what = f"The return stops at the time limit, as at step {step + 1:,}, and adds no next value."
            cure = "A time limit is not an ending: drop the next value only when terminated."
            yield finding("truncation-as-terminal", False, step, source.discounting(), what, cure)

    def _no_gradient(self) -> Iterator[Finding]:
        rule = self._rule
        updates = [rule.updates[position] for position in rule.sample]
        is_flat = all(abs(update.policy_rows.gradient).max() == 0 for update in updates)
        is_undecided = updates[0].policy_rows.policy.entropy.mean() > 0.1
        if (
            is_flat
            and is_undecided
            and len(updates) >= 5
            and not self._heads.state_values
            and self._experience.reward.all()
        ):
            yield finding(
                "wrong-returns",
                True,
                self._experience.step_at(updates[0].time),
                self.source.carrying(),
                f"Every action has a weight of 0, in all {len(updates):,} updates that were looked at,",
                "although every step was rewarded. Equal returns give that once they are standardised.",
                "Add up the later rewards: G = r + γ·G, from the last step to the first.",
            )

    def _ratio(self) -> Iterator[Finding]:
        rule = self._rule
        if rule.algorithm != "ppo":
            return
        if not rule.uses_ratio:
            update = max(
                (rule.updates[position] for position in rule.sample),
                key=lambda each: abs(each.policy_rows.ratio - 1).max(),
            )
            ratio = update.policy_rows.ratio[abs(update.policy_rows.ratio - 1).argmax()]
            yield finding(
                "ratio-always-one",
                True,
                self._experience.step_at(update.time),
                self.source.ratio(),
                "The old probabilities are worked out again with the new weights, so the ratio is always 1",
                f"and nothing is ever clipped. One action's ratio should have been {four_figures(ratio)}.",
                "Keep each action's log-probability from when it was taken.",
            )
        elif self.clipping is not None and share(self.clipping[0]) < 0.8 and share(self.clipping[1]) > 0.9:
            _, _, ratio, advantage = self.clipping
            row = int(np.flatnonzero(~self.clipping[0])[0])
            is_clipped = (ratio[row] > 1) == (advantage[row] > 0)
            yield finding(
                "wrong-clip",
                True,
                self._experience.step_at(rule.updates[0].time),
                self.source.policy_loss(),
                f"The wrong rows are clipped. One with the ratio {four_figures(ratio[row])} and a",
                "positive" if advantage[row] > 0 else "negative",
                "advantage has a gradient, where it should have none."
                if is_clipped
                else "advantage has no gradient, so it is never brought back.",
                "The loss is −min(ratio·A, clip(ratio)·A).",
            )

    @cached_property
    def clipping(self) -> tuple[Array, ...] | None:
        """For the rows whose ratio is outside the clip: whether each has the right gradient, whether it has
        either all of its gradient or none, its ratio and its advantage.
        """
        rule = self._rule
        fit = rule.fit
        if fit is None or not rule.uses_ratio:
            return None
        parts = []
        for index, batch in enumerate(fit.observations.batches):
            group = fit.observations.group[fit.observations.batch.searchsorted(index)]
            update = rule.updates[batch.update]
            whole = rule.policy_batch(batch.update, True, clipped_too=True)
            if whole is None or not fit.exact_groups[group] or len(batch.transition) == batch.size:
                continue
            weights = fit.weights[group]
            advantage = replace(fit, observations=Observations(self._experience, [whole])).terms @ weights
            rows = update.policy_rows
            order = np.argsort(rows.transition)
            ratio = rows.ratio[order[rows.transition[order].searchsorted(whole.transition)]]
            full = advantage[:, None] * whole.direction
            seen = whole.observed - weights[ENTROPY] * whole.entropy_slope
            size = abs(full).sum(axis=1)
            has_all = abs(seen - full).sum(axis=1) < 0.05 * size
            has_none = abs(seen).sum(axis=1) < 0.05 * size
            is_right = np.where((ratio > 1) == (advantage > 0), has_none, has_all)
            is_outside = (abs(ratio - 1) > update.clip + 1e-3) & (size > 0.01 * size.mean())
            parts.append([items[is_outside] for items in (is_right, has_all | has_none, ratio, advantage)])
        found = tuple(map(np.concatenate, zip(*parts, strict=True)))
        return found if parts and len(found[0]) >= 10 else None

    def _advantage_not_detached(self) -> Iterator[Finding]:
        for number, gradient in islice(self._critic_gradients_from_policy(), 1):
            yield finding(
                "advantage-not-detached",
                True,
                self._experience.step_at(self._experience.record.networks.losses[number].time),
                self.source.advantage(),
                "The policy's loss also trains the critic, as the advantage carries the critic's gradient.",
                f"In backward pass {number + 1:,}, one value was given a gradient of",
                f"{four_figures(gradient[abs(gradient).argmax()])},",
                "part of which only makes the advantages look larger.",
                "Use advantage.detach() in the policy's loss.",
            )

    def _critic_gradients_from_policy(self) -> Iterator[tuple[int, Array]]:
        """The numbers of the first losses that move a critic's values without a target, and the gradients."""
        networks = self._experience.record.networks
        for number in (number for update in self._rule.updates[:3] for number in update.numbers):
            loss = networks.losses[number]
            for use in loss.uses:
                layer = networks.calls[use.call].layer
                gradient = floats(loss.gradients.get(use.call, b""))
                is_moved = layer in self._heads.state_values and use.error == NO_ERROR and gradient.any()
                if is_moved and self._is_applied(number, layer):
                    yield number, gradient

    def _is_applied(self, number: int, layer: int) -> bool:
        """Whether the gradient that a loss gave a head was still there at the head's next optimizer step."""
        networks = self._experience.record.networks
        for loss, following in zip(networks.losses[number:], networks.losses[number + 1 :], strict=False):
            if any(
                layer in step.layers
                for step in networks.optimizer_steps[loss.optimizer_steps : following.optimizer_steps]
            ):
                return True
            if layer in following.heads and not following.heads[layer].held_gradient:
                return False
        return False

    def doubts(self) -> Iterator[str]:
        rule = self._rule
        fit = rule.fit
        if fit is None:
            yield "the policy's gradient, which no formula that rltui knows gives"
            return
        observations = fit.observations
        if (
            len({rule.updates[batch.update].time for batch in observations.batches}) < FEWEST_UPDATES
            or len(observations.row) < FEWEST_ROWS
        ):
            yield "the policy's gradient, as too few updates were seen"
        elif not (fit.sign_of(REWARDS) or fit.sign_of(VALUES)):
            yield "the returns, as all the steps of a batch had the same weight"
        elif self._experience.terminated.any() and not observations.has_ending.any():
            yield "the returns at the end of an episode, as too few were seen"
        elif not fit.terms[:, REWARDS].any() and fit.columns != SHAPED:
            yield "the use of the reward, as none was seen in a batch"
        if self._heads.state_values and rule.critic_fit is None:
            yield "the critic's targets, which no formula that rltui knows gives"
        if self.clipping is not None and share(self.clipping[0]) < 0.95:
            yield "the clipping, which follows no known rule"


def _total(terms: Floats) -> Floats:
    """Each sample's estimate: what its rewards and its values add up to."""
    return terms[:, REWARDS] + terms[:, VALUES]
