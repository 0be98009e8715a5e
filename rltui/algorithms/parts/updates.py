"""What a step's update was, and where its target came from.

An algorithm gives these records when asked. They are all that `why` and practice know of it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rltui.algorithms.parts.records import Update
from rltui.algorithms.parts.state import Ring
from rltui.arrays import Floats, Ints, Records


@dataclass(frozen=True)
class StateValue:
    """V(s′)."""


@dataclass(frozen=True)
class BestAction:
    """max Q(s′,·)."""


@dataclass(frozen=True)
class NextAction:
    """Q(s′,a′), for the action that is taken next."""

    action: int


@dataclass(frozen=True)
class PolicyMean:
    """Σ π(a|s′)·Q(s′,a)."""

    probabilities: Floats


@dataclass(frozen=True)
class OtherTable:
    """One table's value for the action that is best by the other, which is the one being updated."""

    action: int
    updated: int  # 0 or 1.
    rows: Floats  # Both tables' values of s′, before the step.


NextValue = StateValue | BestAction | NextAction | PolicyMean | OtherTable


@dataclass(frozen=True)
class Bootstrapped:
    """A target that is one or more rewards, and then a value of the next state."""

    rewards: Sequence[float]
    terminated: bool
    next_value: NextValue | None  # None if the algorithm does not say how it reads the next state.
    modelled_state: int | None = None  # The next state, if it comes from a learned model and not the step.
    gain: float | None = None  # Taken from the reward, in place of a discount.
    is_sum: bool = False  # Its reward term may be more than one reward.


@dataclass(frozen=True)
class EpisodeReturn:
    """A target that is a return, worked out when the episode ended."""

    steps: Records  # Of the episode, each with a state, an action and a reward.


@dataclass(frozen=True)
class ModelMean:
    """A target that is a mean over the outcomes in a learned model."""

    outcomes: list[tuple[int, bool, float]]  # A next state, whether it is terminal, and its probability.


Target = Bootstrapped | EpisodeReturn | ModelMean


@dataclass(frozen=True)
class ValueUpdates:
    """The changes that one step made to a table or to linear values."""

    numbers: Records  # Of `Update`, oldest first.
    lost: int  # How many came before those, and are no longer kept.
    target_of: Callable[[Update, int], Target]  # For one of `numbers`, and its position.
    symbol: str
    by_action: bool
    shares_weights: bool
    table: int = 0  # Which of its tables they changed, if it has several.


def updates_between(before: Ring, now: Ring) -> tuple[Records, int]:
    """The records that a ring has gained since a copy of it was made, and how many more it has lost."""
    first = int(before.written[0])
    numbers = now.since(first)
    return numbers, int(now.written[0]) - first - len(numbers)


@dataclass(frozen=True)
class Backup:
    """A planner's update of one state, from the true model."""

    weights: Floats  # Of the state's actions in the result.
    is_mean: bool  # Over a policy. Otherwise it is the value of the best action.
    reads_last_sweep: bool  # Otherwise it reads the values as they stand.
    sets_value: bool = True  # Policy improvement changes only the policy.


@dataclass(frozen=True)
class NetworkStep:
    """A step of a network. This base is one that only stored its transition."""


@dataclass(frozen=True)
class BatchSample(NetworkStep):
    """The first sample of a batch that was learned from."""

    entry: str
    reward: float
    discount: float
    bootstrap: float
    old: float
    terminated: bool


@dataclass(frozen=True)
class RolloutStep(NetworkStep):
    """A step that was added to a rollout, with its TD error."""

    position: int  # From 1.
    steps_left: int  # Until the update.
    discount: float
    value: float
    next_value: float
    delta: float


@dataclass(frozen=True)
class ClippedSample(NetworkStep):
    """One sample of an update with a clipped objective."""

    entry: str
    old_prob: float
    prob: float
    advantage: float
    clip_ratio: float


@dataclass(frozen=True)
class BeliefStep:
    """An action that was valued under a belief, and then Bayes' rule for the likeliest next state."""

    states: Ints  # Those that were possible when it acted.
    belief: Floats
    q: Floats  # Of the action in each of them.
    value: float
    likeliest: int
    prior: float
    likelihood: float
    evidence: float
    posterior: float


@dataclass(frozen=True)
class OwnRule:
    """An update by a rule that only its author knows."""

    alpha: float | None = None  # Its step size, if it has one.


UpdateRecord = ValueUpdates | Backup | NetworkStep | BeliefStep | OwnRule
