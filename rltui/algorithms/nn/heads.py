"""From a network's outputs to action values: dueling (Wang et al. 2016) and C51 (Bellemare et al. 2017)."""

import math

import numpy as np

from rltui.algorithms.nn.simd import (
    LANES,
    Floats32,
    Vector,
    aligned,
    broadcast,
    load,
    maximum,
    padded,
    reduce_max,
    reduce_sum,
    store,
)
from rltui.arrays import Floats, unsigned
from rltui.jit import compiled, inline, subroutine


@compiled
class Head:
    """The output layer. Each action, and if dueling the state, has `stride` outputs: a value or logits."""

    dueling: bool
    atoms: int  # 0 unless it is categorical.
    stride: int
    scale: float  # An output of 1 stands for this value, so the size of the rewards makes no difference.
    low: float
    spacing: float
    returns: Floats32  # Of the atoms.
    mask: Floats32  # Added to the logits: hugely negative where they only fill up the lanes.
    probs: Floats32  # By row, action and atom.
    q: Floats  # By row and action.

    def probs_offset(self, row: int, action: int) -> int:
        offset: int = (row * self.q.shape[1] + action) * self.stride
        return offset


def stride_for(atoms: int) -> int:
    return padded(atoms) or 1


def make_head(
    dueling: bool, atoms: int, support: tuple[float, float], scale: float, actions: int, rows: int
) -> Head:
    stride = stride_for(atoms)
    low, high = support
    returns = aligned(stride)
    mask = aligned(stride)
    returns[:atoms] = np.linspace(low, high, atoms)
    mask[atoms:] = -1e30
    probs = aligned(rows * actions * stride)
    q = np.zeros((rows, actions))
    spacing = (high - low) / max(atoms - 1, 1)
    return Head(
        dueling=dueling,
        atoms=atoms,
        stride=stride,
        scale=scale,
        low=low,
        spacing=spacing,
        returns=returns,
        mask=mask,
        probs=probs,
        q=q,
    )


@inline
def head_forward(head: Head, outputs: Floats32, offset: int, row: int, actions: int) -> None:
    """Fill in a row of `q` and `probs`. Logits become log-probabilities."""
    if head.dueling:
        _centre(outputs, offset, head.stride, actions, head.q.shape[1], False)
    if head.atoms:
        _distributions(head, outputs, offset, row, actions)
        return
    for action in range(actions):
        head.q[unsigned(row), unsigned(action)] = head.scale * outputs[unsigned(offset + action)]


@subroutine()
def _distributions(head: Head, outputs: Floats32, offset: int, row: int, actions: int) -> None:
    stride = head.stride
    for action in range(actions):
        first = offset + action * stride
        probs = head.probs_offset(row, action)
        top = broadcast(-math.inf)
        for atom in range(0, stride, LANES):
            top = maximum(top, load(outputs, first + atom) + load(head.mask, atom))
        top = broadcast(reduce_max(top))
        mass = broadcast(0.0)
        mean = broadcast(0.0)
        for atom in range(0, stride, LANES):
            exps = _exp(load(outputs, first + atom) + load(head.mask, atom) - top)
            store(head.probs, probs + atom, exps)
            mass += exps
            mean += exps * load(head.returns, atom)
        total = reduce_sum(mass)
        share = broadcast(1 / total)
        shift = top + broadcast(math.log(total))
        for atom in range(0, stride, LANES):
            store(head.probs, probs + atom, load(head.probs, probs + atom) * share)
            store(outputs, first + atom, load(outputs, first + atom) - shift)
        head.q[row, action] = reduce_sum(mean) / total


@inline
def head_backward(head: Head, grads: Floats32, offset: int, actions: int) -> None:
    """Turn gradients by the actions' values or logits into gradients by the network's outputs."""
    if head.dueling:
        _centre(grads, offset, head.stride, actions, head.q.shape[1], True)


@subroutine()
def _centre(numbers: Floats32, offset: int, stride: int, actions: int, width: int, back: bool) -> None:
    """Q = V + A - mean A. Going back, the gradients lose their mean too, and V takes their sum."""
    state = offset + width * stride
    end = offset + actions * stride
    if stride == 1:
        total = 0.0
        for action in range(offset, end):
            total += numbers[action]
        shift = (0.0 if back else numbers[state]) - total / actions
        numbers[state] = total
        for action in range(offset, end):
            numbers[action] += shift
        return
    for atom in range(0, stride, LANES):
        wholes = broadcast(0.0)
        for action in range(offset + atom, end, stride):
            wholes += load(numbers, action)
        shifts = (broadcast(0.0) if back else load(numbers, state + atom)) - wholes * broadcast(1 / actions)
        store(numbers, state + atom, wholes)
        for action in range(offset + atom, end, stride):
            store(numbers, action, load(numbers, action) + shifts)


@inline
def _exp(power: Vector) -> Vector:
    """For powers up to 0, as a series for a 32nd of the power, squared five times. Never below e^-30."""
    small = maximum(broadcast(-30.0), power) * broadcast(1 / 32)
    one = broadcast(1.0)
    result = one
    for term in range(7, 0, -1):
        result = one + result * (small * broadcast(1 / term))
    for _ in range(5):
        result = result * result
    return result


@subroutine()
def project(head: Head, offset: int, reward: float, discount: float, shares: Floats32) -> float:
    """The distribution of reward + discount × return, each part shared between its two nearest atoms.

    The return's probabilities are at `offset`. Returns the mean, which is off only if the range cuts it.
    """
    for atom in range(0, head.stride, LANES):
        store(shares, atom, broadcast(0.0))
    last = head.atoms - 1
    mean = 0.0
    origin = (reward + (discount - 1) * head.low) / head.spacing
    for atom in range(head.atoms if discount else 1):
        prob = head.probs[unsigned(offset + atom)] if discount else 1.0
        place = min(max(origin + discount * atom, 0.0), last)
        below = min(int(place), last - 1)
        shares[unsigned(below)] += prob * (below + 1 - place)
        shares[unsigned(below + 1)] += prob * (place - below)
        mean += prob * place
    return head.low + head.spacing * mean
