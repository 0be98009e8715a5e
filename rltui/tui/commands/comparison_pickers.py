"""The compare screen's pickers: one of a variant's runs, a measure, and a setting to sweep."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from rich.segment import Segment

from rltui.errors import RltuiError
from rltui.evaluation.measures import MEASURES
from rltui.experiments.plan import Variant
from rltui.formats.catalogue import LoadedWorld
from rltui.formatting import three_figures
from rltui.render.terminal.lines import Lines, printable, wrapped
from rltui.render.terminal.palette import Palette
from rltui.run.run import Run
from rltui.settings.parse import KNOWN, flags_for, sweep_text
from rltui.tui.dialogs import Choice
from rltui.tui.document import Document
from rltui.tui.keymap import COMPARING, command
from rltui.tui.state import AppState

MAX_LISTED = 200
_FIELDS = {
    "online": "mean return while learning",
    "last_return": "return near the end",
    "last_length": "steps per episode near the end",
    "greedy_value": "greedy policy's value",
    "rms_error": "RMS error",
    "steps_to_optimal": "steps to an optimal policy",
}


@command("enter", "Compare", COMPARING, hint="open run")
def choose_run(app_state: AppState) -> None:
    """Open one of the selected variant's runs, to step through it."""
    from rltui.render.comparison_files import train_command

    state = app_state.comparison
    result = state.result
    plan = state.job.plan
    words = world_words(app_state)
    runs = result.runs
    variant = result.variant
    measure = state.measure
    if not len(runs):
        raise RltuiError("none of this variant's runs has finished yet")
    order = np.argsort(runs[measure.field] * (-1 if measure.higher_is_better else 1), kind="stable")
    sound = order[~runs["diverged"][order]]
    notable = {
        "typical": sound[len(sound) // 2 :],
        "best": sound,
        "worst": sound[::-1],
        "loops": np.flatnonzero(runs["greedy_never_ends"] == 1),
        "diverged": np.flatnonzero(runs["diverged"]),
    }

    def find(typed: str) -> list[Choice]:
        word = typed.lower().replace("seed", "").strip()
        named = {name: at[0] for name, at in notable.items() if len(at) and word in name}
        seeds = np.flatnonzero(np.char.startswith(runs["seed"].astype(str), word))[:MAX_LISTED]
        return [
            *(
                Choice(str(at), f"{name}: seed {runs['seed'][at]}", "Worth a look")
                for name, at in named.items()
            ),
            *(Choice(str(at), f"seed {runs['seed'][at]}", "Every run") for at in seeds),
        ]

    def preview(index: str, width: int, height: int, palette: Palette) -> Lines:
        run = runs[int(index)]
        facts = {"diverged at step" if run["diverged"] else "steps": f"{run['steps']:,}"}
        facts |= {name: three_figures(run[field]) for field, name in _FIELDS.items()}
        if run["steps_to_optimal"] == math.inf:
            facts[_FIELDS["steps_to_optimal"]] = "not yet"
        heading = wrapped(f"{variant.label}, seed {run['seed']}", width, palette.styles["bold"])
        lines = [
            [Segment(f"{name} {shown.rjust(min(width, 43) - len(name) - 1)}")]
            for name, shown in facts.items()
            if shown
        ]
        repeat = train_command(plan, variant, words, int(index)) if words else ""
        return [*heading, [], *lines, [], *wrapped(repeat, width, palette.styles["dim"])]

    def pick(index: str) -> None:
        run = runs[int(index)]
        length = f"{plan.length:,} episodes (g goes to one)"
        if plan.unit == "steps" or plan.recorded == {"updates"}:  # Such a run ends once optimal.
            length = f"{run['steps']:,} steps"
        message = f"Seed {run['seed']} from its start. It ran for {length}; c goes back."
        adopt(app_state, variant, int(index), message)

    title = printable(f"Open a run of {variant.label}")
    app_state.pick(title, find, preview, pick, hint="type a seed")


@command("", "Compare", COMPARING)
def choose_measure(app_state: AppState) -> None:
    """Choose among all the measures, such as the share of best actions."""
    state = app_state.comparison
    plan = state.job.plan
    choices = [Choice(name, name) for name in MEASURES if not plan.why_not(name)]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        again = "" if name in plan.recorded else "\nThe runs are made again to record it."
        heading = wrapped(MEASURES[name].score, width, palette.styles["bold"])
        return heading + wrapped(again, width, palette.styles["dim"])

    def pick(name: str) -> None:
        experiment = replace(state.experiment, measure=name)
        if name not in plan.recorded:
            state.start(experiment)
        state.experiment = experiment
        state.view = next(view for view in state.views if view != "figure")

    app_state.pick("Measure", choices, preview, pick, state.measure.name)


def close_comparison(app_state: AppState) -> None:
    if len(app_state.app.screen_stack) > 1:
        app_state.comparison.job.stop()
        app_state.app.pop_screen()


def adopt(app_state: AppState, variant: Variant, run: int, message: str) -> None:
    """Show one of a variant's runs in the main screen."""
    spec = app_state.comparison.made_for = variant.seeded(run)
    shown = app_state.document.world.for_seed(variant.seed(run))
    if shown.rules_to_become(spec.world) is None:  # A lesson's line may go through several worlds.
        app_state.show(Document(LoadedWorld(spec.world)), Run(spec))
    else:
        if spec.world != shown:
            app_state.document.edit(spec.world)
        app_state.send(lambda session: session.adopt(Run(spec)))
    app_state.mode = "watch"
    app_state.cursor = None
    app_state.stage = None
    app_state.select(None)
    close_comparison(app_state)
    app_state.say(message)


def world_words(app_state: AppState) -> list[str]:
    """What names the compared world on a command line; nothing if it has edits that are in no file."""
    document = app_state.document
    rules = document.opened.world.rules_to_become(app_state.comparison.world)
    if rules is None or not document.has_source or app_state.comparison.experiment.has_own_worlds:
        return []
    return [*document.opened.words, *flags_for(rules)]


_WORTH_TRYING = {
    "alpha": (0.05, 0.1, 0.2, 0.4, 0.7, 1.0),
    "epsilon": (0.01, 0.05, 0.1, 0.2, 0.4),
    "lambda": (0.0, 0.4, 0.8, 0.9, 1.0),
    "gamma": (0.5, 0.8, 0.9, 0.99),
    "slip": (0.0, 0.1, 0.2, 0.4),
    "initial_value": (-10.0, 0.0, 10.0),
    "n": (1, 2, 4, 8, 16),
    "planning_steps": (0, 5, 50),
    "stack": (1, 2, 4),
    "hidden": ((), (16,), (64, 64)),
}


def choose_sweep(app_state: AppState) -> None:
    """Try several values of a setting; of two, for a heat map."""
    state = app_state.comparison
    plan = state.job.plan
    variant = state.result.variant
    now = state.world.rules()
    for each in (*plan.variants, variant):
        now = now | each.algorithm.active_settings(each.settings)
    groups = {
        "Swept": list(plan.sweeps),
        "Settings": [
            name for name in now if name not in {"seed", "offline", *state.world.rules(), *plan.sweeps}
        ],
        "Rules": [name for name in state.world.rules() if name not in plan.sweeps],
    }
    choices = [
        Choice(name, KNOWN[name].label, group)
        for group, names in groups.items()
        for name in sorted(names, key=lambda name: name not in _WORTH_TRYING)
    ]

    def suggested(name: str) -> str:
        return sweep_text(name, plan.sweeps.get(name) or _around(name, now[name])).partition("=")[2]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        advice = wrapped(f"To try: {suggested(name)}", width, palette.styles["accent"])
        heading = [Segment(KNOWN[name].label, palette.styles["bold"])]
        return [heading, [], *wrapped(KNOWN[name].help, width), [], *advice]

    def submit(name: str, text: str) -> None:
        # A third sweep takes the place of the oldest.
        others = [(key, values) for key, values in state.experiment.sweeps.items() if key != name]
        sweeps = dict([*others, (name, text)][-2:] if text else others)
        state.start(replace(state.experiment, sweeps=sweeps))

    def ask(name: str) -> None:
        about = f"The values to try: each is {KNOWN[name].allowed}. With none, it is not swept."
        app_state.ask(f"Sweep {KNOWN[name].label}", about, suggested(name), lambda text: submit(name, text))

    app_state.pick("Sweep", choices, preview, ask)


def _around(name: str, value: Any) -> tuple[Any, ...]:
    setting = KNOWN[name]
    if name in _WORTH_TRYING and not (name == "alpha" and value < 0.02):
        return _WORTH_TRYING[name]
    if setting.choices or isinstance(value, bool):
        return setting.choices or (False, True)
    if isinstance(value, str):
        return (value,)
    scaled = (type(value)(float(f"{value * factor:.3g}")) for factor in (0.25, 0.5, 1, 2, 4))
    return tuple(dict.fromkeys(one for one in scaled if setting.low <= one <= setting.high))
