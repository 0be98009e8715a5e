"""Episodes of the greedy policy, played on a copy of the run, for when its value cannot be computed."""

import math
from collections.abc import Iterator
from copy import copy

import numpy as np

from rltui.algorithms.base import Learner
from rltui.algorithms.parts.records import GREEDY, Transition
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Records, Rng
from rltui.jit import compiled, replaced
from rltui.run.engine import Engine
from rltui.run.logged_world import LoggedWorld
from rltui.run.loop import Interaction, reset_episode
from rltui.run.stop import StopCondition

EPISODES = 1000
CONTINUOUS_EPISODES = 100
# No new episode starts after this many steps in all, so that long episodes stay affordable.
STEPS = 50_000
INTERPRETED_STEPS = 2000
NEGLIGIBLE = 1e-4  # An episode stops when the discount has fallen to this.


@compiled
class FixedLearner(Learner):
    """Follows a policy and learns nothing."""

    policy: Floats

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return Row(self.policy, state, self.policy.shape[1]).sample(rng.random()), GREEDY

    def learn(self, t: Transition, rng: Rng) -> float:
        return 0.0


def greedy_steps(engine: Engine) -> Iterator[Records]:
    """The steps of whole episodes, a few hundred at a time. The run is left as it was."""
    most = INTERPRETED_STEPS if engine.algorithm.interpreted else STEPS
    twin = _greedy_twin(engine, most)
    run, end, last_episode = twin.compile(), twin.steps + most, twin.episodes + EPISODES
    while twin.episodes < last_episode and (twin.steps < end or twin.clock.episode_steps):
        # The loop is called directly, as the world must not change during a rollout.
        first, stop = twin.steps, StopCondition(episodes=last_episode if twin.steps < end else 0)
        parts = twin.source, twin.recent, twin.clock, twin.bins, twin.rng
        run(*parts, min(most // 10, 1024), stop.limits, None)
        yield twin.recent.latest(twin.steps - first)


def continuous_rewards(engine: Engine, episodes: int = CONTINUOUS_EPISODES, seed: int = 0) -> Floats:
    """The rewards of the greedy policy in a continuous world, by episode and step."""
    rng = np.random.default_rng(seed)

    def choose(observations: Floats) -> Ints:
        cumulative = engine.estimate_at(observations).policy.cumsum(1)
        actions: Ints = (cumulative > rng.random((len(cumulative), 1)) * cumulative[:, -1:]).argmax(1)
        return actions

    return engine.world.play(choose, episodes, seed)


def mean_return(engine: Engine, gamma: float | None = None) -> float:
    """The mean return of the greedy policy's episodes, under the world's discount or else `gamma`."""
    gamma = engine.world.gamma if gamma is None else gamma
    if isinstance(engine.world, LoggedWorld):  # There is nothing to act in.
        return math.nan
    if engine.world.continuous:
        rewards = continuous_rewards(engine)
        return float((rewards @ gamma ** np.arange(rewards.shape[1])).mean())
    steps = np.concatenate(list(greedy_steps(engine)))
    lengths = np.diff(np.flatnonzero(steps["terminated"] | steps["truncated"]), prepend=-1)
    times = np.arange(len(steps)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    return float(steps["reward"] @ gamma**times) / len(lengths)


def _greedy_twin(engine: Engine, most_steps: int) -> Engine:
    twin = copy(engine)
    twin.rng = np.random.default_rng()
    twin.restore(engine.capture())
    twin.rng = np.random.default_rng(0)
    source, gamma = twin.source, twin.world.gamma
    assert isinstance(source, Interaction)
    player = source.learner.frozen() or FixedLearner(source.learner.estimate().policy)
    horizon = math.inf if gamma == 1 else 1 + math.log(NEGLIGIBLE) / math.log(max(gamma, NEGLIGIBLE / 2))
    limit = int(min(source.step_limit, horizon, most_steps))
    twin.source = source = replaced(source, env=twin.world.env(twin.steps), learner=player, step_limit=limit)
    reset_episode(twin.clock)
    source.reset(twin.rng)
    return twin
