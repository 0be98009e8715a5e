"""A saved state, checked against that of a freshly built engine. Compiled code checks no index itself."""

from collections import defaultdict
from typing import Any

import numpy as np

from rltui.arrays import within
from rltui.formats.steps import transition_dtype
from rltui.run.engine import Checkpoint, Engine
from rltui.run.stop import FOREVER
from rltui.worlds.spaces import NO_ACTION
from rltui.worlds.world import World

_UNCHECKED = ("user.", "given.", "gym actions", "gym visited")  # Only interpreted code reads these.


class Schema:
    """The shapes and types that the arrays of a run can have."""

    def __init__(self, engine: Engine) -> None:
        self._seen: defaultdict[str, list[Any]] = defaultdict(list)
        self._needed = set(engine.state.items)
        self.learn(engine)

    def learn(self, engine: Engine) -> None:
        for name, item in engine.state.items.items():
            self._seen[name].append(item)

    def validate(self, saved: dict[str, Any], exactly: bool) -> tuple[dict[str, Any], list[str]]:
        """The items that fit, and the names of those that do not. Unless `exactly`, types may differ."""
        fitted = {name: item for name, item in saved.items() if name.startswith(_UNCHECKED)}
        mismatches = [
            name for name in self._needed - saved.keys() if exactly and not name.startswith(_UNCHECKED)
        ]
        for name in (saved.keys() & self._seen.keys()) - fitted.keys():
            item = saved[name]
            size = saved.get(f"{name}.size")
            is_stack = f"{name}.size" in self._seen and item.ndim == 1
            models = [model for model in self._seen[name] if is_stack or model.shape == item.shape]
            models = [model for model in models if model.dtype == item.dtype or not exactly]
            if not models or (is_stack and not (size is not None and 0 <= size.item() <= len(item))):
                mismatches.append(name)
            else:
                fitted[name] = _converted(item, models[-1].dtype)
        # Counts and the like mean nothing without the array that they belong to.
        owners = {name.partition(".")[0] for name in mismatches}
        return {name: item for name, item in fitted.items() if name.partition(".")[0] not in owners}, sorted(
            owners
        )


def _converted(array: Any, dtype: np.dtype[Any]) -> Any:
    """A copy, so that no two items are one array. Records go by the names of fields, and a new one is 0."""
    if dtype.names is None:
        return array.astype(dtype, order="C")
    records = np.zeros(array.shape, dtype)
    for field in set(dtype.names) & set(array.dtype.names):
        records[field] = array[field]
    return records


def checked_transitions(world: World, saved: Any) -> Any:
    logged = _converted(saved, transition_dtype(world))
    choices = world.env().n_actions
    action = logged["action"]
    if max(logged["state"].max(), logged["next_state"].max()) >= len(choices) or not (
        logged.ndim == 1 and ((action >= 0) & (action < choices[logged["state"]])).all()
    ):
        raise ValueError("a transition is out of range")
    if not within(logged["next_action"] + 1, choices[logged["next_state"]] + 1):
        raise ValueError("a next action is out of range")
    return logged


def restore_checked(engine: Engine, checkpoint: Checkpoint) -> None:
    """Raise unless every number that compiled code would use as an index is in range."""
    engine.restore(checkpoint)
    steps = engine.steps
    episodes = engine.episodes
    merges = int(engine.bins.merges[0])
    sound = [steps == checkpoint.steps < FOREVER, episodes == checkpoint.episodes]
    sound += [0 <= episodes <= steps, 0 <= engine.clock.episode_steps <= steps]
    sound += [0 <= merges < 62 and episodes <= len(engine.bins.sums) << merges]
    sound += [engine.observer.is_valid(), engine.algorithm.is_valid()]
    if (agent := engine.agent) is not None:
        env = engine.env
        sound.append(env.can_be_in(agent.env_state, False))
        sound.append(env.n_actions[agent.env_state] == engine.observer.n_actions[agent.state])
        sound += [NO_ACTION <= action < env.max_actions() for action in (agent.action, agent.next_action)]
    if "transitions" in checkpoint.state:
        checked_transitions(engine.world, checkpoint.state["transitions"])
    if not all(sound):
        raise ValueError("a count or a position is out of range")
