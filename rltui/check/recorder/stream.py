"""What the recorder sends: batches of events, steps, writes and operands. `record.py` reads them."""

from __future__ import annotations

import os
import pickle
import threading
from struct import Struct
from typing import Any, BinaryIO

UNKNOWN = -1  # The number of a key that is not worth keeping, such as an observation of real numbers.
FOUND = -1  # The site of a write that only reports what an entry was found to hold.
TERMINATED = 1
TRUNCATED = 2
FIRST = 4
RESET = 8  # A call of `step` in which a vector environment only reset itself.
BATCH = 2**15  # Bytes.
# As the types of `record.py` have them.
pack_step = Struct("=iidiiii").pack  # Observation, action, reward, next observation, flags, site and env.
pack_write = Struct("=iiiiddi").pack  # Steps so far, table, site, entry, old value, new value and lag.


class Stream:
    def __init__(self, pipe: BinaryIO) -> None:
        self.events: list[tuple[Any, ...]] = []
        self.steps = bytearray()
        self.writes = bytearray()
        self.operands = bytearray()
        self.step_count = 0
        self.is_connected = True
        self.keys: list[tuple[Any, ...]] = []  # By their numbers.
        self._keys: dict[tuple[Any, ...], int] = {}
        self._pipe: BinaryIO | None = pipe
        self._lock = threading.Lock()
        self._numbering = threading.Lock()
        self._unseen: set[str] = set()
        self._takes_output = True

    def number(self, key: tuple[Any, ...]) -> int:
        """The number of an observation, an action or an entry of a table, given as by `flattened`."""
        if key not in self._keys:
            with self._numbering:
                if key not in self._keys:
                    self._keys[key] = len(self._keys)
                    self.keys.append(key)
                    self.events.append(("key", key))
        return self._keys[key]

    def note_output(self, data: bytes) -> None:
        if self._takes_output:
            self.events.append(("output", self.step_count, data))
        if len(self.events) > 1000:
            self.flush()

    def end_output(self) -> None:
        """What is printed from now on is not the script's doing."""
        self._takes_output = False

    def note_unseen(self, what: str) -> None:
        """Tell rltui, once, of something that the record lacks."""
        if what not in self._unseen:
            self._unseen.add(what)
            self.events.append(("unseen", what))

    def note_failure(self, error: Exception) -> None:
        self.note_unseen(f"what rltui failed to record, with its own {type(error).__name__}")

    def flush(self) -> None:
        """From any thread. It blocks while the pipe is full, which is what pauses the script."""
        with self._lock:
            # Each part refers only to those after it, so these are taken later and miss nothing.
            batch: list[Any] = []
            for part in (self.writes, self.operands, self.steps, self.events):
                batch.append(part[:])
                del part[: len(batch[-1])]
            if self._pipe and any(batch):
                try:
                    pickler = pickle.Pickler(self._pipe, protocol=4)
                    pickler.fast = True  # A batch has no cycles, and looking for them takes most of the time.
                    pickler.dump(batch)
                    self._pipe.flush()
                except OSError:
                    os._exit(1)

    def disconnect(self) -> None:
        """For a forked copy of the script, which must not write into the same pipe."""
        if self._pipe:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._pipe.fileno())
        self._pipe = None
        self.is_connected = False
        self._lock = threading.Lock()


def flattened(key: Any) -> tuple[Any, ...]:
    """A key as a flat tuple of plain values, so that `q[s][a]`, `q[s, a]` and `q[s + (a,)]` are alike."""
    if hasattr(key, "tolist"):
        key = key.tolist()
    if isinstance(key, dict):
        key = list(key.values())
    if isinstance(key, (tuple, list)):
        return tuple(atom for part in key for atom in flattened(part))
    if isinstance(key, int):
        return (int(key),)
    if " object at 0x" in repr(key) and key.__hash__:  # Equal objects differ in their addresses.
        return (f"{type(key).__name__} {hash(key)}",)
    return (key if type(key) in (float, str) else repr(key),)
