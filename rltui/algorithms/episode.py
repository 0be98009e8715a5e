"""The steps of the episode under way, for methods that learn only when it ends."""

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.memory import Stack
from rltui.algorithms.overlays import strongest
from rltui.algorithms.wording import counted, given, number
from rltui.arrays import Record, Records
from rltui.jit import compiled

LONGEST = 2**21  # A longer episode is learned from in parts, each as if cut short, so memory is bounded.
_MOST_DRAWN = 10_000
_MOMENT = np.dtype(
    [
        ("state", "u4"),
        ("action", "i4"),
        ("reward", "f8"),
        ("return", "f8"),  # Once the episode has ended.
        ("chance", "f8"),  # With which the action was chosen, for importance sampling.
        ("first", "?"),  # The first visit in this episode.
    ],
    align=True,
)
_STATUS = np.dtype([("number", "i8"), ("updates", "i8"), ("tail", "f8"), ("closed", "?")], align=True)


@compiled
class Episode:
    moments: Stack
    status: Record

    def reopen(self) -> None:
        self.moments.size[0], self.status["updates"], self.status["closed"] = 0, 0, False
        self.status["number"] += 1

    def keep_step(self, step: Record) -> Record:
        if self.status["closed"]:
            self.reopen()
        moment = self.moments.add()
        moment["state"], moment["action"], moment["reward"] = step["state"], step["action"], step["reward"]
        self.status["closed"] = step["terminated"] or step["truncated"] or self.moments.size[0] >= LONGEST
        return moment

    def add_up_returns(self, gamma: float, tail: float) -> None:
        """`tail` is the estimate of what follows the last step."""
        self.status["tail"] = total = tail
        for index in range(self.moments.size[0] - 1, -1, -1):
            moment = self.moments.records[index]
            total = moment["reward"] + gamma * total
            # Numbers near underflow are very slow to compute with.
            moment["return"] = total = 0.0 if abs(total) < 1e-290 else total

    def return_after(self, index: int) -> float:
        last = index + 1 == self.moments.size[0]
        total: float = self.status["tail"] if last else self.moments.records[index + 1]["return"]
        return total

    def kept_steps(self) -> Records:
        return self.moments.records[: self.moments.size[0]]

    def waiting_lines(self) -> list[str]:
        return ["no update until the episode ends", f"{counted(len(self.kept_steps()), 'step')} kept so far"]

    def ending_line(self) -> str:
        steps, updates = counted(len(self.kept_steps()), "step"), counted(self.status["updates"], "update")
        return f"G flows back over {steps}: {updates}"

    def tail_lines(self, step: Record) -> list[str]:
        return (
            []
            if step["terminated"]
            else [f"cut short: G ends with the estimate {number(self.status['tail'])}"]
        )

    def overlay(self, step: Record) -> Overlay | None:
        moments = self.kept_steps()[-_MOST_DRAWN:]
        if not self.status["closed"]:
            return Overlay("waiting for the return", dict.fromkeys(moments["state"].tolist(), 0.3))
        sizes = abs(moments["return"])
        return strongest("size of the return G", moments["state"], sizes / (sizes.max() or 1.0))


def return_line(update: Record) -> str:
    sum_ = f"{given(update['reward'])} + {given(update['discount'])} × {number(update['bootstrap'])}"
    return f"G      = {sum_} = {number(update['target'])}"


def episode_for(setup: Setup) -> Episode:
    moments = setup.memory.stack("episode", _MOMENT, min(setup.world.step_limit, LONGEST))
    return Episode(moments, setup.memory.record("episode status", _STATUS))
