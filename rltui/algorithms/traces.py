"""Eligibility traces: TD(λ), Sarsa(λ) and Watkins' Q(λ)."""

from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.memory import Ring
from rltui.algorithms.one_step import QLearning, Sarsa
from rltui.algorithms.overlays import strongest
from rltui.algorithms.trace_list import TraceList, trace_list_for
from rltui.algorithms.wording import MOST_LINES, Names, counted, number
from rltui.arrays import Bools, Record, Records, Rng, unsigned
from rltui.jit import compiled

_LOOK_BACK = 8  # Steps to the state whose λ-return is shown.
_PLACE = np.dtype([("state", "u4"), ("after", "u4")])
_LATEST = np.dtype([("lambda", "f8"), ("unbroken", "i8"), ("cut", "?")], align=True)


@compiled
class SarsaLambda(Sarsa):
    """With state values, TD(λ)."""

    lambda_: float
    accumulates: bool
    shows_weights: bool
    traces: TraceList
    path: Ring
    latest_step: Record

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        memory, settings = setup.memory, setup.settings
        return (
            settings["lambda"],
            settings["traces"] == "accumulating",
            settings["show"] == "weights",
            trace_list_for(setup),
            memory.ring("path", _PLACE, _LOOK_BACK),
            memory.record("latest step", _LATEST),
        )

    def begin(self) -> None:
        self.clear_traces()

    def clear_traces(self) -> None:
        self.traces.active.size[0], self.latest_step["unbroken"] = 0, 0

    def learn(self, step: Record, rng: Rng) -> float:
        return self.spread_error(step)

    def spread_error(self, step: Record) -> float:
        table, traces, state, action = self.table, self.traces, step["state"], step["action"]
        bootstrap = 0.0 if step["terminated"] else self.bootstrap(step)
        error: float = step["reward"] + self.gamma * bootstrap - table.value_of(state, action)
        decay = self.gamma * self.lambda_
        # Where traces fade slowly, looking for faded ones at every step costs more than carrying them.
        if decay < 0.5 or self.latest_step["unbroken"] % 16 == 15:
            traces.drop_faded(decay)
        visited = traces.bring_last(state, table.column(action))
        visited["trace"] = own = 1.0 + self.accumulates * decay * visited["trace"]
        for slot in range(traces.active.size[0] - 1):
            other = traces.active.records[unsigned(slot)]
            other["trace"] = trace = other["trace"] * decay
            table.shift_entry(other["state"], other["column"], trace * error, 0.0)
        place = self.path.add()
        place["state"], place["after"] = state, step["after"]
        self.latest_step["lambda"] = self.lambda_
        self.latest_step["unbroken"] += 1
        return table.nudge_weighted(state, action, step["reward"], self.gamma, bootstrap, own, 1.0)

    def intact(self) -> bool:
        return self.traces.fits(self.table.q)

    def explain(self, step: Record, names: Names) -> list[str]:
        traces = self.traces.listed()
        lines = self._update_lines(self.table.updates.latest(1)[0], step, names, traces["trace"][-1])
        if self.latest_step["cut"]:
            return [*lines, "traces cut: this action was not greedy"]
        if len(traces) == 1:
            return [*lines, "no other value has a trace"]
        lines.append(f"δ also moves {counted(len(traces) - 1, 'other')}, each by its trace e")
        for state, column, trace in traces[np.argsort(-traces["trace"][:-1])[:MOST_LINES]].tolist():
            label = self.table.entry_label(names, state, column)
            lines.append(f"{label}: e {number(trace)}, now {number(self.table.q[state, column])}")
        path, weights = self._return_weights()
        shares = " ".join(f"{weight:.2g}" for weight in weights)
        return [*lines, f"λ-return of {names.state_name(path['state'][0])}, weights so far: {shares}"]

    def overlay(self, step: Record) -> Overlay | None:
        if not self.shows_weights:
            traces = self.traces.listed()
            return strongest("eligibility traces", traces["state"], traces["trace"].clip(max=1))
        path, weights = self._return_weights()
        label = f"weights in the λ-return of {counted(len(path), 'step')} ago"
        states, which = np.unique(path["after"], return_inverse=True)
        return strongest(label, states, np.bincount(which, weights).clip(max=1))

    def inspect(self, state: int, names: Names) -> list[str]:
        traces = self.traces.listed()
        own = [
            f"trace of {self.table.entry_label(names, state, column)}: {number(trace)}"
            for _, column, trace in traces[traces["state"] == state].tolist()
        ]
        return own + Sarsa.inspect(self, state, names)

    def _return_weights(self) -> tuple[Records, list[float]]:
        """The last few steps, and the weight in their first state's λ-return of stopping after each."""
        path, decay = self.path.latest(int(self.latest_step["unbroken"])), float(self.latest_step["lambda"])
        return path, [decay**n * (1 - decay if n + 1 < len(path) else 1) for n in range(len(path))]


@compiled
class QLambda(SarsaLambda):
    # Judged before the update, but checked only once the next action is taken: a hand may replace it.
    greedy_next: Bools

    bootstrap = QLearning.bootstrap
    bootstrap_symbol = QLearning.bootstrap_symbol

    @classmethod
    def _own_fields(cls, setup: Setup) -> tuple[Any, ...]:
        return *SarsaLambda._own_fields(setup), setup.memory.array("greedy next", setup.mdp.width, bool)

    def learn(self, step: Record, rng: Rng) -> float:
        self.latest_step["cut"] = self.traces.active.size[0] > 0 and not self.greedy_next[step["action"]]
        if self.latest_step["cut"]:
            self.clear_traces()
        values = self.table.row(step["after"])
        best = values.highest()
        for action in range(values.size):
            self.greedy_next[action] = values.at(action) == best
        return self.spread_error(step)
