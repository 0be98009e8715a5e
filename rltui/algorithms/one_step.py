"""One-step TD control. The methods differ only in the value that their target leans on."""

from rltui.algorithms.algorithm import Algorithm, Setup
from rltui.algorithms.estimate import Estimate, greedy_estimate
from rltui.algorithms.exploration import EXPLORATION_SETTINGS, Explorer, explorer_for
from rltui.algorithms.method import Learner
from rltui.algorithms.step_sizes import STEP_SIZE_SETTINGS
from rltui.algorithms.table import Table, table_for
from rltui.algorithms.wording import Names, change_lines, target_lines
from rltui.arrays import Record, Rng
from rltui.jit import compiled


@compiled
class QLearning(Learner):
    table: Table
    explorer: Explorer
    gamma: float

    @classmethod
    def build(cls, setup: Setup) -> Learner:
        return cls(table_for(setup), explorer_for(setup), setup.world.gamma)

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return self.explorer.choose(self.table.row(state), state, rng)

    def learn(self, step: Record, rng: Rng) -> float:
        bootstrap = 0.0 if step["terminated"] else self.bootstrap(step)
        return self.table.nudge(step["state"], step["action"], step["reward"], self.gamma, bootstrap)

    def bootstrap(self, step: Record) -> float:
        return self.table.row(step["after"]).highest()

    def bootstrap_symbol(self, step: Record, names: Names) -> str:
        return "max Q(s′,·)"

    def estimate(self) -> Estimate:
        return greedy_estimate(self.table.q, self.table.choices)

    def explain(self, step: Record, names: Names) -> list[str]:
        (update,) = self.table.updates.latest(1)
        return target_lines(update, self.bootstrap_symbol(step, names), step) + change_lines(update)


@compiled
class Sarsa(QLearning):
    def commits(self) -> bool:
        return True

    def bootstrap(self, step: Record) -> float:
        return float(self.table.q[step["after"], step["next_action"]])

    def bootstrap_symbol(self, step: Record, names: Names) -> str:
        return "" if step["terminated"] else f"Q(s′,{names.action_names(step['after'])[step['next_action']]})"


@compiled
class ExpectedSarsa(QLearning):
    def bootstrap(self, step: Record) -> float:
        return self.explorer.expect(self.table.row(step["after"]), step["after"])

    def bootstrap_symbol(self, step: Record, names: Names) -> str:
        return "Σ π(a|s′)·Q(s′,a)"


_SETTINGS = (*STEP_SIZE_SETTINGS, *EXPLORATION_SETTINGS, "initial_value", "seed")
ONE_STEP = (
    Algorithm(
        "q-learning",
        "Q-learning",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + γ·max Q(s′,·) - Q(s,a)]",
        "Learns the best policy, however it explores.",
        "Sutton & Barto, section 6.5",
        _SETTINGS,
        QLearning.build,
    ),
    Algorithm(
        "sarsa",
        "Sarsa",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + γ·Q(s′,a′) - Q(s,a)]",
        "Learns the value of what it really does, exploring included, so it plays safe.",
        "Sutton & Barto, section 6.4",
        _SETTINGS,
        Sarsa.build,
        aim="on-policy",
    ),
    Algorithm(
        "expected-sarsa",
        "Expected Sarsa",
        "TD control",
        "Q(s,a) ← Q(s,a) + α[r + γ·Σ π(a′|s′)·Q(s′,a′) - Q(s,a)]",
        "Sarsa without the noise of sampling the next action.",
        "Sutton & Barto, section 6.6",
        _SETTINGS,
        ExpectedSarsa.build,
        aim="on-policy",
    ),
)
