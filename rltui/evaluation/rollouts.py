"""Episodes of the greedy policy, played on a copy of the run, for when its value cannot be computed.

A Gymnasium environment is not copied: the episodes are played in the very one that the run learns in.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rltui.algorithms.base import Learner
from rltui.algorithms.parts.records import GREEDY, Transition
from rltui.algorithms.parts.values import Row
from rltui.arrays import Floats, Ints, Records, Rng, evenly
from rltui.jit import compiled, kernel, replaced
from rltui.run.engine import Engine
from rltui.run.loop import Interaction
from rltui.run.stop import StopCondition
from rltui.worlds.env import EnvFailed
from rltui.worlds.mdp import Mdp

EPISODES = 1000
CONTINUOUS_EPISODES = 100
# No new episode starts after this many steps in all, so that long episodes stay affordable.
STEPS = 50_000
INTERPRETED_STEPS = 2000
GYMNASIUM_STEPS_AN_EPISODE = 200  # Of a continuous world: so many for each episode that is asked for.
GYMNASIUM_MIN_STEPS = 500  # Beyond these, scoring takes no more steps of Gymnasium than learning has.
MODEL_STEPS = 20_000_000
NEGLIGIBLE = 1e-4  # An episode stops when the discount has fallen to this.


@compiled
class FixedLearner(Learner):
    """Follows a policy and learns nothing."""

    policy: Floats

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        return Row(self.policy, state, self.policy.shape[1]).sample(rng.random()), GREEDY

    def learn(self, t: Transition, rng: Rng) -> float:
        return 0.0


class Returns(NamedTuple):
    """Of each episode."""

    discounted: Floats
    undiscounted: Floats


def greedy_steps(
    engine: Engine, episodes: int = EPISODES, seed: int = 0, whole: bool = False, at_random: bool = False
) -> Iterator[Records]:
    """The steps of episodes, a few hundred at a time. The run is left as it was.

    Unless `whole`, an episode stops where the discount leaves nothing of its rewards.
    """
    most = STEPS if engine.all_compiled else INTERPRETED_STEPS * max(episodes // EPISODES, 1)
    most = _affordable(engine, most)
    with _scoring(engine):
        twin = _greedy_twin(engine, most, seed, 1.0 if whole else engine.world.gamma, at_random)
        run = twin.compile()
        end = twin.steps + most
        last_episode = twin.episodes + episodes
        while twin.episodes < last_episode and (twin.steps < end or twin.clock.episode_steps):
            # The loop is called directly, as the world must not change during a rollout.
            first = twin.steps
            stop = StopCondition(episodes=last_episode if twin.steps < end else 0)
            twin.call_loop(run, min(most // 10, 1024), stop)
            yield twin.recent.latest(twin.steps - first)


def episode_returns(
    engine: Engine, episodes: int | None = None, seed: int = 0, whole: bool = True, at_random: bool = False
) -> Returns:
    """The returns of the greedy policy, or of play `at_random`. Unless `whole`, trust only the discounted."""
    gamma = engine.world.gamma
    if not engine.world.can_be_stepped:  # There is nothing to act in.
        return Returns(np.full(1, math.nan), np.full(1, math.nan))
    if not engine.world.states.finite:
        played = _continuous_rewards(engine, episodes or CONTINUOUS_EPISODES, seed, at_random)
        discounted = [rewards @ gamma ** np.arange(rewards.shape[1]) for rewards in played]
        return Returns(np.concatenate(discounted), np.concatenate([rewards.sum(1) for rewards in played]))
    steps = np.concatenate(list(greedy_steps(engine, episodes or EPISODES, seed, whole, at_random)))
    lengths = np.diff(np.flatnonzero(steps["terminated"] | steps["truncated"]), prepend=-1)
    firsts = np.cumsum(lengths) - lengths
    discounts = gamma ** (np.arange(len(steps)) - np.repeat(firsts, lengths))
    return Returns(*(np.add.reduceat(steps["reward"] * weights, firsts) for weights in (discounts, 1.0)))


@kernel
def sampled_value(mdp: Mdp, gamma: float, policy: Floats, rng: Rng) -> float:
    """A policy's mean discounted return in a model. As for an exact value, there is no time limit.

    An episode that is still going after `MODEL_STEPS` is cut off there.
    """
    total = 0.0
    episodes = 0
    steps = 0
    while episodes < EPISODES and steps < MODEL_STEPS:
        state = mdp.draw_start(rng)
        discount = 1.0
        end = steps + MODEL_STEPS
        while not mdp.terminal[state] and discount > NEGLIGIBLE and steps < end:
            outcome = mdp.draw_outcome(state, Row(policy, state, mdp.max_actions).sample(rng.random()), rng)
            total += discount * mdp.reward[outcome]
            state = mdp.successor[outcome]
            discount = discount * gamma
            steps = steps + 1
        episodes += 1
    return total / episodes


def _continuous_rewards(engine: Engine, episodes: int, seed: int, at_random: bool) -> list[Floats]:
    """Rewards by episode and step, in batches of episodes."""
    rng = np.random.default_rng([seed, 1])  # Not the stream that draws the starts.

    def choose(observations: Floats) -> Ints | Floats:
        if at_random:
            return rng.integers(engine.env.max_actions(), size=len(observations))
        estimate = engine.estimate_at(observations)
        if estimate.means is not None:
            return estimate.means
        cumulative = estimate.policy.cumsum(1)
        actions: Ints = (cumulative > rng.random((len(cumulative), 1)) * cumulative[:, -1:]).argmax(1)
        return actions

    if engine.world.compiled:
        return [engine.world.play(choose, episodes, seed)]
    steps_left = _affordable(engine, GYMNASIUM_STEPS_AN_EPISODE * episodes)
    played: list[Floats] = []
    with _scoring(engine):
        while steps_left > 0 and len(played) < episodes:
            played.append(engine.world.play(choose, 1, int(rng.integers(2**32))))
            steps_left -= played[-1].size
    return played


def _affordable(engine: Engine, steps: int) -> int:
    """Fewer steps than these if each is a call of Gymnasium, and the run itself has taken fewer."""
    if engine.world.for_rollouts().compiled:
        return steps
    return min(steps, max(engine.steps, GYMNASIUM_MIN_STEPS))


@contextmanager
def _scoring(engine: Engine) -> Iterator[None]:
    """A block that has the environment to itself. A failure in it is not one of a step of the run."""
    try:
        with engine.world.stepping():
            yield
    except EnvFailed as error:
        raise EnvFailed(f"while the policy of step {engine.steps:,} was scored, {error}") from error


def _greedy_twin(engine: Engine, most_steps: int, seed: int, gamma: float, at_random: bool) -> Engine:
    acting = {**engine.settings, "offline": ""}
    twin = engine.at(replace(engine.capture(), world=engine.world.for_rollouts(), settings=acting))
    twin.rng = np.random.default_rng(seed)
    source = twin.source
    assert isinstance(source, Interaction)
    player: Learner
    if at_random:
        player = FixedLearner(evenly(np.arange(twin.env.max_actions()) < twin.observer.n_actions[:, None]))
    else:
        player = source.learner.frozen() or FixedLearner(source.learner.estimate().policy)
    horizon = math.inf if gamma == 1 else 1 + math.log(NEGLIGIBLE) / math.log(max(gamma, NEGLIGIBLE / 2))
    limit = int(min(source.step_limit, horizon, most_steps if engine.model else math.inf))
    twin.env = twin.world.env(twin.steps).bind_state(twin.state.get_or_create)
    twin.source = replaced(source, env=twin.env, learner=player, step_limit=limit)
    twin.start_episode()
    return twin
