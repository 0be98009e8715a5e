"""Opening a Gymnasium environment: to be stepped, with its table `P` as its model where the two agree."""

import copy
import pickle
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper
from gymnasium.utils import EzPickle
from gymnasium.wrappers import (
    FrameStackObservation,
    OrderEnforcing,
    PassiveEnvChecker,
    RecordEpisodeStatistics,
    TimeLimit,
)

from rltui.errors import RltuiError
from rltui.formats.environment_file import file_source
from rltui.formats.environments import make, parse_source, with_class
from rltui.formats.gym_exploring import explored, with_explored_model
from rltui.formats.gym_notes import kind_of, notes_on
from rltui.formats.gym_table import table_rows
from rltui.settings.algorithms import SETTINGS
from rltui.worlds.checks import LayoutError, check_keys
from rltui.worlds.control.world import ControlProblem, problem_of
from rltui.worlds.env import MissingEnvironment
from rltui.worlds.grid.board import Tile, cells_of
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.gym.actions import action_range, real_actions
from rltui.worlds.gym.bounds import WIDE, finite_bounds, lacks_bounds, random_range, seen_range
from rltui.worlds.gym.instance import Instance, cause_of, layers
from rltui.worlds.gym.old_api import OldApi
from rltui.worlds.gym.published_table import PublishedTable, start_weights
from rltui.worlds.gym.spaces import Encoding
from rltui.worlds.gym.world import GymWorld
from rltui.worlds.gym_names import ACTIONS, DIMENSIONS
from rltui.worlds.names import name_of
from rltui.worlds.python_code import CodeNotNamed
from rltui.worlds.real_actions import RealActions
from rltui.worlds.spaces import MAX_TILED, Actions, Box, SameActions
from rltui.worlds.table import table_world
from rltui.worlds.world import LABELS, RuledWorld, World

GAMMA = 0.99  # Gymnasium has no discount of its own.
_PASSIVE_WRAPPERS = (TimeLimit, OrderEnforcing, PassiveEnvChecker, RecordEpisodeStatistics, OldApi)
_SAMPLERS = ("gymnasium.envs.toy_text.", "rltui.")  # Where `reset` and `step` only draw from a table.
# Resets and the most steps, for those and for others.
_GLANCE = (100, 500)
_FULL_CHECK = (1000, 100_000)
_NO_LIMIT = 10_000  # Steps, for an environment with no time limit of its own.
_SHORTER_LIMIT = 2000  # With many numbers in an observation, since a run holds a whole episode's.
_MANY_NUMBERS = 256
_RANDOM_MARGIN = 0.5  # A bound that is guessed from random steps alone lies this share of their range beyond.
_GYM_KEYS = ("low", "high", "seen_low", "seen_high", "stack", "masked", "explored", "hides_state")
_LAYOUT_KEYS = (*LABELS, *GymWorld.rule_names)


def read_gym(
    source: Any, *, stack: object = None, named_by_user: bool = False
) -> tuple[World, str, tuple[str, ...]]:
    """The world, what was read, and notes. `source` is an environment, or the text that `make` takes."""
    world: World
    if isinstance(source, str) and named_by_user:
        source = with_class(source)
    plain_id = isinstance(source, str) and not parse_source(source)[1]
    with _others_code():
        instance = _instance(source, stack, named_by_user)
        env = instance.env
        labels = _labels(source, env)
        if plain_id and _only_samples(env) and not _why_no_table(env):
            world, notes = _model(env, labels, PublishedTable(env.unwrapped), True)
        else:
            tried = _for_trials(instance)
            instance.masked = tried.masked = _has_mask(tried)
            stepped = _with_measured_range(_stepped(source, instance, tried, labels), tried)
            if _publisher(env):
                world, notes = _with_model(stepped, tried.env)
            else:
                world, notes = with_explored_model(stepped, tried)
    if real_actions(env.action_space):
        world = replace(cast(GymWorld, world), algo="ppo")
    elif isinstance(world, GymWorld) and not world.states.finite and len(world.bounds.names) > MAX_TILED:
        world = replace(world, algo=_network_for(world))
    return world, f"Gymnasium {kind_of(world)}, gamma {GAMMA}", notes + notes_on(world, instance)


