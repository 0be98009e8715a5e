import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.segment import Segment

from rltui.formats.generating import generate
from rltui.formatting import number, short, significant, six_decimals, three_figures, tick
from rltui.render.terminal.chart import draw_chart
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map.cell import arrows
from rltui.render.terminal.state_map.grid import draw_grid
from rltui.render.terminal.state_map.zoom import PIXELS, ZOOMS, Zoom, fitting_zoom, window_on
from rltui.render.terminal.y_axis import YAxis
from rltui.views.chart import Chart, Series
from rltui.views.layouts import GridLayout
from rltui.views.state_map import Marks, StateMap
from rltui.worlds.grid.editing import blank

SUFFIXES = {"k": 1e3, "M": 1e6, "G": 1e9}


def text(lines):
    return ["".join(part.text for part in line) for line in lines]


def chart(x, y, width, height, palette, margin=None, **options):
    line = Series("", np.array(x, float), np.array(y, float), margin)
    return draw_chart(Chart(series=(line,), **options), width, height, palette)


@settings(derandomize=True, max_examples=300)
@given(st.floats(-1e12, 1e12), st.integers(4, 9))
def test_a_shortened_number_fits_and_is_the_number_rounded(value, width):
    shown = short(value, width)
    assert len(shown) <= width
    if shown != "…":
        read = float(shown.rstrip("kMG")) * SUFFIXES.get(shown[-1], 1)
        assert abs(read - value) <= max(0.5, 0.5 * abs(value))
        assert read * value >= 0


def test_all_ties_are_drawn_in_whatever_room_there_is():
    assert [arrows((0, 1, 2, 3), 4), arrows((1, 3), 1), arrows((2, 3), 1), arrows((0,), 1)] == [
        "←↑↓→",
        "*",
        "↔",
        "↑",
    ]


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    st.integers(1, 40),
    st.integers(2, 70),
    st.integers(30, 150),
    st.integers(6, 40),
    st.sampled_from([None, *ZOOMS[:7]]),
    st.booleans(),
    st.sampled_from(["four", "king+stay", "left-right"]),
    st.sampled_from(["truecolor", "256", "standard", None]),
)
def test_a_grid_stays_in_its_window_and_a_click_finds_the_agent(
    rows, columns, width, height, zoom, by_action, moves, system
):
    world = generate("scatter", rows, columns).with_rules({"moves": moves})
    q = np.random.default_rng(0).normal(0, 50, (world.size + 1, world.mdp().max_actions))
    last = rows - 1, columns - 1
    state_map = StateMap(
        GridLayout(world),
        values=q.max(1),
        policy=q == q.max(1)[:, None],
        q=q,
        by_action=by_action,
        marks=Marks(agent=world.states.state_at(*last)),
    )
    zoom = zoom if zoom and not by_action else fitting_zoom(state_map, width, height)
    window = window_on(world.shape, zoom, width, height, (0, 0), last)
    lines = draw_grid(state_map, window, Palette(system=system))
    assert len(lines) <= height and max(map(Segment.get_line_length, lines)) <= width
    if zoom.width > 1 or not (zoom.stride or system):  # In colour, one character is kept for the arrow.
        ((x, y),) = [(row.index("@"), y) for y, row in enumerate(text(lines)) if "@" in row]
        assert window.cell_at(x, y) == last


def test_a_chart_runs_from_its_lowest_to_its_highest_point():
    palette = Palette()
    top, *_, bottom, axis = text(chart([0, 100], [-8, 4], 26, 5, palette))
    assert top.startswith("    4┤ ") and top[-1] != " "
    assert bottom.startswith("   -8┤") and bottom[6] != " " and bottom[-1] == " "
    assert axis.split() == ["0", "100"]


@settings(derandomize=True, max_examples=300)
@given(st.integers(-9999, 9999), st.integers(1, 9999), st.integers(-6, 9), st.integers(2, 45))
def test_an_axis_holds_its_range_and_its_ticks_are_round_and_even(start, length, power, rows):
    low, high = start * 10.0**power, (start + length) * 10.0**power
    axis = YAxis.around(low, high, rows)
    assert 0 <= axis.row(high) <= axis.row(low) < rows and len(axis.ticks) > 1
    assert axis.high - axis.low < 2 * (high - low)
    if rows >= 7:
        assert len(set(np.diff([axis.row(value) for value in axis.ticks]))) == 1
        step = axis.ticks[1] - axis.ticks[0]
        assert f"{step:.3e}"[:5] in ("1.000", "2.000", "5.000")
        assert axis.ticks[0] / step == pytest.approx(round(axis.ticks[0] / step))


@pytest.mark.parametrize("system", ["truecolor", None])
def test_equal_curves_both_show(system):
    palette = Palette(system=system)
    series = tuple(Series(name, np.arange(2.0), np.ones(2)) for name in ("first", "second"))
    lines = draw_chart(Chart(series=series), 60, 6, palette)
    if system:
        assert {palette.colour(0), palette.colour(1)} <= {part.style for line in lines for part in line}
    else:
        assert any("first" in row and "second" in row for row in text(lines))


