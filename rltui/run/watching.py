"""One state's values as they stand, and advancing an engine with a watchpoint on them."""

import time

import numpy as np

from rltui.arrays import Floats
from rltui.run.engine import Engine
from rltui.run.stop import StopCondition, Watch
from rltui.run.watchpoint import Watchpoint, hit_log

_SLOW_SLICE_SECONDS = 0.01


def live_row(engine: Engine, watch: Watch) -> Floats | None:
    """A view of the entries in the algorithm's own table. None if it computes them, as a network does."""
    method, observer = engine.method, engine.observer
    table = method.policy_table() if watch.flips else method.value_table()
    if table is None or not observer.is_markov():
        return None
    row = observer.agent_states()[watch.state]
    return table[row, : observer.n_actions[row]][watch.columns]


def watched_row(engine: Engine, watch: Watch) -> Floats:
    """A copy of the state's Q, or else its V alone. For flips, the largest are the greedy actions."""
    if (row := live_row(engine, watch)) is not None:
        return row.copy()
    estimate = engine.estimate()
    table = estimate.policy if watch.flips else estimate.values[:, None] if estimate.q is None else estimate.q
    return table[watch.state, : len(engine.world.action_names(watch.state))][watch.columns].astype(float)


def advance_watching(engine: Engine, count: int, stop: StopCondition, watch: Watch) -> str:
    """`Engine.advance`, with the watch's changes logged or stopped at. It may take fewer steps."""
    live = live_row(engine, watch)
    row = watched_row(engine, watch) if live is None else live
    watchpoint = Watchpoint(row, np.array(row), watch.log or hit_log(), watch.flips, watch.log is None)
    if live is not None:
        return engine.advance(count, stop, watchpoint)
    deadline = time.perf_counter() + _SLOW_SLICE_SECONDS
    for _ in range(count):
        method, reason = engine.method, engine.advance(1, stop)
        if reason != "diverged":
            row[:] = watched_row(engine, watch)
            reason = "until" if watchpoint.check(engine.steps) else reason
        if reason or method is not engine.method or time.perf_counter() > deadline:
            return reason
    return ""
