"""What an environment says of itself, as the fields of `EnvFacts`."""

from __future__ import annotations

import sys
from numbers import Integral
from typing import Any

_NOT_OF_THE_PROBLEM = ("render_mode", "num_envs", "vectorization_mode", "vector_kwargs")


def wrappers_of(env: Any) -> list[Any]:
    """Gymnasium's wrappers round an environment, the outermost first."""
    found = []
    inner = env
    while hasattr(env, "unwrapped") and inner is not env.unwrapped and hasattr(inner, "env"):
        found.append(inner)
        inner = inner.env
    return found


def _count(space: Any) -> int:
    """The number of items of a `Discrete` space; 0 for any other."""
    count = getattr(space, "n", 0)
    return int(count) if isinstance(count, Integral) and not getattr(space, "shape", ()) else 0


def is_vector(env: Any) -> bool:
    """Some wrappers of a single environment have a `num_envs` of their own."""
    return hasattr(getattr(env, "unwrapped", env), "num_envs")


def single_env(env: Any) -> Any:
    """Itself, or one like those that a vector environment holds. None if there is no way to get one."""
    inner = getattr(env, "unwrapped", env)
    if not is_vector(env) or hasattr(inner, "envs"):
        return _first_held(env)
    if hasattr(inner, "env_fns"):
        return inner.env_fns[0]()
    spec = getattr(inner, "spec", None)
    if spec is None or "gymnasium" not in sys.modules:
        return None
    return sys.modules["gymnasium"].make(spec.id, **_options(spec))


def _first_held(env: Any) -> Any:
    """The first of a vector environment's, if that is in this process. Otherwise itself."""
    return getattr(getattr(env, "unwrapped", env), "envs", [env])[0] if is_vector(env) else env


def _options(spec: Any) -> dict[str, Any]:
    given = getattr(spec, "kwargs", {})
    return {name: value for name, value in given.items() if name not in _NOT_OF_THE_PROBLEM}


def describe(env: Any, tells_truncation: bool, seen_by: str) -> dict[str, Any]:
    env = _first_held(env)
    spec = getattr(env, "spec", None)
    inner = getattr(env, "unwrapped", env)
    options = _options(spec)
    if hasattr(getattr(inner, "desc", None), "tobytes") and "FrozenLake" in type(inner).__name__:
        options["desc"] = [row.tobytes().decode() for row in inner.desc]  # The map may have been random.
    return {
        "name": str(getattr(spec, "id", type(inner).__name__)),
        "is_registered": hasattr(spec, "id"),
        "package": type(inner).__module__.partition(".")[0],
        "has_spaces": all(_space(env, f"{kind}_space") is not None for kind in ("observation", "action")),
        "options": repr(dict(sorted(options.items()))),
        "wrappers": [type(wrapper).__name__ for wrapper in wrappers_of(env)],
        "states": _count(_space(env, "observation_space")),
        "actions": _count(_space(env, "action_space")),
        "step_limit": int(getattr(spec, "max_episode_steps", 0) or 0),
        "tells_truncation": tells_truncation or hasattr(spec, "id"),
        "seen_by": seen_by,
    }


def _space(env: Any, name: str) -> Any:
    return getattr(env, f"single_{name}", None) or getattr(env, name, None)
