"""The exact answer of a world with a model: its discounted values, or its average reward."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple, cast

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.parts.explanation import ReferenceValue
from rltui.arrays import Bools, Floats, Ints, evenly
from rltui.errors import RltuiError
from rltui.evaluation.notes import world_notes
from rltui.evaluation.reference.base import SMALL_WORLD, GreedyValue, Reference, shared
from rltui.evaluation.rollouts import episode_returns, greedy_steps, sampled_value
from rltui.exact.evaluation import always_ends, ending_chance, evaluate, start_value
from rltui.exact.gain import evaluate_gain, solve_gain
from rltui.exact.many_policies import start_values
from rltui.exact.optimal import solution_of
from rltui.exact.reach import reachable
from rltui.formats.policies import resolve_policy
from rltui.formatting import number
from rltui.run.engine import Engine
from rltui.solvers.chain import take_only
from rltui.solvers.solution import Poll, Solution
from rltui.worlds.mdp import Mdp
from rltui.worlds.spaces import NO_ACTION

QUICKLY_SOLVED = 120_000  # States. Over more, a wandering policy can take minutes to evaluate.
TOLERATED = 0.1  # A policy falls short if it misses the best value by more than this share of its size.


class Errors(NamedTuple):
    """An estimate against the exact values, over the states in which the agent can come to act."""

    rms_error: float  # NaN if no such state has a finite value.
    bias: float  # Above 0, the learner overestimates.
    wrong: Bools  # States with a greedy action that is not among the best.
    right_count: int
    counted: int


@dataclass(frozen=True)
class ExactReference(Reference):
    """Errors are measured from the values that the run aims for. A policy is optimal or not by Q* alone."""

    epsilon: float = 0.0  # The aim is the best policy that explores this often.
    everywhere: bool = False  # States that the starts never lead to count too.

    @property
    def mdp(self) -> Mdp:
        return self.world.mdp(self.stage)

    @property
    def label(self) -> str:
        label = "best ε-greedy" if self.epsilon else super().label
        return f"estimated {label.removeprefix('the ')}" if self.world.estimated else label

    @property
    def kind(self) -> str:
        """What its values are called."""
        return "estimated" if self.world.estimated else "exact"

    @property
    def is_q_star(self) -> bool:
        return not (self.epsilon or self.policy or self.world.estimated)

    @property
    def comparable(self) -> bool:
        """Whether a learner's values should come to equal these."""
        return True

    @cached_property
    def optimal(self) -> "ExactReference":
        """The reference for Q*."""
        return shared(replace(self, epsilon=0.0, policy=None)) if self.epsilon or self.policy else self

    # The exact answer.

    def solve(self, cancelled: Poll = None) -> str:
        found = vars(self)
        if "problem" not in found:
            try:
                found["_solution"] = self._solve(cancelled)
                found["problem"] = ""
            except (RltuiError, MemoryError) as error:
                found["problem"] = str(error) or "there is not enough memory to solve this world"
        return str(found["problem"])

    def prepare(self, cancelled: Poll = None) -> None:
        if self.solve(cancelled):
            return
        if self.policy is None:
            self.optimal.solve(cancelled)
        _ = self.solution.best, self.solution.q, self.scored, self.notes, self.best_return

    def _solve(self, cancelled: Poll) -> Solution:
        world = self.world
        if self.policy is None:
            return solution_of(world, self.stage, self.epsilon, cancelled)
        return evaluate(self.mdp, world.gamma, self.probabilities, name=world.state_name, cancelled=cancelled)

    @property
    def solution(self) -> Solution:
        if problem := self.solve():
            raise RltuiError(problem)
        return cast(Solution, vars(self)["_solution"])

    @property
    def probabilities(self) -> Floats:
        """Of the policy being evaluated, or else of the best actions with ties split evenly."""
        if self.policy:
            return resolve_policy(self.policy, self.world, self.stage)
        return evenly(self.solution.best)

    @cached_property
    def values(self) -> Floats:
        """What a learner's values should reach. With ε they are the best action's, as its own are."""
        if self.epsilon == 0:
            return self.solution.values
        return np.where(self.mdp.terminal, 0.0, reduce(np.fmax, self.solution.q.T))

    @cached_property
    def estimate(self) -> Estimate:
        """The answer in the form of a learner's."""
        return Estimate(self.values, evenly(self.solution.best), self.solution.q)

    def estimate_at(self, keys: Any) -> Estimate | None:
        if self.solve() or not self.comparable:
            return None
        return Estimate(self.values[keys], evenly(self.solution.best[keys]), self.solution.q[keys])

    def beside(self, key: Any, action: int) -> ReferenceValue | None:
        if self.solve():
            return None
        if self.policy or action == NO_ACTION:
            symbol = "Vπ" if self.policy else "V*"
            value = self.values[key]
        else:
            symbol = "ε-greedy Q" if self.epsilon else "Q*"
            value = self.solution.q[key, action]
        return ReferenceValue(f"{self.kind} {symbol} here is {number(value)}")

    @cached_property
    def counted(self) -> Bools:
        """The states in which the agent can come to act."""
        if self.everywhere:
            return ~self.mdp.terminal
        met = reachable(self.mdp, self.probabilities) if self.policy else self.reachable
        return met & ~self.mdp.terminal

    @cached_property
    def reachable(self) -> Bools:
        """The states that some policy can meet from the starts."""
        return reachable(self.mdp)

    @property
    def optimal_value(self) -> float | None:
        return None if self.optimal.solve() else self.optimal.solution.start_value

    def is_optimal_value(self, value: float) -> bool:
        """Whether a value from the start is the best one, but for rounding."""
        best = self.optimal_value
        return best is not None and math.isclose(value, best, rel_tol=1e-6, abs_tol=1e-9)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        if problem := self.solve():
            return (problem,)
        if self.policy or not self.comparable or self.optimal.solve():
            return self.solution.notes
        return world_notes(self.world, self.stage, self.optimal.solution)

    @cached_property
    def best_return(self) -> float | None:
        """The mean undiscounted return of the policy aimed for, if the world is small and it always ends."""
        mdp = self.mdp
        if len(mdp.terminal) > SMALL_WORLD:
            return None
        policy = (1 - self.epsilon) * self.probabilities + self.epsilon * evenly(mdp.available)
        return start_value(mdp, 1.0, policy) if always_ends(mdp, policy) else None

    # Scores.

    @cached_property
    def scored(self) -> tuple[Ints, Floats]:
        """The counted states whose exact values are finite, and those values."""
        if self.solve() or not self.comparable:
            return np.zeros(0, np.int64), np.zeros(0)
        states = np.flatnonzero(self.counted & np.isfinite(self.values))
        return states, self.values[states]

    def differences(self, values: Floats) -> Floats:
        states, exact = self.scored
        return values.take(states, -1) - exact

    def error_map(self, estimate: Estimate) -> Floats:
        """The signed error at every state; NaN at those that do not count."""
        return np.where(self.counted, estimate.values - self.values, np.nan)

    def errors(self, estimate: Estimate) -> Errors:
        # Where every action is worth minus infinity, none is wrong.
        wrong = reduce(np.logical_or, ((estimate.policy > 0) & ~self.solution.best).T)
        wrong &= self.counted & np.isfinite(self.values)
        differences = self.differences(estimate.values)
        bias = float(differences.mean()) if len(differences) else math.nan
        counted = int(self.counted.sum())
        return Errors(self.rms_error(estimate), bias, wrong, counted - int(wrong.sum()), counted)

    def greedy_value(
        self, engine: Engine, estimate: Estimate, quick: bool = False, final: bool = False
    ) -> GreedyValue:
        """It is exact, unless the policy has a memory, or reaches too many states to be `quick`."""
        if not engine.memoryless:
            return GreedyValue(float(episode_returns(engine, whole=False).discounted.mean()), exact=False)
        mdp = engine.mdp
        gamma = float(self.world.gamma)
        policy = estimate.policy
        if quick and len(policy) > QUICKLY_SOLVED and reachable(mdp, policy).sum() > QUICKLY_SOLVED:
            rng = np.random.default_rng(0)
            return GreedyValue(sampled_value(mdp, gamma, np.ascontiguousarray(policy), rng), exact=False)
        return GreedyValue(start_value(mdp, gamma, policy), exact=not self.world.estimated)

    # Verdicts.

    @cached_property
    def hides_the_goal(self) -> bool:
        """Whether the discount makes every move from some start pass for the best."""
        if self.optimal.solve() or self.world.gamma == 1 or not self.optimal.solution.notes:
            return False
        return bool((self.optimal.solution.best == self.mdp.available)[self.mdp.starts].all(1).any())

    @cached_property
    def why_no_verdict(self) -> str:
        if self.policy:
            return super().why_no_verdict
        if problem := self.optimal.solve():
            return problem
        if self.world.estimated:
            return f"the table of {self.world.name} is estimated, so no policy can be shown to be optimal"
        if self.hides_the_goal or not math.isfinite(self.optimal.solution.start_value):
            return f"an optimal policy cannot be told from any other: {self.optimal.solution.notes[0]}"
        return ""

    def is_optimal(self, engine: Engine, estimate: Estimate) -> bool:
        """Whether the greedy policy, from the starts, takes only actions that are best by Q* and earns V*.

        One that depends on more than the state is judged by the actions of its rollouts.
        """
        if self.why_no_verdict:
            return False
        solution = self.optimal.solution
        may_idle = self.optimal._may_idle
        if not engine.memoryless:
            return all(
                solution.best[steps["env_state"], steps["action"]].all()
                and not (may_idle and steps["truncated"].any())
                for steps in greedy_steps(engine)
            )
        return bool(self.are_optimal(estimate.policy[None])[0])

    def are_optimal(self, policies: Floats) -> Bools:
        """`is_optimal` for each of a stack of policies, where there is a verdict."""
        solution = self.optimal.solution
        optimal = take_only(self.mdp, solution.best, policies)
        if self.optimal._may_idle and optimal.any():
            optimal[optimal] = start_values(self.mdp, 1.0, policies[optimal]) >= solution.start_value - 1e-5
        return optimal

    def falls_short(self, engine: Engine, estimate: Estimate, value: float) -> bool:
        """Whether a greedy policy of this value misses the best by over a tenth, or loops where that ends."""
        best = None if self.policy else self.attainable_value
        if best is None or not math.isfinite(best):
            return False
        if not value >= best - TOLERATED * abs(best) - 1e-6 * self.reward_size:
            return True
        # Under a discount, never arriving can cost less than a tenth.
        if value < best - 1e-12 * abs(best) and engine.memoryless and self.best_ends:
            return ending_chance(self.mdp, estimate.policy) < 0.5
        return False

    @cached_property
    def reward_size(self) -> float:
        return float(abs(self.mdp.reward).max())

    @cached_property
    def best_ends(self) -> bool:
        """Whether the best policy's episodes always end."""
        return not self.optimal.solve() and always_ends(self.mdp, self.optimal.probabilities)

    @cached_property
    def _may_idle(self) -> bool:
        """Undiscounted, the best actions can go round in a loop that pays nothing."""
        mdp = self.mdp
        goes_on = ~mdp.terminal[mdp.successor]
        return self.world.gamma == 1 and self.comparable and bool((mdp.reward[goes_on] >= 0).any())


@dataclass(frozen=True)
class AverageReference(ExactReference):
    """A policy is worth its average reward. Values are differential, and known only up to a constant."""

    @property
    def label(self) -> str:
        return "the best gain"

    @property
    def is_q_star(self) -> bool:
        return False

    @property
    def comparable(self) -> bool:
        return False

    def _solve(self, cancelled: Poll) -> Solution:
        best = solve_gain(self.mdp, cancelled)
        note = "A policy's value here is its gain, the average reward of a step."
        return Solution(best.values, best.gain, None, (note,), lambda: best.q, lambda: best.best)

    def beside(self, key: Any, action: int) -> ReferenceValue | None:
        return (
            None
            if self.solve()
            else ReferenceValue(f"{self.kind} best gain is {number(self.solution.start_value)}")
        )

    def greedy_value(
        self, engine: Engine, estimate: Estimate, quick: bool = False, final: bool = False
    ) -> GreedyValue:
        return GreedyValue(evaluate_gain(engine.mdp, estimate.policy).gain, exact=not self.world.estimated)
