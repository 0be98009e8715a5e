"""Choosing an algorithm and its settings."""

from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from rich.segment import Segment

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import CATALOGUE
from rltui.algorithms.user import code_of, open_algorithm
from rltui.errors import RltuiError
from rltui.tui.browsing import files_matching
from rltui.tui.commands import command
from rltui.tui.desk import Desk
from rltui.tui.picker import Choice, Picker, matching
from rltui.views.lines import Lines, wrapped
from rltui.views.palette import Palette

GROUP = "Algorithm"


def algorithm_choices(current: Algorithm) -> list[Choice]:
    listed = [*CATALOGUE.values(), *([] if current.name in CATALOGUE else [current])]
    return [Choice(algorithm.name, algorithm.title, algorithm.family) for algorithm in listed]


def use_algorithm(desk: Desk, name: str) -> None:
    if name != desk.snapshot.algorithm.name:
        desk.mode = "watch" if desk.mode == "drive" else desk.mode
        desk.send(lambda session: session.set_algorithm(open_algorithm(name)))
    desk.screen.set_focus(desk.screen.grid)


@command("a", GROUP)
def pick_algorithm(desk: Desk) -> None:
    """Choose an algorithm."""
    desk.app.push_screen(algorithm_picker(desk, "Algorithm", lambda name: use_algorithm(desk, name)))


def algorithm_picker(desk: Desk, title: str, pick: Callable[[str], object]) -> Picker:
    current = desk.snapshot.algorithm

    def find(typed: str) -> list[Choice]:
        files = files_matching(typed, (".py",), "Your files") if "." in typed or "/" in typed else []
        return matching(algorithm_choices(current), typed) + files

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        algorithm, inks = CATALOGUE.get(name, current if name == current.name else None), palette.inks
        if algorithm is None:
            return wrapped(
                "A folder." if name.endswith("/") else "Your own algorithm. Choosing it runs the file.", width
            )
        parts = [(algorithm.purpose, "plain"), (algorithm.rule, "accent"), (algorithm.source, "dim")]
        parts.append((f"--algo {algorithm.name}", "dim"))
        if algorithm.extra and not all(map(find_spec, ("jax", "optax", "equinox"))):
            parts.append(("It needs the extra rltui[jax]: pip install jax optax equinox", "warning"))
        body = (line for text, role in parts for line in ([], *wrapped(text, width, inks[role])))
        return [[Segment(algorithm.title, inks["bold"])], *body]

    hint = "type to search, or the path of your own .py file"
    return Picker(title, find, preview, pick, desk.refuse, current.name, hint)


@command("p", GROUP)
def settings(desk: Desk) -> None:
    """Change settings and rules."""
    desk.mode, desk.stage = "watch", None
    desk.view = "values" if desk.view == "q" and not desk.screen.form.display else desk.view
    desk.screen.fit_panes()
    desk.screen.set_focus(desk.screen.form)
    desk.screen.form.describe()


@command("A", GROUP)
def reload(desk: Desk) -> None:
    """Reload your own algorithm."""
    code = code_of(desk.snapshot.algorithm)
    if code is None:
        raise RltuiError("there is no file to reload; press a and type the path of your own .py file")
    desk.send(lambda session: session.set_algorithm(open_algorithm(Path(code.path))))
