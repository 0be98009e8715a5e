"""The rows of a DQN's batches: what each predicted, its target, and the transition that it came from."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from rltui.check.episodes import share
from rltui.check.network_record import RecordedLoss, Use, floats
from rltui.check.networks.experience import Experience, Outputs
from rltui.check.networks.heads import Heads
from rltui.check.record import Array

MAX_N = 10  # Of an n-step target.
MAX_CALLS = 500  # Before a loss, that are searched for the values of the next states.
SQUASHES: dict[str, Callable[[Array], Array]] = {
    "Softmax": lambda values: softmax(values, axis=1),
    "Sigmoid": expit,
    "Tanh": np.tanh,
    "Relu": lambda values: np.maximum(values, 0),
}
# What a dueling network may take from its advantages.
CENTRES: dict[str, Callable[[Array], Array | float]] = {
    "mean": lambda advantages: advantages.mean(axis=1, keepdims=True),
    "batch mean": lambda advantages: advantages.mean(),
    "max": lambda advantages: advantages.max(axis=1, keepdims=True),
    "nothing": lambda advantages: 0.0,
}


class QForm(NamedTuple):
    """How the outputs of a network's heads become action values."""

    centre: str | None = None  # None unless it is a dueling network.
    squash: str | None = None


@dataclass
class QSamples:
    """Each array has an item for each row. Values that the script did not work out are NaN."""

    loss: Array
    layer: Array
    target_layer: Array  # The same as `layer` if there is no target network.
    transition: Array  # Negative if it is not known.
    action: Array  # The one whose value is trained.
    prediction: Array
    target: Array
    gradient: Array  # Of the loss, at the prediction.
    end: Array  # The last transition that the target sums.
    next_values: Array  # By the target network, at the state after `end`.
    next_online: Array  # By the trained network, if that is another.
    own_values: Array  # By the target network, at the row's own state.
    own_online: Array
    previous_values: Array  # By the target network, at the state of the step before.
    batch_max: Array  # The highest of all the target network's values for the batch.

    def __len__(self) -> int:
        return len(self.loss)

    def subset(self, which: Array) -> "QSamples":
        return QSamples(*(getattr(self, field.name)[which] for field in fields(self)))

    @staticmethod
    def joined(parts: list["QSamples"]) -> "QSamples":
        return QSamples(
            *(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(QSamples))
        )


