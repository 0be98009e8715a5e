"""The updates of a policy-gradient script: their rows, and the experience that each learned from."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from rltui.check.network_record import RecordedLoss, floats
from rltui.check.networks.experience import Experience, Outputs
from rltui.check.networks.heads import Heads
from rltui.check.record import Array
from rltui.check.recorder.networks import GAUSSIAN

RECENT_LOSSES = 2  # Before an update, within whose calls its own values are looked for.


class Distribution(NamedTuple):
    """A policy at some states, with the action that was taken at each."""

    log_prob: Array
    entropy: Array
    score: Array  # The gradient of `log_prob` at the recorded outputs.
    entropy_slope: Array  # The same for `entropy`.

    @staticmethod
    def categorical(logits: Array, actions: Array) -> "Distribution":
        logs = log_softmax(logits, axis=1)
        probabilities = np.exp(logs)
        entropy = -(probabilities * logs).sum(axis=1)
        taken = np.eye(logits.shape[1])[actions]
        slope = -probabilities * (logs + entropy[:, None])
        return Distribution((logs * taken).sum(axis=1), entropy, taken - probabilities, slope)

    @staticmethod
    def gaussian(outputs: Array) -> "Distribution":
        """The recorded output is the log-density itself."""
        _, deviation, _ = gaussian_parts(outputs)
        entropy = np.log(deviation * np.sqrt(2 * np.pi * np.e)).sum(axis=1)
        ones = np.ones((len(outputs), 1))
        return Distribution(outputs[:, 0], entropy, ones, 0 * ones)


def gaussian_parts(outputs: Array) -> list[Array]:
    """The mean, the standard deviation and the action."""
    return np.split(outputs[:, 1:], 3, axis=1)


class PolicyRows(NamedTuple):
    transition: Array  # Negative if it is not known.
    outputs: Array
    gradient: Array
    policy: Distribution
    ratio: Array  # The action's probability now, over that when it was taken.


class CriticRows(NamedTuple):
    transition: Array
    prediction: Array
    target: Array
    gradient: Array


@dataclass
class PolicyUpdate:
    """The losses that were worked out with no step of an environment or an optimizer between them."""

    heads: Heads
    numbers: list[int]  # Of the losses.
    since: int  # The time of the latest earlier update of this kind.

    @property
    def experience(self) -> Experience:
        return self.heads.experience

    @cached_property
    def losses(self) -> list[RecordedLoss]:
        return [self.experience.record.networks.losses[number] for number in self.numbers]

    @property
    def time(self) -> int:
        return self.losses[0].time

    @property
    def clip(self) -> float:
        return float(np.fmax.reduce([loss.clip for loss in self.losses]))

    @cached_property
    def policy_rows(self) -> PolicyRows:
        calls = self.experience.calls
        gradients: dict[int, Array] = defaultdict(lambda: np.zeros(1))
        for loss in self.losses:
            for call, data in loss.gradients.items():
                if calls[call].layer in self.heads.policies:
                    given = floats(data).reshape(calls[call].rows, -1)
                    is_gaussian = calls[call].layer == GAUSSIAN
                    gradients[call] = gradients[call] + (
                        given.mean(1, keepdims=True) if is_gaussian else given
                    )
        numbers = sorted(gradients)
        outputs = Outputs(self.experience, numbers)
        transition = self._transitions(outputs)
        policy = self._distribution(outputs.values, transition)
        width = calls[numbers[0]].width
        earlier = [number for number in self._collecting(transition) if calls[number].width == width]
        old = self._distribution(Outputs(self.experience, earlier).at(outputs.key, latest=False), transition)
        ratio = np.exp(policy.log_prob - old.log_prob)
        gradient = np.concatenate([gradients[number] for number in numbers])
        return PolicyRows(transition, outputs.values, gradient, policy, np.nan_to_num(ratio, nan=1.0))

    def _distribution(self, outputs: Array, transition: Array) -> Distribution:
        if GAUSSIAN in self.heads.policies:
            return Distribution.gaussian(outputs)
        return Distribution.categorical(outputs, self.experience.choice[transition])

    @cached_property
    def critic_rows(self) -> CriticRows | None:
        parts = [part for loss in self.losses for part in self._critic_rows(loss)]
        return CriticRows(*map(np.concatenate, zip(*parts, strict=True))) if parts else None

    def _critic_rows(self, loss: RecordedLoss) -> list[CriticRows]:
        calls = self.experience.calls
        by_error: dict[int, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for use in loss.uses:
            is_clipped = any(squash.name == "Clamp" for squash in use.squashes)
            is_critic = calls[use.call].layer in self.heads.state_values and use.call in loss.gradients
            if use.error >= 0 and is_critic and not is_clipped:
                by_error[use.error][use.sign].add(use.call)
        found = []
        for error, sides in by_error.items():
            errors = floats(loss.errors[error])
            options = [self._compared(loss, sorted(side), sign * errors) for sign, side in sides.items()]
            # Where a target is not detached, the prediction is the side whose states come first.
            known = [rows for rows in options if rows is not None and (rows.transition >= 0).any()]
            if known:
                found.append(
                    min(
                        known,
                        key=lambda rows: np.where(rows.transition < 0, self.time, rows.transition).mean(),
                    )
                )
        return found

    def _compared(self, loss: RecordedLoss, numbers: list[int], errors: Array) -> CriticRows | None:
        outputs = Outputs(self.experience, numbers)
        gradient = floats(b"".join([loss.gradients[number] for number in numbers]))
        rows = np.arange(len(outputs))
        if len(errors) == len(rows) ** 2:
            errors = errors.reshape(len(rows), -1).diagonal()
        elif len(errors) != len(rows):
            rows = np.flatnonzero(gradient)
        if len(errors) != len(rows):
            return None
        if (
            len(numbers) > 1
            and _agreement(errors[::-1], gradient[rows]) > _agreement(errors, gradient[rows]) + 1e-3
        ):
            errors = errors[::-1]
        prediction = outputs.values[rows, 0]
        return CriticRows(self._transitions(outputs)[rows], prediction, prediction - errors, gradient[rows])

    def _transitions(self, outputs: Outputs) -> Array:
        experience = self.experience
        found = experience.only_from(outputs.key)
        # A call for acting comes just before its transitions.
        acted = outputs.time + np.arange(len(outputs)) - outputs.call.searchsorted(outputs.call)
        is_acting = (outputs.time < self.time) & (
            experience.key[acted.clip(max=len(experience) - 1)] == outputs.key
        )
        found[is_acting] = acted[is_acting]
        recent = np.arange(self.since, min(self.time, len(experience)))
        if np.array_equal(experience.key[recent], outputs.key):
            return recent
        for row in np.flatnonzero(found == -2):
            options = experience.taken_from(outputs.key[row], self.since, self.time)
            found[row] = options[0] if len(options) == 1 else -2
        return np.where(found < self.time, found, -1)

    def start(self, transitions: Array) -> int:
        return int(transitions[transitions >= 0].min(initial=self.since))

    def _collecting(self, transitions: Array) -> range:
        """The calls that were made while the rollout was collected, before anything was learned from it."""
        losses = self.experience.record.networks.losses
        before = bisect_right(losses, self.start(transitions), key=lambda loss: loss.time)
        first = bisect_right(losses, self.time - 1, key=lambda loss: loss.time)
        return range(losses[before - 1].calls if before else 0, losses[first].calls)

    def rollout(self, transitions: Array) -> "RecordedRollout":
        """The experience that some of its rows are from."""
        experience = self.experience
        steps = np.arange(self.start(transitions), self.time)
        steps = steps[np.isin(experience.env[steps], experience.env[transitions[transitions >= 0]])]
        steps = steps[np.argsort(experience.env[steps], kind="stable")]
        following = experience.after[steps]
        is_cut = (following < 0) | (following >= self.time)
        following_key = np.where(following < 0, experience.next_key[steps], experience.key[following])
        keys = np.concatenate([experience.key[steps], experience.next_key[steps], following_key])
        losses = experience.record.networks.losses
        collecting = self._collecting(transitions)
        since = losses[self.numbers[0] - RECENT_LOSSES].calls if self.numbers[0] >= RECENT_LOSSES else 0
        recent = range(max(since, collecting.start), self.losses[-1].calls)
        old = self._values(collecting).at(keys, latest=False)[:, 0]
        new = self._values(recent).at(keys)[:, 0]
        new = np.where(np.isnan(new), old, new)
        return RecordedRollout(steps, is_cut, old.reshape(3, -1).T, new.reshape(3, -1).T)

    def _values(self, numbers: range) -> Outputs:
        calls = self.experience.calls
        return Outputs(self.experience, [i for i in numbers if calls[i].layer in self.heads.critics])


class RecordedRollout(NamedTuple):
    """Transitions, one environment after another. Each has V(s), V(s′) and V of the state next acted in."""

    transition: Array
    is_cut: Array  # It is the last of its environment.
    old_values: Array  # From before anything was learned from the rollout. NaN if they were not worked out.
    new_values: Array  # The latest before the update.


def _agreement(errors: Array, gradient: Array) -> float:
    return float(errors @ gradient / (np.linalg.norm(errors) * np.linalg.norm(gradient) + 1e-300))


def updates_of(heads: Heads, layers: set[int]) -> list[PolicyUpdate]:
    """Those that train any of these layers."""
    networks = heads.experience.record.networks

    def moment(number: int) -> tuple[int, int]:
        return networks.losses[number].time, networks.losses[number].optimizer_steps

    def trains(number: int) -> bool:
        loss = networks.losses[number]
        is_whole = loss.time < len(heads.experience) or not heads.experience.lacks_last
        return (
            is_whole
            and bool(np.isfinite(loss.value))
            and any(networks.calls[call].layer in layers for call in loss.gradients)
        )

    updates = []
    since = latest = 0
    for (time, _), numbers in groupby(filter(trains, range(len(networks.losses))), moment):
        if time > latest:
            since, latest = latest, time
        updates.append(PolicyUpdate(heads, list(numbers), since))
    return updates
