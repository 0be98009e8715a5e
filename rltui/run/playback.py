"""Sources of steps that were taken earlier: those of a file, and those of another program."""

from rltui.algorithms.base import Algorithm, Learner
from rltui.algorithms.parts.observer import Observer
from rltui.algorithms.parts.records import LOGGED, Clock, Transition
from rltui.arrays import Ints, Record, Records, Rng
from rltui.errors import RltuiError
from rltui.jit import compiled
from rltui.run.loop import AgentState
from rltui.worlds.ring import RingEnv
from rltui.worlds.spaces import NO_ACTION


@compiled
class Playback:
    """A learner reading recorded transitions: in order, and round again."""

    transitions: Records
    learner: Learner
    clock: Clock
    visits: Ints

    def step(self, t: Transition, rng: Rng) -> None:
        logged = self.transitions[self.clock.steps % len(self.transitions)]
        if self.clock.episode_steps == 0:
            self.learner.start_episode()
        self.place(logged, t, rng)
        t.action = logged["action"]
        t.next_action = NO_ACTION
        t.reason = LOGGED
        t.reward = logged["reward"]
        t.slip = -1
        t.td_error = 0.0
        t.terminated = logged["terminated"]
        t.truncated = logged["truncated"]
        if self.learner.needs_next_action() and not t.terminated:
            t.next_action = logged["next_action"]
        if self.can_learn(t):
            t.td_error = self.learner.learn(t, rng)
        self.visits[t.env_state] += 1

    def place(self, logged: Record, t: Transition, rng: Rng) -> None:
        t.state = t.env_state = logged["state"]
        t.next_state = t.next_env_state = logged["next_state"]

    def can_learn(self, t: Transition) -> bool:
        """Not where the file breaks off before the next action that Sarsa needs."""
        return t.terminated or t.next_action != NO_ACTION or not self.learner.needs_next_action()

    def check_next_actions(self, path: str) -> None:
        """In the middle of an episode a missing next action is a mistake in the file."""
        rows = self.transitions
        missing = (rows["next_action"] == NO_ACTION) & ~rows["terminated"] & ~rows["truncated"]
        if self.learner.needs_next_action() and missing.any():
            raise RltuiError(
                f"{path}: this algorithm needs the action after transition {missing.argmax() + 1:,}, "
                "and the next one starts elsewhere; add a next_action column"
            )


@compiled
class RingPlayback(Playback):
    """In a continuous world, whose states are rows of a ring, the transitions hold the observations."""

    env: RingEnv
    observer: Observer

    def place(self, logged: Record, t: Transition, rng: Rng) -> None:
        rows = self.env.observations
        row = self.env.next_row()
        next_row = self.env.next_row()
        for column in range(rows.shape[1]):
            rows[row, column] = logged["observation"][column]
            rows[next_row, column] = logged["next_observation"][column]
        t.env_state = row
        t.state = self.observer.observe_start(row, rng)
        t.next_env_state = next_row
        t.next_state = self.observer.observe_start(next_row, rng)


class Recorded(Algorithm):
    """A record of another program's steps and updates, which may still be growing."""

    agent: AgentState

    def available(self, count: int) -> int:
        """How many of the next `count` steps can be played now. Raises `RltuiError` if none ever will."""
        raise NotImplementedError

    def step(self, t: Transition, rng: Rng) -> None:
        """Fill in every field of `t`."""
        raise NotImplementedError
