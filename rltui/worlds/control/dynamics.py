"""The classic control problems, compiled, with the dynamics that Gymnasium gives them."""

import math
from typing import Any

from rltui.arrays import Floats, Ints, Rng
from rltui.jit import compiled, inline, subroutine
from rltui.worlds.real_env import RealEnv
from rltui.worlds.ring import RingEnv


class ControlEnv(RingEnv):
    """Deterministic dynamics whose whole state is in the observation."""

    cache: Floats  # Two numbers: the argument and the result of a slow function's latest call.

    def start(self, row: int, rng: Rng) -> None:
        """Write a first observation."""
        raise NotImplementedError

    def move(self, row: int, action: Any, next_row: int) -> tuple[float, bool]:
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
        self.observations[row, 0] = uniform(-0.6, -0.4, rng)
        self.observations[row, 1] = 0.0

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        rows = self.observations
        acceleration = 0.001 * (action - 1) - 0.0025 * self._slope(rows[row, 0])
        velocity = clip(rows[row, 1] + acceleration, -0.07, 0.07)
        position = clip(rows[row, 0] + velocity, -1.2, 0.6)
        if position == -1.2:
            velocity = max(velocity, 0.0)
        rows[next_row, 0] = position
        rows[next_row, 1] = velocity
        self._slope(position)  # The processor computes it while the agent chooses, and not after.
        return -1.0, position >= CAR_GOAL and velocity >= 0

    def _slope(self, position: float) -> float:
        if self.cache[0] != position:
            self.cache[0] = position
            self.cache[1] = math.cos(3 * position)
        slope: float = self.cache[1]
        return slope


TRACK_END = 2.4
FALLEN = math.radians(12)


@compiled
class CartPole(ControlEnv):
    """A pole balanced on a cart, by Euler's method. Barto, Sutton & Anderson 1983."""

    def start(self, row: int, rng: Rng) -> None:
        for column in range(4):
            self.observations[row, column] = uniform(-0.05, 0.05, rng)

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        rows = self.observations
        gravity = 9.8
        mass = 1.1
        pole_mass = 0.1
        half_length = 0.5
        dt = 0.02
        position = rows[row, 0]
        velocity = rows[row, 1]
        angle = rows[row, 2]
        spin = rows[row, 3]
        sin = math.sin(angle)
        cos = math.cos(angle)
        force = 10.0 if action == 1 else -10.0
        push = (force + pole_mass * half_length * spin * spin * sin) / mass
        angular = (gravity * sin - cos * push) / (half_length * (4 / 3 - pole_mass * cos * cos / mass))
        linear = push - pole_mass * half_length * angular * cos / mass
        position = position + dt * velocity
        angle = angle + dt * spin
        rows[next_row, 0] = position
        rows[next_row, 1] = velocity + dt * linear
        rows[next_row, 2] = angle
        rows[next_row, 3] = spin + dt * angular
        return 1.0, abs(position) > TRACK_END or abs(angle) > FALLEN


FASTEST_1 = 4 * math.pi
FASTEST_2 = 9 * math.pi


@compiled
class Acrobot(ControlEnv):
    """Two links with a motor at the joint between them, by Runge-Kutta. Sutton 1996."""

    def start(self, row: int, rng: Rng) -> None:
        angle1 = uniform(-0.1, 0.1, rng)
        angle2 = uniform(-0.1, 0.1, rng)
        self.write(row, angle1, angle2, uniform(-0.1, 0.1, rng), uniform(-0.1, 0.1, rng))

    def move(self, row: int, action: int, next_row: int) -> tuple[float, bool]:
        rows = self.observations
        torque = action - 1.0
        dt = 0.2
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
        rows[row, 0] = math.cos(angle1)
        rows[row, 1] = math.sin(angle1)
        rows[row, 2] = math.cos(angle2)
        rows[row, 3] = math.sin(angle2)
        rows[row, 4] = spin1
        rows[row, 5] = spin2


Arm = tuple[float, float, float, float]  # Both angles, then their velocities.


@inline
def _moved(arm: Arm, rates: Arm, dt: float) -> Arm:
    return arm[0] + dt * rates[0], arm[1] + dt * rates[1], arm[2] + dt * rates[2], arm[3] + dt * rates[3]


@subroutine()
def _arm_rates(arm: Arm, torque: float) -> Arm:
    """The equations of motion, for links whose mass, length and moment of inertia are all 1."""
    angle1, angle2, spin1, spin2 = arm
    gravity = 9.8
    sin2 = math.sin(angle2)
    cos2 = math.cos(angle2)
    d1 = 3.5 + cos2
    d2 = 1.25 + 0.5 * cos2
    phi2 = 0.5 * gravity * math.sin(angle1 + angle2)
    phi1 = phi2 + 1.5 * gravity * math.sin(angle1) - sin2 * spin2 * (0.5 * spin2 + spin1)
    second = (torque + d2 / d1 * phi1 - 0.5 * spin1 * spin1 * sin2 - phi2) / (1.25 - d2 * d2 / d1)
    return spin1, spin2, -(d2 * second + phi1) / d1, second


MAX_TORQUE = 2.0
MAX_SPIN = 8.0


@compiled
class Pendulum(ControlEnv, RealEnv):
    """A rod of mass 1 and length 1, with a motor too weak to lift it without swinging. Angle 0 is upright."""

    def start(self, row: int, rng: Rng) -> None:
        angle = uniform(-math.pi, math.pi, rng)
        self.write(row, angle, uniform(-1.0, 1.0, rng))

    def step(self, state: int, action: int, rng: Rng) -> tuple[int, float, bool, int]:
        self.chosen.settle(state, action)
        self.chosen.finish_step()
        row = self.next_row()
        reward, terminated = self.move(state, MAX_TORQUE * self.chosen.scaled[state, 0], row)
        return row, reward, terminated, -1

    def move(self, row: int, action: float, next_row: int) -> tuple[float, bool]:
        rows = self.observations
        gravity = 10.0
        dt = 0.05
        torque = clip(action, -MAX_TORQUE, MAX_TORQUE)
        angle = math.atan2(rows[row, 1], rows[row, 0])
        spin = rows[row, 2]
        cost = angle * angle + 0.1 * spin * spin + 0.001 * torque * torque
        spin = clip(spin + (1.5 * gravity * rows[row, 1] + 3 * torque) * dt, -MAX_SPIN, MAX_SPIN)
        self.write(next_row, angle + spin * dt, spin)
        return -cost, False

    def write(self, row: int, angle: float, spin: float) -> None:
        self.observations[row, 0] = math.cos(angle)
        self.observations[row, 1] = math.sin(angle)
        self.observations[row, 2] = spin


def move_all(env: ControlEnv, actions: Ints | Floats, rewards: Floats, ended: Ints) -> None:
    """Move the first rows in place, each by its action."""
    for row in range(len(actions)):
        rewards[row], ended[row] = env.move(row, actions[row], row)
