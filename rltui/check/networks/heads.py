"""What each head of a script's networks is for, told from the way in which the losses use it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltui.check.network_record import RecordedLoss, Use
from rltui.check.networks.experience import Experience, spread
from rltui.check.record import Array
from rltui.check.recorder.loss_graph import IN_DENSITY, NO_ERROR
from rltui.check.recorder.networks import GAUSSIAN

SOFTMAXES = ("Softmax", "LogSoftmax", "Logsumexp")
SAMPLED_LOSSES = 60


@dataclass
class Heads:
    """Each role is a set of layers, as a script may have a target network, or train several agents."""

    experience: Experience

    @cached_property
    def uses(self) -> list[tuple[int, Use, RecordedLoss]]:
        """Those of a sample of the losses, the first included, each with its layer."""
        losses = [loss for loss in self.experience.record.networks.losses if loss.raw_uses]
        sample = [*losses[:3], *spread(losses[3:], SAMPLED_LOSSES)]
        return [(self.experience.calls[use.call].layer, use, loss) for loss in sample for use in loss.uses]

    def width(self, layer: int) -> int:
        return 0 if layer == GAUSSIAN else self.experience.record.networks.layers[layer].outputs

    def _is_for_each_action(self, layer: int) -> bool:
        return self.width(layer) == self.experience.action_count > 1

    @cached_property
    def policies(self) -> set[int]:
        def is_policy(layer: int, use: Use) -> bool:
            has_softmax = bool(use.squashes) and any(squash.name in SOFTMAXES for squash in use.squashes)
            return layer == GAUSSIAN or (self._is_for_each_action(layer) and has_softmax)

        return {layer for layer, use, _ in self.uses if use.error == NO_ERROR and is_policy(layer, use)}

    @cached_property
    def policy_layers(self) -> set[int]:
        """Those whose outputs make the policy: for a Gaussian, its mean and perhaps its deviation."""
        in_density = {layer for layer, use, _ in self.uses if use.error == IN_DENSITY}
        return (self.policies | in_density) - {GAUSSIAN}

    @cached_property
    def action_values(self) -> set[int]:
        regressed = {layer for layer, use, _ in self.uses if use.error >= 0}
        return set(filter(self._is_for_each_action, regressed)) - self.policies

    @cached_property
    def state_values(self) -> set[int]:
        """A critic, or the value stream of a dueling network."""
        return {
            layer for layer, use, _ in self.uses if use.error >= 0 and self.width(layer) == 1
        } - self.policy_layers

    @cached_property
    def critics(self) -> set[int]:
        """`state_values`, and the same heads of any copies, with which a script may collect its rollouts."""
        layers = self.experience.record.networks.layers
        kinds = {layers[number][:3] for number in self.state_values}
        copies = {number for number, layer in enumerate(layers) if layer[:3] in kinds} - self.trained
        is_ambiguous = any(layers[number][:3] in kinds for number in self.policy_layers)
        return self.state_values if is_ambiguous else self.state_values | copies

    @cached_property
    def trained(self) -> set[int]:
        """The heads that some optimizer steps."""
        steps = spread(self.experience.record.networks.optimizer_steps, 1001)
        return {
            layer
            for step in (*steps, *self.experience.record.networks.optimizer_steps[-10:])
            for layer in step.layers
        }

    def weight_sums(self, layer: int) -> tuple[Array, Array]:
        """The numbers of the losses before which a head was called, and the sum of its weights at each."""
        return self._weight_sums.get(layer, (np.zeros(0, int), np.zeros(0)))

    @cached_property
    def _weight_sums(self) -> dict[int, tuple[Array, Array]]:
        found: dict[int, list[tuple[int, float]]] = {}
        for number, loss in enumerate(self.experience.record.networks.losses):
            for layer, state in loss.heads.items():
                found.setdefault(layer, []).append((number, state.weight_sum))
        return {
            layer: (np.array(pairs)[:, 0].astype(int), np.array(pairs)[:, 1])
            for layer, pairs in found.items()
        }

    def is_frozen(self, layer: int) -> bool:
        sums = self.weight_sums(layer)[1]
        return len(sums) > 1 and bool((sums == sums[0]).all())


def commonest(layers: list[int]) -> int:
    return Counter(layers).most_common(1)[0][0]
