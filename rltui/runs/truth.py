"""The exact answer that a run is measured against, and the measuring."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from rltui.algorithms.estimate import Estimate
from rltui.algorithms.exploration import final_epsilon
from rltui.arrays import Bools, Floats
from rltui.errors import RltuiError
from rltui.exact.evaluation import evaluate, start_value
from rltui.exact.optimal import solve
from rltui.exact.reach import reachable
from rltui.exact.solution import Solution
from rltui.runs.engine import Engine
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World


@dataclass(frozen=True)
class Score:
    rms_error: float  # Of the values, over the counted states whose true value is finite.
    bias: float  # The mean error over the same states: above 0, the learner overestimates.
    wrong: Bools  # Counted states with a greedy action that is not among the best.
    right_count: int
    counted: int


@dataclass(frozen=True)
class Truth:
    label: str
    q_symbol: str
    v_symbol: str
    solution: Solution
    values: Floats  # What a learner's values should reach. With ε they are the best action's, as its own are.
    counted: Bools  # States in which the agent can come to act.

    def score(self, estimate: Estimate) -> Score:
        finite = self.counted & np.isfinite(self.values)
        errors = estimate.values[finite] - self.values[finite]
        # Where every action is worth minus infinity, none is wrong.
        wrong = reduce(np.logical_or, ((estimate.policy > 0) & ~self.solution.best).T) & finite
        rms, bias = (float(np.sqrt(np.mean(errors**2))), float(errors.mean())) if errors.size else (0.0, 0.0)
        counted = int(self.counted.sum())
        return Score(rms, bias, wrong, counted - int(wrong.sum()), counted)


@dataclass(frozen=True)
class Question:
    """All that decides a truth. Equal questions have one answer, which any thread can work out."""

    world: World
    stage: int  # The step at which the world last changed by itself.
    epsilon: float
    policy_name: str
    everywhere: bool  # States that the starts never lead to count too.
    policy: Floats | None = field(compare=False)

    @classmethod
    def of(cls, engine: Engine, optimal: bool = False) -> "Question":
        """What the engine's algorithm aims for; with `optimal`, Q* even if it is on-policy."""
        algorithm, world = engine.algorithm, engine.world
        stage = world.last_change(engine.steps)
        epsilon = final_epsilon(engine.settings) if algorithm.aim == "on-policy" and not optimal else 0.0
        predicts = algorithm.aim == "policy"
        name, policy = (engine.settings["policy"], engine.policy) if predicts else ("", None)
        return cls(world, stage, epsilon, name, algorithm.plans or algorithm.starts_anywhere, policy)

    def answer(self, cancelled: Callable[[], bool] | None = None) -> Truth:
        world, mdp = self.world, self.world.mdp(self.stage)
        counted = ~mdp.terminal if self.everywhere else reachable(mdp, self.policy) & ~mdp.terminal
        if self.policy is not None:
            found = evaluate(mdp, world.gamma, self.policy, name=world.state_name, cancelled=cancelled)
            return Truth("the policy's values", "Qπ", "Vπ", found, found.values, counted)
        found = solve(mdp, world.gamma, epsilon=self.epsilon, name=world.state_name, cancelled=cancelled)
        if self.epsilon == 0:
            return Truth("Q*", "Q*", "V*", found, found.values, counted)
        values = np.where(mdp.terminal, 0.0, reduce(np.fmax, found.q.T))
        return Truth("best ε-greedy", "ε-greedy Q", "ε-greedy max Q", found, values, counted)


def hides_the_goal(mdp: Mdp, gamma: float, truth: Truth) -> bool:
    """Whether the discount makes every move from some start pass for the best. The solver's notes say so."""
    solution = truth.solution
    return bool(gamma < 1 and solution.notes and (solution.best == mdp.available)[mdp.starts].all(1).any())


def follows_best_actions(engine: Engine, truth: Truth) -> bool:
    """Whether the greedy policy is optimal wherever it goes from the starts."""
    mdp, gamma, estimate, best = engine.mdp, engine.world.gamma, engine.estimate(), truth.solution
    if hides_the_goal(mdp, gamma, truth):
        raise RltuiError(f"an optimal policy cannot be told from any other: {best.notes[0]}")
    if (truth.score(estimate).wrong & reachable(mdp, estimate.policy)).any():
        return False
    # Undiscounted, the best actions can go round in a loop that pays nothing.
    return gamma < 1 or start_value(mdp, 1, estimate.policy) >= best.start_value - 1e-5
