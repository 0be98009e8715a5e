"""The keys of the compare screen. Any change to the comparison runs it again at once."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rltui.errors import RltuiError
from rltui.experiments.choices import AlgorithmChoice, read_choice
from rltui.experiments.plan import Plan
from rltui.experiments.spec import ExperimentSpec, default_experiment
from rltui.files.outputs import FIGURE
from rltui.run.spec import RunSpec
from rltui.settings.parse import KNOWN, read_settings, spelled
from rltui.tui.commands.algorithms import ask_algorithm
from rltui.tui.commands.comparison_pickers import adopt, choose_sweep, close_comparison, world_words
from rltui.tui.commands.files import file_stem
from rltui.tui.commands.general import leave
from rltui.tui.commands.saving import check_export_path, show_command
from rltui.tui.comparison import ComparisonState, Figure
from rltui.tui.dialogs import MenuItem
from rltui.tui.keymap import COMPARING, NOT_EDITING, command
from rltui.tui.pane import cycled
from rltui.tui.session.session import Session
from rltui.tui.state import AppState, ComparisonOpened

_EXAMPLE = "Written like alpha=0.5 epsilon=0.2; rules such as gamma too."


@command("c", "Learn", NOT_EDITING, hint="compare")
def compare(app_state: AppState) -> None:
    """Compare over many seeds; sweep."""
    spec = app_state.snapshot.spec
    if not (hasattr(app_state, "comparison") and app_state.comparison.is_for(spec)):
        return open_comparison(app_state, partial(default_experiment, spec), spec)
    state = app_state.comparison
    if state.job.latest.done < state.job.latest.total:
        state.start(state.experiment)
    _show(app_state)


def open_comparison(
    app_state: AppState, design: Callable[[], ExperimentSpec], shown: RunSpec, figure: Figure | None = None
) -> None:
    """`design` gives what to compare. Planning that may open worlds and make trial runs."""

    def prepare() -> tuple[ExperimentSpec, Plan]:
        experiment = design()
        return experiment, experiment.plan(shown.world)

    def begin(prepared: tuple[ExperimentSpec, Plan]) -> None:
        if hasattr(app_state, "comparison"):
            app_state.comparison.job.stop()
        app_state.comparison = ComparisonState(app_state.app, app_state.changed, *prepared, shown, figure)
        _show(app_state)

    app_state.in_background("preparing the comparison", prepare, begin)


def _show(app_state: AppState) -> None:
    app_state.send(Session.set_running, False)
    app_state.app.post_message(ComparisonOpened())


def _turn_view(app_state: AppState, turn: int) -> None:
    state = app_state.comparison
    state.view = cycled(state.views, state.view, turn)


@command("v tab right", "Compare", COMPARING, hint="view")
def next_view(app_state: AppState) -> None:
    """Next view: the sweep, curves, policies, every number."""
    _turn_view(app_state, 1)


@command("left shift+tab", "Compare", COMPARING)
def previous_view(app_state: AppState) -> None:
    """Previous view."""
    _turn_view(app_state, -1)


@command("a", "Compare", COMPARING, hint="algorithm")
def add(app_state: AppState) -> None:
    """Add an algorithm, or your own .py file."""
    state = app_state.comparison

    def pick(name: str) -> None:
        app_state.in_background(f"loading {name}", partial(read_choice, name, named_by_user=True), put)

    def put(chosen: AlgorithmChoice) -> None:
        algos = state.experiment.algos
        if any(each.algorithm.name == chosen.algorithm.name and not each.settings for each in algos):
            _ask_settings(app_state, chosen, len(algos))
        else:
            _put(app_state, len(algos), chosen)

    ask_algorithm(app_state, "Add an algorithm", pick)


@command("p", "Compare", COMPARING, hint="settings")
def settings_menu(app_state: AppState) -> None:
    """Change the settings, sweep one, or set the number of runs."""
    own = f"the settings of {app_state.comparison.result.variant.algorithm.title} alone"
    items = [
        MenuItem("p", own, partial(_own_settings, app_state)),
        MenuItem("a", "the settings that all variants share", partial(_shared_settings, app_state)),
        MenuItem("s", "a sweep: several values of one or two settings", partial(choose_sweep, app_state)),
        MenuItem("n", "the number of runs, and their length", partial(_sizes, app_state)),
    ]
    app_state.choose("Change", "", items)


def _own_settings(app_state: AppState) -> None:
    state = app_state.comparison
    index = state.result.variant.choice
    _ask_settings(app_state, state.experiment.algos[index], index)


def _ask_settings(app_state: AppState, choice: AlgorithmChoice, index: int) -> None:
    state = app_state.comparison
    algorithm = choice.algorithm
    usual = state.result.variant.settings if index < len(state.experiment.algos) else algorithm.configure()
    now = spelled(algorithm.active_settings(usual), symbols=False)
    app_state.ask(
        f"Settings of {algorithm.title} alone",
        f"{_EXAMPLE}\nNow: {now:.400}",
        spelled(choice.settings, symbols=False),
        lambda text: _put(app_state, index, AlgorithmChoice(algorithm, read_settings(text))),
    )


def _put(app_state: AppState, index: int, *chosen: AlgorithmChoice) -> None:
    state = app_state.comparison
    algos = state.experiment.algos
    if chosen and index < len(algos) and algos[index].point:  # It keeps its place in its line.
        chosen = (replace(algos[index], algorithm=chosen[0].algorithm, settings=chosen[0].settings),)
    state.start(replace(state.experiment, algos=(*algos[:index], *chosen, *algos[index + 1 :])))
    state.selected = next((i for i, v in enumerate(state.job.plan.variants) if v.choice == index), 0)


def _sizes(app_state: AppState) -> None:
    state = app_state.comparison

    def submit(text: str) -> None:
        found = re.fullmatch(r"(\S+)(?:\s*runs?)?(?:\s+(?:of\s+)?(\S+?)\s*(episode|step)?s?)?", text.lower())
        if not found:
            raise RltuiError("write it like 100 runs of 500 episodes")
        runs = found[1].removesuffix("runs")
        length = found[2] or str(plan.length)
        unit = f"{found[3]}s" if found[3] else plan.unit
        sizes: dict[str, object] = {"runs": runs, unit: length}
        state.start(replace(state.experiment, sizes=sizes))

    plan = state.job.plan
    about = "Such as 100 runs of 500 episodes, or 20 runs of 10000 steps. One number is the runs."
    app_state.ask("How many runs", about, f"{plan.runs} runs of {plan.length} {plan.unit}", submit)


@command("C", "Compare", COMPARING, hint="chart")
def next_measure(app_state: AppState) -> None:
    """Next chart: another measure to draw and to rank by."""
    state = app_state.comparison
    measures = [m for m in state.job.latest.measures if m.curve or state.view != "curves"]
    state.experiment = replace(state.experiment, measure=cycled(measures, state.measure).name)


@command("", "Compare", COMPARING)
def apply_best(app_state: AppState) -> None:
    """Use the variant with the top score in the main screen."""
    state = app_state.comparison
    best = state.job.latest.best(state.measure)
    if best is None:
        raise RltuiError("there is no best yet: no variant has only sound runs")
    adopt(app_state, best.variant, 0, f"Now using {best.variant.label}. Space runs it; c goes back.")


@command("d delete", "Compare", COMPARING, hint="drop")
def drop(app_state: AppState) -> None:
    """Drop the selected variant's algorithm."""
    state = app_state.comparison
    if len(state.experiment.algos) == 1:
        raise RltuiError("this is the only algorithm; press a to add another first")
    _put(app_state, state.result.variant.choice)