def _network_for(world: GymWorld) -> str:
    """The default algorithm where tiles would be too coarse."""
    if len(world.bounds.names) > WIDE:
        return "ppo:alpha=0.0003"  # With many inputs, the same step size moves the outputs further.
    return "ppo:rollout=2048,epochs=10"  # As Schulman et al. have for control problems.


def read_gym_layout(entries: dict[str, Any], given: Any = None) -> World:
    """The world that `GymWorld.to_toml` wrote. `given` is the environment, if the user names it again."""
    check_keys(entries, (*_LAYOUT_KEYS, "gymnasium", *_GYM_KEYS), "key")
    source = str(entries["gymnasium"]) if given is None else given
    if source == "":
        raise _missing(entries)
    with _others_code():
        if isinstance(given, str):
            source = with_class(given)
        try:
            instance = _instance(source, entries.get("stack"), named_by_user=given is not None)
        except CodeNotNamed:
            raise _missing(entries) from None
        labels = _labels(source, instance.env) | {key: entries[key] for key in _LAYOUT_KEYS if key in entries}
        tried = _for_trials(instance)
        instance.masked = tried.masked = bool(entries.get("masked"))
        stepped = _with_stated_range(_stepped(source, instance, tried, labels), entries, tried)
        if entries.get("explored"):
            return explored(stepped, tried, may_take_long=True)[0]
        stepped = replace(stepped, hides_state=bool(entries.get("hides_state")))
        return _with_model(stepped, tried.env)[0] if _publisher(tried.env) else stepped


def _missing(entries: dict[str, Any]) -> MissingEnvironment:
    source = entries["gymnasium"]
    prefix = "" if file_source(str(source)) else "gym:"
    cure = f"--env {prefix}{source}" if source else "env= in Python"
    error = MissingEnvironment(f"its environment is code, which runs only if you name it: add {cure}")
    error.entries = entries
    return error


@contextmanager
def _others_code() -> Iterator[None]:
    """An environment can fail in any way."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (LayoutError, CodeNotNamed):
        raise
    except (Exception, SystemExit) as error:
        raise LayoutError(cause_of(error)) from None


def _instance(source: Any, stack: object, named_by_user: bool) -> Instance:
    count = 1 if stack is None else SETTINGS["stack"].parse(stack)
    if isinstance(source, gymnasium.Env):
        return Instance.of(source) if count == 1 else Instance(_Stack(source, count))
    if not isinstance(source, str):
        raise LayoutError(f"an environment is one gymnasium.Env, not a {type(source).__name__}")
    remake = partial(_made_and_stacked, source, count, named_by_user)
    return Instance(remake(), remake)


def _made_and_stacked(source: str, count: int, named_by_user: bool) -> Any:
    env = make(source, named_by_user=named_by_user)
    return env if count == 1 else _Stack(env, count)


class _Stack(FrameStackObservation[Any, Any]):
    """The wrapper of `--stack`, as distinct from one of the user's."""


def _has_mask(instance: Instance) -> bool:
    """A table `P` says what every action does, so that a mask beside it, as Taxi's, is only a hint."""
    if real_actions(instance.env.action_space):
        return False
    with instance.failing_as("a trial of the environment"):
        instance.reset(0)
        return instance.mask() is not None and not _publisher(instance.env)


def _publisher(env: Any) -> Any:
    """The outermost of an environment and its wrappers that has a table `P`, or None."""
    return next((layer for layer in layers(env) if hasattr(layer, "P")), None)


