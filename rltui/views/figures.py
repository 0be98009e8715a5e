"""PNG and SVG figures for a report. Each function draws one and writes it, whole or not at all."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from rltui.algorithms.estimate import Estimate
from rltui.errors import RltuiError
from rltui.experiments.results import Comparison, Measure
from rltui.files import replacing
from rltui.runs.curves import Curve
from rltui.views import figure_charts, figure_values
from rltui.views.lines import printable
from rltui.worlds.world import World

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg")
_STYLE = {
    "text.parse_math": False,  # A dollar sign in a user's name is a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "legend.frameon": False,
    "svg.hashsalt": "rltui",
}
_drawing = threading.Lock()  # matplotlib's style is global.


def check_figure(path: Path) -> None:
    """Refuse a name that no figure could have, before any long work."""
    if path.suffix.lower() not in SUFFIXES:
        raise RltuiError(f"cannot write a figure to {path}: end its name in {' or '.join(SUFFIXES)}")


def save_values(path: Path, world: World, estimate: Estimate, title: str = "", step: int = 0) -> None:
    """A heat map with arrows; for a world without a grid, a bar for each state."""
    with _figure(path, title or world.name) as figure:
        figure_values.draw_values(figure, world, [("", estimate)], step)


def save_curve(path: Path, curve: Curve, title: str = "") -> None:
    """One run's return, episode length and TD error."""
    if not len(curve.episodes):
        raise RltuiError(f"cannot draw {path}: no episode has finished yet")
    with _figure(path, title) as figure:
        figure_charts.draw_run(figure, curve)


def save_comparison(
    path: Path, comparison: Comparison, measure: Measure | None = None, view: str = ""
) -> None:
    """`view` is "curves", "sweep" or "policies"; by default the sweep if there is one."""
    plan, measure = comparison.plan, measure or comparison.measure()
    with _figure(path, comparison.title) as figure:
        if view == "policies":
            shown = [(r.variant.label, r.estimate) for r in comparison.leaders(measure) if r.estimate]
            figure_values.draw_values(figure, plan.world, shown, comparison.final_step)
        elif plan.sweeps and view != "curves":
            figure_charts.draw_sweep(figure, comparison, measure)
        else:
            figure_charts.draw_curves(figure, comparison, measure)


@contextmanager
def _figure(path: Path, title: str) -> Iterator["Figure"]:
    check_figure(path)
    from matplotlib import style
    from matplotlib.figure import Figure

    with _drawing, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((7, 4.2), layout="compressed")
        yield figure
        figure.suptitle(printable(title), fontsize=11)
        kind = path.suffix.lower()[1:]
        with replacing(path) as stream:
            undated = {"Date": None} if kind == "svg" else {}
            figure.savefig(stream, format=kind, dpi=200, bbox_inches="tight", metadata=undated)
