"""What the loop and the screen ask of an algorithm."""

from rltui.algorithms.estimate import Estimate, Overlay
from rltui.algorithms.wording import Names
from rltui.arrays import Record, Rng


class Method:
    """How any algorithm shows itself. These run in Python, between steps, and change nothing."""

    def estimate(self) -> Estimate:
        raise NotImplementedError

    def explain(self, step: Record, names: Names) -> list[str]:
        """The latest step's update, written out with its numbers."""
        raise NotImplementedError

    def overlay(self, step: Record) -> Overlay | None:
        return None

    def inspect(self, state: int, names: Names) -> list[str]:
        """Anything more that is known about a state that the user has selected."""
        return []

    def remembers(self) -> bool:
        """Whether its actions depend on the episode so far, and not only on its state."""
        return False

    def intact(self) -> bool:
        """Whether the indexes in a loaded memory are safe to follow. Compiled code checks none."""
        return True


class Learner(Method):
    """Learns from experience."""

    def begin(self) -> None:
        """The first step of an episode comes next. The last episode may have been abandoned."""

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        """An action and the reason for it. The step that follows may be taken with another, by hand."""
        raise NotImplementedError

    def commits(self) -> bool:
        """Whether the next action is chosen before learning, as in Sarsa."""
        return False

    def frozen(self) -> "Learner | None":
        """This learner, greedy and learning nothing, if the policy of its estimate cannot stand in for it."""
        return None

    def learn(self, step: Record, rng: Rng) -> float:
        """Returns the TD error, or 0 if nothing was updated. A huge or non-finite one halts the run."""
        raise NotImplementedError


class Planner(Method):
    """Works on the true dynamics. Its steps are backups and its episodes are sweeps."""

    def tick(self, step: Record, rng: Rng) -> None:
        """Do one backup, and fill in every field of `step`."""
        raise NotImplementedError
