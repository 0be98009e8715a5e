"""Certainty equivalence: estimate the MDP from counts, and run value iteration on the estimate."""

from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.memory import Stack
from rltui.algorithms.models.planning_learner import PlanningLearner, by_entry
from rltui.algorithms.schedules import Schedule
from rltui.algorithms.step_sizes import Scheduled
from rltui.algorithms.table import Table, table_for
from rltui.algorithms.wording import Names, counted, given, number, some
from rltui.arrays import Ints, Record, Records, Rng, within
from rltui.jit import compiled

# An action's outcomes are a linked list. Links count from 1, and 0 is the end.
_TALLY = [("tries", "i8"), ("rewards", "f8"), ("link", "i8")]
_BRANCH = np.dtype([("count", "i8"), ("link", "i8"), ("after", "u4"), ("terminated", "?")], align=True)
_ENTRY = np.dtype([("state", "u4"), ("action", "i4")])


@compiled
class ModelBased(PlanningLearner):
    tallies: Records
    branches: Stack
    tried: Stack
    cursor: Ints  # One number. Planning goes round the tried actions, newest first.

    @classmethod
    def _table(cls, setup: Setup) -> Table:
        return table_for(setup, step_size=Scheduled(Schedule(1.0)))

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        memory, tallies = setup.memory, by_entry(setup, "tallies", _TALLY)
        branches = memory.stack("branches", _BRANCH, 2 * tallies.size * len(tallies))
        own = branches, memory.stack("tried", _ENTRY, tallies.size), memory.array("cursor", 1, np.int64)
        return *PlanningLearner._own_fields(setup), tallies, *own

    def learn(self, step: Record, rng: Rng) -> float:
        self.tally_step(step)
        error = self.back_up_entry(step["state"], step["action"])
        cursor = self.cursor[0]
        for _ in range(self.planning_steps):
            cursor = (cursor if cursor else self.tried.size[0]) - 1
            self.back_up_entry(self.tried.records[cursor]["state"], self.tried.records[cursor]["action"])
        self.cursor[0], self.planned[0] = cursor, self.planning_steps
        return error

    def tally_step(self, step: Record) -> None:
        tally = self.tallies[step["state"], step["action"]]
        if tally["tries"] == 0:
            entry = self.tried.add()
            entry["state"], entry["action"] = step["state"], step["action"]
        tally["tries"] += 1
        tally["rewards"] += step["reward"]
        link = tally["link"]
        while link:
            branch = self.branches.records[link - 1]
            if branch["after"] == step["after"] and branch["terminated"] == step["terminated"]:
                branch["count"] += 1
                return
            link = branch["link"]
        branch = self.branches.add()
        branch["after"], branch["terminated"], branch["count"] = step["after"], step["terminated"], 1
        branch["link"], tally["link"] = tally["link"], self.branches.size[0]

    def back_up_entry(self, state: int, action: int) -> float:
        tally, total = self.tallies[state, action], 0.0
        link = tally["link"]
        while link:
            branch = self.branches.records[link - 1]
            total += branch["count"] * self.best_after(branch)
            link = branch["link"]
        return self.table.nudge(
            state, action, tally["rewards"] / tally["tries"], self.gamma, total / tally["tries"]
        )

    def intact(self) -> bool:
        branches, tried = (stack.records[: stack.size[0]] for stack in (self.branches, self.tried))
        return (
            self.table.has_entries(tried)
            and len(tried) == np.count_nonzero(self.tallies["tries"])
            and within(self.cursor, len(tried) + 1)
            and within(self.tallies["link"], len(branches) + 1)
            and within(branches["link"], np.arange(1, len(branches) + 1))
            and within(branches["after"], len(self.tallies))
        )

    def explain(self, step: Record, names: Names) -> list[str]:
        update = self._real_update()
        sum_ = f"{given(update['reward'])} + {given(update['discount'])} × {number(update['bootstrap'])}"
        return [
            f"model: {self._estimate_of(step['state'], step['action'], names)}",
            "Q      ← mean r + γ·Σ p(s′)·max Q(s′,·)",
            f"       = {sum_} = {number(update['new'])}",
            f"δ      = {number(update['target'] - update['old'], '+')}, from {number(update['old'])}",
            *self._planning_lines(names),
        ]

    def inspect(self, state: int, names: Names) -> list[str]:
        own = [
            f"model: {name} {self._estimate_of(state, action, names)}"
            for action, name in enumerate(names.action_names(state))
            if self.tallies[state, action]["tries"]
        ]
        return own + PlanningLearner.inspect(self, state, names)

    def _estimate_of(self, state: int, action: int, names: Names) -> str:
        tries, _, link = self.tallies[state, action].item()
        shares = []
        while link:
            count, link, after, _ = self.branches.records[link - 1].item()
            shares.append(f"{names.state_name(after)} {count / tries:.0%}")
        return f"{some(shares[::-1], ', ')} of {counted(tries, 'step')}"
