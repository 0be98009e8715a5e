"""Finding a script's tables as it writes to them, and recording each write with its operands."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from math import isnan
from operator import itemgetter
from struct import Struct
from types import FrameType, ModuleType
from typing import Any

from .inference import Inference
from .steps import Steps
from .stream import BATCH, pack_write
from .values import (
    BY_LABEL,
    BY_POSITION,
    IS_CONTAINER,
    IS_FRAME,
    IS_NUMBER,
    IS_TENSOR,
    as_array,
    as_number,
    is_array,
)
from .watched import (
    MAX_COMPARED,
    Assignment,
    Change,
    FrameAssignment,
    Keys,
    TensorAssignment,
    WatchedFrame,
    WatchedTable,
)

MAX_ENTRIES = 10_000_000
MAX_TABLES = 64
MAX_MISSES = 8  # A line that writes to so many short-lived objects is not updating a table.
MAX_IDLE_WRITES = 32  # Of 0 over 0, that are kept for one step.
SHORT_LIFE = 20  # Steps.

# A table or a row of one: the table, the keys to the row, and the object, so that its id is not reused.
Known = tuple[WatchedTable, Keys, object]


class Tables:
    """The hooks for assignments. They record from a thread's first step, and not within the environment."""

    def __init__(self, steps: Steps) -> None:
        self.is_on = True
        self.inference = Inference(steps)
        self.operands: list[Any] = []  # The latest value of each, or NaN if that was no number.
        self._arrays: dict[int, Any] = {}  # The latest that was no number, such as an array of rewards.
        self._slots: list[list[int]] = []  # For each site.
        self._steps = steps
        self._stream = steps.stream
        self._thread = steps.thread
        self._selectors: list[Any] = []  # For each site, to pick out its operands.
        self._packers: list[Struct] = []
        self._known: dict[int, Known] = {}  # By id.
        self._frames: list[WatchedFrame] = []
        self._count = 0
        self._misses: Counter[int] = Counter()
        self._last_found: dict[int, int] = {}
        self._idle_at = 0  # The step of the latest write of 0 over 0, and how many that step has had.
        self._idle_writes = 0

    def add_site(self, slots: list[int]) -> int:
        select = itemgetter(*slots) if len(slots) > 1 else lambda operands: [operands[slot] for slot in slots]
        self._slots.append(slots)
        self._selectors.append(select)
        self._packers.append(Struct(f"={len(slots)}d"))
        return len(self._packers) - 1

    def operand(self, slot: int, value: Any) -> Any:
        if IS_NUMBER[type(value)]:
            self.operands[slot] = value
        elif self.is_on:
            self.operands[slot] = as_number(value)
            self._arrays[slot] = value
        return value

    def entry(self, site: int, root: Any, *keys: Any) -> Any:
        container = root
        for key in keys:
            container = container[key]
        if not (self.is_on and (self._thread.is_active or self._infers_step(site))):
            return container
        if IS_CONTAINER[type(container)]:
            known = self._known.get(id(root)) or self._try_to_find(site, root, bool(keys))
            return Assignment(self._write, known[0], site, container, known[1] + keys) if known else container
        if IS_TENSOR[type(root)] and (known := self._whole_table(site, root)):
            return TensorAssignment(self._write, known[0], site, container, keys)
        frame = root.obj if BY_LABEL[type(root)] or BY_POSITION[type(root)] else root
        if IS_FRAME[type(frame)] and (known := self._whole_table(site, frame)):
            return FrameAssignment(self._write, known[0], site, container, (root, *keys))
        return container

    def changed(self, site: int, old: Any, new: Any) -> Any:
        """After something has been added to a whole table, which may have made a new object of it."""
        if IS_NUMBER[type(new)] or not (self.is_on and self._thread.is_active):
            return new
        if self._may_hold_action_values(old, new) and (known := self._whole_table(site, old)):
            table = known[0]
            table.root = new
            self._known.pop(id(old), None)
            self._known[id(new)] = table, (), new
            try:
                self._write_whole(site, table)
            except Exception as error:  # The script must not crash for a fault of ours.
                self._stream.note_failure(error)
        return new

    def _may_hold_action_values(self, old: Any, new: Any) -> bool:
        if not (is_array(new) or IS_FRAME[type(new)]) or type(old) is not type(new) or old.shape != new.shape:
            return False
        return new.ndim > 1 and new.size <= MAX_COMPARED and self._steps.action_count in (0, new.shape[-1])

    def _infers_step(self, site: int) -> bool:
        return not self._steps.are_seen and site in self.inference.lines and not self._thread.is_in_env

    def _write(self, site: int, table: WatchedTable, changes: list[Change]) -> None:
        """Record an assignment to entries that the script has picked out. Each may have a step of its own."""
        stream = self._stream
        steps = self._steps
        for lag, (keys, old, new) in enumerate(changes):
            entry = table.entry(keys)
            if not steps.are_seen:
                self._infer_step(site, table, keys)
            elif steps.held and len(self._slots[site]) > 1:  # A line with one operand is no update.
                steps.release_for(stream.keys[entry])
            if new == 0 and old == 0 and len(changes) == 1 and self._is_one_of_many():
                return
            stream.operands += self._packed_operands(site, lag, len(changes))
            stream.writes += pack_write(stream.step_count, table.number, site, entry, old, new, lag)
        if len(stream.writes) > BATCH:
            stream.flush()

    def _write_whole(self, site: int, table: WatchedTable) -> None:
        stream = self._stream
        operands = self._packed_operands(site, 0, 1)
        for lag, (keys, old, new) in enumerate(table.changes()):
            stream.operands += operands
            stream.writes += pack_write(
                stream.step_count, table.number, site, table.entry(keys), old, new, lag
            )
        if len(stream.writes) > BATCH:
            stream.flush()

    def _is_one_of_many(self) -> bool:
        """Count a write of 0 over 0. A loop over a whole table, as for traces, makes too many to keep."""
        if self._idle_at != self._stream.step_count:
            self._idle_at = self._stream.step_count
            self._idle_writes = 0
        self._idle_writes += 1
        return self._idle_writes > MAX_IDLE_WRITES

    def _packed_operands(self, site: int, position: int, count: int) -> bytes:
        """For one of `count` entries that are written at once."""
        operands = self._selectors[site](self.operands)
        if count > 1:
            operands = [
                as_number(self._arrays.get(slot), position, count)
                if isnan(self.operands[slot])
                else self.operands[slot]
                for slot in self._slots[site]
            ]
        return self._packers[site].pack(*operands)

    def _infer_step(self, site: int, table: WatchedTable, keys: Keys) -> None:
        slot = self.inference.lines[site].reward
        reward = 0.0 if slot is None else float(self.operands[slot])
        caller = _script_frame().f_back
        self.inference.add_step(site, table.number, keys, reward, caller.f_lineno if caller else 0)

    def _whole_table(self, site: int, root: Any) -> Known | None:
        known = self._known.get(id(root)) or self._try_to_find(site, root, True)
        if known and isinstance(known[0], WatchedFrame):
            known[0].follow(root)
        return known

    def _try_to_find(self, site: int, root: Any, is_nested: bool) -> Known | None:
        if self._misses[site] >= MAX_MISSES:
            return None
        try:
            return self._find(site, root, is_nested)
        except Exception as error:  # The script must not crash for a fault of ours.
            self._misses[site] = MAX_MISSES
            self._stream.note_failure(error)
            return None

    def _find(self, site: int, root: Any, is_nested: bool) -> Known | None:
        """The table that `root` is, or is a row of."""
        if IS_FRAME[type(root)]:
            return self._find_frame(site, root)
        if IS_TENSOR[type(root)]:
            return self._add(site, root) if root.ndim > 1 and not root.requires_grad else None
        if not IS_CONTAINER[type(root)]:
            return None
        if is_nested or getattr(root, "ndim", 1) > 1:
            return self._add(site, root)
        if is_array(root) and getattr(root.base, "ndim", 0) > 1 and root.base.flags.c_contiguous:
            return self._row_of_array(site, root)
        if len(root) <= 100 and (known := self._row_of_variable(site, root)):
            return known
        if isinstance(root, dict):
            return self._add(site, root)
        self._misses[site] += 1
        return None

    def _find_frame(self, site: int, frame: Any) -> Known | None:
        for table in self._frames:
            if table.is_continued_by(frame):
                self._known.pop(id(table.root), None)
                self._known[id(frame)] = table, (), frame
                return self._known[id(frame)]
        return self._add(site, frame)

    def _row_of_array(self, site: int, row: Any) -> Known | None:
        base = row.base
        offset = (row.ctypes.data - base.ctypes.data) // base.itemsize
        index = sys.modules["numpy"].unravel_index(offset, base.shape)
        known = self._known.get(id(base)) or self._add(site, base)
        return (known[0], index[:-1], row) if known and row.strides == base.strides[-1:] else None

    def _row_of_variable(self, site: int, row: Any) -> Known | None:
        for _, owner in _variables(_script_frame()):
            is_rows = isinstance(owner, list) and len(owner) > 2  # Not a pair of tables.
            if not (is_rows or (isinstance(owner, dict) and "__builtins__" not in owner)):
                continue
            for key, item in enumerate(owner) if is_rows else owner.items():
                if item is row and (known := self._known.get(id(owner)) or self._add(site, owner)):
                    self._known[id(row)] = known[0], (key,), row
                    return self._known[id(row)]
        return None

    def _add(self, site: int, root: Any) -> Known | None:
        now = self._stream.step_count
        is_refused = self._count >= MAX_TABLES or not _holds_numbers(root)
        if is_refused or now - self._last_found.get(site, -SHORT_LIFE) < SHORT_LIFE:
            self._misses[site] += 1
        if self._count >= MAX_TABLES and site in self.inference.lines and site not in self._last_found:
            self._stream.note_unseen(
                f"the updates of a later table, as only the first {MAX_TABLES} are recorded"
            )
        if is_refused:
            return None
        names = list(dict.fromkeys(name for name, value in _variables(_script_frame()) if value is root))
        kind = WatchedFrame if IS_FRAME[type(root)] else WatchedTable
        table = kind(root, self._count, names, self._stream)
        if isinstance(table, WatchedFrame):
            self._frames.append(table)
        self._known[id(root)] = table, (), root
        self._count += 1
        self._last_found[site] = now
        return self._known[id(root)]


