"""A figure's curves are averaged, and it says what they come from."""

import numpy as np
import pytest

import rltui
from rltui.render.figures.captions import comparison_caption, result_caption
from rltui.render.figures.smoothing import learning_curves, smoothed, with_smoothing
from rltui.views.chart import Chart, Series
from tests.experiments.commands import rltui as command


def curve(y, smooth):
    line = Series("", np.arange(1.0, len(y) + 1), np.array(y, float))
    (found,) = smoothed(Chart(series=(line,), smooth=smooth)).series
    return found.x.tolist(), found.y.tolist()


def test_each_point_is_a_mean_of_its_neighbours():
    assert curve([0, 3, 6, 0, 3], 3) == ([2, 3, 4], [3, 3, 3])
    assert curve([0, 3, 6], 1) == ([1, 2, 3], [0, 3, 6])
    assert curve([0, 3, 6], 99) == ([1.5, 2.5], [1.5, 4.5])
    assert curve([np.nan, 2, 4], 2) == ([2, 2.5], [2, 3])


def test_only_curves_over_time_are_smoothed():
    sweep, learning = with_smoothing([Chart(), Chart(smooth=1)], 5)
    assert (sweep.smooth, learning.smooth) == (0, 5)


def test_a_long_curve_is_drawn_as_50_means_with_their_own_band():
    found = rltui.compare("cliff", "sarsa", runs=2, episodes=200, jobs=1)
    (line,) = smoothed(learning_curves(found, found.measure("return"), 6)).series
    runs = (rltui.train("cliff", "sarsa", episodes=200, seed=seed) for seed in (0, 1))
    first, second = (run.curve.returns.reshape(50, 4).mean(1) for run in runs)
    assert line.y == pytest.approx((first + second) / 2)
    # Student's t with one degree of freedom is 12.706.
    assert line.margin == pytest.approx(12.706 * abs(first - second) / 2, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    "line",
    [
        "train cliff --episodes 20 --curves",
        "compare cliff --algo sarsa --runs 2 --episodes 20 --jobs 1 --export",
        "lesson fig-8.2 --runs 2 --jobs 1 --export",
    ],
)
def test_smooth_reaches_the_figure_and_is_refused_without_one(tmp_path, line):
    assert command(f"{line} {tmp_path}/a.svg --smooth 7").exit_code == 0
    svg = (tmp_path / "a.svg").read_text(encoding="utf-8")
    assert "(mean of 7 points)" in svg and "seed 0" in svg
    assert "--smooth is used only" in command(f"{line} {tmp_path}/a.csv --smooth 7").stderr
    assert "smooth must be" in command(f"{line} {tmp_path}/a.svg --smooth 0").stderr


def test_a_caption_states_the_runs_and_the_settings():
    trained = rltui.train("cliff", "sarsa", steps=1, alpha=0.25, initial_value=3, seed=4, slip=0.5)
    assert result_caption(trained) == (
        "cliff (γ=1, goal-reward=-1, slip=0.5): one run, seed 4. Sarsa: α=0.25, ε=0.1, initial-value=3."
    )
    algos = ["sarsa", "q-learning:alpha=0.5", "q-learning:alpha=1"]
    assert comparison_caption(rltui.compare("cliff", algos, runs=3, episodes=2, jobs=1)) == (
        "cliff (γ=1, goal-reward=-1): 3 runs of 2 episodes each, from seed 0. "
        "Sarsa: α=0.1, ε=0.1. Q-learning: α=0.5 or 1, ε=0.1."
    )
