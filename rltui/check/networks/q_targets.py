"""Finding the formula that gives a DQN's targets: the right one, or one of the usual mistakes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rltui.check.episodes import share
from rltui.check.networks.experience import Experience, spread
from rltui.check.networks.heads import Heads
from rltui.check.networks.q_samples import CENTRES, MAX_N, SQUASHES, QForm, QReader, QSamples, summed_rewards
from rltui.check.record import Array

SAMPLED_ROWS = 16_000
MAX_SAMPLED_LOSSES = 1500
TOLERANCE = 5e-6  # Relative. The script's numbers are float32.
MOST = 0.98  # The share of the rows that a formula must give.
FEWEST_ROWS = 50


def _chosen(values: Array, by: Array) -> Array:
    """The value of the action that is best by other values."""
    found = values[np.arange(len(values)), by.argmax(axis=1)]
    return np.where(np.isnan(by[:, 0]), np.nan, found)


class NextValue(NamedTuple):
    """What a target may bootstrap from."""

    text: str
    of: Callable[[QSamples], Array]
    code: str | None = None  # If it is a mistake.
    is_double: bool = False


NEXT_VALUES = [
    NextValue("max Q(s′,·)", lambda rows: rows.next_values.max(axis=1)),
    NextValue("Q(s′,a*)", lambda rows: _chosen(rows.next_values, rows.next_online), is_double=True),
    NextValue("Q(s′,a*)", lambda rows: _chosen(rows.next_online, rows.next_values), is_double=True),
    NextValue("max Q(s,·)", lambda rows: rows.own_values.max(axis=1), "wrong-next-state"),
    NextValue("Q(s,a*)", lambda rows: _chosen(rows.own_values, rows.own_online), "wrong-next-state", True),
    NextValue("Q(s,a*)", lambda rows: _chosen(rows.own_values, rows.next_online), "wrong-next-state", True),
    NextValue(
        "Q(s′,a*) with the a* of s",
        lambda rows: _chosen(rows.next_values, rows.own_online),
        "wrong-next-state",
        True,
    ),
    NextValue("the state before s", lambda rows: rows.previous_values.max(axis=1), "wrong-next-state"),
    NextValue("the max over the whole batch", lambda rows: rows.batch_max, "wrong-next-state"),
    NextValue(
        "argmax Q(s′,·)",
        lambda rows: rows.next_values.argmax(axis=1) + 0 * rows.next_values[:, 0],
        "argmax-for-max",
    ),
    NextValue(
        "argmax Q(s′,·)",
        lambda rows: rows.next_online.argmax(axis=1) + 0 * rows.next_online[:, 0],
        "argmax-for-max",
    ),
    NextValue(
        "Q(s′,a)", lambda rows: rows.next_values[np.arange(len(rows)), rows.action], "max-of-same-action"
    ),
    NextValue("min Q(s′,·)", lambda rows: rows.next_values.min(axis=1), "min-for-max"),
    NextValue(
        "Q(s′, argmin Q(s′,·))",
        lambda rows: _chosen(rows.next_values, -rows.next_online),
        "min-for-max",
        True,
    ),
]


class Line(NamedTuple):
    """A fit of target = reward + slope·(next value), where the script may have changed the reward."""

    slope: float
    fitted: float  # The share of the rows that it gives.
    is_by_replay: bool = False  # The script's reward is no function of the environment's.

    @property
    def is_exact(self) -> bool:
        return self.fitted >= MOST


def tolerances(rows: QSamples) -> Array:
    largest = np.fmax.reduce(abs(rows.next_values), axis=1)
    return np.asarray(TOLERANCE * (abs(rows.prediction) + abs(rows.target) + np.nan_to_num(largest) + 0.01))


def fit_line(rows: QSamples, rewards: Array, next_value: Array | None, fewest: int = FEWEST_ROWS) -> Line:
    """With no `next_value`, the slope is 0. `rewards` has a column for each that a target sums."""
    if next_value is not None and share(np.isfinite(next_value)) < MOST:
        return Line(np.nan, 0.0)
    x = np.zeros(len(rows)) if next_value is None else np.nan_to_num(next_value)
    tolerance = tolerances(rows)
    others = np.column_stack([rewards, np.ones(len(rows))])
    by_reward = _regress(x, others, rows.target, tolerance, next_value is not None, fewest)
    if by_reward.is_exact:
        return by_reward
    # Whatever the reward is, it is the same each time that a transition is replayed.
    order = np.lexsort((rows.loss, rows.transition))
    is_replay = (np.diff(rows.transition[order]) == 0) & (np.diff(rows.loss[order]) > 0)
    earlier = order[:-1][is_replay]
    later = order[1:][is_replay]
    change = x[later] - x[earlier]
    tolerance = tolerance[later] + tolerance[earlier]
    no_others = np.zeros((len(later), 0))
    by_replay = _regress(
        change,
        no_others,
        rows.target[later] - rows.target[earlier],
        tolerance,
        next_value is not None,
        fewest,
    )
    return by_replay._replace(is_by_replay=True) if by_replay.is_exact else by_reward


def _regress(x: Array, others: Array, y: Array, tolerance: Array, has_slope: bool, fewest: int) -> Line:
    if len(y) < fewest:
        return Line(np.nan, 0.0)
    columns = np.column_stack([x, others]) / tolerance[:, None]
    wanted = y / tolerance
    kept = np.ones(len(y), bool)
    for _ in range(3):  # A few rows that follow another rule must not move the line.
        weights = np.linalg.lstsq(columns[kept], wanted[kept])[0]
        misses = abs(columns @ weights - wanted)
        kept = misses <= max(np.quantile(misses, 0.9), 1)
    unexplained = columns[:, 0] - columns[:, 1:] @ np.linalg.lstsq(columns[:, 1:], columns[:, 0])[0]
    # Unless the next values vary far more than rounding does, any slope would fit.
    if has_slope and share(abs(unexplained) > 30) < 0.1:
        return Line(np.nan, 0.0)
    return Line(float(weights[0]), share(misses <= 1))


@dataclass
class QTargets:
    """A sample of a DQN's rows, and the formula that best gives the targets of those within an episode."""

    experience: Experience
    reader: QReader
    n: int
    sampled: QSamples  # Those too whose transitions are not known.

    def __post_init__(self) -> None:
        experience = self.experience
        rows = self.sampled
        is_known = (rows.transition >= 0) & ~experience.is_reset[rows.transition]
        rows = rows.subset(is_known & np.isfinite(rows.target))
        self.terminal = rows.subset(experience.terminated[rows.end])
        self.truncated = rows.subset(experience.truncated[rows.end])
        self.inner = rows.subset(~(experience.terminated | experience.truncated)[rows.end])
        self.next_value, self.line = self.best_line(self.inner)

    def rewards(self, rows: QSamples) -> Array:
        return summed_rewards(self.experience, rows, self.n)

    def best_line(self, rows: QSamples, fewest: int = FEWEST_ROWS) -> tuple[NextValue, Line]:
        rewards = self.rewards(rows)
        lines = [(each, fit_line(rows, rewards, each.of(rows), fewest)) for each in NEXT_VALUES]
        # Where two give every row, the earlier is the plainer.
        return max(lines, key=lambda pair: (pair[1].fitted, not pair[1].is_by_replay))


