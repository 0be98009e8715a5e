"""Playing back a script that trains a network."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rltui.algorithms.parts.estimate import Estimate, greedy_estimate
from rltui.algorithms.parts.explanation import Explanation
from rltui.algorithms.parts.names import Names
from rltui.algorithms.parts.records import EXPLORING, GREEDY, SAMPLED, Transition
from rltui.algorithms.parts.setup import Setup
from rltui.arrays import Ints, Rng
from rltui.check.networks.rebuilt import Weights
from rltui.check.playback.network_history import NetworkHistory
from rltui.check.playback.steps import Reach, StepPlayback
from rltui.check.playback.trajectory import Trajectory
from rltui.check.record import Array
from rltui.explain.network import BatchRow, MeasureHistory, NetworkSource, NetworkUpdate
from rltui.formatting import number

ACTIONS_SHOWN = 4


class NetworkPlayback(StepPlayback, NetworkSource):
    """Its values are those of the latest weights that were copied."""

    def __init__(self, trajectory: Trajectory, reach: Reach, setup: Setup) -> None:
        super().__init__(trajectory, reach, setup)
        self._world = setup.world
        self._env = setup.env

    @property
    def _history(self) -> NetworkHistory:
        assert self._trajectory.network
        return self._trajectory.network

    def step(self, t: Transition, rng: Rng) -> None:
        super().step(t, rng)
        t.reason = SAMPLED
        if self._history.network.symbol == "Q":
            outputs = self._acting_outputs(int(self._clock.steps))
            taken = self._history.experience.choice[self._history.transition[int(self._clock.steps)]]
            t.reason = GREEDY if outputs is not None and outputs[taken] == outputs.max() else EXPLORING

    def _acting_outputs(self, step: int) -> Array | None:
        """What the network gave just before a step, if it was asked."""
        acting = self._history.network.analysis.acting
        row = acting.row[self._history.transition[step]]
        return acting.outputs.values[row] if row >= 0 else None

    def estimate(self) -> Estimate:
        return self.estimate_at(np.arange(len(self._env.n_actions)))

    def estimate_at(self, states: Ints) -> Estimate:
        return self._estimate(self._history.weights_at(int(self._clock.steps)), self._env.keys_of(states))

    def _estimate(self, weights: Weights, keys: Any) -> Estimate:
        observations = self._trajectory.observations_of(keys)
        with np.errstate(all="ignore"):
            estimate = self._history.network.estimate(weights, observations)
        width = self._trajectory.width
        if estimate is None or estimate.policy.shape[1] != width:
            return greedy_estimate(np.zeros((len(keys), width)), np.full(len(keys), width))
        order = np.argsort(self._trajectory.column)  # The world may number its actions otherwise.
        tables = {name: getattr(estimate, name) for name in ("policy", "q", "probabilities")}
        return replace(
            estimate, **{name: rows[:, order] for name, rows in tables.items() if rows is not None}
        )

    def has_td_error(self) -> bool:
        return False

    def explain(self, t: Transition, names: Names) -> Explanation:
        return [*self._acting_lines(t, names), *self._update_lines()]

    def _acting_lines(self, t: Transition, names: Names) -> Iterator[str]:
        network = self._history.network
        outputs = self._acting_outputs(int(self._clock.steps) - 1)
        shown = None if outputs is None else network.shown_for(outputs)
        if shown is not None and len(shown) == self._trajectory.width:
            actions = names.action_names(t.state)
            parts = [
                f"{actions[at]} {number(value)}"
                for at, value in zip(self._trajectory.column, shown, strict=True)
            ]
            yield f"{network.symbol}: {', '.join(parts[:ACTIONS_SHOWN])}"

    def _update_lines(self) -> Iterator[str]:
        networks = self._history.network.networks
        made = networks.losses_at(int(self._history.transition[int(self._clock.steps) - 1]) + 1)
        if not made:
            yield "no update after this step"
            return
        loss = networks.losses[made[-1]]
        yield f"update: loss {number(loss.value)}" + (f", the last of {len(made):,}" if len(made) > 1 else "")
        for row in self._rows(self._history.network.batch(loss.time))[:1]:
            if np.isfinite(row.target):
                yield f"first sample: prediction {number(row.prediction)}, target {number(row.target)}"
            if np.isfinite(row.advantage):
                yield f"first sample: advantage {number(row.advantage)}"

    def steps_to_update(self) -> int:
        """To the next one whose weights were copied."""
        step = int(self._clock.steps)
        following = self._history.steps[self._history.latest(step) + 1 :]
        return max(int(following[0] if len(following) else self._trajectory.length) - step, 1)

    def measure_history(self) -> MeasureHistory:
        return self._history.measures_until(int(self._clock.steps))

    def network_update(self, map_states: Any) -> NetworkUpdate | None:
        history = self._history
        position = history.latest(int(self._clock.steps))
        if position < 0:
            return None
        copy = history.copies[position]
        with np.errstate(all="ignore"):
            batch = history.network.batch(copy.time)
            layers = history.layers(copy, batch.get("transition", np.zeros(0, int)))
        has_map = self._trajectory.has_values and history.network.has_values()
        values = [
            self._estimate(weights, map_states).values for weights in (copy.before, copy.after) if has_map
        ]
        return NetworkUpdate(copy.number, int(history.steps[position]), self._rows(batch), layers, *values)

    def _rows(self, batch: dict[str, Array]) -> list[BatchRow]:
        experience = self._history.experience
        rows = []
        for index, transition in enumerate(batch.get("transition", ())):
            numbers: dict[str, Any] = {
                name: column[index].item() for name, column in batch.items() if name != "transition"
            }
            if transition < 0:
                numbers["reward"] = np.nan
                rows.append(BatchRow("?", "?", **numbers))
            else:
                numbers.setdefault("reward", float(experience.reward[transition]))
                rows.append(BatchRow(self._state_name(transition), self._action_name(transition), **numbers))
        return rows

    def _state_name(self, transition: int) -> str | list[float]:
        if not self._world.states.finite:
            return list(self._history.experience.state[transition].tolist())
        return self._world.state_name(self._trajectory.state[self._step_of(transition)])

    def _action_name(self, transition: int) -> str:
        experience = self._history.experience
        if experience.action_count != self._trajectory.width:
            return ",".join(f"{part:.2g}" for part in experience.action[transition])
        return self._world.action_names()[int(self._trajectory.action[self._step_of(transition)])]

    def _step_of(self, transition: int) -> int:
        return min(int(self._history.transition.searchsorted(transition)), len(self._trajectory.action) - 1)
