"""Pictures of tables, in the terminal and in figures."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from rich.segment import Segment

from rltui.algorithms.parts.estimate import greedy_estimate
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map import paint
from rltui.render.terminal.world import render_world
from rltui.views.axes import state_axes
from rltui.views.layouts import LatticeLayout, ListLayout, layout_of
from rltui.views.state_map import Marks, StateMap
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


def printed(world, estimate):
    console = Console(width=80, color_system=None, file=io.StringIO())
    console.print(render_world(world, estimate, 0))
    return console.file.getvalue().splitlines()


def test_a_heat_map_puts_each_action_at_its_state():
    world = world_of("blackjack")
    axes = state_axes(world)
    painting = paint(
        StateMap(LatticeLayout(world, axes, 1), policy=world.policy("stick-on-20")), 50, 11, PLAIN
    )
    rows = [line.split() for line in texts(painting.lines)]
    assert rows[:10] == [[str(total), *("S" if total >= 20 else "H") * 10] for total in range(21, 11, -1)]
    assert rows[10] == [str(card) for card in range(1, 11)]
    assert world.state_name(painting.states[8, texts(painting.lines)[10].index("2")]) == "(13,2,1)"
    assert axes.slice_title(1) == "usable ace 1"


def test_a_line_plot_leaves_out_no_extreme():
    world = world_of("random-walk-1000")
    values = np.zeros(world.size)
    values[world.find_state("500")] = -7
    lines = texts(paint(StateMap(layout_of(world), values), 46, 7, PLAIN).lines)
    assert lines[0].startswith("    0┤") and lines[5].startswith("   -7┤")
    assert [column for column, sign in enumerate(lines[5][6:]) if sign != " "] in ([19], [19, 20])


def test_a_diagram_has_a_labelled_arrow_for_each_transition():
    text = "\n".join(texts(paint(StateMap(layout_of(world_of("two-state"))), 100, 14, PLAIN).lines))
    assert text.count("▾") + text.count("▴") == 4
    assert all(label in text for label in ("a1 50% r=10, a2 10% r=15", "a1 30% r=8"))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from(
        [
            "gambler",
            "blackjack",
            "queue",
            "baird",
            "short-corridor",
            "two-state",
            "gym:Taxi-v4",
            PAIRS,
            WIDE_NAMES,
        ]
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
    marks = Marks(agent=agent, selected=cursor)
    for layout in (layout_of(world), ListLayout(world)):
        state_map = StateMap(layout, estimate.values, policy=estimate.policy, wrong=wrong, marks=marks)
        lines = paint(state_map, width, height, palette).lines
        assert len(lines) <= height
        assert max(map(Segment.get_line_length, lines), default=0) <= width


@pytest.mark.parametrize("source", ["blackjack", "queue", "two-state", "bandit"])
def test_a_value_is_written_where_a_click_finds_its_state(source):
    world = world_of(source)
    layout = layout_of(world)
    blank = paint(StateMap(layout, np.zeros(world.size + 1)[: len(world.terminal())]), 150, 44, PLAIN)
    on_show = [state for state in np.unique(blank.states) if state >= 0 and not world.terminal()[state]]
    assert on_show
    for state in on_show[:: len(on_show) // 6 + 1]:
        values = np.zeros(len(world.terminal()))
        values[state] = 777
        painting = paint(StateMap(layout, values), 150, 44, PLAIN)
        places = [(y, row.index("777")) for y, row in enumerate(texts(painting.lines)) if "777" in row]
        assert [painting.states[place] for place in places] == [state]


def test_the_best_action_is_marked_without_colour():
    world = world_of(Path(__file__).parents[1] / "inputs" / "which_is_best.csv")
    lines = printed(world, estimate_of(world, [[0.0021, 0.0024], [0, 0]]))
    assert [line.split()[:-2] for line in lines[2:4]] == [["a", "0.0021"], ["*", "b", "0.0024"]]


def test_a_large_table_prints_as_a_summary():
    world = world_of("gambler")
    lines = printed(world, estimate_of(world))
    assert len(lines) < 40 and "99 states and 2,500 state-action pairs" in lines[-1]


def test_a_heat_map_swaps_its_axes_to_keep_its_actions():
    world = world_of("queue")
    policy = np.eye(2)[(world.states.points[:, 0] > 4).astype(int)]
    lines = texts(paint(StateMap(layout_of(world), policy=policy), 52, 11, PLAIN).lines)
    assert [line.split() for line in lines[:-1] if line.strip()] == [[n, *"RRRRRAAAAAA"] for n in "8421"]


@pytest.mark.parametrize("height", [7, 11, 30])
def test_the_gamblers_stakes_are_bars_with_at_least_half_of_the_rows(height):
    world = world_of("gambler")
    policy = np.zeros(world.mdp().available.shape)
    policy[:, 0] = 1
    policy[world.find_state("50")] = np.eye(50)[49]
    painting = paint(StateMap(layout_of(world), np.zeros(len(policy)), policy=policy), 112, height, PLAIN)
    rows = texts(painting.lines)
    tall = [x for x in range(112) if sum(row[x] in "⡇⢸⣇⣸" for row in rows) >= (height - 1) // 2 - 1]
    assert [int(world.state_name(painting.states[0, x])) for x in tall] == pytest.approx([50], abs=1)
