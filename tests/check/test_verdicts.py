"""A pass is earned, every file is checked, and a report says whether the script learned."""

import json
import shutil
from pathlib import Path

import pytest

from tests.check.scripts import ARGMAX, LAKE, OWN_ENV, PLAIN, UPDATE, lines, text_of, written
from tests.experiments.commands import rltui

SCRIPTS = Path(__file__).parents[1] / "inputs" / "scripts"


@pytest.fixture(autouse=True)
def among_the_scripts(tmp_path, monkeypatch):
    shutil.copytree(SCRIPTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def checked(line):
    done = rltui(f"check --json {line}")
    return done.exit_code, json.loads(done.stdout)


def bugs(found):
    return [finding["code"] for finding in found["findings"] if finding["severity"] == "bug"]


def seeded(name, seed):
    """These scripts draw some actions from a space that they do not seed."""
    path = Path(name)
    text = path.read_text().replace("\nQ = ", f"\nenv.action_space.seed({seed}); Q = ", 1)
    path.write_text(text.replace("range(1500)", "range(400)"))
    return name


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "code", "line"),
    [
        ("missing_brackets.py", "other", 20),
        ("table_reset.py", "table-reset", 12),
        ("max_of_same_state.py", "wrong-next-state", 19),
    ],
)
def test_a_bug_is_found_however_few_rewards_were(name, code, line, seed):
    status, found = checked(seeded(name, seed))
    assert (status, found["verdict"]) == (1, "bug")
    assert (code, line) in [
        (one["code"], one["line"]) for one in found["findings"] if one["severity"] == "bug"
    ]
    assert found["algorithm"] in ("q-learning", None)


@pytest.mark.parametrize(
    ("name", "code"), [("drops_reward.py", "drops-reward"), ("nan_reward.py", "not-finite")]
)
def test_rewards_must_be_finite_and_reach_the_table(name, code):
    status, found = checked(f"{name} --steps 5000")
    assert (status, bugs(found)) == (1, [code])
    assert found["algorithm"] != "expected-sarsa"


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("never_trains.py", "has not called backward"),
        ("multibinary.py", "no table of action values"),
        ("uses_njit_call.py", "no table of action values"),
        ("uses_joblib.py", "other processes"),
    ],
)
def test_what_is_not_judged_runs_and_does_not_pass(name, reason):
    status, found = checked(name)
    assert (status, found["verdict"], found["crash"], found["finished"]) == (3, "cannot-tell", None, True)
    assert reason in " ".join(found["unchecked"])


@pytest.mark.parametrize("name", ["tiny.py", "autoreset.py", "uses_thread.py"])
def test_a_judged_script_passes(name):
    status, found = checked(name)
    assert (status, found["verdict"], found["file"], found["finished"]) == (0, "pass", name, True)
    assert (found["algorithm"], found["alpha"], found["gamma"]) == ("q-learning", 0.1, 0.9)


POOL = """
import multiprocessing
from tiny import train
if __name__ == "__main__":
    with multiprocessing.get_context("{}").Pool(1) as pool:
        pool.map(train, range(2))
"""
COMPILED = """
import numba, numpy as np
from tiny import Corridor
def make(alpha):
    def update(Q, s, r):
        Q[s, 0] += alpha * (r + 0.9 * Q[s].max() - Q[s, 0])
    return {}(update)
env, Q = Corridor(), np.zeros((6, 2))
make(0.5)(Q, env.reset(), env.step(1)[1])
assert Q[0, 0] == -0.5
"""


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (POOL.format("fork"), "other processes"),
        (POOL.format("spawn"), "other processes"),
        (
            text_of(
                OWN_ENV,
                ("(here, move)", "here"),
                ("values[here, move]", "values[here]"),
                ("max(values.get((there, name), 0.0) for name in names)", "values.get(there, 0.0)"),
            ),
            "of action values",
        ),
        (COMPILED.format("numba.jit(nopython=True)"), "no table"),
        (text_of(PLAIN, *LAKE, ("500", "3")), "hardly changed"),
        (
            text_of(
                PLAIN,
                *LAKE,
                ("500", "3"),
                ("np.zeros((16, 4))", "np.random.rand(16, 4)"),
                ("0.9, 0.1", "0.9, 1"),
            ),
            "",
        ),
        (
            text_of(PLAIN, (UPDATE, lines(UPDATE, "if s == 24: Q[s, a] *= 0.5 * gamma + r / 100"))),
            "further updates",
        ),
        (
            text_of(PLAIN, (UPDATE, UPDATE + " + (0.3 if s == 24 and a == 3 else 0) * Q[0, 0]")),
            "did not follow",
        ),
    ],
    ids=[
        "fork",
        "spawn",
        "state values",
        "closure",
        "no reward",
        "few steps",
        "a second write",
        "an odd case",
    ],
)
def test_a_part_that_is_not_judged_is_named(text, reason):
    Path("train.py").write_text(text)
    status, found = checked("train.py")
    assert (status, found["crash"]) == (3, None)
    assert reason in " ".join(found["unchecked"])


