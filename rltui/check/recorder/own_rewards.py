"""Noting the variables in which a script may keep a reward of its own making.

They are read just before the next step, by when the script has changed the last step's reward.
"""

from __future__ import annotations

import re
from types import FrameType
from typing import Any

from .stream import Stream
from .values import IS_NUMBER, as_number

MAX_NAMES = 12
_REWARD = re.compile(r"(^|_)r\d?($|_)|rew|rwd|shap", re.IGNORECASE)


class OwnRewards:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._frame: FrameType | None = None  # The one that took the latest step.
        self._transition = 0
        self._reward: Any = None  # As the environment gave it.
        self._names: dict[tuple[str, int], list[str]] = {}  # By function. Its code is slow to hash.

    def note_step(self, frame: FrameType, transition: int, reward: Any) -> None:
        code = frame.f_code
        function = _function_of(frame)
        if function not in self._names:
            names = code.co_varnames + code.co_cellvars or code.co_names
            self._names[function] = list(filter(_REWARD.search, names))[:MAX_NAMES]
        if self._names[function]:
            self._frame = frame
            self._transition = transition
            self._reward = reward

    def send(self) -> None:
        frame, self._frame = self._frame, None
        if frame is None:
            return
        variables = frame.f_locals
        values = [(name, variables.get(name)) for name in self._names[_function_of(frame)]]
        found = [
            (name, as_number(value)) for name, value in values if value is not self._reward and _is_one(value)
        ]
        if found:
            self._stream.events.append(("network", "own_rewards", self._transition, found))


def _function_of(frame: FrameType) -> tuple[str, int]:
    return frame.f_code.co_filename, frame.f_code.co_firstlineno


def _is_one(value: Any) -> bool:
    """Whether it is a single number. A tensor is asked without waiting for its device."""
    return IS_NUMBER[type(value)] or getattr(value, "shape", None) in ((), (1,), (1, 1))
