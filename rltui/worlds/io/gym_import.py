"""Opening a Gymnasium environment: to be stepped, with its table `P` as its model where the two agree."""

import pickle
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics, TimeLimit

from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.worlds.checks import LayoutError, check_keys
from rltui.worlds.control import PROBLEMS
from rltui.worlds.env import MissingEnvironment, Space
from rltui.worlds.grid.board import Tile, cells_of
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.gym_check import PublishedTable, start_weights
from rltui.worlds.gym_env import Instance
from rltui.worlds.gym_names import ACTIONS, DIMENSIONS
from rltui.worlds.gym_spaces import Encoding, action_range
from rltui.worlds.gym_world import Given, GymWorld, copy_of, make, parse_source
from rltui.worlds.io.gym_table import table_rows
from rltui.worlds.table import name_of, table_world
from rltui.worlds.world import LABELS, RuledWorld, World

GAMMA = 0.99  # Gymnasium has no discount of its own.
_PASSIVE_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics)
_SAMPLERS = ("gymnasium.envs.toy_text.", "rltui.")  # Where `reset` and `step` only draw from a table.
_GLANCE, _FULL_CHECK = (100, 500), (1000, 100_000)  # Resets and the most steps, for those and for others.
_PROBED_STEPS = 300
_NO_LIMIT = 10_000  # Steps, for an environment with no time limit of its own.
_UNBOUNDED = 1e6  # A bound this large stands for none.
_LAYOUT_KEYS = (*LABELS, *RuledWorld.rule_names)


def read_gym(source: Any) -> tuple[World, str, tuple[str, ...]]:
    """The world, what was read, and notes. `source` is an environment, or `ID,keyword=value,...`."""
    world: World
    plain_id = isinstance(source, str) and not parse_source(source)[1]
    with _others_code():
        env = _trial(source)
        if plain_id and _only_samples(env) and not _why_no_table(env):
            world, notes = _model(env, _labels(source, env), PublishedTable(env.unwrapped), True)
        else:
            world, notes = _with_model(_stepped(source, env, _labels(source, env)), env)
    if not world.repeats:
        notes += (
            "it does not repeat from a seed, so a run cannot go back, and a seed does not fix its numbers",
        )
    if isinstance(world, GymWorld):
        kind = f"{len(world.space.names)} real numbers" if world.continuous else f"{world.size:,} states"
        return world, f"Gymnasium environment, {kind}, gamma {GAMMA}", notes
    kind = "grid" if isinstance(world, GridWorld) else "table"
    return world, f"Gymnasium {'environment with a ' if world.stepped else ''}{kind}, gamma {GAMMA}", notes


def read_gym_layout(entries: dict[str, Any], given: Any = None) -> World:
    """The world that `GymWorld.to_toml` wrote. `given` is the environment, if the user names it again."""
    check_keys(entries, (*_LAYOUT_KEYS, "gymnasium", "low", "high"), "key")
    source = str(entries["gymnasium"])
    if given is None and not _needs_no_code(source):
        cure = f"--env gym:{source}" if source else "env= in Python"
        error = MissingEnvironment(f"its environment is code, which runs only if you name it: add {cure}")
        error.entries = entries
        raise error
    with _others_code():
        source = source if given is None else given
        env = _trial(source)
        labels = _labels(source, env) | {key: entries[key] for key in _LAYOUT_KEYS if key in entries}
        world = _stepped(source, env, labels)
        low, high = (
            tuple(map(float, entries.get(end, getattr(world.space, end)))) for end in ("low", "high")
        )
        if not (len(low) == len(high) == len(world.space.low) and np.isfinite([low, high]).all()):
            raise LayoutError("low and high need a number for each part of an observation")
        return _with_model(replace(world, bounds=Space(world.space.names, low, high)), env)[0]


def _needs_no_code(source: str) -> bool:
    """Whether a file may ask for this. Keywords could make someone else's environment do anything."""
    name, keywords = parse_source(source)
    module, _, name = name.rpartition(":")
    if not name or (module and module not in sys.modules):
        return False
    known = gymnasium.registry.get(name)
    return not keywords or (known is not None and str(known.entry_point).startswith("gymnasium."))