def _holds_numbers(root: Any) -> bool:
    """As far as can be told at once, and not too many."""
    if IS_FRAME[type(root)]:
        return root.size <= MAX_ENTRIES and all(IS_NUMBER[type(item)] for item in root.to_numpy().flat[:100])
    array = as_array(root)
    return not is_array(array) or (array.dtype.kind in "fiu" and array.size <= MAX_ENTRIES)


def _script_frame() -> FrameType:
    """The innermost frame that is not the recorder's."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(__package__):
        frame = frame.f_back
    return frame


def _variables(frame: FrameType | None) -> Iterator[tuple[str, Any]]:
    """The variables of the calling frames and their attributes, from the outermost frame inwards."""
    scopes: list[dict[str, Any]] = []
    while frame:
        if not frame.f_globals.get("__name__", "").startswith(__package__):
            scopes[:0] = [frame.f_globals, frame.f_locals]
        frame = frame.f_back
    for scope in scopes:
        variables = [(name, value) for name, value in scope.items() if not name.startswith("__")]
        holders = [(name, value) for name, value in variables if not isinstance(value, ModuleType)]
        yield from variables
        for name, holder in holders:
            for attribute, value in list(getattr(holder, "__dict__", {}).items()):
                yield f"{name}.{attribute}", value
            if isinstance(holder, (list, tuple)) and len(holder) == 2:
                yield from ((f"{name}[{index}]", value) for index, value in enumerate(holder))