def _shared_settings(app_state: AppState) -> None:
    state = app_state.comparison

    def submit(text: str) -> None:
        experiment = replace(state.experiment, settings=read_settings(text))
        if unknown := experiment.settings.keys() - experiment.plan(state.world).shared.keys():
            raise RltuiError(f"none of these variants would use {KNOWN[min(unknown)].label}")
        state.start(experiment)

    now = spelled(state.job.plan.shared, symbols=False)
    app_state.ask("Settings of every variant", _EXAMPLE, now, submit)


@command("w", "Compare", COMPARING, hint="save")
def save_menu(app_state: AppState) -> None:
    """Save a figure, the numbers or the command line."""
    items = [
        MenuItem("f", "this view as a figure (.png, .svg, .pdf)", partial(_export, app_state, ".png")),
        MenuItem("c", "every number (.csv, .json)", partial(_export, app_state, ".csv")),
        MenuItem("y", "the command line that repeats this comparison", partial(_show_command, app_state)),
    ]
    app_state.choose("Save", "", items)


def _export(app_state: AppState, suffix: str) -> None:
    from rltui.render.exports import comparison_kind, export_comparison
    from rltui.render.figures.captions import comparison_caption
    from rltui.render.figures.saving import save_panels

    state = app_state.comparison
    view = state.view
    figure = state.figure if state.view == "figure" else None

    def write(path: Path) -> None:
        check_export_path(app_state, path, comparison_kind(path), *state.job.plan.variants)
        comparison = state.job.latest
        words = world_words(app_state)
        measure = state.measure

        def work() -> None:
            try:
                if figure and comparison_kind(path) is FIGURE:
                    save_panels(path, comparison.title, figure(comparison), comparison_caption(comparison))
                else:
                    export_comparison(path, comparison, words, measure, view)
                app_state.say(f"Saved {path}.")
            except RltuiError as error:
                app_state.refuse(str(error))

        app_state.say(f"Saving {path} ...")
        app_state.app.run_worker(work, "export", thread=True)

    if not state.job.latest.done:
        raise RltuiError("there is nothing to export: no run has finished")
    about = "A .png, .svg or .pdf file gets this view as a figure. A .csv or .json file gets every number."
    app_state.ask_path("Save", about, f"{file_stem(app_state)}-{view}{suffix}", suffix, write)


def _show_command(app_state: AppState) -> None:
    from rltui.render.comparison_files import compare_command

    words = world_words(app_state)
    caveat = "" if words else "First save this layout to a file, with w in the main screen."
    if app_state.comparison.experiment.has_own_worlds:
        raise RltuiError("these variants have several worlds; `rltui lesson` repeats them")
    show_command(app_state, compare_command(app_state.comparison.job.plan, words or ["LAYOUT.toml"]), caveat)


@command("space", "Compare", COMPARING)
def stop_or_repeat(app_state: AppState) -> None:
    """Stop, keeping the runs so far; or run it again."""
    state = app_state.comparison
    if state.job.running:
        state.job.stop()
    else:
        state.start(state.experiment)


@command("q escape", "Compare", COMPARING, hint="close")
def back(app_state: AppState) -> None:
    """Back to the main screen."""
    close_comparison(app_state)


@command("ctrl+c ctrl+q", "Compare", COMPARING)
def stop_or_quit(app_state: AppState) -> None:
    """Stop; if it has stopped, quit."""
    state = app_state.comparison
    if state.job.running:
        state.job.stop()
    else:
        close_comparison(app_state)
        leave(app_state)
