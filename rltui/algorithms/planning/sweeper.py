"""Sweeping over the states, one backup at a time."""

import math
import zlib
from typing import Any

import numpy as np

from rltui.algorithms.algorithm import Setup
from rltui.algorithms.estimate import Overlay
from rltui.algorithms.method import Planner
from rltui.algorithms.planning.progress import (
    CONVERGED,
    GOING_ON,
    PROGRESS,
    STALL,
    STALLED,
    UNFINISHED,
    stalled_sweeps,
)
from rltui.algorithms.records import GREEDY, NO_ACTION
from rltui.algorithms.row import Row
from rltui.arrays import Floats, Ints, Record, Rng, unsigned, within
from rltui.jit import compiled
from rltui.worlds.mdp import Mdp

ROUNDING = 2.0**-50  # Of one backup, as a share of the largest value.
PATIENCE = 1000  # Sweeps without progress at gamma 1, beyond one for each state, before giving up.


@compiled
class Sweeper(Planner):
    mdp: Mdp
    gamma: float
    theta: float
    order: Ints
    values: Floats
    source: Floats  # What backups read: `values` itself, or with two arrays a copy from before the sweep.
    two_array: bool
    backed: Floats  # One row: the action values of the latest backup.
    progress: Record
    stall: Record

    def tick(self, step: Record, rng: Rng) -> None:
        progress = self.progress
        position = progress["position"]
        if position == 0:
            progress["largest"], progress["total"], progress["scale"] = 0.0, 0.0, 0.0
            if self.two_array:
                for other in range(len(self.values)):
                    self.source[other] = self.values[other]
        state = self.order[position]
        old = self.values[state]
        new = self.back_up(state)
        progress["old"], progress["new"], progress["current"] = old, new, True
        progress["largest"] = max(progress["largest"], abs(new - old))
        progress["total"] += abs(new - old)
        progress["scale"] = max(progress["scale"], abs(new))

        last = position + 1 == len(self.order)
        progress["position"] = 0 if last else position + 1
        progress["ending"] = self.end_sweep() if last else UNFINISHED
        step["state"], step["after"], step["origin"], step["arrival"] = state, state, state, state
        step["action"], step["next_action"], step["reason"], step["slip"] = NO_ACTION, NO_ACTION, GREEDY, -1
        step["reward"], step["td_error"] = 0.0, new - old
        step["terminated"], step["truncated"], step["settled"] = last, False, progress["ending"] >= CONVERGED

    def back_up(self, state: int) -> float:
        """Update one state, and return the right-hand side of its Bellman equation."""
        raise NotImplementedError

    def look_ahead(self, state: int) -> Row:
        for action in range(self.mdp.choices[state]):
            self.backed[0, unsigned(action)] = self.action_worth(state, action)
        return Row(self.backed, 0, self.mdp.choices[state])

    def action_worth(self, state: int, action: int) -> float:
        mdp, total = self.mdp, 0.0
        row = unsigned(state * mdp.width + action)
        for index in range(mdp.first[row], mdp.first[row + 1]):
            outcome = unsigned(index)
            later = self.gamma * self.source[mdp.successor[outcome]]
            total += mdp.probability[outcome] * (mdp.reward[outcome] + later)
        return total

    def end_sweep(self) -> int:
        if self.close_enough(self.gamma):
            return CONVERGED
        return STALLED if self.out_of_patience(1) else GOING_ON

    def close_enough(self, contraction: float) -> bool:
        """Note the finished sweep's bound, given how much of its largest change can still be to come."""
        progress, gamma = self.progress, self.gamma
        change, rounding = progress["largest"], ROUNDING * progress["scale"]
        bound = (contraction * change + rounding) / (1 - gamma) if gamma < 1 else math.inf
        progress["swept"], progress["change"], progress["bound"] = True, change, bound
        return bool((bound if gamma < 1 else change) <= self.theta or change <= rounding)

    def out_of_patience(self, sweeps: int) -> bool:
        limit = len(self.order) + PATIENCE
        return self.gamma == 1 and stalled_sweeps(self.stall, self.progress["total"], sweeps) > limit

    def overlay(self, step: Record) -> Overlay | None:
        mdp, state = self.mdp, int(step["state"])
        read = mdp.successor[mdp.first[state * mdp.width] : mdp.first[(state + 1) * mdp.width]]
        return Overlay("values read by this backup", dict.fromkeys(read.tolist(), 1.0))

    def error_bound(self) -> float | None:
        """How far any value can be from the truth, from the Bellman residual. None at gamma 1."""
        if self.gamma == 1:
            return None
        residual = abs(self._bellman(self._action_values()) - self.values)[self.order].max()
        return float(residual + ROUNDING * abs(self.values).max() / 2) / (1 - self.gamma)

    def stalled(self) -> bool:
        """Whether it settled by giving up, at gamma 1, on values that do not converge."""
        return bool(self.progress["ending"] == STALLED)

    def _bellman(self, q: Floats) -> Floats:
        """Where the equation that is being solved sends each state's value."""
        best: Floats = np.fmax.reduce(q, axis=1)
        return best

    def _action_values(self) -> Floats:
        mdp = self.mdp
        returns = mdp.probability * (mdp.reward + self.gamma * self.values[mdp.successor])
        available = mdp.available
        q = np.where(np.arange(mdp.width) < mdp.choices[:, None], 0.0, np.nan)
        q[available] = np.add.reduceat(returns, mdp.first[:-1][available.ravel()])
        return q


def sweeper_fields(setup: Setup) -> tuple[Any, ...]:
    mdp, memory, settings = setup.mdp, setup.memory, setup.settings
    values = memory.array("values", len(mdp.terminal), fill=settings["initial_value"])
    values[mdp.terminal] = 0.0
    source = memory.array("last sweep", len(values)) if settings["two_array"] else values
    progress, stall = memory.record("progress", PROGRESS), memory.record("stall", STALL)
    question = [mdp.first, mdp.successor, mdp.probability, mdp.reward]
    question += [np.array([setup.world.gamma, settings["two_array"]])]
    order = np.flatnonzero(~mdp.terminal).astype(np.uint32)
    changed = differs(setup, "question", *question, *([] if setup.policy is None else [setup.policy]))
    if changed or not within(progress["position"], len(order)):
        # Half a sweep of one problem and half of another would bound the error of neither.
        for field in ("position", "ending", "current", "swept", "sweeps", "switches", "improving"):
            progress[field] = 0
        stall["lowest"] = 0
    backed = memory.array("backed", (1, mdp.width))
    gamma, theta, two_array = setup.world.gamma, settings["theta"], settings["two_array"]
    return mdp, gamma, theta, order, values, source, two_array, backed, progress, stall


def differs(setup: Setup, name: str, *arrays: Any) -> bool:
    """Whether these arrays are not those of the last build."""
    checksum = 0
    for array in arrays:
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    kept = setup.memory.array(f"{name}.checksum", 1, np.int64, fill=-1)
    changed, kept[0] = bool(kept[0] != checksum), checksum
    return changed
