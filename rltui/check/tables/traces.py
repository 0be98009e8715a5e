"""Recognising eligibility traces: each step changes the entries taken before it, by less and less."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rltui.check.record import Array
from rltui.check.tables.updates import TraceRule, Updates

SAMPLE = 200  # Steps whose changes are compared with what traces would give.
FEWEST = 5
MAX_AGE = 500  # Steps. An older trace is allowed for, but not worked out.
KINDS = ("replacing", "replacing within a state", "accumulating")


def with_traces(prompt: Updates) -> Updates | None:
    """Those of the updates whose own trace is 1, which are then one-step updates. None without traces."""
    history = prompt.history
    is_change = history.is_update & (history.old != history.new)
    changes_after = np.bincount(history.steps[is_change], minlength=len(prompt.states) + 1)[1:]
    own = prompt.subset(prompt.is_own_entry)
    size = abs(own.new - own.old)
    is_clear = (size > 1e-3 * abs(own.old)) & (size < 1e100)
    if (is_clear & (changes_after[own.step] > 1)).sum() < FEWEST:
        return None
    clear = np.flatnonzero(is_clear)
    sample = [_Step(own, index, is_change) for index in clear[:: len(clear) // SAMPLE + 1].tolist()]
    decays = Counter(round(step.decay, 5) for step in sample if 0 < step.decay < 1.00001)
    if not decays:
        return None
    decay = decays.most_common(1)[0][0]
    decay = float(np.median([step.decay for step in sample if abs(step.decay - decay) < 1e-5]))
    for kind in KINDS:
        reaches = [step.reach(kind, decay) for step in sample]
        if reaches.count(None) <= 0.02 * len(sample) and sum(bool(reach) for reach in reaches) >= FEWEST:
            crossing = [
                step.number for step, reach in zip(sample, reaches, strict=True) if (reach or 0) > step.age
            ]
            traces = TraceRule(round(decay, 7), crossing[0] if len(crossing) >= 3 else None, len(sample))
            fresh = own if kind != "accumulating" else own.subset(_is_fresh(own, traces))
            return replace(fresh, traces=traces)
    return None


class _Step:
    """The changes that follow one step, as shares of the change to its own entry."""

    def __init__(self, updates: Updates, index: int, is_change: Array) -> None:
        history = updates.history
        episodes = updates.episodes
        self.number = step = int(updates.step[index])
        self.age = step - int(episodes.starts[episodes.number[step]])  # Earlier steps of its episode.
        self._width = width = len(history.actions)
        past = np.arange(step, max(step - MAX_AGE, -1), -1)
        self._taken = updates.states[past] * width + updates.actions[past]  # The latest first.
        writes = np.arange(*np.searchsorted(history.steps, [step + 1, step + 2]))
        writes = writes[is_change[writes]]
        own_change = updates.new[index] - updates.old[index]
        self._entries = history.state[writes] * width + history.action[writes]
        self._shares = (history.new[writes] - history.old[writes]) / own_change
        self._rounding = 1e-6 * (1 + abs(history.old[writes]).max(initial=0) / abs(own_change))

    @property
    def decay(self) -> float:
        """The share of the previous step's entry. It is γ·λ, unless either entry still had a trace."""
        return float(self._shares[self._entries == self._taken[1]].sum()) if self.age else 0.0

    def reach(self, kind: str, decay: float) -> int | None:
        """How many steps back traces of this kind must go to give these changes. None if they cannot.

        They may stop short, as Watkins's are cut after an exploring move.
        """
        taken = self._taken
        weights = decay ** np.arange(len(taken))
        if kind != "accumulating":
            replaced = taken if kind == "replacing" else taken // self._width
            weights[np.setdiff1d(np.arange(len(taken)), np.unique(replaced, return_index=True)[1])] = 0
        entries, columns = np.unique(np.concatenate([taken, self._entries]), return_inverse=True)
        added = np.zeros((len(taken), len(entries)))
        added[np.arange(len(taken)), columns[: len(taken)]] = weights
        traces = added.cumsum(axis=0)
        found = np.bincount(columns[len(taken) :], self._shares, len(entries))
        errors = abs(traces / traces[:, columns[:1]] - found).max(axis=1)
        older = 0.0 if len(taken) < MAX_AGE else 10 * decay**MAX_AGE
        fitting = np.flatnonzero(errors <= self._rounding + min(older, 0.5) + 1e-5 * abs(found).max())
        return int(fitting[0]) if len(fitting) else None


def _is_fresh(updates: Updates, traces: TraceRule) -> Array:
    """Which updates are to an entry whose earlier trace has been cleared, or has decayed to nothing."""
    lifetime = math.log(1e-9) / math.log(traces.decay) if traces.decay < 1 else math.inf
    return np.fromiter(_fresh_steps(updates, lifetime, traces.crossing is None), bool)[updates.step]


def _fresh_steps(updates: Updates, lifetime: float, is_cleared: bool) -> Iterator[bool]:
    last_taken: dict[tuple[int, int], int] = {}
    entries = zip(updates.states.tolist(), updates.actions.tolist(), strict=True)
    for step, (entry, is_first) in enumerate(zip(entries, updates.episodes.first.tolist(), strict=True)):
        if is_first and is_cleared:
            last_taken.clear()
        yield entry not in last_taken or step - last_taken[entry] > lifetime
        last_taken[entry] = step
