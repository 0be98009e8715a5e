"""Plain accounts of why a run is stuck, each with what to try."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from rltui.algorithms.estimate import Estimate
from rltui.algorithms.planning.sweeper import Sweeper
from rltui.arrays import evenly
from rltui.errors import RltuiError
from rltui.exact.optimal import solve
from rltui.exact.reach import loop_state, reachable
from rltui.runs.engine import Engine
from rltui.runs.interaction import Interaction
from rltui.runs.oracle import SMALL_WORLD
from rltui.worlds.grid import GridWorld
from rltui.worlds.world import World

# Steps for each state and action before it is fair to expect results.
_FAIR_TRIES = 300
_FAIR_STARTS = (
    10  # The same in episodes, for exploring starts, whose early episodes go round until cut short.
)
_LONGEST_WAIT = 1_000_000  # Steps without reward that are worth a word, however large the world.
# Noise makes a sound policy loop now and then, so one that was seen to be sound gets this many more looks.
_GRACE = 2
_looks_left: WeakKeyDictionary[Engine, int] = WeakKeyDictionary()


@dataclass(frozen=True)
class Diagnosis:
    problem: str
    advice: str


def diagnose(engine: Engine, estimate: Estimate) -> list[Diagnosis]:
    """The gravest first."""
    stage = engine.world.last_change(engine.steps)
    survey, found = _survey(engine.world, stage), []
    if survey.goal_cut_off:
        advice = "Open a way to it, or move the start."
        found.append(Diagnosis("The goal cannot be reached from the start.", advice))
    if isinstance(engine.method, Sweeper) and engine.method.stalled():
        found.append(Diagnosis("The values do not converge, as some loop never ends.", "Set gamma below 1."))
    if engine.algorithm.plans or survey.goal_cut_off:
        return found

    acting, predicts = isinstance(engine.source, Interaction), engine.algorithm.aim == "policy"
    if acting and survey.can_end and engine.episodes >= 10 and engine.clock["terminations"] == 0:
        advice = f"Raise max-steps, or {'choose a policy that ends' if predicts else 'explore more'}."
        # REINFORCE gets here by locking into a loop, and has no way to explore more.
        advice = _loop_advice(engine) if "baseline" in engine.settings and survey.has_room else advice
        found.append(Diagnosis("Every episode has been cut short.", advice))
    if predicts:
        return found
    if (
        isinstance(engine.source, Interaction)
        and engine.source.agent["best_reward"] <= 0 < survey.best_reward
        and engine.steps >= min(survey.fair_steps, _LONGEST_WAIT)
    ):
        optimism = "" if engine.algorithm.family == "Policy gradient" else "Explore more, or "
        advice = f"{optimism}drive the agent there by hand.".capitalize()
        found.append(Diagnosis("No positive reward has been seen yet.", advice))
    # With a memory, the arrows on the grid are not the whole policy.
    fair_episodes = _FAIR_STARTS * survey.actions if engine.algorithm.starts_anywhere else 0
    had_time = engine.steps - stage >= survey.fair_steps and engine.episodes >= fair_episodes
    if not found and engine.memoryless and survey.can_end and had_time:
        state = loop_state(engine.mdp, estimate.policy)
        _looks_left[engine] = _GRACE if state is None else _looks_left.get(engine, 0) - 1
        if state is not None and _looks_left[engine] < 0 and not survey.best_to_loop:
            problem = f"The greedy policy loops at {engine.world.state_name(state)}."
            found.append(Diagnosis(problem, _loop_advice(engine)))
    return found


def divergence_advice(engine: Engine) -> str:
    """What to change once the values have blown up."""
    settings = engine.settings
    if settings.get("sampling") == "ordinary":
        return "Set sampling to weighted."
    if settings.get("traces") == "accumulating":
        return "Set traces to replacing, or lower alpha or lambda."
    if engine.algorithm.family == "Deep":
        return "Lower the step size, and keep replay, the target network and clipping on."
    return "Lower alpha or gamma." if "alpha" in settings else "Lower gamma, or use smaller rewards."


def _loop_advice(engine: Engine) -> str:
    settings = engine.settings
    if settings.get("offline"):
        return "Record more steps, with more exploration."
    if settings.get("observe", "state") != "state":
        return "Places that look alike may need different actions: give it memory."
    if "baseline" in settings and settings["step_size"] != "adam":
        return "Long episodes make REINFORCE's steps huge: restart with step-size adam and alpha 0.01."
    if engine.algorithm.family == "Policy gradient":
        return "Train longer, or restart with a smaller alpha."
    if settings.get("step_size") in ("1/n", "1/t"):
        return "Averages never forget the early returns: set step-size to constant."
    if settings.get("kappa"):
        return "Lower kappa: its bonus makes untried moves look best."
    return "Train longer, or lower alpha." if "alpha" in settings else "Train longer, or explore more."


class _Survey:
    """What is possible in a world, whatever the learner does."""

    def __init__(self, world: World, stage: int) -> None:
        self._world, self._mdp = world, (mdp := world.mdp(stage))
        met = reachable(mdp)
        outcomes_met = np.repeat(met, np.diff(mdp.first[:: mdp.width]))
        self.best_reward = float(mdp.reward[outcomes_met].max())
        self.actions = int(mdp.choices[met & ~mdp.terminal].sum())
        self.fair_steps = _FAIR_TRIES * self.actions
        self.has_room = world.step_limit >= met.sum()  # For the longest path without a loop.
        self.can_end = bool((met & mdp.terminal).any())
        self.goal_cut_off = bool(mdp.terminal.any()) and not self.can_end
        if isinstance(world, GridWorld):
            board = world.board(stage)
            pay = {
                tile: world.step_reward if tile.reward is None else tile.reward
                for tile in board.tiles.values()
                if tile.terminal
            }
            goals = board.where(lambda tile: tile in pay and pay[tile] == max(pay.values()))
            self.goal_cut_off = bool(pay) and not (met[:-1].reshape(-1, *world.shape) & goals).any()

    @cached_property
    def best_to_loop(self) -> bool:
        """Whether never ending is itself optimal. Where that is slow to find out, it is taken not to be."""
        if len(self._mdp.terminal) > SMALL_WORLD:
            return False
        try:
            best = solve(self._mdp, self._world.gamma).best
        except RltuiError:
            return True
        return loop_state(self._mdp, evenly(best)) is not None


_survey = lru_cache(2)(_Survey)
