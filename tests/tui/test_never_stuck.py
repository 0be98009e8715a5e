"""`q` and a signal end the app whatever it is doing, and all that there is gets saved."""

import os
import signal
import sys
import time

import pytest

import rltui
from rltui.api.sources import open_run
from rltui.run.storage.container import read_header
from rltui.tui.document import Document
from rltui.tui.recovery import Recovery, Work
from rltui.worlds.table import TableWorld
from tests.cli.hanging import AGENT, GYM_ID, write_hanging_code
from tests.tui.driving import using
from tests.tui.terminal import Terminal


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(tmp_path), *sys.path]))
    write_hanging_code(tmp_path)
    return tmp_path


def wait_for(terminal, path):
    deadline = time.monotonic() + 180
    while not path.exists():
        assert terminal.read() and time.monotonic() < deadline, terminal.text


@pytest.mark.parametrize(
    ("words", "ending"),
    [([GYM_ID], "q"), ([GYM_ID], signal.SIGTERM), (["gridworld", "--algo", AGENT], "\x03")],
)
def test_a_hang_in_a_users_code_loses_no_step(folder, own_home, words, ending):
    with Terminal(*words, "--speed", "max") as terminal:
        terminal.sees("paused")
        terminal.press("s", then="step 1")
        terminal.press(" ")
        wait_for(terminal, folder / "hung")
        if ending is signal.SIGTERM:
            terminal.child.kill(ending)
        else:
            terminal.child.send(ending)
        assert terminal.ends() == (128 + ending if ending is signal.SIGTERM else 0)
    (kept,) = (own_home / "state/rltui/recovery").glob("*.run")
    steps = read_header(kept).steps
    finished = int((folder / "hung").read_text())
    assert steps >= 1 and finished in (steps, -1)  # It is -1 if the hang came while scoring.
    own_code = ["--env", GYM_ID] if words == [GYM_ID] else words[1:]
    with Terminal("--resume", *own_code) as terminal:
        terminal.sees(f"step {steps} ")


@pytest.mark.parametrize("keys", ["ohang.py\r", "|hang.py\r"])
def test_q_ends_the_app_while_a_file_never_finishes_loading(folder, keys):
    world = "starts = [0]\ndef actions(state): ...\ndef outcomes(state, action): ...\n"
    hang = "import pathlib, time\npathlib.Path('hung').touch()\ntime.sleep(1000)\n"
    (folder / "hang.py").write_text(world + hang)
    with Terminal() as terminal:
        terminal.sees("paused")
        terminal.press(keys, then="esc cancels")
        wait_for(terminal, folder / "hung")
        terminal.press("q")
        assert terminal.ends() == 0


def test_both_runs_side_by_side_come_back():
    with Terminal("cliff", "--algo", "sarsa", "--algo", "expected-sarsa:alpha=0.25") as terminal:
        terminal.sees("Sarsa and Expected Sarsa")
        terminal.press("sss", then="step 3")
        terminal.child.kill(signal.SIGHUP)
        terminal.ends()
    with Terminal("--resume") as terminal:
        terminal.sees("Sarsa and Expected Sarsa")
        terminal.sees("step 3")
        terminal.sees("0.25")


def test_a_second_run_that_needs_its_code_is_not_lost(folder):
    left, opened = open_run("gridworld")
    right = open_run("gridworld", AGENT, named_by_user=True)[0]
    left.advance(5)
    right.advance(5)
    Recovery().keep_as_last(Work.of(Document(opened), left, right))
    (path,) = Recovery().orphans()
    back = Recovery().take(path)
    assert back.beside is None and f"--algo {AGENT}" in back.greeting
    back = Recovery().take(path, [left.engine.algorithm_spec, right.engine.algorithm_spec])
    assert back.beside.engine.estimate().q.sum() == 5  # It adds 1 on each step.


def test_a_large_table_is_not_written_as_text(monkeypatch):
    run, opened = open_run("car-rental")
    run.advance(1)
    monkeypatch.delattr(TableWorld, "entries")
    Recovery().keep_as_last(Work.of(Document(opened), run))
    back = Recovery().take(*Recovery().orphans())
    assert back.document.opened.world == opened.world and back.run.engine.steps == 1


@pytest.mark.parametrize(
    ("algo", "options", "shown"),
    [
        ("q-learning", {"epsilon": 1, "schedule": "linear", "decay_to": 0, "decay_steps": 8}, "1 → 0.75"),
        ("sarsa", {"step_size": "linear", "alpha_to": 0.5, "alpha_steps": 4}, "0.1 → 0.3"),
        ("dqn", {"alpha": 0.01, "alpha_keep": 0.5, "alpha_steps": 2}, "0.01 → 0.005"),
    ],
)
async def test_the_form_shows_what_a_setting_has_decayed_to(algo, options, shown):
    async with using("gridworld", algo, **options) as user:
        assert shown not in user.text
        await user.press("s", "s")
        assert shown in user.text


async def test_an_export_names_the_run_that_it_would_replace(folder):
    rltui.train("cliff", "sarsa", steps=7, save="a.run")
    async with using(size=(160, 48)) as user:
        await user.press("s", "w", "r")
        await user.type("a.run")
        assert "holds a run of sarsa in cliff" in " ".join(user.text.lower().split())
        await user.press("escape")
    assert read_header(folder / "a.run").steps == 7
