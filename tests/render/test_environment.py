"""Drawing an environment's own picture and its info, and leaving unvisited parts of a map without colour."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from rich.segment import Segment

import rltui
from rltui.api.sources import open_run
from rltui.formats.environments import make_environment
from rltui.render.terminal.environment import draw_environment
from rltui.render.terminal.palette import Palette
from rltui.views.plane import plane_frame
from rltui.worlds.env import Rendering

THERMOSTAT = Path(__file__).parents[1] / "inputs/envs/thermostat.py"


def texts(lines):
    return ["".join(segment.text for segment in line) for line in lines]


def pixels(lines):
    """The colours that half blocks show, as an image."""
    rows = []
    for line in lines:
        cells = [(glyph, segment.style) for segment in line[1:] for glyph in segment.text]
        rows.append([(style.color if glyph == "▀" else style.bgcolor).triplet for glyph, style in cells])
        rows.append([style.bgcolor.triplet for _, style in cells])
    return np.array(rows)


@pytest.mark.parametrize("seed", range(5))
def test_an_image_of_blocks_is_drawn_block_for_block(seed):
    blocks = (np.random.default_rng(seed).integers(2, size=(6, 9, 3)) * 255).astype(np.uint8)
    lines = draw_environment(Rendering(image=blocks.repeat(20, 0).repeat(20, 1)), 10, 30, Palette())
    assert np.array_equal(pixels(lines), blocks)


def test_a_small_object_is_not_lost_in_its_background():
    image = np.zeros((400, 600, 3), np.uint8)
    image[105:135, 285:315] = 255, 0, 0
    assert pixels(draw_environment(Rendering(image=image), 21, 10, Palette()))[..., 0].max() == 255


@pytest.mark.parametrize("seed", range(20))
def test_anything_fits_its_room_and_has_no_escape(seed):
    rng = np.random.default_rng(seed)
    width, height, rows, columns = rng.integers(1, 40, 4).tolist()
    hostile = "[/bold]\x1b]0;x\x07界\x9b" * columns
    image = rng.integers(256, size=(rows, columns, 3), dtype=np.uint8) if seed % 2 else None
    rendering = Rendering(f"{hostile}\n" * rows, image, ((hostile, hostile),) * rows)
    lines = draw_environment(rendering, width, height, Palette(system=None if seed % 3 else "256"))
    assert len(lines) <= height and all(Segment.get_line_length(line) <= width for line in lines)
    assert all(text.isprintable() for text in texts(lines))


class Still(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(1)
    action_space = gymnasium.spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return 0, {"fuel": 1 / 3}

    def step(self, action):
        assert self.render_mode is None
        return 0, 0.0, True, False, {}


class Prints(Still):
    def render(self, mode="human"):
        print("..x")


class Paints(Still):
    metadata = {"render_modes": ["human", "rgb_array"]}  # noqa: RUF012

    def render(self):
        return np.ones((2, 2)) if self.render_mode == "rgb_array" else None


class Waits(Still):
    def render(self):
        print(input())


class Fails(Still):
    def render(self):
        raise KeyError("sprite")


def test_each_way_of_rendering(capsys):
    printed, painted, waiting, failed = (
        open_run(kind())[0].engine.env.rendering() for kind in (Prints, Paints, Waits, Fails)
    )
    assert printed.text == "..x\n" and not capsys.readouterr().out
    assert painted.image.tolist() == [[[255] * 3] * 2] * 2
    assert waiting == Rendering(info=(("fuel", "0.3333"),))
    assert failed.info[0] == ("render failed", "KeyError: 'sprite'")


def test_an_action_that_stands_for_another_is_shown():
    run, _ = open_run(gymnasium.Wrapper(make_environment(f"{THERMOSTAT.parent}/small_envs.py:Masked")))
    run.drive(["0"])
    assert run.engine.env.rendering().info[:2] == (("took", "1, as 0 was forbidden"), ("allowed", "0 1"))


def test_values_that_no_update_has_reached_get_no_colour():
    frame = rltui.train("mountain-car", "sarsa-lambda", steps=500).frame()
    shown = frame.state_map()
    untouched = (frame.estimate.q == 0).all(1)
    assert 0.5 < untouched.mean() < 1 and np.array_equal(np.isnan(shown.visited_values), untouched)


def test_visits_outlast_the_ring_and_go_back_with_the_run():
    run, _ = open_run(f"{THERMOSTAT},max_episode_steps=50", "ppo", named_by_user=True)
    engine = run.engine
    visited = []
    for _ in range(15):
        run.advance(200)
        visited.append(engine.env.keys_of(engine.recent.latest(200)["env_state"]))
    assert engine.env.visited_at([0, 1], np.vstack(visited)).all()
    late = plane_frame(engine).unvisited
    assert late[-64:].all()  # It is never below 0 outside.
    run.seek(10)
    assert plane_frame(engine).unvisited.sum() > late.sum()
