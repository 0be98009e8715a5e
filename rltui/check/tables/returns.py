"""Returns over several steps: the right one, and the usual ways to get it wrong."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rltui.check.record import Array
from rltui.check.tables.updates import Updates

USUAL = "usual"


class Return(NamedTuple):
    """A target of rewards + discount × next value."""

    rewards: Array
    discount: Array


class ReturnKind(NamedTuple):
    of: Callable[[Updates, float], Return]
    mistake: str = ""


def _n_step(updates: Updates, gamma: float, first: int = 0, left_out: int | None = None) -> Return:
    """`first` is the power of γ for the first reward. `left_out` is the place of a reward that is lost."""
    if updates.span == 1:
        return Return(updates.reward, np.full(len(updates), gamma))
    weights = gamma ** np.arange(first, first + updates.span, dtype=float)
    if left_out is not None:
        weights[left_out] = 0
    return Return(np.nansum(updates.rewards * weights, axis=1), gamma ** (updates.window >= 0).sum(axis=1))


def _with_discount(power: Callable[[int], int]) -> Callable[[Updates, float], Return]:
    def of(updates: Updates, gamma: float) -> Return:
        return Return(_n_step(updates, gamma).rewards, np.full(len(updates), gamma ** power(updates.span)))

    return of


N_STEP_CURE = "The target is r₁ + γ·r₂ + … + γⁿ⁻¹·rₙ + γⁿ·(the next value)."
N_STEP_RETURNS = {
    USUAL: ReturnKind(_n_step),
    "once": ReturnKind(_with_discount(lambda n: 1), "discounts the next value by γ, and not by γⁿ"),
    "never": ReturnKind(_with_discount(lambda n: 0), "does not discount the next value"),
    "fewer": ReturnKind(_with_discount(lambda n: n - 1), "discounts the next value by γⁿ⁻¹, and not by γⁿ"),
    "more": ReturnKind(_with_discount(lambda n: n + 1), "discounts the next value by γⁿ⁺¹, and not by γⁿ"),
    "plain sum": ReturnKind(
        lambda updates, gamma: Return(updates.reward, _n_step(updates, gamma).discount),
        "does not discount its rewards",
    ),
    "late": ReturnKind(
        lambda updates, gamma: _n_step(updates, gamma, first=1), "discounts its first reward too"
    ),
    "early": ReturnKind(lambda updates, gamma: _n_step(updates, gamma, first=-1), "divides its rewards by γ"),
    "no last": ReturnKind(
        lambda updates, gamma: _n_step(updates, gamma, left_out=-1), "leaves out its last reward"
    ),
    "no first": ReturnKind(
        lambda updates, gamma: _n_step(updates, gamma, left_out=0), "leaves out its first reward"
    ),
}


class MonteCarloReturn(NamedTuple):
    """Monte Carlo's target, for each step of the record."""

    of: Callable[[Updates, float], Array]
    mistake: str = ""
    code: str = "wrong-returns"


def _from_the_start(updates: Updates, gamma: float) -> Array:
    episodes = updates.episodes
    age = np.arange(len(episodes.number)) - episodes.starts[episodes.number]
    return np.asarray(gamma**age * episodes.discounted(gamma))


def _of_whole_episode(updates: Updates, gamma: float) -> Array:
    episodes = updates.episodes
    return np.asarray(episodes.discounted(gamma)[episodes.starts[episodes.number]])


def _without_own_reward(updates: Updates, gamma: float) -> Array:
    episodes = updates.episodes
    return np.where(episodes.last, 0.0, episodes.following(episodes.discounted(gamma), 0.0))


EPISODE_CURE = "Start each episode from G = 0, and go through it backwards with G = r + γ·G."
EPISODE_RETURNS = {
    USUAL: MonteCarloReturn(lambda updates, gamma: updates.episodes.discounted(gamma)),
    "carried": MonteCarloReturn(
        lambda updates, gamma: updates.episodes.discounted(gamma, resets=False),
        "still holds the return of the episode before",
        "returns-cross-episodes",
    ),
    "forward": MonteCarloReturn(
        lambda updates, gamma: updates.episodes.discounted(gamma, backward=False),
        "sums the rewards up to the step, and not those from it on",
    ),
    "whole": MonteCarloReturn(
        _of_whole_episode, "is that of the whole episode, with the rewards from before the step"
    ),
    "from the start": MonteCarloReturn(
        _from_the_start, "is discounted from the episode's start, and not from the step"
    ),
    "no first": MonteCarloReturn(_without_own_reward, "leaves out the step's own reward"),
    "only first": MonteCarloReturn(
        lambda updates, gamma: updates.history.record.steps["reward"], "is only the step's own reward"
    ),
}
