"""The classic control problems, compiled, with the dynamics that Gymnasium gives them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltui.arrays import Floats, Ints, Rng
from rltui.errors import RltuiError, suggest
from rltui.jit import compiled, inline, specialise, subroutine
from rltui.worlds.checks import LayoutError
from rltui.worlds.continuous import RingEnv, ring_fields, ring_rows
from rltui.worlds.env import Space
from rltui.worlds.toml_text import toml_entries
from rltui.worlds.world import RuledWorld, World


class ControlEnv(RingEnv):
    """Deterministic dynamics whose whole state is in the observation."""

    cache: Floats  # Two numbers: the argument and the result of a slow function's latest call.

    def start(self, row: int, rng: Rng) -> None:
        """Write a first observation."""
        raise NotImplementedError

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        """Write the next observation. Returns the reward, and whether it is terminal."""
        raise NotImplementedError

    def reset(self, rng: Rng) -> int:
        row = self.next_row()
        self.start(row, rng)
        return row

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        row = self.next_row()
        reward, terminated = self.move(state, action, row)
        return row, reward, terminated, -1


@inline
def clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@inline
def uniform(low: float, high: float, rng: Rng) -> float:
    return low + (high - low) * rng.random()


CAR_GOAL = 0.5


@compiled
class MountainCar(ControlEnv):
    """A car too weak to climb the hill without a run-up. Moore 1990; Sutton & Barto, example 10.1."""

    def start(self, row: int, rng: Rng) -> None:
        self.observations[row, 0], self.observations[row, 1] = uniform(-0.6, -0.4, rng), 0.0

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        rows = self.observations
        acceleration = 0.001 * (action - 1) - 0.0025 * self._slope(rows[row, 0])
        velocity = clip(rows[row, 1] + acceleration, -0.07, 0.07)
        position = clip(rows[row, 0] + velocity, -1.2, 0.6)
        if position == -1.2:
            velocity = max(velocity, 0.0)
        rows[next_row, 0], rows[next_row, 1] = position, velocity
        self._slope(position)  # The processor computes it while the agent chooses, and not after.
        return -1.0, position >= CAR_GOAL and velocity >= 0

    def _slope(self, position: float) -> float:
        if self.cache[0] != position:
            self.cache[0], self.cache[1] = position, math.cos(3 * position)
        slope: float = self.cache[1]
        return slope


TRACK_END, FALLEN = 2.4, math.radians(12)


@compiled
class CartPole(ControlEnv):
    """A pole balanced on a cart, by Euler's method. Barto, Sutton & Anderson 1983."""

    def start(self, row: int, rng: Rng) -> None:
        for column in range(4):
            self.observations[row, column] = uniform(-0.05, 0.05, rng)

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        rows, gravity, mass, pole_mass, half_length, dt = self.observations, 9.8, 1.1, 0.1, 0.5, 0.02
        position, velocity, angle, spin = rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]
        sin, cos, force = math.sin(angle), math.cos(angle), 10.0 if action == 1 else -10.0
        push = (force + pole_mass * half_length * spin * spin * sin) / mass
        angular = (gravity * sin - cos * push) / (half_length * (4 / 3 - pole_mass * cos * cos / mass))
        linear = push - pole_mass * half_length * angular * cos / mass
        position, angle = position + dt * velocity, angle + dt * spin
        rows[next_row, 0], rows[next_row, 1] = position, velocity + dt * linear
        rows[next_row, 2], rows[next_row, 3] = angle, spin + dt * angular
        return 1.0, abs(position) > TRACK_END or abs(angle) > FALLEN


FASTEST_1, FASTEST_2 = 4 * math.pi, 9 * math.pi


