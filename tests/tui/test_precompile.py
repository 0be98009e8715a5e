"""Compiling ahead of time, with only a few of the tasks: all of them take minutes."""

import os
import subprocess
import sys

import pytest

import rltui
from rltui.algorithms.catalogue import CATALOGUE
from rltui.precompile import record, tasks
from rltui.precompile.workers import run_tasks
from rltui.tui.session.precompile import precompile
from rltui.worlds.opening import bundled_names

FEW = ["q-learning on gridworld", "policy-iteration on cart-pole"]  # The second does not apply.


@pytest.fixture
def few_tasks(tmp_path, monkeypatch):
    """The notes go to a folder of their own, and the compiled code where it always does."""
    monkeypatch.setattr(tasks, "all_tasks", lambda *_: FEW)
    monkeypatch.setattr(record, "readable_folders", lambda: [tmp_path])
    monkeypatch.setattr("rltui.jit.folders.writable_folder", lambda: tmp_path)
    monkeypatch.setattr("rltui.tui.session.precompile.writable_folder", lambda: tmp_path)


def test_the_app_compiles_once_and_imports_nothing_from_the_users_folder(few_tasks, tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    precompile("MdpEnv", "cliff")
    assert record.done_tasks() == set(FEW)
    monkeypatch.setattr("rltui.precompile.workers.run_tasks", lambda left, *_, **__: map(pytest.fail, left))
    precompile("MdpEnv", "random-walk")


def test_the_command_goes_on_from_what_is_done(few_tasks, tmp_path, shell):
    record.note_done(FEW[0], tmp_path)
    assert str(tmp_path) in shell("compile").stdout
    assert record.done_tasks() == set(FEW)
    assert "already" in shell("compile").stdout


def test_a_failed_task_is_reported_and_the_others_are_done(monkeypatch):
    monkeypatch.setattr("rltui.precompile.workers.TASKS_A_WORKER", 2)
    outcomes = list(run_tasks(["no such task", FEW[1], "solvers"], jobs=1))
    assert [bool(outcome.error) for outcome in outcomes] == [True, False, False]


@pytest.mark.parametrize("program", ["/no/such/python", "true"])
def test_every_task_is_reported_if_workers_cannot_start_or_die(monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert [outcome.task for outcome in run_tasks(FEW, jobs=1) if outcome.error] == FEW


def test_a_worker_ends_when_its_parent_does():
    command = [sys.executable, "-m", "rltui.precompile.workers", "", "normal"]
    done = subprocess.run(command, input="dqn on acrobot\n", capture_output=True, text=True, env=os.environ)
    assert (done.returncode, done.stdout) == (0, "")


def test_every_class_of_bundled_environment_has_every_algorithm_with_the_open_one_first():
    classes = {type(rltui.load(name).env(0)).__name__ for name in bundled_names()}
    assert classes == tasks.TYPICAL.keys()
    for env_class, world in (tasks.TYPICAL | tasks.GYMNASIUM).items():
        assert type(rltui.load(world).env(0)).__name__ == env_class
        wanted = {f"{name} on {world}" for name, spec in CATALOGUE.items() if not spec.interpreted}
        assert wanted < set(list(tasks.all_tasks(env_class))[: len(wanted) + 2])
