"""Exact values: all at once, or by a planner's sweeps."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from rltui.algorithms.base import Planner
from rltui.algorithms.parts.estimate import Estimate
from rltui.api.results import Result
from rltui.api.sources import Source, choose_algorithm, open_source, policy_setting, step_of
from rltui.api.sweeping import SolvedSweep, Sweep, solve_each, swept_rule
from rltui.api.training import RunProgress, finish_run
from rltui.arrays import Floats, evenly
from rltui.errors import RltuiError
from rltui.evaluation.notes import time_limit_note, world_notes
from rltui.evaluation.reference import reference_of
from rltui.evaluation.reference.base import SMALL_WORLD
from rltui.evaluation.stopping import stop_condition
from rltui.exact.evaluation import evaluate
from rltui.exact.gain import evaluate_gain, solve_gain
from rltui.exact.optimal import solve as solve_mdp
from rltui.formats.catalogue import LoadedWorld
from rltui.formats.policies import resolve_policy
from rltui.formatting import NEGLIGIBLE
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from rltui.run.stop import StopReason
from rltui.settings.algorithms import SETTINGS
from rltui.settings.setting import Setting, whole_number
from rltui.solvers.solution import TOLERANCE, Solution, Unbounded
from rltui.worlds.mdp import Mdp
from rltui.worlds.pomdp_world import PomdpWorld
from rltui.worlds.world import World

if TYPE_CHECKING:
    from rltui.solvers.beliefs.solve import BeliefSolution

EXACT = "exact"
# At gamma 1 a small change proves nothing, so a planner goes on until hardly any is left.
_THETA_AT_GAMMA_1 = 1e-12
_DIFFERENTIAL = (
    "This world never ends, so at gamma 1 the values are differential: each is the total by which the "
    "rewards from that state exceed the gain."
)
_SECONDS = Setting("seconds", 10.0, "", low=0)
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Solved(Result):
    """Exact values, or a planner's."""

    start_value: float
    error_bound: float | None  # On every finite value.
    sweeps: int | None = None  # Of a planner.
    gain: float | None = None  # The mean reward of a step, in a world that never ends, at gamma 1.
    differential: bool = False  # The values are totals of the reward minus the gain.

    def _figures(self) -> dict[str, Any]:
        names = ("start_value", "error_bound", "sweeps", "gain")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class SolvedPomdp(Solved):
    """`start_value` is a lower bound. `values` and `policy` are those of being certain of each state."""

    upper_bound: float
    exact: bool  # Whether the bounds meet.
    beliefs: "BeliefSolution"  # Its `value` and `action` take any belief.

    def _figures(self) -> dict[str, Any]:
        return super()._figures() | {"upper_bound": self.upper_bound, "exact": self.exact}


@overload
def solve(world: Source, algo: str | None = None, *, sweep: None = None, **options: Any) -> Solved: ...
@overload
def solve(world: Source, algo: str | None = None, *, sweep: Sweep, **options: Any) -> SolvedSweep[Solved]: ...
def solve(
    world: Source,
    algo: str | None = None,
    *,
    sweep: Sweep | None = None,
    policy: str | Path | None = None,
    sweeps: int | None = None,
    epsilon: float | None = None,
    horizon: int | None = None,
    at_step: int | None = None,
    seconds: float | None = None,
    progress: RunProgress | None = None,
    **options: Any,
) -> Solved | SolvedSweep[Solved]:
    """The values of the best policy, or of `policy`. `sweeps` or a planner's setting implies a planner.

    A POMDP is solved over beliefs, for at most `seconds`.
    With a `sweep`, such as {"gamma": [0.5, 0.9]}, it also finds where the best policy changes.
    """
    opened, loaded, settings = open_source(world, options, named_by_user=True)
    step = step_of(opened, at_step)
    if sweep is not None:
        if isinstance(loaded, PomdpWorld):
            raise RltuiError(
                f"--sweep needs the best action in each state, and {loaded.name} hides its state"
            )
        if settings or any(given is not None for given in (algo, policy, sweeps, seconds)):
            raise RltuiError(
                "--sweep finds the best policy exactly, so it takes no policy, planner or seconds"
            )
        exactly = partial(_exactly, opened, step=step, policy=None, epsilon=epsilon, horizon=horizon)
        return solve_each(loaded, step, *swept_rule(sweep, options), exactly)
    if isinstance(loaded, PomdpWorld):
        if settings or any(given is not None for given in (algo, policy, sweeps, epsilon, horizon)):
            raise RltuiError(
                f"{loaded.name} is solved over beliefs, which takes --seconds but no policy, planner, "
                "epsilon or horizon; to solve it with the state in view, `rltui export` it as .csv"
            )
        return _over_beliefs(opened, loaded, _SECONDS.parse(_SECONDS.default if seconds is None else seconds))
    if seconds is not None:
        raise RltuiError(f"--seconds limits the solving of a POMDP, and {loaded.name} is not one")
    text = None if policy is None else policy_setting(policy, loaded)
    if algo is None and sweeps is None and not settings:
        return _exactly(opened, loaded, step, text, epsilon, horizon)
    if epsilon is not None or horizon is not None:
        raise RltuiError("--epsilon and --horizon are for the exact solver, not for a planner's sweeps")
    algo = algo or ("value-iteration" if text is None else "policy-evaluation")
    limit = None if sweeps is None else whole_number("sweeps", sweeps)
    given = settings | ({} if text is None else {"policy": text})
    return _by_sweeps(opened, loaded, step, algo, given, limit, progress)


