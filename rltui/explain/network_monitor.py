"""The history of the measures of one of rltui's own networks."""

import math

import numpy as np

from rltui.arrays import Floats
from rltui.explain.earned import predicted_and_earned
from rltui.explain.network import MeasureHistory, NetworkMeasure, Samples
from rltui.explain.network_readers import reader_for
from rltui.run.engine import Engine

# The gap between two measurements. It grows with the run, so that their cost and their memory stay small.
LEAST_GAP = 50
GAP_SHARE = 0.025
_COLUMNS = list(NetworkMeasure)


class NetworkMonitor:
    """A run's `Monitor`. It measures just after an update, at steps that do not depend on timing."""

    def __init__(self, unmeasured_steps: int) -> None:
        self.unmeasured_steps = unmeasured_steps  # Those that the run took before it was monitored.
        self._table = np.zeros((0, 1 + len(_COLUMNS)))  # A row is a step, and then its measures.
        self._last_shown = self._table  # The row of the latest update that the screen stood at.

    def next_step(self, engine: Engine) -> int:
        measured = _up_to(self._table, engine.steps)
        latest = int(measured[-1, 0]) if len(measured) else 0
        earliest = latest + max(LEAST_GAP, int(latest * GAP_SHARE))
        update = engine.steps + engine.algorithm.steps_to_update()
        interval = reader_for(engine).update_interval()
        return update + interval * math.ceil(max(earliest - update, 0) / interval)

    def measure(self, engine: Engine) -> None:
        if engine.steps not in self._table[:, 0]:  # Otherwise this is a replay.
            position = len(_up_to(self._table, engine.steps))
            self._table = np.insert(self._table, position, _row(engine), axis=0)

    def forget_after(self, step: int) -> None:
        self.unmeasured_steps = min(self.unmeasured_steps, step)
        self._table = _up_to(self._table, step)
        self._last_shown = _up_to(self._last_shown, step)

    def history(self, engine: Engine) -> MeasureHistory:
        """Up to the engine's step. If that step made an update, the last samples are of that one."""
        reader = reader_for(engine)
        if reader.update_step() == engine.steps > 0:
            self._last_shown = np.array([_row(engine)])
        table = _up_to(self._table, engine.steps)
        shown = _up_to(self._last_shown, engine.steps)
        table = np.vstack([table, shown[shown[:, 0] > table[:, 0].max(initial=0)]])
        columns = dict(zip(_COLUMNS, table.T[1:], strict=True))
        measures = [*reader.measures(), NetworkMeasure.PREDICTED, NetworkMeasure.EARNED]
        return {measure: Samples(table[:, 0], columns[measure]) for measure in measures}


def _row(engine: Engine) -> list[float]:
    measures = reader_for(engine).measures()
    measures[NetworkMeasure.PREDICTED], measures[NetworkMeasure.EARNED] = predicted_and_earned(engine)
    return [engine.steps, *(measures.get(measure, math.nan) for measure in _COLUMNS)]


def _up_to(table: Floats, step: int) -> Floats:
    return table[: np.searchsorted(table[:, 0], step, side="right")]
