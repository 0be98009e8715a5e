"""Masks, by which an environment says which of its actions may be taken."""

from itertools import compress
from typing import Any

import numpy as np

from rltui.errors import RltuiError
from rltui.worlds.checks import one_line


def offered_by(mask: Any, actions: range) -> list[int]:
    """The actions that a mask allows. With no mask, that is all of them."""
    if mask is None:
        return list(actions)
    flags = np.ravel(mask).tolist()
    if len(flags) != len(actions) or not set(flags) <= {0, 1}:
        raise RltuiError(one_line(f"its action mask {mask!r:.60} is not {len(actions)} zeros and ones"))
    if not any(flags):
        raise RltuiError("its action mask allows no action, though the episode has not ended")
    return list(compress(actions, flags))


def next_offered(action: int, offered: list[int]) -> int:
    """The action itself if it is offered, or else the next one that is. After the last comes the first."""
    return next((other for other in offered if other >= action), offered[0])
