"""Credit assignment: the update that changed a state, and the earlier one that it bootstrapped from."""

from collections import defaultdict
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from rltui.algorithms.dqn import Dqn
from rltui.algorithms.parts.explain import change_lines, entry_name, target_sum
from rltui.algorithms.parts.observations import Observer
from rltui.algorithms.parts.records import Update
from rltui.algorithms.ppo import Ppo
from rltui.algorithms.sequence_dqn import SequenceDqn
from rltui.arrays import Bools, Floats, Record
from rltui.evaluation.evaluator import Evaluator
from rltui.evaluation.narration import narrate
from rltui.formatting import compact, number
from rltui.run.history import History, Searching
from rltui.run.run import Run
from rltui.run.stop import AnyState, Watch
from rltui.run.watching import action_names, lasting_state, learner_state, state_name, watched_row

SHARED_WEIGHTS = "States share weights, so no single update produced that value."
_Term = tuple[int, float, float]  # Of an expected update: a next state, its weight and its value.


class Link(NamedTuple):
    """The last update of a state in one step."""

    step: int
    state: AnyState
    column: int | None = None  # Only updates of this action count.
    before: int | None = None  # Only so many of the step's updates count.

    def unless(self, narrower: "Link | None") -> "Link":
        """`narrower`, if it is of the same step and state."""
        return narrower if narrower and narrower[:2] == self[:2] else self


@dataclass(frozen=True)
class Bootstrap:
    """The estimate that went into a target. With no `state` there was none, and `text` says why."""

    text: str
    state: AnyState | None = None
    column: int | None = None  # None for V, and for a mean over the actions.


