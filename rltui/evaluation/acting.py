"""A learned policy, to act with in a Gymnasium environment."""

from functools import cached_property
from typing import Any, cast

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.errors import RltuiError
from rltui.run.engine import Engine


class GreedyActor:
    """The greedy policy of a run as it stands now, wherever the run goes later."""

    def __init__(self, engine: Engine, estimate: Estimate) -> None:
        self._source = engine
        self._world = engine.world
        self._estimate = estimate
        self._memoryless = engine.memoryless
        self._checkpoint = None if engine.world.states.finite else engine.capture()

    @cached_property
    def _engine(self) -> Engine:
        assert self._checkpoint
        return self._source.at(self._checkpoint)

    def act(self, observation: Any, mask: Any = None) -> Any:
        """The greedy action; of tied actions, the first. It is one that the environment's `mask` allows."""
        if not self._memoryless:
            raise RltuiError(
                "this policy has memory or noisy observations, so it cannot act on a state alone"
            )
        key = self._world.states.from_observation(observation)
        if self._checkpoint:
            here = self._engine.estimate_at(np.array([key]))
            action = int(here.policy[0].argmax()) if here.means is None else here.means[0]
        else:
            action = int(self._estimate.policy[cast(int, key)].argmax())
        return self._world.allowed(self._world.actions.env_action(key, action), key, mask)
