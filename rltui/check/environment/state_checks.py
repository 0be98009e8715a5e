"""Whether an environment's outcomes depend on more than its observation and the action."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from rltui.check.environment.play import Episode, contrasted, numbers_of, shown
from rltui.check.environment.source import EnvSource
from rltui.check.environment.transitions import PlayedTransitions, Visit
from rltui.check.findings import Finding, finding
from rltui.check.record import Array

SHUFFLES = 30
STANDARD_DEVIATIONS = 7.0  # By which an attribute must explain the outcomes better than chance does.
MAX_NUMBERS = 16  # Of an observation whose changes are fitted.
_THREE_IN_A_ROW = slice(None, -2), slice(1, -1), slice(2, None)
_CURE = "Put it in the observation, or give the agent a memory, as with --stack."


def hidden_attribute(
    transitions: PlayedTransitions, limit: int, source: EnvSource, is_learned: bool
) -> Iterator[Finding]:
    """Where observations repeat. Steps at the `limit` are left out, as that has a finding of its own."""
    groups = [
        [visit for visit in visits if not _is_at_limit(visit, limit)]
        for visits in transitions.visits.values()
    ]
    groups = [visits for visits in groups if len({visit.outcome for visit in visits}) > 1]
    visits = [visit for group in groups for visit in group]
    if not visits:
        return
    group = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    outcomes = _numbered([visit.outcome for visit in visits])
    rng = np.random.default_rng(0)
    shuffled = [outcomes[np.lexsort((rng.random(len(group)), group))] for _ in range(SHUFFLES)]
    scores = {}
    for name in visits[0].episode.attributes[0]:
        values = _numbered([_value(visit, name) for visit in visits])
        if values.any():
            cells = group * len(visits) + values
            by_chance = np.array([_agreeing_pairs(cells, each) for each in shuffled])
            scores[name] = (_agreeing_pairs(cells, outcomes) - by_chance.mean()) / (by_chance.std() + 1)
    if max(scores.values(), default=0) > STANDARD_DEVIATIONS:
        yield _explained_by(max(scores, key=lambda name: scores[name]), groups, source, is_learned)


def _is_at_limit(visit: Visit, limit: int) -> bool:
    is_last = visit.step + 1 == len(visit.episode)
    return is_last and (visit.episode.truncated or len(visit.episode) == limit)


def _value(visit: Visit, name: str) -> str:
    return visit.episode.attributes[visit.step].get(name, "")


def _numbered(texts: list[str]) -> Array:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(text, len(numbers)) for text in texts])


def _agreeing_pairs(cells: Array, outcomes: Array) -> int:
    counts = np.unique(cells * len(cells) + outcomes, return_counts=True)[1]
    return int((counts * (counts - 1) // 2).sum())


def _explained_by(name: str, groups: list[list[Visit]], source: EnvSource, is_learned: bool) -> Finding:
    examples = [_example(name, visits) for visits in groups]
    visible = [each for each in examples if shown(each[1].outcome) != shown(each[2].outcome)]
    _, first, second = max(visible or examples, key=lambda each: each[0])
    step = first.step
    episodes = {id(visit.episode): visit.episode for visits in groups for visit in visits}.values()
    changes = any(len({each.get(name) for each in episode.attributes[:-1]}) > 1 for episode in episodes)
    # Something that only settles the last reward, as a face-down card does, may be part of the game.
    is_final = all(visit.step + 1 == len(visit.episode) for visit in (first, second))
    outcomes = contrasted(first.outcome, second.outcome)
    values = contrasted(_value(first, name), _value(second, name))
    return finding(
        "hidden-state",
        changes or not is_final or not is_learned,
        max(visit.episode.start + visit.step for visit in (first, second)),
        source.step.using(name),
        f"What happens depends on self.{name}, which the observation does not show.",
        f"From the observation {shown(first.episode.observations[step])},",
        f"action {shown(first.episode.actions[step])} gave {outcomes[0]}",
        f"when {name} was {values[0]},",
        f"and {outcomes[1]} when {name} was {values[1]}.",
        _CURE,
    )


def _example(name: str, visits: list[Visit]) -> tuple[int, Visit, Visit]:
    """Two visits that differ in the attribute and the outcome, and how often the rarer was repeated."""
    alike: dict[tuple[str, str], list[Visit]] = defaultdict(list)
    for visit in visits:
        alike[_value(visit, name), visit.outcome].append(visit)
    (value, outcome), commonest = max(alike.items(), key=lambda item: len(item[1]))
    others = [found for key, found in alike.items() if key[0] != value and key[1] != outcome]
    other = max(others, key=len, default=[])
    return len(other), commonest[0], (other or visits)[0]


def hidden_motion(episodes: list[Episode], source: EnvSource) -> Iterator[Finding]:
    """Where observations are real numbers: one whose change follows from the step before."""
    long = [episode for episode in episodes if len(episode) > 2]
    if not long or len(numbers_of(long[0].observations[0])) > MAX_NUMBERS:
        return
    states = [np.array([numbers_of(seen) for seen in episode.observations]) for episode in long]
    actions = [np.array([numbers_of(action) for action in episode.actions]) for episode in long]
    before, now, after = (np.vstack([rows[part] for rows in states]) for part in _THREE_IN_A_ROW)
    taken = np.vstack([rows[1:] for rows in actions])
    present = _quadratic(np.column_stack([now, taken]))
    if len(now) < 10 * present.shape[1] or not np.isfinite(present).all() or not np.isfinite(after).all():
        return
    past = np.column_stack([present, before, np.vstack([rows[:-1] for rows in actions])])
    changes = after - now
    unexplained, with_past = (_unexplained(features, changes) for features in (present, past))
    is_hidden = (unexplained > 0.3) & (with_past < 0.05 * unexplained)
    if is_hidden.any():
        part = int(is_hidden.argmax())
        yield finding(
            "hidden-state",
            True,
            long[0].start + 1,
            source.step.return_place(),
            f"The observation and the action explain {1 - unexplained[part]:.0%} of the change",
            f"in obs[{part}].",
            f"With the step before, they explain {1 - with_past[part]:.0%}.",
            "So it depends on something that is not shown, such as a speed.",
            _CURE,
        )


def _quadratic(columns: Array) -> Array:
    """1, each column, and the product of each pair."""
    scaled = (columns - columns.mean(axis=0)) / (columns.std(axis=0) + 1e-12)
    terms = np.column_stack([np.ones(len(scaled)), scaled]).T
    return np.column_stack([left * right for left, right in combinations_with_replacement(terms, 2)])


def _unexplained(features: Array, targets: Array) -> Array:
    """For each column of `targets`, the share of its variance that a linear fit leaves."""
    misses = features @ np.linalg.lstsq(features, targets)[0] - targets
    return np.asarray(misses.var(axis=0) / np.maximum(targets.var(axis=0), 1e-18))