def _exactly(
    opened: LoadedWorld,
    world: World,
    step: int,
    policy: str | None,
    epsilon: float | None,
    horizon: int | None,
) -> Solved:
    mdp = world.mdp(step)
    settings: dict[str, Any] = {}
    if epsilon is not None:
        settings["epsilon"] = SETTINGS["epsilon"].parse(epsilon)
    if horizon is not None:
        settings["horizon"] = whole_number("horizon", horizon, 1)
    endless = world.gamma == 1 and not settings and not world.goals(step).any()
    if policy is None:
        probs = None
        work = partial(solve_mdp, mdp, world.gamma, name=world.state_name, **settings)
    elif settings:
        raise RltuiError("--epsilon and --horizon find the best policy, so they do not go with --policy")
    else:
        probs = resolve_policy(policy, world, step)
        settings = {"policy": policy}
        work = partial(evaluate, mdp, world.gamma, probs, name=world.state_name)
    (solution, gain), seconds = _timed(lambda: _with_gain(mdp, probs, work) if endless else (work(), None))
    differential = gain is not None

    notes = solution.notes
    if probs is not None and not endless:
        notes += time_limit_note(world, step, solution, probs)
    elif not settings and not endless:
        notes = world_notes(world, step, solution)

    def estimate() -> Estimate:
        return Estimate(solution.values, evenly(solution.best) if probs is None else probs, solution.q)

    return Solved(
        opened=opened,
        world=world,
        step=step,
        algo=EXACT,
        settings=settings,
        seconds=seconds,
        notes=opened.notes + _which_map(world, step) + notes,
        find_estimate=estimate,
        start_value=solution.start_value,
        error_bound=None if world.estimated else solution.error_bound,
        gain=0.0 if endless and not differential else gain,
        differential=differential,
    )


def _over_beliefs(opened: LoadedWorld, world: PomdpWorld, limit: float) -> SolvedPomdp:
    from rltui.solvers.beliefs.solve import solve_beliefs  # SciPy is slow to import.

    solution, seconds = _timed(partial(solve_beliefs, world.pomdp, limit))
    notes = opened.notes
    if solution.is_out_of_memory:
        notes += ("The bounds did not meet before they filled the solver's memory.",)
    elif not solution.is_exact:
        notes += (f"The bounds did not meet in {limit:g} s. More --seconds may bring them closer.",)

    def estimate() -> Estimate:
        actions = solution.actions[solution.vectors.argmax(0)]
        return Estimate(solution.vectors.max(0), np.eye(len(world.action_names()))[actions])

    return SolvedPomdp(
        opened=opened,
        world=world,
        step=0,
        algo=EXACT if solution.is_exact else "point-based",
        settings={},
        seconds=seconds,
        notes=notes,
        find_estimate=estimate,
        start_value=solution.lower,
        error_bound=None,
        upper_bound=solution.upper,
        exact=solution.is_exact,
        beliefs=solution,
    )


