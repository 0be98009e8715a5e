"""A script's environment, which stays in the script's process, as a Gymnasium environment in this one."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from multiprocessing.connection import Client
from typing import Any, NoReturn, Self

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from rltui.check.process import Script, ScriptProcess
from rltui.check.record import EnvFacts, Record
from rltui.check.recorder.serving import ServedEnv
from rltui.errors import RltuiError
from rltui.formats.gym_import import read_gym
from rltui.worlds.env import EnvFailed
from rltui.worlds.world import World

STARTING_SECONDS = 30.0
ANSWER_SECONDS = 10.0


class NotServed(RltuiError):
    """The script did not come to a step in the environment."""

    def __init__(self, record: Record) -> None:
        super().__init__("rltui cannot step this script's environment by itself")
        self.record = record


class RemoteFailure(EnvFailed):
    """The environment raised an error, hung or ended its process."""

    def __init__(self, traceback: str) -> None:
        super().__init__(traceback.splitlines()[-1])
        self.traceback = traceback


class _Connection:
    def __init__(self, address: str) -> None:
        self._client = Client(address)

    def ask(self, request: str, *arguments: object) -> Any:
        try:
            self._client.send((request, *arguments))
            if not self._client.poll(ANSWER_SECONDS):
                raise RemoteFailure(f"{request} did not return within {ANSWER_SECONDS:g} s")
            has_worked, answer = self._client.recv()
        except (OSError, EOFError):
            raise RemoteFailure(f"Python ended during {request}") from None
        if not has_worked:
            raise RemoteFailure(answer)
        return answer

    def close(self) -> None:
        self._client.close()


class RemoteEnv(gymnasium.Env[Any, Any]):
    def __init__(self, ask: Callable[..., Any]) -> None:
        """`ask` takes the name of a method of the recorder's `ServedEnv`, and its arguments."""
        self.ask = ask
        self.name = self.facts().name
        self.observation_space, self.action_space = map(self._space, self.ask("spaces"))

    @classmethod
    def of(cls, env: gymnasium.Env[Any, Any]) -> Self:
        """For one that is in this process after all."""
        served = ServedEnv(env)
        return cls(lambda request, *arguments: getattr(served, request)(*arguments))

    def __reduce__(self) -> NoReturn:
        raise TypeError("an environment in another process cannot be copied")

    def facts(self) -> EnvFacts:
        return EnvFacts(**self.ask("facts"))

    def reset(self, *, seed: int | None = None, options: object = None) -> tuple[Any, dict[str, Any]]:
        observation, mask = self.ask("reset", seed)
        return typed(observation, self.observation_space), _info(mask)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, mask = self.ask("step", self.plain_action(action))
        return typed(observation, self.observation_space), reward, terminated, truncated, _info(mask)

    def plain_action(self, action: Any) -> Any:
        if isinstance(self.action_space, spaces.Discrete):
            return int(action)
        return self.action_space.to_jsonable([action])[0]

    def world(self, step_limit: int) -> World:
        """It as a world to learn in. A `step_limit` of 0 adds none."""
        return read_gym(TimeLimit(self, step_limit) if step_limit else self)[0].for_rollouts()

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


@contextmanager
def env_of(script: Script, name: str = "") -> Iterator[RemoteEnv]:
    """Start a script, and take over its environment of that name before its first step."""
    with ScriptProcess(replace(script, keep_files=False), served_env=name) as process:
        address = process.env_address(STARTING_SECONDS)
        if not address:
            raise NotServed(process.read(0, 0))
        with closing(_Connection(address)) as connection:
            yield RemoteEnv(connection.ask)


def typed(observation: Any, space: gymnasium.Space[Any]) -> Any:
    """An observation of plain lists, with the arrays and tuples that its space has."""
    if isinstance(space, spaces.Dict):
        return {name: typed(observation[name], part) for name, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(map(typed, observation, space.spaces))
    return observation if isinstance(space, spaces.Discrete) else np.array(observation, space.dtype)


def _info(mask: list[int] | None) -> dict[str, Any]:
    return {} if mask is None else {"action_mask": np.array(mask, np.int8)}
