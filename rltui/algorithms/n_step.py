"""n-step TD and n-step Sarsa: each update waits for n rewards."""

from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.memory import Ring
from rltui.algorithms.one_step import Sarsa
from rltui.algorithms.wording import MOST_LINES, Names, change_lines, counted, given, number, some
from rltui.arrays import Record, Rng, within
from rltui.jit import compiled

_WAITING = np.dtype([("state", "u4"), ("action", "i4"), ("reward", "f8")])
_WINDOW = np.dtype([("waiting", "i8"), ("updated", "i8")])  # Counts of steps; `updated` by the latest one.


@compiled
class NStep(Sarsa):
    n: int
    steps: Ring  # Longer than any n, so that n can change within an episode.
    window: Record

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        memory = setup.memory
        return setup.settings["n"], memory.ring("window steps", _WAITING), memory.record("window", _WINDOW)

    def begin(self) -> None:
        self.window["waiting"] = 0

    def learn(self, step: Record, rng: Rng) -> float:
        entry, window = self.steps.add(), self.window
        entry["state"], entry["action"], entry["reward"] = step["state"], step["action"], step["reward"]
        waiting = window["waiting"] + 1
        kept = 0 if step["terminated"] or step["truncated"] else min(waiting, self.n - 1)
        window["waiting"], window["updated"] = kept, waiting - kept
        first_error = 0.0
        for length in range(waiting, kept, -1):
            error = self.update_from(length, step)
            first_error = error if length == waiting else first_error
        return first_error

    def update_from(self, length: int, step: Record) -> float:
        """Update the step that is `length` rewards back."""
        records, end = self.steps.records, self.steps.written[0]
        mask, rewards, discount = len(records) - 1, 0.0, 1.0
        for index in range(end - length, end):
            rewards += discount * records[index & mask]["reward"]
            discount *= self.gamma
        oldest = records[(end - length) & mask]
        bootstrap = 0.0 if step["terminated"] else self.bootstrap(step)
        return self.table.nudge(oldest["state"], oldest["action"], rewards, discount, bootstrap)

    def intact(self) -> bool:
        records = self.steps.records
        return self.table.has_entries(records) and within(self.window["waiting"], len(records))

    def explain(self, step: Record, names: Names) -> list[str]:
        waiting, updated = self.window.item()
        length = waiting + updated
        rewards = "rewards: " + some([given(reward) for reward in self.steps.latest(length)["reward"]], ", ")
        if not updated:
            return [f"no update yet: the window holds {counted(length, 'step')}", rewards]
        updates = self.table.updates.latest(updated)
        update = updates[0]
        target = [f"target = Σ γ^k·r = {number(update['target'])}, up to the end"]
        if not step["terminated"]:
            sum_ = f"{number(update['reward'])} + {given(update['discount'])} × {number(update['bootstrap'])}"
            symbol = self.bootstrap_symbol(step, names)
            target = [
                f"target = Σ γ^k·r + γ^{length}·{symbol}",
                f"       = {sum_} = {number(update['target'])}",
            ]
        label = self.table.entry_label(names, update["state"], update["action"])
        lines = [f"update {label} from {counted(length, 'reward')}", *target]
        lines += change_lines(update, self.table.symbol)
        if updated > 1:
            lines += [f"and {updated - 1} more that had waited"]
        return [*lines, *self.table.brief_lines(updates[1:][-MOST_LINES:], names), rewards]

    def overlay(self, step: Record) -> Overlay | None:
        waiting, updated = self.window.item()
        states = self.steps.latest(waiting + updated)["state"].tolist()
        strengths = dict.fromkeys(states, 0.5) | dict.fromkeys(states[:updated], 1.0)
        return Overlay("the n-step window", strengths)
