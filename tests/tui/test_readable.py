"""What a newcomer must be able to read from the screen, on every bundled world."""

import re
from itertools import combinations, product

import pytest
from textual.geometry import Region

import rltui
from rltui.formats.generating import generate
from rltui.render.terminal.state_map.zoom import cell_size
from rltui.tui.screens.layout import Needs, arrange
from rltui.tui.session.visible import VisibleEstimates
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.opening import bundled_names
from tests.tui.driving import using

GRIDS = [name for name in bundled_names() if isinstance(rltui.load(name), GridWorld)]
ARROW = re.compile("[←↑↓→↔↕↖↗↙↘•*▲▼◄►]")
TOUCHING = re.compile(r"\d-\.?\d|\.\d+\.\d")
NOISE = re.compile(r"\de-[1-9]\d|\d{9}|\b(inf|nan)\b")


def cells_on_screen(user):
    """Each cell's lines of text, and its background."""
    window, pane, rows = user.app.main.grid.picture._window, user.app.main.grid.region, user.rows
    width, height, cells = window.zoom.width, window.zoom.height, {}
    for (index, row), (across, column) in product(enumerate(window.rows), enumerate(window.columns)):
        strip, down = divmod(index, window.strip_rows)
        x, y = window.x + strip * window.strip_pitch + across * width, window.y + down * height
        assert window.cell_at(x, y) == (row, column) and x + width < pane.width - 1
        x, y = pane.x + 1 + x, pane.y + 1 + y
        lines = [line[x : x + width] for line in rows[y : y + height]]
        cells[row, column] = lines, user.app.screen.get_style_at(x + width - 1, y + height - 1).bgcolor
    return cells


def floor_of(world, step=0):
    plain = [symbol for symbol, tile in world.tiles.items() if tile.ordinary]
    return {cell for cell in product(*map(range, world.shape)) if world.cells_at(step)[cell] in plain}


