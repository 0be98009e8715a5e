import re
from pathlib import Path

import numpy as np
import pytest

import rltui
from rltui.algorithms.parts.explanation import text_lines
from rltui.api.sources import open_run
from tests.tui.driving import using

CORRIDOR = "step_reward = 0\nmap = 'S.G'\n[tiles]\nG = { reward = 1, terminal = true }\n"


@pytest.fixture
def corridor(tmp_path):
    path = tmp_path / "corridor.toml"
    path.write_text(CORRIDOR)
    return path


@pytest.mark.parametrize("size", [(80, 24), (80, 23), (160, 48)])
async def test_the_first_screen_is_complete_and_says_what_to_press(size):
    async with using(size=size) as user:
        await user.solved()
        for wanted in (
            "paused",
            "step 0",
            "Q-learning",
            "α alpha",
            "γ gamma",
            "watch it learn",
            "+10",
            "q quit",
        ):
            assert wanted in user.text
        await user.press("s")
        assert "exact Q* here is" in user.text and "target = r + γ·max Q(s′,·)" in user.text


async def test_the_app_gives_the_table_of_one_call_and_back_then_forward_restores_it():
    run = open_run("frozen-lake", initial_value=1, seed=3)[0]
    run.advance(25)
    async with using("frozen-lake", initial_value=1, seed=3) as user:
        await user.press(*"s" * 25)
        assert "step 25" in user.text
        assert np.array_equal(user.snapshot.estimate.q, run.engine.estimate().q)
        await user.press(*"b" * 26)
        assert "step 0" in user.text and "beginning" in user.text
        assert (user.snapshot.estimate.q == 1).all()
        await user.press(*"s" * 25)
        assert np.array_equal(user.snapshot.estimate.q, run.engine.estimate().q)


async def test_running_at_full_speed_matches_one_call():
    async with using("cliff") as user:
        await user.press("F")
        await user.until(lambda: user.snapshot.steps > 100_000)
        assert "running" in user.text
        await user.press("space")
        run = open_run("cliff")[0]
        run.advance(user.snapshot.steps)
        assert f"step {run.engine.steps:,}" in user.text and "paused" in user.text
        assert np.array_equal(user.snapshot.estimate.q, run.engine.estimate().q)


async def test_driving_by_hand_writes_out_each_update(corridor):
    async with using(corridor, alpha=0.5) as user:
        await user.solved()
        await user.press("m", "right", "right")
        assert "(0,1) right, by hand → (0,2), reward 1" in user.text
        assert "← 0.000 + 0.5 × 1.000 = 0.500" in user.text
        await user.press("right")
        assert "= 0 + 0.9 × 0.500 = 0.450" in user.text
        assert "← 0.000 + 0.5 × 0.450 = 0.225" in user.text
        assert "exact Q* here is 0.900" in user.text


async def test_selecting_a_cell_shows_its_values_and_where_actions_lead(corridor):
    async with using(corridor) as user:
        await user.solved()
        await user.pilot.click("#grid", user.spot(0, 1))
        await user.sees("Cell (0,1)")
        assert "right     0.000    1.000  (0,2)  r=1" in user.text
        assert "left      0.000    0.810  (0,0)  r=0" in user.text


async def test_each_view_has_its_turn():
    async with using() as user:
        await user.solved()
        for title in (
            "All Q-values",
            "Visits",
            "Error against Q*",
            "Exact solution",
            "Q-table",
            "Values and",
        ):
            await user.press("v")
            assert title in user.rows[1]
        await user.command("previous view")
        await user.command("previous view")
        assert "-0.43" in user.text  # Seven moves at -1, then 10, discounted by 0.9.


async def test_sarsa_is_scored_against_the_best_epsilon_greedy_policy_until_switched():
    async with using("cliff", "sarsa") as user:
        await user.press("v", "v", "v")
        await user.sees("Error against best ε-greedy")
        assert not user.snapshot.exact.solution.best[2 * 12 + 3, 3]  # It keeps off the edge.
        await user.command("score against")
        await user.sees("Error against Q*")
        assert user.snapshot.exact.solution.start_value == pytest.approx(-13)


