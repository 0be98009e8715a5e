"""Faults in the observations and rewards that an environment returns."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from rltui.check.environment.play import Episode, contrasted, numbers_of, shown
from rltui.check.environment.source import OBSERVATION, REWARD, EnvSource
from rltui.check.findings import Finding, finding
from rltui.formatting import four_figures

ROUNDING = 1e-6  # Relative. A bound may have been rounded to float32.


def _observations(episodes: list[Episode]) -> Iterator[tuple[Episode, int, Any]]:
    return ((each, index, seen) for each in episodes for index, seen in enumerate(each.observations))


def when(episode: Episode, index: int) -> str:
    """When an episode's observation of this number was given."""
    return f"step {episode.start + index:,}" if index else f"the reset before step {episode.start + 1:,}"


def step_of(episode: Episode, index: int) -> int:
    """The step, counted from 0, at which a finding about that observation is shown."""
    return episode.start + max(index - 1, 0)


def aliased_observation(episodes: list[Episode], source: EnvSource) -> Iterator[Finding]:
    for episode in episodes:
        for index, (given, later) in enumerate(zip(episode.observations, episode.earlier[1:], strict=False)):
            if given != later and repr(given) != repr(later):  # NaN is unequal to itself.
                before, after = contrasted(given, later)
                yield finding(
                    "aliased-observation",
                    True,
                    step_of(episode, index + 1),
                    source.giving(index).return_place(),
                    f"The observation from {when(episode, index)} was {before},",
                    f"and after the next step the same object held {after}.",
                    "An agent that keeps it will find its next state in place of its state.",
                    "Return a copy.",
                )
                return


def not_finite(episodes: list[Episode], source: EnvSource) -> Iterator[Finding]:
    cure = "Look for a division by 0, or the logarithm or root of a negative number."
    for episode, index, observation in _observations(episodes):
        step = step_of(episode, index)
        if index and not math.isfinite(reward := episode.rewards[index - 1]):
            what = f"The reward of {when(episode, index)}, for action {shown(episode.actions[index - 1])},"
            place = source.step.making_not_finite(REWARD)
            yield finding("not-finite", True, step, place, what, f"is {reward}.", cure)
            return
        if any(word in repr(observation) for word in ("nan", "inf")) and _has_wrong_number(observation):
            what = f"The observation from {when(episode, index)} is {shown(observation)}."
            yield finding(
                "not-finite", True, step, source.giving(index).making_not_finite(OBSERVATION), what, cure
            )
            return


def _has_wrong_number(observation: Any) -> bool:
    return not np.isfinite(numbers_of(observation)).all()


def outside_space(episodes: list[Episode], space: Space[Any], source: EnvSource) -> Iterator[Finding]:
    whys = [(each, index, _why_outside(seen, space, "obs")) for each, index, seen in _observations(episodes)]
    outside = [(episode, index, why) for episode, index, why in whys if why]
    if outside:
        episode, index, why = outside[0]
        yield finding(
            "outside-space",
            True,
            step_of(episode, index),
            source.giving(index).return_place(),
            f"The observation from {when(episode, index)} is not in observation_space: {why}.",
            f"{len(outside):,} of {len(whys):,} observations were outside it.",
            "An agent sizes its table and scales its inputs by that space, so make the two agree.",
        )


def _why_outside(value: Any, space: Space[Any], name: str) -> str:
    """Nothing if it is inside. Its dtype is left alone, as every library converts that."""
    if isinstance(space, spaces.Dict):
        if not isinstance(value, dict) or value.keys() != space.spaces.keys():
            return f"{name} is {shown(value)}, and should have the keys {', '.join(space.spaces)}"
        return next(
            filter(None, (_why_outside(value[key], part, f"{name}[{key!r}]") for key, part in space.items())),
            "",
        )
    if isinstance(space, spaces.Tuple):
        if not isinstance(value, list) or len(value) != len(space):
            return f"{name} is {shown(value)}, and should have {len(space)} parts"
        parts = enumerate(zip(value, space.spaces, strict=True))
        return next(filter(None, (_why_outside(one, part, f"{name}[{at}]") for at, (one, part) in parts)), "")
    try:
        numbers = np.array(value, float)
    except (TypeError, ValueError):
        return f"{name} is {shown(value)}, which is not an array of numbers"
    if value is None or numbers.shape != space.shape:
        return f"{name} is {shown(value)}, of shape {numbers.shape}, and the space's shape is {space.shape}"
    low, high = (np.broadcast_to(end, numbers.shape).ravel() for end in _bounds(space))
    numbers = numbers.ravel()
    is_wrong = (numbers < low - ROUNDING * abs(low)) | (numbers > high + ROUNDING * abs(high))
    is_whole = np.issubdtype(space.dtype, np.integer)
    if is_whole:
        is_wrong |= numbers % 1 > 0
    if not is_wrong.any():
        return ""
    at = int(is_wrong.argmax())
    which = f"{name}[{at}]" if space.shape else name
    kind = "whole numbers" if is_whole else "numbers"
    allowed = f"{kind} from {four_figures(low[at])} to {four_figures(high[at])}"
    return f"{which} is {four_figures(numbers[at])}, and the space has {allowed}"


def _bounds(space: Any) -> tuple[Any, Any]:
    if isinstance(space, spaces.Box):
        return space.low.astype(float), space.high.astype(float)
    if isinstance(space, spaces.MultiBinary):
        return 0, 1
    count = space.n if isinstance(space, spaces.Discrete) else space.nvec
    return space.start, space.start + count - 1