@pytest.fixture(autouse=True)
def in_colour(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("FORCE_COLOR", "1")


@pytest.mark.parametrize("name", GRIDS)
async def test_a_bundled_grid_reads_at_80x24(name):
    async with using(name) as user:
        await user.solved()
        await user.sees("greedy")
        world, cells = user.snapshot.world, cells_on_screen(user)
        floor, agent = floor_of(world), world.states.coordinates(user.snapshot.agent_state)
        assert len(cells) == world.cells.size
        assert "Each move gives reward" in user.text and " agent" in user.text
        for row, column in floor:  # All values are equal, and still no cell looks like the next.
            for other in {(row + 1, column), (row, column + 1)} & floor:
                assert cells[row, column][1] != cells[other][1] or len(cells[other][0]) > 3
        pink = user.app.main.grid.palette.tiles["agent"].bgcolor
        x, y = user.spot(*agent)
        assert user.app.screen.get_style_at(x, y + 1).bgcolor == pink
        assert "@" in cells[agent][0][0] or len(cells[agent][0][0]) == 1

        user.app_state.send(lambda session: session.run.advance(2000))
        await user.press("s")
        cells, pane = cells_on_screen(user), user.app.main.grid.region
        grid = [row[pane.x : pane.right] for row in user.rows[pane.y + 1 : pane.bottom - 1]]
        assert all(ARROW.search("".join(cells[cell][0])) for cell in floor_of(world, 2001))
        assert not TOUCHING.search("\n".join(grid)) and not NOISE.search(user.text)
        assert any(re.match(r"│ +0 +(↑\d +)?[125] ", row) for row in grid)
        numbered = {int(label) for row in grid for label in re.findall(r"(?:│ *|  )(\d+) ", row)}
        assert numbered >= {row for row, _ in cells}
        assert re.search(r"Q +← .* × ", user.text)
        assert "target" in user.text and "exact Q* here" in user.text and "last action" in user.text
        assert re.search(
            r"greedy (value )?\S+, best \S+|optimal from the start|greedy (never|wanders)", user.text
        )
        assert re.search(r"value \S", user.text)


@pytest.mark.parametrize("name", [name for name in bundled_names() if name not in GRIDS])
async def test_any_other_bundled_world_has_a_picture_and_says_what_to_press(name):
    async with using(name) as user:
        pane = user.app.main.grid.region
        inside = [row[1 : pane.right - 1].strip() for row in user.rows[pane.y + 1 : pane.bottom - 1]]
        assert sum(map(bool, inside)) >= 3 and "watch it learn" in user.text
        assert not NOISE.search(user.text) and "…" not in "".join(inside)


async def test_a_long_update_is_abridged_so_that_its_last_line_stays_in_view():
    async with using("frozen-lake") as user:
        await user.solved()
        for _ in range(12):
            await user.press("s")
            assert re.search(r"Q +← 0.000 \+ 0.1 × ", user.text) and "exact Q* here" in user.text
        await user.press("x")
        assert ", reward " in user.text and "target = r" in user.text


@pytest.mark.parametrize("body", [Region(0, 1, 80, 20), Region(0, 1, 160, 44)])
def test_any_grid_up_to_15x20_has_whole_cells_with_the_update_in_view(body):
    for shape in product(range(1, 16), range(2, 21)):
        layout = arrange(body, Needs(shape, charts=4, form_rows=17))
        cell = cell_size(shape, layout["grid"].width - 2, layout["grid"].height - 2)
        assert not cell.stride and cell.width > 1 and cell.strips == 1
        assert layout["step"].width >= 35 and layout["step"].height >= 7


def test_the_panes_always_fill_the_screen_without_overlapping():
    sizes = product((56, 70, 80, 100, 140, 200), (11, 15, 20, 27, 44))
    shapes = None, (1, 2), (5, 5), (4, 12), (13, 13), (32, 17), (300, 300)
    for size, shape, tiles, in_form, by_action in product(
        sizes, shapes, (0, 6), (False, True), (False, True)
    ):
        body = Region(0, 1, *size)
        panes = arrange(body, Needs(shape, 4, 17, tiles, in_form, by_action)).values()
        assert sum(pane.area for pane in panes) == body.area and all(pane in body for pane in panes)
        assert not any(one.overlaps(other) for one, other in combinations(panes, 2))


async def test_a_message_moves_nothing_and_a_pane_can_have_the_whole_screen():
    async with using() as user:
        await user.solved()
        await user.sees("greedy")
        before = user.rows
        user.app_state.say("word " * 30)
        await user.sees("word word")
        assert user.rows[:21] == before[:21] and user.rows[-1] == before[-1]
        await user.press("s", "X")
        assert user.app.main.grid.size.width == 80 and "This step" in user.text
        assert "Return per episode" not in user.text
        await user.press("tab", "tab")
        assert "This step" in user.rows[1] and "Values and policy" not in user.text
        await user.press("escape")
        assert "Values and policy" in user.rows[1] and "This step" in user.text


async def test_pixels_fill_their_pane(tmp_path):
    (path := tmp_path / "maze.toml").write_text(generate("maze", 25, 25).to_toml())
    async with using(path) as user:
        pane, window = user.app.main.grid.size, user.app.main.grid.picture._window
        assert window.zoom.stride == 1 and window.y == 1
        assert window.cell_at(window.x, pane.height - 3)[0] >= 23
        assert window.cell_at(window.x + int(25 * window.stretch) - 1, 1) == (0, 24)


async def test_the_form_has_words_and_short_numbers_and_the_editor_has_the_rules():
    async with using("frozen-lake") as user:
        await user.press("p")
        assert user.text.index("alpha") < user.text.index("gamma") < user.text.index("epsilon")
        await user.press("escape", "i")
        assert "0.6667" in user.text and "0.66666" not in user.text
        await user.set("slip", "0.25")
        await user.set("step-reward", "-2")
        assert user.app_state.mode == "edit" and "alpha" not in user.text
        assert (user.snapshot.world.slip, user.snapshot.world.step_reward) == (0.25, -2)


async def test_the_early_learning_still_shows_after_a_long_run():
    async with using("cliff", size=(160, 48)) as user:
        await user.solved()
        await user.press("F")
        await user.until(lambda: user.snapshot.episodes > 300_000)
        await user.press("space")
        assert "episode, log" in user.text and "step, log" in user.text
        assert user.snapshot.curve.episodes[:3].tolist() == [1, 2, 3]
        assert sum(steps < 20_000 for steps, _ in user.snapshot.rms_errors) > 10


async def test_a_large_world_shows_fresh_values_where_it_is_in_sight(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.tui.session.visible.WHOLE_SHARE", 1e-9)
    (path := tmp_path / "large.toml").write_text(generate("scatter", 150, 150).to_toml())
    async with using(path) as user:
        await user.solved()
        await user.press("s")
        worker, visible = user.app_state.worker, user.app.main.grid.picture.visible
        # The worker's own run and estimates may be in use on its thread.
        engine, estimates = worker.session.engine.copy(), VisibleEstimates()
        estimates.states = worker.visible.states
        estimates.take(engine, None, running=True)
        engine.advance(200_000)
        quick, true = estimates.take(engine, None, running=True), engine.estimate()
        assert not quick.whole and len(visible) < 5000 and true.q[visible].any()
        assert (quick.estimate.q[visible] == true.q[visible]).all()
        assert (estimates.take(engine, None, running=False).estimate.q == true.q).all()


async def test_the_greedy_path_is_drawn_against_the_best():
    async with using("cliff", "sarsa") as user:
        await user.solved()
        user.app_state.send(lambda session: session.run.advance(90_000))
        await user.press("s", "G")
        await user.sees("They part at")
        cells, agent = (
            cells_on_screen(user),
            user.snapshot.world.states.coordinates(user.app_state.run_view.agent_position),
        )
        edge = [cells[2, column][0][0] for column in range(3, 9) if abs(column - agent[1]) > 1]
        assert all("b" in line for line in edge) and any("g" in cells[row, 5][0][0] for row in (0, 1))
        await user.press("escape")
        assert "They part" not in user.text


async def test_practice_leaves_every_cell_in_sight():
    async with using() as user:
        await user.press("P")
        await user.sees("What is the target")
        above = user.text.partition("╭─ Practice")[0]
        assert above.count("←↑↓→") >= 20 and "G r=+10" in above
        await user.type("-1 + 0.9 × 0")
        await user.sees("That comes to -1.000. Right")
        assert "G r=+10" in user.text and "Q      ← 0.000 + 0.1 × -1.000 = -0.100" in user.text


async def test_the_whole_screen_has_large_arrows_and_keeps_the_update():
    async with using("cliff", size=(160, 48)) as user:
        await user.press("g", "o")
        await user.sees("Stopped")
        await user.press("X")
        shafts = max(row.count("▀▀▀█▀") for row in user.rows)
        assert shafts >= 11 and "target = r" in user.text  # The row along the cliff points right.
