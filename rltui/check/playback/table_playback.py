"""Playing back a script that learns a table."""

from typing import Self

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, greedy_estimate
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import EXPLORING, GREEDY, SAMPLED, Transition, Update
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.updates import (
    BestAction,
    NextAction,
    NextValue,
    UpdateRecord,
    ValueUpdates,
    updates_between,
)
from rltui.arrays import Floats, Rng
from rltui.check.playback.explain import explain_step, fill_update
from rltui.check.playback.steps import Reach, StepPlayback
from rltui.check.playback.trajectory import Trajectory


class TablePlayback(StepPlayback):
    """It makes the script's writes to a table of its own."""

    def __init__(self, trajectory: Trajectory, reach: Reach, setup: Setup) -> None:
        super().__init__(trajectory, reach, setup)
        state = setup.state
        self._n_actions = setup.env.n_actions
        size, width = self._trajectory.initial.shape[1:]
        self._layers = state.array("tables", (2, size, width))
        self._table = state.array("q", (size, width))  # Their mean, for Double Q-learning.
        self._known = state.array("known", 1, np.int64)
        self._updates = state.ring("updates", Update.DTYPE)
        self._is_single_step = False
        self._add_new_states()

    def _add_new_states(self) -> None:
        """States that have newly appeared start from the values that the script gave them."""
        trajectory = self._trajectory
        new = slice(int(self._known[0]), trajectory.known)
        self._layers[:, new] = trajectory.initial[:, new]
        self._table[new] = trajectory.initial[:, new].mean(axis=0)
        self._known[0] = max(self._known[0], trajectory.known)
        self._stand_before(int(self._clock.steps))

    def available(self, count: int) -> int:
        available = super().available(count)
        self._add_new_states()
        # Following a value back replays one step and reads its update. Filling that in is slow.
        self._is_single_step = count == 1
        return available

    def step(self, t: Transition, rng: Rng) -> None:
        super().step(t, rng)
        trajectory = self._trajectory
        step = int(self._clock.steps)
        checks = trajectory.report.checks
        state = int(t.env_state)
        action = int(t.action)
        if trajectory.updated_state[step] >= 0:  # The state that the script believes it is in.
            t.state = trajectory.updated_state[step]
        row = self._table[state].tolist()
        t.reason = SAMPLED if checks is None else GREEDY if row[action] == max(row) else EXPLORING
        for at in range(trajectory.first_write[step], trajectory.first_write[step + 1]):
            entry = (trajectory.write_state[at], trajectory.write_action[at])
            value = trajectory.write_value[at]
            if len(trajectory.initial) == 2:
                self._layers[trajectory.write_layer[at]][entry] = value
                value = (self._layers[0][entry] + self._layers[1][entry]) / 2
            self._table[entry] = value
        if self._is_single_step and checks and trajectory.keeps_rule[step]:
            update = self._updates.add()
            fill_update(update, checks, trajectory.update_at[step])
            update.state = state
            update.action = action
            update.new = self._table[state, action]

    def estimate(self) -> Estimate:
        return greedy_estimate(self._table, self._n_actions)

    def value_table(self) -> Floats:
        return self._table

    policy_table = value_table

    def explain(self, t: Transition, names: Names) -> Explanation:
        return explain_step(self._trajectory, int(self._clock.steps) - 1, names)

    def latest_update(self, t: Transition, before: Self, names: Names) -> UpdateRecord:
        """Only an update that kept to the script's rule has a record."""
        return ValueUpdates(
            *updates_between(before._updates, self._updates),
            target_of=lambda update, index: self.target_of(t, update, index, before),
            symbol="Q",
            by_action=True,
            shares_weights=False,
        )

    def next_value_of(self, t: Transition, before: Self) -> NextValue | None:
        checks = self._trajectory.report.checks
        if not (checks and checks.rule):
            return None
        if checks.rule.algorithm == "sarsa":
            actions = self._trajectory.action
            return NextAction(int(actions[min(int(self._clock.steps), len(actions) - 1)]))
        return BestAction() if checks.rule.algorithm == "q-learning" else None
