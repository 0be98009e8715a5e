"""What a comparison is to run: its variants, how many runs of each, and for how long."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import Any, Literal

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import find_algorithm
from rltui.algorithms.user import algorithm_from, code_of, open_algorithm
from rltui.algorithms.user_code import UserCode
from rltui.errors import RltuiError
from rltui.experiments.spelling import (
    KNOWN,
    flags_for,
    known_name,
    parsed_settings,
    read_settings,
    spelled,
    sweep_text,
    sweep_values,
)
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting, Settings, by_name
from rltui.worlds.world import World

SIZES = by_name(
    Setting("runs", 100, "Runs of each variant, each with the next seed.", 1, 1_000_000),
    Setting("episodes", 500, "Episodes in each run.", 1, 1_000_000),
    Setting("steps", 10_000, "Steps in each run, in place of episodes.", 1),
    Setting("last", 1, "How many final episodes or steps the table averages; usually a tenth.", 1),
    Setting("checks", 20, "How often a run is measured against the exact answer.", 1, 10_000),
)
MAX_VARIANTS = 1000
MAX_NUMBERS = 50_000_000  # Kept for all variants together.

# An algorithm, alone or with settings of its own: "sarsa:alpha=0.5,epsilon=0.2" or ("sarsa", {"alpha": 0.5}).
Choice = str | Algorithm | tuple[str | Algorithm, Mapping[str, object]]
Sweeps = Mapping[str, str | Sequence[object]]
_rebuilt = lru_cache(maxsize=8)(algorithm_from)


@dataclass(frozen=True)
class Variant:
    """Plain data, so that it can be sent to another process."""

    choice: int = field(compare=False)  # Which of the chosen algorithms it comes from.
    algo: str
    code: UserCode | None
    title: str  # The algorithm, with the settings that are its alone.
    settings: Settings  # Those of its first run.
    rules: Settings  # Where its world differs from the plan's.
    swept: Settings

    @property
    def algorithm(self) -> Algorithm:
        return _rebuilt(self.code) if self.code else find_algorithm(self.algo)

    @property
    def label(self) -> str:
        return f"{self.title} {spelled(self.swept)}".strip()

    def seeded(self, run: int) -> Settings:
        return {**self.settings, "seed": (self.settings.get("seed", 0) + run) % 2**32}


@dataclass(frozen=True)
class Plan:
    world: World
    variants: tuple[Variant, ...]
    runs: int
    length: int
    unit: Literal["episodes", "steps"]
    last: int
    checks: int
    shared: Settings
    sweeps: Mapping[str, tuple[Any, ...]]
    flags: tuple[str, ...]  # Those of `rltui compare` that make this plan, given its world.

    @property
    def counting(self) -> str:
        """What a reader should call the unit."""
        planners = self.unit == "episodes" and all(variant.algorithm.plans for variant in self.variants)
        return "sweeps" if planners else self.unit

    def world_of(self, variant: Variant) -> World:
        return self.world.with_rules(variant.rules) if variant.rules else self.world


def make_plan(
    world: World,
    algos: Sequence[Choice],
    settings: Mapping[str, object] | None = None,
    sweeps: Sweeps | None = None,
    *,
    strict: bool = True,
    **sizes: object,
) -> Plan:
    """`settings` go to every algorithm that uses them. `sizes` are those of `SIZES`; None is not given.

    Unless `strict`, a setting that is swept or that nothing uses is dropped, not refused.
    """
    size = {name: SIZES[name].parse(value) for name, value in sizes.items() if value is not None}
    if {"episodes", "steps"} <= size.keys():
        raise RltuiError("give episodes or steps, not both")
    shared = parsed_settings(settings or {})
    swept = {
        known_name(name): sweep_values(known_name(name), values) for name, values in (sweeps or {}).items()
    }
    shared = {name: value for name, value in shared.items() if strict or name not in swept}
    chosen = [read_choice(algo) for algo in algos]
    _check_sweeps(swept, shared, len(chosen))

    variants: list[Variant] = []
    used: set[str] = set()
    for (index, (algorithm, own)), values in product(enumerate(chosen), product(*swept.values())):
        point = dict(zip(swept, values, strict=True))
        given = _applicable(algorithm, shared | point, own)
        used |= given.keys()
        point = {name: value for name, value in point.items() if name in given}
        given |= own
        rules = {name: given.pop(name) for name in RULES if name in given}
        if rules:
            world.with_rules(rules)
        title = f"{algorithm.title} {spelled(own)}".strip()
        variant = Variant(
            index, algorithm.name, code_of(algorithm), title, algorithm.configure(given), rules, point
        )
        variants += [variant] * (variant not in variants)
    shared = {name: value for name, value in shared.items() if strict or name in used}
    for name in sorted((shared | swept).keys() - used):
        when = KNOWN[name].when
        cure = f"; it depends on {KNOWN[when[0]].label}" if when else ""
        raise RltuiError(f"none of the chosen algorithms would use {KNOWN[name].label}{cure}")

    unit: Literal["episodes", "steps"] = "steps" if "steps" in size else "episodes"
    usual_runs = 1 if all(algorithm.plans for algorithm, _ in chosen) else SIZES["runs"].default
    size = {"runs": usual_runs, unit: SIZES[unit].default} | size
    length = size[unit]
    kept = world.mdp().first.size + 2 * size["runs"] + (length if unit == "episodes" else 0)
    if len(variants) * kept > MAX_NUMBERS:
        raise RltuiError("this comparison would not fit in memory; use fewer variants, runs or episodes")
    flags = [word for algorithm, own in chosen for word in ("--algo", _choice_text(algorithm, own))]
    flags += flags_for(shared) + [w for name in swept for w in ("--sweep", sweep_text(name, swept[name]))]
    flags += [word for name, value in size.items() for word in (f"--{name}", str(value))]
    last = min(size.get("last", -(-length // 10)), length)
    # A check costs as much as a thousand steps or more, which counts with many runs or many states.
    affordable = 2000 // size["runs"] // (1 + len(world.mdp().choices) // 1000)
    checks = size.get("checks", min(max(affordable, 8), 50))
    return Plan(world, tuple(variants), size["runs"], length, unit, last, checks, shared, swept, tuple(flags))


def read_choice(algo: Choice) -> tuple[Algorithm, dict[str, Any]]:
    name, own = algo if isinstance(algo, tuple) else (algo, {})
    if isinstance(name, Algorithm):
        return name, parsed_settings(own)
    name, *text = re.split(r":(?=\s*[\w-]+\s*=)", str(name), maxsplit=1)
    return open_algorithm(name), read_settings("".join(text)) | parsed_settings(own)


def _choice_text(algorithm: Algorithm, own: Settings) -> str:
    return f"{algorithm.name}:{spelled(own, ',', symbols=False)}" if own else algorithm.name


def _check_sweeps(swept: Mapping[str, tuple[Any, ...]], shared: Settings, algorithms: int) -> None:
    if len(swept) > 2:
        raise RltuiError("sweep one or two settings, not more")
    for name, values in swept.items():
        if name in shared or name == "seed" or not values:
            cause = (
                "each run has its own" if name == "seed" else "it is also set" if values else "list values"
            )
            raise RltuiError(f"cannot sweep {KNOWN[name].label}: {cause}")
    if not 0 < algorithms * math.prod(map(len, swept.values())) <= MAX_VARIANTS:
        raise RltuiError(
            f"a comparison has from 1 to {MAX_VARIANTS:,} variants; name algorithms or sweep less"
        )


def _applicable(algorithm: Algorithm, shared: Settings, own: Settings) -> dict[str, Any]:
    """The shared settings that this algorithm would use, given its own."""
    given = {name: value for name, value in shared.items() if name not in own}
    trial = algorithm.configure() | given | dict(own)
    if "alpha" in given | dict(own) and "step_size" not in given | dict(own):
        trial["step_size"] = "constant"  # As in `Algorithm.configure`.
    applies = {setting.name for setting in algorithm.fields(trial)} | RULES.keys()
    return {name: value for name, value in given.items() if name in applies}
