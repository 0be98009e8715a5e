"""A grid that is only partly observed, as a POMDP."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from rltui.algorithms.parts.observations import Offsets, views_at
from rltui.arrays import Floats, Ints
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.mdp import Mdp

if TYPE_CHECKING:
    from rltui.worlds.pomdp_model import PomdpModel


@dataclass(frozen=True)
class Sensor:
    """What an agent sees of a grid."""

    offsets: Offsets
    noise: float


def _rows_of_outcomes(mdp: Mdp) -> Ints:
    return np.repeat(np.arange(len(mdp.indptr) - 1), np.diff(mdp.indptr))


@lru_cache(maxsize=4)  # It is asked for every score.
def is_always_certain(world: GridWorld, step: int, sensor: Sensor) -> bool:
    """Whether an agent that remembers its actions and views always knows its state."""
    mdp = world.mdp(step)
    views = views_at(world, step, sensor.offsets).of_state
    # The starts are taken as the outcomes of one more row.
    rows = np.append(_rows_of_outcomes(mdp), np.full(len(mdp.starts), -1))
    states = np.append(mdp.successor, mdp.starts)
    goes_on = ~mdp.terminal[states]
    rows = rows[goes_on]
    states = states[goes_on]
    seen = np.zeros(len(states), int) if sensor.noise else views[states]
    count = world.states.size
    return len(np.unique(rows * count + seen)) == len(np.unique(rows * count + states))


def outcome_count(world: GridWorld, step: int, sensor: Sensor) -> int:
    """About how many outcomes `grid_pomdp` would have."""
    views = len(views_at(world, step, sensor.offsets).distinct) if sensor.noise else 1
    return len(world.mdp(step).successor) * views


def grid_pomdp(world: GridWorld, step: int, sensor: Sensor) -> "PomdpModel":
    """The agent has a view before it first acts, so the POMDP begins a step early, in one more state.

    Its value is therefore γ times the grid's. Terminal states stay as they are, and pay nothing.
    """
    from scipy.sparse import coo_array, csr_array, vstack

    from rltui.worlds.pomdp_model import PomdpModel, list_outcomes

    mdp = world.mdp(step)
    n_actions = mdp.max_actions
    count = world.states.size
    n_states = count + 1
    rows = _rows_of_outcomes(mdp)
    shape = (count * n_actions, n_states)
    idle = np.flatnonzero(~mdp.available)
    moves = coo_array((mdp.probability, (rows, mdp.successor)), shape=shape)
    stays = coo_array((np.ones(len(idle)), (idle, idle // n_actions)), shape=shape)
    begins = csr_array(np.tile(np.append(mdp.start_probabilities, 0), (n_actions, 1)))
    transition = csr_array(vstack([moves + stays, begins]))
    observation = csr_array(_likelihoods(world, step, sensor))[np.arange(n_states).repeat(n_actions)]

    expected_reward = np.bincount(rows, mdp.probability * mdp.reward, n_states * n_actions)
    outcomes = list_outcomes(transition, observation)
    return PomdpModel(
        states=(*map(world.state_name, range(count)), "before the start"),
        actions=world.action_names(),
        observations=tuple(map(str, range(observation.shape[1]))),
        transition=transition,
        observation=observation,
        reward=expected_reward[outcomes.state * n_actions + outcomes.action],
        start=np.append(np.zeros(count), 1.0),
        gamma=world.gamma,
    )


def _likelihoods(world: GridWorld, step: int, sensor: Sensor) -> Floats:
    """P(view|s), with a row for each state. The last view is that of an episode that has ended."""
    views = views_at(world, step, sensor.offsets)
    n_views = len(views.distinct)
    view_of = np.append(views.of_state, -1)
    is_live = view_of >= 0
    likelihoods = np.zeros((len(view_of), n_views + 1))
    likelihoods[is_live, :n_views] = sensor.noise / n_views
    likelihoods[np.arange(len(view_of)), view_of] += np.where(is_live, 1 - sensor.noise, 1)
    return likelihoods
