"""A report laid out for playing back: the steps and writes, numbered as in the world that shows them."""

from functools import cached_property

import numpy as np

from rltui.check.episodes import share
from rltui.check.known_worlds import columns, observed_states, state_for
from rltui.check.playback.network_history import NetworkHistory
from rltui.check.playback.script_world import ScriptWorld, action_labels
from rltui.check.record import Array
from rltui.check.report import Report
from rltui.check.tables.update_checks import UpdateChecks
from rltui.run.stop import DIVERGED
from rltui.worlds.world import World


class Trajectory:
    """It never changes. A longer record gets a new one."""

    def __init__(
        self, report: Report, world: World, is_last: bool, earlier: "Trajectory | None" = None
    ) -> None:
        self.report = report
        self.world = world
        self.is_last = is_last
        record = report.record
        episodes = report.episodes
        mdp = world.model()
        count = len(record.steps)
        self.width = len(action_labels(report))
        # Whether the latest step ends its episode shows only in the next.
        self.length = count if is_last else count - 1
        self.size = len(world.env().n_actions)
        self.column = columns(world, self.width)
        self.reward = record.steps["reward"]
        self.terminated = episodes.last & episodes.terminated
        self.truncated = episodes.last & ~episodes.terminated
        self.td_error = np.zeros(count)
        self.update_at = np.full(count, -1)
        self.keeps_rule = np.zeros(count, bool)  # The step's own update is as its algorithm would make it.
        self.updated_state = np.full(count, -1)  # The state whose entry the step's own update went to.
        self.first_write = np.zeros(count + 1, int)  # For each step, the first of the writes after it.
        self.initial = np.zeros((1, self.size, self.width))
        # A run goes on with the kind of playback that it began with.
        shows_network = earlier.network if earlier else report.networks
        self.network: NetworkHistory | None = None
        if report.networks and shows_network:
            self.network = NetworkHistory(report.networks, earlier.network if earlier else None)
        if self.network and not world.states.finite:  # Its states' keys are their observations.
            transitions = self.network.transition[:count]
            self.state = self.network.experience.state[transitions]
            self.next_state = self.network.experience.next_state[transitions]
        elif mdp or report.checks is None:
            self.state, self.next_state = observed_states(record, world)
        if report.checks:
            with np.errstate(all="ignore"):  # A script's values may have overflowed.
                self._add_table(report.checks)
        else:
            actions = np.array(
                [key[0] if key and key[0] in range(self.width) else 0 for key in record.keys], int
            )
            self.action = self.column[np.append(actions, 0)[record.steps["action"]]]
        self.known = (
            len(world.states.names) if isinstance(world, ScriptWorld) else self.size
        )  # States with a row.
        if world.states.finite:
            unknown = int(mdp.terminal.argmax()) if mdp else self.size - 1
            self.state[self.state < 0] = self.next_state[self.next_state < 0] = unknown
        if mdp:
            self.action = np.minimum(self.action, mdp.n_actions[self.state] - 1)

    @property
    def has_values(self) -> bool:
        """Whether there is a map to show."""
        return self.network.columns == self.width if self.network else self.report.checks is not None

    def observations_of(self, keys: Array) -> Array:
        """What a script's environment gives for some states, as rows of numbers."""
        return np.asarray(self._observations[keys]) if self.world.states.finite else keys

    @cached_property
    def _observations(self) -> Array:
        assert self.network
        seen = self.network.experience.state[self.network.transition[: len(self.state)]]
        observations = np.zeros((self.size, seen.shape[1]))
        if self.world.model():
            numbers = range(self.report.record.env.states)
            observations[[state_for(self.world, (number,)) for number in numbers], 0] = numbers
        observations[self.state] = seen
        return observations

    def _add_table(self, checks: UpdateChecks) -> None:
        updates = checks.updates
        history = checks.updates.history
        state_of = self._states_of_keys(checks)
        if isinstance(self.world, ScriptWorld):
            self.state = state_of[updates.states]
            self.next_state = state_of[updates.next_states]
        self.action = self.column[np.maximum(updates.actions, 0)]
        shown = np.flatnonzero(state_of[:-1] >= 0)
        self.initial = np.zeros((history.layers, self.size, self.width))
        for layer, table in enumerate(self.initial):
            rows = history.rows(shown, np.zeros(len(shown), int), layer)
            table[state_of[shown, None], self.column] = np.nan_to_num(rows)
        self.writes = np.flatnonzero(state_of[history.state] >= 0)  # Among the history's.
        self.write_layer, self.write_value = history.layer[self.writes], history.stored[self.writes]
        self.write_state = state_of[history.state[self.writes]]
        self.write_action = self.column[history.action[self.writes]]
        self.first_write = history.steps[self.writes].searchsorted(np.arange(len(self.state) + 1), "right")

        made_at = history.steps[updates.write] - 1
        self.update_at[made_at[::-1]] = np.arange(len(updates))[::-1]  # The first, where there are several.
        if checks.rule and not updates.at_end:
            self.keeps_rule[made_at] = checks.keeps_rule & (made_at == updates.step)
        if checks.once_a_step:
            prompt = made_at == updates.step
            self.updated_state[made_at[prompt]] = state_of[history.state[updates.write[prompt]]]
        change = updates.new - updates.old
        errors = change / checks.terms.alpha if checks.rule else change
        # The run would stop at values that have diverged, but the script went on.
        self.td_error[made_at[::-1]] = np.clip(np.nan_to_num(errors), -DIVERGED / 2, DIVERGED / 2)[::-1]

    def _states_of_keys(self, checks: UpdateChecks) -> Array:
        """The world's state for each of the table's, or -1; and last, -1 for a state that is unknown."""
        updates = checks.updates
        history = checks.updates.history
        world = self.world
        if isinstance(world, ScriptWorld):
            used = set(np.union1d(history.state, np.union1d(updates.states, updates.next_states)).tolist())
            for key in list(world.states.numbers):
                used.add(history.number(key))
            states = [
                world.states.number(key) if state in used else -1 for key, state in history.states.items()
            ]
            return np.array([*(-1 if state == self.size - 1 else state for state in states), -1])
        record = history.record
        observed = np.array([history.states.get(key, -2) for key in record.keys] + [-2])[record.steps["obs"]]
        if share(observed == updates.states) > 0.9:  # The keys are the observations, met so far or not.
            for observation in range(record.env.states):
                history.number((observation,))
            return np.array([*(state_for(world, key) if len(key) == 1 else -1 for key in history.states), -1])
        state_of = np.full(len(history.states) + 1, -1)
        state_of[updates.states] = self.state
        state_of[-1] = -1
        return state_of
