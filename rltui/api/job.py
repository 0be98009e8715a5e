"""From names, paths and options to a world, an algorithm and its settings, or to a saved run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import find_algorithm
from rltui.runs.run import Run
from rltui.settings.rules import RULES
from rltui.settings.setting import Settings
from rltui.worlds.opening import Opened, open_world
from rltui.worlds.world import World

READING = ("format", "tiles", "start", "goal")
DEFAULT_ALGORITHM = "q-learning"

Source = str | Path | World


@dataclass(frozen=True)
class Job:
    source: str  # As the user named it.
    opened: Opened  # As it was read, before any rules were changed.
    world: World
    algorithm: Algorithm
    settings: Settings
    saved: Run | None = None  # The run to go on with, already under `world` and `settings`.

    def run(self) -> Run:
        return self.saved or Run(self.world, self.algorithm, self.settings)


def prepare(source: Source, algo: str | Algorithm | None = None, **options: Any) -> Job:
    """`options` are ways of reading, rules and settings, as values or as typed text. None is not given."""
    reading, rules, settings = sort_options(options)
    opened = Opened(source) if isinstance(source, World) else open_world(source, **reading)
    world = opened.world.with_rules(rules) if rules else opened.world
    algorithm = choose_algorithm(algo or DEFAULT_ALGORITHM)
    name = source.name if isinstance(source, World) else str(source)
    return Job(name, opened, world, algorithm, algorithm.configure(settings))


def sort_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
    """Those given, apart: ways of reading, rules, settings. `lambda_` stands for `lambda`."""
    given = {name.removesuffix("_"): value for name, value in options.items() if value is not None}
    reading = {name: given.pop(name) for name in READING if name in given}
    rules = {name: given.pop(name) for name in RULES if name in given}
    return reading, rules, given


def choose_algorithm(algo: str | Algorithm) -> Algorithm:
    """By its name in the catalogue, or from a user's Python file."""
    return algo if isinstance(algo, Algorithm) else find_algorithm(algo)