def _for_trials(instance: Instance) -> Instance:
    """A copy to try out, so that the run's first step is the environment's. No score comes from it.

    It is the environment itself where a copy is likely to differ: a wrapper may read the original through a
    closure, and an `EzPickle` is made again from its arguments.
    """
    env = instance.env
    if not _active_wrappers(env) and not isinstance(env.unwrapped, EzPickle):
        with suppress(Exception):
            return Instance(copy.deepcopy(env))
    return instance


def _active_wrappers(env: Any) -> list[type]:
    """Those that may change what it does. A subclass of a passive one can."""
    kinds = map(type, layers(env)[:-1])
    return [
        kind for kind in kinds if kind not in _PASSIVE_WRAPPERS and not kind.__module__.startswith("rltui.")
    ]


def _time_limit(env: Any) -> int | None:
    return min(
        (layer._max_episode_steps for layer in layers(env) if isinstance(layer, TimeLimit)), default=None
    )


def _labels(source: Any, env: Any) -> dict[str, Any]:
    inner = env.unwrapped
    if isinstance(source, str):
        file = file_source(source)
        name = file.name if file else parse_source(source)[0]
    else:
        name = inner.spec.id if inner.spec else type(inner).__name__
    return {"name": name, "gamma": GAMMA, "gym_class": _gym_class(env)}


def _gym_class(env: Any) -> str:
    """The name of its class if that is Gymnasium's own, with its usual states and actions; else "Env"."""
    inner = env.unwrapped
    altered = any(isinstance(layer, ObservationWrapper | ActionWrapper) for layer in layers(env))
    altered |= (env.observation_space, env.action_space) != (inner.observation_space, inner.action_space)
    kind = type(inner)
    return kind.__name__ if kind.__module__.startswith("gymnasium.") and not altered else "Env"


def _stepped(source: Any, instance: Instance, tried: Instance, labels: dict[str, Any]) -> GymWorld:
    """The world that steps `instance`. Its bounds are those that are declared, and may be infinite."""
    env = instance.env
    kind = labels["gym_class"]
    actions = _actions(env.action_space, kind)
    encoding = Encoding.of(env.observation_space)
    if isinstance(actions, RealActions):  # No table could list the outcomes of such actions.
        encoding = encoding.as_real()
    known = problem_of(kind)
    bounds = known.box if known else encoding.bounds
    if len(DIMENSIONS.get(kind, ())) == len(bounds.names):
        bounds = bounds._replace(names=DIMENSIONS[kind])
    stack = env.stack_size if isinstance(env, _Stack) else 1
    text = source if isinstance(source, str) else _source_of(tried.env.env if stack > 1 else tried.env)
    # A threshold says nothing once a wrapper or a keyword has changed the rewards or the time limit.
    usual = not _active_wrappers(env) and text and not parse_source(text)[1] and env.spec
    return GymWorld(
        source=_with_drawn_map(text, env),
        instance=instance,
        encoding=encoding,
        bounds=bounds,
        own_actions=actions,
        own_limit=_time_limit(env) or (_NO_LIMIT if len(bounds.names) <= _MANY_NUMBERS else _SHORTER_LIMIT),
        threshold=_threshold(env.spec, known) if usual else None,
        repeatable=np.array_equal(tried.random_trial(), tried.random_trial()),
        stack=stack,
        **labels,
    )


def _threshold(spec: Any, known: ControlProblem | None) -> float | None:
    threshold: float | None = spec.reward_threshold
    return known.solved_return if threshold is None and known else threshold


def _actions(space: Any, gym_class: str) -> Actions:
    known = problem_of(gym_class)
    if real := real_actions(space):
        if known and known.action_box:
            return replace(real, box=real.box._replace(names=known.action_box.names))
        return real
    numbers = action_range(space)
    names = known.actions if known else ACTIONS.get(gym_class, ())
    if len(names) != len(numbers):
        names = tuple(map(str, numbers))
    return SameActions(names, env_numbers=dict(zip(names, numbers, strict=True)))


