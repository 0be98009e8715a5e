"""Running an environment that was written for `gym`, the library that Gymnasium replaced."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
from gymnasium.utils import seeding


class OldApi(gymnasium.Wrapper[Any, Any, Any, Any]):
    """An environment whose `reset` takes no seed and may return no info, and whose `step` may give `done`."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        for name in ("P", "isd", "initial_state_distrib"):  # Its table, if it publishes one.
            if hasattr(env, name):
                setattr(self, name, getattr(env, name))

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self.env.np_random = seeding.np_random(seed)[0]
            if hasattr(self.env, "seed") and callable(self.env.seed):
                self.env.seed(seed)
        given: Any = self.env.reset()
        has_info = isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)
        return given if has_info else (given, {})

    def step(self, action: Any) -> Any:
        given: Any = self.env.step(action)
        if len(given) != 4:
            return given
        observation, reward, done, info = given
        truncated = isinstance(info, dict) and bool(info.get("TimeLimit.truncated"))
        return observation, reward, bool(done) and not truncated, truncated, info


def with_new_api(env: Any) -> Any:
    """The environment itself, unless its `reset` is of the old kind."""
    if not isinstance(env, gymnasium.Env):
        return env
    for name in ("reset", "step", "seed"):  # Until 2018, the methods to write had an underscore.
        if hasattr(env, f"_{name}") and type(env).step is gymnasium.Env.step:
            setattr(env, name, getattr(env, f"_{name}"))
    try:
        inspect.signature(env.reset).bind(seed=0, options=None)
    except TypeError:
        return OldApi(env)
    return env


@contextmanager
def gym_as_gymnasium() -> Iterator[None]:
    """A block in which `import gym` gives Gymnasium, whose classes and spaces have the same names."""
    modules = dict(sys.modules)
    hidden = {name: sys.modules.pop(name) for name in modules if name.partition(".")[0] == "gym"}
    for name, module in modules.items():
        if name.partition(".")[0] == "gymnasium":
            sys.modules["gym" + name.removeprefix("gymnasium")] = module
    try:
        yield
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "gym"]:
            del sys.modules[name]
        sys.modules.update(hidden)
