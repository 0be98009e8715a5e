"""From names, paths and options to a world, or to a run: a new one or a saved one.

What only a run needs is imported inside the functions, so that `show` and `export` start sooner.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np

from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.files.jobs import job
from rltui.files.outputs import check_outputs
from rltui.formats.catalogue import LoadedWorld
from rltui.formats.saving import export_world, writer_for
from rltui.run.storage.container import is_saved_run
from rltui.settings.algorithms import POLICY_SETTINGS
from rltui.settings.rules import RULES
from rltui.settings.setting import whole_number
from rltui.worlds.opening import Given, bundled_names, names_environment, open_world
from rltui.worlds.world import World

if TYPE_CHECKING:
    from rltui.algorithms.base import AlgorithmSpec
    from rltui.run.run import Run
    from rltui.run.storage.reading import SavedRun

READING = ("format", "tiles", "start", "goal", "axis_order")


class Environment(Protocol):
    """A `gymnasium.Env`, which is too slow to import for its name alone."""

    observation_space: Any


Source: TypeAlias = "Given | World | Run | Environment"
AlgorithmSource: TypeAlias = "str | Path | type | AlgorithmSpec"  # A name, or a user's file or class.


def load(source: Source, **options: Any) -> World:
    """A world by its bundled name, path or `gym:ID`, or that of a saved run, with any rules changed."""
    _, world, settings = open_source(source, options, named_by_user=True)
    if settings:
        raise RltuiError(f"{next(iter(settings))!r} is not a rule of a world, or an option for reading one")
    return world


@job()
def export(source: Source, path: str | Path, force: bool = False, **options: Any) -> tuple[str, ...]:
    """Save a world in the format that the suffix names. Returns notes on what that format cannot hold."""
    check_outputs((path, writer_for(path).kind), inputs=[source], force=force)
    return export_world(load(source, **options), path)


def open_source(
    source: Source, options: Mapping[str, Any], *, named_by_user: bool = False
) -> tuple[LoadedWorld, World, dict[str, Any]]:
    """The world as it was read, that world under the rules among `options`, and the options that are left."""
    return _open(source, options, _saved_run(source, options), named_by_user=named_by_user)


def open_run(
    source: Source | None,
    algo: AlgorithmSource | None = None,
    curve_bins: int | None = None,
    *,
    named_by_user: bool = False,
    **options: Any,
) -> tuple[Run, LoadedWorld]:
    """A new run, or a saved or given one to continue, and its world as it was read.

    `options` are options for reading, rules and settings, as values or as typed text. None means not given.
    A world or an algorithm that is code runs only if `named_by_user`.
    """
    from rltui.formats.steps import logged_world
    from rltui.run.engine import CURVE_BINS
    from rltui.run.run import Run
    from rltui.run.spec import RunSpec, default_algorithm

    saved = _saved_run(source, options)
    if source is None:
        source = logged_world(options.get("offline"), options.get("initial_table"))
        opened, world, given = _open(source, options)
        opened = replace(opened, source="", reading=source.reading)
    else:
        with _naming_faults(source, named_by_user):
            opened, world, given = _open(source, options, saved, named_by_user=named_by_user)
        opened = replace(opened, notes=opened.notes + _faults_of(source, named_by_user))
    given = with_policies_read(given, world)
    named = choose_algorithm(algo, named_by_user=named_by_user) if algo else None
    if saved:
        source, notes = saved.restore(named)
        opened = replace(opened, notes=notes)
    elif not isinstance(source, Run):
        spec = RunSpec.create(world, named or default_algorithm(world), given)
        return Run(spec, curve_bins or CURVE_BINS), opened
    elif named and named.name != source.engine.algorithm_spec.name:
        raise RltuiError(f"this is a run of {source.engine.algorithm_spec.name}, not {named.name}")
    engine = source.engine
    settings = engine.spec.updated(given).settings if given else engine.settings
    if (world, settings) != (engine.world, engine.settings):
        source.change(world, settings)
    return source, opened


@contextmanager
def _naming_faults(source: Source, named_by_user: bool) -> Iterator[None]:
    """Where an environment fails as it is opened, a fault with its line says more than the error."""
    try:
        yield
    except RltuiError as error:
        with suppress(RltuiError):  # The file may not even be readable.
            error.args = (". ".join([str(error), *_faults_of(source, named_by_user)]),)
        raise


def _faults_of(source: Source, named_by_user: bool) -> tuple[str, ...]:
    """What the quick checks find in a second one, if it is an environment of the user's own."""
    if not _is_environment(source):
        return ()
    from rltui.check.environment.quick import fault_notes
    from rltui.formats.environments import make_environment

    if not isinstance(source, str | Path):
        return fault_notes(lambda: deepcopy(source))
    return fault_notes(lambda: make_environment(str(source))) if named_by_user else ()


