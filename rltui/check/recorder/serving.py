"""Letting rltui step the script's environment, in place of the script.

The environment stays in this process, with the script's libraries and with the user's files protected.
Only Python's own types are sent, as the two processes may have different versions of numpy.
"""

from __future__ import annotations

import sys
from collections import deque
from contextlib import suppress
from typing import Any

from .describing import describe
from .inspecting import attributes, method_places, seed_generators
from .options import Options
from .outcome import outcome_of
from .stream import Stream
from .tracebacks import traceback_text
from .values import plain

SOCKET = "environment"


def plain_space(space: Any) -> tuple[str, dict[str, Any]]:
    """The name of its class in Gymnasium, and the arguments that make it."""
    kinds = [kind.__name__ for kind in type(space).__mro__]
    if "Box" in kinds:
        return "Box", {"low": plain(space.low), "high": plain(space.high), "dtype": space.dtype.name}
    if "Discrete" in kinds:
        return "Discrete", {"n": int(space.n), "start": int(getattr(space, "start", 0))}
    if "MultiDiscrete" in kinds:
        return "MultiDiscrete", {"nvec": plain(space.nvec), "start": plain(getattr(space, "start", None))}
    if "MultiBinary" in kinds:
        return "MultiBinary", {"n": list(space.shape)}
    if "Tuple" in kinds:
        return "Tuple", {"spaces": [plain_space(part) for part in space.spaces]}
    if "Dict" in kinds:
        return "Dict", {"spaces": {name: plain_space(part) for name, part in space.spaces.items()}}
    return kinds[0], {}


class ServedEnv:
    """Each public method answers a request."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._inner = getattr(env, "unwrapped", env)
        self._observations: deque[Any] = deque(maxlen=2)  # The very objects that it last returned.

    def facts(self) -> dict[str, Any]:
        return describe(self._env, True, "step")

    def places(self) -> dict[str, tuple[str, int]]:
        return method_places(self._inner)

    def inspect(self) -> tuple[dict[str, str], Any]:
        """Its attributes, and what the observation before the latest now holds."""
        return attributes(self._inner), plain(self._observations[0])

    def seed_generators(self, seed: int) -> None:
        seed_generators(self._inner, seed)

    def spaces(self) -> list[tuple[str, dict[str, Any]]]:
        return [plain_space(getattr(self._env, name, None)) for name in ("observation_space", "action_space")]

    def reset(self, seed: int | None) -> tuple[Any, Any]:
        """The observation, and the mask of actions."""
        try:
            result = self._env.reset(seed=seed)
        except TypeError:  # The old API.
            if hasattr(self._env, "seed"):
                self._env.seed(seed)
            result = self._env.reset()
        has_info = type(result) is tuple and len(result) == 2 and isinstance(result[1], dict)
        observation, info = result if has_info else (result, {})
        self._observations.append(observation)
        return plain(observation), self._mask(info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        """As in Gymnasium, with the mask of actions in place of `info`."""
        if type(action) is not int:
            action = self._env.action_space.from_jsonable([action])[0]
        result = self._env.step(action)
        outcome = outcome_of(result)
        if outcome is None:
            kinds = result if isinstance(result, tuple) else [result]
            returned = ", ".join(type(value).__name__ for value in kinds)
            raise TypeError(
                f"step returned {returned}, and not observation, reward, terminated, truncated, info"
            )
        observation, reward, terminated, truncated = outcome
        self._observations.append(observation)
        return plain(observation), float(reward), bool(terminated), bool(truncated), self._mask(result[-1])

    def _mask(self, info: Any) -> Any:
        if isinstance(info, dict) and "action_mask" in info:
            return plain(info["action_mask"])
        masks = getattr(self._inner, "action_masks", None)
        return plain(masks() if callable(masks) else masks)


def serve(env: Any, options: Options, stream: Stream) -> None:
    """It returns once rltui has finished."""
    from multiprocessing.connection import Listener  # The script must not find that it was imported.

    stream.end_output()  # Nothing reads it from here on, so printing would fill the pipe.
    served = ServedEnv(env)
    address = None if sys.platform == "win32" else options.file(SOCKET)
    with suppress(OSError, EOFError), Listener(address) as listener:
        stream.events.append(("serving", listener.address))
        stream.flush()
        connection = listener.accept()
        while True:
            name, *arguments = connection.recv()
            try:
                answer = True, getattr(served, name)(*arguments)
            except (Exception, SystemExit) as error:
                answer = False, traceback_text(error)
            connection.send(answer)
