"""One-step TD. The methods differ only in the value that their target leans on."""

from typing import Any

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.exploration import Explorer, explorer_among
from rltui.algorithms.schedules import Schedule
from rltui.algorithms.step_sizes import Scheduled
from rltui.algorithms.table import Table, action_table, table_for
from rltui.algorithms.tabular import Tabular
from rltui.algorithms.wording import Names, by_action_line, change_lines, number, target_lines
from rltui.arrays import Ints, Record, Rng
from rltui.jit import compiled


@compiled
class QLearning(Tabular):
    def learn(self, step: Record, rng: Rng) -> float:
        return self.learn_directly(step)

    def learn_directly(self, step: Record) -> float:
        bootstrap = 0.0 if step["terminated"] else self.bootstrap(step)
        return self.table.nudge(step["state"], step["action"], step["reward"], self.gamma, bootstrap)

    def bootstrap(self, step: Record) -> float:
        return self.table.row(step["after"]).highest()

    def bootstrap_symbol(self, step: Record, names: Names) -> str:
        return "max Q(s′,·)"

    def explain(self, step: Record, names: Names) -> list[str]:
        return self._update_lines(self.table.updates.latest(1)[0], step, names)

    def _update_lines(self, update: Record, step: Record, names: Names, trace: float = 1.0) -> list[str]:
        target = target_lines(update, self.bootstrap_symbol(step, names), step)
        return target + change_lines(update, self.table.symbol, trace)


@compiled
class Sarsa(QLearning):
    """With state values, TD(0)."""

    def commits(self) -> bool:
        return self.table.by_action()

    def bootstrap(self, step: Record) -> float:
        return self.table.value_of(step["after"], step["next_action"])

    def bootstrap_symbol(self, step: Record, names: Names) -> str:
        return self.table.next_symbol(step, names)


@compiled
class ExpectedSarsa(QLearning):
    @classmethod
    def _explorer(cls, setup: Setup) -> Explorer:
        return explorer_among(setup, ("epsilon-greedy", "boltzmann", "ucb"), "each action's probability")

    def bootstrap(self, step: Record) -> float:
        return self.explorer.expect(self.table.row(step["after"]), step["after"])

    def bootstrap_symbol(self, step: Record, names: Names) -> str:
        return "Σ π(a|s′)·Q(s′,a)"


@compiled
class DoubleQ(Tabular):
    """Its `table` is the mean of the two, which it acts on and shows."""

    pair: Table  # Both tables, a state's two rows together, so that the toss needs no branch.
    toss: Ints  # Which table the latest step updated, from 1, and the action that it found best.

    @classmethod
    def _table(cls, setup: Setup) -> Table:
        return table_for(setup, step_size=Scheduled(Schedule(0.0)))

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        choices = setup.senses.choices.repeat(2)
        pair = action_table(setup, "q pair", choices, setup.settings["initial_value"])
        return pair, setup.memory.array("toss", 2, int)

    def learn(self, step: Record, rng: Rng) -> float:
        pair, state, action, after = self.pair, step["state"], step["action"], step["after"]
        draw = 2 * rng.random()
        learner = int(draw)
        best = pair.row(2 * after + learner).pick_greedy(draw - learner)
        self.toss[0], self.toss[1] = 1 + learner, best
        bootstrap = 0.0 if step["terminated"] else pair.value_of(2 * after + 1 - learner, best)
        error = pair.nudge(2 * state + learner, action, step["reward"], self.gamma, bootstrap)
        self.table.q[state, action] = (pair.q[2 * state, action] + pair.q[2 * state + 1, action]) / 2
        return error

    def explain(self, step: Record, names: Names) -> list[str]:
        (update,), (learner, best) = self.table.updates.latest(1), self.toss
        action = "" if step["terminated"] else names.action_names(step["after"])[best]
        return [
            *target_lines(update, f"Q{3 - learner}(s′,{action}), Q{learner}'s best", step),
            *change_lines(update, f"Q{learner}"),
            f"Q      = mean of Q1 and Q2 = {number(self.table.value_of(step['state'], step['action']))}",
        ]

    def inspect(self, state: int, names: Names) -> list[str]:
        own = [
            by_action_line(f"Q{i + 1}", names, state, map(number, self.pair.q[2 * state + i])) for i in (0, 1)
        ]
        return own + Tabular.inspect(self, state, names)
