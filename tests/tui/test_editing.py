import threading

import numpy as np
import pytest
from textual import events

from rltui.algorithms.catalogue import CATALOGUE
from rltui.worlds.grid.board import rows_text
from rltui.worlds.opening import open_world
from tests.tui.driving import using

LAYOUT = "# My world\ngamma = 0.8  # patient\nmap = '''\nS...\n....\n...G\n'''\n"


@pytest.fixture
def layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "mine.toml").write_text(LAYOUT)
    return path


def drawn(user):
    return rows_text(user.snapshot.world.cells).split()


async def test_painting_undoing_and_saving_with_the_comments(layout):
    async with using(layout) as user:
        await user.press("i", "right", "#", "down", "H")
        assert drawn(user) == ["S#..", ".H..", "...G"] and "mine*" in user.rows[0]
        await user.press("u", "u")
        assert drawn(user) == ["S...", "....", "...G"] and "*" not in user.rows[0]
        await user.press("U", "w", "w")
        assert layout.read_text() == LAYOUT.replace("S...", "S#..")


async def test_a_drag_paints_a_line_and_is_undone_at_once(layout):
    async with using(layout) as user:
        await user.press("i")
        await user.pilot.mouse_down("#grid", user.spot(1, 0))
        (x, y), grid = user.spot(1, 2), user.app.main.grid
        user.app.post_message(events.MouseMove(None, x, y + grid.region.y, 0, 0, 1, False, False, False))
        await user.pilot.mouse_up("#grid", (x, y))
        await user.settle()
        assert drawn(user) == ["S...", "###.", "...G"]
        await user.press("u")
        assert drawn(user) == ["S...", "....", "...G"]


async def test_an_edit_keeps_what_was_learned_and_rewinding_past_it_loses_nothing(layout):
    async with using(layout) as user:
        await user.press("e", "e")
        learned = user.snapshot
        await user.press("i", "right", "#", "i")
        assert user.snapshot.steps == learned.steps and user.snapshot.changes == [(learned.steps, 2)]
        assert np.array_equal(user.snapshot.estimate.q, learned.estimate.q)
        await user.press("b")
        assert drawn(user)[0] == "S..." and "before your edit" in user.text
        await user.set("alpha", "0.2")
        await user.press("q")
        assert "not saved" in user.text
        await user.press("w")
    assert "S#.." in layout.read_text()


async def test_a_tiles_reward_changes_the_exact_answer(layout):
    async with using(layout, step_reward=0) as user:
        await user.press("i", *["down"] * 2, *["right"] * 3, "t")
        await user.type("5")
        await user.solved()
        assert user.snapshot.exact.solution.start_value == pytest.approx(5 * 0.8**4)


async def test_a_second_goal_gets_a_reward_of_its_own(layout):
    async with using(layout, step_reward=0) as user:
        await user.press("i", "right", "G", "t")
        await user.type("3")
        await user.solved()
        values = user.snapshot.exact.values[:12].reshape(3, 4)
        assert (values[2, 2], values[0, 0]) == pytest.approx((10, 10 * 0.8**4))
        await user.press("t")
        await user.type("5")
        await user.solved()
        assert user.snapshot.exact.solution.start_value == pytest.approx(5)
        assert drawn(user) == ["SA..", "....", "...G"]


async def test_undo_takes_back_edits_and_new_runs_in_turn(layout):
    def seen():
        return drawn(user)[0], user.snapshot.steps

    async with using(layout) as user:
        await user.press("i", "right", "#", "i", "s", "s", "r", "s", "i", "right", "right", "H", "i")
        history = [seen()]
        for _ in range(3):
            await user.press("u")
            history.append(seen())
        assert [map_row.count(".") for map_row, _ in history] == [1, 2, 2, 3]
        assert [steps for _, steps in history] == [1, 1, 2, 2]
        await user.press("U")
        assert seen() == history[2]


async def test_resizing_restarts_and_undoing_it_brings_the_run_back(layout):
    async with using(layout) as user:
        await user.press("s", "s", "i", "M", "r")
        await user.type("4x6")
        assert user.snapshot.world.shape == (4, 6) and "restarted" in user.text
        await user.press("u")
        assert (user.snapshot.world.shape, user.snapshot.steps) == ((3, 4), 2)


