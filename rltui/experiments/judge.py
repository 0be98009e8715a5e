"""Measuring an estimate against the truth, quickly enough to do it many times in every run."""

import math
from functools import partial

import numpy as np

from rltui.algorithms.estimate import Estimate
from rltui.arrays import Bools, Floats, Ints
from rltui.exact.errors import Poll, Unbounded
from rltui.exact.evaluation import start_value
from rltui.jit import specialise
from rltui.runs.engine import Engine
from rltui.runs.truth import Question, Truth, hides_the_goal
from rltui.worlds.mdp import Mdp


class Judge:
    """Errors are from the values that an algorithm aims for. A policy is optimal or not by Q*."""

    def __init__(self, mdp: Mdp, gamma: float, aim: Truth | None, best: Truth | None) -> None:
        self._mdp, self._keeps_to = mdp, None
        if best:
            fixed = mdp.first, mdp.successor, mdp.starts, best.solution.best
            self._keeps_to = partial(specialise(_keeps_to, *fixed, np.zeros((2, 2)), *_scratch(2)), *fixed)
        self.label = aim.label if aim else ""
        self.optimal_value = best.solution.start_value if best else math.nan
        self.notes = best.solution.notes if best else ()
        blind = best and hides_the_goal(mdp, gamma, best)
        self.ranks_policies = math.isfinite(self.optimal_value) and not blind
        self._states = np.flatnonzero(aim.counted & np.isfinite(aim.values) if aim else ())
        self._values = aim.values[self._states] if aim else np.zeros(0)
        # Undiscounted, the best actions can go round in a loop that pays nothing.
        self._may_idle = gamma == 1 and (mdp.reward[~mdp.terminal[mdp.successor]] >= 0).any()

    def misses(self, estimate: Estimate) -> Floats:
        """The signed error at each state that counts."""
        return estimate.values[self._states] - self._values

    def rms_error(self, estimate: Estimate) -> float:
        misses = self.misses(estimate)
        return math.sqrt((misses * misses).sum() / len(misses)) if len(misses) else math.nan

    def is_optimal(self, estimate: Estimate) -> bool:
        mdp, policy = self._mdp, np.ascontiguousarray(estimate.policy, float)
        if self._keeps_to is None or not self._keeps_to(policy, *_scratch(len(policy))):
            return False
        return not self._may_idle or math.isclose(
            start_value(mdp, 1, policy), self.optimal_value, abs_tol=1e-5
        )


class Judges:
    """Each world and aim is solved once."""

    def __init__(self) -> None:
        self._judges: dict[tuple[int, int], Judge] = {}
        self._truths: dict[Question, Truth | None] = {}

    def of(self, engine: Engine, variant: int, cancelled: Poll) -> Judge:
        key = variant, engine.world.last_change(engine.steps)
        if key not in self._judges:
            aim = self._truth(Question.of(engine), cancelled)
            predicts = engine.algorithm.aim == "policy"
            best = None if predicts else self._truth(Question.of(engine, optimal=True), cancelled)
            self._judges[key] = Judge(engine.mdp, engine.world.gamma, aim, best)
        return self._judges[key]

    def _truth(self, question: Question, cancelled: Poll) -> Truth | None:
        if question not in self._truths:
            try:
                self._truths[question] = question.answer(cancelled)
            except Unbounded:
                self._truths[question] = None
        return self._truths[question]


def _scratch(states: int) -> tuple[Bools, Ints]:
    """Fresh for each call: the threads of a Dask worker share one judge."""
    return np.zeros(states, np.bool_), np.empty(states, np.uint32)


def _keeps_to(
    first: Ints, successor: Ints, starts: Ints, best: Bools, policy: Floats, met: Bools, queue: Ints
) -> bool:
    """Whether the policy takes only `best` actions, wherever it goes from the starts."""
    done, count, width = 0, len(starts), policy.shape[1]
    for index in range(count):
        queue[index], met[starts[index]] = starts[index], True
    while done < count:
        state = queue[done]
        done += 1
        for action in range(width):
            if not policy[state, action] > 0:
                continue
            for outcome in range(first[state * width + action], first[state * width + action + 1]):
                if not best[state, action]:
                    return False
                if not met[successor[outcome]]:
                    queue[count], met[successor[outcome]] = successor[outcome], True
                    count += 1
    return True
