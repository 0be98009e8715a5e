"""Plain accounts of why a run is stuck, each with what to try."""

from dataclasses import dataclass

from rltui.algorithms.estimate import Estimate
from rltui.runs.engine import Engine


@dataclass(frozen=True)
class Diagnosis:
    problem: str
    advice: str


def diagnose(engine: Engine, estimate: Estimate) -> list[Diagnosis]:
    """The gravest first."""
    if (
        engine.episodes >= 3
        and engine.clock["terminations"] == 0
        and engine.mdp.terminal[engine.mdp.successor].any()
    ):
        return [Diagnosis("Every episode has been cut short.", "Raise max-steps, or explore more.")]
    return []
