"""Eligibility traces, kept sparse: a step takes time only for the values visited lately."""

import math

import numpy as np

from rltui.algorithms.parts.records import Transition
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.state import Ring, Stack
from rltui.arrays import Floats, Index, Ints, Records, Struct, unsigned, within
from rltui.jit import compiled

FADED = 1e-7  # A trace below this may be dropped.
_LOOK_BACK = 8  # Steps to the state whose λ-return is shown.


class Trace(Struct):
    state: Index
    column: Index
    trace: float


class _Move(Struct):
    state: Index
    next_state: Index


class _Status(Struct):
    lambda_: float  # At the latest step.
    unbroken: int  # Steps since the traces were cleared.
    cut: bool  # They were cleared by the latest step's action.


@compiled
class Traces:
    """A trace e for each value. A step is `decay`, `visit`, then the values' `add_along`."""

    active: Stack  # Of `Trace`. The latest visit is the last.
    slots: Ints  # Where each entry is in `active`. Never cleared: a slot counts only if it points back.
    accumulating: bool
    factor: Floats  # One number: the decay that `add_along` applies as it goes, which saves a pass.
    path: Ring
    status: _Status

    def clear(self) -> None:
        self.active.size[0], self.status.unbroken = 0, 0

    def cut_if(self, condition: bool) -> None:
        self.status.cut = condition and self.active.size[0] > 0
        if self.status.cut:
            self.clear()

    def decay(self, gamma: float, lambda_: float) -> None:
        """e ← γλ·e."""
        self.status.lambda_ = lambda_
        self.factor[0] = factor = gamma * lambda_
        # Where traces fade slowly, looking for faded ones at every step costs more than carrying them.
        if factor < 0.5 or self.status.unbroken % 16 == 15:
            kept = 0
            for slot in range(self.active.size[0]):
                state, column, trace = self._get(slot)
                self._put(kept, state, column, trace)
                kept += trace * factor >= FADED
            self.active.size[0] = kept

    def pending_decay(self) -> float:
        factor: float = self.factor[0]
        return factor

    def visit(self, t: Transition) -> None:
        """e(s, a) ← e(s, a) + 1 if the traces accumulate, and otherwise 1."""
        state, column = t.state, min(t.action, self.slots.shape[1] - 1)
        slot, last, trace = self.slots[state, column], self.active.size[0] - 1, 0.0
        found = self.active.records[min(slot, max(last, 0))]
        if slot <= last and found.state == state and found.column == column:
            trace = found.trace
            self._put(slot, *self._get(last))
        else:
            self.active.size[0] = last + 2
            last += 1
        self._put(last, state, column, 1.0 + self.accumulating * self.factor[0] * trace)
        move = self.path.add()
        move.state, move.next_state = state, t.next_state
        self.status.unbroken += 1

    def _get(self, slot: int) -> tuple[int, int, float]:
        entry = self.active.records[unsigned(slot)]
        return entry.state, entry.column, entry.trace

    def _put(self, slot: int, state: int, column: int, trace: float) -> None:
        entry = self.active.records[unsigned(slot)]
        entry.state, entry.column, entry.trace = state, column, trace
        self.slots[state, column] = slot

    def is_valid(self) -> bool:
        """Whether each trace is of a value in the table, and is found by its slot."""
        states, columns = self.active.filled()["state"], self.active.filled()["column"]
        inside = within(states, len(self.slots)) and within(columns, self.slots.shape[1])
        found = inside and np.array_equal(self.slots[states, columns], np.arange(len(states)))
        return found and self.slots.min() >= 0

    def return_weights(self) -> tuple[Records, list[float]]:
        """The last few steps, and the weight in their first state's λ-return of stopping after each."""
        path, decay = self.path.latest(int(self.status.unbroken)), float(self.status.lambda_)
        return path, [decay**n * (1 - decay if n + 1 < len(path) else 1) for n in range(len(path))]


def make_traces(setup: Setup, shape: tuple[int, ...]) -> Traces:
    """For a table of this shape."""
    return Traces(
        active=setup.state.stack("traces", Trace.DTYPE, math.prod(shape)),
        slots=setup.state.array("traces.slots", shape, np.int32),
        accumulating=setup.settings["traces"] == "accumulating",
        factor=np.zeros(1),
        path=setup.state.ring("path", _Move.DTYPE, _LOOK_BACK),
        status=setup.state.record("traces.status", _Status.DTYPE),
    )
