"""Gymnasium's environments that rltui has as worlds of its own, and how a script's steps map to them."""

import ast
from contextlib import suppress
from typing import cast

import numpy as np

from rltui.check.record import Array, EnvFacts, Key, Record
from rltui.errors import RltuiError
from rltui.worlds.control.world import ControlWorld
from rltui.worlds.ring import MAX_EPISODE_STEPS
from rltui.worlds.world import World

_WITH_MODELS = ("FrozenLake", "CliffWalking", "Taxi")
_CONTROL = {
    "CartPole": "cart-pole",
    "MountainCar": "mountain-car",
    "Acrobot": "acrobot",
    "Pendulum": "pendulum",
}
_PASSIVE = {
    "Monitor",
    "OldApi",
    "TimeLimit",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "Autoreset",
}


def has_active_wrappers(env: EnvFacts) -> bool:
    return not set(env.wrappers) <= _PASSIVE


def is_unaltered(env: EnvFacts) -> bool:
    """Whether it came from `gym.make`, and no wrapper changes its steps."""
    return env.is_registered and not has_active_wrappers(env)


def control_world(env: EnvFacts) -> ControlWorld | None:
    """rltui's compiled world with the same dynamics and time limit, if it has one."""
    dynamics = _CONTROL.get(env.name.rpartition("-v")[0])
    if dynamics and is_unaltered(env) and env.options == "{}" and 0 < env.step_limit <= MAX_EPISODE_STEPS:
        return ControlWorld(name=env.name, dynamics=dynamics, max_steps=env.step_limit)
    return None


def state_for(world: World, key: Key) -> int:
    """The world's state for an observation or a key; -1 if it has none."""
    with suppress(RltuiError, ValueError):
        return cast(int, world.states.from_observation(key[0] if len(key) == 1 else key))
    return -1


def observed_states(record: Record, world: World) -> tuple[Array, Array]:
    """The state before and after each step, or -1."""
    before, after = record.steps["obs"], record.steps["next_obs"]
    seen = np.setdiff1d(np.union1d(before, after), [-1])
    states = np.full(len(record.keys) + 1, -1)
    states[seen] = [state_for(world, record.keys[key]) for key in seen.tolist()]
    return states[before], states[after]


def columns(world: World, count: int) -> Array:
    """The world's action for each of the environment's."""
    model = world.model()
    start = int(model.starts[0]) if model else 0
    return np.argsort([world.actions.env_action(start, action) for action in range(count)])


def modelled_world(record: Record) -> World | None:
    """One of Gymnasium's own worlds with a table of transitions, if that gives the recorded steps."""
    env = record.env
    if not (is_unaltered(env) and env.name.startswith(_WITH_MODELS)):
        return None
    import gymnasium

    from rltui.formats.gym_import import read_gym

    # The script's Gymnasium may be another version, with other ids and options.
    stem = env.name.rpartition("-v")[0] + "-v"
    name = max((known for known in gymnasium.registry if known.startswith(stem)), default="")
    ours = {"render_mode": None, "max_episode_steps": env.step_limit or -1}
    try:
        world = read_gym(gymnasium.make(name, **ast.literal_eval(env.options) | ours))[0]
    except (ValueError, TypeError, SyntaxError, gymnasium.error.Error):
        return None
    mdp = world.model()
    if mdp is None or env.actions != mdp.max_actions:
        return None
    states, next_states = observed_states(record, world)
    column = columns(world, env.actions)
    taken = [record.keys[action][0] for action in record.steps["action"].tolist()]
    steps = zip(states.tolist(), taken, record.steps["reward"].tolist(), next_states.tolist(), strict=True)
    for state, action, reward, next_state in set(steps):
        if state < 0 or action not in range(env.actions):
            return None
        outcomes = mdp.outcomes(state, column[int(action)])
        reached = (mdp.successor[at] for at in outcomes if mdp.reward[at] == reward)
        if not (mdp.terminal[state] or any(one == next_state or mdp.terminal[one] for one in reached)):
            return None
    return world
