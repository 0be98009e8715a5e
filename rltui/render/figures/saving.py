"""PNG, SVG and PDF figures for a report. Each function draws one and writes it, whole or not at all."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from rltui.api.results import Result
from rltui.api.training import Trained
from rltui.errors import RltuiError
from rltui.evaluation.measures import Measure
from rltui.experiments.charts import final_maps, sweep_chart, sweep_maps
from rltui.experiments.results import Comparison, VariantResult
from rltui.files import expanded, replacing
from rltui.files.outputs import FIGURE, FIGURE_MARK, RESULT, OutputKind, check_outputs
from rltui.formatting import short
from rltui.render.figures.captions import add_caption, comparison_caption, result_caption
from rltui.render.figures.charts import draw_run
from rltui.render.figures.fonts import fit_fonts
from rltui.render.figures.panels import draw_panels
from rltui.render.figures.smoothing import learning_curves, with_smoothing
from rltui.render.figures.state_maps import draw_state_maps
from rltui.render.terminal.lines import printable
from rltui.settings.terminal import SMOOTH
from rltui.views.chart import Chart, HeatMap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
MAX_LINES = 14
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
METADATA: dict[str, dict[str, str | None]] = {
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


def export_kind(path: Path, table: OutputKind) -> OutputKind:
    """What a comparison or a lesson is written as under this name. `table` is its kind of CSV."""
    kinds = {".csv": table, ".json": RESULT} | dict.fromkeys(SUFFIXES, FIGURE)
    if path.suffix.lower() not in kinds:
        raise RltuiError(f"cannot export to {path}: end its name in {', '.join(kinds)}")
    return kinds[path.suffix.lower()]


def save_figure(result: Result | Comparison, path: str | Path, force: bool = False) -> None:
    """The values and arrows as .png, .svg or .pdf; for a comparison, its curves or its sweep."""
    check_outputs((path, FIGURE), force=force)
    if isinstance(result, Comparison):
        return save_comparison(expanded(path), result)
    if not isinstance(result, Result):
        raise RltuiError(
            f"a figure is of what solve, train, trace or compare returns, not of a {type(result).__name__}"
        )
    with figure_file(expanded(path), _title(result), result_caption(result)) as figure:
        draw_state_maps(figure, [result.frame().state_map()])


def save_chart(
    result: Trained | Comparison, path: str | Path, force: bool = False, smooth: int | None = None
) -> None:
    """The learning curves, as .png, .svg or .pdf. They are averaged over `smooth` points."""
    smooth = None if smooth is None else SMOOTH.parse(smooth)
    check_outputs((path, FIGURE), force=force)
    if isinstance(result, Comparison):
        return save_comparison(expanded(path), result, view="curves", smooth=smooth)
    if not isinstance(result, Trained):
        raise RltuiError(f"a chart is of what train or compare returns, not of a {type(result).__name__}")
    if not len(result.curve.episodes):
        raise RltuiError(f"cannot draw {path}: no episode has finished yet")
    with figure_file(expanded(path), _title(result), result_caption(result)) as figure:
        draw_run(figure, result.curve, smooth)


def save_comparison(
    path: Path,
    comparison: Comparison,
    measure: Measure | None = None,
    view: str = "",
    smooth: int | None = None,
) -> None:
    """`view` is "curves", "sweep" or "policies"; by default the sweep if there is one."""
    measure = measure or comparison.measure()
    with figure_file(path, comparison.title, comparison_caption(comparison)) as figure:
        if view == "policies":
            draw_state_maps(figure, final_maps(comparison, measure))
        elif comparison.plan.is_sweep and view != "curves":
            draw_panels(figure, _sweep(comparison, measure))
        else:
            panel = learning_curves(comparison, measure, MAX_LINES)
            steep = any(len(one.y) and one.y.max() > 20 * one.y.min() for one in panel.series)
            panel = replace(panel, y_log=measure.name == "length" and steep)
            draw_panels(figure, with_smoothing([panel], smooth))


def _sweep(comparison: Comparison, measure: Measure) -> Sequence[Chart | HeatMap]:
    """Lines along the first swept setting. Two settings with many values make heat maps."""
    panel = sweep_chart(comparison, measure)
    winner = comparison.winner(measure)
    if len(comparison.plan.sweeps) < 2 or (len(panel.series) <= MAX_LINES and not panel.ticks):
        return [panel]

    def text(result: VariantResult) -> str:
        score = result.score(measure)[0]
        star = "★ " if result is winner else ""
        diverged = f"\n{result.diverged} diverged" if result.diverged else ""
        return star + short(score, 6, 3 if abs(score) < 10 else 1) + diverged

    return sweep_maps(comparison, measure, text)


def save_panels(path: Path, title: str, panels: Sequence[Chart | HeatMap], caption: str = "") -> None:
    with figure_file(path, title, caption) as figure:
        draw_panels(figure, panels)


@contextmanager
def figure_style() -> Iterator[None]:
    """Make and render figures inside the block, where the style holds."""
    from matplotlib import style

    with _drawing, style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # `fit_fonts` has a plainer note.
        yield


@contextmanager
def styled_figure(title: str) -> Iterator["Figure"]:
    """An empty figure. Render it inside the block."""
    from matplotlib.figure import Figure

    with figure_style():
        figure = Figure((7, 4.2), layout="compressed")
        figure.suptitle(printable(title), fontsize=11)
        yield figure


@contextmanager
def figure_file(path: Path, title: str, caption: str) -> Iterator["Figure"]:
    """An empty figure, which is saved at the end of the block."""
    check_figure(path)
    with styled_figure(title) as figure:
        yield figure
        add_caption(figure, caption)
        fit_fonts(figure)
        kind = path.suffix.lower()[1:]
        with replacing(path) as stream:
            figure.savefig(stream, format=kind, dpi=200, bbox_inches="tight", metadata=METADATA[kind])


def _title(result: Result) -> str:
    what = f"after {result.steps:,} steps" if isinstance(result, Trained) else "values"
    return f"{result.world.name}: {result.algo} {what}"