@compiled
class Acrobot(ControlEnv):
    """Two links with a motor at the joint between them, by Runge-Kutta. Sutton 1996."""

    def start(self, row: int, rng: Rng) -> None:
        angle1, angle2 = uniform(-0.1, 0.1, rng), uniform(-0.1, 0.1, rng)
        self.write(row, angle1, angle2, uniform(-0.1, 0.1, rng), uniform(-0.1, 0.1, rng))

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        rows, torque, dt = self.observations, action - 1.0, 0.2
        now = (
            math.atan2(rows[row, 1], rows[row, 0]),
            math.atan2(rows[row, 3], rows[row, 2]),
            rows[row, 4],
            rows[row, 5],
        )
        k1 = _arm_rates(now, torque)
        k2 = _arm_rates(_moved(now, k1, dt / 2), torque)
        k3 = _arm_rates(_moved(now, k2, dt / 2), torque)
        k4 = _arm_rates(_moved(now, k3, dt), torque)
        angle1, angle2, spin1, spin2 = _moved(now, _moved(_moved(_moved(k1, k2, 2), k3, 2), k4, 1), dt / 6)
        self.write(
            next_row, angle1, angle2, clip(spin1, -FASTEST_1, FASTEST_1), clip(spin2, -FASTEST_2, FASTEST_2)
        )
        above_line = -math.cos(angle1) - math.cos(angle1 + angle2) > 1
        return 0.0 if above_line else -1.0, above_line

    def write(self, row: int, angle1: float, angle2: float, spin1: float, spin2: float) -> None:
        rows = self.observations
        rows[row, 0], rows[row, 1] = math.cos(angle1), math.sin(angle1)
        rows[row, 2], rows[row, 3] = math.cos(angle2), math.sin(angle2)
        rows[row, 4], rows[row, 5] = spin1, spin2


Arm = tuple[float, float, float, float]  # Both angles, then their velocities.


@inline
def _moved(arm: Arm, rates: Arm, dt: float) -> Arm:
    return arm[0] + dt * rates[0], arm[1] + dt * rates[1], arm[2] + dt * rates[2], arm[3] + dt * rates[3]


@subroutine()
def _arm_rates(arm: Arm, torque: float) -> Arm:
    """The equations of motion, for links whose mass, length and moment of inertia are all 1."""
    angle1, angle2, spin1, spin2 = arm
    gravity, sin2, cos2 = 9.8, math.sin(angle2), math.cos(angle2)
    d1, d2 = 3.5 + cos2, 1.25 + 0.5 * cos2
    phi2 = 0.5 * gravity * math.sin(angle1 + angle2)
    phi1 = phi2 + 1.5 * gravity * math.sin(angle1) - sin2 * spin2 * (0.5 * spin2 + spin1)
    second = (torque + d2 / d1 * phi1 - 0.5 * spin1 * spin1 * sin2 - phi2) / (1.25 - d2 * d2 / d1)
    return spin1, spin2, -(d2 * second + phi1) / d1, second


class Problem(NamedTuple):
    env: type[ControlEnv]
    space: Space
    actions: tuple[str, ...]
    step_limit: int
    solved_return: float
    gym_class: str


PROBLEMS = {
    "mountain-car": Problem(
        MountainCar,
        Space(("position", "velocity"), (-1.2, -0.07), (0.6, 0.07)),
        ("left", "coast", "right"),
        200,
        -110.0,
        "MountainCarEnv",
    ),
    "cart-pole": Problem(
        CartPole,
        Space(
            ("position", "velocity", "angle", "spin"),
            (-TRACK_END, -3.0, -FALLEN, -3.5),
            (TRACK_END, 3.0, FALLEN, 3.5),
        ),
        ("left", "right"),
        500,
        475.0,
        "CartPoleEnv",
    ),
    "acrobot": Problem(
        Acrobot,
        Space(
            ("cos θ1", "sin θ1", "cos θ2", "sin θ2", "spin 1", "spin 2"),
            (-1.0, -1.0, -1.0, -1.0, -FASTEST_1, -FASTEST_2),
            (1.0, 1.0, 1.0, 1.0, FASTEST_1, FASTEST_2),
        ),
        ("left", "coast", "right"),
        500,
        -100.0,
        "AcrobotEnv",
    ),
}


