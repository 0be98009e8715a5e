"""The keys of the compare screen. Any change to the comparison runs it again at once."""

import re
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rltui.errors import RltuiError
from rltui.experiments.export import compare_command
from rltui.experiments.plan import Choice as Algo
from rltui.experiments.plan import read_choice
from rltui.experiments.spelling import KNOWN, read_settings, spelled
from rltui.runs.worker import Notice
from rltui.tui import lessons
from rltui.tui.actions.algorithms import algorithm_picker
from rltui.tui.actions.files import file_stem
from rltui.tui.actions.general import leave
from rltui.tui.compare import opening, sweeping
from rltui.tui.dialogs import Page
from rltui.tui.picker import command_picker
from rltui.views.comparison_files import check_export, export_comparison
from rltui.views.lines import Lines, fitted, key_hints, wrapped
from rltui.views.palette import Palette

if TYPE_CHECKING:
    from rltui.tui.compare.screen import CompareScreen

Action = Callable[["CompareScreen"], None]
_EXAMPLE = "Written like alpha=0.5 epsilon=0.2; rules such as gamma too."


class Entry(NamedTuple):
    keys: tuple[str, ...]
    hint: str
    action: Action


ACTIONS: list[Entry] = []  # In the order of the hints; the last two of those always show.


def _on(keys: str, hint: str = "") -> Callable[[Action], Action]:
    """The function's docstring is what users read."""

    def register(action: Action) -> Action:
        ACTIONS.append(Entry(tuple(keys.split()), hint, action))
        return action

    return register


def _turn_view(screen: "CompareScreen", turn: int) -> None:
    screen.view, screen.page.top = (
        screen.views[(screen.views.index(screen.view) + turn) % len(screen.views)],
        0,
    )


@_on("v tab right", "view")
def next_view(screen: "CompareScreen") -> None:
    """Next view: the sweep, curves, policies, every number."""
    _turn_view(screen, 1)


@_on("V shift+tab left")
def previous_view(screen: "CompareScreen") -> None:
    """Previous view."""
    _turn_view(screen, -1)


@_on("a", "add")
def add(screen: "CompareScreen") -> None:
    """Add an algorithm, or your own .py file."""

    def pick(name: str) -> None:
        chosen = read_choice(name)
        if any(
            (each.name, own) == (chosen[0].name, {}) for each, own in map(read_choice, screen.outline.algos)
        ):
            _ask_settings(screen, chosen, len(screen.outline.algos))
        else:
            _put(screen, len(screen.outline.algos), chosen)

    screen.app.push_screen(algorithm_picker(screen.desk, "Add an algorithm", pick))


@_on("p", "settings")
def own_settings(screen: "CompareScreen") -> None:
    """Give the selected variant settings of its own."""
    index = screen.result.variant.choice
    _ask_settings(screen, screen.outline.algos[index], index)


def _ask_settings(screen: "CompareScreen", algo: Algo, index: int) -> None:
    algorithm, own = read_choice(algo)
    usual = screen.result.variant.settings if index < len(screen.outline.algos) else algorithm.configure()
    now = spelled(algorithm.applying(usual), symbols=False)
    screen.desk.ask(
        f"Settings of {algorithm.title} alone",
        f"{_EXAMPLE}\nNow: {now:.400}",
        spelled(own, symbols=False),
        lambda text: _put(screen, index, (algorithm, read_settings(text))),
    )


def _put(screen: "CompareScreen", index: int, *chosen: Algo) -> None:
    algos = screen.outline.algos
    screen.start(replace(screen.outline, algos=(*algos[:index], *chosen, *algos[index + 1 :])))
    screen.selected = next((i for i, v in enumerate(screen.job.plan.variants) if v.choice == index), 0)


@_on("s", "sweep")
def sweep(screen: "CompareScreen") -> None:
    """Try several values of a setting; of two, for a heat map."""
    sweeping.choose_sweep(screen)


@_on("n", "runs")
def sizes(screen: "CompareScreen") -> None:
    """Set the number of runs, and their length."""

    def submit(text: str) -> None:
        found = re.fullmatch(r"(\S+)(?:\s*runs?)?(?:\s+(?:of\s+)?(\S+?)\s*(episode|step)?s?)?", text.lower())
        if not found:
            raise RltuiError("write it like 100 runs of 500 episodes")
        runs, length = (
            part.replace(",", "") for part in (found[1].removesuffix("runs"), found[2] or str(plan.length))
        )
        screen.start(
            replace(screen.outline, sizes={"runs": runs, f"{found[3]}s" if found[3] else plan.unit: length})
        )

    plan = screen.job.plan
    about = "Such as 100 runs of 500 episodes, or 20 runs of 10000 steps. One number is the runs."
    screen.desk.ask("How many runs", about, f"{plan.runs} runs of {plan.length} {plan.unit}", submit)


@_on("enter", "open run")
def open_run(screen: "CompareScreen") -> None:
    """Open one of the selected variant's runs, to step through it."""
    opening.choose_run(screen)


