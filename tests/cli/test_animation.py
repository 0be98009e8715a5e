"""A run as a GIF or a strip of frames."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import rltui
from rltui.render.figures.agent import chart_with_agent, maps_with_agent
from rltui.render.figures.animation import frame_positions, replay_frames
from rltui.render.figures.saving import styled_figure
from rltui.render.figures.state_maps import draw_state_maps
from tests.algorithms.running import grid
from tests.experiments.commands import rltui as command


@given(st.integers(0, 10**6), st.integers(0, 10**10), st.integers(2, 200))
def test_frames_rise_from_the_first_step_to_the_last(first, length, count):
    positions = frame_positions(first, first + length, count)
    assert (positions[0], positions[-1]) == (first, first + length)
    assert positions == sorted(set(positions)) and len(positions) <= count


def test_a_planners_frames_are_its_sweeps_and_the_run_stays_where_it_was():
    run = rltui.train(grid("S..G", gamma=1, goal=-1), "value-iteration", two_array=True, episodes=3).run
    frames = replay_frames(run, 9, 3, 24)
    assert [(frame.label, frame.values[0]) for frame in frames] == [
        (f"Sweep {sweeps}", -sweeps) for sweeps in range(4)
    ]
    assert run.engine.steps == 9


def test_a_frame_is_the_run_at_its_step():
    run = rltui.train("cliff", steps=5000).run
    for frame in replay_frames(run, 4000, 0, 4):
        steps = int(frame.label.removeprefix("Step ").replace(",", ""))
        expected = rltui.train("cliff", steps=steps).estimate
        assert np.array_equal(frame.values, expected.values) and np.array_equal(frame.policy, expected.policy)
    assert (steps, run.engine.steps) == (4000, 5000)


def test_a_gif_keeps_one_scale_and_replaces_only_a_figure(tmp_path):
    line = f"train cliff --steps 2000 --frames 3 --animation {tmp_path}/a.gif"
    assert command(line).exit_code == command(line).exit_code == 0
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(gif)]
    assert len(frames) == 3 and not np.array_equal(frames[0], frames[2])
    assert np.array_equal(frames[0][:, -70:], frames[2][:, -70:])  # The colour bar and its numbers.
    Image.new("RGB", (4, 4)).save(tmp_path / "a.gif")
    assert "--force" in command(line).stderr


def test_a_frame_marks_the_cell_that_the_agent_has_reached():
    run = rltui.train("cliff", steps=0).run
    run.drive(["up", "right", "right"])
    frames = replay_frames(run, 3, 0, 24)
    with styled_figure("") as figure:
        draw_state_maps(figure, frames)
    rings = [line.get_xydata().tolist() for axes in figure.axes for line in axes.lines]
    assert rings == [[[0, 3]], [[0, 2]], [[1, 2]], [[2, 2]]]


def test_the_agent_is_marked_on_a_line_and_on_a_plane():
    (frame,) = replay_frames(rltui.train("random-walk-19", steps=0).run, 0, 0, 2)
    assert chart_with_agent(frame).events == (10,)
    (frame,) = replay_frames(rltui.train("mountain-car", "sarsa", steps=0).run, 0, 0, 2)
    (found,) = maps_with_agent(frame)
    row, column = found.agent
    # The car starts at rest, between -0.6 and -0.4. A cell is 1.8 / 64 wide and 0.14 / 32 high.
    assert found.x[column] == pytest.approx(-0.5, abs=0.1 + 1.8 / 64)
    assert found.y[row] == pytest.approx(0, abs=0.14 / 32)


def test_a_strip_labels_its_frames(tmp_path):
    assert command(f"train cliff --steps 2000 --animation {tmp_path}/a.svg").exit_code == 0
    assert (tmp_path / "a.svg").read_text(encoding="utf-8").count("<!-- Step ") == 6


@pytest.mark.parametrize("more", ["--animation a.mp4", "--frames 3", "--animation a.gif --frames 1"])
def test_bad_options_are_refused_before_training(more):
    assert command(f"train cliff --steps {10**15} {more}").exit_code == 2
