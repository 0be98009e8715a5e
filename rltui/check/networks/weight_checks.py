"""Mistakes in what happens to a network's weights: the optimizer, its gradients, and the copies."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rltui.check.episodes import share
from rltui.check.findings import Finding, finding
from rltui.check.network_record import RecordedLoss
from rltui.check.networks.heads import Heads
from rltui.check.networks.source import LossSource
from rltui.check.source import Place
from rltui.formatting import counted, four_figures

FEWEST_UPDATES = 3
FEWEST_WITHOUT_STEP = 200
FEWEST_WITHOUT_COPY = 200  # Updates, before a script that has no way to copy its weights is said not to.
LONGEST_PERIOD = 20_000  # Updates. The DQN of Mnih et al. (2015) copies its weights every 10,000.


class TargetSync(NamedTuple):
    period: float  # In steps.
    tau: float  # 1 for a copy.


def are_enough(losses: list[RecordedLoss]) -> bool:
    """Whether these show what the optimizer does. A few updates of many gradient steps each will do."""
    updates = len({loss.time for loss in losses})
    return updates >= FEWEST_UPDATES or (updates > 1 and len(losses) >= 4 * FEWEST_UPDATES)


class WeightChecks:
    def __init__(self, heads: Heads) -> None:
        self._heads = heads
        self._experience = heads.experience
        self._record = heads.experience.record
        self._losses = self._record.networks.losses

    def _name(self, layer: int) -> str:
        return self._record.networks.layers[layer].name

    def _training(self, layer: int) -> list[RecordedLoss]:
        """The losses that gave a head a gradient."""
        calls = self._experience.calls

        def trains(loss: RecordedLoss) -> bool:
            given = (loss.gradients[call] for call in loss.gradients if calls[call].layer == layer)
            return layer in loss.heads and any(
                np.frombuffer(gradient, np.float32).any() for gradient in given
            )

        return list(filter(trains, self._losses))

    def _finding(self, code: str, loss: RecordedLoss, place: Place, *sentences: str) -> Finding:
        return finding(code, True, self._experience.step_at(loss.time), place, *sentences)

    def training(self, layer: int) -> Iterator[Finding]:
        """For a head that is meant to learn."""
        losses = self._training(layer)
        if not are_enough(losses):
            return
        source = LossSource(self._record, losses[0].site)
        what = f"After {len(losses):,} backward passes, the layer {self._name(layer)} has its first weights."
        if not self._heads.is_frozen(layer):
            yield from self._never_cleared(layer, losses, source)
        elif not losses[-1].heads[layer].has_optimizer:
            cure = "Give the optimizer the parameters of the network that the loss is worked out with."
            yield self._finding(
                "weights-not-trained",
                losses[0],
                source.optimizer(),
                what,
                "No optimizer was given them.",
                cure,
            )
        elif layer not in self._heads.trained:
            # A script may add up the gradients of several episodes before its first step.
            is_early = len(losses) < FEWEST_WITHOUT_STEP and not self._record.networks.optimizer_steps
            if is_early and source.may_step_optimizer() and not self._record.finished:
                return
            cure = "Call optimizer.step() after loss.backward()."
            yield self._finding(
                "no-optimizer-step",
                losses[0],
                source.place,
                what,
                "Their optimizer never takes a step.",
                cure,
            )
        else:
            rates = [
                step.learning_rate
                for step in self._record.networks.optimizer_steps[:10]
                if layer in step.layers
            ]
            why = (
                "The learning rate is 0."
                if rates and not any(rates)
                else "Their optimizer's steps change nothing."
            )
            cure = "Call zero_grad(), then backward(), then step(), with a learning rate above 0."
            yield self._finding("no-optimizer-step", losses[0], source.place, what, why, cure)

    def _never_cleared(self, layer: int, losses: list[RecordedLoss], source: LossSource) -> Iterator[Finding]:
        held = [loss.heads[layer].held_gradient for loss in losses[1:]]
        steps = [
            step
            for step in self._record.networks.optimizer_steps[: losses[-1].optimizer_steps]
            if layer in step.layers
        ]
        if all(held) and len(steps) >= FEWEST_UPDATES:
            yield self._finding(
                "no-zero-grad",
                losses[1],
                source.place,
                f"The gradients are never cleared, so each of {counted(len(steps), 'optimizer step')}",
                "applies the sum of all the earlier ones.",
                f"Before the second backward pass, the layer {self._name(layer)} held a gradient",
                f"of size {four_figures(held[0])}, where it should hold 0.",
                "Call optimizer.zero_grad() before loss.backward().",
            )

    def is_left_behind(self, layer: int, source: LossSource) -> bool:
        """Whether a copy of a network, which has not changed so far, is shown never to."""
        numbers, _ = self._heads.weight_sums(layer)
        if not self._heads.is_frozen(layer):
            return False
        if len(numbers) >= LONGEST_PERIOD or (
            self._record.finished and not self._record.crash and len(numbers) >= FEWEST_WITHOUT_COPY
        ):
            return True
        steps = self._losses[numbers[-1]].time - self._losses[numbers[0]].time
        return (
            len(numbers) >= FEWEST_UPDATES
            and steps >= FEWEST_WITHOUT_COPY
            and not source.may_copy_weights_again()
        )

    def acting(self, layers: set[int], source: LossSource) -> Iterator[Finding]:
        """For the heads that choose the actions, where others are trained."""
        if layers and all(self.is_left_behind(layer, source) for layer in layers):
            layer = min(layers)
            yield self._finding(
                "weights-not-trained",
                self._losses[0],
                source.target_network(),
                "The actions are chosen by a network that never changes:",
                f"after {len(self._losses):,} backward passes,",
                f"the weights of its layer {self._name(layer)} are as they began.",
                "Act with the network that is trained, or copy its weights after each update.",
            )

    def target_sync(self, online: int, targets: set[int]) -> TargetSync | None:
        """A script may make a new target network in place of changing the old one."""
        parts = [self._heads.weight_sums(layer) for layer in sorted(targets)]
        numbers = np.concatenate([part[0] for part in parts])
        sums = np.concatenate([part[1] for part in parts])
        changes = np.flatnonzero(np.diff(sums)) + 1
        if not len(changes):
            return None
        times = np.array([self._losses[number].time for number in numbers[changes]])
        period = np.diff(times).mean() if len(changes) > 1 else times[0]
        online_numbers, online_sums = self._heads.weight_sums(online)
        after = online_numbers.searchsorted(numbers[changes]).clip(max=len(online_sums) - 1)
        # The copy may be made before the update's own step of the optimizer, or after it.
        if share((sums[changes] == online_sums[after]) | (sums[changes] == online_sums[after - 1])) > 0.9:
            return TargetSync(float(period), 1.0)
        taus = (sums[changes] - sums[changes - 1]) / (online_sums[after] - sums[changes - 1])
        return TargetSync(float(period), float(np.nanmedian(taus)))
