"""How far an update moves a value."""

import math

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.schedules import Harmonic, Schedule, schedule_for
from rltui.arrays import Floats
from rltui.jit import compiled

STEP_SIZE_SETTINGS = ("step_size", "alpha", "alpha_to", "alpha_steps")
_TINY = 1e-8
_BETA_1, _BETA_2 = 0.9, 0.999


class StepSize:
    def stride(self, state: int, action: int, error: float, visits: float) -> tuple[float, float]:
        """Alpha and momentum: the value moves by alpha × (error + momentum).

        `visits` is how much this update counts as a visit: 0 when only a trace leads to it.
        """
        raise NotImplementedError


@compiled
class Scheduled(StepSize):
    schedule: Schedule

    def stride(self, state: int, action: int, error: float, visits: float) -> tuple[float, float]:
        return self.schedule.level(), 0.0


@compiled
class Averaging(StepSize):
    counts: Floats

    def stride(self, state: int, action: int, error: float, visits: float) -> tuple[float, float]:
        count: float = self.counts[state, action] + visits
        self.counts[state, action] = count
        return (visits or 1.0) / (count or 1.0), 0.0


@compiled
class AdaGrad(StepSize):
    alpha: float
    squares: Floats

    def stride(self, state: int, action: int, error: float, visits: float) -> tuple[float, float]:
        self.squares[state, action] += error * error
        return self.alpha / (math.sqrt(self.squares[state, action]) + _TINY), 0.0


@compiled
class Adam(StepSize):
    """Each value has its own moments and its own count of updates."""

    alpha: float
    moments: Floats  # Running means of the error, of 1, of its square, and of 1: the ones correct the bias.

    def stride(self, state: int, action: int, error: float, visits: float) -> tuple[float, float]:
        mean = self.running_mean(state, action, 0, _BETA_1, error)
        square = self.running_mean(state, action, 2, _BETA_2, error * error)
        return self.alpha / (math.sqrt(square) + _TINY), mean - error

    def running_mean(self, state: int, action: int, slot: int, beta: float, sample: float) -> float:
        total: float = beta * self.moments[state, action, slot] + (1 - beta) * sample
        weight: float = beta * self.moments[state, action, slot + 1] + (1 - beta)
        # Numbers near underflow are very slow to compute with.
        self.moments[state, action, slot] = 0.0 if abs(total) < 1e-200 else total
        self.moments[state, action, slot + 1] = weight
        return total / weight


def step_size_for(setup: Setup, name: str, shape: tuple[int, ...]) -> StepSize:
    """For the table `name`. An algorithm without the `step_size` setting averages."""
    settings, memory = setup.settings, setup.memory
    match kind := settings.get("step_size", "1/n"):
        case "1/n":
            return Averaging(memory.array(f"{name}.counts", shape))
        case "1/t":
            return Scheduled(Harmonic(1.0, setup.clock))
        case "adagrad":
            return AdaGrad(settings["alpha"], memory.array(f"{name}.squares", shape))
        case "adam":
            return Adam(settings["alpha"], memory.array(f"{name}.moments", (*shape, 4)))
    start, end, steps = (settings[key] for key in STEP_SIZE_SETTINGS[1:])
    return Scheduled(schedule_for(kind, start, end, steps, setup.clock))