def read_targets(heads: Heads) -> QTargets | None:
    """None if no loss compares action values with targets."""
    experience = heads.experience
    numbers = [
        number
        for number, loss in enumerate(experience.record.networks.losses)
        if np.isfinite(loss.value) and loss.raw_uses
    ]
    best = None
    for form in _forms(heads):
        reader = QReader(heads, form)
        n = _steps_summed(experience, reader, spread(numbers, 12))
        trial = _sample(reader, spread(numbers, 5), n)
        if trial is None:
            return None
        count = min(SAMPLED_ROWS * len(np.unique(trial.loss)) // len(trial), MAX_SAMPLED_LOSSES)
        targets = QTargets(experience, reader, n, _sample(reader, spread(numbers, count), n) or trial)
        if best is None or targets.line.fitted > best.line.fitted:
            best = targets
        if best.line.is_exact:
            break
    return best


def _forms(heads: Heads) -> list[QForm]:
    names = {
        use.squashes[0].name for layer, use, _ in heads.uses if layer in heads.action_values and use.squashes
    }
    squash = min(names.intersection(SQUASHES), default=None)
    return [QForm(centre, squash) for centre in (CENTRES if heads.state_values else [None])]


def _sample(reader: QReader, numbers: list[int], n: int) -> QSamples | None:
    parts = [part for number in numbers if (part := reader.samples(number, n))]
    return QSamples.joined(parts) if parts else None


def _steps_summed(experience: Experience, reader: QReader, numbers: list[int]) -> int:
    """The least n for which the states n steps on are those whose values were worked out."""
    for n in range(1, MAX_N + 1):
        rows = _sample(reader, numbers, n)
        if rows is None:
            break
        is_inner = (rows.transition >= 0) & ~experience.last[rows.end]
        if share(np.isfinite(rows.next_values[is_inner, 0])) >= MOST:
            return n
    return 1
