"""A table of values that writes down each change made to it."""

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.memory import Ring
from rltui.algorithms.records import UPDATE
from rltui.algorithms.row import Row
from rltui.algorithms.step_sizes import StepSize, step_size_for
from rltui.arrays import Floats, Ints
from rltui.jit import compiled


@compiled
class Table:
    q: Floats
    choices: Ints
    step_size: StepSize
    updates: Ring

    def row(self, state: int) -> Row:
        return Row(self.q, state, self.choices[state])

    def nudge(self, state: int, action: int, reward: float, discount: float, bootstrap: float) -> float:
        """Move one entry toward `reward + discount × bootstrap`. Returns the error."""
        old: float = self.q[state, action]
        target = reward + discount * bootstrap
        alpha, momentum = self.step_size.stride(state, action, target - old, 1.0)
        new = old + alpha * (target - old + momentum if momentum else target - old)
        self.q[state, action] = new
        update = self.updates.add()
        update["state"], update["action"] = state, action
        update["reward"], update["discount"], update["bootstrap"] = reward, discount, bootstrap
        update["target"], update["old"], update["alpha"], update["new"] = target, old, alpha, new
        update["momentum"] = momentum
        return target - old


def table_for(setup: Setup) -> Table:
    choices = setup.senses.choices
    q = setup.memory.array("q", (len(choices), setup.mdp.width), fill=setup.settings["initial_value"])
    return Table(q, choices, step_size_for(setup, "q", q.shape), setup.memory.ring("updates", UPDATE))
