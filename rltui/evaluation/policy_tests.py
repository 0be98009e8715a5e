"""Tests of the greedy policy that can end a run, and the budget of steps for a run with no limit."""

import math
from dataclasses import replace

from rltui.errors import RltuiError
from rltui.evaluation.reference import exact_reference_of, reference_of
from rltui.evaluation.reference.exact import ExactReference
from rltui.evaluation.rollouts import episode_returns
from rltui.run.engine import Engine
from rltui.run.stop import FOREVER, StopReason

TESTS = 50  # In a whole budget.
PYTHON_BUDGET = 400_000  # Steps, where each is a call of Python.
_LEAST_GAP = 10_000  # Steps between the early tests.
_FIRST_LOOK = 10  # Episodes. Only a policy that does well in these is given the full count.


def action_count(engine: Engine) -> int:
    """How many pairs of a state and an action there are to learn."""
    return int(engine.env.n_actions[_final_reference(engine).counted if engine.model else slice(None)].sum())


def _final_reference(engine: Engine) -> ExactReference:
    """For the world after its last change."""
    reference = exact_reference_of(engine)
    stage = engine.world.last_change(FOREVER)
    return reference if reference.stage == stage else replace(reference, stage=stage)


def step_budget(engine: Engine) -> int:
    """The most steps that a run takes when it is given no limit."""
    budget = engine.algorithm_spec.budget
    most = budget.most if engine.world.compiled else min(budget.most, PYTHON_BUDGET)
    return min(max(budget.per_action * action_count(engine), budget.least), most)


def rollout_budget(engine: Engine) -> int:
    """`step_budget`, for a world with no model, whose states may be too many to count."""
    if engine.world.states.finite:
        return step_budget(engine)
    budget = engine.algorithm_spec.budget.continuous
    return budget if engine.world.compiled else min(budget, PYTHON_BUDGET)