@contextmanager
def _others_code() -> Iterator[None]:
    """An environment can fail in any way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except RltuiError:
        raise
    except Exception as error:
        raise LayoutError(str(error) or type(error).__name__) from None


def _trial(source: Any) -> Any:
    """An environment to try out."""
    if not isinstance(source, str | gymnasium.Env):
        raise LayoutError(f"an environment is one gymnasium.Env, not a {type(source).__name__}")
    return make(source) if isinstance(source, str) else copy_of(source)


def _layers(env: Any) -> list[Any]:
    """Its wrappers from the outermost in, and then itself."""
    return [env, *_layers(env.env)] if isinstance(env, gymnasium.Wrapper) else [env]


def _active_wrappers(env: Any) -> list[type]:
    """Those that may change what it does. A subclass of a passive one can."""
    kinds = map(type, _layers(env)[:-1])
    return [
        kind for kind in kinds if kind not in _PASSIVE_WRAPPERS and not kind.__module__.startswith("rltui.")
    ]


def _time_limit(env: Any) -> int | None:
    return min(
        (layer._max_episode_steps for layer in _layers(env) if isinstance(layer, TimeLimit)), default=None
    )


def _labels(source: Any, env: Any) -> dict[str, Any]:
    inner = env.unwrapped
    altered = any(isinstance(layer, ObservationWrapper | ActionWrapper) for layer in _layers(env))
    altered |= (env.observation_space, env.action_space) != (inner.observation_space, inner.action_space)
    kind = type(inner).__name__
    name = parse_source(source)[0] if isinstance(source, str) else inner.spec.id if inner.spec else kind
    return {"name": name, "gamma": GAMMA, "gym_class": "Env" if altered else kind}


def _stepped(source: Any, env: Any, labels: dict[str, Any]) -> GymWorld:
    actions, encoding = action_range(env.action_space), Encoding.of(env.observation_space)
    limit, kind = _time_limit(env) or _NO_LIMIT, labels["gym_class"]
    text = source if isinstance(source, str) else _source_of(env)
    seen = _probe(env, encoding, actions)
    known = next((problem for problem in PROBLEMS.values() if problem.gym_class == kind), None)
    names = known.actions if known else ACTIONS.get(kind, ())
    # A threshold says nothing once a wrapper or a keyword has changed the rewards or the time limit.
    usual = not _active_wrappers(env) and text and not parse_source(text)[1] and env.spec
    return GymWorld(
        source=text,
        given=None if isinstance(source, str) else Given.of(source),
        encoding=encoding,
        bounds=known.space if known else _bounds(encoding, seen[:, :-1], DIMENSIONS.get(kind)),
        actions=actions,
        names=names if len(names) == len(actions) else tuple(map(str, actions)),
        own_limit=limit,
        threshold=env.spec.reward_threshold if usual else None,
        repeatable=np.array_equal(seen, _probe(env, encoding, actions)),
        **labels,
    )


def _probe(env: Any, encoding: Encoding, actions: range) -> Floats:
    """Each observation and reward of some random steps, which are the same every time."""
    rng, instance, rows, ended = np.random.default_rng(0), Instance(env), [], True
    for step, action in enumerate(rng.choice(actions, _PROBED_STEPS).tolist()):
        if ended:
            rows.append([*encoding.row(instance.reset(step)), 0.0])
        observation, reward, terminated, truncated = instance.step(action)
        rows.append([*encoding.row(observation), reward])
        ended = terminated or truncated
    return np.array(rows, float)


def _bounds(encoding: Encoding, seen: Floats, names: tuple[str, ...] | None) -> Space:
    """Where the environment states no bound, it is as far again beyond what random steps have met."""
    own_names, *ends, _ = zip(*encoding.dimensions, strict=True)
    low, high = np.array(ends, float)
    if encoding.shape is None:
        margin = np.where(np.ptp(seen, 0) > 0, np.ptp(seen, 0) / 2, 1.0)
        low = np.where(abs(low) < _UNBOUNDED, low, seen.min(0) - margin)
        high = np.where(abs(high) < _UNBOUNDED, high, seen.max(0) + margin)
        high = np.where(high > low, high, low + 1)
    names = names if names and len(names) == len(own_names) else own_names
    return Space(names, tuple(low.tolist()), tuple(high.tolist()))


def _source_of(env: Any) -> str:
    """The text that makes an environment like this one, so that a saved run needs no code; or ""."""
    spec = env.unwrapped.spec
    if spec is None or spec.id not in gymnasium.registry:
        return ""
    usual = gymnasium.registry[spec.id]
    keywords = {
        k: v for k, v in spec.kwargs.items() if k != "render_mode" and repr(usual.kwargs.get(k)) != repr(v)
    }
    if _time_limit(env) != usual.max_episode_steps:
        keywords["max_episode_steps"] = _time_limit(env) or -1
    text = ",".join([spec.id, *(f"{key}={value!r}" for key, value in keywords.items())])
    try:
        return text if _makeup(make(text)) == _makeup(env) else ""
    except Exception:
        return ""


def _makeup(env: Any) -> tuple[list[type], bytes]:
    """The wrappers that matter, and the attributes after a reset, which the user may have changed."""
    env.reset(seed=0)
    wrappers = [*_active_wrappers(env), type(env.unwrapped)]
    ignored = {"spec", "render_mode", "action_space", "observation_space"}
    attributes = vars(env.unwrapped)
    return wrappers, b"".join(pickle.dumps(attributes[name]) for name in sorted(attributes.keys() - ignored))


def _only_samples(env: Any) -> bool:
    """Whether it has a table, and its code is known to do nothing but draw from it."""
    inner = env.unwrapped
    modules = (getattr(method, "__module__", None) or "" for method in (inner.reset, inner.step))
    return hasattr(inner, "P") and all(module.startswith(_SAMPLERS) for module in modules)


def _why_no_table(env: Any) -> str:
    if wrappers := _active_wrappers(env):
        return f"its table P does not describe what its wrapper {wrappers[0].__name__} does"
    fickle = getattr(env.unwrapped, "fickle_passenger", False)
    return "its table P leaves out the fickle passenger" if fickle else ""


def _with_model(stepped: GymWorld, env: Any) -> tuple[World, tuple[str, ...]]:
    """A world that steps the environment and, if its table `P` agrees with it, has that as its model."""
    if not hasattr(env.unwrapped, "P") or stepped.continuous:
        return stepped, ()
    if not (reason := _why_no_table(env)):
        try:
            table = PublishedTable(env.unwrapped)
            plain_id = bool(stepped.source) and not parse_source(stepped.source)[1]
            world, notes = _model(env, stepped.heading(), table, plain_id)
            world.step_through(replace(stepped, table=table))
            return world, notes
        except RltuiError as error:
            reason = str(error)
        except (TypeError, ValueError, LookupError):
            reason = "its P is not a table of its states and actions"
    return replace(stepped, why_no_table=reason), (f"{reason}, so it has no exact values",)


def _model(
    env: Any, labels: dict[str, Any], table: PublishedTable, plain_id: bool
) -> tuple[RuledWorld, tuple[str, ...]]:
    """The world that `P` describes, and notes. It is refused unless the environment is seen to follow it."""
    inner, known = env.unwrapped, _only_samples(env)
    resets, steps = _GLANCE if known else _FULL_CHECK
    starts, counted = start_weights(inner, resets)
    notes: tuple[str, ...] = ()
    if counted:
        notes = (f"it publishes no initial_state_distrib, so its starts were counted in {resets:,} resets",)
    if (untried := table.check(inner, starts, steps)) and not known:
        doubt = f"{steps:,} steps left {untried:,} entries of its table P unchecked"
        if not plain_id:  # For an id alone, the table is what was asked for.
            raise LayoutError(doubt)
        notes += (f"{doubt}; the exact values are those of P",)
    labels = {"max_steps": _time_limit(env)} | labels
    if grid := _grid(inner, labels, starts):
        return grid, notes
    start = {name_of(state): weight / max(starts.values()) for state, weight in starts.items()}
    return table_world(
        table_rows(inner.P, ACTIONS.get(labels["gym_class"], ())), start=start, **labels
    ), notes


def _grid(env: Any, labels: dict[str, Any], starts: dict[Any, float]) -> GridWorld | None:
    """The environment as a grid, if it is a known kind and behaves as that grid does."""
    kind, options = labels["gym_class"], env.spec.kwargs if env.spec else {}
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
        for theirs, name in enumerate(ACTIONS[kind]):
            excess: dict[object, float] = defaultdict(float)
            for probability, *outcome in env.P[state][theirs]:
                excess[tuple(outcome)] += probability
            for at in mdp.outcomes(state, world.action_names().index(name)):
                successor = mdp.successor[at]
                excess[successor, mdp.reward[at], mdp.terminal[successor]] -= mdp.probability[at]
            if max(map(abs, excess.values())) > 1e-9:
                return None
    return world if sorted(starts) == sorted(mdp.starts) and len(set(starts.values())) == 1 else None
