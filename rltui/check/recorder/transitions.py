"""The steps as a network is given them, with the observations and actions as arrays of numbers."""

from __future__ import annotations

import sys
from struct import Struct
from typing import Any

from .stream import FIRST, Stream
from .values import as_array

MAX_WIDTH = 4096  # Of an observation that is recorded.
_pack_float = Struct("=f").pack


class TransitionRecorder:
    """Nothing is recorded until the script has imported PyTorch."""

    def __init__(self, stream: Stream) -> None:
        self.are_wanted = False
        self.count = 0
        self._stream = stream
        self._states: dict[int, tuple[bytes, int]] = {}  # For each lane, with FIRST if it is a reset's.

    def begin_episode(self, lane: int, observation: Any) -> None:
        if self.are_wanted:
            self._states[lane] = _as_bytes(observation), FIRST

    def add(self, lane: int, site: int, action: Any, reward: float, observation: Any, flags: int) -> None:
        state, first = self._states.get(lane, (b"", FIRST))
        next_state = _as_bytes(observation)
        self._states[lane] = next_state, 0
        row = lane, self._stream.step_count, site, flags | first, float(reward)
        self._stream.events.append(("network", "transition", *row, state, _as_bytes(action), next_state))
        self.count += 1


def _as_bytes(value: Any) -> bytes:
    """Its numbers as float32. Nothing if it is not an array of numbers, or is too wide."""
    if type(value) is int:
        return _pack_float(value)
    try:
        numbers = sys.modules["numpy"].asarray(as_array(value), "float32")
    except (TypeError, ValueError):
        return b""
    return numbers.tobytes() if numbers.size <= MAX_WIDTH and value is not None else b""
