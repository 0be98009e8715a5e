"""Figures of values and policies."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageSequence

import rltui
from rltui.algorithms.parts.estimate import greedy_estimate
from rltui.experiments.frames import Frame, policy_maps
from rltui.exports.animation import replay_frames
from rltui.exports.figure_values import draw_values
from rltui.worlds.opening import open_world


def frame_of(source, q=None):
    world = open_world(source).world
    mdp = world.mdp()
    q = np.random.default_rng(0).normal(size=mdp.available.shape) if q is None else np.array(q, float)
    return Frame("", world, greedy_estimate(q, mdp.n_actions))


@pytest.mark.parametrize(
    ("source", "maps"),
    [("blackjack", 2), ("gambler", 0), ("s,a,next,r\n" + "".join(f"x{n},go,x0,1\n" for n in range(70)), 0)],
    ids=["maps", "line", "dots"],
)
def test_a_figure_holds_every_states_value(source, maps):
    frame, figure = frame_of(source), Figure()
    draw_values(figure, [frame])
    cells = [axes.collections[0].get_array().compressed() for axes in figure.axes[:maps]]
    shown = np.concatenate(cells) if maps else figure.axes[0].lines[0].get_ydata()
    assert sorted(shown) == sorted(frame.estimate.values[: len(frame.world.actions)])


def test_a_figure_of_a_small_table_is_a_diagram():
    figure = Figure()
    draw_values(figure, [frame_of("two-state", [[1, 2], [4, 3]])])
    assert {"s1\n2.000\na2", "s2\n4.000\na1"} <= {text.get_text() for text in figure.axes[0].texts}


def test_a_map_of_numbered_actions_writes_each_and_marks_ties():
    table = "s,a,next,r\n" + "".join(f'"(0,{n})",{a},end,0\n' for n in range(2) for a in (-1, 3))
    (found,) = policy_maps(frame_of(table, [[0, 1], [2, 2], [0, 0]]))
    assert (found.cells.tolist(), found.texts.tolist(), found.extent) == ([[3, -1]], [["3", "-1="]], (-3, 3))


def test_a_continuous_world_is_animated(tmp_path):
    result = rltui.train("mountain-car", "sarsa", steps=2000)
    first, last = replay_frames(result.run, 2000, 0, 2)
    # Every step costs 1, and the values begin at 0.
    assert not first.estimate.values.any() and last.estimate.values.min() < -1
    rltui.save_animation(result, tmp_path / "car.gif", frames=2)
    with Image.open(tmp_path / "car.gif") as gif:
        assert len(list(ImageSequence.Iterator(gif))) == 2


def test_frames_keep_their_axes_while_more_states_are_visited():
    first, last = replay_frames(rltui.train("gym:Blackjack-v1", steps=300).run, 300, 0, 2)
    assert first.value_map.axes == last.value_map.axes
    assert not first.value_map.known.any() and last.value_map.known.any()
