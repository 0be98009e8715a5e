"""Runs of one of rltui's algorithms, with one set of settings and several seeds."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from rltui.algorithms.base import AlgorithmSpec
from rltui.check.learning import Mean, ends_of
from rltui.check.record import Array
from rltui.run.engine import Engine
from rltui.run.spec import RunSpec
from rltui.run.stop import StopReason
from rltui.worlds.world import World

SEEDS = 5
SLICE_STEPS = 2000


class ReturnCurve(NamedTuple):
    """Those of a run's episodes, with the steps at which they ended."""

    steps: Array
    returns: Array

    def last_by(self, steps: float) -> Mean | None:
        """The mean of the last episodes, among those that had ended by then."""
        return ends_of(self.returns[self.steps <= steps])[1]


class SeedRuns:
    def __init__(self, world: World, algorithm: AlgorithmSpec, settings: Mapping[str, Any]) -> None:
        """`settings` may hold "gamma", and others that the algorithm does not have."""
        world = world.with_rules({"gamma": settings.get("gamma", world.gamma)})
        given = algorithm.for_world(world).filter_settings(settings)
        self.spec = RunSpec.create(world, algorithm, given)
        self.steps = 0
        self._engines = [Engine(self.spec.updated({"seed": seed})) for seed in range(SEEDS)]
        self._diverged: set[int] = set()

    @property
    def settings(self) -> dict[str, Any]:
        return {**self.spec.algorithm.active_settings(self.spec.settings), "gamma": self.spec.world.gamma}

    def advance_to(self, steps: int, check_cancelled: Callable[[], None]) -> None:
        def advance(seed: int) -> None:
            engine = self._engines[seed]
            while engine.steps < steps and seed not in self._diverged:
                check_cancelled()
                if engine.advance(min(steps - engine.steps, SLICE_STEPS)) is StopReason.DIVERGED:
                    self._diverged.add(seed)

        self._engines[0].compile()
        # Runs that step one environment object must take turns.
        with ThreadPoolExecutor(os.cpu_count() if self.spec.world.compiled else 1) as pool:
            list(pool.map(advance, range(SEEDS)))
        self.steps = max(self.steps, steps)

    def returns(self) -> list[ReturnCurve]:
        """Of each seed."""
        curves = [engine.curve() for engine in self._engines]
        return [
            ReturnCurve(np.cumsum(curve.lengths * np.diff(curve.episodes, prepend=0)), curve.returns)
            for curve in curves
        ]

    def median_by(self, steps: float) -> Mean | None:
        """The last return of the middle seed. One that has finished no episode counts as the worst."""
        lasts = [returns.last_by(steps) for returns in self.returns()]
        return sorted(lasts, key=lambda last: last.value if last else -np.inf)[SEEDS // 2]
