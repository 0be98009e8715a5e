"""One of rltui's own networks as a `NetworkSource`. Its updates are shown by replaying them."""

from dataclasses import replace
from typing import Any, NamedTuple

from rltui.arrays import Floats
from rltui.errors import RltuiError
from rltui.explain.network import MeasureHistory, NetworkSource, NetworkUpdate
from rltui.explain.network_monitor import NetworkMonitor
from rltui.explain.network_readers import NetworkReader, reader_for, tallied_layers
from rltui.run.engine import Engine
from rltui.run.run import Run
from rltui.run.timeline import Change


class _Replayed(NamedTuple):
    update: NetworkUpdate
    before: Engine
    after: Engine


class OwnNetwork(NetworkSource):
    """From when it is made, the run is measured as it advances."""

    def __init__(self, run: Run) -> None:
        self.run = run
        if not isinstance(run.monitor, NetworkMonitor):
            run.monitor = NetworkMonitor(unmeasured_steps=run.engine.steps)
        self._monitor = run.monitor
        self._replayed: _Replayed | None = None
        self._events = list(run.timeline.events)  # Those that the replays went through.
        self._past: Run | None = None

    def steps_to_update(self) -> int:
        return self.run.engine.algorithm.steps_to_update()

    def measure_history(self) -> MeasureHistory:
        return self._monitor.history(self.run.engine)

    def network_update(self, map_states: Any) -> NetworkUpdate | None:
        engine = self.run.engine
        reader = reader_for(engine)
        step = reader.update_step()
        if not step:
            return None
        if not engine.world.repeats or step <= self.run.timeline.beginning:
            if step < engine.steps:
                raise RltuiError(f"The run cannot go back to replay the update at step {step:,}.")
            return NetworkUpdate(self._number(reader), step, reader.rows())
        self._drop_outdated()
        if self._replayed is None or self._replayed.update.step != step:
            self._replayed = self._replay(step)
        update, before, after = self._replayed
        return replace(
            update, values_before=_values(before, map_states), values_after=_values(after, map_states)
        )

    def has_unmeasured_past(self) -> bool:
        """A saved run holds no measures. Other people's code is not replayed unasked, as it may be slow."""
        return self._monitor.unmeasured_steps > self.run.timeline.beginning and self.run.engine.always_repeats

    def measure_past(self, seconds: float) -> bool:
        """Replay the unmeasured steps, for about this long. Returns whether that has finished them."""
        self._drop_outdated()
        if self._past is None:
            self._past = self.run.fork(self.run.timeline.beginning)
            self._past.monitor = self._monitor
        end = self._monitor.unmeasured_steps
        self._past.advance(end - self._past.engine.steps, seconds=seconds)
        if self._past.engine.steps < end:
            return False
        self._monitor.unmeasured_steps = 0
        self._past = None
        return True

    def _drop_outdated(self) -> None:
        if not self.run.timeline.has_events(self._events):
            self._events = list(self.run.timeline.events)
            self._replayed = None
            self._past = None

    def _replay(self, step: int) -> _Replayed:
        fork = self.run.fork(step - 1)
        # A setting that was changed just after the update may resize the arrays that hold its batch.
        del fork.timeline.events[sum(event.step < step for event in fork.timeline.events) :]
        before = fork.engine.copy()
        tallies = reader_for(fork.engine).tallies()
        for tally in tallies.values():
            tally.counts.is_on = True
        fork.advance(1)
        reader = reader_for(fork.engine)
        layers = [layer for prefix, tally in tallies.items() for layer in tallied_layers(prefix, tally)]
        return _Replayed(
            NetworkUpdate(self._number(reader), step, reader.rows(), layers), before, fork.engine
        )

    def _number(self, reader: NetworkReader) -> int | None:
        """A run does not count its updates, so the number is known only if their rhythm never changed."""
        timeline = self.run.timeline
        changes = (event for event in timeline.events[: timeline.played] if isinstance(event, Change))
        is_steady = all(change.settings == timeline.first.settings for change in changes)
        return reader.update_number() if is_steady and not timeline.beginning else None


def _values(engine: Engine, map_states: Any) -> Floats:
    if engine.model:
        values: Floats = engine.estimate().values[map_states]
        return values
    return engine.estimate_at(map_states).values
