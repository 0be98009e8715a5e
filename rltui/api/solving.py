"""Exact values: all at once, or by a planner's sweeps."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rltui.algorithms.estimate import Estimate
from rltui.algorithms.planning.sweeper import Sweeper
from rltui.api.job import Origin, Source, choose_algorithm, find_world, whole_number
from rltui.api.policies import read_policy
from rltui.api.result import Result
from rltui.api.stopping import Goal, Progress, pursue
from rltui.arrays import Floats, evenly
from rltui.errors import RltuiError
from rltui.exact import optimal
from rltui.exact.evaluation import evaluate
from rltui.exact.solution import TOLERANCE, Solution
from rltui.runs.policies import resolve_policy
from rltui.runs.run import Run
from rltui.settings import SETTINGS
from rltui.worlds.grid import GridWorld
from rltui.worlds.world import World

EXACT = "exact"
# At gamma 1 a small change proves nothing, so a planner goes on until hardly any is left.
_THETA_AT_GAMMA_1 = 1e-12


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Solved(Result):
    start_value: float
    error_bound: float | None  # On every finite value.
    sweeps: int | None = None  # Of a planner.

    def _figures(self) -> dict[str, Any]:
        return {"start_value": self.start_value, "error_bound": self.error_bound, "sweeps": self.sweeps}


def solve(
    world: Source,
    algo: str | None = None,
    *,
    policy: str | Path | None = None,
    sweeps: int | None = None,
    epsilon: float | None = None,
    horizon: int | None = None,
    at_step: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Solved:
    """The values of the best policy, or of `policy`. `sweeps` or a planner's setting implies a planner."""
    origin, settings = find_world(world, options)
    step = origin.step_or(at_step)
    text = None if policy is None else read_policy(policy, origin.world)
    if algo is None and sweeps is None and not settings:
        return _exactly(origin, step, text, epsilon, horizon)
    if epsilon is not None or horizon is not None:
        raise RltuiError("epsilon and horizon are for the exact solver, not for a planner's sweeps")
    algo = algo or ("value-iteration" if text is None else "policy-evaluation")
    goal = Goal.of(episodes=None if sweeps is None else whole_number("sweeps", sweeps), plans=True)
    return _by_sweeps(
        origin, step, algo, settings | ({} if text is None else {"policy": text}), goal, progress
    )


def _exactly(
    origin: Origin, step: int, policy: str | None, epsilon: float | None, horizon: int | None
) -> Solved:
    world = origin.world
    mdp, settings = world.mdp(step), dict[str, Any]()
    if epsilon is not None:
        settings["epsilon"] = SETTINGS["epsilon"].parse(epsilon)
    if horizon is not None:
        settings["horizon"] = whole_number("horizon", horizon, 1)
    if policy is None:
        chances = None
        solution, seconds = _timed(
            partial(optimal.solve, mdp, world.gamma, name=world.state_name, **settings)
        )
    elif settings:
        raise RltuiError("epsilon and horizon are for the best policy, not for a given one")
    else:
        chances, settings = resolve_policy(policy, world, mdp), {"policy": policy}
        solution, seconds = _timed(partial(evaluate, mdp, world.gamma, chances, name=world.state_name))

    def estimate() -> Estimate:
        return Estimate(solution.values, evenly(solution.best) if chances is None else chances, solution.q)

    return Solved(
        origin=origin,
        step=step,
        algo=EXACT,
        settings=settings,
        seconds=seconds,
        notes=origin.opened.notes + _which_map(world, step) + solution.notes,
        find_estimate=estimate,
        start_value=solution.start_value,
        error_bound=solution.error_bound,
    )


def _timed(work: Callable[[], Solution]) -> tuple[Solution, float]:
    """Less the time that numba spends compiling, or loading what it compiled before."""
    from numba.core.event import install_timer

    compiling: list[float] = []
    began = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        solution = work()
    seconds = time.perf_counter() - began - sum(compiling)
    # numba's other first-time costs would swamp so short a time.
    return _timed(work) if compiling and seconds < 0.2 else (solution, seconds)


def _by_sweeps(
    origin: Origin, step: int, algo: str, given: dict[str, Any], goal: Goal, progress: Progress | None
) -> Solved:
    algorithm, world = choose_algorithm(algo), origin.world
    if not algorithm.plans:
        raise RltuiError(f"{algorithm.name} is not a planner; use `rltui train` for it, or leave out --algo")
    if isinstance(world, GridWorld):
        world = replace(world, cells=world.cells_at(step), changes=())  # Backups must not count as its steps.
    settings = algorithm.configure(({"theta": _THETA_AT_GAMMA_1} if world.gamma == 1 else {}) | given)
    run, truth = Run(world, algorithm, settings), None
    if world.gamma == 1:
        # Only the exact answer can bound the error here, or tell that there is nothing to converge to.
        with suppress(*[optimal.Unbounded] * goal.is_bounded):
            truth = _exactly(
                origin, step, settings["policy"] if algorithm.aim == "policy" else None, None, None
            )
    endless = False
    if truth and not goal.is_bounded and not np.isfinite(truth.estimate.values).all():
        endless = _settle_the_finite(run, truth.estimate.values, progress)
    else:
        pursue(run, goal, progress)
    engine, estimate = run.engine, run.engine.estimate()
    assert isinstance(engine.method, Sweeper)
    endless |= engine.method.stalled()
    bound = engine.method.error_bound()
    notes = truth.notes if truth else origin.opened.notes + _which_map(origin.world, step)
    if truth:
        estimate, bound = _held_against(truth, estimate, endless)
    if endless:
        notes += ("The sweeps were stopped, as some values never settle.",)
    if bound is not None and bound > TOLERANCE and not goal.is_bounded and "theta" not in given:
        notes += ("The sweeps ended short of the exact values. Leave out --algo for those.",)
    return Solved(
        origin=origin,
        step=step,
        algo=algorithm.name,
        settings=algorithm.applying(settings),
        seconds=engine.seconds,
        notes=notes,
        find_estimate=lambda: estimate,
        start_value=engine.mdp.mean_over_starts(estimate.values),
        error_bound=bound,
        sweeps=engine.episodes,
    )


def _settle_the_finite(run: Run, exact: Floats, progress: Progress | None) -> bool:
    """Whether it stopped as only infinite values were still moving, which a planner is slow to see."""
    finite, before = np.isfinite(exact), np.inf
    while pursue(run, Goal(episodes=run.engine.episodes // 2 + 2), progress) == "episodes":
        error = abs(run.engine.estimate().values[finite] - exact[finite]).max(initial=0)
        if max(error, before) <= TOLERANCE / 1000:
            return True
        before = error
    return False


def _held_against(truth: Solved, swept: Estimate, endless: bool) -> tuple[Estimate, float | None]:
    """With a bound on its error."""
    exact = truth.estimate
    finite = np.isfinite(exact.values)
    if endless:
        swept = swept.with_infinities(exact.values, exact.q)
    if truth.error_bound is None or not (endless or finite.all()):
        return swept, None
    return swept, float(abs(swept.values[finite] - exact.values[finite]).max(initial=0)) + truth.error_bound


def _which_map(world: World, step: int) -> tuple[str, ...]:
    later = [change for change in world.change_steps if change > step]
    return (
        (f"The map changes at step {later[0]:,}; --at-step {later[0]} solves it as it is then.",)
        if later
        else ()
    )
