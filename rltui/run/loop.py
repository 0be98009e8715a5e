"""The one loop that drives every algorithm, compiled or interpreted, and the agent that feeds it steps."""

from typing import Protocol

from rltui.algorithms.base import Learner
from rltui.algorithms.parts.observer import Observer
from rltui.algorithms.parts.records import BY_HAND, Clock, Transition
from rltui.algorithms.parts.state import Ring
from rltui.arrays import Byte, Index, Int32, Ints, Rng, Struct
from rltui.jit import compiled, inline
from rltui.run.curves import Bins
from rltui.run.stop import DIVERGED, StopReason
from rltui.run.watchpoint import Watchpoint
from rltui.worlds.env import Env
from rltui.worlds.spaces import NO_ACTION

# Why `loop` stopped before its count. It returns a position in these.
REASONS = (None, StopReason.DIVERGED, StopReason.UNTIL, StopReason.CONVERGED, StopReason.EPISODES)
_COUNT_REACHED, _DIVERGED, _UNTIL, _CONVERGED, _EPISODES = range(len(REASONS))


class Source(Protocol):
    """Where steps come from: an agent in an environment, a file of transitions, or a planner."""

    def step(self, t: Transition, rng: Rng) -> None: ...


def loop(
    source: Source,
    recent: Ring,
    clock: Clock,
    bins: Bins,
    rng: Rng,
    count: int,
    limits: tuple[int, int, float, float, float, bool],
    watchpoint: Watchpoint | None,
) -> int:
    """Take `count` steps, or fewer if one of a `StopCondition`'s limits is met. See `REASONS`."""
    episodes, state, floor, ceiling, td_error, converged = limits
    for _ in range(count):
        t: Transition = recent.add()
        source.step(t, rng)
        reward = t.reward
        error = abs(t.td_error)
        # Without short circuits, so that the usual case costs one branch. NaN fails every comparison.
        met = (t.next_env_state == state) | (reward <= floor) | (reward >= ceiling) | (not error <= td_error)
        clock.steps += 1
        clock.episode_steps += 1
        clock.episode_return += reward
        clock.episode_error += error
        if watchpoint is not None:  # Decided when compiling, so that it costs other runs nothing.
            met |= watchpoint.check(clock.steps)
        if t.terminated | t.truncated:
            bins.add_episode(clock)
            clock.episodes += 1
            clock.terminations += t.terminated
            reset_episode(clock)
            if not met and ((converged & t.converged) | (clock.episodes >= episodes)):
                return _CONVERGED if converged & t.converged else _EPISODES
        if met:
            return _UNTIL if error <= DIVERGED else _DIVERGED
    return _COUNT_REACHED


@inline
def reset_episode(clock: Clock) -> None:
    clock.episode_steps = 0
    clock.episode_return = 0.0
    clock.episode_error = 0.0


class AgentState(Struct):
    best_reward: float  # The highest met so far.
    env_state: Index
    state: Index  # The same, as the agent observes it.
    action: Int32  # Already chosen for the next step, or NO_ACTION.
    next_action: Int32  # Chosen by hand for the step after that, or NO_ACTION.
    reason: Byte


@compiled
class Interaction:
    """A learner acting in an environment."""

    env: Env
    observer: Observer
    learner: Learner
    agent: AgentState
    clock: Clock
    visits: Ints
    step_limit: int

    def step(self, t: Transition, rng: Rng) -> None:
        agent = self.agent
        learner = self.learner
        env_state = agent.env_state
        state = agent.state
        elapsed = self.clock.episode_steps
        if elapsed == 0:
            learner.start_episode()
        action = agent.action
        reason = agent.reason
        if not 0 <= action < self.env.n_actions[env_state]:
            action, reason = learner.act(state, rng)
        if self.env.can_fail():  # If it does, the same step can be tried again.
            agent.action = action
            agent.reason = reason

        next_env_state, reward, terminated, slip = self.env.step(env_state, action, rng)
        next_state = self.observer.observe(next_env_state, state, rng)
        truncated = (elapsed + 1 >= self.step_limit or self.env.truncated()) and not terminated
        next_action = NO_ACTION
        if learner.needs_next_action() and not terminated:
            next_action = agent.next_action
            if next_action == NO_ACTION or truncated:
                next_action, agent.reason = learner.act(next_state, rng)

        t.state = state
        t.next_state = next_state
        t.env_state = env_state
        t.next_env_state = next_env_state
        t.action = action
        t.next_action = next_action
        t.reason = reason
        t.reward = reward
        t.slip = slip
        t.terminated = terminated
        t.truncated = truncated
        t.td_error = learner.learn(t, rng)

        self.visits[env_state] += 1
        agent.best_reward = max(agent.best_reward, reward)
        agent.env_state = next_env_state
        agent.state = next_state
        agent.action = next_action
        agent.next_action = NO_ACTION
        if terminated or truncated:
            self.reset(rng)

    def reset(self, rng: Rng) -> None:
        env_state = self.env.reset(rng)
        self.agent.env_state, self.agent.state = env_state, self.observer.observe_start(env_state, rng)
        self.agent.action = NO_ACTION
        self.agent.next_action = NO_ACTION

    def steer(self, action: int, next_action: int) -> None:
        """Take these actions next, in place of the learner's own."""
        self.agent.action = action
        self.agent.next_action = next_action
        self.agent.reason = BY_HAND
