"""From the main screen to a comparison, and from a comparison back to one of its runs."""

import math
from typing import TYPE_CHECKING

import numpy as np
from rich.segment import Segment

from rltui.api.job import world_words as source_words
from rltui.errors import RltuiError
from rltui.experiments.export import train_command
from rltui.experiments.plan import Variant
from rltui.experiments.spelling import flags_for
from rltui.runs.run import Run
from rltui.runs.session import Session
from rltui.tui.picker import Choice, Picker
from rltui.views.comparison_table import figure
from rltui.views.lines import Lines, printable, wrapped
from rltui.views.palette import Palette

if TYPE_CHECKING:
    from rltui.tui.compare.screen import CompareScreen

MOST_LISTED = 200
_FIELDS = {
    "online": "mean return while learning",
    "last_return": "return near the end",
    "last_length": "steps per episode near the end",
    "greedy_value": "greedy policy's value",
    "rms_error": "RMS error",
    "steps_to_optimal": "steps to an optimal policy",
}


def choose_run(screen: "CompareScreen") -> None:
    result, plan, words = screen.result, screen.job.plan, world_words(screen)
    runs, variant, measure = result.runs, result.variant, screen.measure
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
        named = [
            (at[0], f"{name}: ", "Worth a look") for name, at in notable.items() if len(at) and word in name
        ]
        seeds = np.flatnonzero(np.char.startswith(runs["seed"].astype(str), word))[:MOST_LISTED]
        entries = named + [(index, "", "Every run") for index in seeds]
        return [
            Choice(str(index), f"{name}seed {runs['seed'][index]}", group) for index, name, group in entries
        ]

    def preview(index: str, width: int, height: int, palette: Palette) -> Lines:
        run = runs[int(index)]
        lines = [*wrapped(f"{variant.label}, seed {run['seed']}", width, palette.inks["bold"]), []]
        lines.append(
            [Segment(f"{'diverged at step' if run['diverged'] else 'steps':<32}{run['steps']:>11,}")]
        )
        for field, name in _FIELDS.items():
            shown = (
                "not yet" if run[field] == math.inf and field == "steps_to_optimal" else figure(run[field])
            )
            lines += [[Segment(f"{name:<32}{shown:>11}")]] * bool(shown)
        command = train_command(plan, variant, words, int(index)) if words else ""
        return [*lines, [], *wrapped(command, width, palette.inks["dim"])]

    def pick(index: str) -> None:
        run = runs[int(index)]
        ending = (
            f"{plan.length:,} episodes (j jumps to one)"
            if plan.unit == "episodes"
            else f"{run['steps']:,} steps"
        )
        adopt(
            screen,
            variant,
            int(index),
            f"Seed {run['seed']} from its start. It ran for {ending}; c goes back.",
        )

    title = printable(f"Open a run of {variant.label}")
    screen.app.push_screen(Picker(title, find, preview, pick, screen.desk.refuse, hint="type a seed"))


def adopt(screen: "CompareScreen", variant: Variant, run: int, message: str) -> None:
    desk, world = screen.desk, screen.job.plan.world_of(variant)
    algorithm, settings = variant.algorithm, variant.seeded(run)
    if world != desk.document.world:
        desk.document.edit(world)
    desk.send(lambda session: Session.adopt(session, Run(world, algorithm, settings)))
    desk.mode, desk.cursor, desk.stage = "watch", None, None
    desk.select(None)
    screen.made_for = world, algorithm, settings
    screen.leave()
    desk.say(message)


def world_words(screen: "CompareScreen") -> list[str]:
    """What names the compared world on a command line; nothing if it has edits that are in no file."""
    document = screen.desk.document
    rules = document.opened.world.rules_to_become(screen.world)
    if rules is None or not document.has_source:
        return []
    return [*source_words(document.source, document.reading), *flags_for(rules)]
