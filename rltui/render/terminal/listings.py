"""What `list` and `show` print, each from the fields of its JSON."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any

from rich.padding import Padding
from rich.table import Table

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.defaults import defaults_by_algorithm, other_defaults, shared_default
from rltui.formats.catalogue import LoadedWorld
from rltui.render.terminal.heading import heading, notes
from rltui.render.terminal.lines import Parts, plain
from rltui.settings.algorithms import SETTINGS
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.worlds.grid.editing import tile_text
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.opening import bundled_names, bundled_summary
from rltui.worlds.world import World


def world_fields(world: World, step: int = 0) -> dict[str, Any]:
    shape = world.states.map_shape
    if model := world.model(step):
        states: int | None = int((~model.terminal).sum())
    else:
        states = world.states.size if world.states.finite else None
    return {"name": world.name, "about": world.about, "shape": shape and list(shape), "states": states}


def algorithm_fields(algorithm: AlgorithmSpec) -> dict[str, Any]:
    names = ("name", "title", "family", "rule", "purpose", "source", "extra")
    return {name: getattr(algorithm, name) for name in names} | {"settings": algorithm.configure()}


def bundled_listing() -> Parts:
    return _section("Worlds", [(name, *bundled_summary(name)) for name in bundled_names()])


def algorithms_listing(algorithms: Iterable[AlgorithmSpec]) -> Parts:
    def row(algorithm: AlgorithmSpec) -> tuple[str, str]:
        needs = f" Needs rltui[{algorithm.extra}]." if algorithm.extra else ""
        return algorithm.name.ljust(20), algorithm.purpose + needs

    families = groupby(algorithms, key=lambda algorithm: algorithm.family)
    return [part for family, members in families for part in _section(family, map(row, members))]


def algorithm_listing(algorithm: AlgorithmSpec) -> Parts:
    rows = []
    real = {
        name: algorithm.real_defaults.get(name, SETTINGS[name].default) for name in algorithm.real_settings
    }
    for name, default in (algorithm.configure() | real).items():
        setting = algorithm.setting(name) if name in real else SETTINGS[name]
        text = setting.help_with_choices
        if setting.when and setting.when[0] in (*algorithm.settings, *real):
            needs = SETTINGS[setting.when[0]]
            text += f" Only when {needs.label} is {' or '.join(map(needs.show, setting.when[1]))}."
        notes = ["Only with real-valued actions."] if name in real else other_defaults(algorithm, name)
        text = " ".join([text, *notes])
        rows.append((f"--{setting.label}", setting.show(default), text))
    lines = [
        (algorithm.title, "bold"),
        (algorithm.purpose, ""),
        (algorithm.rule, "cyan"),
        (algorithm.source, "dim"),
    ]
    return [*(plain(text, style) for text, style in lines if text), "", *_section("Settings", rows)]


def setting_fields(setting: Setting) -> dict[str, Any]:
    """A rule has no default but the world's own, and a setting has none if it varies with the algorithm."""
    default = None if setting.name in RULES else shared_default(setting.name)
    return {"name": setting.label, "default": default, "allowed": setting.allowed, "help": setting.help}


def settings_listing(settings: Iterable[Setting]) -> Parts:
    def row(setting: Setting) -> tuple[str, str]:
        usual = "" if setting.name in RULES else defaults_by_algorithm(setting.name)
        return f"--{setting.label}", f"{setting.help_with_choices} {usual}".strip()

    return [_columns(map(row, settings)), ""]


def rules_listing(world: World) -> Parts:
    rules = ((RULES[name], value) for name, value in world.rules().items())
    rows = [
        (
            f"--{rule.label}",
            f"{value:.6g}" if isinstance(value, float) else rule.show(value),
            rule.help_with_choices,
        )
        for rule, value in rules
    ]
    return [plain(world.name, "bold"), plain(world.about), "", *_section("Rules", rows)]


def world_listing(opened: LoadedWorld, world: World, step: int) -> Parts:
    # It takes long to import, and `rltui list` does without it.
    from rltui.render.terminal.world import render_world

    about = [plain(world.about)] if world.about else []
    parts = [*heading(opened, world), *about, "", render_world(world, None, step), ""]
    if isinstance(world, GridWorld):
        rows = [(symbol, tile_text(tile) or "floor") for symbol, tile in world.board(step).tiles.items()]
        if any(world.wind):
            rows.append(("wind", " ".join(map(str, world.wind))))
        rows += [("change", f"a new map at step {change:,}") for change in world.change_steps]
        parts.append(_columns(rows))
    return [*parts, *notes(opened.notes)]


def _section(title: str, rows: Iterable[tuple[str, ...]]) -> Parts:
    return [plain(title, "bold"), Padding(_columns(rows), (0, 0, 0, 2), expand=False), ""]


def _columns(rows: Iterable[tuple[str, ...]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="cyan", no_wrap=True)
    for row in rows:
        table.add_row(*map(plain, row))
    return table