class QReader:
    def __init__(self, heads: Heads, form: QForm) -> None:
        self.form = form
        self._heads = heads
        self._experience = heads.experience
        self._networks = heads.experience.record.networks

    def values(self, numbers: list[int]) -> Outputs:
        """The action values that some calls stand for."""
        outputs = Outputs(self._experience, numbers)
        if self.form.centre:
            for number in numbers:
                rows = slice(*outputs.call.searchsorted([number, number + 1]))
                advantages = outputs.values[rows]
                advantages += self._state_values(number) - CENTRES[self.form.centre](advantages)
        if self.form.squash:
            outputs.values = SQUASHES[self.form.squash](outputs.values)
        return outputs

    def _state_values(self, number: int) -> Array | float:
        """Those of the value stream, which is called just before the advantages or just after them."""
        calls = self._networks.calls
        call = calls[number]
        is_value_first = self._is_value_first
        other = calls[min(number + (-1 if is_value_first else 1), len(calls) - 1)]
        return floats(other.outputs)[:, None] if other.width == 1 and other.rows == call.rows else np.nan

    @property
    def _is_value_first(self) -> bool:
        return min(self._heads.state_values) < min(self._heads.action_values)

    def samples(self, number: int, n: int) -> QSamples | None:
        """Those of one loss, for targets that sum `n` rewards."""
        loss = self._networks.losses[number]
        predictions = list(self._predictions(loss))
        if not predictions:
            return None
        use, predicted = max(
            predictions,
            key=lambda pair: (
                self._has_gradient(loss, pair[1]),
                *self._leads_to_others(pair[1], predictions),
            ),
        )
        numbers = np.unique(predicted.call).tolist()
        layer = self._networks.calls[use.call].layer
        online, target_layer, target = self._other_values(number, numbers)
        rows = np.arange(len(predicted))
        errors = self._errors(loss, use, len(rows))
        gradients = floats(b"".join(loss.gradients[call] for call in numbers)).reshape(predicted.values.shape)
        action = abs(gradients).argmax(axis=1)
        if self.form.centre or self.form.squash:  # The gradient is then spread over the actions.
            action = (gradients * errors.sum(axis=1, keepdims=True)).argmax(axis=1)
        elif errors.shape[1] > 1 and (errors != 0).all():
            # The target is the target network's whole row, with one of its entries replaced.
            action = np.nan_to_num(abs(predicted.values - errors - self._at(target, predicted.key))).argmax(
                axis=1
            )
        transition = self._transitions(predicted.key, action, target, loss.time)
        is_unclear = (gradients == 0).all(axis=1) & (transition >= 0)
        action[is_unclear] = self._experience.choice[transition[is_unclear]]
        prediction = predicted.values[rows, action]
        end = _end(self._experience, transition, n)
        next_keys = self._next_keys(end, target)
        return QSamples(
            np.full(len(rows), number),
            np.full(len(rows), layer),
            np.full(len(rows), target_layer),
            transition,
            action,
            prediction,
            prediction - errors[rows, action.clip(max=errors.shape[1] - 1)],
            gradients[rows, action],
            end,
            self._at(target, next_keys),
            self._at(online, next_keys),
            self._at(target, predicted.key),
            self._at(online, predicted.key),
            self._at(target, self._experience.key[self._experience.before[transition]]),
            np.full(len(rows), target.values.max(initial=-np.inf)),
        )

    def _next_keys(self, end: Array, target: Outputs) -> Array:
        """At the end of an episode, a script may have stored the first state of the next one."""
        experience = self._experience
        keys = experience.next_key[end]
        is_replaced = experience.last[end] & (target.rows_of(keys) < 0)
        return np.where(is_replaced, experience.key[experience.after[end]], keys)

    def _at(self, outputs: Outputs, keys: Array) -> Array:
        return np.broadcast_to(outputs.at(keys), (len(keys), self._experience.action_count))

    def _predictions(self, loss: RecordedLoss) -> Iterator[tuple[Use, Outputs]]:
        """A script may call its network once for the batch, or once for each row."""
        sides: dict[tuple[int, int, int], dict[int, Use]] = defaultdict(dict)
        uses = loss.uses
        for use in sorted(uses):
            call = self._networks.calls[use.call]
            if use.error >= 0 and call.width == self._experience.action_count and use.call in loss.gradients:
                # The sign of a dueling network's advantages is that of its value stream.
                signs = {each.sign for each in uses if self._is_value_stream(each, use)} or {use.sign}
                if use.sign in signs:
                    sides[use.error, use.sign, call.layer].setdefault(use.call, use)
        for (error, _, _), side in sides.items():
            is_by_row = all(self._networks.calls[number].rows == 1 for number in side)
            for numbers in [list(side)] if is_by_row else [[number] for number in side]:
                outputs = self.values(numbers)
                if len(loss.errors[error]) // 4 in (len(outputs), outputs.values.size, len(outputs) ** 2):
                    yield side[numbers[0]], outputs

    def _is_value_stream(self, other: Use, use: Use) -> bool:
        return bool(self.form.centre) and other.call == use.call + (-1 if self._is_value_first else 1)

    def _has_gradient(self, loss: RecordedLoss, outputs: Outputs) -> bool:
        """A copy of the predictions with one entry replaced, which serves as their target, has none."""
        return any(floats(loss.gradients[call]).any() for call in np.unique(outputs.call))

    def _leads_to_others(self, predicted: Outputs, all_: list[tuple[Use, Outputs]]) -> tuple[bool, float]:
        """Where a target is not detached, the prediction is the call whose states come first."""
        is_trained = self._networks.calls[predicted.call[0]].layer in self._heads.trained
        transitions = self._experience.only_from(predicted.key)
        others = [outputs.key for _, outputs in all_ if outputs.call[0] != predicted.call[0]]
        if not others:
            return is_trained, 0.0
        return is_trained, share(
            (transitions >= 0) & np.isin(self._experience.next_key[transitions], np.concatenate(others))
        )

    def _errors(self, loss: RecordedLoss, use: Use, rows: int) -> Array:
        """Prediction − target, with one column, or one for each action."""
        errors = use.sign * floats(loss.errors[use.error]).reshape(rows, -1)
        is_broadcast = errors.shape[1] == rows != self._experience.action_count
        return errors.diagonal()[:, None] if is_broadcast else errors

    def _other_values(self, number: int, predictions: list[int]) -> tuple[Outputs, int, Outputs]:
        """What the trained network gave besides, the target network's layer, and what that gave."""
        calls = self._networks.calls
        losses = self._networks.losses
        loss = losses[number]
        while number and (losses[number - 1].time, losses[number - 1].optimizer_steps) == (
            loss.time,
            loss.optimizer_steps,
        ):
            number -= 1
        start = max(losses[number - 1].calls if number else 0, loss.calls - MAX_CALLS)
        width = calls[predictions[0]].width
        others = [
            i for i in range(start, loss.calls) if calls[i].time == loss.time and calls[i].width == width
        ]
        layer = calls[predictions[0]].layer
        online = self.values([i for i in others if calls[i].layer == layer and i not in predictions])
        by_target = [i for i in others if calls[i].layer != layer]
        if not by_target:
            return self.values([]), layer, online if len(online) else self.values(predictions)
        return online, calls[by_target[-1]].layer, self.values(by_target)

    def _transitions(self, keys: Array, actions: Array, target: Outputs, time: int) -> Array:
        experience = self._experience
        found = experience.only_from(keys)
        for row in np.flatnonzero(found == -2):
            options = experience.taken_from(keys[row], 0, time)
            options = options[experience.choice[options] == actions[row]]
            if len(target) == len(keys):  # Its rows are likely to be in the same order.
                leading_there = options[experience.next_key[options] == target.key[row]]
                options = leading_there if len(leading_there) else options
            outcomes = (experience.next_key, experience.reward, experience.last, experience.terminated)
            options = options[~experience.truncated[options]]
            if len(options) and all((items[options] == items[options[0]]).all() for items in outcomes):
                found[row] = options[-1]
        return found


def _end(experience: Experience, transitions: Array, n: int) -> Array:
    """The transition n − 1 after each, or the last of its episode."""
    end = transitions.clip(0)
    for _ in range(n - 1):
        stops = experience.last[end] | experience.truncated[end] | (experience.after[end] < 0)
        end = np.where(stops, end, experience.after[end])
    return end


def summed_rewards(experience: Experience, samples: QSamples, n: int) -> Array:
    """The `n` rewards of each row's target, with 0 for those after the end of its episode."""
    steps = np.column_stack([_end(experience, samples.transition, count + 1) for count in range(n)])
    is_new = np.diff(steps, axis=1, prepend=-1) != 0
    return np.where(is_new, experience.reward[steps], 0.0)
