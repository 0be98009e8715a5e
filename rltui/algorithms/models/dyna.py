"""Dyna: after each real step, Q-learning on steps replayed from a model."""

import math
from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.models.planning_learner import OUTCOME, PlanningLearner, by_entry
from rltui.algorithms.wording import Names, given, number
from rltui.arrays import Floats, Ints, Record, Records, Rng, within
from rltui.jit import compiled


@compiled
class Remembering(PlanningLearner):
    """Its model is the latest outcome of each action, which is right only where nothing is random."""

    model: Records
    clock: Record

    def remember_outcome(self, step: Record) -> None:
        outcome = self.model[step["state"], step["action"]]
        outcome["reward"], outcome["after"] = step["reward"], step["after"]
        outcome["terminated"], outcome["tried"] = step["terminated"], self.clock["steps"] + 1

    def intact(self) -> bool:
        return within(self.model["after"], len(self.model))

    def inspect(self, state: int, names: Names) -> list[str]:
        own = [
            f"model: {action} → {names.state_name(outcome['after'])}, reward {given(outcome['reward'])},"
            f" at step {outcome['tried']:,}"
            for action, outcome in zip(names.action_names(state), self.model[state], strict=False)
            if outcome["tried"]
        ]
        return own + PlanningLearner.inspect(self, state, names)


@compiled
class DynaQ(Remembering):
    seen: Ints  # How many states it has acted in, then those states.
    taken: Ints  # For each state, how many actions it has taken there, then those actions.

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        memory, states = setup.memory, len(setup.senses.choices)
        seen = memory.array("seen", states + 1, np.uint32)
        taken = memory.array("taken", (states, setup.mdp.width + 1), np.uint32)
        return (
            *PlanningLearner._own_fields(setup),
            by_entry(setup, "model", OUTCOME),
            setup.clock,
            seen,
            taken,
        )

    def learn(self, step: Record, rng: Rng) -> float:
        error, state = self.learn_directly(step), step["state"]
        if self.model[state, step["action"]]["tried"] == 0:
            if self.taken[state, 0] == 0:
                self.seen[0] += 1
                self.seen[self.seen[0]] = state
            self.taken[state, 0] += 1
            self.taken[state, self.taken[state, 0]] = step["action"]
        self.remember_outcome(step)
        for _ in range(self.planning_steps):
            # One draw serves twice: its whole part picks the state, and its fraction the action.
            draw = rng.random() * self.seen[0]
            self.rehearse(self.seen[1 + int(draw)], draw - int(draw))
        self.planned[0] = self.planning_steps
        return error

    def rehearse(self, state: int, draw: float) -> None:
        action = self.taken[state, 1 + int(draw * self.taken[state, 0])]
        outcome = self.model[state, action]
        self.table.nudge(state, action, outcome["reward"], self.gamma, self.best_after(outcome))

    def intact(self) -> bool:
        (states, width), counts = self.model.shape, np.count_nonzero(self.model["tried"], axis=1)
        agree = np.array_equal(self.taken[:, 0], counts) and self.seen[0] == np.count_nonzero(counts)
        inside = within(self.seen[1:], states) and within(self.taken[:, 1:], width)
        return agree and inside and Remembering.intact(self)

    def explain(self, step: Record, names: Names) -> list[str]:
        return self._update_lines(self._real_update(), step, names) + self._planning_lines(names)


@compiled
class DynaQPlus(DynaQ):
    kappa: float
    bonus: Floats  # Of the latest planned update: kappa, the steps waited, and the bonus.

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        return *DynaQ._own_fields(setup), setup.settings["kappa"], setup.memory.array("bonus", 3)

    def rehearse(self, state: int, draw: float) -> None:
        action = int(draw * self.table.choices[state])
        outcome = self.model[state, action]
        if outcome["tried"] == 0:
            outcome["after"] = state  # An untried action is taken to stay put, and to pay nothing.
        waited = self.clock["steps"] + 1 - outcome["tried"]
        bonus = self.kappa * math.sqrt(waited)
        self.bonus[0], self.bonus[1], self.bonus[2] = self.kappa, waited, bonus
        self.table.nudge(state, action, outcome["reward"] + bonus, self.gamma, self.best_after(outcome))

    def explain(self, step: Record, names: Names) -> list[str]:
        kappa, waited, bonus = self.bonus
        last = [f"the last one's bonus: κ√τ = {given(kappa)} × √{waited:.0f} = {number(bonus)}"]
        return DynaQ.explain(self, step, names) + (last if self.planned[0] else [])