async def test_a_setting_applies_live_and_a_bad_one_keeps_the_old_value():
    async with using() as user:
        await user.press("s")
        await user.set("alpha", "1.5")
        assert "above 0, up to 1" in user.text and user.snapshot.settings["alpha"] == 0.1
        await user.type("q")
        assert user.app.is_running and "not 'q'" in user.text
        await user.type("0.5")
        await user.press("s")
        assert "step 2" in user.text and "+ 0.5 ×" in user.text
        await user.set("gamma", "0.5")
        assert user.snapshot.world.gamma == 0.5 and user.snapshot.steps == 2


async def test_a_new_seed_restarts_says_so_and_can_be_undone():
    async with using() as user:
        await user.press("e", "e")
        before = user.snapshot
        await user.set("seed", "7")
        assert "restarts the run" in user.text and user.snapshot.steps == 0
        assert np.array_equal(user.snapshot.earlier_curve.returns, before.curve.returns)
        await user.press("u")
        assert (user.snapshot.steps, user.snapshot.settings["seed"]) == (before.steps, 0)


async def test_the_picker_shows_the_rule_and_the_form_only_what_applies():
    async with using() as user:
        await user.press("a", *"value it")
        assert "max" in user.text and "--algo value-iteration" in user.text
        await user.press("enter")
        assert "θ theta" in user.text and "epsilon" not in user.text
        await user.press("F")
        await user.sees("Converged")
        await user.sees("21 of 21 arrows optimal")


async def test_run_until_a_cell_a_reward_and_an_optimal_policy():
    async with using() as user:
        await user.press("g", "c")
        await user.type("1,1")
        assert "no move ever ends in (1,1)" in user.text
        await user.type("2,4")
        await user.sees("Stopped on entering (2,4)")
        await user.press("g", "r")
        await user.type("10")
        await user.sees("Stopped on entering (4,4): reward 10")
        await user.press("g", "o")
        await user.sees("Stopped: the greedy policy is optimal")
        assert user.snapshot.greedy.value == pytest.approx(10 * 0.9**7 - (1 - 0.9**7) / 0.1)


async def test_jumping_to_an_earlier_episode():
    async with using() as user:
        await user.press("e", "e")
        then = user.snapshot
        await user.press("e", "e", "g", "e")
        await user.type("2")
        assert user.snapshot.steps == then.steps
        assert np.array_equal(user.snapshot.estimate.q, then.estimate.q)


async def test_a_table_world_shows_states_actions_and_where_they_lead():
    async with using("two-state", size=(100, 30)) as user:
        await user.solved()
        await user.command("previous view")
        assert "61.034" in user.text and "50% s1 r=5, 50% s2 r=10" in user.text
        await user.press("m", "2")
        assert "s1 a2, by hand" in user.text


async def test_an_unreachable_goal_is_diagnosed(tmp_path):
    (path := tmp_path / "shut.txt").write_text("S.#.G\n")
    async with using(path) as user:
        await user.solved()
        await user.press("s")
        assert "reach" in user.snapshot.diagnoses[0].problem
        assert user.snapshot.diagnoses[0].problem[:30] in user.text


async def test_names_from_a_file_stay_text(tmp_path):
    (path := tmp_path / "odd.toml").write_text(
        "name = '[red]x[/]'\nabout = '[@click=app.quit]y'\nmap = 'SG'\n"
    )
    async with using(path) as user:
        assert "[red]x[/]" in user.text and "[@click=app.quit]y" in user.text


async def test_a_small_window_says_so_and_recovers():
    async with using(size=(40, 10)) as user:
        assert "too small" in user.text
        await user.pilot.resize_terminal(80, 24)
        await user.sees("Values and policy")


async def test_help_the_palette_and_a_remembered_theme():
    async with using() as user:
        await user.press("?")
        assert "One step back" in user.text and "…" not in user.text
        await user.press("escape")
        await user.press("ctrl+p", *"one step forw")
        assert "s  One step forward" in user.text
        await user.press("enter")
        assert "step 1" in user.text
        await user.press("ctrl+p")
        await user.type("theme")
        await user.type("light")
    async with using() as user:
        assert user.app.theme == "light"


