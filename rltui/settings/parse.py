"""Settings, rules and sweeps as people type them, and back."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from rltui.errors import RltuiError, suggest
from rltui.settings.algorithms import SETTINGS
from rltui.settings.rules import RULES
from rltui.settings.setting import Settings

KNOWN = SETTINGS | RULES
_SEE_LIST = "see `rltui list settings` and `rltui list rules`"


def read_sweeps(texts: Sequence[str]) -> dict[str, str]:
    """From texts like "alpha=0.1,0.5"."""
    sweeps: dict[str, str] = {}
    for text in texts:
        name, sign, values = text.partition("=")
        if not sign:
            raise RltuiError(f"a sweep is written like alpha=0.1,0.5, not {text!r:.40}")
        if known_name(name) in sweeps:
            raise RltuiError(f"{name} is swept twice; list all of its values once")
        sweeps[known_name(name)] = values
    return sweeps


def read_settings(text: str) -> dict[str, Any]:
    """From text like "alpha=0.5,hidden=64,64", with commas or spaces between settings."""
    first, *parts = re.split(r"(?:^|[,\s]+)([A-Za-z][\w-]*)\s*=", text.strip())
    if first:
        raise RltuiError(f"settings are written like alpha=0.5,epsilon=0.2, not {text!r:.40}")
    return parsed_settings(dict(zip(parts[::2], parts[1::2], strict=True)))


def sweep_text(name: str, values: Sequence[object]) -> str:
    return f"{KNOWN[name].label}={_separator(name).join(map(KNOWN[name].show, values))}"


def spelled(settings: Settings, between: str = " ", symbols: bool = True) -> str:
    """Settings as text, such as "α=0.5 ε=0.2"."""
    names = {name: (symbols and KNOWN[name].symbol) or KNOWN[name].label for name in settings}
    return between.join(f"{names[name]}={KNOWN[name].show(value)}" for name, value in settings.items())


def flags_for(settings: Settings) -> list[str]:
    """Settings as the words of a command line."""
    words = []
    for name, value in settings.items():
        label = KNOWN[name].label
        switch = [f"--{label}" if value else f"--no-{label}"]
        words += switch if isinstance(value, bool) else [f"--{label}", KNOWN[name].show(value)]
    return words


def known_name(name: str) -> str:
    """The key in `KNOWN` for a name as it was typed."""
    key = name.strip().lower().replace("-", "_").strip("_")
    if key not in KNOWN:
        raise RltuiError(f"no setting is named {name!r:.40}; {suggest(key, KNOWN, _SEE_LIST)}")
    return key


def parsed_settings(settings: Mapping[str, object]) -> dict[str, Any]:
    return {known_name(name): KNOWN[known_name(name)].parse(value) for name, value in settings.items()}


def _separator(name: str) -> str:
    return ";" if isinstance(KNOWN[name].default, tuple) else ","


def sweep_values(name: str, values: str | Sequence[object]) -> tuple[Any, ...]:
    if isinstance(values, str):
        values = [part for part in values.split(_separator(name)) if part.strip()]
    parsed = list(dict.fromkeys(map(KNOWN[name].parse, values)))
    return tuple(sorted(parsed) if isinstance(KNOWN[name].default, int | float) else parsed)
