"""Noting the variables in which a script may keep a reward of its own making.

They are read just before the next step, by when the script has changed the last step's reward.
"""

from __future__ import annotations

import re
from types import CodeType, FrameType

from .stream import Stream
from .values import as_number

MAX_NAMES = 8
_REWARD = re.compile(r"(^|_)r\d?($|_)|rew|rwd|shap", re.IGNORECASE)


class OwnRewards:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._frame: FrameType | None = None  # The one that took the latest step.
        self._transition = 0
        self._names: dict[CodeType, list[str]] = {}

    def note_step(self, frame: FrameType, transition: int) -> None:
        self._frame = frame
        self._transition = transition

    def send(self) -> None:
        frame, self._frame = self._frame, None
        if frame is None:
            return
        code = frame.f_code
        if code not in self._names:
            names = code.co_varnames + code.co_cellvars or code.co_names
            self._names[code] = list(filter(_REWARD.search, names))
        variables = frame.f_locals
        numbers = ((name, as_number(variables.get(name))) for name in self._names[code])
        found = [(name, number) for name, number in numbers if number == number][:MAX_NAMES]
        self._stream.events.append(("network", "own_rewards", self._transition, found))