class OptimalTest:
    """Met once the greedy policy is optimal."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        if not engine.model:
            raise RltuiError(
                f"cannot run until optimal: {engine.world.name} has no table of transitions, so its best "
                "policy is not known; with no condition, a run goes on until it stops improving"
            )
        if reference_of(engine).why_no_verdict and _final_reference(engine).why_no_verdict:
            raise RltuiError(f"cannot run until optimal: {reference_of(engine).why_no_verdict}")

    def next_step(self, steps: int) -> int:
        # Every 0.4% to 0.8% of the steps so far, and more rarely where a test takes long.
        gap = 1 << (max(steps, len(self._engine.visits)) // 256).bit_length()
        return (steps // gap + 1) * gap

    def reason(self) -> StopReason | None:
        engine = self._engine
        return StopReason.UNTIL if reference_of(engine).is_optimal(engine, engine.estimate()) else None


class Plateau:
    """Met once the greedy policy has stopped improving, or the budget is spent."""

    def __init__(self, engine: Engine, first: int, last: int, due: int) -> None:
        self.last = last
        self._engine = engine
        self._first = first
        self._due = due
        self._best = -math.inf

    @staticmethod
    def of(engine: Engine) -> "Plateau":
        return ExactPlateau(engine) if engine.model else RolloutPlateau(engine)

    def next_step(self, steps: int) -> int:
        return self._due

    def reason(self) -> StopReason | None:
        steps = self._engine.steps
        self._due = min(steps + self._gap(steps - self._first), self.last)
        return self._verdict() or (StopReason.BUDGET if steps >= self.last else None)

    def _gap(self, elapsed: int) -> int:
        """The steps until the next test."""
        raise NotImplementedError

    def _verdict(self) -> StopReason | None:
        raise NotImplementedError


class ExactPlateau(Plateau):
    """For exact scores: the second half of the run has not bettered the first by 1%, and it is at that level.

    A policy that falls short of the best uses the whole budget. Prediction goes by the RMS error.
    """

    def __init__(self, engine: Engine) -> None:
        budget = step_budget(engine)
        first = max((engine.steps, *engine.world.change_steps[-1:]))
        settings = engine.algorithm_spec.active_settings(engine.settings)
        decays = [settings.get(name, 0) for name in ("decay_steps", "alpha_steps")]
        self._earliest = max(first + budget // 50, *decays)
        self._improved = first  # The step of the last clear gain.
        last = max(first + budget, 2 * self._earliest - first)
        super().__init__(engine, first, last, due=first + max((self._earliest - first) // 2, 1))

    def _gap(self, elapsed: int) -> int:
        is_late = 2 * elapsed >= self.last - self._first
        cost = 200 * len(self._engine.visits)  # Of a test, in steps.
        return max(elapsed // (100 if is_late else 25), min(cost, elapsed // 2), 1)

    def _verdict(self) -> StopReason | None:
        engine = self._engine
        reference = reference_of(engine)
        estimate = engine.estimate()
        predicts = engine.algorithm_spec.is_prediction
        score = -reference.rms_error(estimate) if predicts else reference.greedy_value(engine, estimate).value
        margin = 0.01 * abs(score) if math.isfinite(score) else 0.0
        if score > self._best + margin:
            self._best = score
            self._improved = engine.steps

        elapsed = engine.steps - self._first
        has_waited = elapsed >= 2 * (self._improved - self._first)
        is_level = has_waited and (predicts or score >= self._best - margin)
        # Noise can keep a policy below the best that it once touched.
        is_nearly_spent = 4 * elapsed >= 3 * (self.last - self._first) and engine.steps > self._improved
        if engine.steps < self._earliest or not (is_level or is_nearly_spent):
            return None
        return None if reference.falls_short(engine, estimate, score) else StopReason.PLATEAU


class RolloutPlateau(Plateau):
    """For noisy scores: the policy has solved the world or, late in the budget, is level with its best.

    A policy that is learned with function approximation comes and goes, so the run stops at a good moment
    rather than at a fixed step.
    """

    def __init__(self, engine: Engine) -> None:
        budget = rollout_budget(engine)
        self._max_gap = max(budget // TESTS, 1)
        self._worst = math.inf
        self._improved = 0.0  # The share of the budget that was spent at the last clear gain.
        wait = budget if engine.algorithm_spec.is_prediction else min(self._max_gap, _LEAST_GAP)
        super().__init__(engine, engine.steps, engine.steps + budget, due=engine.steps + wait)

    def _gap(self, elapsed: int) -> int:
        return min(max(elapsed // 3, _LEAST_GAP), self._max_gap)

    def _verdict(self) -> StopReason | None:
        steps = self._engine.steps
        threshold = self._engine.world.solved_return
        spent = (steps - self._first) / (self.last - self._first)
        mean, error, _ = self._score(_FIRST_LOOK, steps)
        self._worst = min(self._worst, mean)
        may_be_solved = threshold is not None and mean >= threshold
        if not (may_be_solved or (spent >= 0.5 and mean + error >= self._best)):
            return None

        mean, error, episodes = self._score(None, steps + 1)
        if threshold is not None and episodes >= _FIRST_LOOK and mean - 2 * error >= threshold:
            return StopReason.SOLVED
        margin = 2 * error + 0.01 * abs(mean)
        if mean > self._best + margin:
            self._improved = spent
        self._best = max(self._best, mean)
        is_level = mean >= self._best - margin and spent >= self._improved + 0.2
        # One that has never done worse may not have begun to learn.
        return StopReason.PLATEAU if spent >= 0.75 and is_level and mean > self._worst else None

    def _score(self, episodes: int | None, seed: int) -> tuple[float, float, int]:
        """The mean undiscounted return, its standard error, and how many episodes were played."""
        returns = episode_returns(self._engine, episodes, seed).undiscounted
        return float(returns.mean()), float(returns.std() / math.sqrt(len(returns))), len(returns)
