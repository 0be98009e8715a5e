"""The picture of a belief."""

import numpy as np
import pytest

import rltui
from rltui.algorithms.parts.observer import Belief
from rltui.render.terminal.beliefs import draw_belief
from rltui.render.terminal.palette import Palette
from rltui.views.alpha_chart import alpha_chart
from rltui.worlds.opening import parse_world
from tests.tui.driving import using


async def test_tiger_shows_bayes_rule_and_the_alpha_vectors_in_a_small_terminal():
    async with using("tiger") as user:
        await user.solved()
        assert "solver: listen, 19.4" in user.text
        assert "α-vectors" in user.text and "b(left)" in user.text
        await user.press("m", "1")
        assert "0.850 × 0.500 / 0.500 = 0.850" in user.text
        await user.press("escape", "b")
        assert "at the start of an episode" in user.text


def test_the_chart_has_each_action_where_it_is_best():
    result = rltui.solve("tiger")
    lines = {one.label: one for one in alpha_chart(result.world, result.beliefs).series}
    # Sure that the tiger is on the left, it opens the right door for 10, and then starts again.
    assert lines["open-right"].x[-1] == 1 and lines["open-left"].x[0] == 0
    assert lines["open-right"].y[-1] == pytest.approx(10 + 0.95 * 19.3714, abs=1e-3)


def test_without_room_for_every_bar_the_true_state_and_the_likeliest_are_kept():
    world = parse_world(
        "discount: 0.9 states: a b c d e actions: 1 observations: 1 T: * identity O: * uniform", ".pomdp"
    )
    chances = np.array([0.1, 0.2, 0.0, 0.3, 0.4])
    lines = draw_belief(world, Belief(chances, 0, np.ones(5), chances, 1.0), 2, False, 60, 4, Palette())
    words = ["".join(part.text for part in line).split() for line in lines[1:]]
    assert [words[0][:3], words[1][:2]] == [["@", "c", "0.000"], ["e", "0.400"]]
    assert " ".join(words[2]) == "0.600 in 3 other states"
