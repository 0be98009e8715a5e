"""The world in which a script's network is shown, where its observations are real numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltui.arrays import Floats
from rltui.check.known_worlds import control_world
from rltui.check.networks.experience import Experience
from rltui.jit import compiled
from rltui.worlds.env import Env
from rltui.worlds.gym_names import ACTIONS, DIMENSIONS
from rltui.worlds.logged import LoggedWorld
from rltui.worlds.ring import RingEnv, ring_fields, ring_rows
from rltui.worlds.spaces import Actions, Box, ContinuousStates, SameActions

_RING_STEPS = 2000
_MARGIN = 0.25  # Round the range that has been seen so far, as a share of it.


@compiled
class _ObservedEnv(RingEnv):
    """It only holds the observations. The steps come from the record."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ObservedWorld(LoggedWorld):
    observed: ContinuousStates

    @cached_property
    def states(self) -> ContinuousStates:
        return self.observed

    @cached_property
    def actions(self) -> Actions:
        return SameActions(self.offered)

    def env(self, step: int = 0, starts_anywhere: bool = False) -> Env:
        return _ObservedEnv(**ring_fields(self.observed.box, len(self.offered), _RING_STEPS))

    def _content(self) -> object:
        return self.observed, self.offered


def observed_world(experience: Experience, actions: tuple[str, ...], gamma: float) -> ObservedWorld:
    env = experience.record.env
    kind = ContinuousStates
    if known := control_world(env):
        kind = known.problem.states
        box = known.problem.box
        named = known.problem.actions
    else:
        stem = env.name.partition("-")[0] if env.is_registered else ""
        box = _seen_box(experience.state, DIMENSIONS.get(stem, ()))
        named = ACTIONS.get(stem, ())
    states = kind(box, ring_rows(_RING_STEPS), world_name=env.name)
    offered = named if len(named) == len(actions) else actions
    return ObservedWorld(name=env.name, gamma=gamma, state_names=(), offered=offered, observed=states)


def _seen_box(observations: Floats, names: tuple[str, ...]) -> Box:
    finite = np.nan_to_num(observations.astype(float), posinf=0, neginf=0)
    low = finite.min(axis=0)
    high = finite.max(axis=0)
    margin = np.where(high > low, _MARGIN * (high - low), 1.0)
    if len(names) != len(low):
        names = tuple(f"obs[{index}]" for index in range(len(low)))
    return Box(names, tuple((low - margin).tolist()), tuple((high + margin).tolist()))
