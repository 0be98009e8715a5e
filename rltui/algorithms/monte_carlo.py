"""Monte Carlo: learning from whole returns."""

from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.episode import Episode, episode_for, return_line
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.exploration import EpsilonGreedy, Explorer, explorer_among
from rltui.algorithms.records import BY_HAND, EXPLORING
from rltui.algorithms.schedules import Schedule
from rltui.algorithms.tabular import Tabular
from rltui.algorithms.wording import MOST_LINES, Names, change_lines, number
from rltui.arrays import Floats, Ints, Record, Rng
from rltui.jit import compiled, inline


@compiled
class MonteCarlo(Tabular):
    """Prediction, or on-policy control. Its error is the largest of an episode's."""

    episode: Episode
    every_visit: bool
    last_seen: Ints  # For each entry, the number of the last episode to visit it.

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        last_seen = setup.memory.array("last seen", (len(setup.senses.choices), setup.mdp.width), np.int64)
        return episode_for(setup), setup.settings["visits"] == "every", last_seen

    def begin(self) -> None:
        self.episode.reopen()

    def learn(self, step: Record, rng: Rng) -> float:
        status, moment = self.episode.status, self.episode.keep_step(step)
        state, column = step["state"], self.table.column(step["action"])
        moment["first"] = self.last_seen[state, column] != status["number"]
        self.last_seen[state, column] = status["number"]
        moment["chance"] = self.chance_taken(step)
        if not status["closed"]:
            return 0.0
        tail = 0.0 if step["terminated"] else self.tail_value(step["after"], rng)
        self.episode.add_up_returns(self.gamma, tail)
        before = self.table.updates.written[0]
        error = self.flow_back()
        status["updates"] = self.table.updates.written[0] - before
        return error

    def chance_taken(self, step: Record) -> float:
        return 1.0

    def tail_value(self, state: int, rng: Rng) -> float:
        """A time limit is not the end, so the return goes on with the estimate."""
        return self.table.value_of(state, self.explorer.choose(self.table.row(state), state, rng)[0])

    def flow_back(self) -> float:
        largest = 0.0
        for index in range(self.episode.moments.size[0] - 1, -1, -1):
            moment, later = self.episode.moments.records[index], self.episode.return_after(index)
            if moment["first"] or self.every_visit:
                error = self.table.nudge(
                    moment["state"], moment["action"], moment["reward"], self.gamma, later
                )
                largest = larger_error(largest, error)
        return largest

    def intact(self) -> bool:
        return self.table.has_entries(self.episode.kept_steps())

    def explain(self, step: Record, names: Names) -> list[str]:
        episode = self.episode
        if not episode.status["closed"]:
            return episode.waiting_lines()
        updates = self.table.updates.latest(min(episode.status["updates"], MOST_LINES + 1))[::-1]
        if not len(updates):
            return [episode.ending_line(), "no first visit is in the part that was greedy"]
        label = self.table.entry_label(names, updates[0]["state"], updates[0]["action"])
        return [
            episode.ending_line(),
            *self._target_lines(updates[0], label),
            *change_lines(updates[0], self.table.symbol),
            *episode.tail_lines(step),
            *self.table.brief_lines(updates[1:], names),
        ]

    def _target_lines(self, update: Record, label: str) -> list[str]:
        return [f"back at {label}, G = r + γ·(the next G)", return_line(update)]

    def overlay(self, step: Record) -> Overlay | None:
        return self.episode.overlay(step)


@compiled
class ExploringStarts(MonteCarlo):
    """The run starts it anywhere. Its first action is random and the rest are greedy."""

    clock: Record

    @classmethod
    def _explorer(cls, setup: Setup) -> Explorer:
        return EpsilonGreedy(Schedule(0.0), np.zeros((1, setup.mdp.width)))

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        return *MonteCarlo._own_fields(setup), setup.clock

    def act(self, state: int, rng: Rng) -> tuple[int, int]:
        if self.clock["episode_steps"] == 0:
            return int(rng.random() * self.table.choices[state]), EXPLORING
        return self.explorer.choose(self.table.row(state), state, rng)


@compiled
class OffPolicy(MonteCarlo):
    """Learns the greedy policy, ties split evenly, by importance sampling."""

    weighted: bool
    shown: Floats  # The ratio and the return of the latest update.

    @classmethod
    def _explorer(cls, setup: Setup) -> Explorer:
        return explorer_among(setup, ("epsilon-greedy", "boltzmann"), "a known chance of every action")

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        weighted = setup.settings["sampling"] == "weighted"
        return *MonteCarlo._own_fields(setup), weighted, setup.memory.array("shown", 2)

    def chance_taken(self, step: Record) -> float:
        odds = self.explorer.odds(self.table.row(step["state"]), step["state"])
        return 1.0 if step["reason"] == BY_HAND else odds.at(step["action"])

    def tail_value(self, state: int, rng: Rng) -> float:
        return self.table.row(state).highest()

    def flow_back(self) -> float:
        largest, ratio = 0.0, 1.0
        for index in range(self.episode.moments.size[0] - 1, -1, -1):
            moment = self.episode.moments.records[index]
            state, action, total = moment["state"], moment["action"], moment["return"]
            if moment["first"] or self.every_visit:
                scale, visits = (1.0, ratio) if self.weighted else (ratio, 1.0)
                error = self.table.nudge_weighted(state, action, 0.0, scale, total, 1.0, visits)
                largest = larger_error(largest, error)
                self.shown[0], self.shown[1] = ratio, total
            values = self.table.row(state)
            best = values.highest()
            greedy = values.at(action) == best
            ratio = ratio / values.count_equal(best) / moment["chance"] if greedy else 0.0
            # A return of ratio 0 still counts in an ordinary average.
            if ratio == 0 and self.weighted:
                break
        return largest

    def _target_lines(self, update: Record, label: str) -> list[str]:
        ratio, total = map(number, self.shown)
        heading = f"back at {label}, W = Π π/b = {ratio}"
        if self.weighted:
            return [heading, f"target = G = {total}, and α = W / ΣW"]
        return [heading, f"target = W·G = {ratio} × {total} = {number(update['target'])}"]


@inline
def larger_error(kept: float, error: float) -> float:
    return kept if abs(error) <= abs(kept) else error
