"""Value functions as tables. Each records its updates, for the explanations."""

import numpy as np

from rltui.algorithms.parts.equations import change_lines, target_equation
from rltui.algorithms.parts.estimate import Estimate, Overlay, greedy_estimate
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import Transition, Update
from rltui.algorithms.parts.setup import Setup
from rltui.algorithms.parts.state import Ring
from rltui.algorithms.parts.step_size import StepSize, make_step_size
from rltui.algorithms.parts.traces import Traces
from rltui.algorithms.parts.updates import NextAction, NextValue, StateValue
from rltui.arrays import Bools, Floats, Ints, Records, unsigned, within
from rltui.formatting import number
from rltui.jit import compiled, inline

ALL = slice(None)  # Every state.


@compiled
class Row:
    """One state's action values. Compiled code cannot return a slice of an array, but it can return this."""

    q: Floats
    state: int
    size: int  # The number of actions on offer.

    def at(self, action: int) -> float:
        value: float = self.q[self.state, unsigned(action)]
        return value

    def max(self) -> float:
        best = self.at(0)
        for action in range(1, self.size):
            best = max(best, self.at(action))
        return best

    def mean(self) -> float:
        total = 0.0
        for action in range(self.size):
            total += self.at(action)
        return total / self.size

    def count_equal(self, value: float) -> int:
        count = 0
        for action in range(self.size):
            count += self.at(action) == value
        return count

    def sample(self, draw: float) -> int:
        """For a row of probabilities. Rounding never leads to an action that has none."""
        choice = 0
        for action in range(self.size):
            choice = action if (draw >= 0) & (self.at(action) > 0) else choice
            draw -= self.at(action)
        return choice

    def first_best(self) -> int:
        """The first of the best actions."""
        choice = 0
        for action in range(1, self.size):
            choice = action if self.at(action) > self.at(choice) else choice
        return choice

    def argmax(self, draw: float) -> int:
        """One of the best actions, each equally often for a `draw` uniform in [0, 1)."""
        best = self.at(0)
        choice = 0
        tied = False
        for action in range(1, self.size):
            value = self.at(action)
            tied |= value == best
            choice = action if value > best else choice
            best = max(best, value)
        if tied:
            count = self.count_equal(best)
            if count == self.size:  # As in every state that nothing has been learned about.
                return int(draw * self.size)
            skip = int(draw * count)
            choice = 0
            for action in range(self.size - 1):  # With no early exit, which the processor cannot predict.
                skip -= self.at(action) == best
                choice += skip >= 0
        return choice


