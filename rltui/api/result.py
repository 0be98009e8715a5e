"""What the results of solving, training and tracing have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from rltui.algorithms.estimate import Estimate
from rltui.api.job import Job, Origin
from rltui.api.tables import TABLES, table
from rltui.runs.run import Run
from rltui.runs.saved.versions import installed_versions
from rltui.worlds.grid import GridWorld
from rltui.worlds.world import World


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC):
    """`values`, `policy` and `q` are rows of cells for a grid, and otherwise dicts by state name."""

    origin: Origin
    step: int  # Decides which map counts, in a world that changes.
    algo: str
    settings: dict[str, Any]
    seconds: float  # Computing alone.
    notes: tuple[str, ...]
    find_estimate: Callable[[], Estimate]

    @property
    def world(self) -> World:
        return self.origin.world

    @cached_property
    def estimate(self) -> Estimate:
        """The same numbers as arrays, a row for each state."""
        return self.find_estimate()

    @cached_property
    def values(self) -> Any:
        return _whole(self._table("values"))

    @cached_property
    def policy(self) -> Any:
        return _whole(self._table("policy"))

    @cached_property
    def q(self) -> Any:
        """None if the algorithm has no action values."""
        return _whole(self._table("q"))

    def to_dict(self, summary: bool = False) -> dict[str, Any]:
        """The fields that `--json` prints."""
        return {name: _whole(value) for name, value in self.fields(summary).items()}

    def fields(self, summary: bool) -> dict[str, Any]:
        """`to_dict`, with iterators in place of the long lists."""
        fields = origin_fields(self.origin) | {
            "notes": list(self.notes),
            "algo": self.algo,
            "settings": self.settings,
        }
        fields |= self._figures() | {"seconds": self.seconds, "versions": installed_versions()}
        if summary:
            return fields
        fields |= {name: self._table(name) for name in TABLES}
        if isinstance(world := self.world, GridWorld) and world.items:
            fields["inventories"] = (
                {"carrying": list(world.carried(held))}
                | {name: _whole(self._table(name, held)) for name in TABLES}
                for held in range(1 << len(world.items))
            )
        return fields

    def __repr__(self) -> str:
        figures = [
            f"{name}={value!r}" for name, value in self._figures().items() if isinstance(value, int | float)
        ]
        return f"<{type(self).__name__} {self.world.name}: {', '.join([self.algo, *figures])}>"

    @abstractmethod
    def _figures(self) -> dict[str, Any]: ...

    def _table(self, name: str, inventory: int = 0) -> Any:
        return table(name, self.world, self.step, self.estimate, inventory)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class RunResult(Result):
    run: Run  # Give it to `train` or `trace` as the world, to go on.
    steps: int
    episodes: int

    @classmethod
    def of(cls, job: Job, run: Run, estimate: Estimate, **rest: Any) -> Self:
        engine = run.engine
        return cls(
            origin=job.origin,
            step=engine.steps,
            algo=job.algorithm.name,
            settings=job.algorithm.applying(engine.settings),
            find_estimate=lambda: estimate,
            run=run,
            steps=engine.steps,
            episodes=engine.episodes,
            **rest,
        )


def origin_fields(origin: Origin) -> dict[str, Any]:
    return {
        "world": origin.world.name,
        "source": origin.source,
        "reading": origin.opened.reading,
        "notes": list(origin.opened.notes),
        "rules": origin.world.rules(),
    }


def _whole(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value