class ReplayedStep:
    """One step taken again in a fork of the run, with the values before it and the updates that it made."""

    def __init__(self, run: Run, step: int) -> None:
        self.run, self.step = run, step
        replay = run.fork(step - 1)
        self.engine = engine = replay.engine
        self.previous = engine.copy()
        ring = engine.state.ring("updates", Update.DTYPE)
        written = int(ring.written[0])
        replay.advance(1)
        self.updates, self.t = ring.since(written), engine.recent.latest(1)[0]
        # Its parts, such as a model or a window of steps, say where a target came from.
        self.method: Any = engine.method
        self.method_before: Any = self.previous.method
        values = engine.method.value_function()
        self.symbol = values.symbol if values else "V"
        self.shares_weights = values is not None and values.generalises()
        self.names = engine.observer.names(engine.world)
        self._lost = int(ring.written[0]) - written - len(self.updates)  # More than the ring holds.
        # Double Q-learning keeps Q1(s) and Q2(s) in rows 2s and 2s + 1.
        self.tables = 2 if hasattr(engine.method, "pair") else 1
        self._rows = self.updates["state"] // self.tables

    def _updates_of(self, state: AnyState) -> Bools:
        if (row := learner_state(self.engine, state)) is None:
            return np.array([lasting_state(self.engine, row) == state for row in self._rows], bool)
        own: Bools = self._rows == row
        return own

    @property
    def knows_next_states(self) -> bool:
        """Whether the next state of each update is one of the world's. A learned model may hold views."""
        observer = self.engine.observer
        return observer.is_markov() and (type(observer) is Observer or not hasattr(self.method, "model"))

    def index_of(self, link: Link) -> int | None:
        """Which of `updates` it is; None if the state changed in another way, as by a trace."""
        updates = self.updates
        own = self._updates_of(link.state) & (updates["new"] != updates["old"])
        if link.column is not None:
            own &= updates["action"] == link.column
        found = np.flatnonzero(own[: link.before])
        return int(found[-1]) if len(found) else None

    def lines(self, link: Link, evaluator: Evaluator | None = None) -> list[str]:
        """The update written out, even if it is one of many in its step."""
        index = self.index_of(link)
        return narrate(self.engine, evaluator) if index is None else self.update_lines(index, evaluator)

    def update_lines(self, index: int, evaluator: Evaluator | None = None) -> list[str]:
        if len(self.updates) == 1:
            return narrate(self.engine, evaluator)
        update, place, count = self.updates[index], self._lost + index + 1, self._lost + len(self.updates)
        terms = "" if self.has_given_target(update) else f"{target_sum(update)} = "
        return [
            f"{self.entry(update)}: update {place:,} of {count:,} in this step",
            f"target = {terms}{number(update.target)}",
            *change_lines(update, self.symbol),
        ]

    def has_given_target(self, update: Record) -> bool:
        """Whether the target is a return that was worked out beforehand, and not a sum."""
        return hasattr(self.method, "episode") and bool(update.reward == 0 and update.discount == 1)

    def entry(self, update: Record) -> str:
        row = int(update.state) // self.tables
        return (
            self.names.state_name(row) if self.symbol == "V" else entry_name(self.names, row, update.action)
        )

    def values_before(self, state: AnyState, index: int) -> Floats:
        """The state's values as the step's update number `index` found them."""
        row = watched_row(self.previous, Watch(state))
        for update in self.updates[:index][self._updates_of(state)[:index]]:
            row[update.action if len(row) > 1 else 0] = update.new
        return row

    def bootstrap(self, link: Link) -> Bootstrap:
        engine, method = self.engine, self.method
        if engine.algorithm.plans:
            return self._largest_term(self._terms_of_backup(link.state))
        if isinstance(method, Dqn | Ppo | SequenceDqn):
            return Bootstrap("All states share the network's weights, so no single update produced a value.")
        if not (len(self.updates) and self.knows_next_states):
            return Bootstrap("Which value this update used is not known.")
        if hasattr(method, "episode"):
            return Bootstrap("Its target is a return, worked out when the episode ended.")
        index = self.index_of(link)
        return self._bootstrap_of(len(self.updates) - 1 if index is None else index)

    def outcome(self, index: int) -> tuple[AnyState, bool] | None:
        """The next state of one of `updates`, and whether it is terminal. None for an expected update."""
        model, update = getattr(self.method, "model", None), self.updates[index]
        if model is None:
            return lasting_state(self.engine, self.t.next_env_state), bool(self.t.terminated)
        if not hasattr(model, "predict"):
            return None
        outcome = model.predict(update.state, update.action)
        return int(outcome.next_state), bool(outcome.terminated)

    def values_read(self) -> Floats:
        """V as this step found it. A planner with two arrays reads that of the sweep before."""
        two_arrays = self.engine.settings.get("two_array")
        return (self.run.fork(self._last_read()).engine if two_arrays else self.previous).estimate().values

    def _bootstrap_of(self, index: int) -> Bootstrap:
        update, t, method = self.updates[index], self.t, self.method
        if not (outcome := self.outcome(index)):
            return self._largest_term(self.terms_of_mean(index))
        state, ended = outcome
        if not update.discount or (ended and (hasattr(method, "window") or hasattr(method, "kappa"))):
            return Bootstrap(f"Its target, {number(update.target)}, uses no other value.")
        if ended:
            return Bootstrap(f"s′ is terminal, so its target is the reward alone: {compact(update.reward)}.")
        row, name = self.values_before(state, index), state_name(self.engine, state)
        # A sum of weights, worked out again, may differ in its last bits.
        tolerance = 1e-12 if self.shares_weights else 0.0
        equal = np.flatnonzero(np.isclose(row, update.bootstrap, tolerance, 0.0)).tolist()
        column = int(t.next_action) if t.next_action in equal else next(iter(equal), None)
        column = int(method.choice[1]) if hasattr(method, "choice") else column
        if len(row) == 1:
            column, what = None, f"V of {name}"
        elif column is None:
            what = f"the mean Q of {name}"
        else:
            what = f"Q of {name} {action_names(self.engine, state)[column]}"
        return Bootstrap(f"It used {what}, {number(update.bootstrap)}.", state, column)

    def _terms_of_backup(self, state: AnyState) -> list[_Term]:
        assert not isinstance(state, tuple)
        engine, mdp, values = self.engine, self.previous.mdp, self.values_read()
        actions = slice(mdp.n_actions[state])
        if engine.algorithm.aim == "policy" or engine.method.policy_table() is not None:
            weights = dict(enumerate(engine.estimate().policy[state, actions].tolist()))
        else:
            weights = {int(self.method.q_row[0, actions].argmax()): 1.0}
        return [
            (int(mdp.successor[outcome]), weight * mdp.probability[outcome], values[mdp.successor[outcome]])
            for action, weight in weights.items()
            for outcome in mdp.outcomes(state, action)
        ]

    def terms_of_mean(self, index: int) -> list[_Term]:
        """For one of `updates` that is a mean over a learned model's outcomes."""
        update, model = self.updates[index], self.method.model
        return [
            (state, share, 0.0 if terminated else self.values_before(state, index).max())
            for state, terminated, share in model.outcomes(update.state, update.action)
        ]

    def _largest_term(self, terms: list[_Term]) -> Bootstrap:
        """For an expected update: the next state whose value counts for the most in the sum."""
        sizes: defaultdict[tuple[int, float], float] = defaultdict(float)
        for state, weight, value in terms:
            sizes[state, value] += abs(weight * value)
        (state, value), size = max(sizes.items(), key=itemgetter(1))
        if not size:
            return Bootstrap("Every next value in its sum was 0, so it comes from rewards alone.")
        return Bootstrap(
            f"Its largest term used V of {state_name(self.engine, state)}, {number(value)}.", state
        )

    def _last_read(self) -> int:
        """The last step whose result this one can have read. With two arrays that is in the sweep before."""
        behind = int(self.previous.clock.episode_steps) if self.engine.settings.get("two_array") else 0
        return max(self.step - 1 - behind, self.run.timeline.beginning)

    def source(self, link: Link, progress: Searching | None = None) -> Link | str:
        """The last update to change the value that this one used, or else why there is none."""
        used, index = self.bootstrap(link), self.index_of(link)
        if used.state is None:
            return used.text
        earlier = Link(self.step, used.state, used.column, index or 0)
        if self.index_of(earlier) is not None:
            return earlier
        history, step = History(self.run, Watch(used.state, column=used.column)), self._last_read()
        while len(hits := history.latest(step, 1, progress)):
            step = int(hits[0]["step"])
            if self.tables == 1 or self._in_other_table(ReplayedStep(self.run, step)):
                return Link(step, used.state, used.column)
            step -= 1
        return f"{used.text} No update had changed that since the run began."

    def _in_other_table(self, other: "ReplayedStep") -> bool:
        return bool(other.updates[0].state % 2 != self.updates[0].state % 2)