@pytest.mark.parametrize("moves", ["four", "king+stay"])
@pytest.mark.parametrize("size", [(80, 7), (80, 10), (160, 40)])
def test_each_action_has_its_own_side_and_colour(moves, size):
    world = blank(3, 3).with_rules({"moves": moves})
    count = world.mdp().max_actions
    q = np.tile(-10.0 - np.arange(count), (world.size + 1, 1))
    state_map = StateMap(GridLayout(world), q.max(1), policy=q == -10, q=q, by_action=True)
    window = window_on(world.shape, fitting_zoom(state_map, *size), *size, (0, 0), None)
    palette = Palette()
    lines = draw_grid(state_map, window, palette)
    assert not re.search(r"\d-", "\n".join(text(lines)))
    places = []
    for action in range(count):
        number = f"-{10 + action}"
        y, row = next((y, row) for y, row in enumerate(text(lines)) if number in row)
        style = next(part.style for part in lines[y] if number in part.text)
        assert style == style + palette.colour(action) and bool(style.reverse) == (action == 0)
        places.append((row.index(number), y))
    up, down, left, right = places[:4]
    assert up[1] < down[1] and left[0] < up[0] == down[0] < right[0]


@pytest.mark.parametrize("dark", [True, False])
def test_the_scale_grows_lighter_so_that_it_reads_without_telling_colours_apart(dark):
    colours = (style.bgcolor.get_truecolor() for style in Palette(dark).scale())
    lightness = [0.2126 * red + 0.7152 * green + 0.0722 * blue for red, green, blue in colours]
    assert lightness == sorted(lightness)


@pytest.mark.parametrize(("best", "top"), [(10, 4), (2, 2), (-3, 0)])
def test_the_scale_leaves_room_for_the_exact_values(best, top):
    world = generate("scatter", 4, 4)
    heat = np.zeros(world.size + 1)
    heat[world.mdp().starts] = -1
    assert StateMap(GridLayout(world), heat, exact=np.full_like(heat, best)).scale[:2] == (-1, top)


def test_returns_below_the_chart_are_not_drawn_along_its_floor():
    returns = np.append(np.full(6, -1000.0), np.linspace(0, 1, 94))
    *rows, _ = text(chart(np.arange(100), returns, 56, 7, Palette()))
    assert float(rows[-1][:5]) > -2
    assert [row[6:9] for row in rows] == ["   "] * 5 + ["▾  "]


def test_long_early_episodes_run_off_the_top():
    lengths = np.append(np.full(10, 900.0), np.linspace(30, 20, 90))
    *rows, _ = text(chart(np.arange(100), lengths, 56, 7, Palette(), early_outliers=True))
    assert 30 <= float(rows[0][:5]) <= 40
    assert [row[6:10] for row in rows] == ["▴   "] + ["    "] * 5


def test_ties_never_look_like_walls_and_two_characters_hold_any_of_four_moves():
    ties = [moves for count in range(1, 5) for moves in combinations(range(4), count)]
    assert len({arrows(moves, 2) for moves in ties} - {"*"}) == 15
    assert not any("\u2500" <= glyph <= "\u257f" for moves in ties for glyph in arrows(moves, 1))


@pytest.mark.parametrize("shown", [number, tick, three_figures, significant, six_decimals])
def test_rounding_error_shows_as_zero(shown):
    assert shown(8.88e-16) == shown(-2e-323) == shown(0.0)


@pytest.mark.parametrize("system", ["truecolor", "standard", None])
def test_a_band_is_a_dotted_line_on_each_side_of_its_mean(system):
    palette = Palette(system=system)
    lines = chart(np.arange(50), np.zeros(50), 56, 6, palette, margin=np.full(50, 4.0), y_range=(-5, 5))
    drawn = [(y, bool(line[1].style.dim)) for y, line in enumerate(lines[:-1]) if line[1].text.strip()]
    assert drawn == [(0, True), (2, False), (4, True)]
    assert not any(part.style and part.style.bgcolor for line in lines for part in line)


def test_a_thin_wall_is_drawn_between_its_two_cells():
    edges = np.zeros((2, 3, 2), bool)
    edges[1, 0, 1] = True
    state_map = StateMap(GridLayout(replace(blank(2, 3), edges=edges)))
    window = window_on(state_map.world.shape, Zoom(4, 1), 14, 3, (0, 0), None)
    _, top, bottom = text(draw_grid(state_map, window, Palette()))
    assert "▐" not in top and bottom.index("▐") == window.x + 3


@pytest.mark.parametrize("system", ["truecolor", None])
def test_pixels_draw_thin_walls_in_dots(system):
    edges = np.zeros((4, 6, 2), bool)
    edges[0, 2, 1] = edges[1, 1, 0] = edges[2, 3, 0] = edges[2, 3, 1] = True
    state_map = StateMap(GridLayout(replace(blank(4, 6), edges=edges)))
    window = window_on(state_map.world.shape, PIXELS, 8, 3, (0, 0), None)
    _, top, bottom = (row[window.x :] for row in text(draw_grid(state_map, window, Palette(system=system))))
    assert (top[2], top[1], bottom[3]) == ("⠘", "⣀", "⠚")
    assert sum("\u2800" < glyph <= "\u28ff" for glyph in top + bottom) == 3


def test_a_tall_map_is_drawn_in_two_strips_and_a_click_finds_its_cell():
    state_map = StateMap(GridLayout(blank(9, 2)))
    window = window_on(state_map.world.shape, fitting_zoom(state_map, 12, 6), 12, 6, (0, 0), None)
    rows = text(draw_grid(state_map, window, Palette()))[1:]
    assert [row.split() for row in rows[:2]] == [["0", "S·", "5", "··"], ["1", "··", "6", "··"]]
    assert rows[4].split() == ["4", "··"]
    assert window.cell_at(rows[3].index("G"), 4) == (8, 1) and window.cell_at(rows[3].index("G"), 5) is None
