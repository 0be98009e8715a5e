"""A classic control problem as a world."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rltui.arrays import Floats, Ints
from rltui.errors import RltuiError, suggest
from rltui.jit import specialise
from rltui.worlds.checks import LayoutError
from rltui.worlds.control.dynamics import (
    FALLEN,
    FASTEST_1,
    FASTEST_2,
    MAX_SPIN,
    MAX_TORQUE,
    TRACK_END,
    Acrobot,
    CartPole,
    ControlEnv,
    MountainCar,
    Pendulum,
    move_all,
)
from rltui.worlds.control.states import AcrobotStates, CartPoleStates, MountainCarStates, PendulumStates
from rltui.worlds.real_actions import RealActions
from rltui.worlds.real_env import real_fields
from rltui.worlds.ring import ring_fields, ring_rows
from rltui.worlds.spaces import Actions, Box, ContinuousStates, SameActions, States
from rltui.worlds.world import BinnedWorld


class ControlProblem(NamedTuple):
    env: type[ControlEnv]
    states: type[ContinuousStates]
    box: Box
    actions: tuple[str, ...]  # Empty if they are real-valued.
    step_limit: int
    solved_return: float
    gym_class: str
    action_box: Box | None = None


PROBLEMS = {
    "mountain-car": ControlProblem(
        MountainCar,
        MountainCarStates,
        Box(("position", "velocity"), (-1.2, -0.07), (0.6, 0.07)),
        ("left", "coast", "right"),
        200,
        -110.0,
        "MountainCarEnv",
    ),
    "cart-pole": ControlProblem(
        CartPole,
        CartPoleStates,
        Box(
            ("position", "velocity", "angle", "spin"),
            (-TRACK_END, -3.0, -FALLEN, -3.5),
            (TRACK_END, 3.0, FALLEN, 3.5),
        ),
        ("left", "right"),
        500,
        475.0,
        "CartPoleEnv",
    ),
    "acrobot": ControlProblem(
        Acrobot,
        AcrobotStates,
        Box(
            ("cos θ1", "sin θ1", "cos θ2", "sin θ2", "spin 1", "spin 2"),
            (-1.0, -1.0, -1.0, -1.0, -FASTEST_1, -FASTEST_2),
            (1.0, 1.0, 1.0, 1.0, FASTEST_1, FASTEST_2),
        ),
        ("left", "coast", "right"),
        500,
        -100.0,
        "AcrobotEnv",
    ),
    "pendulum": ControlProblem(
        Pendulum,
        PendulumStates,
        Box(("cos θ", "sin θ", "spin"), (-1.0, -1.0, -MAX_SPIN), (1.0, 1.0, MAX_SPIN)),
        (),
        200,
        -200.0,  # Gymnasium sets none. This is the usual one in benchmarks.
        "PendulumEnv",
        Box(("torque",), (-MAX_TORQUE,), (MAX_TORQUE,)),
    ),
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ControlWorld(BinnedWorld):
    """One of the `PROBLEMS`, under a discount and a time limit."""

    dynamics: str
    gamma: float = 0.99

    def __post_init__(self) -> None:
        if not isinstance(self.dynamics, str) or self.dynamics not in PROBLEMS:
            hint = suggest(str(self.dynamics), PROBLEMS)
            raise LayoutError(f"unknown dynamics {self.dynamics!r:.40}; {hint}", key=("dynamics",))
        super().__post_init__()
        ring_rows(self.step_limit)

    @property
    def problem(self) -> ControlProblem:
        return PROBLEMS[self.dynamics]

    @cached_property
    def states(self) -> ContinuousStates:
        return self.problem.states(self.problem.box, ring_rows(self.step_limit), world_name=self.name)

    @cached_property
    def actions(self) -> Actions:
        box = self.problem.action_box
        return RealActions(box, self.action_bins) if box else SameActions(self.problem.actions)

    @property
    def step_limit(self) -> int:
        return self.max_steps or self.problem.step_limit

    @property
    def solved_return(self) -> float | None:
        problem = self.problem
        return problem.solved_return if self.step_limit == problem.step_limit else None

    def env(self, step: int = 0, starts_anywhere: bool = False) -> ControlEnv:
        if starts_anywhere:
            raise RltuiError(f"{self.name} is continuous, so it has no list of states to start from")
        problem = self.problem
        fields = ring_fields(problem.box, len(self.action_names()), self.step_limit)
        fields |= real_fields(self.actions, self.size)
        return problem.env(**fields | {"cache": np.full(2, np.nan)})

    def successors(self, observations: Floats, actions: Any) -> tuple[Floats, Floats, Ints]:
        """For each observation and its action: the next observation, the reward, and 1 if it is terminal."""
        unused = np.zeros(1, np.int32)
        moved = np.array(observations, float, order="C")
        fields = {"n_actions": unused, "observations": moved, "written": unused, "cache": np.full(2, np.nan)}
        fields |= real_fields(self.actions, 0)
        rewards = np.zeros(len(moved))
        ended = np.zeros(len(moved), np.int64)
        arguments = self.problem.env(**fields), self.actions.values(actions).ravel(), rewards, ended
        specialise(move_all, *arguments)(*arguments)
        return moved, rewards, ended

    def starts(self, count: int, seed: int = 0) -> Floats:
        """The first observations of so many episodes."""
        env = self.env()
        rng = np.random.default_rng(seed)
        return np.array([env.observations[env.reset(rng)].copy() for _ in range(count)])

    def play(self, choose: Callable[[Floats], Any], episodes: int, seed: int = 0) -> Floats:
        observations = self.starts(episodes, seed)
        running = np.arange(episodes)
        rewards = np.zeros((episodes, self.step_limit))
        for step in range(self.step_limit):
            observations, rewards[running, step], ended = self.successors(observations, choose(observations))
            observations = observations[ended == 0]
            running = running[ended == 0]
            if not len(running):
                break
        return rewards

    def value_ceiling(self, step: int = 0) -> float:
        return 1e4 + 100 * (1 / (1 - self.gamma) if self.gamma < 1 else self.step_limit)

    def _content(self) -> object:
        return self.dynamics

    def entries(self) -> dict[str, Any]:
        return self.heading() | {"dynamics": self.dynamics}


def problem_of(gym_class: str) -> ControlProblem | None:
    """The problem whose observations a class of Gymnasium's has, if there is one."""
    if gym_class == "Continuous_MountainCarEnv":  # Only its actions differ.
        gym_class = "MountainCarEnv"
    return next((problem for problem in PROBLEMS.values() if problem.gym_class == gym_class), None)


def example_observation(states: States) -> Floats | None:
    """One at which an episode starts, if these are the states of one of the `PROBLEMS`."""
    names = (name for name, problem in PROBLEMS.items() if type(states) is problem.states)
    return next((ControlWorld(dynamics=name).starts(1)[0] for name in names), None)
