"""Pictures of tables, in the terminal and in figures."""

from functools import cache
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.segment import Segment

from rltui.algorithms.parts.estimate import greedy_estimate
from rltui.render.diagram import draw_diagram
from rltui.render.palette import Palette
from rltui.render.plots import Plot, draw_plot
from rltui.render.table_sheet import table_sheet
from rltui.worlds.arrows import arrows_of
from rltui.worlds.axes import state_axes
from rltui.worlds.opening import open_world

PLAIN = Palette(system=None)
PAIRS = "s,a,next,r\n" + "".join(
    f'"({n % 3},{n // 3})",{a},"(2,2)",1\n' for n in range(5) for a in ("x", "xy")
)
WIDE_NAMES = "s,a,next,r\n東京,行く,大阪,1\n大阪,行く,東京,0\n大阪,待つ,大阪,0\n"


@cache
def world_of(source):
    return open_world(source).world


def estimate_of(world, q=None):
    mdp = world.mdp()
    q = np.random.default_rng(0).normal(size=mdp.available.shape) if q is None else np.array(q, float)
    return greedy_estimate(q, mdp.n_actions)


def texts(lines):
    return ["".join(segment.text for segment in line) for line in lines]


def test_a_heat_map_puts_each_action_at_its_state():
    world = world_of("blackjack")
    plot, axes = Plot(world, policy=world.policy("stick-on-20")), state_axes(world)
    canvas = draw_plot(plot, axes, 1, 50, 11, PLAIN).canvas
    rows = [line.split() for line in texts(canvas.lines())]
    assert rows[:10] == [[str(total), *("S" if total >= 20 else "H") * 10] for total in range(21, 11, -1)]
    assert rows[10] == [str(card) for card in range(1, 11)]
    assert world.state_name(canvas.states[8, texts(canvas.lines())[10].index("2")]) == "(13,2,1)"
    assert axes.slice_title(1) == "usable ace 1"


def test_a_line_plot_leaves_out_no_extreme():
    world = world_of("random-walk-1000")
    values = np.zeros(world.size)
    values[world.find_state("500")] = -7
    lines = texts(draw_plot(Plot(world, values), state_axes(world), 0, 46, 8, PLAIN).canvas.lines())
    assert lines[0].startswith("    0┤") and lines[6].startswith("   -7┤")
    assert [column for column, sign in enumerate(lines[6][6:]) if sign != " "] in ([19], [19, 20])


def test_a_diagram_has_a_labelled_arrow_for_each_transition():
    text = "\n".join(texts(draw_diagram(Plot(world_of("two-state")), 100, 14, PLAIN).canvas.lines()))
    assert text.count("▾") + text.count("▴") == 4
    assert all(label in text for label in ("a1 50% r=10, a2 10% r=15", "a1 30% r=8"))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        ["gambler", "blackjack", "queue", "baird", "short-corridor", "two-state", PAIRS, WIDE_NAMES]
    ),
    st.integers(1, 130),
    st.integers(1, 40),
    st.sampled_from(["truecolor", "standard", None]),
    st.sampled_from([0.0, np.nan, -np.inf, 1e300]),
    st.integers(0, 2**32),
)
def test_any_picture_fits_any_room(source, width, height, system, odd, seed):
    world, rng, palette = world_of(source), np.random.default_rng(seed), Palette(system=system)
    estimate, (agent, cursor) = estimate_of(world), rng.integers(-1, world.size, 2).tolist()
    estimate.values[rng.random(world.size) < rng.choice([0.2, 1])] = odd
    wrong = rng.random(world.size) < 0.3
    plot = Plot(world, estimate.values, estimate.policy, wrong=wrong, agent=agent, cursor=cursor)
    drawn = [draw_plot(plot, axes, 0, width, height, palette)] if (axes := state_axes(world)) else []
    for plotted in drawn + [draw_diagram(plot, width, height, palette) for _ in arrows_of(world)[:1]]:
        lines = plotted.canvas.lines()
        assert len(lines) <= height and {Segment.get_line_length(line) for line in lines} <= {width}


def test_the_best_action_is_marked_without_colour():
    world = world_of(Path(__file__).parents[1] / "inputs" / "which_is_best.csv")
    lines = texts(table_sheet(world, estimate_of(world, [[0.0021, 0.0024], [0, 0]]), 0, 80, PLAIN))
    assert [line.split()[:-2] for line in lines[2:4]] == [["a", "0.0021"], ["*", "b", "0.0024"]]


def test_a_large_table_prints_as_a_summary():
    world = world_of("gambler")
    lines = texts(table_sheet(world, estimate_of(world), 0, 80, PLAIN))
    assert len(lines) < 40 and "99 states and 2,500 state-action pairs" in lines[-1]


def test_a_heat_map_swaps_its_axes_to_keep_its_actions():
    world = world_of("queue")
    policy = np.eye(2)[(world.points[:, 0] > 4).astype(int)]
    lines = texts(draw_plot(Plot(world, policy=policy), state_axes(world), 0, 52, 11, PLAIN).canvas.lines())
    assert [line.split() for line in lines[:-1] if line.strip()] == [[n, *"RRRRRAAAAAA"] for n in "8421"]
