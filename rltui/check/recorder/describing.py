"""What an environment says of itself, as the fields of `EnvFacts`."""

from __future__ import annotations

from numbers import Integral
from typing import Any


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
    """Itself; or for a vector environment the first that it holds, or None if that is not in this process."""
    if not is_vector(env):
        return env
    return getattr(getattr(env, "unwrapped", env), "envs", [None])[0]


def describe(env: Any, tells_truncation: bool, seen_by: str) -> dict[str, Any]:
    """A vector environment is described by the first that it holds, if that is in this process."""
    single = single_env(env)
    env = env if single is None else single
    spec = getattr(env, "spec", None)
    inner = getattr(env, "unwrapped", env)
    options = dict(getattr(spec, "kwargs", {}))
    options.pop("render_mode", None)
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
