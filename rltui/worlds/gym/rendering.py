"""What an environment shows of itself: the result of its `render`, and its `info`."""

import inspect
import io
import os
from contextlib import redirect_stdout
from itertools import islice
from typing import Any

import gymnasium
import numpy as np

from rltui.worlds.env import Rendering
from rltui.worlds.gym.instance import Instance, cause_of, layers

_MAX_TEXT = 100_000
_MAX_ENTRIES = 32
_MAX_VALUE = 200
# A `render` that uses one of these would open a window or wait, so it is called only for a declared image.
_WINDOW_NAMES = {"pygame", "plt", "matplotlib", "cv2", "rendering", "viewer", "sleep", "input", "system"}


def rendering_of(instance: Instance) -> Rendering:
    """A `render` that fails is no reason to stop a run, so the failure is shown as an entry."""
    entries = _entries(instance.info)
    if instance.masked:
        entries = (("allowed", " ".join(map(str, instance.offered()))), *entries)
    if substitution := instance.substitution():
        entries = (("took", substitution), *entries)
    try:
        result = _rendered(_renderer(instance.env))
        if isinstance(result, np.ndarray) and result.ndim in (2, 3) and result.dtype.kind in "biuf":
            return Rendering(image=_rgb(result), info=entries)
        return Rendering(text=str(result or "")[:_MAX_TEXT], info=entries)
    except (Exception, SystemExit) as error:
        return Rendering(info=(("render failed", cause_of(error)), *entries))


def _renderer(env: Any) -> Any:
    """The outermost wrapper with a `render` of the user's, or else the environment itself."""
    own = (layer for layer in layers(env) if not layer.render.__module__.startswith("gymnasium."))
    return next(own, env.unwrapped)


def _rendered(env: Any) -> Any:
    """What `render` returns or else prints, in the mode that suits a terminal."""
    modes = list(env.metadata.get("render_modes") or env.metadata.get("render.modes") or ())
    mode = next((mode for mode in ("ansi", "rgb_array") if mode in modes), None)
    if mode is None and not _only_writes_text(env, modes):
        return None
    mode = mode or next(iter(modes), "human")
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):  # pygame then needs no screen and no speakers.
        os.environ.setdefault(driver, "dummy")

    # The mode is set only meanwhile, since some environments render in every step that has one.
    usual = env.render_mode
    env.unwrapped.render_mode = mode
    try:
        with redirect_stdout(io.StringIO()) as printed:
            result = (
                env.render(mode=mode) if "mode" in inspect.signature(env.render).parameters else env.render()
            )
    finally:
        env.unwrapped.render_mode = usual
    if isinstance(result, io.StringIO):
        return result.getvalue()
    return printed.getvalue() if result is None else result


def _only_writes_text(env: Any, modes: list[str]) -> bool:
    """Whether a `render` for people is safe to call, as far as the names in its code show."""
    render = type(env).render
    if render is gymnasium.Env.render or not hasattr(render, "__code__"):
        return False
    names = set(render.__code__.co_names)
    delegates = any("render" in name or "draw" in name for name in names - {"render_mode"})
    return not names & _WINDOW_NAMES and ("print" in names or not (delegates or "human" in modes))


def _rgb(image: Any) -> Any:
    """Rows of red, green and blue from 0 to 255. Numbers that never pass 1 are fractions."""
    image = np.nan_to_num(np.atleast_3d(image))
    if not image.size:
        raise ValueError("its image is empty")
    colours = image[:, :, :3] if image.shape[2] >= 3 else image[:, :, :1].repeat(3, 2)
    if colours.dtype == np.uint8:
        return colours
    return (colours * (255 if colours.max() <= 1 else 1)).clip(0, 255).astype(np.uint8)


def _entries(info: Any) -> tuple[tuple[str, str], ...]:
    items = islice(info.items(), _MAX_ENTRIES) if isinstance(info, dict) else ()
    return tuple((str(key), _value_text(value)[:_MAX_VALUE]) for key, value in items)


def _value_text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.4g}"
    if isinstance(value, np.ndarray):
        return " ".join(map(_value_text, value.ravel()[:_MAX_VALUE].tolist()))
    return " ".join(str(value).split())
