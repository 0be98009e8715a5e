"""Faults in the way that an environment's episodes end."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from rltui.check.environment.play import MAX_LENGTH, Episode, Player, numbers_of
from rltui.check.environment.source import TERMINATED, EnvSource
from rltui.check.findings import Finding, finding
from rltui.check.source import Place
from rltui.formatting import counted

FEWEST_AT_LIMIT = 5
MAX_FEATURES = 200
LONGEST_LIMIT = 30_000  # Steps. A time limit beyond this is taken as none.
LONG_EPISODE_SECONDS = 20.0


def never_ends(episodes: list[Episode], player: Player, source: EnvSource) -> Iterator[Finding]:
    """`episodes` are all that were played, by any policy. A slow environment gets only a note."""
    if any(episode.has_ended for episode in episodes) or max(map(len, episodes)) < MAX_LENGTH:
        return
    if steps := player.steps_without_end(LONGEST_LIMIT, LONG_EPISODE_SECONDS):
        yield finding(
            "never-ends",
            steps == LONGEST_LIMIT,
            MAX_LENGTH - 1,
            source.step.making(TERMINATED),
            f"No episode ended in {counted(sum(map(len, episodes)) + steps, 'step')},",
            f"and there is no time limit within {max(steps, MAX_LENGTH):,} steps.",
            "Most training loops would wait for ever for their first episode.",
            "Return terminated=True at an ending, and truncated=True after some number of steps.",
        )


def step_counters(episodes: list[Episode]) -> list[str]:
    """The attributes that go up or down by 1 with each step."""
    longest = max(episodes, key=len).attributes
    counters = []
    for name in longest[0]:
        texts = [attributes.get(name, "") for attributes in longest]
        if len(texts) > 2 and all(text.lstrip("-").isdecimal() for text in texts):
            changes = set(np.diff(list(map(int, texts))).tolist())
            if changes in ({1}, {-1}):
                counters.append(name)
    return counters


def hidden_limit(
    random: list[Episode], learned: list[Episode], source: EnvSource
) -> tuple[int, Place] | None:
    """The length at which every episode terminates, if the agent cannot see it coming, and its line."""
    places = (source.step.reading(name, TERMINATED) for name in step_counters(random))
    place = next(filter(None, places), None)
    # A learned policy may take the same number of steps to its goal each time.
    episodes = random + learned if place else random
    limit = max(map(len, episodes))
    at_limit = [episode for episode in episodes if len(episode) == limit]
    lengths = Counter(map(len, episodes))
    is_sudden = len(at_limit) >= FEWEST_AT_LIMIT + 2 * (lengths[limit - 1] + lengths[limit - 2])
    if limit < 2 or not (is_sudden and all(episode.terminated for episode in at_limit)):
        return None
    if _shows_the_time(
        [each for each in episodes if each.actions], [each for each in at_limit if each.actions]
    ):
        return None
    return limit, place or source.step.making(TERMINATED)


def _shows_the_time(episodes: list[Episode], at_limit: list[Episode]) -> bool:
    if not at_limit:
        return True
    earlier = {
        repr(seen) for each in episodes for seen in each.observations[: len(each)][: len(at_limit[0]) - 1]
    }
    if np.mean([repr(episode.observations[-2]) in earlier for episode in at_limit]) > 0.1:
        return False
    if len(earlier) < 0.5 * sum(map(len, episodes)):  # Observations repeat, and yet those never came sooner.
        return True
    rows = [numbers_of(seen) for episode in at_limit for seen in episode.observations]
    if len(set(map(len, rows))) > 1 or len(rows[0]) > MAX_FEATURES:
        return True
    numbers = np.nan_to_num(rows, posinf=0, neginf=0)
    features = np.column_stack([numbers, abs(numbers), numbers != 0, np.ones(len(rows))])
    times = np.tile(np.arange(len(at_limit[0]) + 1), len(at_limit))
    misses = features @ np.linalg.lstsq(features, times)[0] - times
    return bool(misses.std() < 0.05 * times.std())


def time_limit_terminates(episodes: list[Episode], limit: int, place: Place) -> Finding:
    at_limit = [episode for episode in episodes if len(episode) == limit]
    return finding(
        "time-limit-terminates",
        True,
        at_limit[0].start + limit - 1,
        place,
        f"All {len(at_limit):,} episodes that came to step {limit:,} were terminated there,",
        "and the observation does not show the time.",
        "The agent then learns that ordinary states are sometimes worth 0.",
        "Return truncated=True at a time limit, and terminated=False.",
    )