def move_all(env: ControlEnv, actions: Ints, rewards: Floats, ended: Ints) -> None:
    """Move the first rows in place, each by its action."""
    for row in range(len(actions)):
        rewards[row], ended[row] = env.move(row, actions[row], row)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ControlWorld(RuledWorld):
    """One of the `PROBLEMS`, under a discount and a time limit."""

    dynamics: str
    gamma: float = 0.99

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.dynamics, str) or self.dynamics not in PROBLEMS:
            hint = suggest(str(self.dynamics), PROBLEMS)
            raise LayoutError(f"unknown dynamics {self.dynamics!r:.40}; {hint}", key=("dynamics",))
        ring_rows(self.step_limit)

    @property
    def continuous(self) -> bool:
        return True

    @property
    def space(self) -> Space:
        return PROBLEMS[self.dynamics].space

    @property
    def size(self) -> int:
        return ring_rows(self.step_limit)

    @property
    def step_limit(self) -> int:
        return self.max_steps or PROBLEMS[self.dynamics].step_limit

    @property
    def solved_return(self) -> float | None:
        problem = PROBLEMS[self.dynamics]
        return problem.solved_return if self.step_limit == problem.step_limit else None

    def env(self, step: int = 0, starts_anywhere: bool = False) -> ControlEnv:
        if starts_anywhere:
            raise RltuiError(f"{self.name} is continuous, so it has no list of states to start from")
        problem = PROBLEMS[self.dynamics]
        fields = ring_fields(problem.space, len(problem.actions), self.step_limit)
        return problem.env(**fields | {"cache": np.full(2, np.nan)})

    def successors(self, observations: Floats, actions: Ints) -> tuple[Floats, Floats, Ints]:
        """For each observation and its action: the next observation, the reward, and 1 if it is terminal."""
        unused, moved = np.zeros(1, np.int32), np.array(observations, float, order="C")
        fields = {"n_actions": unused, "observations": moved, "written": unused, "cache": np.full(2, np.nan)}
        rewards, ended = np.zeros(len(moved)), np.zeros(len(moved), np.int64)
        arguments = PROBLEMS[self.dynamics].env(**fields), np.array(actions, np.int64), rewards, ended
        specialise(move_all, *arguments)(*arguments)
        return moved, rewards, ended

    def starts(self, count: int, seed: int = 0) -> Floats:
        """The first observations of so many episodes."""
        env, rng = self.env(), np.random.default_rng(seed)
        return np.array([env.observations[env.reset(rng)].copy() for _ in range(count)])

    def play(self, choose: Callable[[Floats], Ints], episodes: int, seed: int = 0) -> Floats:
        observations, running = self.starts(episodes, seed), np.arange(episodes)
        rewards = np.zeros((episodes, self.step_limit))
        for step in range(self.step_limit):
            observations, rewards[running, step], ended = self.successors(observations, choose(observations))
            observations, running = observations[ended == 0], running[ended == 0]
            if not len(running):
                break
        return rewards

    def value_ceiling(self, step: int = 0) -> float:
        return 1e4 + 100 * (1 / (1 - self.gamma) if self.gamma < 1 else self.step_limit)

    def state_name(self, state: int) -> str:
        return "s"

    def find_state(self, name: str) -> int:
        raise RltuiError(f"{self.name} is continuous, so its states have no names")

    def action_names(self, state: int = 0) -> tuple[str, ...]:
        return PROBLEMS[self.dynamics].actions

    def same_states(self, other: World) -> bool:
        return isinstance(other, ControlWorld) and (self.dynamics, self.size) == (other.dynamics, other.size)

    def _content(self) -> object:
        return self.dynamics

    def to_toml(self) -> str:
        return "\n".join(toml_entries(self.heading() | {"dynamics": self.dynamics})) + "\n"


def problem_of(world: World) -> str | None:
    """Which of the `PROBLEMS` a world has the observations of, compiled or from Gymnasium."""
    if isinstance(world, ControlWorld):
        return world.dynamics
    return next((name for name, problem in PROBLEMS.items() if problem.gym_class == world.gym_class), None)
