"""How a policy falls short where the best is not known: against random play, and against any threshold."""

import math
from typing import NamedTuple

import numpy as np

from rltui.arrays import Floats
from rltui.evaluation.reference.base import GreedyValue
from rltui.evaluation.rollouts import EPISODES, Returns, episode_returns
from rltui.formatting import three_figures
from rltui.run.engine import Engine

_FIRST_LOOK = 10  # Episodes. More are played only if these leave the matter in doubt.


class Shortfall(NamedTuple):
    symptom: str  # A sentence with the figures.
    random_return: float
    beats_random: bool
    pays_the_same: bool  # Nearly every episode of random play has the greedy policy's return.


def shortfall_of(engine: Engine, greedy: GreedyValue) -> Shortfall | None:
    """None if the greedy policy beats random play and reaches any threshold, or if it cannot be played."""
    earned = greedy.undiscounted
    if earned is None or math.isnan(earned) or engine.algorithm_spec.is_prediction:
        return None
    threshold = engine.world.solved_return
    if threshold is not None and earned >= threshold:
        return None

    played = episode_returns(engine, _FIRST_LOOK, at_random=True)
    if not _beats(greedy.value, earned, played, errors=4):
        played = episode_returns(
            engine, 10 * EPISODES if engine.world.states.finite else None, at_random=True
        )
    beats_random = _beats(greedy.value, earned, played, errors=2)
    if beats_random and threshold is None:
        return None

    returns = played.undiscounted
    mean = float(returns.mean())
    symptom = f"The greedy policy earns {three_figures(earned)} an episode"
    if not beats_random:
        is_worse = earned < mean - 2 * _standard_error(returns)
        symptom += f", {'worse' if is_worse else 'no better'} than random play at {three_figures(mean)}"
    if threshold is not None:
        symptom += f", against a threshold of {threshold:g}"
    return Shortfall(f"{symptom}.", mean, beats_random, bool(np.isclose(returns, earned).mean() >= 0.9))


def _beats(value: float, earned: float, played: Returns, errors: float) -> bool:
    """By this many standard errors. Discounted returns count too: random play may earn as much, but later."""
    pairs = ((value, played.discounted), (earned, played.undiscounted))
    return any(
        score > returns.mean() + errors * _standard_error(returns) + 1e-9 * abs(score)
        for score, returns in pairs
    )


def _standard_error(returns: Floats) -> float:
    return float(returns.std() / math.sqrt(len(returns)))
