"""A practice question, whose answer is checked against the run and against known mistakes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from rltui.algorithms.parts.explanation import Explanation
from rltui.explain.practice.mistakes import Mistakes
from rltui.formatting import number
from rltui.settings.arithmetic import evaluate

_PLAIN_NUMBER = re.compile(r"[-−+]?\d*\.?(\d*)")


class Feedback(NamedTuple):
    right: bool
    text: str


@dataclass(frozen=True)
class Question:
    step: int  # The step that makes the update.
    givens: list[str]
    answers: Mapping[str, float]  # By what they are called. Any one of them will do.
    mistakes: Mistakes
    tolerance: float  # For the rounding of the givens.
    working: Explanation

    @property
    def prompt(self) -> str:
        return f"What is {', or '.join(self.answers)}?"

    def check(self, typed: str) -> Feedback:
        """`typed` is a number, or arithmetic."""
        value = evaluate(typed)
        if plain := _PLAIN_NUMBER.fullmatch(typed.strip()):
            return self._judge(value, decimals=len(plain[1]))
        right, text = self._judge(value, decimals=2)
        return Feedback(right, f"That comes to {number(value)}. {text}")

    def _judge(self, value: float, decimals: int) -> Feedback:
        """An answer may be rounded to two decimals, unless a mistake gives it exactly."""
        rounding = 0.5 * 10.0 ** -max(decimals, 2) if value else 0.0
        for tolerance in (self.tolerance, self.tolerance + rounding):
            if right := [name for name, answer in self.answers.items() if abs(value - answer) <= tolerance]:
                return Feedback(True, f"Right: that is {right[0]}.")
            found = list(
                dict.fromkeys(text for wrong, text in self.mistakes if abs(value - wrong) <= tolerance)
            )
            if found:
                return Feedback(False, f"No. That is what you get if you {', or if you '.join(found[:2])}.")
        return Feedback(False, "No. Compare your working with this.")


def tolerance_for(*values: float) -> float:
    """Numbers are shown with three decimals, or three figures if they are small."""
    return min(0.0011, 0.011 * max(map(abs, values)))
