"""A comparison's curves, sweeps and final policies, as text."""

import math
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style

from rltui.experiments.panels import sweep_panel
from rltui.experiments.results import Band, Comparison, Measure, Surface, VariantResult, axes_of, surfaces_of
from rltui.formatting import three_figures
from rltui.render.chart import Series, chart
from rltui.render.comparison_panel import panel_lines
from rltui.render.comparison_table import squeezed, with_margin
from rltui.render.lines import Line, Lines, fitted, printable
from rltui.render.palette import Palette
from rltui.render.scene import Scene
from rltui.render.sheet import whole_grid
from rltui.worlds.grid.world import GridWorld


def curves(comparison: Comparison, measure: Measure, width: int, height: int, palette: Palette) -> Lines:
    series = [
        _series(band, style)
        for result, style in zip(comparison.leaders(measure), palette.series, strict=False)
        if (band := result.curves.get(measure.curve_name))
    ]
    lengths = [np.array(one.y) for one in series if measure.name == "length" and np.isfinite(one.y).all()]
    ceiling = math.inf
    if lengths and max(map(np.max, lengths)) > 2 * (top := 2 * max(map(np.median, lengths))):
        # The first, blind episodes would flatten the rest, so they are left to run off the top.
        ceiling = float(top)
    return chart(
        series,
        width,
        height,
        palette,
        x_label=comparison.plan.counting,
        x_range=(0, comparison.plan.length),
        from_zero=measure.curve_name == "error",
        ceiling=ceiling,
    )


def _series(band: Band, style: Style) -> Series:
    """Dots cannot show the noise of a long curve, so it is drawn smoothed, with the band of what is drawn."""
    band = band.smoothed or band
    return Series(band.x, band.mean, style, (band.mean - band.margin, band.mean + band.margin))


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
    abreast, lines = max((width - first - 2) // max(widths, default=1), 1), []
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
        return panel_lines(sweep_panel(comparison, measure), width, height, palette)
    surfaces, (across, *down) = surfaces_of(comparison, measure), axes_of(comparison)
    cell = max(8, *(len(label) + 2 for label in across.labels))
    needed = max(map(len, (down[0].name, *down[0].labels))) + 3 + cell * len(across.labels)
    abreast = max(1, min(width // needed, len(surfaces)))
    cell += min((width // abreast - needed) // len(across.labels), 6) if needed <= width else -2
    tall = (height // math.ceil(len(surfaces) / abreast) - 2) // len(down[0].labels)
    maps = [
        _heat_map(comparison, measure, surfaces, one, cell, min(max(tall, 1), 3), palette, selected)
        for one in surfaces
    ]
    return side_by_side(maps, abreast, width // abreast)


def _heat_map(
    comparison: Comparison,
    measure: Measure,
    surfaces: list[Surface],
    surface: Surface,
    cell: int,
    tall: int,
    palette: Palette,
    selected: VariantResult | None,
) -> Lines:
    across, down = axes_of(comparison)
    best, scale, dim = comparison.winner(measure), palette.scale(), palette.styles["dim"]
    # Coloured by rank: one dreadful corner would leave the rest alike.
    ranked = np.unique([score for one in surfaces for score in one.scores.ravel() if not math.isnan(score)])
    gutter = max(map(len, (down.name, *down.labels))) + 1
    lines: Lines = [
        [
            Segment(" " * gutter),
            Segment(printable(surface.title), palette.styles["bold"]),
            Segment(f"  {across.name} →", dim),
        ],
        [
            Segment(
                down.name.ljust(gutter) + "".join(printable(label).center(cell) for label in across.labels),
                dim,
            )
        ],
    ]
    for label, results, scores in zip(down.labels, surface.results, surface.scores, strict=True):
        line: Line = [Segment(f"{printable(label)} ".rjust(gutter), dim)]
        for result, score in zip(results, scores, strict=True):
            share = np.searchsorted(ranked, score) / max(len(ranked) - 1, 1)
            level = round((share if measure.higher_is_better else 1 - share) * (len(scale) - 1))
            text = (
                "▸" * (result is selected)
                + "★" * (result is best)
                + "!" * bool(result.diverged)
                + three_figures(score)
            )
            line.append(Segment(text.center(cell), None if math.isnan(score) else scale[level]))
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
    world, shown = comparison.plan.world, only or comparison.leaders(measure)
    if world.model() is None:
        return []
    rows, columns = world.shape if isinstance(world, GridWorld) else (min(len(world.mdp().n_actions), 12), 16)

    def room(abreast: int) -> tuple[int, int]:
        return width // abreast, height // math.ceil(len(shown) / abreast) - 1

    def cell_size(abreast: int) -> float:
        return min(
            (room(abreast)[0] - 4) // columns / 2, 4 * (room(abreast)[1] // rows), room(abreast)[1] / rows + 2
        )

    abreast = max(range(len(shown), 0, -1), key=cell_size)
    each_width, each_height = room(abreast)
    panels = [
        [
            [
                Segment("● " * (not only), style),
                Segment(squeezed(result.variant.label, each_width - 3), palette.styles["bold"]),
            ],
            *_policy(comparison, result, each_width - 1, each_height, palette),
        ]
        for result, style in zip(shown, palette.series, strict=False)
    ]
    return side_by_side(panels, abreast, each_width)


def _policy(
    comparison: Comparison, result: VariantResult, width: int, height: int, palette: Palette
) -> Lines:
    world, estimate = result.variant.world, result.estimate
    if estimate is None:
        return []
    if isinstance(world, GridWorld):
        scene = Scene(world, comparison.final_step, heat=estimate.values, policy=estimate.policy)
        return whole_grid(scene, width, max(height, 1), palette)
    lines = []
    for state in np.flatnonzero(~world.mdp().terminal)[: max(height, 0)].tolist():
        actions = [
            name for action, name in enumerate(world.action_names(state)) if estimate.policy[state, action]
        ]
        value = f"  {fitted(world.state_name(state), 10)}{three_figures(estimate.values[state]):>8}  "
        lines.append([Segment(value), Segment(printable(", ".join(actions)), palette.styles["accent"])])
    return lines


def side_by_side(panels: list[Lines], abreast: int, width: int) -> Lines:
    return [
        [part for line in row for part in Segment.adjust_line_length(line, width)]
        for first in range(0, len(panels), abreast)
        for row in zip_longest(*panels[first : first + abreast], fillvalue=[])
    ]
