"""Recording a vector environment, which takes a step in each of several environments at once."""

from __future__ import annotations

from typing import Any

from .steps import Lane, Steps, ends
from .stream import RESET

# Where each library puts the last observation of an episode that it has already reset.
_FINAL_KEYS = ("final_obs", "final_observation", "terminal_observation")


class Vector:
    def __init__(self, env: Any, facts: dict[str, Any], steps: Steps) -> None:
        self._steps = steps
        self.lanes = [steps.new_lane(facts) for _ in range(env.num_envs)]
        self._resets = steps.new_lane(facts)  # For steps that only reset, which belong to no episode.
        self._awaits_reset: set[Lane] = set()  # They have ended, and their next step will reset them.

    def reset(self, observations: Any, mask: Any = None) -> None:
        for index, lane in enumerate(self.lanes):
            if mask is None or mask[index]:
                self._steps.begin_episode(lane, _item(observations, index))
                self._awaits_reset.discard(lane)

    def step(self, site: int, actions: Any, result: Any) -> None:
        steps = self._steps
        steps.release_all()
        for index, lane in enumerate(self.lanes):
            observation = _item(result[0], index)
            action = steps.number(actions[index], is_action=True)
            reward = float(result[1][index])
            is_reset = lane in self._awaits_reset
            flags = RESET if is_reset else _ends(result, index)
            has_ended = bool(flags) and not is_reset
            final = _final_observation(result[-1], index) if has_ended else None
            # The old form resets at once, even where it does not give the last observation.
            has_restarted = has_ended and (final is not None or len(result) == 4)
            last = final if has_restarted else observation
            if steps.transitions.are_wanted:
                steps.transitions.add(lane.number, site, actions[index], reward, last, flags)
            if is_reset:
                self._awaits_reset.discard(lane)
                self._resets.begin_episode(lane.observation)
            stepped = self._resets if is_reset else lane
            steps.held.append(stepped.advance(site, action, reward, steps.number(last), flags))
            if is_reset or has_restarted:
                steps.begin_episode(lane, observation)
            elif has_ended:
                self._awaits_reset.add(lane)


def _item(batch: Any, index: int) -> Any:
    """One environment's observation. A batch of tuples or dicts is a tuple or a dict of batches."""
    if isinstance(batch, dict):
        batch = tuple(batch.values())
    return tuple(_item(part, index) for part in batch) if isinstance(batch, tuple) else batch[index]


def _info(infos: Any, name: str, index: int) -> Any:
    if not isinstance(infos, dict):
        return infos[index].get(name)
    return infos[name][index] if name in infos else None


def _ends(result: Any, index: int) -> int:
    if len(result) == 5:
        return ends(result[2][index], result[3][index])
    truncated = result[2][index] and _info(result[3], "TimeLimit.truncated", index)
    return ends(result[2][index] and not truncated, truncated)


def _final_observation(infos: Any, index: int) -> Any:
    found = (_info(infos, name, index) for name in _FINAL_KEYS)
    return next((observation for observation in found if observation is not None), None)
