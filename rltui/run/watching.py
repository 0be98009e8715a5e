"""One state's values as they stand, and advancing an engine with a watchpoint on them."""

import time

import numpy as np

from rltui.algorithms.parts.bins import BinObserver
from rltui.algorithms.parts.linear import LinearValues
from rltui.algorithms.parts.state import Ring
from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.run.engine import Engine
from rltui.run.stop import AnyState, StopCondition, Watch
from rltui.run.watchpoint import LinearWatchpoint, Watchpoint, hit_log
from rltui.settings.setting import Setting
from rltui.worlds.continuous import RingEnv, observation_name, read_observation
from rltui.worlds.world import World

SLICE_SECONDS = 0.01  # Nothing can interrupt the loop, so it runs this long at a time.
SHORT_RUN = 5000  # Steps. So few are tested from Python sooner than a loop with a watchpoint is compiled.


def acting_state(state: str | AnyState, world: World, step: int) -> AnyState:
    """The state that this names, if the agent can act in it now or once the world has changed."""
    if world.continuous:
        return _read_observation(state, world) if isinstance(state, str) else state
    number = world.find_state(state) if isinstance(state, str) else state
    assert not isinstance(number, tuple)
    models = (world.model(stage) for stage in (step, *world.change_steps) if stage >= step)
    if all(model and model.terminal[number] for model in models) or not world.action_names(number):
        raise RltuiError(
            f"no action is ever taken in {world.state_name(number)}, so it has no values to learn"
        )
    return number


def _read_observation(text: str, world: World) -> tuple[float, ...]:
    assert world.space
    names, low, high = world.space.names, np.array(world.space.low), np.array(world.space.high)
    numbers = read_observation(text)
    if len(numbers) != len(names):
        raise RltuiError(
            f"a state of {world.name} is an observation, such as {observation_name((low + high) / 2)}: "
            f"{', '.join(names):.100}; not {text!r:.40}"
        )
    # The bounds of a speed are only the usual ones, so there is room beyond them.
    lowest, highest = (2 * low - high).tolist(), (2 * high - low).tolist()
    return tuple(
        Setting(name, 0.0, "", *bounds).parse(number)
        for name, number, *bounds in zip(names, numbers, lowest, highest, strict=True)
    )


def lasting_state(engine: Engine, state: int) -> AnyState:
    """The state of a recent step. A continuous world reuses its numbers, so there it is the observation."""
    return tuple(engine.env.observations[state].tolist()) if isinstance(engine.env, RingEnv) else int(state)


def learner_state(engine: Engine, state: AnyState) -> int | None:
    """The number under which the learner knows a state. None for an observation that it takes as it is."""
    observer = engine.observer
    if not isinstance(state, tuple):
        return int(observer.agent_states()[state])
    return int(observer.states_of(np.array([state]))[0]) if isinstance(observer, BinObserver) else None


def state_name(engine: Engine, state: AnyState) -> str:
    if isinstance(state, tuple):
        return observation_name(state)
    return engine.observer.true_names(engine.world).state_name(state)


def action_names(engine: Engine, state: AnyState) -> tuple[str, ...]:
    return engine.world.action_names(0 if isinstance(state, tuple) else state)


def watched_row(engine: Engine, watch: Watch) -> Floats:
    """A copy of the state's Q, or else its V alone. For flips, the largest are the greedy actions."""
    if (live := _table_row(engine, watch)) is not None:
        return live.copy()
    if isinstance(watch.state, tuple):
        estimate, row = engine.estimate_at(np.array([watch.state])), 0
    elif engine.sees_true_states:
        estimate, row = engine.method.estimate_at(np.array([watch.state])), 0
    else:
        estimate, row = engine.estimate(), watch.state
    table = estimate.policy if watch.flips else estimate.values[:, None] if estimate.q is None else estimate.q
    return table[row, : len(action_names(engine, watch.state))][watch.columns].astype(float)


def _table_row(engine: Engine, watch: Watch) -> Floats | None:
    """A view of the entries in the algorithm's own table, if it has one."""
    method, observer = engine.method, engine.observer
    table = method.policy_table() if watch.flips else method.value_table()
    if table is None or not observer.is_markov():
        return None
    row = learner_state(engine, watch.state)
    return None if row is None else table[row, : observer.n_actions[row]][watch.columns]


def loop_watchpoint(engine: Engine, watch: Watch) -> Watchpoint | None:
    """One that the loop can test by itself. None if the values must be asked for, as a network's must."""
    if (row := _table_row(engine, watch)) is not None:
        return Watchpoint(row, row.copy(), *_options(watch))
    linear = engine.method.policy_function() if watch.flips else engine.method.value_function()
    if not (isinstance(linear, LinearValues) and linear.generalises()):
        return None
    values = np.zeros(linear.table.shape[1])[: len(action_names(engine, watch.state))]
    row = values[watch.columns]
    watchpoint = LinearWatchpoint(
        row, row.copy(), *_options(watch), values, linear.table, *linear.features.of(watch.state)
    )
    watchpoint.refresh()
    watchpoint.seen[:] = row
    return watchpoint


def _options(watch: Watch) -> tuple[Ring, bool, bool]:
    """A watchpoint's `log`, `flips_only` and `stops`."""
    return watch.log or hit_log(), watch.flips, watch.log is None


def advance_watching(engine: Engine, count: int, stop: StopCondition, watch: Watch) -> str:
    """`Engine.advance`, with the watch's changes logged or stopped at. It may take fewer steps."""
    short = engine.steps < SHORT_RUN and not engine.algorithm.interpreted
    live = _table_row(engine, watch) if short else None
    if live is None and (watchpoint := loop_watchpoint(engine, watch)):
        return engine.advance(count, stop, watchpoint)
    row = watched_row(engine, watch) if live is None else live
    watchpoint = Watchpoint(row, row.copy(), *_options(watch))
    end, deadline = engine.steps + count, time.perf_counter() + SLICE_SECONDS
    while True:
        method = engine.method
        # With noise, the observation that stands for a state can change at any step.
        steps = method.steps_to_update() if engine.observer.is_markov() else 1
        reason = engine.advance(min(steps, end - engine.steps), stop)
        if reason != "diverged":
            if live is None:
                row[:] = watched_row(engine, watch)
            reason = "until" if watchpoint.check(engine.steps) else reason
        if reason or engine.steps == end or method is not engine.method or time.perf_counter() > deadline:
            return reason