async def test_doors_wind_and_a_changing_map(layout):
    async with using(layout) as user:
        for symbol, keys in (("K", 'item = "key"'), ("D", 'needs = "key"')):
            await user.press(*["i"] * (symbol == "K"), "right", "M", "t")
            await user.type(symbol)
            await user.type(keys)
            await user.press(symbol)
        await user.press("M", "w")
        await user.type("0 0 0 1")
        await user.press("M", "a")
        await user.type("50")
        await user.press("down", "#", "w", "w")
    world = open_world(layout).world
    assert [rows_text(cells).split() for cells in world.maps] == [
        ["SKD.", "....", "...G"],
        ["SKD.", "..#.", "...G"],
    ]
    assert (world.wind, world.items, world.change_steps) == ((0, 0, 0, 1), ("key",), (50,))


async def test_painted_arrows_are_the_policy_that_is_evaluated(tmp_path):
    (path := tmp_path / "row.txt").write_text("S.G\n")
    async with using(path, "td0") as user:
        await user.press("i", ">", "right", ">")
        await user.solved()
        assert user.snapshot.exact.solution.start_value == pytest.approx(-1 + 0.9 * 10)
        await user.press("u", "u")
        assert user.snapshot.settings["policy"] == "random"


async def test_an_arrow_painted_while_the_algorithm_is_being_changed_is_dropped():
    async with using(algo="td0") as user:
        await user.press("i")
        held = threading.Event()
        user.app_state.send(lambda session: (held.wait(), session.set_algorithm(CATALOGUE["sarsa"])))
        user.post(">")
        await user.until(lambda: user.app_state.brush == ">")
        held.set()
        await user.settle()
        assert "Sarsa" in user.rows[0]


async def test_unsaved_work_is_never_dropped_without_asking(layout):
    async with using(layout) as user:
        await user.press("i", "right", "#", "o")
        await user.type("cliff")
        assert "not saved" in user.text
        await user.press("escape", "ctrl+c")
        assert "not saved" in user.text and drawn(user)[0] == "S#.."
        await user.press("escape", "o", *"new", "enter", "m")
        await user.type("5x5")
        await user.press("d")
        assert user.snapshot.world.name.startswith("maze")
    assert layout.read_text() == LAYOUT


async def test_a_bundled_world_is_written_under_a_name_and_replaces_nothing_unasked(layout):
    async with using() as user:
        await user.press("i", "right", "#", "w", "w")
        await user.type("mine")
        assert "already exists" in user.text
        await user.press("escape", "w", "w")
        await user.type("missing/new.toml")
        assert "cannot write" in user.text
        await user.type("new.txt")
        assert "Saved new.txt" in user.text
    assert layout.read_text() == LAYOUT and (layout.parent / "new.txt").read_text().startswith("S#")


async def test_a_broken_layout_names_file_line_and_cause_and_changes_nothing(layout):
    (layout.parent / "bad.txt").write_text("S...\n...\n...G\n")
    async with using() as user:
        await user.press("s", "o")
        await user.type("bad.txt")
        assert "bad.txt, line 2" in user.text
        assert (user.snapshot.world.name, user.snapshot.steps) == ("gridworld", 1)


async def test_the_picker_previews_and_asks_about_an_unknown_symbol(layout):
    (layout.parent / "stars.txt").write_text("S.*\n..G\n")
    async with using() as user:
        await user.press("o", *"cliff")
        assert "C" in user.text and "walks the edge" in user.text
        await user.press("escape", "o")
        await user.type("stars")
        assert "What is *?" in user.text
        await user.press("h")
        assert drawn(user) == ["S.H", "..G"]


async def test_a_large_maze_scrolls_and_zooms():
    async with using() as user:
        await user.command("random world")
        await user.press("s")
        await user.type("200x300 seed 1")
        assert "▀" in user.text and "part of the 200x300 map" in user.text
        await user.press("down", "pagedown", "pagedown")
        assert user.app.main.grid.picture._window.rows.start > 0
        await user.press(*"Z" * 8)
        assert "part of" not in user.text and "1:16" in user.text
        await user.press(*"z" * 8)
        assert "←↑↓→" in user.rows[5] and user.rows[6][:54].split().count("0") > 1


async def test_the_form_takes_a_policy_by_its_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "row.txt").write_text("S.G\n")
    (tmp_path / "way.txt").write_text(">>G\n")
    async with using("row.txt", "td0") as user:
        await user.set("policy", "way.txt")
        await user.solved()
        assert user.snapshot.exact.solution.start_value == pytest.approx(-1 + 0.9 * 10)
