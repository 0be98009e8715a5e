"""What goes to stdout and stderr."""

import json
import math
import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import click

from rltui.api.outputs import check_outputs

if TYPE_CHECKING:
    from rich.console import RenderableType

__all__ = ["check_outputs", "print_json", "show", "warn"]

_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


def warn(message: str) -> None:
    """One line on stderr, with no terminal escapes in it."""
    line = " ".join(message.split())
    click.echo("rltui: " + "".join(c if c.isprintable() else "\ufffd" for c in line), err=True)


def show(*parts: "RenderableType") -> None:
    """Strings are printed as they are, not as markup."""
    from rich.console import Console

    console = Console(markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    text = "\n".join(line.rstrip(" ") for line in captured.get().split("\n"))
    # A sign that the terminal's encoding lacks becomes a question mark.
    sys.stdout.write(text.encode(console.encoding, "replace").decode(console.encoding))


def print_json(fields: Mapping[str, object]) -> None:
    """Strict JSON: infinities become "inf" and "-inf", and NaN null. An iterator streams as a list."""
    write = sys.stdout.write
    write("{")
    for position, (name, value) in enumerate(fields.items()):
        write(f"{', ' if position else ''}{_encode(name)}: ")
        if isinstance(value, Iterator):
            write("[")
            for index, item in enumerate(value):
                write(f"{', ' if index else ''}{_strict(item)}")
            write("]")
        else:
            write(_strict(value))
    write("}\n")


def _strict(value: object) -> str:
    try:
        return _encode(value)
    except (ValueError, TypeError):
        return _encode(_plain(value))


def _plain(value: Any) -> object:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
