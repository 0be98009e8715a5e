"""Prioritized sweeping: planning backwards from where the values have changed."""

from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.models.dyna import Remembering
from rltui.algorithms.models.planning_learner import OUTCOME, PlanningLearner, by_entry
from rltui.algorithms.models.queue import Queue, queue_in
from rltui.algorithms.records import UPDATE
from rltui.algorithms.wording import Names, change_lines, number, target_lines
from rltui.arrays import Ints, Record, Rng, unsigned, within
from rltui.errors import RltuiError
from rltui.jit import compiled


@compiled
class PrioritizedSweeping(Remembering):
    min_priority: float
    queue: Queue  # Of entries, each `state * width + action`.
    # A ring for each state, of the entries that lead to it: each node's next and previous.
    # The nodes are the entries, then one for each state.
    links: Ints
    surprise: Record  # The real step's update, which is queued and not made.

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        if setup.settings["planning_steps"] == 0:
            raise RltuiError(
                "prioritized sweeping learns only by planning: planning-steps must be at least 1"
            )
        memory, model = setup.memory, by_entry(setup, "model", OUTCOME)
        nodes = model.size + len(model)
        links = memory.keep("links", lambda: np.arange(nodes, dtype=np.uint32).repeat(2).reshape(-1, 2))
        own = (
            setup.settings["min_priority"],
            queue_in(memory, model.size),
            links,
            memory.record("surprise", UPDATE),
        )
        return *PlanningLearner._own_fields(setup), model, setup.clock, *own

    def learn(self, step: Record, rng: Rng) -> float:
        state, action, surprise, width = step["state"], step["action"], self.surprise, self.model.shape[1]
        self.remember_outcome(step)
        self.relink(state * width + action, self.model.size + step["after"])
        surprise["reward"], surprise["discount"] = step["reward"], self.gamma
        surprise["bootstrap"], surprise["old"] = self.best_after(step), self.table.value_of(state, action)
        surprise["target"] = step["reward"] + self.gamma * surprise["bootstrap"]
        error: float = surprise["target"] - surprise["old"]
        self.consider(state * width + action, error)
        planned = 0
        while planned < self.planning_steps and self.queue.heap[0] > 0:
            self.sweep_back(self.queue.take_first())
            planned += 1
        self.planned[0] = planned
        return error

    def relink(self, entry: int, head: int) -> None:
        links = self.links
        following, previous = links[entry, 0], links[entry, 1]
        links[previous, 0], links[following, 1] = following, previous
        following = links[head, 0]
        links[entry, 0], links[entry, 1], links[head, 0], links[following, 1] = following, head, entry, entry

    def consider(self, entry: int, error: float) -> None:
        if abs(error) > self.min_priority:
            self.queue.offer(entry, abs(error))

    def sweep_back(self, entry: int) -> None:
        state, action = self.split_entry(entry)
        outcome = self.model[state, action]
        self.table.nudge(state, action, outcome["reward"], self.gamma, self.best_after(outcome))
        best, head = self.table.row(state).highest(), self.model.size + state
        node = self.links[head, 0]
        while node != head:
            before, action = self.split_entry(node)
            outcome = self.model[before, action]
            target = outcome["reward"] + (0.0 if outcome["terminated"] else self.gamma * best)
            self.consider(node, target - self.table.value_of(before, action))
            node = self.links[node, 0]

    def split_entry(self, entry: int) -> tuple[int, int]:
        # Unsigned division is the quickest.
        state = unsigned(unsigned(entry) // unsigned(self.model.shape[1]))
        return state, entry - state * self.model.shape[1]

    def intact(self) -> bool:
        model, nodes = self.model.ravel(), np.arange(len(self.links))
        following, previous = self.links.T
        heads = nodes.copy()
        heads[: len(model)] = np.where(model["tried"], len(model) + model["after"], nodes[: len(model)])
        rings = within(following, len(nodes)) and np.array_equal(previous[following], nodes)
        apart = rings and np.array_equal(heads[following], heads)
        return apart and self.queue.intact() and Remembering.intact(self)

    def explain(self, step: Record, names: Names) -> list[str]:
        surprise = self.surprise
        priority = f"priority |δ| = {number(abs(surprise['target'] - surprise['old']))}"
        return [
            *target_lines(surprise, "max Q(s′,·)", step),
            change_lines(surprise)[0],
            f"{priority}; {self.queue.heap[0]:,} still queued",
            *(self._planning_lines(names) or ["nothing to plan"]),
        ]
