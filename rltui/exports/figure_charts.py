"""Figures of learning curves and sweeps."""

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from rltui.arrays import Floats
from rltui.experiments.results import Comparison, Measure, VariantResult, axes_of, surfaces_of
from rltui.formatting import short
from rltui.render.lines import printable
from rltui.run.curves import Curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000")
MOST_POINTS = 2000


def draw_run(figure: "Figure", curve: Curve) -> None:
    figure.set_size_inches(7, 6)
    curves = {"Return": curve.returns, "Steps": curve.lengths, "Mean |TD error|": curve.td_errors}
    for axes, (label, values) in zip(figure.subplots(3, sharex=True), curves.items(), strict=True):
        axes.plot(curve.episodes, values, color=COLOURS[0], lw=1, marker="." * (len(values) < 30))
        axes.set_ylabel(label)
        _finish(axes, [values])
    axes.set_xlabel("Episode")
    figure.align_ylabels()


def draw_curves(figure: "Figure", comparison: Comparison, measure: Measure) -> None:
    measure = measure if measure.curve else comparison.measure()
    axes, lines, labels, means = figure.add_subplot(), [], [], []
    for result, colour in zip(comparison.leaders(measure), COLOURS, strict=False):
        band = result.curves.get(measure.name)
        every = slice(None, None, len(band.x) // MOST_POINTS + 1 if band else 1)
        x, mean, margin = (band.x[every], band.mean[every], band.margin[every]) if band else np.zeros((3, 0))
        axes.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.2, lw=0)
        lines += axes.plot(x, mean, color=colour, lw=1.2)
        labels.append(printable(result.variant.label) + _lost(result))
        means.append(mean)
    axes.set(xlabel=comparison.plan.counting.capitalize(), ylabel=f"{measure.curve} (mean and 95% band)")
    hidden = len(comparison.results) - len(lines)
    axes.legend(lines, labels, title=f"The best {len(lines)} of {len(comparison.results)}" * bool(hidden))
    _finish(axes, means)
    if measure.name == "length" and any(len(mean) and mean.max() > 20 * mean.min() for mean in means):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" * (f"{x:g}"[0] in "25"))
        axes.autoscale(axis="y")


def draw_sweep(figure: "Figure", comparison: Comparison, measure: Measure) -> None:
    surfaces, best = surfaces_of(comparison, measure), comparison.winner(measure)
    across, *down = axes_of(comparison)
    places, ticks = range(len(across.labels)), list(map(printable, across.labels))
    if not down:
        axes, handles, labels = figure.add_subplot(), list[Any](), []
        for surface, colour in zip(surfaces, cycle(COLOURS)):
            scores = np.where(np.isfinite(surface.scores[0]), surface.scores[0], np.nan)
            handles.append(
                axes.errorbar(places, scores, surface.margins[0], fmt="o-", color=colour, ms=4, capsize=3)
            )
            labels.append(printable(surface.title))
            for place, result in enumerate(surface.results[0]):
                if result is best:
                    axes.plot(place, scores[place], "*", color=colour, ms=15, mec="black", mew=0.5)
                if result.diverged:
                    axes.annotate(
                        _lost(result),
                        (place, 0.02),
                        xycoords=("data", "axes fraction"),
                        color=colour,
                        rotation=90,
                        size=8,
                    )
        axes.set(xlabel=f"{across.name} (★ the best; bars are 95% intervals)", ylabel=measure.score)
        axes.set_xticks(places, ticks)
        axes.legend(handles, labels)
        axes.grid(alpha=0.25)
        return
    finite = np.concatenate([one.scores[np.isfinite(one.scores)] for one in surfaces])
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    figure.set_size_inches(
        1.5 + min(0.8 + 0.7 * len(places), 10),
        len(surfaces) * min(0.9 + 0.45 * len(down[0].labels), 10) + 0.6,
    )
    for axes, surface in zip(figure.subplots(len(surfaces), squeeze=False)[:, 0], surfaces, strict=True):
        scale = "viridis" if measure.higher_is_better else "viridis_r"
        image = axes.imshow(surface.scores, scale, vmin=low, vmax=high, aspect="auto")
        for (row, column), score in np.ndenumerate(surface.scores):
            result, ground = surface.results[row][column], image.to_rgba(np.array([score]))[0]
            ink = "black" if ground[:3] @ (0.3, 0.59, 0.11) > 0.5 or not ground[3] else "white"
            text = (
                "★ " * (result is best)
                + short(score, 6, 3 if abs(score) < 10 else 1)
                + f"\n{result.diverged} diverged" * bool(result.diverged)
            )
            axes.text(column, row, text, ha="center", va="center", size=8, color=ink)
        axes.set(title=printable(surface.title), xlabel=across.name, ylabel=down[0].name)
        axes.set_xticks(places, ticks)
        axes.set_yticks(range(len(down[0].labels)), list(map(printable, down[0].labels)))
    figure.colorbar(image, ax=figure.axes, label=measure.score)


def _lost(result: VariantResult) -> str:
    return f" ({result.diverged:,} diverged)" if result.diverged else ""


def _finish(axes: "Axes", curves: list[Floats]) -> None:
    """A few dreadful early episodes would flatten the rest, so they are left to run off the bottom."""
    axes.grid(alpha=0.25)
    axes.margins(x=0)
    curves = [curve[np.isfinite(curve)] for curve in curves if np.isfinite(curve).any()]
    if curves:
        low, high = min(curve.min() for curve in curves), max(curve.max() for curve in curves)
        usual = min(np.quantile(curve, 0.08) for curve in curves)
        if high > usual and high - low > 4 * (high - usual):
            axes.set_ylim(high - 2 * (high - usual), high + 0.1 * (high - usual))
