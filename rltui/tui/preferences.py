"""What is remembered between launches, in the usual config folder."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from platformdirs import user_config_path

from rltui.errors import RltuiError
from rltui.files import read_text, write_text


def preferences_path() -> Path:
    return user_config_path("rltui") / "preferences.toml"


def read_preferences() -> dict[str, Any]:
    """A file that is missing or broken only means the defaults."""
    with suppress(RltuiError, tomllib.TOMLDecodeError):
        return tomllib.loads(read_text(preferences_path()))
    return {}


def remember(name: str, value: str | bool) -> None:
    import tomlkit

    path = preferences_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        document = tomlkit.parse(read_text(path) if path.exists() else "")
    except (OSError, ValueError) as error:
        raise RltuiError(f"{name} cannot be saved in {path}: {error}") from None
    document[name] = value
    write_text(path, tomlkit.dumps(document))