@_on("g", "measure")
def next_measure(screen: "CompareScreen") -> None:
    """Next measure to draw and to rank by."""
    measures = [m for m in screen.job.latest.measures if m.curve or screen.view != "curves"]
    at = measures.index(screen.measure) if screen.measure in measures else 0
    screen.outline = replace(screen.outline, measure=measures[(at + 1) % len(measures)].name)


@_on("b", "use best")
def apply_best(screen: "CompareScreen") -> None:
    """Use the best variant, marked ★, in the main screen."""
    best = screen.job.latest.best(screen.measure)
    if best is None:
        raise RltuiError("there is no best yet: no variant has only sound runs")
    opening.adopt(screen, best.variant, 0, f"Now using {best.variant.label}. Space runs it; c goes back.")


@_on("d delete", "drop")
def drop(screen: "CompareScreen") -> None:
    """Drop the selected variant's algorithm."""
    if len(screen.outline.algos) == 1:
        raise RltuiError("this is the only algorithm; press a to add another first")
    _put(screen, screen.result.variant.choice)


@_on("P")
def shared_settings(screen: "CompareScreen") -> None:
    """Change the settings that all variants share."""

    def submit(text: str) -> None:
        outline = replace(screen.outline, settings=read_settings(text))
        for name in outline.settings.keys() - outline.plan(screen.world).shared.keys():
            raise RltuiError(f"none of these variants would use {KNOWN[name].label}")
        screen.start(outline)

    screen.desk.ask(
        "Settings of every variant", _EXAMPLE, spelled(screen.job.plan.shared, symbols=False), submit
    )


@_on("E", "export")
def export(screen: "CompareScreen") -> None:
    """Export this view as a figure, or the numbers."""
    desk, view = screen.desk, screen.view

    def write(path: Path) -> None:
        check_export(path)
        desk.document.refuse_own(path)
        arguments = screen.job.latest, opening.world_words(screen), screen.measure, view
        desk.notice = Notice(f"Writing {path} ...")

        def work() -> None:
            try:
                export_comparison(path, *arguments)
                desk.notice = Notice(f"Wrote {path}.")
            except RltuiError as error:
                desk.notice = Notice(str(error), is_error=True)
            screen.call_later(screen.paint)

        threading.Thread(target=work, name="rltui-export", daemon=True).start()

    if not screen.job.latest.done:
        raise RltuiError("there is nothing to export: no run has finished")
    suffix = ".csv" if view == "table" else ".png"
    about = "A .png or .svg file gets this view as a figure. A .csv or .json file gets every number."
    desk.ask_path("Export", about, f"{file_stem(desk)}-{view}{suffix}", suffix, write)


@_on("y", "command")
def show_command(screen: "CompareScreen") -> None:
    """Show the command line that repeats this comparison."""
    words = opening.world_words(screen)
    line = compare_command(screen.job.plan, words or ["LAYOUT.toml"])
    note = "It is on the clipboard too, if the terminal allows."
    if not words:
        note = "First write this layout to a file, with w in the main screen."
    screen.app.copy_to_clipboard(line)

    def content(width: int, palette: Palette) -> Lines:
        return [*wrapped(line, width, palette.inks["accent"]), [], *wrapped(note, width, palette.inks["dim"])]

    screen.app.push_screen(Page("The same from the command line", content, 78, 7 + len(line) // 60))


@_on("space r")
def stop_or_repeat(screen: "CompareScreen") -> None:
    """Stop, keeping the runs so far; or run it again."""
    if screen.job.running:
        screen.job.stop()
    else:
        screen.start(screen.outline)


@_on("] >")
def next_page(screen: "CompareScreen") -> None:
    """Next page of the lesson."""
    lessons.next_page(screen.desk)


@_on("[ <")
def previous_page(screen: "CompareScreen") -> None:
    """Previous page of the lesson."""
    lessons.previous_page(screen.desk)


@_on("L")
def close_lesson(screen: "CompareScreen") -> None:
    """Close the lesson."""
    lessons.close_lesson(screen.desk)


@_on("l")
def pick_lesson(screen: "CompareScreen") -> None:
    """Take a lesson."""
    lessons.pick_lesson(screen.desk)


@_on("ctrl+p")
def search_commands(screen: "CompareScreen") -> None:
    """Search these commands."""
    entries = [("", e.action.__doc__ or "", e.keys[0], partial(screen.perform, e.keys[0])) for e in ACTIONS]
    screen.app.push_screen(command_picker(entries, screen.desk.refuse))


@_on("? f1", "help")
def show_help(screen: "CompareScreen") -> None:
    """Help."""

    def content(width: int, palette: Palette) -> Lines:
        rows = [("↑↓", "Select a variant."), *((e.keys[0], e.action.__doc__ or "") for e in ACTIONS)]
        return [key_hints([(key.rjust(6), fitted(does, width - 9))], palette) for key, does in rows]

    screen.app.push_screen(Page("Comparing", content, 74, len(ACTIONS) + 3))


@_on("q escape c", "back")
def back(screen: "CompareScreen") -> None:
    """Back to the main screen."""
    screen.leave()


@_on("ctrl+c ctrl+q")
def stop_or_quit(screen: "CompareScreen") -> None:
    """Stop; if it has stopped, quit."""
    if screen.job.running:
        screen.job.stop()
    else:
        screen.leave()
        leave(screen.desk)
