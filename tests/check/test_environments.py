"""Each fault of an environment is named, in two styles, and a correct environment passes."""

import json
import re
import runpy
import shutil
import textwrap
from pathlib import Path

import gymnasium
import pytest

from rltui.check.checking import check_script
from rltui.check.codes import page_of
from rltui.check.environment.alone import report_on
from rltui.check.environment.play import contrasted
from rltui.check.process import Script
from rltui.check.remote_env import RemoteEnv
from tests.check.environments import GRID, RIVER
from tests.experiments.commands import rltui

ENVS = Path(__file__).parents[1] / "inputs" / "envs"
ON_THE_RIVER = {
    "aliased-observation": [("np.array(self.boat), pay", "self.boat, pay")],
    "outside-space": [("Box(-2, 2", "Box(-1, 1")],
    "not-finite": [("1 - abs(float(self.boat[0]))", "float(np.sqrt(0.9 - abs(self.boat[0])))")],
    "reset-incomplete": [("self.boat[:] = self.np_random.uniform(-0.2, 0.2), 0", "pass")],
    "ignores-seed": [("self.np_random.uniform", "random.uniform")],
    "never-ends": [("aground, self.left <= 0", "False, False"), ("Box(-2, 2", "Box(-np.inf, np.inf")],
    "time-limit-terminates": [("aground, self.left <= 0", "aground or self.left <= 0, False")],
    "actions-ignored": [("(action - 1)", "self.np_random.normal()")],
    "no-reward": [("1 - abs(float(self.boat[0]))", "0")],
    "hidden-state": [("np.array(self.boat)", "self.boat[:1].copy()"), ("(2,))", "(1,))")],
    "reward-loop": [("1 - abs(float(self.boat[0]))", "3.0 if aground else 1.0")],
    "ending-pays": [("1 - abs(float(self.boat[0]))", "-2.0 if aground else -1.0")],
}
# Beside the example of each code's page.
ON_THE_GRID = {
    "no-reward": [("reward -= 100 * in_pit", "pass")],
    "not-finite": [("reward -= 100 * in_pit", "reward /= np.float64(not in_pit)")],
    "ending-pays": [("10.0 if at_goal", "1.0 if at_goal")],
    "time-limit-terminates": [("in_pit = tuple(self.cell) == (1, 0)", "in_pit = False")],
}


def edited(text, edits):
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new)
    return text


def checked(folder, text):
    path = folder / "world.py"
    path.write_text(text)
    return report_on(RemoteEnv.of(runpy.run_path(str(path))["World"]()), str(path), seconds=600)


def bugs(report):
    return [finding.code for finding in report.findings if finding.severity == "bug"]


@pytest.mark.parametrize("text", [GRID, RIVER], ids=["grid", "river"])
def test_a_correct_environment_passes(tmp_path, text):
    report = checked(tmp_path, text)
    assert (report.verdict, report.findings) == ("pass", [])
    assert report.learning.learned


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("code", ON_THE_RIVER)
def test_a_fault_on_the_grid_as_its_page_has_it(tmp_path, code):
    text = edited(GRID, ON_THE_GRID.get(code, []))
    if code != "not-finite":  # Its page is about a table.
        wrong, right = re.findall(r"(?s)```python\n(.*?)\n```", page_of(code))
        indent = next(" " * n for n in (8, 4) if f"\n{textwrap.indent(right, ' ' * n)}\n" in text)
        text = text.replace(*(textwrap.indent(example, indent) for example in (right, wrong)))
    assert bugs(checked(tmp_path, text)) == [code]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("code", ON_THE_RIVER)
def test_a_fault_on_the_river(tmp_path, code):
    assert bugs(checked(tmp_path, edited(RIVER, ON_THE_RIVER[code]))) == [code]


@pytest.mark.parametrize("name", ["Blackjack-v1", "FrozenLake-v1", "CliffWalking-v1", "MountainCar-v0"])
def test_gymnasiums_own_environments_have_no_bug(name):
    assert bugs(report_on(RemoteEnv.of(gymnasium.make(name)), name, seconds=600)) == []


def test_a_file_that_takes_no_step_is_checked_as_an_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    logs = ("self.at = 0", 'self.at = 0; open("log.txt", "w").write("lost")')
    Path("own_env.py").write_text(edited((ENVS / "own_env.py").read_text(), [logs]))
    Path("log.txt").write_text("mine")
    done = rltui("check own_env.py --json")
    found = json.loads(done.stdout)
    assert (done.exit_code, found["verdict"]) == (0, "pass")
    assert "reaches an ending after 4 steps, at the observation 4" in found["outcome"]
    assert Path("log.txt").read_text() == "mine"


def test_a_class_is_named_and_its_finding_has_the_line(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ENVS, tmp_path / "envs"))
    done = rltui("check small_envs.py:ForgetsClock --json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.exit_code, finding["code"]) == (1, "reset-incomplete")
    assert "self.left was 20" in finding["message"]
    assert "def reset" in Path("small_envs.py").read_text().splitlines()[finding["line"] - 1]
    assert "did you mean" in rltui("check small_envs.py:ForgetClock").stderr


def test_an_environment_that_raises_is_a_crash_with_its_line(tmp_path):
    (tmp_path / "world.py").write_text(edited(GRID, [("MOVES[action]", "MOVES[action + 1]")]))
    done = rltui(f"check {tmp_path / 'world.py'}:World")
    assert done.exit_code == 2
    assert "MOVES[action + 1]" in done.stdout and "IndexError" in done.stdout


def test_the_same_checks_run_inside_a_script(tmp_path):
    play = """
env = World()
for episode in range(30):
    env.reset()
    while not any(env.step(env.action_space.sample())[2:4]):
        pass
"""
    (tmp_path / "train.py").write_text(edited(GRID, [("        self.steps = 0\n", "")]) + play)
    assert bugs(check_script(Script(tmp_path / "train.py"))) == ["reset-incomplete"]


@pytest.mark.parametrize("code", ["aliased-observation", "outside-space", "not-finite"])
def test_training_names_a_fault_with_its_line(tmp_path, code):
    (tmp_path / "world.py").write_text(edited(RIVER, ON_THE_RIVER[code]))
    done = rltui(f"train {tmp_path / 'world.py'} --steps 100 --json")
    assert re.search(rf"world.py:\d+: {code}: .*step \d+", done.stdout + done.stderr)


def test_an_environment_that_prints_at_every_step_passes(tmp_path):
    prints = ("self.steps += 1", "self.steps += 1; print('moving', action, '.' * 200)")
    (tmp_path / "world.py").write_text(edited(GRID, [prints]))
    found = json.loads(rltui(f"check {tmp_path / 'world.py'}:World --json").stdout)
    assert not found["crash"] and found["steps"]


def test_a_long_time_limit_is_a_limit(tmp_path):
    edits = [("at_goal or in_pit", "False"), (">= 30", ">= 10_000")]
    assert "never-ends" not in [each.code for each in checked(tmp_path, edited(GRID, edits)).findings]


@pytest.mark.parametrize("pair", [([0] * 99 + [1], [0] * 99 + [2]), ([0.123451], [0.123452]), (1, 2)])
def test_evidence_shows_where_two_values_differ(pair):
    first, second = contrasted(*pair)
    assert first.rstrip("]").endswith("1") and second.rstrip("]").endswith("2")
