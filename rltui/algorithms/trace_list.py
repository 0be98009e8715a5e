"""Eligibility traces, kept sparse: a step costs time only for the values visited lately."""

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.memory import Stack
from rltui.arrays import Floats, Ints, Record, Records, unsigned, within
from rltui.jit import compiled

FADED = 1e-7  # A trace below this may be dropped.
_TRACE = np.dtype([("state", "u4"), ("column", "u4"), ("trace", "f8")])


@compiled
class TraceList:
    active: Stack
    slots: Ints  # Where each entry is in `active`. Never cleared: a slot counts only if it points back.

    def drop_faded(self, decay: float) -> None:
        """Drop the traces that one more step would fade."""
        kept = 0
        for slot in range(self.active.size[0]):
            state, column, trace = self.trace_in(slot)
            self.put_trace(kept, state, column, trace)
            kept += trace * decay >= FADED
        self.active.size[0] = kept

    def bring_last(self, state: int, column: int) -> Record:
        """An entry's trace, at 0 if it had none, moved to the end of the list."""
        slot, last, trace = self.slots[state, column], self.active.size[0] - 1, 0.0
        found = self.active.records[min(slot, max(last, 0))]
        if slot <= last and found["state"] == state and found["column"] == column:
            trace = found["trace"]
            self.put_trace(slot, *self.trace_in(last))
        else:
            self.active.size[0] = last + 2
            last += 1
        self.put_trace(last, state, column, trace)
        return self.active.records[last]

    def trace_in(self, slot: int) -> tuple[int, int, float]:
        record = self.active.records[unsigned(slot)]
        return record["state"], record["column"], record["trace"]

    def put_trace(self, slot: int, state: int, column: int, trace: float) -> None:
        record = self.active.records[unsigned(slot)]
        record["state"], record["column"], record["trace"] = state, column, trace
        self.slots[state, column] = slot

    def listed(self) -> Records:
        """The latest visit is the last."""
        return self.active.records[: self.active.size[0]]

    def fits(self, values: Floats) -> bool:
        """Whether each trace is of one of `values`, and is found by its slot."""
        states, columns = self.listed()["state"], self.listed()["column"]
        inside = within(states, len(values)) and within(columns, values.shape[1]) and self.slots.min() >= 0
        return inside and np.array_equal(self.slots[states, columns], np.arange(len(states)))


def trace_list_for(setup: Setup) -> TraceList:
    slots = setup.memory.array("traces.slots", (len(setup.senses.choices), setup.mdp.width), np.int32)
    return TraceList(setup.memory.stack("traces", _TRACE, slots.size), slots)
