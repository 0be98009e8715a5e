"""The range of an environment's observations, where its own bounds are missing or may be loose."""

import numpy as np

from rltui.arrays import Floats
from rltui.worlds.gym.actions import UNBOUNDED, extreme_actions
from rltui.worlds.gym.instance import Instance
from rltui.worlds.spaces import Box

WIDE = 32  # Numbers in an observation.
_RANDOM_STEPS = 300
_HELD_STEPS = 300  # Shared among the actions.


def lacks_bounds(declared: Box) -> bool:
    return bool(np.abs([declared.low, declared.high]).max() >= UNBOUNDED)


def random_range(instance: Instance, names: tuple[str, ...]) -> Box:
    """The lowest and highest numbers that random steps meet."""
    return _range_of(instance.random_trial(_RANDOM_STEPS), names)


def seen_range(instance: Instance, names: tuple[str, ...]) -> Box:
    """Likewise, with each action also held down, since random steps stay near the start."""
    actions = extreme_actions(instance.env.action_space)
    steps = _HELD_STEPS // len(actions)
    trials = [instance.random_trial(_RANDOM_STEPS)]
    if steps:
        trials += [instance.trial([action] * steps) for action in actions]
    if len(names) > WIDE:
        return _range_around_mean(np.vstack(trials), names)
    return _range_of(np.vstack(trials), names)


def _range_around_mean(trial: Floats, names: tuple[str, ...]) -> Box:
    """Most cells of a board seldom change. Centred on their means, they do not drown the few that do."""
    observations = trial[:, :-1]
    mean = observations.mean(0)
    reach = abs(observations - mean).max(0)
    return Box(names, tuple((mean - reach).tolist()), tuple((mean + reach).tolist()))


def _range_of(trial: Floats, names: tuple[str, ...]) -> Box:
    observations = trial[:, :-1]
    return Box(names, tuple(observations.min(0).tolist()), tuple(observations.max(0).tolist()))


def finite_bounds(declared: Box, seen: Box, margin: float = 0.0) -> Box:
    """The declared bounds. A missing one lies beyond what was seen, by `margin` times that range."""
    spread = np.subtract(seen.high, seen.low)
    beyond = np.where(spread > 0, spread * margin, 1.0)
    low = np.where(np.abs(declared.low) < UNBOUNDED, declared.low, seen.low - beyond)
    high = np.where(np.abs(declared.high) < UNBOUNDED, declared.high, seen.high + beyond)
    high = np.where(high > low, high, low + 1)
    return Box(declared.names, tuple(low.tolist()), tuple(high.tolist()))
