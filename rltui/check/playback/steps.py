"""Playing back a script's steps, whatever it learns from them."""

from collections.abc import Callable

import numpy as np

from rltui.algorithms.parts.records import Transition
from rltui.algorithms.parts.setup import Setup
from rltui.arrays import Rng
from rltui.check.playback.trajectory import Trajectory
from rltui.run.loop import AgentState
from rltui.run.playback import Recorded
from rltui.worlds.spaces import NO_ACTION

Reach = Callable[[int], Trajectory]  # The latest trajectory, after a short wait for it to go beyond a step.


class StepPlayback(Recorded):
    def __init__(self, trajectory: Trajectory, reach: Reach, setup: Setup) -> None:
        self._trajectory = trajectory
        self._reach = reach
        self._clock = setup.clock
        self._state_for = setup.env.state_for
        self._visits = setup.state.array("visits", len(setup.env.n_actions), np.int64)
        self.agent = setup.state.record("agent", AgentState.DTYPE)
        if not self._clock.steps:
            self._stand_before(0)

    def _stand_before(self, step: int) -> None:
        states = self._trajectory.state
        self.agent.state = self.agent.env_state = self._state_for(states[min(step, len(states) - 1)])

    def available(self, count: int) -> int:
        step = int(self._clock.steps)
        self._trajectory = self._reach(step)
        return max(0, min(count, self._trajectory.length - step))

    def step(self, t: Transition, rng: Rng) -> None:
        """It leaves `t.reason` to a subclass."""
        trajectory = self._trajectory
        step = int(self._clock.steps)
        t.state = t.env_state = self.agent.env_state
        t.next_state = t.next_env_state = self._state_for(trajectory.next_state[step])
        t.action = trajectory.action[step]
        t.next_action = NO_ACTION
        t.slip = -1
        t.reward = trajectory.reward[step]
        t.td_error = trajectory.td_error[step]
        t.terminated = trajectory.terminated[step]
        t.truncated = trajectory.truncated[step]
        self._visits[t.env_state] += 1
        self._stand_before(step + 1)
