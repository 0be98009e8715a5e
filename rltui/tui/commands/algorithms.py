"""Choosing an algorithm and its settings."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from rich.segment import Segment

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.catalogue import CATALOGUE
from rltui.algorithms.user.loading import code_of, open_algorithm
from rltui.api.sources import policy_setting
from rltui.errors import RltuiError
from rltui.render.terminal.lines import Lines, wrapped
from rltui.render.terminal.palette import Palette
from rltui.settings.algorithms import POLICY_SETTINGS
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.tui.dialogs import Choice, files_matching, matching
from rltui.tui.keymap import command
from rltui.tui.session.session import Session
from rltui.tui.state import AppState

GROUP = "Algorithm"


def algorithm_choices(current: AlgorithmSpec) -> list[Choice]:
    listed = [*CATALOGUE.values(), *([] if current.name in CATALOGUE else [current])]
    return [Choice(algorithm.name, algorithm.title, algorithm.family) for algorithm in listed]


def use_algorithm(app_state: AppState, name: str) -> None:
    if name != app_state.snapshot.algorithm.name:
        app_state.mode = "watch" if app_state.mode == "drive" else app_state.mode
        app_state.send(lambda session: session.set_algorithm(open_algorithm(name, named_by_user=True)))
    app_state.focus("grid")


@command("a", GROUP, hint="algorithm")
def pick_algorithm(app_state: AppState) -> None:
    """Choose an algorithm."""
    ask_algorithm(app_state, "Algorithm", lambda name: use_algorithm(app_state, name))


def ask_algorithm(app_state: AppState, title: str, pick: Callable[[str], object]) -> None:
    current = app_state.snapshot.algorithm

    def find(typed: str) -> list[Choice]:
        files = files_matching(typed, (".py",), "Your files") if "." in typed or "/" in typed else []
        return matching(algorithm_choices(current), typed) + files

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        algorithm = CATALOGUE.get(name, current if name == current.name else None)
        styles = palette.styles
        if algorithm is None:
            return wrapped(
                "A folder." if name.endswith("/") else "Your own algorithm. Choosing it runs the file.", width
            )
        parts = [(algorithm.purpose, "plain"), (algorithm.rule, "accent"), (algorithm.source, "dim")]
        parts.append((f"--algo {algorithm.name}", "dim"))
        if algorithm.extra and not all(map(find_spec, ("jax", "optax", "equinox"))):
            parts.append(("It needs the extra rltui[jax]: pip install jax optax equinox", "warning"))
        body = (line for text, role in parts for line in ([], *wrapped(text, width, styles[role])))
        return [[Segment(algorithm.title, styles["bold"])], *body]

    hint = "type to search, or the path of your own .py file"
    app_state.pick(title, find, preview, pick, current.name, hint)


@command("p", GROUP, hint="settings")
def settings(app_state: AppState) -> None:
    """Change settings and rules."""
    app_state.mode = "watch" if app_state.mode == "drive" else app_state.mode
    app_state.focus("form")


def change_setting(app_state: AppState, setting: Setting, value: object) -> None:
    """Of the algorithm, or a rule of the world."""
    world = app_state.document.world
    if setting.name in RULES:
        app_state.edit(world.with_rules({setting.name: value}))
    elif setting.name in POLICY_SETTINGS:
        read = partial(policy_setting, str(value), world)
        app_state.in_background(
            "reading the policy",
            read,
            lambda policy: app_state.send(Session.set_setting, setting.name, policy),
        )
    else:
        app_state.send(Session.set_setting, setting.name, setting.parse(value))


@command("A", GROUP, hint="reload")
def reload(app_state: AppState) -> None:
    """Reload your algorithm's file."""
    code = code_of(app_state.snapshot.algorithm)
    if code is None:
        raise RltuiError("there is no file to reload; press a and type the path of your own .py file")
    app_state.send(lambda session: session.set_algorithm(open_algorithm(Path(code.path), named_by_user=True)))
