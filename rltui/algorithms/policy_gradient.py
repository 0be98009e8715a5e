"""Policy gradients: a softmax over a table of preferences, and a critic of state values."""

from functools import reduce
from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.episode import Episode, episode_for, return_line
from rltui.algorithms.estimate import Estimate, Overlay
from rltui.algorithms.exploration import Boltzmann, Explorer
from rltui.algorithms.monte_carlo import larger_error
from rltui.algorithms.schedules import Schedule
from rltui.algorithms.step_sizes import Scheduled
from rltui.algorithms.table import StateTable, Table, action_table, state_table
from rltui.algorithms.tabular import Tabular
from rltui.algorithms.wording import Names, by_action_line, change_lines, entry_name, number, target_lines
from rltui.arrays import Record, Rng
from rltui.jit import compiled

# The latest move of a taken action's preference: new = old + alpha × (gradient + momentum).
_CLIMB = np.dtype(
    [(name, "f8") for name in ("weight", "signal", "chance", "gradient", "alpha", "momentum", "old", "new")]
    + [("next_weight", "f8"), ("baseline", "f8")]
)


@compiled
class ActorCritic(Tabular):
    """Its `table` holds the preferences."""

    critic: StateTable
    fading: float  # What the weight of the actor's update is multiplied by at each step of an episode.
    climb: Record

    @classmethod
    def _table(cls, setup: Setup) -> Table:
        return action_table(setup, "preferences", setup.senses.choices, 0.0)

    @classmethod
    def _explorer(cls, setup: Setup) -> Explorer:
        return Boltzmann(Schedule(1.0), np.zeros((1, setup.mdp.width)))

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        no_policy = np.zeros((len(setup.senses.choices), 0))
        critic = state_table(setup, no_policy, Scheduled(Schedule(setup.settings["critic_alpha"])))
        fading = setup.world.gamma if setup.settings["discount_actor"] else 1.0
        return critic, fading, setup.memory.record("climb", _CLIMB)

    def begin(self) -> None:
        self.climb["next_weight"] = 1.0

    def learn(self, step: Record, rng: Rng) -> float:
        error = self.critic.nudge(
            step["state"], step["action"], step["reward"], self.gamma, self.value_after(step)
        )
        self.ascend(step["state"], step["action"], error)
        return error

    def value_after(self, step: Record) -> float:
        return 0.0 if step["terminated"] else self.critic.value_of(step["after"], 0)

    def ascend(self, state: int, taken: int, signal: float) -> None:
        """Move the preferences along signal × ∇ln π(taken)."""
        climb, table = self.climb, self.table
        weight, odds = climb["next_weight"], self.explorer.odds(table.row(state), state)
        climb["weight"], climb["signal"], climb["chance"] = weight, signal, odds.at(taken)
        climb["old"] = table.value_of(state, taken)
        for action in range(odds.size):
            gradient = weight * signal * ((action == taken) - odds.at(action))
            alpha, momentum = table.shift_entry(state, action, gradient, 1.0)
            if action == taken:
                climb["gradient"], climb["alpha"], climb["momentum"] = gradient, alpha, momentum
        climb["new"] = table.value_of(state, taken)
        # Numbers near underflow are very slow to compute with.
        climb["next_weight"] = weight * self.fading if weight > 1e-30 else 0.0

    def estimate(self) -> Estimate:
        preferred = self.table.estimate()
        assert preferred.q is not None
        weights = np.nan_to_num(np.exp(preferred.q - preferred.values[:, None]))
        probabilities = weights / reduce(np.add, weights.T)[:, None]
        return Estimate(self.critic.q[:, 0].copy(), preferred.policy, None, probabilities)

    def explain(self, step: Record, names: Names) -> list[str]:
        (update,) = self.critic.updates.latest(1)
        climb = self._climb_lines(update, "δ")
        return [
            *target_lines(update, "V(s′)", step),
            *change_lines(update, "V"),
            climb[1],
            climb[0],
            climb[2],
        ]

    def _climb_lines(self, update: Record, signal: str) -> list[str]:
        climb, state = self.climb, update["state"]
        factors = f"{number(climb['weight'])} × {number(climb['signal'])} × {number(1 - climb['chance'])}"
        move = (
            f"{number(climb['old'])} + {climb['alpha']:.4g} × {number(climb['gradient'] + climb['momentum'])}"
        )
        chance = self.explorer.odds(self.table.row(state), state).at(update["action"])
        return [
            f"g      = I·{signal}·(1-π) = {factors} = {number(climb['gradient'])}",
            f"h(s,a) ← {move} = {number(climb['new'])}",
            f"π(a|s): {number(climb['chance'])} → {number(chance)}; the other actions move the other way",
        ]

    def inspect(self, state: int, names: Names) -> list[str]:
        preferences = by_action_line("preference h", names, state, map(number, self.table.q[state]))
        return [*Tabular.inspect(self, state, names), preferences]


@compiled
class Reinforce(ActorCritic):
    """The critic learns from returns either way, so that there are values to show."""

    episode: Episode
    baseline: bool

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        return *ActorCritic._own_fields(setup), episode_for(setup), setup.settings["baseline"]

    def begin(self) -> None:
        self.climb["next_weight"] = 1.0
        self.episode.reopen()

    def learn(self, step: Record, rng: Rng) -> float:
        episode, largest = self.episode, 0.0
        episode.keep_step(step)
        if episode.status["closed"]:
            episode.add_up_returns(self.gamma, self.value_after(step))
            episode.status["updates"], self.climb["baseline"] = episode.moments.size[0], self.baseline
            for index in range(episode.moments.size[0]):
                moment, later = episode.moments.records[index], episode.return_after(index)
                state, action = moment["state"], moment["action"]
                error = self.critic.nudge(state, action, moment["reward"], self.gamma, later)
                self.ascend(state, action, error if self.baseline else moment["return"])
                largest = larger_error(largest, error)
        return largest

    def intact(self) -> bool:
        return self.table.has_entries(self.episode.kept_steps())

    def explain(self, step: Record, names: Names) -> list[str]:
        if not self.episode.status["closed"]:
            return self.episode.waiting_lines()
        (update,) = self.critic.updates.latest(1)
        error, *value = change_lines(update, "V")
        gradient, preference, chance = self._climb_lines(update, "δ" if self.climb["baseline"] else "G")
        return [
            self.episode.ending_line(),
            f"the last, at {entry_name(names, update['state'], update['action'])}:",
            return_line(update),
            *([error, preference, gradient] if self.climb["baseline"] else [preference, gradient, error]),
            *value,
            chance,
            *self.episode.tail_lines(step),
        ]

    def overlay(self, step: Record) -> Overlay | None:
        return self.episode.overlay(step)
