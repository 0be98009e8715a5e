"""The start value of the greedy policy: computed where that is possible, and otherwise played out."""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from rltui.algorithms.estimate import Estimate
from rltui.algorithms.method import Learner
from rltui.algorithms.records import GREEDY
from rltui.algorithms.row import Row
from rltui.arrays import Floats, Record, Rng
from rltui.exact.evaluation import start_value
from rltui.jit import compiled, replaced
from rltui.runs.engine import Engine
from rltui.runs.interaction import Interaction
from rltui.runs.loop import Until, reset_episode

EPISODES = 1000
# No new rollout starts after this many steps in all, so that long episodes stay affordable.
STEPS = 50_000
INTERPRETED_STEPS = 2000
NEGLIGIBLE = 1e-4  # A rollout stops when the discount has fallen to this.


class GreedyValue(NamedTuple):
    value: float
    exact: bool  # Otherwise it is a mean over rollouts.


@compiled
class Follower(Learner):
    policy: Floats

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return Row(self.policy, state, self.policy.shape[1]).pick_weighted(rng.random()), GREEDY

    def learn(self, step: Record, rng: Rng) -> float:
        return 0.0


def greedy_value(engine: Engine, estimate: Estimate) -> GreedyValue:
    """`estimate` is the engine's latest. Ties are split evenly, and the run is left as it was."""
    if engine.memoryless:
        return GreedyValue(start_value(engine.mdp, engine.world.gamma, estimate.policy), exact=True)
    return GreedyValue(_mean_return(_greedy_twin(engine)), exact=False)


def _greedy_twin(engine: Engine) -> Engine:
    twin = copy(engine)
    twin.rng = np.random.default_rng()
    twin.restore(engine.capture())
    twin.rng = np.random.default_rng(0)
    source = twin.source
    assert isinstance(source, Interaction)
    player = source.learner.frozen() or Follower(source.learner.estimate().policy)
    gamma = twin.world.gamma
    horizon = math.inf if gamma == 1 else 1 + math.log(NEGLIGIBLE) / math.log(max(gamma, NEGLIGIBLE / 2))
    limit = int(min(source.step_limit, horizon, INTERPRETED_STEPS if twin.algorithm.interpreted else STEPS))
    twin.source = source = replaced(source, mdp=twin.mdp, learner=player, step_limit=limit)
    reset_episode(twin.clock)
    source.restart(twin.rng)
    return twin


def _mean_return(twin: Engine) -> float:
    run, gamma, returns = twin.compile(), twin.world.gamma, [0.0]
    end = twin.steps + (INTERPRETED_STEPS if twin.algorithm.interpreted else STEPS)
    while len(returns) <= EPISODES and (twin.steps < end or twin.clock["episode_steps"]):
        # The loop is called directly, as the world must not change during a rollout.
        first, elapsed, episodes = twin.steps, int(twin.clock["episode_steps"]), twin.episodes
        limits = Until(episodes=episodes + 1).limits()
        run(twin.source, twin.recent, twin.clock, twin.bins, twin.rng, len(twin.recent.records), limits)
        rewards = twin.recent.latest(twin.steps - first)["reward"]
        returns[-1] += rewards @ gamma ** np.arange(elapsed, elapsed + len(rewards))
        if twin.episodes > episodes:
            returns.append(0.0)
    return float(np.mean(returns[:-1]))
