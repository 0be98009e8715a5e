"""PNG, SVG and PDF figures for a report. Each function draws one and writes it, whole or not at all."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rltui.api.results import Result, RunResult
from rltui.api.training import Trained
from rltui.errors import RltuiError
from rltui.evaluation.value_map import value_map
from rltui.experiments.panels import Map, Panel
from rltui.experiments.results import Comparison, Measure
from rltui.exports import figure_charts, figure_panels, figure_values
from rltui.exports.figure_map import draw_value_map
from rltui.files import expanded, replacing
from rltui.outputs import FIGURE, FIGURE_MARK, check_outputs
from rltui.render.lines import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
_STYLE = {
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "svg.hashsalt": "rltui",
    "pdf.fonttype": 42,  # TrueType, as journals and some printers refuse Type 3.
}
# Each marks the file as rltui's, and leaves out the date, so that the same figure is the same bytes.
_METADATA: dict[str, dict[str, str | None]] = {
    "png": {"Software": FIGURE_MARK},
    "svg": {"Date": None, "Creator": FIGURE_MARK},
    "pdf": {"CreationDate": None, "Creator": FIGURE_MARK},
}
_drawing = threading.Lock()  # matplotlib's style is global.


def check_figure(path: Path) -> None:
    """Refuse a name that no figure could have, before any long work."""
    if path.suffix.lower() not in SUFFIXES:
        raise RltuiError(
            f"cannot write a figure to {path}: end its name in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}"
        )


def save_figure(result: Result | Comparison, path: str | Path, force: bool = False) -> None:
    """The values and arrows as .png, .svg or .pdf; for a comparison, its curves or its sweep."""
    check_outputs((path, FIGURE), force=force)
    if isinstance(result, Comparison):
        return save_comparison(expanded(path), result)
    if not isinstance(result, Result):
        raise RltuiError(
            f"a figure is of what solve, train, trace or compare returns, not of a {type(result).__name__}"
        )
    with figure_file(expanded(path), _title(result)) as figure:
        if isinstance(result, RunResult) and (found := value_map(result.run.engine)):
            return draw_value_map(figure, found, result.world.action_names(0))
        figure_values.draw_values(figure, [("", result.world, result.estimate)], result.step)


def save_chart(result: Trained | Comparison, path: str | Path, force: bool = False) -> None:
    """The learning curves, as .png, .svg or .pdf."""
    check_outputs((path, FIGURE), force=force)
    if isinstance(result, Comparison):
        return save_comparison(expanded(path), result, view="curves")
    if not isinstance(result, Trained):
        raise RltuiError(f"a chart is of what train or compare returns, not of a {type(result).__name__}")
    if not len(result.curve.episodes):
        raise RltuiError(f"cannot draw {path}: no episode has finished yet")
    with figure_file(expanded(path), _title(result)) as figure:
        figure_charts.draw_run(figure, result.curve)


def save_comparison(
    path: Path, comparison: Comparison, measure: Measure | None = None, view: str = ""
) -> None:
    """`view` is "curves", "sweep" or "policies"; by default the sweep if there is one."""
    plan, measure = comparison.plan, measure or comparison.measure()
    with figure_file(path, comparison.title) as figure:
        if view == "policies":
            shown = [
                (r.variant.label, r.variant.world, r.estimate)
                for r in comparison.leaders(measure)
                if r.estimate
            ]
            figure_values.draw_values(figure, shown, comparison.final_step)
        elif plan.is_sweep and view != "curves":
            figure_charts.draw_sweep(figure, comparison, measure)
        else:
            figure_charts.draw_curves(figure, comparison, measure)


def save_panels(path: Path, title: str, panels: Sequence[Panel | Map]) -> None:
    with figure_file(path, title) as figure:
        figure_panels.draw_panels(figure, panels)


@contextmanager
def styled_figure(title: str) -> Iterator["Figure"]:
    """An empty figure. Render it inside the block, where the style holds."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with _drawing, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((7, 4.2), layout="compressed")
        figure.suptitle(printable(title), fontsize=11)
        yield figure


@contextmanager
def figure_file(path: Path, title: str) -> Iterator["Figure"]:
    """An empty figure, which is saved at the end of the block."""
    check_figure(path)
    with styled_figure(title) as figure:
        yield figure
        kind = path.suffix.lower()[1:]
        with replacing(path) as stream:
            figure.savefig(stream, format=kind, dpi=200, bbox_inches="tight", metadata=_METADATA[kind])


def _title(result: Result) -> str:
    next_state = f" after {result.steps:,} steps" if isinstance(result, Trained) else ""
    return f"{result.world.name}: {result.algo}{next_state or ' values'}"