def _with_gain(
    mdp: Mdp, policy: Floats | None, totals: Callable[[], Solution]
) -> tuple[Solution, float | None]:
    """For a world that never ends: its returns if they are finite, or else differential values and gain."""
    found = solve_gain(mdp) if policy is None else evaluate_gain(mdp, policy)
    if abs(found.gains).max() <= NEGLIGIBLE * abs(mdp.reward).max():
        with suppress(Unbounded):
            if np.isfinite((solution := totals()).values).all():
                return solution, None
    start = mdp.mean_over_starts(found.values)
    notes = (_DIFFERENTIAL,)
    return Solution(found.values, start, None, notes, lambda: found.q, lambda: found.best), found.gain


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result, and its seconds without those that numba spends compiling or loading."""
    from numba.core.event import install_timer

    compiling: list[float] = []
    began = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        solution = work()
    seconds = time.perf_counter() - began - sum(compiling)
    # numba's other first-time costs would swamp so short a time.
    return _timed(work) if compiling and seconds < 0.2 else (solution, seconds)


def _by_sweeps(
    opened: LoadedWorld,
    world: World,
    step: int,
    algo: str,
    given: dict[str, Any],
    sweeps: int | None,
    progress: RunProgress | None,
) -> Solved:
    algorithm = choose_algorithm(algo, named_by_user=True)
    if not algorithm.plans:
        raise RltuiError(f"{algorithm.name} is not a planner; use `rltui train` for it, or leave out --algo")
    given_theta = "theta" in given
    if world.gamma == 1:
        given = {"theta": _THETA_AT_GAMMA_1} | given
    # Backups must not count as steps of a world that changes.
    run = Run(RunSpec.create(world.fixed_at(step), algorithm, given))
    reference = None
    settings = run.engine.settings
    if world.gamma == 1:
        # Only the exact answer can bound the error here, or tell that there is nothing to converge to.
        try:
            policy = settings["policy"] if algorithm.is_prediction else None
            reference = _exactly(opened, world, step, policy, None, None)
            if reference.differential:
                reference = None
                raise Unbounded(
                    "This world never ends, so at gamma 1 a planner's values are unbounded. "
                    "Leave out --algo for its gain, or use a gamma below 1."
                )
        except Unbounded:
            if sweeps is None:
                raise
    endless = False
    if reference and sweeps is None and not np.isfinite(reference.estimate.values).all():
        endless = _sweep_until_finite_converge(run, reference.estimate.values, progress)
    else:
        finish_run(run, stop_condition(run.engine, episodes=sweeps), progress)
    engine = run.engine
    estimate = run.engine.estimate()
    assert isinstance(engine.algorithm, Planner)
    endless |= engine.algorithm.stalled()
    bound = engine.algorithm.error_bound()
    notes = reference.notes if reference else opened.notes + _which_map(world, step)
    if not reference and len(engine.visits) <= SMALL_WORLD:
        notes += reference_of(engine).notes
    if reference:
        estimate, bound = _with_error_bound(reference, estimate, endless)
    if endless:
        notes += ("The sweeps were stopped, as some values do not converge.",)
    if bound is not None and bound > TOLERANCE and sweeps is None and not given_theta:
        notes += ("The sweeps stopped before converging. Leave out --algo to get the exact values.",)
    return Solved(
        opened=opened,
        world=world,
        step=step,
        algo=algorithm.name,
        settings=algorithm.active_settings(settings),
        seconds=engine.seconds,
        notes=notes,
        find_estimate=lambda: estimate,
        start_value=engine.mdp.mean_over_starts(estimate.values),
        error_bound=None if world.estimated else bound,
        sweeps=engine.episodes,
    )


def _sweep_until_finite_converge(run: Run, exact: Floats, progress: RunProgress | None) -> bool:
    """Sweep on. True if it stopped because only the infinite values were still changing."""
    finite = np.isfinite(exact)
    before = np.inf
    while (
        finish_run(run, stop_condition(run.engine, episodes=run.engine.episodes // 2 + 2), progress)
        is StopReason.EPISODES
    ):
        error = abs(run.engine.estimate().values[finite] - exact[finite]).max(initial=0)
        if max(error, before) <= TOLERANCE / 1000:
            return True
        before = error
    return False


def _with_error_bound(reference: Solved, swept: Estimate, endless: bool) -> tuple[Estimate, float | None]:
    """A planner's estimate, and a bound on its error from the exact values."""
    exact = reference.estimate
    finite = np.isfinite(exact.values)
    if endless:
        swept = swept.with_infinities(exact.values, exact.q)
    if reference.error_bound is None or not (endless or finite.all()):
        return swept, None
    error = abs(swept.values[finite] - exact.values[finite]).max(initial=0)
    return swept, float(error) + reference.error_bound


def _which_map(world: World, step: int) -> tuple[str, ...]:
    later = [change for change in world.change_steps if change > step]
    if not later:
        return ()
    return (f"The map changes at step {later[0]:,}; --at-step {later[0]} solves it as it is then.",)
