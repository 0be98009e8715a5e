"""A watched script as a run, and on screen."""

import ast
from contextlib import closing

import numpy as np
import pytest

from rltui.check.playback import recording as replay
from rltui.check.playback.recording import ScriptRecording
from rltui.check.process import Script
from rltui.errors import RltuiError
from tests.check.scripts import BINS, CLASS, DOUBLE, OWN_ENV, PLAIN, UPDATE, watching, written

TAXI = (
    ('"CliffWalking-v1"', '"Taxi-v4"'),
    ("(48, 4)", "(500, 6)"),
    ("randint(4)", "randint(6)"),
    ("120", "30"),
)


def rows_of(table):
    return f"\nfor key, row in {table}: print((key, [float(value) for value in row]))"


@pytest.mark.parametrize(
    ("script", "state_of"),
    [
        ((PLAIN + rows_of("enumerate(Q)"),), "from_observation"),
        ((PLAIN + rows_of("enumerate((A + B) / 2)"), *DOUBLE), "from_observation"),
        (
            (CLASS, ("    print(sum(agent.errors))", "    " + rows_of("agent.q_values.items()").strip())),
            "number",
        ),
    ],
    ids=["grid", "double", "dict"],
)
def test_playing_the_record_ends_with_the_scripts_table(tmp_path, monkeypatch, script, state_of):
    monkeypatch.setattr(replay, "LEAD", 500)  # So that the record grows as it is played.
    with closing(ScriptRecording(Script(written(tmp_path, *script)))) as feed:
        run, world = feed.run(), feed.world
        run.advance(300)
        early = run.engine.estimate().q
        with pytest.raises(RltuiError, match="the script has ended"):
            run.advance()
        printed = [ast.literal_eval(text) for _, text in feed.report.record.output if text[0] == "("]
        assert len(printed) >= 48
        for key, row in printed:
            state = getattr(world.states, state_of)(key)
            wanted = [row[world.actions.env_action(state, action)] for action in range(len(row))]
            assert run.engine.estimate().q[state] == pytest.approx(wanted)
        run.seek(300)
        assert np.array_equal(run.engine.estimate().q, early)


async def test_from_a_finding_to_its_cure(tmp_path):
    printing = ("    done = False", "    done = False; print('[b]episode', episode)")
    path = written(tmp_path, PLAIN, ("np.max(", "np.argmax("), printing, ("120", "20"))
    async with watching(path, (160, 48)) as user:
        assert user.snapshot.steps == 0 and "argmax-for-max" in user.text
        await user.press("enter")
        assert "✗ Q-learning gives" in user.text and "22 ►" in user.text
        assert "[b]episode 0" in user.text and "episode 1" not in user.text
        await user.press("h")
        await user.until(lambda: not isinstance(user.snapshot.history, str))
        await user.press("q")
        written(tmp_path, PLAIN, ("120", "20"))
        await user.press("A")
        await user.sees("No bug was found")
        await user.press("s")
        assert f"0.000 → {user.snapshot.recent[-1].reward / 2:.3f}" in user.text, user.text
        assert "the same as Q-learning" in user.text


@pytest.mark.parametrize(
    "script",
    [
        (PLAIN, *TAXI),
        (BINS, ("120", "20")),
        (OWN_ENV,),
        (BINS, ("120", "20"), ("table[state + (action,)] +=", "_ =")),
        (PLAIN, (UPDATE, "pass"), ("120", "5")),
    ],
    ids=["taxi", "bins", "own", "no table", "no table on a grid"],
)
async def test_every_key_works_on_each_kind_of_world(tmp_path, script):
    async with watching(written(tmp_path, *script)) as user:
        await user.press(
            "e",
            "s",
            "b",
            "v",
            "down",
            "g",
            "X",
            "tab",
            "tab",
            "tab",
            "tab",
            "escape",
            "G",
            "D",
            "n",
            "<",
            ">",
        )
        for key in ("x", "?", "g", "h"):
            await user.press(key)
            if user.app.screen.is_modal or (key == "h" and user.app.screen.mode == "history"):
                await user.press("escape")
        await user.press("r", "e", "e")
        assert user.snapshot.episodes == 2 and "Findings" in user.text


async def test_an_update_to_the_wrong_entry_is_shown_as_one(tmp_path):
    async with watching(written(tmp_path, PLAIN, ("s = s2", "state = s2"), ("120", "5")), (160, 48)) as user:
        await user.press("enter")
        assert "✗ that is the wrong entry: the step took" in user.text
        assert "the same as" not in user.text
        assert user.app.app_state.run_view.updated_state == user.snapshot.world.states.from_observation(36)


async def test_each_stop_condition_of_a_world_without_a_model(tmp_path):
    async with watching(written(tmp_path, OWN_ENV)) as user:
        await user.press("g", "i")
        assert user.app.is_running


async def test_a_rerun_that_takes_no_step_shows_its_output_and_can_be_stopped(tmp_path):
    async with watching(written(tmp_path, OWN_ENV)) as user:
        written(tmp_path, "print('loading the [b]data')\nwhile True: pass")
        await user.press("A")
        await user.sees("loading the [b]data")
        await user.press("q", "s")
        assert user.snapshot.steps == 1
