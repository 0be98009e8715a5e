"""Recording the calls of an environment's `step` and `reset`, in Gymnasium's form or an older one."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from .stream import BATCH, FIRST, TERMINATED, TRUNCATED, UNKNOWN, Stream, flattened, pack_step
from .tables import IS_NUMBER, Tables

MAX_KEYS = 200_000
MAX_REAL_ACTIONS = 1000


class Envs:
    def __init__(self, stream: Stream, tables: Tables) -> None:
        self._stream, self._tables = stream, tables
        self._inside = False  # Of a call, so that the steps of a wrapped environment are not counted twice.
        self._env: object = None
        self._observation, self._first = UNKNOWN, True
        self._suspended: dict[int, tuple[int, bool]] = {}  # Those two, for the other environments.
        self._numbers: dict[Any, int] = {}
        self._not_steps: set[int] = set()  # Sites that turned out to call something else, such as an agent.

    def reset(self, env: Any) -> Any:
        return env.reset if self._inside or not hasattr(env, "step") else partial(self._reset, env)

    def _reset(self, env: Any, /, *args: Any, **named: Any) -> Any:
        inner = getattr(env, "unwrapped", env)
        if getattr(inner, "render_mode", None) == "human":  # It would wait for a window that nobody sees.
            with suppress(AttributeError):
                inner.render_mode = None
        result = self._call(env.reset, args, named)
        has_info = type(result) is tuple and len(result) == 2 and isinstance(result[1], dict)
        start = UNKNOWN if result is None else self._number(result[0] if has_info else result), True
        if env is self._env:
            self._observation, self._first = start
        else:
            self._suspended[id(env)] = start
        return result

    def step(self, site: int, env: Any, /, *args: Any, **named: Any) -> Any:
        if self._inside or (env is not self._env and (site in self._not_steps or not hasattr(env, "reset"))):
            return env.step(*args, **named)
        result = self._call(env.step, args, named)
        if not isinstance(result, (tuple, list)) or not 3 <= len(result) <= 5:
            self._not_steps.add(site)
            return result
        observation, reward, terminated = result[:3]
        if not IS_NUMBER[type(reward)]:
            observation, reward = reward, observation
        if not (IS_NUMBER[type(reward)] and IS_NUMBER[type(terminated)]):
            return result
        truncated = result[3] if len(result) > 3 else None
        tells_truncation = IS_NUMBER[type(truncated)]
        if not tells_truncation:
            truncated = isinstance(truncated, dict) and truncated.get("TimeLimit.truncated", False)
            terminated = terminated and not truncated
        if env is not self._env:
            self._switch_to(env, tells_truncation)
        stream, action = self._stream, args[0] if args else next(iter(named.values()))
        try:
            after, action = self._numbers[observation], self._numbers[action]
        except (KeyError, TypeError):
            after, action = self._number(observation), self._number(action, is_action=True)
        flags = (TERMINATED if terminated else 0) | (TRUNCATED if truncated else 0) | FIRST * self._first
        stream.steps += pack_step(self._observation, action, reward, after, flags, site)
        stream.step_count += 1
        self._observation, self._first, self._tables.active = after, False, True
        if len(stream.steps) > BATCH:
            stream.flush()
        return result

    def _call(self, method: Any, args: tuple[Any, ...], named: dict[str, Any]) -> Any:
        active, self._tables.active, self._inside = self._tables.active, False, True
        try:
            return method(*args, **named)
        finally:
            self._tables.active, self._inside = active, False

    def _switch_to(self, env: Any, tells_truncation: bool) -> None:
        if self._env is None:
            facts = _describe(env, tells_truncation)
            self._stream.events.append(("env", facts))
            if facts["states"] and facts["actions"]:
                self._tables.shape = facts["states"], facts["actions"]
        self._suspended[id(self._env)] = self._observation, True
        self._env = env
        self._observation, self._first = self._suspended.pop(id(env), (UNKNOWN, True))

    def _number(self, value: Any, is_action: bool = False) -> int:
        with suppress(KeyError, TypeError):
            return self._numbers[value]
        if not is_action and (
            getattr(value, "size", 1) > 100 or getattr(getattr(value, "dtype", 0), "kind", "") == "f"
        ):
            return UNKNOWN
        key = flattened(value)
        if key not in self._numbers:
            is_real = any(type(atom) is float and not atom.is_integer() for atom in key)
            if len(self._numbers) >= (MAX_REAL_ACTIONS * is_action if is_real else MAX_KEYS):
                return UNKNOWN
            self._numbers[key] = self._stream.number(key)
        if isinstance(value, (tuple, str)) or IS_NUMBER[type(value)]:
            with suppress(TypeError):
                self._numbers[value] = self._numbers[key]
        return self._numbers[key]


def _describe(env: Any, tells_truncation: bool) -> dict[str, Any]:
    spec, wrappers, inner = getattr(env, "spec", None), [], env
    while hasattr(env, "unwrapped") and inner is not env.unwrapped and hasattr(inner, "env"):
        wrappers.append(type(inner).__name__)
        inner = inner.env
    options = dict(getattr(spec, "kwargs", {}))
    if hasattr(getattr(inner, "desc", None), "tobytes") and "FrozenLake" in type(inner).__name__:
        options["desc"] = [row.tobytes().decode() for row in inner.desc]  # The map may have been random.
    return {
        "name": str(getattr(spec, "id", type(inner).__name__)),
        "is_registered": hasattr(spec, "id"),
        "options": repr(options),
        "wrappers": wrappers,
        "states": int(getattr(getattr(env, "observation_space", None), "n", 0)),
        "actions": int(getattr(getattr(env, "action_space", None), "n", 0)),
        "step_limit": int(getattr(spec, "max_episode_steps", 0) or 0),
        "tells_truncation": bool(tells_truncation or hasattr(spec, "id")),
    }
