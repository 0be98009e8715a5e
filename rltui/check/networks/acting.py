"""The actions that a script took, beside what its networks gave just before."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.special import softmax

from rltui.check.episodes import share
from rltui.check.findings import Finding, finding
from rltui.check.networks.experience import Experience, Outputs
from rltui.check.networks.heads import Heads
from rltui.check.networks.q_samples import SQUASHES, QForm
from rltui.check.networks.rollouts import PolicyUpdate, gaussian_parts
from rltui.check.record import Array
from rltui.check.recorder.networks import GAUSSIAN
from rltui.check.source import StepSource
from rltui.check.tables.acting_checks import FEWEST, RANDOM, ActionChoices, never_explores, picks_worst
from rltui.formatting import counted, four_figures

_NOISE = re.compile("nois|dropout", re.IGNORECASE)  # A network may explore through either.
MAX_NUMBERS_SHOWN = 4
EPSILON_STEPS = 200  # At the start, from which the first ε is estimated.


def state_text(state: Array) -> str:
    numbers = [f"{number:.3g}" for number in state[:MAX_NUMBERS_SHOWN]]
    if len(state) > MAX_NUMBERS_SHOWN:
        numbers.append("…")
    return numbers[0] if len(numbers) == 1 else f"({', '.join(numbers)})"


class Acting:
    """For each transition, the last call of a head that was for no more states than are being played."""

    def __init__(self, heads: Heads) -> None:
        self.experience = experience = heads.experience
        self._heads = heads
        calls = experience.calls
        width = experience.action_count
        in_losses = {
            call
            for loss in experience.record.networks.losses
            for call in loss.gradients
            if calls[call].time == loss.time
        }

        def may_be_for_acting(number: int) -> bool:
            call = calls[number]
            is_for_actions = (
                call.width == width if width else call.layer not in (*heads.state_values, GAUSSIAN)
            )
            return (
                is_for_actions
                and call.rows <= experience.env_count
                and call.time < len(experience)
                and number not in in_losses
            )

        by_layer = defaultdict(list)
        for number in filter(may_be_for_acting, range(len(calls))):
            by_layer[calls[number].width].append(number)
        self.outputs = Outputs(experience, max(by_layer.values(), key=len, default=[]))
        outputs = self.outputs
        transition = outputs.time + np.arange(len(outputs)) - outputs.call.searchsorted(outputs.call)
        rows = np.flatnonzero(transition < len(experience))
        self.row = np.full(len(experience), -1)  # For each transition, whatever state the call was given.
        self.row[transition[rows]] = rows
        right = rows[experience.key[transition[rows]] == outputs.key[rows]]
        self.row[transition[right]] = right
        self.acted = np.unique(transition[right])  # The transitions whose own state a network was given.

    @cached_property
    def layers(self) -> set[int]:
        calls = np.unique(self.outputs.call[self.row[self.acted]])
        return {self.experience.calls[call].layer for call in calls}

    @cached_property
    def source(self) -> StepSource:
        site = int(np.bincount(self.experience.site).argmax())
        return StepSource(self.experience.record, self.experience.record.sites[site])

    def stale_state(self) -> Iterator[Finding]:
        experience = self.experience
        later = np.flatnonzero((self.row >= 0) & ~experience.first & (experience.before >= 0))
        given = self.outputs.key[self.row[later]]
        before = experience.before[later]
        has_moved = experience.key[later] != experience.key[before]
        stale = later[
            has_moved & (given != experience.key[later]) & np.isin(given, experience.key[experience.first])
        ]
        if len(stale) >= FEWEST and len(stale) > 0.9 * has_moved.sum():
            first = experience.state[experience.key == self.outputs.key[self.row[stale[0]]]][0]
            yield finding(
                "stale-state",
                bool(experience.record.networks.losses),  # Until then it may only be playing.
                experience.step[stale[0]],
                self.source.advance(),
                "The state never moves on:",
                f"{len(stale):,} actions were chosen for the first state of an episode.",
                f"At step {experience.step[stale[0]] + 1:,} the network was given {state_text(first)},",
                f"but the environment was in {state_text(experience.state[stale[0]])}.",
                "At the end of each step, set the state to the next state.",
            )


class GreedyActing:
    """The choices of a script that learns action values, at the steps that it learns from."""

    def __init__(self, acting: Acting, form: QForm, is_training: Array) -> None:
        self._acting = acting
        experience = acting.experience
        self._experience = experience
        self.training = np.flatnonzero(is_training & ~experience.is_reset)
        acted = np.intersect1d(acting.acted, self.training)
        values = acting.outputs.values[acting.row[acted]]
        if form.squash and not form.centre:  # It may make two values equal. A dueling head keeps their order.
            values = SQUASHES[form.squash](values).astype(np.float32)
        is_finite = np.isfinite(values).all(axis=1)
        self._acted = acted[is_finite]
        self.choices = ActionChoices(
            experience.step[self._acted], values[is_finite], experience.choice[self._acted]
        )
        # A step for which no network was called is a random one, and so counts as 1.
        self.randomness = np.ones(len(experience))
        self.randomness[self._acted] = ~self.choices.greedy / np.maximum(1 - self.choices.chance, 1e-9)

    @cached_property
    def epsilon(self) -> tuple[float, float] | None:
        """At the start, and in the last fifth."""
        if len(self.training) < 2 * EPSILON_STEPS:
            return None
        randomness = self.randomness[self.training]
        return float(randomness[:EPSILON_STEPS].mean()), float(randomness[len(randomness) * 4 // 5 :].mean())

    def findings(self) -> Iterator[Finding]:
        source = self._acting.source
        if worst := list(picks_worst(self.choices, source)):
            yield from worst
            return
        if self.epsilon is None:
            return
        randomness = self.randomness[self.training]
        learning = randomness[self.training >= self._experience.record.networks.losses[0].time]
        has_own_noise = any(map(_NOISE.search, self._experience.record.sources.values()))
        if len(learning) >= FEWEST and not (learning.any() or has_own_noise):
            yield from never_explores(
                self.choices.part(1 - len(learning) / len(self._acted), 1), source, True
            )
        late = self.epsilon[1]
        is_rising = late > randomness[: len(randomness) // 5].mean() + 0.1 or late > self.epsilon[0] + 0.3
        has_fallen = late < self.epsilon[0] - 0.1
        is_stuck = self._experience.record.finished or not (has_fallen or source.epsilon_may_change())
        if source.has_epsilon() and ((late > RANDOM and is_stuck) or (late > 0.5 and is_rising)):
            yield finding(
                "never-exploits",
                True,
                self._experience.step[self.training[-1]],
                source.exploration(),
                f"In the last fifth of the steps, {min(late, 1):.0%} of the actions were random.",
                f"At the start it was {min(self.epsilon[0], 1):.0%}.",
                "Explore only when a random number is below ε, and let ε fall to about 0.05.",
            )


def sampling_findings(acting: Acting, updates: list[PolicyUpdate], is_gaussian: bool) -> Iterator[Finding]:
    """A policy gradient is right only for actions that were drawn from the policy."""
    experience = acting.experience
    if is_gaussian:
        firsts = [update.policy_rows for update in updates if (update.policy_rows.ratio == 1).all()]
        mean, deviation, action = gaussian_parts(
            np.concatenate([rows.outputs for rows in firsts] or [np.zeros((0, 4))])
        )
        if len(mean) >= FEWEST and (abs(action - mean) < 1e-3 * deviation).all():
            what = f"All {len(mean):,} actions were the Gaussian's mean."
            yield _never_sampled(acting, int(firsts[0].transition.max()), what)
        return
    learned = np.intersect1d(
        np.concatenate([update.policy_rows.transition for update in updates]), acting.acted
    )
    probabilities = softmax(acting.outputs.values[acting.row[learned]], axis=1)
    if not len(learned):
        return
    choices = ActionChoices(experience.step[learned], probabilities, experience.choice[learned])
    expected = (1 - probabilities.max(axis=1)).sum()
    if expected > 30 and choices.greedy.all():
        yield _never_sampled(
            acting,
            learned[0],
            f"All {counted(len(learned), 'action')} that were looked at were the likeliest,",
            f"where sampling would have given about {expected:,.0f} others.",
            f"The first had a probability of {four_figures(probabilities[0].max())}.",
        )
    elif expected > 30 and share(choices.actions == probabilities.argmin(axis=1)) == 1:
        yield from picks_worst(choices, acting.source)


def _never_sampled(acting: Acting, transition: int, *what: str) -> Finding:
    cure = "Sample each action from the policy while it is being trained."
    return finding(
        "never-explores", True, acting.experience.step[transition], acting.source.greedy_choice(), *what, cure
    )


def training_steps(experience: Experience, learned: Array) -> Array:
    """For each transition, whether it was taken by a line whose steps were learned from."""
    learned = learned[learned >= 0]
    return np.asarray(np.isin(experience.site, experience.site[learned]))
