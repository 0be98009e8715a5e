"""From names, paths and options to a world, an algorithm and its settings, or to a saved run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.user import open_algorithm
from rltui.api.outputs import check_outputs
from rltui.api.policies import read_policy
from rltui.errors import RltuiError
from rltui.runs.run import Run
from rltui.runs.saved import Saved, is_saved_run
from rltui.settings import SETTINGS
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting, Settings
from rltui.worlds import exporting
from rltui.worlds.bundled import bundled_names
from rltui.worlds.opening import Opened, open_world
from rltui.worlds.world import World

READING = ("format", "tiles", "start", "goal")
DEFAULT_ALGORITHM = "q-learning"

Source = str | Path | World | Run


@dataclass(frozen=True)
class Origin:
    """Where a world came from."""

    source: str  # As the user named it.
    reading: Mapping[str, Any]  # The options that it was read with.
    opened: Opened  # As it was read, before any rules were changed. Its notes are for the user.
    world: World
    step: int = 0  # How many steps a saved run had taken in it.
    saved: Saved | None = None

    @property
    def words(self) -> list[str]:
        return world_words(self.source, self.reading)

    def step_or(self, at_step: object) -> int:
        return self.step if at_step is None else whole_number("at-step", at_step)


@dataclass(frozen=True)
class Job:
    source: str
    opened: Opened
    world: World
    algorithm: Algorithm
    settings: Settings
    origin: Origin
    saved: Run | None = None  # The run to go on with, already under `world` and `settings`.

    def run(self, curve_bins: int = 1024) -> Run:
        return self.saved or Run(self.world, self.algorithm, self.settings, curve_bins)


def load(source: Source, **options: Any) -> World:
    """A world by its bundled name, path or `gym:ID`, or that of a saved run, with any rules changed."""
    origin, settings = find_world(source, options)
    for name in settings:
        raise RltuiError(f"{name!r} is neither a rule of a world nor a way to read one")
    return origin.world


def export(source: Source, path: str | Path, **options: Any) -> tuple[str, ...]:
    """Write a world in the form that the suffix names. Returns notes on what that form could not hold."""
    check_outputs(path, inputs=[source])
    return exporting.export(load(source, **options), Path(path).expanduser())


def find_world(source: Source, options: Mapping[str, Any]) -> tuple[Origin, dict[str, Any]]:
    """The world under the rules among `options`, and the options that are left."""
    reading, rules, rest = sort_options(options)
    step, saved = 0, None
    if isinstance(source, Run):
        opened, step = Opened(source.engine.world), source.engine.steps
    elif isinstance(source, World):
        opened = Opened(source)
    elif source not in bundled_names() and is_saved_run(source):
        saved = Saved(source)
        what = f"saved run of {saved.algorithm_name}, at step {saved.steps:,}"
        opened, step = Opened(saved.world, reading=what), saved.steps
    else:
        opened = open_world(source, **reading)
    name = str(source) if isinstance(source, str | Path) else opened.world.name
    if reading and (saved or not isinstance(source, str | Path)):
        raise RltuiError(f"{name} is already read, so it takes no --{next(iter(reading)).removesuffix('s')}")
    world = opened.world.with_rules(rules) if rules else opened.world
    return Origin(name, reading, opened, world, step, saved), rest


def prepare(source: Source, algo: str | Path | Algorithm | None = None, **options: Any) -> Job:
    """`options` are ways of reading, rules and settings, as values or as typed text. None is not given."""
    origin, given = find_world(source, options)
    if "policy" in given:
        given["policy"] = read_policy(given["policy"], origin.world)
    named = choose_algorithm(algo) if algo else None
    run = source if isinstance(source, Run) else None
    if origin.saved:
        run, remarks = origin.saved.restore(named)
        origin = replace(origin, opened=replace(origin.opened, notes=remarks))
    elif run and named and named.name != run.engine.algorithm.name:
        raise RltuiError(f"this is a run of {run.engine.algorithm.name}, not {named.name}")
    if run:
        algorithm, settings = run.engine.algorithm, _change(run, origin.world, given)
    else:
        algorithm = named or choose_algorithm(DEFAULT_ALGORITHM)
        settings = algorithm.configure(given)
    return Job(origin.source, origin.opened, origin.world, algorithm, settings, origin, run)


def _change(run: Run, world: World, given: Mapping[str, Any]) -> Settings:
    engine = run.engine
    algorithm, settings = engine.algorithm, engine.settings
    if given:
        merged = {
            **settings,
            **{name: SETTINGS[name].parse(given[name]) for name in given if name in settings},
        }
        settings = algorithm.configure(algorithm.changed(merged) | dict(given))
        settings = {**engine.settings, **algorithm.applying(settings)}
    if not run.keeps_learning(world, settings):
        fixed = [f.label for f in algorithm.fields(settings) if f.restarts and f.name in given] or ["moves"]
        raise RltuiError(
            f"{' or '.join(fixed)} cannot change in a run under way; start from its world instead"
        )
    if (world, settings) != (engine.world, engine.settings):
        run.change(world, settings)
    return settings


def sort_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Those given, apart: ways of reading, rules, settings. `lambda_` stands for `lambda`."""
    given = {name.removesuffix("_"): value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in READING if name in given}
    rules = {name: given.pop(name) for name in RULES if name in given}
    return reading, rules, given


def choose_algorithm(algo: str | Path | Algorithm) -> Algorithm:
    """By its name in the catalogue, or from a user's Python file."""
    return algo if isinstance(algo, Algorithm) else open_algorithm(algo)


def world_words(source: str, reading: Mapping[str, Any]) -> list[str]:
    """What names a world on a command line."""
    words = [f"./{source}" if source.startswith("-") else source]
    for name, given in reading.items():
        if name == "tiles":
            words += [word for symbol, role in given.items() for word in ("--tile", f"{symbol}={role}")]
        else:
            words += [f"--{name}", given if isinstance(given, str) else ",".join(map(str, given))]
    return words


def whole_number(name: str, given: object, low: int = 0, high: int = 10**15) -> int:
    """A count, which may be typed as 1e6 or 1_000_000."""
    return int(Setting(name, 0, "", low, high).parse(given))
