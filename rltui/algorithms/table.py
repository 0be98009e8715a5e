"""A table of values that writes down each change made to it."""

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Estimate, greedy_estimate
from rltui.algorithms.memory import Ring
from rltui.algorithms.records import UPDATE
from rltui.algorithms.row import Row
from rltui.algorithms.step_sizes import StepSize, step_size_for
from rltui.algorithms.wording import Names, entry_name, number
from rltui.arrays import Floats, Ints, Record, Records, within
from rltui.jit import compiled


@compiled
class Table:
    """Action values."""

    q: Floats
    choices: Ints
    step_size: StepSize
    updates: Ring

    symbol = "Q"

    def by_action(self) -> bool:
        return True

    def column(self, action: int) -> int:
        return action if self.by_action() else 0

    def row(self, state: int) -> Row:
        return Row(self.q, state, self.choices[state])

    def value_of(self, state: int, action: int) -> float:
        value: float = self.q[state, self.column(action)]
        return value

    def nudge(self, state: int, action: int, reward: float, discount: float, bootstrap: float) -> float:
        """Move one entry toward `reward + discount × bootstrap`. Returns the error."""
        return self.nudge_weighted(state, action, reward, discount, bootstrap, 1.0, 1.0)

    def nudge_weighted(
        self,
        state: int,
        action: int,
        reward: float,
        discount: float,
        bootstrap: float,
        trace: float,
        visits: float,
    ) -> float:
        old, target = self.value_of(state, action), reward + discount * bootstrap
        alpha, momentum = self.shift_entry(state, self.column(action), trace * (target - old), visits)
        update = self.updates.add()
        update["state"], update["action"] = state, action
        update["reward"], update["discount"], update["bootstrap"] = reward, discount, bootstrap
        update["target"], update["old"], update["new"] = target, old, self.value_of(state, action)
        update["alpha"], update["momentum"] = alpha, momentum
        return target - old

    def shift_entry(self, state: int, column: int, error: float, visits: float) -> tuple[float, float]:
        """One step along `error`, not written down. Returns alpha and momentum."""
        alpha, momentum = self.step_size.stride(state, column, error, visits)
        self.q[state, column] += alpha * (error + momentum if momentum else error)
        return alpha, momentum

    def estimate(self) -> Estimate:
        return greedy_estimate(self.q, self.choices)

    def has_entries(self, records: Records) -> bool:
        columns = records["action"] * self.by_action()
        return within(records["state"], len(self.q)) and within(columns, self.q.shape[1])

    def entry_label(self, names: Names, state: int, action: int) -> str:
        return entry_name(names, state, action) if self.by_action() else names.state_name(state)

    def next_symbol(self, step: Record, names: Names) -> str:
        """The value of what comes after `step`, by name."""
        if not self.by_action():
            return "V(s′)"
        return "" if step["terminated"] else f"Q(s′,{names.action_names(step['after'])[step['next_action']]})"

    def brief_lines(self, updates: Records, names: Names) -> list[str]:
        return [
            f"{self.entry_label(names, update['state'], update['action'])}: "
            f"{number(update['old'])} → {number(update['new'])}, target {number(update['target'])}"
            for update in updates
        ]


@compiled
class StateTable(Table):
    """The state values of a policy, in one column."""

    policy: Floats

    symbol = "V"

    def by_action(self) -> bool:
        return False

    def estimate(self) -> Estimate:
        return Estimate(self.q[:, 0].copy(), self.policy.copy())


def table_for(setup: Setup, step_size: StepSize | None = None) -> Table:
    """State values for an algorithm that has the `policy` setting, and otherwise action values."""
    if setup.policy is not None:
        return state_table(setup, setup.policy, step_size)
    return action_table(setup, "q", setup.senses.choices, setup.settings["initial_value"], step_size)


def action_table(
    setup: Setup, name: str, choices: Ints, initial: float, step_size: StepSize | None = None
) -> Table:
    q = setup.memory.array(name, (len(choices), setup.mdp.width), fill=initial)
    return Table(q, choices, step_size or step_size_for(setup, name, q.shape), _updates(setup))


def state_table(setup: Setup, policy: Floats, step_size: StepSize | None) -> StateTable:
    v = setup.memory.array("v", (len(policy), 1), fill=setup.settings["initial_value"])
    ones = np.ones(len(v), np.int32)
    return StateTable(v, ones, step_size or step_size_for(setup, "v", v.shape), _updates(setup), policy)


def _updates(setup: Setup) -> Ring:
    return setup.memory.ring("updates", UPDATE)
