"""What followed each pair of an observation and an action, in an environment whose observations repeat."""

from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from rltui.check.environment.play import Episode
from rltui.check.episodes import share

FEWEST_TRIES = 20  # Of each pair, to have seen all that may follow it where that varies.


class Visit(NamedTuple):
    episode: Episode
    step: int  # Counted from 0 within the episode.
    outcome: str


class PlayedTransitions:
    def __init__(self, episodes: list[Episode]) -> None:
        self.visits: dict[tuple[str, str], list[Visit]] = defaultdict(list)
        self._reached: set[str] = set()  # By a step that did not terminate.
        for episode in episodes:
            states = list(map(repr, episode.observations))
            self._reached.update(states[: len(states) - episode.terminated])
            for step, outcome in enumerate(episode.outcomes()[1:]):
                self.visits[states[step], repr(episode.actions[step])].append(Visit(episode, step, outcome))

    @property
    def repeat(self) -> bool:
        """Whether most steps were taken from an observation that occurred more than once."""
        counts: Counter[str] = Counter()
        for (state, _), visits in self.visits.items():
            counts[state] += len(visits)
        sizes = np.array(list(counts.values()))
        return share(np.repeat(sizes > 1, sizes)) > 0.5

    def are_complete(self, actions: list[int]) -> bool:
        """Whether every action has been tried in every observation that was reached, and often enough."""
        varies = any(len({visit.outcome for visit in visits}) > 1 for visits in self.visits.values())
        fewest = FEWEST_TRIES if varies else 2
        pairs = ((state, repr(action)) for state in self._reached for action in actions)
        return bool(actions) and all(len(self.visits.get(pair, ())) >= fewest for pair in pairs)