def test_an_update_that_has_not_been_reached_is_not_passed(tmp_path):
    later = "Q2 = Q.copy()\nQ2[s, a] += alpha * (r + gamma * np.argmax(Q2[s2]) - Q2[s, a])\n"
    written(tmp_path, PLAIN + later, ("120", "10**6"))
    status, found = checked("train.py --steps 3000")
    assert status == 3
    assert "the update at train.py:27, which was not reached" in found["unchecked"]


def test_every_file_is_checked():
    Path("crashes.py").write_text("1 / 0")
    status, found = checked("tiny.py pandas_bug.py drops_reward.py crashes.py --steps 5000")
    assert [(one["file"], one["verdict"]) for one in found] == [
        ("tiny.py", "pass"),
        ("pandas_bug.py", "bug"),
        ("drops_reward.py", "bug"),
        ("crashes.py", "crash"),
    ]
    assert status == 1
    done = rltui("check tiny.py crashes.py multibinary.py")
    assert done.exit_code == 3
    assert [row.split()[:2] for row in done.stdout.splitlines() if ".py" in row] == [
        ["tiny.py", "pass"],
        ["crashes.py", "crash"],
        ["multibinary.py", "cannot-tell"],
    ]


def test_a_missing_file_is_refused_before_any_is_run():
    done = rltui("check tiny.py nothing.py")
    assert (done.exit_code, done.stdout) == (2, "")
    assert "nothing.py: there is no such file" in done.stderr


def test_the_returns_beside_the_exact_ones(tmp_path):
    learning = checked(written(tmp_path, PLAIN, ("0.9, 0.1", "0.9, 0.0")))[1]["learning"]
    assert (learning["last_return"], learning["best_return"]) == (-13, -13)  # One up, eleven right, one down.
    assert learning["random_return"] < learning["first_return"] < -50
    assert learning["learned"] is True


def test_the_best_return_is_for_the_scripts_own_time_limit(tmp_path):
    learning = checked(written(tmp_path, PLAIN, *LAKE, ("False)", "False, max_episode_steps=6)")))[1][
        "learning"
    ]
    # The goal is six moves away, by three paths.
    assert (learning["best_return"], learning["random_return"]) == (1, pytest.approx(3 / 4**6))


def test_random_play_is_in_the_scripts_own_environment(tmp_path):
    """Each step costs 1, and the script cuts an episode after 5 steps, one short of the goal."""
    learning = checked(written(tmp_path, OWN_ENV, ("range(12)", "range(5)")))[1]["learning"]
    assert learning == {
        "learned": False,
        "first_return": -5,
        "last_return": -5,
        "random_return": -5,
        "best_return": None,
    }


def test_random_play_of_a_script_that_is_stopped():
    Path("train.py").write_text("from tiny import train\ntrain(0, 10**9)")
    learning = checked("train.py --steps 3000")[1]["learning"]
    # A random walk from a wall takes n(n + 1) steps to get n cells away. Its deviation is about 25.
    assert learning["random_return"] == pytest.approx(-30, abs=4 * 25 / 600**0.5)


def test_the_time_counts_from_the_first_step_and_the_report_says_so():
    slow = "import time, tiny\ntime.sleep(1)\ntiny.Corridor.x = 0\ntiny.Corridor().step(0)\nwhile True: pass"
    Path("train.py").write_text(slow)
    status, found = checked("train.py --seconds 0.5 --steps 30000")
    assert (status, found["steps"]) == (3, 1)
    assert found["cut_short"] == "It was stopped after 0.5 s; --seconds allows more."


def test_a_table_that_never_changes_for_lack_of_exploring_is_not_blamed_on_its_formula(tmp_path):
    assert bugs(checked(written(tmp_path, PLAIN, *LAKE, ARGMAX, ("500", "60")))[1]) == ["first-index-ties"]
