"""From a network's outputs to action values: dueling (Wang et al. 2016) and C51 (Bellemare et al. 2017)."""

import math

import numpy as np

from rltui.algorithms.deep.lanes import (
    LANES,
    Lanes,
    Singles,
    aligned,
    larger,
    load,
    padded,
    peak,
    spread,
    store,
    total,
)
from rltui.arrays import Floats, unsigned
from rltui.jit import compiled, inline, subroutine


@compiled
class Head:
    """Each action, and if dueling the state, has `stride` outputs: a value, or a logit for each atom."""

    dueling: bool
    atoms: int  # 0 unless it is categorical.
    stride: int
    low: float
    spacing: float
    returns: Singles  # Of the atoms.
    blanks: Singles  # Added to the logits: hugely negative where they only fill up the lanes.
    chances: Singles  # By row, action and atom.
    q: Floats  # By row and action.

    def chances_spot(self, row: int, action: int) -> int:
        spot: int = (row * self.q.shape[1] + action) * self.stride
        return spot


def stride_for(atoms: int) -> int:
    return padded(atoms) or 1


def make_head(dueling: bool, atoms: int, support: tuple[float, float], actions: int, rows: int) -> Head:
    stride, (low, high) = stride_for(atoms), support
    returns, blanks = aligned(stride), aligned(stride)
    returns[:atoms], blanks[atoms:] = np.linspace(low, high, atoms), -1e30
    chances, q = aligned(rows * actions * stride), np.zeros((rows, actions))
    return Head(dueling, atoms, stride, low, (high - low) / max(atoms - 1, 1), returns, blanks, chances, q)


@subroutine()
def read_values(head: Head, outputs: Singles, spot: int, row: int, actions: int) -> None:
    """Fill in a row of `q` and `chances`. Logits become log-probabilities."""
    stride = head.stride
    if head.dueling:
        _centre(outputs, spot, stride, actions, head.q.shape[1], False)
    for action in range(actions):
        first = spot + action * stride
        if head.atoms == 0:
            head.q[row, action] = outputs[first]
            continue
        chances = head.chances_spot(row, action)
        top = spread(-math.inf)
        for atom in range(0, stride, LANES):
            top = larger(top, load(outputs, first + atom) + load(head.blanks, atom))
        top, mass, mean = spread(peak(top)), spread(0.0), spread(0.0)
        for atom in range(0, stride, LANES):
            odds = _exp(load(outputs, first + atom) + load(head.blanks, atom) - top)
            store(head.chances, chances + atom, odds)
            mass += odds
            mean += odds * load(head.returns, atom)
        whole = total(mass)
        share, shift = spread(1 / whole), top + spread(math.log(whole))
        for atom in range(0, stride, LANES):
            store(head.chances, chances + atom, load(head.chances, chances + atom) * share)
            store(outputs, first + atom, load(outputs, first + atom) - shift)
        head.q[row, action] = total(mean) / whole


@inline
def pass_back(head: Head, slopes: Singles, spot: int, actions: int) -> None:
    """Turn slopes by the actions' values or logits into slopes by the network's outputs."""
    if head.dueling:
        _centre(slopes, spot, head.stride, actions, head.q.shape[1], True)


@subroutine()
def _centre(numbers: Singles, spot: int, stride: int, actions: int, width: int, back: bool) -> None:
    """Q = V + A - mean A. Going back, the slopes lose their mean in the same way, and V takes their sum."""
    state, end = spot + width * stride, spot + actions * stride
    if stride == 1:
        whole = 0.0
        for action in range(spot, end):
            whole += numbers[action]
        shift = (0.0 if back else numbers[state]) - whole / actions
        numbers[state] = whole
        for action in range(spot, end):
            numbers[action] += shift
        return
    for atom in range(0, stride, LANES):
        wholes = spread(0.0)
        for action in range(spot + atom, end, stride):
            wholes += load(numbers, action)
        shifts = (spread(0.0) if back else load(numbers, state + atom)) - wholes * spread(1 / actions)
        store(numbers, state + atom, wholes)
        for action in range(spot + atom, end, stride):
            store(numbers, action, load(numbers, action) + shifts)


@inline
def _exp(power: Lanes) -> Lanes:
    """For powers up to 0, as a series for a 32nd of the power, squared five times. Never below e^-30."""
    small, one = larger(spread(-30.0), power) * spread(1 / 32), spread(1.0)
    result = one
    for term in range(7, 0, -1):
        result = one + result * (small * spread(1 / term))
    for _ in range(5):
        result = result * result
    return result


@subroutine()
def project(head: Head, spot: int, reward: float, discount: float, shares: Singles) -> float:
    """The distribution of reward + discount × return, each part shared between its two nearest atoms.

    The return's chances are at `spot`. Gives the mean, which is off only where the range cuts parts short.
    """
    for atom in range(0, head.stride, LANES):
        store(shares, atom, spread(0.0))
    last, mean = head.atoms - 1, 0.0
    origin = (reward + (discount - 1) * head.low) / head.spacing
    for atom in range(head.atoms if discount else 1):
        chance = head.chances[unsigned(spot + atom)] if discount else 1.0
        place = min(max(origin + discount * atom, 0.0), last)
        below = min(int(place), last - 1)
        shares[unsigned(below)] += chance * (below + 1 - place)
        shares[unsigned(below + 1)] += chance * (place - below)
        mean += chance * place
    return head.low + head.spacing * mean
