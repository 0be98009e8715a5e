import json

import pytest

from rltui.tui.keymap import COMMANDS
from rltui.tui.screens.compare import CompareScreen
from tests.experiments.agents import TARGET, written
from tests.experiments.commands import as_json
from tests.tui.driving import using


@pytest.fixture(autouse=True)
def one_core(monkeypatch, tmp_path):
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    monkeypatch.chdir(tmp_path)


async def finished(user):
    screen = user.app_state.comparison
    await user.until(lambda: not screen.job.running)
    await user.sees("done")
    return screen.job.latest


async def small(user):
    await user.press("c", "p", "n")
    await user.type("6 runs of 40 episodes")
    return await finished(user)


@pytest.mark.parametrize("size", [(80, 23), (160, 48)])
async def test_one_key_compares_with_a_rival_under_the_same_settings(size):
    async with using("cliff", "sarsa", size, alpha=0.5) as user:
        await user.press("c")
        found = await finished(user)
        assert [(r.variant.algorithm.name, r.variant.settings["alpha"]) for r in found.results] == [
            ("sarsa", 0.5),
            ("q-learning", 0.5),
        ]
        assert all(text in user.text for text in ("Return per episode", "-13.0", "★ Sarsa", "q close"))
        await user.press("v")
        assert "Final policies" in user.text
        assert sum(row.count(" C ") for row in user.rows[:-1]) == 2 * 10
        await user.press("v")
        assert "variance" in user.text


async def test_a_run_opens_in_the_main_screen_and_replays_exactly():
    async with using("frozen-lake") as user:
        found = await small(user)
        await user.press("down", "enter")
        await user.type("4")
        assert (user.snapshot.algorithm.name, user.snapshot.settings["seed"]) == ("sarsa", 4)
        await user.press("g", "e")
        await user.type("40")
        assert user.snapshot.steps == found.results[1].runs["steps"][4]
        await user.press("c")
        assert await finished(user) is found


async def test_sweeping_a_rule_and_a_setting_and_using_the_best():
    async with using() as user:
        await small(user)
        for name, values in (("alpha", "0.01,0.9"), ("slip", "0.8,0.1")):
            await user.press("p", "s")
            await user.type(name)
            await user.type(values)
        assert len((await finished(user)).results) == 8
        assert "alpha →" in user.text
        await user.command("top score")
        assert (user.snapshot.settings["alpha"], user.snapshot.world.slip) == (0.9, 0.1)


async def test_variants_are_added_changed_and_dropped_and_a_bad_one_changes_nothing():
    async with using() as user:
        await small(user)
        await user.press("a")
        await user.type("sarsa")
        await user.type("epsilon=7")
        await user.sees("epsilon must be")
        await user.type("epsilon=0.3")
        assert [r.variant.label for r in (await finished(user)).results] == [
            "Q-learning",
            "Sarsa",
            "Sarsa ε=0.3",
        ]
        await user.press("home", "d", "d", "d")
        await user.sees("only algorithm")
        assert len((await finished(user)).results) == 1


async def test_the_export_and_its_command_give_the_same_numbers(tmp_path):
    async with using("cliff", slip=0.1, step_reward=-2, epsilon=0.2) as user:
        await small(user)
        await user.press("w", "c")
        await user.type("out.json")
        await user.sees("Saved out.json")
        await user.press("w", "y")
        assert "rltui compare cliff --step-reward -2 --slip 0.1" in user.text
    exported = json.loads((tmp_path / "out.json").read_text())
    again = as_json(f"{exported['command']} --jobs 1")
    assert [one["each_run"] for one in again["results"]] == [one["each_run"] for one in exported["results"]]


async def test_stopping_keeps_the_runs_and_a_users_error_leaves_the_app_running(tmp_path):
    async with using() as user:
        await user.press("c", "p", "n")
        await user.type("1000000")
        await user.until(lambda: user.app_state.comparison.job.latest.done)
        await user.press("space")
        await user.sees("stopped at")
        assert "±" in user.text
        written(tmp_path, (TARGET, "1 / 0"))
        await user.press("a")
        await user.type("my_agent.py")
        await user.sees("line 27: ZeroDivisionError")
        await user.press("q")
        assert "paused" in user.text


async def test_every_key_at_every_size():
    async with using("two-state") as user:
        await user.press("c", "p", "n")
        await user.type("2 runs of 300 steps")
        await finished(user)
        for size in ((80, 23), (56, 18), (20, 5), (1, 1)):
            await user.pilot.resize_terminal(*size)
            for key in (
                "v",
                "v",
                *(
                    entry.keys[0]
                    for entry in COMMANDS
                    if "compare" in entry.modes and entry.keys and entry.action and "ctrl+q" not in entry.keys
                ),
            ):
                await user.press(key)
                for way_back in ("escape", "c"):
                    if not isinstance(user.app.screen, CompareScreen):
                        await user.press(way_back)
        assert isinstance(user.app.screen, CompareScreen)