def _with_drawn_map(source: str, env: Any) -> str:
    """The source with the map that FrozenLake drew at random, if it did, so that it gives this lake again."""
    if not source or _gym_class(env) != "FrozenLakeEnv":
        return source
    keywords = parse_source(source)[1]
    if keywords.get("map_name", "4x4") is not None or "desc" in keywords:
        return source
    return f"{source},desc={_lake_rows(env.unwrapped)}"


def _lake_rows(lake: Any) -> list[str]:
    return [row.tobytes().decode() for row in lake.desc]


def _with_measured_range(world: GymWorld, tried: Instance) -> GymWorld:
    """The world with the range that its observations are seen in, and with guesses for missing bounds."""
    measures = not world.states.finite or isinstance(tried.env.observation_space, gymnasium.spaces.Box)
    if not measures or problem_of(world.gym_class):
        return world
    seen = seen_range(tried, world.bounds.names)
    bounds = finite_bounds(world.bounds, seen) if not world.states.finite else world.bounds
    return replace(world, bounds=bounds, seen_range=seen)


def _with_stated_range(world: GymWorld, entries: dict[str, Any], tried: Instance) -> GymWorld:
    """The world with a layout's ranges. If it has none, missing bounds are guessed from random steps."""
    names = world.bounds.names
    bounds = _read_range(entries, "low", "high", names)
    if bounds is None and not world.states.finite:
        seen = random_range(tried, names) if lacks_bounds(world.bounds) else world.bounds
        bounds = finite_bounds(world.bounds, seen, _RANDOM_MARGIN)
    stated_seen = _read_range(entries, "seen_low", "seen_high", names)
    return replace(world, bounds=bounds or world.bounds, seen_range=stated_seen)


def _read_range(entries: dict[str, Any], low_key: str, high_key: str, names: tuple[str, ...]) -> Box | None:
    if low_key not in entries and high_key not in entries:
        return None
    low = tuple(map(float, entries.get(low_key, ())))
    high = tuple(map(float, entries.get(high_key, ())))
    if not (len(low) == len(high) == len(names) and np.isfinite([low, high]).all()):
        raise LayoutError(f"{low_key} and {high_key} need a number for each part of an observation")
    return Box(names, low, high)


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
        return text if _makeup(make(text, named_by_user=True)) == _makeup(env) else ""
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
    if isinstance(env, _Stack):
        return "its table P does not describe stacked observations"
    wrappers = _active_wrappers(env)
    if len(wrappers) > len(_active_wrappers(_publisher(env))):
        return f"its table P does not describe what its wrapper {wrappers[0].__name__} does"
    fickle = getattr(env.unwrapped, "fickle_passenger", False)
    return "its table P leaves out the fickle passenger" if fickle else ""


def _with_model(stepped: GymWorld, env: Any) -> tuple[World, tuple[str, ...]]:
    """A world that steps the environment and, if its table `P` agrees with it, has that as its model."""
    if not stepped.states.finite:
        return stepped, ()
    if not (reason := _why_no_table(env)):
        try:
            table = PublishedTable(_publisher(env))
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
    inner = _publisher(env)
    known = _only_samples(env)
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
    if inner is env.unwrapped and (grid := _grid(inner, labels, starts)):
        return grid, notes
    start = {name_of(state): weight / max(starts.values()) for state, weight in starts.items()}
    return table_world(
        table_rows(inner.P, ACTIONS.get(labels["gym_class"], ())), start=start, **labels
    ), notes


def _grid(env: Any, labels: dict[str, Any], starts: dict[Any, float]) -> GridWorld | None:
    """The environment as a grid, if it is a known kind and behaves as that grid does."""
    kind = labels["gym_class"]
    options = env.spec.kwargs if env.spec else {}
    if kind == "FrozenLakeEnv":
        rows = [row.replace("F", ".") for row in _lake_rows(env)]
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
