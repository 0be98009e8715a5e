"""A comparison's curves, sweeps and final policies, as text."""

import math
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.evaluation.measures import Measure
from rltui.experiments.charts import final_map, sweep_chart, sweep_maps
from rltui.experiments.results import Band, Comparison, VariantResult
from rltui.formatting import three_figures
from rltui.render.terminal.chart import draw_chart, draw_labelled_chart
from rltui.render.terminal.comparison_table import comparison_table, squeezed, table_notes, with_margin
from rltui.render.terminal.lines import Lines, fitted, printable, side_by_side, wrapped
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map import paint
from rltui.views.chart import Chart, HeatMap, Series


def comparison_report(
    comparison: Comparison,
    measure: Measure,
    places: Sequence[int],
    summary: bool,
    width: int,
    palette: Palette,
) -> Lines:
    """What `compare` prints. `places` are those of `points`."""
    plan = comparison.plan
    width = min(width, 130)
    drawn = comparison.with_a_curve(measure)

    def section(title: str, lines: Lines) -> Lines:
        return [[], [Segment(title, palette.styles["bold"])], *lines] if lines else []

    lines = [[Segment(printable(comparison.title), palette.styles["bold"])]]
    if plan.sweeps:
        lines += section(measure.score, sweep(comparison, measure, width, 13, palette))
    else:
        lines += section(
            f"{drawn.curve}, between dotted 95% limits", curves(comparison, drawn, width, 13, palette)
        )
    lines += section(drawn.curve, points(comparison, drawn, places, width, palette))
    # In a POMDP, a policy is not an action for each state.
    has_policies = any(not (v.algorithm.is_prediction or v.world.observation_names) for v in plan.variants)
    if not summary and not plan.sweeps and has_policies:
        title = "Final policies: the action that most runs prefer"
        lines += section(
            title, policies(comparison, measure, width, 16 * ((len(plan.variants) + 1) // 2), palette)
        )
    lines += [
        [],
        *comparison_table(
            comparison, measure, width, palette, wrap=len(plan.variants) <= 8, keyed=not plan.sweeps
        ),
        [],
    ]
    lines += wrapped(" ".join(table_notes(comparison, measure)), min(width, 100), palette.styles["dim"])
    return lines


def curves(comparison: Comparison, measure: Measure, width: int, height: int, palette: Palette) -> Lines:
    leaders = comparison.leaders(measure)[: len(palette.series)]
    series = tuple(
        _series(result.variant.label, band, colour)
        for colour, result in enumerate(leaders)
        if (band := result.curves.get(measure.curve_name))
    )
    chart = Chart(
        x_label=comparison.plan.counting,
        series=series,
        x_range=(0, comparison.plan.length),
        from_zero=measure.curve_name == "error",
        early_outliers=measure.curve_name != "error",
    )
    return draw_chart(chart, width, height, palette)


def _series(label: str, band: Band, colour: int) -> Series:
    """Dots cannot show the noise of a long curve, so it is drawn smoothed, with the band of what is drawn."""
    band = band.smoothed or band
    return Series(label, band.x.astype(float), band.mean, band.margin, colour=colour)


def points(
    comparison: Comparison, measure: Measure, places: Sequence[int], width: int, palette: Palette
) -> Lines:
    """The curves' numbers at the last point on or before each place."""
    bands = [
        (r.variant.label, band) for r in comparison.results if (band := r.curves.get(measure.curve_name))
    ]
    if not bands or not places:
        return []
    at = (np.searchsorted(bands[0][1].x, places, "right") - 1).clip(0)
    rows = [[f"at {comparison.plan.unit[:-1]}", *(f"{x:,}" for x in bands[0][1].x[at])]]
    rows += [[printable(label), *map(with_margin, band.mean[at], band.margin[at])] for label, band in bands]
    first, *widths = (max(map(cell_len, column)) + 2 for column in zip(*rows, strict=True))
    abreast = max((width - first - 2) // max(widths, default=1), 1)
    lines = []
    for start in range(0, len(widths), abreast):
        part = slice(start, start + abreast)
        for row, (label, *cells) in enumerate(rows):
            text = fitted(label, first) + "".join(map(str.rjust, cells[part], widths[part]))
            lines.append([Segment(f"  {text}", None if row else palette.styles["dim"])])
    return lines


def sweep(
    comparison: Comparison,
    measure: Measure,
    width: int,
    height: int,
    palette: Palette,
    selected: VariantResult | None = None,
) -> Lines:
    """A sensitivity curve for one setting, and a heat map for two."""
    if len(comparison.plan.sweeps) < 2:
        return draw_labelled_chart(sweep_chart(comparison, measure), width, height, palette)
    winner = comparison.winner(measure)

    def text(result: VariantResult) -> str:
        signs = {"▸": result is selected, "★": result is winner, "!": result.diverged}
        return "".join(compress(signs, signs.values())) + three_figures(result.score(measure)[0])

    maps = sweep_maps(comparison, measure, text)
    across, down = maps[0].x_names, maps[0].y_names
    cell = max(8, *(len(name) + 2 for name in across))
    needed = max(map(len, (maps[0].y_label, *down))) + 3 + cell * len(across)
    abreast = max(1, min(width // needed, len(maps)))
    cell += min((width // abreast - needed) // len(across), 6) if needed <= width else -2
    tall = min(max((height // math.ceil(len(maps) / abreast) - 2) // len(down), 1), 3)
    # Coloured by rank: one dreadful corner would leave the rest alike.
    scores = np.array([one.cells for one in maps])
    ranked = np.unique(scores[~np.isnan(scores)])
    scale = palette.scale()

    def colour(score: float) -> Style | None:
        share = np.searchsorted(ranked, score) / max(len(ranked) - 1, 1)
        level = round((share if measure.higher_is_better else 1 - share) * (len(scale) - 1))
        return None if math.isnan(score) else scale[level]

    drawn = [_heat_map(one, colour, cell, tall, palette) for one in maps]
    return side_by_side(drawn, abreast, width // abreast)


def _heat_map(
    found: HeatMap, colour: Callable[[float], Style | None], cell: int, tall: int, palette: Palette
) -> Lines:
    assert found.texts is not None
    gutter = max(map(len, (found.y_label, *found.y_names))) + 1
    dim = palette.styles["dim"]
    title = Segment(printable(found.title), palette.styles["bold"])
    heading = found.y_label.ljust(gutter) + "".join(printable(name).center(cell) for name in found.x_names)
    lines = [[Segment(" " * gutter), title, Segment(f"  {found.x_label} →", dim)], [Segment(heading, dim)]]
    for name, texts, scores in zip(found.y_names, found.texts, found.cells, strict=True):
        line = [Segment(f"{printable(name)} ".rjust(gutter), dim)]
        line += [Segment(text.center(cell), colour(score)) for text, score in zip(texts, scores, strict=True)]
        blank = [Segment(" " * part.cell_length, part.style) for part in line]
        lines += [line if row == (tall - 1) // 2 else blank for row in range(tall)]
    return lines


def policies(
    comparison: Comparison,
    measure: Measure,
    width: int,
    height: int,
    palette: Palette,
    only: Sequence[VariantResult] = (),
) -> Lines:
    """For each variant, its mean values and the actions that most of its runs ended up preferring."""
    world = comparison.plan.world
    shown = only or comparison.leaders(measure)
    if world.model() is None:
        return []
    rows, columns = world.states.map_shape or (min(len(world.mdp().n_actions), 12), 16)

    def room(abreast: int) -> tuple[int, int]:
        return width // abreast, height // math.ceil(len(shown) / abreast) - 1

    def cell_size(abreast: int) -> float:
        return min(
            (room(abreast)[0] - 4) // columns / 2, 4 * (room(abreast)[1] // rows), room(abreast)[1] / rows + 2
        )

    abreast = max(range(len(shown), 0, -1), key=cell_size)
    each_width, each_height = room(abreast)
    panels = []
    for result, style in zip(shown, palette.series, strict=False):
        label = Segment(squeezed(result.variant.label, each_width - 3), palette.styles["bold"])
        heading = [label] if only else [Segment("● ", style), label]
        panels.append([heading, *_policy(comparison, result, each_width - 1, each_height, palette)])
    return side_by_side(panels, abreast, each_width)


def _policy(
    comparison: Comparison, result: VariantResult, width: int, height: int, palette: Palette
) -> Lines:
    world = result.variant.world
    estimate = result.estimate
    if estimate is None:
        return []
    if world.states.map_shape:
        return paint(final_map(comparison, result), width, max(height, 1), palette).lines
    lines = []
    for state in np.flatnonzero(~world.mdp().terminal)[: max(height, 0)].tolist():
        actions = compress(world.action_names(state), estimate.policy[state])
        value = f"  {fitted(world.state_name(state), 10)}{three_figures(estimate.values[state]):>8}  "
        lines.append([Segment(value), Segment(printable(", ".join(actions)), palette.styles["accent"])])
    return lines