def sort_options(
    options: Mapping[str, Any], source: object = None
) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """The given options in three groups: reading, rules, settings. `lambda_` stands for `lambda`."""
    given = {name.removesuffix("_"): value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in READING if name in given}
    if "stack" in given and "observe" not in given and _is_environment(source):
        reading["stack"] = given.pop("stack")
    rules = {name: given.pop(name) for name in RULES if name in given}
    return reading, rules, given


def _is_environment(source: object) -> bool:
    return (
        names_environment(source) if isinstance(source, str | Path) else hasattr(source, "observation_space")
    )


def choose_algorithm(algo: AlgorithmSource, *, named_by_user: bool = False) -> AlgorithmSpec:
    """By its name in the catalogue, or from a user's Python file."""
    from rltui.algorithms.base import AlgorithmSpec
    from rltui.algorithms.user.loading import open_algorithm

    return algo if isinstance(algo, AlgorithmSpec) else open_algorithm(algo, named_by_user=named_by_user)


def source_fields(opened: LoadedWorld, world: World) -> dict[str, Any]:
    """The fields of the JSON that describe the world."""
    return {
        "world": world.name,
        "source": opened.source,
        "reading": opened.reading,
        "notes": list(opened.notes),
        "rules": world.rules(),
        "estimated": world.estimated,
    }


def step_of(opened: LoadedWorld, at_step: object) -> int:
    """The step whose map is used, in a world that changes."""
    return (opened.saved_step or 0) if at_step is None else whole_number("at-step", at_step)


def with_policies_read(settings: Mapping[str, Any], world: World) -> dict[str, Any]:
    return {
        name: policy_setting(value, world) if name in POLICY_SETTINGS else value
        for name, value in settings.items()
    }


def policy_setting(policy: str | Path, world: World) -> str:
    """The text for what `--policy` names. A keyword or an action comes before a file of that name."""
    from rltui.formats.policies import policy_text, read_policy
    from rltui.run.storage.reading import SavedRun

    path = expanded(policy)
    names_a_file = os.path.lexists(path) or path.suffix.lower() in (".txt", ".csv", ".run")
    if isinstance(policy, str) and (not names_a_file or _is_word(policy, world)):
        return policy
    if not is_saved_run(path):
        return read_policy(path, world)
    saved = SavedRun(path)
    if saved.yours:
        raise RltuiError(
            f"{path}: the policy of your own algorithm needs its code; `rltui train` shows its value"
        )
    engine = saved.restore()[0].engine
    if not world.same_states(engine.world):
        raise RltuiError(
            f"{path} is a run in {engine.world.name}, whose states or actions are not {world.name}'s"
        )
    if not engine.memoryless:
        raise RltuiError(
            f"{path}: its actions depend on more than the state; `rltui train` estimates its value"
        )
    return policy_text(world, engine.estimate().policy)


def _is_word(text: str, world: World) -> bool:
    model = world.model()
    return text in ("random", "optimal", *world.action_names(int(model.starts[0]) if model else 0))


def _saved_run(source: object, options: Mapping[str, Any]) -> SavedRun | None:
    if not isinstance(source, str | Path) or source in bundled_names() or not is_saved_run(source):
        return None
    from rltui.run.storage.reading import SavedRun

    return SavedRun(str(source), options.get("env"))


def _open(
    source: Source, options: Mapping[str, Any], saved: SavedRun | None = None, *, named_by_user: bool = False
) -> tuple[LoadedWorld, World, dict[str, Any]]:
    reading, rules, rest = sort_options(options, source)
    if rest.pop("env", None) is not None and not saved:
        raise RltuiError("--env is only for resuming a saved run; give the environment as the world")
    if saved:
        what = f"saved run of {saved.algorithm_name}, at step {saved.steps:,}"
        opened = LoadedWorld(saved.world, reading=what, source=str(saved.path), saved_step=saved.steps)
    elif isinstance(source, str | Path | list | tuple | np.ndarray | Mapping):
        opened = open_world(source, named_by_user=named_by_user, **reading)
    elif isinstance(source, World):
        opened = LoadedWorld(source, source=source.name)
    elif hasattr(source, "observation_space"):
        from rltui.formats.gym_import import read_gym

        world, what, notes = read_gym(source, stack=reading.pop("stack", None))
        opened = LoadedWorld(world, reading=what, notes=notes, source=world.name)
    else:
        opened = _world_of_run(source)
    if reading and not opened.options:
        flag = next(iter(reading)).removesuffix("s").replace("_", "-")
        raise RltuiError(f"{opened.source} is not a map or a table to be read, so it takes no --{flag}")
    return opened, opened.world.with_rules(rules) if rules else opened.world, rest


def _world_of_run(run: object) -> LoadedWorld:
    from rltui.run.run import Run

    if not isinstance(run, Run):
        kinds = "a name, path, map, (P, R), table P, environment or run"
        raise RltuiError(f"a world must be {kinds}, not a {type(run).__name__}")
    return LoadedWorld(run.engine.world, source=run.engine.world.name, saved_step=run.engine.steps)
