"""Engines for one seed after another. Building one takes longer than a short run does."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rltui.experiments.spec import Variant
from rltui.run.engine import Engine
from rltui.run.loop import Interaction

MOST_BYTES = 2**20  # Beyond it, building is a small part of a run, and a kept engine costs memory.


class Engines:
    """Gives the engine for each run of a variant: the same one put back to its start, where that is sound."""

    def __init__(self, variant: Variant, curve_bins: int) -> None:
        self._variant, self._curve_bins = variant, curve_bins
        self._kept: Engine | None = None
        self._first: dict[str, bytes] = {}
        self._given = 0

    def engine(self, run: int) -> Engine:
        """It is good until the next is asked for."""
        self._given += 1
        if self._kept:
            return self._restarted(self._kept, run)
        engine = Engine(self._variant.seeded(run), self._curve_bins)
        if self._given == 2 and _may_restart(engine):
            # A network's first weights depend on the seed, so restarting is tried against a new engine.
            other = Engine(self._variant.seeded(run + 1), self._curve_bins)
            self._first = _contents(other)
            if other.world is engine.world and _contents(self._restarted(other, run)) == _contents(engine):
                self._kept = engine
        return engine

    def _restarted(self, engine: Engine, run: int) -> Engine:
        items = engine.state.items
        for name, first in self._first.items():
            # Only a stack grows, and what lies beyond its size is never read.
            np.frombuffer(items[name], np.uint8, len(first)).data[:] = first
        engine.rng.bit_generator.state = _rng_state(self._variant.seed(run))
        engine.seconds = 0.0
        assert isinstance(engine.source, Interaction)
        engine.source.reset(engine.rng)
        return engine


def _may_restart(engine: Engine) -> bool:
    arrays = engine.state.items.values()
    return (
        isinstance(engine.source, Interaction)
        and engine.model is not None
        and engine.observer.is_markov()
        and not (engine.algorithm.interpreted or engine.world.change_steps)
        and all(isinstance(array, np.ndarray) and array.flags.carray for array in arrays)
        and sum(array.nbytes for array in arrays) <= MOST_BYTES
    )


def _contents(engine: Engine) -> dict[str, bytes]:
    return {name: array.tobytes() for name, array in engine.state.items.items() if array.size}


@lru_cache(maxsize=2)
def _rng_state(seed: int) -> Mapping[str, Any]:
    """Variants take turns with each seed, so it is worked out once."""
    return np.random.default_rng(seed).bit_generator.state
