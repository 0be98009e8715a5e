"""A script's copied updates, laid out by the steps of its record, with the measures of each."""

import math
from functools import cached_property

import numpy as np

from rltui.check.network_record import CopiedUpdate
from rltui.check.networks.analysis import NetworkAnalysis
from rltui.check.networks.estimators import discounted_sums
from rltui.check.networks.rebuilt import Weights
from rltui.check.playback.network_readers import network_of
from rltui.check.record import Array
from rltui.explain.network import LayerActivity, MeasureHistory, NetworkMeasure, Samples

RECENT_STEPS = 1024  # In which the latest episodes ended.


class NetworkHistory:
    """It never changes. A longer record gets a new one, which takes over the `earlier` one's measures."""

    def __init__(self, analysis: NetworkAnalysis, earlier: "NetworkHistory | None") -> None:
        self.network = network_of(analysis)
        self.experience = experience = self.network.experience
        self.copies = analysis.record.networks.copies
        self._rule = analysis.algorithm, analysis.gamma
        # The record has no step for a vector environment's reset, and the steps before PyTorch was imported.
        skipped = np.zeros(experience.step[0], int)
        self.transition = np.concatenate([skipped, np.flatnonzero(~experience.is_reset)])  # Of each step.
        self.steps = self.transition.searchsorted([copy.time for copy in self.copies])  # Of each copy.
        known = earlier._measures if earlier and earlier._rule == self._rule else []
        with np.errstate(all="ignore"):
            self._measures: list[dict[NetworkMeasure, float]] = [
                *known,
                *map(self._measure, self.copies[len(known) :]),
            ]

    def latest(self, step: int) -> int:
        """The position of the latest copy once so many steps have been taken, or -1."""
        return int(self.steps.searchsorted(step, "right")) - 1

    def weights_at(self, step: int) -> Weights:
        position = self.latest(step)
        if position >= 0:
            return self.copies[position].after
        return self.copies[0].before if self.copies else {}

    def step_of_weights(self, step: int) -> int | None:
        """That of `weights_at`, if there has been a later update."""
        position = self.latest(step)
        if position < 0 or not step:
            return None
        networks = self.network.networks
        following = networks.losses_at(self.copies[position].time).stop
        is_old = (
            following < len(networks.losses)
            and networks.losses[following].time <= self.transition[step - 1] + 1
        )
        return int(self.steps[position]) if is_old else None

    @cached_property
    def columns(self) -> int:
        """How many actions its estimates have. 0 if the network cannot be asked about any state."""
        estimate = self.network.estimate(self.weights_at(0), self.experience.state[:1])
        return estimate.policy.shape[1] if estimate else 0

    def measures_until(self, step: int) -> MeasureHistory:
        taken = self._measures[: self.latest(step) + 1]
        steps = self.steps[: len(taken)].astype(float)
        names = {name for measures in self._measures for name in measures}
        return {
            name: Samples(steps, np.array([each.get(name, math.nan) for each in taken])) for name in names
        }

    def _measure(self, copy: CopiedUpdate) -> dict[NetworkMeasure, float]:
        measures = self.network.measures(copy.time)
        starts, ends, returns = self._episodes
        is_recent = (copy.time - RECENT_STEPS <= ends) & (ends < copy.time)
        if is_recent.any() and self.network.has_values():
            estimate = self.network.estimate(copy.after, self.experience.state[starts[is_recent]])
            if estimate:
                measures[NetworkMeasure.PREDICTED] = float(estimate.values.mean())
                measures[NetworkMeasure.EARNED] = float(returns[is_recent].mean())
        return measures

    @cached_property
    def _episodes(self) -> tuple[Array, Array, Array]:
        """The first and last transition of each whole episode, and its discounted return. It needs γ."""
        experience = self.experience
        gamma = self.network.analysis.gamma
        order = np.argsort(experience.env, kind="stable")
        order = order[~experience.is_reset[order]]
        is_last = experience.last[order]
        stops = is_last | (np.diff(experience.env[order], append=-1) != 0)
        returns = discounted_sums(experience.reward[order, None], (gamma or 0.0) * ~stops)[:, 0]
        ends = np.flatnonzero(stops)
        starts = np.append(0, ends[:-1] + 1)
        is_whole = is_last[ends] & (gamma is not None)
        return order[starts[is_whole]], order[ends[is_whole]], returns[starts[is_whole]]

    def layers(self, copy: CopiedUpdate, transitions: Array) -> list[LayerActivity]:
        """Their activity is for the states of these transitions, with the weights from before the update."""
        networks = self.network.networks
        states = self.experience.state[transitions[transitions >= 0]]
        sizes = {}
        for head in copy.before.keys() - {networks.layers[number].source for number in copy.before}:
            outputs = self.network.rebuilt.outputs(head, copy.before, states) if len(states) else None
            for number, hidden in zip(self.network.rebuilt.chain(head)[:-1], outputs or [], strict=False):
                sizes[number] = abs(hidden).mean(axis=0)
        grad_norms = self._grad_norms(copy.time)
        layers = []
        for number in sorted(copy.before.keys() | grad_norms.keys()):
            layer = networks.layers[number]
            name = f"layer {layer.name}" if layer.name.isdecimal() else layer.name
            shown = LayerActivity(name, layer.outputs, grad_norm=grad_norms.get(number, math.nan))
            if number in sizes:
                shown = shown._replace(activity=sizes[number].mean(), dead=float(np.mean(sizes[number] == 0)))
            layers.append(shown)
        return layers

    def _grad_norms(self, time: int) -> dict[int, float]:
        """By layer, the root mean square over an update's optimizer steps."""
        networks = self.network.networks
        losses = networks.losses_at(time)
        end = networks.losses[losses.stop].optimizer_steps if losses.stop < len(networks.losses) else None
        squares: dict[int, list[float]] = {}
        for step in networks.optimizer_steps[networks.losses[losses.start].optimizer_steps : end]:
            for number, norm in zip(step.layers, step.grad_norms, strict=False):
                squares.setdefault(number, []).append(norm * norm)
        return {number: math.sqrt(np.mean(each)) for number, each in squares.items()}