@compiled
class ActionValues:
    """Q(s, a), as a table."""

    table: Floats
    n_actions: Ints
    step_size: StepSize
    updates: Ring  # Of `Update`.

    symbol = "Q"

    def by_action(self) -> bool:
        return True

    def column(self, action: int) -> int:
        return action if self.by_action() else 0

    def row(self, state: int) -> Row:
        return Row(self.table, state, self.n_actions[state])

    def value(self, state: int, action: int) -> float:
        value: float = self.table[state, unsigned(self.column(action))]
        return value

    def max(self, state: int) -> float:
        return self.row(state).max()

    def td_error(self, state: int, action: int, reward: float, discount: float, next_value: float) -> float:
        """δ = reward + discount × next_value - Q(state, action). It begins the record of an update."""
        return set_target(
            self.updates.add(), state, action, reward, discount, next_value, self.value(state, action)
        )

    def update(self, state: int, action: int, delta: float, visits: float = 1.0) -> None:
        """Q(state, action) += α·δ, after `td_error`. `visits` is its weight in a sample average."""
        alpha, momentum = self.add(state, self.column(action), delta, visits)
        update = self.updates.last()
        new = self.value(state, action)
        update.alpha = alpha
        update.momentum = momentum
        update.new = new

    def td_update(self, state: int, action: int, reward: float, discount: float, next_value: float) -> float:
        """`td_error`, then `update`. Returns δ."""
        delta = self.td_error(state, action, reward, discount, next_value)
        self.update(state, action, delta)
        return delta

    def add(self, state: int, column: int, error: float, visits: float) -> tuple[float, float]:
        """Add α × `error` to one entry, without a record. Returns α and Adam's momentum."""
        alpha, momentum = self.step_size.step_size(state, column, error, visits)
        self.table[state, unsigned(column)] += alpha * (error + momentum if momentum else error)
        return alpha, momentum

    def add_along(self, traces: Traces, delta: float) -> None:
        """Q += α·δ·e, after `td_error`."""
        last = traces.active.size[0] - 1
        decay = traces.pending_decay()
        for slot in range(last):
            entry = traces.active.records[unsigned(slot)]
            entry.trace = trace = entry.trace * decay
            self.add(entry.state, entry.column, trace * delta, 0.0)
        visited = traces.active.records[last]
        self.update(visited.state, visited.column, visited.trace * delta)

    def rows(self, states: Ints | slice) -> Floats:
        """The values of these states, with a column for each action."""
        return self.table[states]

    def weights(self) -> Floats | None:
        return None

    def estimate(self, states: Ints | slice = ALL) -> Estimate:
        return greedy_estimate(self.rows(states), self.n_actions[states], weights=self.weights_for(states))

    def weights_for(self, states: Ints | slice) -> Floats | None:
        """Only an estimate of all the states has the weights, as copying them is slow."""
        return self.weights() if states is ALL else None

    def generalises(self) -> bool:
        """Whether an update of one state changes the values of others."""
        return False

    def same_features(self, state: int) -> Bools | None:
        return None

    def live_table(self) -> Floats | None:
        """The array that holds each state's values, if there is one."""
        return None if self.generalises() else self.table

    def shape(self) -> tuple[int, int]:
        """The numbers of states, and of values for each."""
        return len(self.n_actions), self.table.shape[1]

    def spread(self, state: int, traces: Traces | None = None) -> Overlay | None:
        """How much an update of this state, or along these traces, moves each state, if it `generalises`."""
        return None

    def has_entries(self, records: Records) -> bool:
        columns = records["action"] * self.by_action()
        return within(records["state"], len(self.n_actions)) and within(columns, self.table.shape[1])

    def entry_label(self, names: Names, state: int, action: int) -> str:
        return names.entry(state, action) if self.by_action() else names.state_name(state)

    def next_symbol(self, t: Transition, names: Names) -> str:
        """The value of the next state and action, by name."""
        if not self.by_action():
            return "V(s′)"
        return "" if t.terminated else f"Q(s′,{names.action_names(t.next_state)[t.next_action]})"

    def on_policy_next_value(self, t: Transition) -> NextValue:
        """The same value, as a record."""
        return NextAction(int(t.next_action)) if self.by_action() else StateValue()

    def td_lines(self, t: Transition, next_symbol: str, ago: int = 0) -> Explanation:
        """The latest update, or the one `ago` before it, written out."""
        update = self.updates.latest(ago + 1)[0]
        return [target_equation(update, next_symbol, t), *self.change_lines(update)]

    def change_lines(self, update: Update, trace: float = 1.0, along: str = "x") -> Explanation:
        """δ, the new value, and any weights behind it. `along` is the direction in which those moved."""
        return change_lines(update, self.symbol, trace)

    def weight_lines(self, state: int, action: int) -> list[str]:
        """A value's active features and their weights, if it `generalises`."""
        return []

    def brief_lines(self, updates: Records, names: Names) -> list[str]:
        return [
            f"{self.entry_label(names, update.state, update.action)}: "
            f"{number(update.old)} → {number(update.new)}, target {number(update.target)}"
            for update in updates
        ]


@compiled
class StateValues(ActionValues):
    """V(s) of a policy: a table with one column, which every action shares."""

    policy: Floats

    symbol = "V"

    def by_action(self) -> bool:
        return False

    def estimate(self, states: Ints | slice = ALL) -> Estimate:
        return Estimate(
            self.rows(states)[:, 0].copy(), self.policy[states].copy(), weights=self.weights_for(states)
        )


@inline
def set_target(
    update: Update, state: int, action: int, reward: float, discount: float, next_value: float, old: float
) -> float:
    """Fill in the first half of an update's record. Returns δ."""
    target = reward + discount * next_value
    update.state = state
    update.action = action
    update.reward = reward
    update.discount = discount
    update.bootstrap = next_value
    update.target = target
    update.old = old
    return target - old


def make_values(setup: Setup, step_size: StepSize | None = None) -> ActionValues:
    """V for an algorithm that has the `policy` setting, and otherwise Q."""
    if setup.policy is not None:
        return make_state_values(setup, setup.policy, step_size)
    initial = setup.settings["initial_value"]
    return make_action_values(setup, "q", setup.observer.n_actions, initial, step_size)


def make_action_values(
    setup: Setup, name: str, n_actions: Ints, initial: float, step_size: StepSize | None = None
) -> ActionValues:
    table = setup.state.array(name, (len(n_actions), setup.env.max_actions()), fill=initial)
    return ActionValues(
        table=table,
        n_actions=n_actions,
        step_size=step_size or make_step_size(setup, name, table.shape),
        updates=setup.state.ring("updates", Update.DTYPE),
    )


def make_state_values(setup: Setup, policy: Floats, step_size: StepSize | None) -> StateValues:
    table = setup.state.array("v", (len(policy), 1), fill=setup.settings.get("initial_value", 0.0))
    return StateValues(
        table=table,
        n_actions=np.ones(len(table), np.int32),
        step_size=step_size or make_step_size(setup, "v", table.shape),
        updates=setup.state.ring("updates", Update.DTYPE),
        policy=policy,
    )
