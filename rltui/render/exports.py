"""The table of exports: each kind of file that a run or a comparison can be written as."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from rltui.api.training import Trained, write_curve
from rltui.evaluation.measures import Measure
from rltui.experiments.results import Comparison
from rltui.files import csv_writer, json_text, write_text
from rltui.files.outputs import COMPARISON, CURVES, FIGURE, POLICY, RESULT, SAVED_RUN, OutputKind
from rltui.formats.policies import policy_text
from rltui.formats.saving import export_world
from rltui.render.comparison_files import as_fields, csv_rows
from rltui.render.figures.animation import save_animation
from rltui.render.figures.saving import export_kind, save_chart, save_comparison, save_figure
from rltui.run.run import Run
from rltui.run.storage.writing import write_run


class Export(NamedTuple):
    key: str  # In the app's menu.
    what: str
    ending: str  # Of the name that the app suggests.
    kind: OutputKind | None  # None for a world, whose suffix decides.
    # Takes the run, a function that scores it, and a path that has been checked. Returns any remarks.
    write: Callable[[Run, Callable[[], Trained], Path], tuple[str, ...] | None]


def _json(run: Run, score: Callable[[], Trained], path: Path) -> None:
    result = score()
    line, caveat = run.command(result.opened)
    repeat = {"command": line, "caveat": caveat, "layout": result.world.to_toml()}
    write_text(path, json_text(result.to_dict() | repeat) + "\n")


def _policy(run: Run, score: object, path: Path) -> None:
    write_text(path, policy_text(run.engine.world, run.engine.estimate().policy))


RUN_EXPORTS = (
    Export(
        "r",
        "the run, to open and go on with later",
        ".run",
        SAVED_RUN,
        lambda run, _, path: write_run(run, path),
    ),
    Export(
        "v",
        "a figure of the values and arrows (.png, .svg, .pdf)",
        "-values.png",
        FIGURE,
        lambda _, score, path: save_figure(score(), path, force=True),
    ),
    Export(
        "f",
        "a figure of the learning curves (.png, .svg, .pdf)",
        "-curves.png",
        FIGURE,
        lambda _, score, path: save_chart(score(), path, force=True),
    ),
    Export(
        "a",
        "an animation of the run so far (.gif, or .png for a strip)",
        ".gif",
        FIGURE,
        lambda _, score, path: save_animation(score(), path, force=True),
    ),
    Export(
        "c",
        "the learning curves as CSV",
        "-curves.csv",
        CURVES,
        lambda run, _, path: write_curve(run.engine.curve(), path),
    ),
    Export("j", "tables, settings and layout as JSON", ".json", RESULT, _json),
    Export("p", "the policy as arrows, for --policy", "-policy.txt", POLICY, _policy),
    Export(
        "t",
        "the world's transitions (.csv, or .npz for P and R)",
        "-transitions.csv",
        None,
        lambda run, _, path: export_world(run.engine.world, path),
    ),
)


def comparison_kind(path: Path) -> OutputKind:
    return export_kind(path, COMPARISON)


def export_comparison(
    path: Path,
    comparison: Comparison,
    world_words: Sequence[str] = (),
    measure: Measure | None = None,
    view: str = "",
    smooth: int | None = None,
) -> None:
    kind = comparison_kind(path)
    if kind is COMPARISON:
        with csv_writer(path) as writer:
            writer.writerows(csv_rows(comparison, world_words))
    elif kind is RESULT:
        write_text(path, json_text(as_fields(comparison, world_words, measure=measure)) + "\n")
    else:
        save_comparison(path, comparison, measure, view, smooth)
