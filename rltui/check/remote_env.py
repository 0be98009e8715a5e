"""A script's environment, which stays in the script's process, as a Gymnasium environment in this one."""

from multiprocessing.connection import Client
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium import spaces

from rltui.errors import RltuiError
from rltui.worlds.env import EnvFailed

ANSWER_SECONDS = 30.0


class RemoteEnv(gymnasium.Env[Any, Any]):
    def __init__(self, address: str, name: str) -> None:
        self.name = name
        self._connection = Client(address)
        self.observation_space, self.action_space = map(self._space, self.ask("spaces"))

    def __reduce__(self) -> NoReturn:
        raise TypeError("an environment in another process cannot be copied")

    def ask(self, request: str, *arguments: object) -> Any:
        """The answer of a method of the recorder's `ServedEnv`."""
        try:
            self._connection.send((request, *arguments))
            if not self._connection.poll(ANSWER_SECONDS):
                raise EnvFailed(f"{self.name}.{request} did not return within {ANSWER_SECONDS:g} s")
            has_worked, answer = self._connection.recv()
        except (OSError, EOFError):
            raise EnvFailed(f"Python ended during {self.name}.{request}") from None
        if not has_worked:
            raise EnvFailed(answer)
        return answer

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[Any, dict[str, Any]]:
        observation, mask = self.ask("reset", seed)
        return _typed(observation, self.observation_space), _info(mask)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, mask = self.ask("step", self.plain_action(action))
        return _typed(observation, self.observation_space), reward, terminated, truncated, _info(mask)

    def plain_action(self, action: Any) -> Any:
        if isinstance(self.action_space, spaces.Discrete):
            return int(action)
        return self.action_space.to_jsonable([action])[0]

    def close(self) -> None:
        self._connection.close()

    def _space(self, described: tuple[str, dict[str, Any]]) -> gymnasium.Space[Any]:
        kind, arguments = described
        if not arguments:
            raise RltuiError(f"{self.name} has no observation_space and action_space that rltui can use")
        if kind == "Box":
            low, high = (np.array(arguments[end], arguments["dtype"]) for end in ("low", "high"))
            return spaces.Box(low, high, dtype=low.dtype.type)
        if kind == "Tuple":
            return spaces.Tuple(map(self._space, arguments["spaces"]))
        if kind == "Dict":
            return spaces.Dict([(name, self._space(part)) for name, part in arguments["spaces"].items()])
        space: gymnasium.Space[Any] = getattr(spaces, kind)(**arguments)
        return space


def _typed(observation: Any, space: gymnasium.Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {name: _typed(observation[name], part) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(_typed, observation, space.spaces))
    return observation if isinstance(space, spaces.Discrete) else np.array(observation, space.dtype)


def _info(mask: list[int] | None) -> dict[str, Any]:
    return {} if mask is None else {"action_mask": np.array(mask, np.int8)}
