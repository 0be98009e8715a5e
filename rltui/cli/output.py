"""What goes to stdout and stderr."""

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import click

from rltui.api.outputs import check_outputs
from rltui.files import json_text

if TYPE_CHECKING:
    from rich.console import RenderableType

__all__ = ["check_outputs", "print_json", "show", "warn"]


def warn(message: str) -> None:
    """One line on stderr, with no terminal escapes in it."""
    line = " ".join(message.split())
    click.echo("rltui: " + "".join(c if c.isprintable() else "\ufffd" for c in line), err=True)


def show(*parts: "RenderableType") -> None:
    """Strings are printed as they are, not as markup."""
    from rich.console import Console

    from rltui.views.ascii import ascii_for

    console = Console(markup=False, highlight=False, emoji=False)
    with console.capture() as captured:
        for part in parts:
            console.print(part, crop=False)
    text = "\n".join(line.rstrip(" ") for line in captured.get().split("\n"))
    sys.stdout.write(text if console.encoding == "utf-8" else "".join(map(ascii_for, text)))


def print_json(fields: Mapping[str, object]) -> None:
    """One object. A field that is an iterator streams as a list."""
    write = sys.stdout.write
    write("{")
    for position, (name, value) in enumerate(fields.items()):
        write(f"{', ' if position else ''}{json_text(name)}: ")
        if isinstance(value, Iterator):
            write("[")
            for index, item in enumerate(value):
                write(f"{', ' if index else ''}{json_text(item)}")
            write("]")
        else:
            write(json_text(value))
    write("}\n")
