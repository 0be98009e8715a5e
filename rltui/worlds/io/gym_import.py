"""Opening a Gymnasium environment that publishes its table, as `P[state][action]`."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics, TimeLimit

from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError
from rltui.worlds.grid.board import Tile, cells_of
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.io.csv_table import read_transition
from rltui.worlds.table import table_world, with_endings
from rltui.worlds.world import World

GAMMA = 0.99  # Gymnasium has no discount of its own.
_PASSIVE_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics)
_CHECKED_STEPS = 2000
_ACTIONS = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
}


def read_gym(name: str) -> tuple[World, str, tuple[str, ...]]:
    """The world, what was read, and notes."""
    try:
        with warnings.catch_warnings(action="ignore"):
            made = gymnasium.make(name)
        with closing(made):
            env: Any = made.unwrapped
            if not hasattr(env, "P"):
                raise LayoutError("it publishes no table P of transitions; try FrozenLake-v1")
            _check_table_is_whole(made)
            labels = {"name": name, "gamma": GAMMA, "max_steps": made.spec and made.spec.max_episode_steps}
            grid = _grid(env, labels)
            return (grid, f"Gymnasium grid, gamma {GAMMA}", ()) if grid else _table(env, labels)
    except RltuiError:
        raise
    except Exception as error:  # An environment is other people's code, and can fail in any way.
        raise LayoutError(str(error) or type(error).__name__) from None


def _check_table_is_whole(made: gymnasium.Env[Any, Any]) -> None:
    """Refuse an environment that does more than its `P` says, since values from `P` would not be exact."""
    env: Any = made
    while isinstance(env, gymnasium.Wrapper):
        if not isinstance(env, _PASSIVE_WRAPPERS):
            raise LayoutError(f"its table P does not describe what its wrapper {type(env).__name__} does")
        env = env.env
    if getattr(env, "fickle_passenger", False):
        raise LayoutError("its table P leaves out the fickle passenger")
    means = env.metadata.get("mean_rewards", False)  # Our own exported worlds can add noise to them.
    state, _ = made.reset(seed=0)
    rng = np.random.default_rng(0)
    for draw in rng.random(_CHECKED_STEPS):
        action, outcomes = (offered := list(_items(env.P[state])))[int(draw * len(offered))]
        next_state, reward, terminated, truncated, _ = made.step(action)
        listed = [
            r for p, state_, r, ends in outcomes if p > 0 and (state_, ends) == (next_state, terminated)
        ]
        if not listed or not (means or reward in listed):
            raise LayoutError(
                f"its table P is not what it does: action {action} in state {state} "
                f"gave state {next_state} and reward {reward}, which P does not list"
            )
        state = made.reset()[0] if terminated or truncated else next_state


def _grid(env: Any, labels: dict[str, Any]) -> GridWorld | None:
    """The environment as a grid, if it is a known kind and behaves as that grid does."""
    kind, options = type(env).__name__, env.spec.kwargs
    if kind == "FrozenLakeEnv":
        rows = [row.tobytes().decode().replace("F", ".") for row in env.desc]
        goal, hole, step = map(float, options.get("reward_schedule", (1, 0, 0)))
        slip = 1 - options["success_rate"] if "success_rate" in options else 2 / 3
        tiles = {"G": Tile(reward=goal, terminal=True), "H": Tile(reward=hole, terminal=True)}
        rules = {"step_reward": step, "slip": slip * options.get("is_slippery", True)}
    elif kind == "CliffWalkingEnv":
        rows = ["." * 12] * 3 + ["S" + "C" * 10 + "G"]
        tiles = {"G": Tile(reward=-1.0, terminal=True)}
        rules = {"slip": 2 / 3 * options.get("is_slippery", False)}
    else:
        return None
    world = GridWorld(cells=cells_of(rows), tiles=tiles, **rules, **labels)
    mdp = world.mdp()
    for state in np.flatnonzero(~mdp.terminal).tolist():
        for theirs, name in enumerate(_ACTIONS[kind]):
            excess: dict[object, float] = defaultdict(float)
            for probability, *outcome in env.P[state][theirs]:
                excess[tuple(outcome)] += probability
            for at in mdp.outcomes(state, world.action_names().index(name)):
                excess[mdp.successor[at], mdp.reward[at], mdp.terminal[mdp.successor[at]]] -= mdp.probability[
                    at
                ]
            if max(map(abs, excess.values())) > 1e-9:
                return None
    return world


def _items(table: Any) -> Iterator[tuple[Any, Any]]:
    return iter(table.items()) if isinstance(table, Mapping) else enumerate(table)


def _table(env: Any, labels: dict[str, Any]) -> tuple[World, str, tuple[str, ...]]:
    names = _ACTIONS.get(type(env).__name__)
    rows = [
        (state, action, *outcome)
        for state, actions in _items(env.P)
        for action, outcomes in _items(actions)
        for outcome in outcomes
    ]
    live = {
        state for state, _, _, successor, reward, ends in rows if successor != state or reward or not ends
    }
    rows = [row for row in rows if row[0] in live]
    transitions = [
        read_transition(str(state), names[action] if names else str(action), str(successor), chance, reward)
        for state, action, chance, successor, reward, _ in rows
    ]
    published = getattr(env, "initial_state_distrib", getattr(env, "isd", None))
    notes: tuple[str, ...] = ()
    if published is None:
        weights = {env.reset(seed=0)[0]: 1.0}
        notes = ("it publishes no initial_state_distrib, so episodes start where one reset did",)
    elif isinstance(published, Mapping):
        weights = dict(published)
    else:
        weights = dict(enumerate(published, int(getattr(env.observation_space, "start", 0))))
    start = {str(state): float(weight / max(weights.values())) for state, weight in weights.items() if weight}
    world = table_world(with_endings(transitions, (row[-1] for row in rows)), start=start, **labels)
    return world, f"Gymnasium table, gamma {GAMMA}", notes
