"""A source of steps that were taken, and learned from, by another program."""

from rltui.algorithms.base import Algorithm
from rltui.algorithms.parts.records import Transition
from rltui.arrays import Rng
from rltui.run.loop import AgentState


class Recorded(Algorithm):
    """It neither acts nor learns, but plays back a record that may still be growing."""

    agent: AgentState

    def available(self, count: int) -> int:
        """How many of the next `count` steps can be played now. Raises `RltuiError` if none ever will."""
        raise NotImplementedError

    def step(self, t: Transition, rng: Rng) -> None:
        """Fill in every field of `t`."""
        raise NotImplementedError
