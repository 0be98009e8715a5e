"""What is found out about a script. docs/watch.md lists the codes."""

from dataclasses import dataclass
from typing import NamedTuple

from rltui.watch.source import Place

TITLES = {
    "q-learning": "Q-learning",
    "sarsa": "Sarsa",
    "expected-sarsa": "Expected Sarsa",
    "double-q": "Double Q-learning",
    "monte-carlo": "Monte Carlo",
}


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str  # "bug", or "note" for what does no harm in this run.
    step: int  # The first that shows it, counted from 1.
    file: str
    line: int
    message: str  # What happens, the numbers, and the cure.


class Paragraph(NamedTuple):
    text: str
    role: str = "plain"  # The name of a style of the palette.
    indent: int = 0


def finding(code: str, harms: bool, index: int, place: Place, *sentences: str) -> Finding:
    """`index` counts steps from 0."""
    return Finding(
        code, "bug" if harms else "note", int(index) + 1, *place, " ".join(filter(None, sentences))
    )


def figure(value: float) -> str:
    return f"{value + 0.0:.4g}"
