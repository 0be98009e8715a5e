"""A learned policy, to act with in a Gymnasium environment."""

from functools import cached_property
from typing import Any

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.errors import RltuiError
from rltui.run.engine import Engine


class GreedyActor:
    """The greedy policy of a run as it stands now, wherever the run goes later."""

    def __init__(self, engine: Engine, estimate: Estimate) -> None:
        self._source, self._world, self._estimate = engine, engine.world, estimate
        self._memoryless = engine.memoryless
        self._checkpoint = engine.capture() if engine.world.continuous else None

    @cached_property
    def _engine(self) -> Engine:
        assert self._checkpoint
        return self._source.at(self._checkpoint)

    def act(self, observation: Any) -> int:
        """The greedy action; of tied actions, the first."""
        world = self._world
        if not self._memoryless:
            raise RltuiError(
                "this policy has memory or noisy observations, so it cannot act on a state alone"
            )
        if world.continuous:
            rows = np.array([world.row_of(observation)], float)
            state, policy = 0, self._engine.estimate_at(rows).policy[0]
        else:
            state = world.state_of(observation)
            policy = self._estimate.policy[state]
        return world.env_action(state, int(policy.argmax()))
