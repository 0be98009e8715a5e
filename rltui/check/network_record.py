"""The part of a script's record that concerns its PyTorch networks.

Time is counted in transitions: what happened at time t came just before transition t, counted from 0.
"""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_EVENT_BYTES = 250


class RecordedTransition(NamedTuple):
    """A step, with its observations and its action as float32."""

    env: int
    step: int  # How many steps the record had before it.
    site: int
    flags: int
    reward: float
    state: bytes
    action: bytes
    next_state: bytes


class LinearLayer(NamedTuple):
    name: str
    inputs: int
    outputs: int
    source: int  # The layer that seems to feed it, or NO_SOURCE.
    site: int  # Of its first call.


class Call(NamedTuple):
    """What a head, the last layer of a network, gave for some states."""

    layer: int
    time: int
    states: bytes
    outputs: bytes
    width: int

    @property
    def rows(self) -> int:
        return len(self.outputs) // (4 * self.width)


class Squash(NamedTuple):
    """A function such as softmax, by PyTorch's name for it."""

    name: str
    site: int  # -1 after the first few losses.
    is_over_batch: bool


class Use(NamedTuple):
    """One way in which a call's outputs enter a loss."""

    call: int
    error: int  # A position in `Loss.errors`, or else NO_ERROR or IN_DENSITY.
    sign: int  # The error is this times (output − target).
    squashes: tuple[Squash, ...]  # The first two on the way.


class HeadState(NamedTuple):
    """A head just before a backward pass."""

    weight_sum: float
    held_gradient: float  # The norm of what earlier passes left in it.
    has_optimizer: bool


class Pairs(NamedTuple):
    """An operation that was broadcast over every pair of rows."""

    site: int
    rows: int
    shapes: tuple[tuple[int, ...], ...]


class RecordedLoss(NamedTuple):
    """A call of `backward`."""

    time: int
    site: int
    value: float
    raw_uses: list[tuple[Any, ...]]
    errors: list[bytes]  # What it squares, or takes the absolute value of.
    gradients: dict[int, bytes]  # At the outputs of each call.
    entropy_gradient: float  # At the entropy of a Gaussian.
    clip: float  # The ε of a clamp to 1 ± ε, or NaN.
    pairs: Pairs | None
    heads: dict[int, HeadState]  # By layer, for those that were called since the previous loss.
    calls: int  # How many had been made.
    optimizer_steps: int  # Likewise.

    @property
    def uses(self) -> list[Use]:
        return [
            Use(call, error, sign, tuple(map(Squash._make, way))) for call, error, sign, way in self.raw_uses
        ]


class OptimizerStep(NamedTuple):
    """A step of one group of parameters."""

    name: str
    learning_rate: float
    layers: list[int]
    grad_norms: list[float]  # Of those layers, if the update's weights were copied.


class CopiedUpdate(NamedTuple):
    """An update whose weights were copied. Each layer has its weights and then its biases."""

    time: int
    number: int  # Counting from 1.
    before: dict[int, bytes]
    after: dict[int, bytes]


def floats(data: bytes) -> Array:
    return np.frombuffer(data, np.float32).astype(float)


@dataclass
class NetworkRecord:
    transitions: list[RecordedTransition] = field(default_factory=list)
    layers: list[LinearLayer] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    losses: list[RecordedLoss] = field(default_factory=list)
    optimizer_steps: list[OptimizerStep] = field(default_factory=list)
    copies: list[CopiedUpdate] = field(default_factory=list)
    # For each variable that may hold a reward: by transition, what it held just before the next step.
    own_rewards: dict[str, dict[int, float]] = field(default_factory=dict)
    # For each site that called `load_state_dict` during training, how many losses came before it first did.
    loads: dict[int, int] = field(default_factory=dict)
    size: int = 0  # In bytes, roughly.
    _unfinished: tuple[Any, ...] = ()  # The start of a copied update.

    def first(self, steps: float) -> "NetworkRecord":
        """A copy, as it was just before the step after these."""
        time = bisect_left(self.transitions, steps, key=lambda transition: transition.step)
        losses = self.losses[: bisect_right(self.losses, time, key=lambda loss: loss.time)]
        return NetworkRecord(
            self.transitions[:time],
            self.layers[:],
            self.calls[:],
            losses,
            self.optimizer_steps[:],
            [copy for copy in self.copies if copy.time <= time],
            {name: rewards.copy() for name, rewards in self.own_rewards.items()},
            self.loads.copy(),
        )

    def step_at(self, time: int) -> int:
        """The record's last step before a time, counted from 0."""
        return self.transitions[max(time - 1, 0)].step

    def losses_at(self, time: int) -> range:
        """The numbers of those of one update."""
        first = bisect_left(self.losses, time, key=lambda loss: loss.time)
        return range(first, bisect_right(self.losses, time, key=lambda loss: loss.time))

    def add(self, kind: str, *facts: Any) -> None:
        """Take one of the recorder's events."""
        self.size += _EVENT_BYTES + sum(len(fact) for fact in facts if type(fact) is bytes)
        if kind == "call":
            self.calls.append(Call(*facts))
        elif kind == "transition":
            self.transitions.append(RecordedTransition(*facts))
        elif kind == "own_rewards":
            for name, reward in facts[1]:
                self.own_rewards.setdefault(name, {})[facts[0]] = reward
        elif kind == "load":
            self.loads.setdefault(*facts)
        elif kind == "layer":
            self.layers.append(LinearLayer(*facts))
        elif kind == "optimizer_step":
            self.optimizer_steps.append(OptimizerStep(*facts))
        elif kind == "weights_before":
            self._unfinished = facts
        elif kind == "weights_after":
            self.copies.append(CopiedUpdate(*self._unfinished, *facts))
            self.size += 2 * sum(map(len, facts[0].values()))
        else:
            self._add_loss(**facts[0])

    def _add_loss(self, pairs: Any, heads: dict[int, Any], **facts: Any) -> None:
        loss = RecordedLoss(
            pairs=pairs and Pairs(*pairs),
            heads={layer: HeadState(*state) for layer, state in heads.items()},
            calls=len(self.calls),
            optimizer_steps=len(self.optimizer_steps),
            **facts,
        )
        self.losses.append(loss)
        self.size += sum(map(len, (*loss.errors, *loss.gradients.values())))
        self.size += _EVENT_BYTES * (len(loss.raw_uses) + len(heads))
