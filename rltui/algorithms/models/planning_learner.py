"""What the learners that plan between steps have in common."""

from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.one_step import QLearning
from rltui.algorithms.overlays import strongest
from rltui.algorithms.wording import MOST_LINES, Names, counted
from rltui.arrays import Ints, Record, Records
from rltui.jit import compiled

# The latest outcome of an action. `tried` is the number of that step, from 1, and 0 if there was none.
OUTCOME = [("reward", "f8"), ("tried", "i8"), ("after", "u4"), ("terminated", "?")]


@compiled
class PlanningLearner(QLearning):
    planning_steps: int
    planned: Ints  # One number: how many updates the latest step planned.

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        return setup.settings["planning_steps"], setup.memory.array("planned", 1, np.int64)

    def best_after(self, outcome: Record) -> float:
        return 0.0 if outcome["terminated"] else self.table.row(outcome["after"]).highest()

    def overlay(self, step: Record) -> Overlay | None:
        updates = self._planned()
        changes = abs(updates["new"] - updates["old"])
        strengths = 0.25 + 0.75 * changes / (changes.max(initial=0) or 1.0)
        return strongest("touched by planning", updates["state"], strengths)

    def _planned(self) -> Records:
        return self.table.updates.latest(int(self.planned[0]))

    def _real_update(self) -> Record:
        return self.table.updates.latest(int(self.planned[0]) + 1)[0]

    def _planning_lines(self, names: Names) -> list[str]:
        updates = self._planned()
        changed = updates[updates["new"] != updates["old"]]
        heading = f"planning: {counted(len(updates), 'update')}, {len(changed):,} changed a value"
        return [heading, *self.table.brief_lines(changed[-MOST_LINES:], names)] if len(updates) else []


def by_entry(setup: Setup, name: str, fields: list[tuple[str, str]]) -> Records:
    """A record for each state and action."""
    shape = len(setup.senses.choices), setup.mdp.width
    return setup.memory.array(name, shape, np.dtype(fields, align=True))
