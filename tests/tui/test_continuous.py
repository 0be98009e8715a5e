"""The app on worlds without a model, and on Taxi."""

import gymnasium
import numpy as np
import pytest

import rltui
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.scenes import draw_scene
from tests.tui.driving import using
from tests.worlds.test_gym_stepping import Corridor


async def test_the_car_steps_back_and_has_an_approximate_answer():
    async with using("mountain-car", "sarsa-lambda") as user:
        await user.solved()
        await user.press("m", "right", "right", "m")
        await user.sees("approximate Q* here is")
        assert "position" in user.text and "exact" not in user.text
        start, first, second = user.snapshot.plane.layout.path
        assert first[1] == pytest.approx(0.001 - 0.0025 * np.cos(3 * start[0])) and second[1] > first[1]
        await user.press("b")
        assert np.array_equal(user.snapshot.plane.layout.path, [start, first])
        for title in ("Spread of this update", "Approximate error", "Approximate solution"):
            await user.press("v")
            await user.sees(title)
        await user.press("I")
        await user.sees("already shows all")


@pytest.mark.parametrize("size", [(56, 18), (160, 48)])
async def test_other_axes_can_be_chosen(size):
    async with using("gym:CartPole-v1", "sarsa-lambda", size) as user:
        assert user.snapshot.plane.layout.axes.names == ("angle", "spin")
        await user.press("e", "I")
        assert user.snapshot.plane.layout.axes.names == ("position", "velocity")
        await user.sees("position")


async def test_an_environments_own_text_is_shown_as_text():
    class Painted(gymnasium.Wrapper):
        def render(self):
            return "\x1b]0;title\x07\x1b[31m[bold]red\x1b[0m\x1b[2J\nnext"

    env = Corridor()
    env.render_mode = "ansi"
    async with using(Painted(env)) as user:
        await user.press("s")
        assert "[bold]red" in user.text and "next" in user.text and "Visited states" in user.text
        assert "\x1b" not in user.text and "\x07" not in user.text


async def test_taxi_is_on_its_map():
    async with using("gym:Taxi-v4", start="209") as user:
        await user.sees("passenger at Y, to G")
        rows = [row[: row.index("│", 1)] for row in user.rows[2:12:2]]
        walls = [line[1:-1][1::2] for line in gymnasium.envs.toy_text.taxi.MAP[1:-1]]
        assert [row.count("█") for row in rows] == [line.count("|") for line in walls]
        assert "@" in rows[2][:12] and "Y" in rows[4][:12] and "G" in rows[0][-12:]


@pytest.mark.parametrize(
    ("name", "left", "right"),
    [
        ("mountain-car", [-1.0, 0], [0.3, 0]),
        ("cart-pole", [-1.0, 0, 0, 0], [1.0, 0, 0, 0]),
        ("acrobot", [0.0, -1, 1, 0, 0, 0], [0.0, 1, 1, 0, 0, 0]),
    ],
)
def test_the_drawing_moves_the_way_that_the_observation_does(name, left, right):
    palette = Palette()

    def columns(observation):
        lines = draw_scene(rltui.load(name).states, np.array(observation), 30, 10, palette)
        styles = [[part.style for part in line for _ in part.text] for line in lines]
        return [x for row in styles for x, style in enumerate(row) if style is palette.styles["hidden"]]

    assert max(columns(left)) < 15 < min(columns(right))


async def test_an_explored_environment_is_drawn_beside_its_estimated_values():
    async with using(Corridor(), size=(120, 35)) as user:
        await user.solved()
        await user.press("s")
        await user.sees("estimated Q* here is")
        assert user.rows[2].startswith("│ @") and "exact" not in user.text
