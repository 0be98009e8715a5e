"""The parts that the commands' reports are made of."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from rltui.api.job import Origin
from rltui.settings import SETTINGS
from rltui.settings.rules import RULES
from rltui.views.lines import printable

Parts = list[RenderableType]
_UNREMARKABLE = {"slip": 0.0, "slip_to": "sides", "moves": "four", "gusts": False}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def heading(origin: Origin, subject: str = "", settings: Mapping[str, Any] | None = None) -> Parts:
    """The world, how it was read, and the rules and settings in force."""
    rules = origin.world.rules()
    usual = _UNREMARKABLE | {"bump_reward": rules.get("step_reward"), "max_steps": 10_000}
    rules = {name: value for name, value in rules.items() if value != usual.get(name)}
    title = Text.assemble(
        plain(origin.world.name, "bold"), plain(f" · {subject}" if subject else "", "bold cyan")
    )
    lines = [
        origin.opened.reading and f"read as {origin.opened.reading}",
        listed(rules | dict(settings or {})),
    ]
    return [title, *(plain(line, "dim") for line in lines if line)]


def listed(values: Mapping[str, Any]) -> str:
    def one(name: str, value: Any) -> str:
        setting = RULES.get(name) or SETTINGS.get(name)
        text = f"{value:.7g}" if isinstance(value, float) else setting.show(value) if setting else str(value)
        return f"{name.replace('_', '-')} {text if len(text) < 30 and text.isprintable() else 'as given'}"

    return " · ".join(one(name, value) for name, value in values.items())


def facts(rows: Iterable[tuple[str, str, str]]) -> Table:
    """Each a label, a figure and a few words on it."""
    table = Table.grid(padding=(0, 2))
    for style in ("", "bold", "dim"):
        table.add_column(style=style, no_wrap=style != "dim")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


def notes(texts: Iterable[str]) -> Parts:
    return [Text.assemble(("note: ", "yellow"), plain(text)) for text in texts]


def figure(value: float | None) -> str:
    """To the six decimals that exact values have, with no zeros to spare."""
    if value is None or math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinity" if value > 0 else "minus infinity"
    return (
        f"{value + 0.0:,.6f}".rstrip("0").rstrip(".") if value == 0 or abs(value) >= 1e-4 else f"{value:.3g}"
    )


def duration(seconds: float) -> str:
    return (
        f"{seconds:,.2f} s"
        if seconds >= 0.1
        else f"{seconds * 1000:.2g} ms"
        if seconds < 0.01
        else f"{seconds * 1000:.0f} ms"
    )
