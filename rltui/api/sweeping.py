"""Solving a world for several values of one of its rules."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Generic, TypeVar

from rltui.api.results import Result
from rltui.api.sources import source_fields
from rltui.errors import RltuiError
from rltui.exact.switches import Point, Switch, find_switches
from rltui.settings.parse import known_name, sweep_values
from rltui.settings.rules import RULES
from rltui.solvers.solution import Unbounded
from rltui.worlds.world import World

R = TypeVar("R", bound=Result)
Sweep = Mapping[str, str | Sequence[object]]  # A rule, and its values.


@dataclass(frozen=True, eq=False)
class SolvedSweep(Generic[R]):
    """The exact solution for each value of a rule, and where the best policy changes between them."""

    rule: str
    values: tuple[Any, ...]
    results: tuple[R, ...] = field(repr=False)
    switches: tuple[Switch, ...]
    notes: tuple[str, ...]

    def to_dict(self, summary: bool = False) -> dict[str, Any]:
        """The fields that `--json` prints."""
        first = self.results[0]
        fields = source_fields(first.opened, first.world)
        del fields["rules"]  # Each result has its own.
        return fields | {
            "notes": list(self.notes),
            "rule": self.rule,
            "values": list(self.values),
            "results": [result.to_dict(summary) for result in self.results],
            "switches": [
                switch._asdict() | {"states": [state._asdict() for state in switch.states]}
                for switch in self.switches
            ],
        }


def swept_rule(sweep: Sweep, options: Mapping[str, object]) -> tuple[str, tuple[Any, ...]]:
    """The rule's name and its values, checked. `options` are the others that were given."""
    if not isinstance(sweep, Mapping) or len(sweep) != 1:
        raise RltuiError("solve sweeps one rule, as in --sweep gamma=0.5,0.9 or sweep={'gamma': [0.5, 0.9]}")
    ((typed, listed),) = sweep.items()
    rule = known_name(typed)
    if rule not in RULES:
        raise RltuiError(
            f"{typed} is not a rule of a world; `rltui compare --sweep` takes a learner's settings"
        )
    if options.get(rule) is not None:
        raise RltuiError(f"cannot sweep {RULES[rule].label}: it is also set")
    values = sweep_values(rule, listed if isinstance(listed, Iterable) else [listed])
    if len(values) < 2:
        raise RltuiError(f"cannot sweep {RULES[rule].label}: list at least two different values")
    return rule, values


def solve_each(
    world: World, step: int, rule: str, values: tuple[Any, ...], solve_world: Callable[[World], R]
) -> SolvedSweep[R]:
    def solve_at(value: object) -> R:
        try:
            return solve_world(world.with_rules({rule: value}))
        except Unbounded as error:
            raise Unbounded(f"with {RULES[rule].label} {RULES[rule].show(value)}: {error}") from error

    def point(value: object, result: R | None = None) -> Point:
        result = result or solve_at(value)
        return Point(value, result.world, result.estimate.policy > 0)

    results = tuple(map(solve_at, values))
    points = map(point, values, results)
    groups = [
        list(alike) for _, alike in groupby(points, lambda each: (each.world.states, each.world.actions))
    ]
    switches = tuple(switch for group in groups for switch in find_switches(group, point, step))
    if len(groups) > 1:
        note = "Where two values give the world other states or actions, their policies are not compared."
    elif switches:
        note = "A change that is undone again between two of the values that were solved would not be seen."
    else:
        note = "No change was found: each state has an action that is best at every value that was solved."
    return SolvedSweep(rule, values, results, switches, (note,))
