"""The history, the timeline, two runs side by side and practice, in the app."""

import numpy as np
import pytest

import rltui
from rltui.errors import RltuiError
from rltui.render.terminal.history import StepAxis
from rltui.tui.session.session import Session
from rltui.tui.session.side_by_side import open_runs
from tests.algorithms.running import grid
from tests.tui.driving import using

LONG = grid("S...G", goal=1, step_reward=0, gamma=0.9)


async def go_to(user, step):
    await user.press("g", "s")
    await user.type(str(step))


async def test_history_follows_a_reward_back():
    async with using(LONG, alpha=0.5) as user:
        await user.press("m", *["right"] * 16, "m")
        user.app_state.point_at((0, 0))
        await user.press("h")
        await user.sees("Its update at step 13")
        await user.sees("0.729")  # Q* is 0.9³. It is solved in the background.
        assert "History of (0,0)" in user.text
        for step, column in ((10, 1), (7, 2), (4, 3)):
            await user.press("enter")
            await user.sees(f"History of (0,{column})")
            assert (user.snapshot.steps, user.app_state.cursor) == (step, (0, column))
        await user.press("enter")
        await user.sees("the reward alone: 1.")
        await user.press("n", "n")
        assert user.snapshot.steps == 12
        await user.press("B")
        assert user.snapshot.steps == 8
        await user.press("g", "f")
        await user.sees("At step 4 the greedy action of (0,3) went from up/down/left/right to right.")
        await user.press("backspace", "right")
        await user.sees("No action is ever taken in (0,4)")
        assert user.snapshot.steps == 8
        await user.press("q")
        await user.sees("This step")


async def test_the_timeline_by_key_and_mouse():
    reward, optimal = (mark.step for mark in rltui.why(LONG, steps=1000).marks)
    async with using(LONG) as user:
        await go_to(user, 1000)
        await user.set("alpha", "0.5")
        await user.press("escape")
        await go_to(user, 2000)
        await user.until(lambda: len(user.snapshot.marks) == 3)
        assert [sign for sign in user.rows[-2][:55] if sign in "R*S"] == ["R", "*", "S"]
        await user.press("<")
        assert user.snapshot.steps == 1950
        await user.press("g", "2")
        assert user.snapshot.steps == optimal
        await user.press("g", "1", ">", "<")
        assert user.snapshot.steps == reward
        await user.pilot.click("#timeline", offset=(user.rows[-2].index("S"), 0))
        await user.settle()
        assert user.snapshot.steps == 1000
        await user.pilot.mouse_down("#timeline", offset=(40, 0))
        await user.pilot.hover("#timeline", offset=(1, 0))
        await user.pilot.mouse_up("#timeline", offset=(1, 0))
        await user.settle()
        assert user.snapshot.steps == 0
        await user.press("g", "l")
        assert (user.snapshot.steps, user.snapshot.settings["alpha"]) == (2000, 0.5)


@pytest.mark.parametrize("last", [1, 700, 10**8])
def test_the_axis_goes_both_ways(last):
    axis = StepAxis(0, last)
    assert [axis.step_at(float(axis.share(step))) for step in (0, last // 3, last)] == [0, last // 3, last]
    assert len(axis.labels(40)) == 40


async def test_side_by_side_steps_and_rewinds_together():
    async with using("cliff", alpha=0.5) as user:
        await go_to(user, 300)
        await user.press("|")
        await user.type("sarsa")
        for keys, steps in (((), 300), ("ss", 302), ("bbb", 299), ("r", 0), ("s", 1)):
            await user.press(*keys)
            for snapshot, algo in ((user.snapshot, "q-learning"), (user.snapshot.beside, "sarsa")):
                expected = rltui.trace("cliff", algo, alpha=0.5, skip=steps, steps=0).estimate.q
                assert snapshot.steps == steps and np.array_equal(snapshot.estimate.q, expected)
        assert "Q-learning" in user.rows[1][:40] and "Sarsa" in user.rows[1][40:]
        assert user.text.count("target = r + γ") == 2
        await user.press("F")
        await user.until(lambda: user.snapshot.steps > 10_000)
        assert user.snapshot.steps == user.snapshot.beside.steps
        await user.press("space")
        await user.command("the right one")
        assert (user.snapshot.algorithm.name, user.snapshot.beside) == ("sarsa", None)


async def test_the_second_run_meets_the_same_edits():
    async with using(LONG) as user:
        await go_to(user, 20)
        user.app_state.send(Session.edit, LONG.with_rules({"step_reward": -2}))
        await go_to(user, 30)
        await user.press("|")
        await user.type("alpha=0.9")
        await user.sees("Q-learning α=0.9")
        assert user.snapshot.beside.world == user.snapshot.world != LONG
        await user.press("g", "b")
        assert user.snapshot.beside.world == LONG


def test_flags_go_to_the_algorithms_that_use_them():
    (first, second), _ = open_runs(
        "cliff", ["q-learning", "n-step-sarsa:alpha=0.3"], {"n": "2", "alpha": "0.5"}
    )
    assert (first.engine.settings["alpha"], second.engine.settings["alpha"]) == (0.5, 0.3)
    assert second.engine.settings["n"] == 2
    with pytest.raises(RltuiError, match="no setting 'kappa'"):
        open_runs("cliff", ["q-learning", "sarsa"], {"kappa": "1"})


async def test_practice_hides_the_update_until_it_is_answered():
    async with using("cliff", alpha=0.5) as user:
        await user.press("P")
        await user.sees("What is the target, or the new Q?")
        assert user.snapshot.steps == 0 and "target = " not in user.text
        await user.type("0.5")
        await user.sees("subtract the wrong way round")
        assert user.snapshot.steps == 1 and "0.000 + 0.5 × -1.000 = -0.500" in user.text
        await user.press("enter")
        await user.sees("Q-learning, step 2")
        await user.type(str(rltui.trace("cliff", alpha=0.5, steps=2).trace[1].reward))
        await user.sees("Practice: 1 of 2 right")
        await user.press("escape", "G")
        await user.until(lambda: user.snapshot.paths)
        assert user.snapshot.paths.best[-1] == 47