async def test_a_mistake_in_a_users_algorithm_points_at_its_line_and_one_key_reloads_it(tmp_path):
    template = (Path(__file__).parents[2] / "examples" / "template.py").read_text()
    lines = template.splitlines()
    at = next(number for number, line in enumerate(lines) if "def learn" in line) + 1
    (path := tmp_path / "mine.py").write_text("\n".join([*lines[:at], "        1 / 0", *lines[at:]]))
    async with using(algo=path, size=(160, 48)) as user:
        await user.press("s")
        assert f"line {at + 1}" in user.text and "ZeroDivisionError" in user.text
        assert user.snapshot.steps == 0
        path.write_text(template)
        await user.press("A", "s", "s", "b")
        assert "step 1" in user.text and "reward -1" in user.text


async def test_space_breaks_into_a_users_endless_loop(tmp_path):
    template = (Path(__file__).parents[2] / "examples" / "template.py").read_text()
    (path := tmp_path / "mine.py").write_text(template + "        while state: pass\n")
    async with using(algo=path, size=(160, 48)) as user:
        user.post("e")
        await user.until(lambda: re.search(r"Working: [2-9] s; space stops your code", user.text))
        await user.press("space")
        assert f"line {len(template.splitlines()) + 1}" in user.text and "endless loop" in user.text
        assert user.app_state.worker.session.engine.source.agent["state"] != 0
        assert user.snapshot.steps > 0 and not user.snapshot.running


async def test_opening_another_world_or_a_lesson_can_be_undone_and_redone():
    async with using("cliff") as user:
        await user.press("s", "s", "s", "o")
        await user.type("windy")
        assert (user.snapshot.world.name, user.snapshot.steps) == ("windy", 0)
        await user.press("l", "enter", "u")
        assert (user.app_state.document.source, user.snapshot.steps) == ("cliff", 3)
        await user.press("U")
        assert user.app_state.document.source != "cliff" and user.snapshot.steps == 0


async def test_a_modifier_alone_leaves_the_notice():
    async with using() as user:
        await user.press("b", "left_shift")
        assert "beginning of the run" in user.text


async def test_a_flag_stays_out_of_the_file_and_its_line_ends_stay_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A long path would push the message off the screen.
    (path := Path("f.toml")).write_bytes(b"gamma = 0.8\r\nmap = 'S..G'\r\n")
    async with using(str(path), gamma=0.5) as user:
        await user.press("i", "right", "H", "w", "w")
        await user.sees("without --gamma 0.5")
        assert user.snapshot.world.gamma == 0.5 and not user.app_state.document.unsaved
    assert rltui.load(path).gamma == 0.8 and rltui.load(path).cells[0, 1] == "H"
    assert path.read_bytes().count(b"\n") == path.read_bytes().count(b"\r\n")


async def test_a_list_survives_a_page_key_in_a_window_with_no_room_for_it():
    async with using() as user:
        await user.pilot.resize_terminal(1, 1)
        await user.press("o", "pagedown", "escape", "w", "pagedown", "escape")
        await user.pilot.resize_terminal(80, 24)
        await user.press("o", "pagedown")
        assert user.app.screen._list.current.value != "gridworld"


async def test_the_step_in_full_is_the_latest_even_after_a_burst_of_keys():
    async with using("bandit") as user:
        for key in "eeex":
            user.post(key)
        await user.settle()
        await user.sees("exact Q* here")
        title = next(row for row, text in enumerate(user.rows) if "This step in full" in text)
        await user.until(lambda: text_lines(user.snapshot.narration)[0] in user.rows[title + 1])


async def test_a_count_takes_commas_between_thousands_and_nowhere_else():
    async with using() as user:
        await user.press("g", "s")
        await user.type("1,200")
        await user.until(lambda: user.snapshot.steps == 1200)
        await user.press("g", "s")
        await user.type("1,5")
        assert "must be a whole number" in user.text and user.snapshot.steps == 1200
