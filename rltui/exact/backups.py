"""One step of looking ahead, from every state and action."""

import numpy as np

from rltui.arrays import Floats
from rltui.jit import inline, kernel
from rltui.worlds.mdp import Mdp

ROUNDING = 2.0**-52


def action_values(mdp: Mdp, gamma: float, values: Floats) -> Floats:
    """NaN where an action is unavailable."""
    with np.errstate(invalid="ignore"):
        return expectation(mdp, mdp.reward + (gamma * values)[mdp.successor])


def expectation(mdp: Mdp, amounts: Floats) -> Floats:
    """The mean, for each state and action, of something given for each outcome."""
    available = mdp.available
    means = np.full(available.shape, np.nan)
    with np.errstate(invalid="ignore"):
        means[available] = np.add.reduceat(mdp.probability * amounts, mdp.first[:-1][available.ravel()])
    return means


def advantages(mdp: Mdp, gamma: float, values: Floats, remainder: Floats) -> Floats:
    """Q - V for the values `values + remainder`, summed with about 32 digits; 0 where unavailable.

    Rounding here is multiplied by the length of an episode in the error of a value.
    """
    result = np.zeros((len(values), mdp.width))
    _advantages(mdp, gamma, values, remainder, result)
    return result


@kernel
def _advantages(mdp: Mdp, gamma: float, values: Floats, remainder: Floats, result: Floats) -> None:
    for state in range(len(values)):
        for action in range(mdp.width):
            row = state * mdp.width + action
            total = lost = 0.0
            for outcome in range(mdp.first[row], mdp.first[row + 1]):
                successor, chance = mdp.successor[outcome], mdp.probability[outcome]
                term, small = _product(gamma, values[successor])
                term, first_loss = _sum(term, -values[state])
                term, second_loss = _sum(term, mdp.reward[outcome])
                small += first_loss + second_loss + (gamma * remainder[successor] - remainder[state])
                term, first_loss = _product(chance, term)
                total, second_loss = _sum(total, term)
                lost += first_loss + second_loss + chance * small
            result[state, action] = total + lost


@inline
def _sum(a: float, b: float) -> tuple[float, float]:
    """The rounded sum and what rounding lost (Knuth's two-sum)."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


@inline
def _product(a: float, b: float) -> tuple[float, float]:
    """The rounded product and what rounding lost (Dekker's splitting into halves of 26 bits)."""
    a_scaled, b_scaled = a * 134217729.0, b * 134217729.0
    a_high, b_high = a_scaled - (a_scaled - a), b_scaled - (b_scaled - b)
    a_low, b_low = a - a_high, b - b_high
    return a * b, ((a_high * b_high - a * b) + a_high * b_low + a_low * b_high) + a_low * b_low
