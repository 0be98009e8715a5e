"""Mistakes in a DQN's targets, each named only if its own formula gives the script's numbers."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from rltui.check.episodes import share
from rltui.check.findings import Finding, finding
from rltui.check.networks.heads import Heads
from rltui.check.networks.loss_checks import squash_place
from rltui.check.networks.q_samples import QSamples
from rltui.check.networks.q_targets import MOST, NEXT_VALUES, Line, NextValue, QTargets, fit_line, tolerances
from rltui.check.networks.source import LossSource
from rltui.check.record import Array
from rltui.check.source import Place
from rltui.formatting import four_figures

FEWEST_ENDINGS = 10  # Rows.
RANGES = {"Softmax": (0, 1), "Sigmoid": (0, 1), "Tanh": (-1, 1), "Relu": (0, np.inf)}
_MISTAKES = {
    "wrong-next-state": (
        "is not built from the row's own next state",
        "Give the target network the next states, and take the max of each row.",
    ),
    "argmax-for-max": ("adds the number of the best action, and not its value", "Take max(dim=1).values."),
    "max-of-same-action": (
        "uses the next value of the action that was just taken",
        "Take the max over the next actions.",
    ),
    "min-for-max": ("uses the worst of the next values", "Take the max over the next actions."),
}


class DqnChecks:
    def __init__(self, heads: Heads, targets: QTargets) -> None:
        self._heads = heads
        self._targets = targets
        self._experience = heads.experience
        self._losses = heads.experience.record.networks.losses
        self.source = LossSource(self._experience.record, self._losses[targets.sampled.loss[0]].site)
        self.next_value, self.line = targets.next_value, targets.line
        self.is_inverted = False
        if abs(self.line.slope) < 1e-3 or not self.line.is_exact:
            self._try_inverted()

    def _try_inverted(self) -> None:
        targets = self._targets
        endings = max(targets.terminal, targets.truncated, key=len)
        next_value, line = targets.best_line(endings, FEWEST_ENDINGS)
        if self._is_reward_alone(targets.inner) and line.is_exact and line.slope > 1e-3:
            self.is_inverted = True
            self.next_value, self.line = next_value, line

    def _is_reward_alone(self, rows: QSamples) -> bool:
        return fit_line(rows, self._targets.rewards(rows), None, FEWEST_ENDINGS).is_exact

    @cached_property
    def gamma(self) -> float | None:
        if not self.line.is_exact:
            return None
        slope = abs(self.line.slope)
        return round(slope if self._discounts_once else slope ** (1 / self._targets.n), 5)

    @cached_property
    def _discounts_once(self) -> bool:
        """Whether an n-step target multiplies the next value by γ, and not by γⁿ."""
        rows = self._targets.inner
        summed = self._targets.rewards(rows) @ self.line.slope ** np.arange(self._targets.n)
        return (
            self._targets.n > 1
            and self._equal(rows, self._rewards_used(rows), summed)
            and self.line.slope < 0.9999
        )

    def _equal(self, rows: QSamples, left: Array, right: Array | float) -> bool:
        return share(abs(left - right) <= 20 * tolerances(rows)) >= MOST

    def _rewards_used(self, rows: QSamples) -> Array:
        """What is left of each target without its next value."""
        return np.asarray(rows.target - self.line.slope * self.next_value.of(rows))

    def _rewards_given(self, rows: QSamples) -> Array:
        return np.asarray(self._targets.rewards(rows) @ (self.gamma or 1.0) ** np.arange(self._targets.n))

    @cached_property
    def changes_rewards(self) -> bool:
        rows = self._targets.inner
        terminal = self._targets.terminal
        is_same = self._equal(rows, self._rewards_used(rows), self._rewards_given(rows))
        return not is_same or (
            self.stops_at_end and not self._equal(terminal, terminal.target, self._rewards_given(terminal))
        )

    @cached_property
    def stops_at_end(self) -> bool:
        return self._is_reward_alone(self._targets.terminal)

    @cached_property
    def _bootstraps_at_end(self) -> bool:
        rows = self._targets.terminal
        line = fit_line(rows, self._targets.rewards(rows), self.next_value.of(rows), FEWEST_ENDINGS)
        return line.is_exact and abs(line.slope - self.line.slope) < 1e-3

    def _right_targets(self, rows: QSamples) -> Array:
        """With the script's own γ, and with its own rewards where those are shown to be deliberate."""
        right: NextValue = self.next_value
        if right.code:
            right = NEXT_VALUES[int(right.is_double)]
        next_value = np.where(self._experience.terminated[rows.end], 0.0, right.of(rows))
        return np.asarray(self._rewards_given(rows) + (self.gamma or 0.0) ** self._targets.n * next_value)

    def _finding(
        self, code: str, rows: QSamples, place: Place, what: str, cure: str, harms: bool = True
    ) -> Finding:
        """With the numbers of a row that shows the mistake well."""
        right = self._right_targets(rows)
        gaps = np.nan_to_num(abs(right - rows.target) / (abs(right) + abs(rows.target) + 1))
        row = int(np.flatnonzero(gaps >= 0.5 * gaps.max())[0])
        transition = rows.transition[row]
        is_terminal = self._experience.terminated[rows.end[row]]
        ending = ", which ended its episode," if is_terminal else ""
        example = (
            f"Step {self._experience.step[transition] + 1:,}{ending} had a reward of "
            f"{four_figures(self._experience.reward[transition])} and was given the target "
            f"{four_figures(rows.target[row])}"
        )
        if np.isfinite(right[row]) and gaps[row] > 0:
            example += f", where it should have {four_figures(right[row])}"
        return finding(
            code,
            harms,
            self._experience.step_at(self._losses[rows.loss[row]].time),
            place,
            what,
            f"{example}.",
            cure,
        )

    def findings(self) -> Iterator[Finding]:
        yield from self._bounded_values()
        if not self.line.is_exact:
            return
        inner = self._targets.inner
        place = self.source.discounting()
        if self.is_inverted:
            what = "The mask is the wrong way round: the next value is added only at the end of an episode."
            yield self._finding(
                "inverted-mask", inner, place, what, "Multiply the next value by (1 − terminated)."
            )
            return
        # With a slope of 0, any next value fits.
        if (code := self.next_value.code) and abs(self.line.slope) > 1e-3:
            how, cure = _MISTAKES[code]
            yield self._finding(
                code,
                inner,
                self.source.next_value(),
                f"The target {how}: it uses {self.next_value.text}.",
                cure,
            )
        yield from self._discount(inner, place)
        yield from self._rewards(inner, place)
        yield from self._endings(place)
        yield from self._direction()

    def _discount(self, inner: QSamples, place: Place) -> Iterator[Finding]:
        line: Line = self.line
        if line.slope < -1e-3:
            what = f"The target takes away {four_figures(-line.slope)} times the next value."
            yield self._finding("wrong-sign", inner, place, what, "The target is r + γ·max Q(s′,·).")
        elif not 1e-3 < line.slope < 1 + 1e-4:
            what = f"The target multiplies the next value by {four_figures(round(line.slope, 4))}."
            yield self._finding(
                "other", inner, place, what, "Multiply it by a γ between 0 and 1, such as 0.99."
            )
        elif self._discounts_once:
            what = f"The target sums {self._targets.n} rewards, but discounts the value after them only once."
            yield self._finding(
                "wrong-returns", inner, place, what, f"Multiply that value by γ ** {self._targets.n}."
            )

    def _rewards(self, inner: QSamples, place: Place) -> Iterator[Finding]:
        terminal = self._targets.terminal
        rows = QSamples.joined([inner, terminal])
        used = np.concatenate(
            [
                self._rewards_used(inner),
                terminal.target if self.stops_at_end else self._rewards_used(terminal),
            ]
        )
        given = self._rewards_given(rows)
        paid = given != 0
        if paid.sum() < FEWEST_ENDINGS:
            return
        # A script may pay only at the end of an episode, in place of the environment's rewards.
        pays_at_end = len(terminal) and not self._equal(terminal, used[len(inner) :], 0.0)
        if self._equal(rows.subset(paid), used[paid], 0.0) and not pays_at_end:
            yield self._finding(
                "drops-reward",
                rows.subset(paid),
                place,
                "The target leaves the reward out.",
                "The target is r + γ·max Q(s′,·).",
            )
        elif self._equal(rows.subset(paid), used[paid], -given[paid]):
            yield self._finding(
                "wrong-sign",
                rows.subset(paid),
                place,
                "The target takes the reward away.",
                "The target is r + γ·max Q(s′,·).",
            )

    def _endings(self, place: Place) -> Iterator[Finding]:
        if self._bootstraps_at_end:
            what = "The target adds the next value even when the episode has terminated."
            cure = "Multiply the next value by (1 − terminated)."
            yield self._finding("bootstraps-terminal", self._targets.terminal, place, what, cure)
        truncated = self._targets.truncated
        if self._is_reward_alone(truncated) and not self._equal(
            truncated, truncated.target, self._right_targets(truncated)
        ):
            what = "The target is r alone at the time limit."
            cure = "A time limit is not an ending: drop the next value only when terminated."
            yield self._finding("truncation-as-terminal", truncated, place, what, cure, harms=False)

    def _direction(self) -> Iterator[Finding]:
        rows = self._targets.inner
        pushed = rows.gradient * (rows.prediction - rows.target)
        if share(pushed[pushed != 0] < 0) >= MOST:
            what = "The loss pushes each prediction away from its target."
            yield self._finding(
                "wrong-sign", rows, self.source.loss(), what, "Minimise the error, and not its negative."
            )

    def _bounded_values(self) -> Iterator[Finding]:
        name = self._targets.reader.form.squash
        if name is None:
            return
        low, high = RANGES[name]
        rows = self._targets.sampled
        outside = (rows.target < low - 1e-3) | (rows.target > high + 1e-3)
        if share(outside) > 0.02:
            use, loss = next(
                (use, loss)
                for layer, use, loss in self._heads.uses
                if use.squashes and use.squashes[0].name == name
            )
            row = int(outside.argmax())
            yield finding(
                "bounded-values",
                True,
                self._experience.step_at(self._losses[rows.loss[row]].time),
                squash_place(self._heads, loss, use.squashes[0]),
                f"The action values go through a {name.lower()}, which keeps them",
                "above 0." if high == np.inf else f"between {low} and {high}.",
                f"But {share(outside):.0%} of the targets are outside that range:",
                f"one prediction is {four_figures(rows.prediction[row])},",
                f"and its target is {four_figures(rows.target[row])}.",
                "End the network with a plain linear layer.",
            )

    def doubts(self) -> Iterator[str]:
        targets = self._targets
        if share(targets.sampled.transition == -1) > 0.1:
            yield "the updates, as the states in their batches are not those of the steps"
        elif not self.line.is_exact:
            yield "the targets, which no formula that rltui knows gives"
        elif share(targets.inner.action == self._experience.choice[targets.inner.transition]) < MOST:
            yield "the updates, as the values that they train are not those of the actions taken"
        elif self._experience.terminated.any() and not (self.stops_at_end or self._bootstraps_at_end):
            is_few = len(targets.terminal) < FEWEST_ENDINGS
            why = "as too few were seen" if is_few else "which follow no known rule"
            yield f"the targets at the end of an episode, {why}"
        elif not (
            self.changes_rewards
            or targets.rewards(targets.inner).any()
            or targets.rewards(targets.terminal).any()
        ):
            yield "the use of the reward, as none was seen in a batch"
