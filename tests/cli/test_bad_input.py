import os
import subprocess
import sys
from pathlib import Path

import pytest

import rltui
from rltui.cli.main import NAMES
from rltui.settings.algorithms import SETTINGS
from rltui.settings.rules import RULES


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sovle cliff", "did you mean solve"),
        ("solv", "did you mean solve"),
        ("play cliff", "no command"),
        ("cliff sarsa", "--algo"),
        ("compare cliff sarsa q-learning", "--algo"),
        ("train cliff --lr 0.1", "did you mean --alpha"),
        ("train cliff --discount 0.5", "did you mean --gamma"),
        ("train cliff --frobnicate", "`rltui train --help`"),
        ("train cliff --alpha 0,500", "alpha must be"),
        ("train cliff --figure ~no-such-user/a.png", "no folder"),
        ("check a.py --steps 0", "steps must be"),
        ("list alpah", "did you mean 'alpha'"),
        ("solve", "WORLD"),
        ("solve clif", "cliff"),
        ("solve missing.txt", "missing.txt"),
        ("solve .", "not a regular file"),
        ("solve cliff --gama 1", "--gamma"),
        ("solve cliff --gamma", "requires an argument"),
        ("solve cliff --gamma 1.01", "from 0 to 1"),
        ("solve cliff --tile hole", "SYMBOL=ROLE"),
        ("solve cliff --algo sarsa", "not a planner"),
        ("solve cliff --sweeps -1", "sweeps must be"),
        ("solve cliff --policy sideways", "policy must be"),
        ("solve cliff --policy missing.txt", "No such file"),
        ("solve cliff --policy up --horizon 3", "best policy"),
        ("solve cliff --figure a.jpg", ".png"),
        ("solve jumps --gamma 1 --algo value-iteration", "unbounded"),
        ("solve two-state --slip 0.1", "no rule"),
        ("train cliff --algo sarsaa", "did you mean sarsa"),
        ("train cliff --alpha 0", "above 0"),
        ("train cliff --alpha nan", "alpha must be"),
        ("train cliff --lambda 0.5", "no setting"),
        ("train cliff --episodes 1.5", "whole number"),
        ("train cliff --until soon", "optimal, cell="),
        ("train cliff --until cell=3,4", "no move ever ends"),
        ("train cliff --until reward=1 --until reward=2", "one condition"),
        ("train cliff --algo td0 --until optimal", "only evaluates"),
        ("train cliff --algo value-iteration --transitions t.csv", "no transitions"),
        ("train jumps --max-steps 1e12 --episodes 1", "--steps"),
        ("train cliff --steps 1e13 --save nowhere/a.run", "no folder"),
        ("train cliff --steps 1e13 --save .", "not a writable file"),
        ("train cliff --steps 1e13 --save corridor.toml", "is not a saved run"),
        ("train cliff --steps 1e13 --save a --curves ./a", "another output"),
        ("train cliff --steps 1e13 --figure a.gif", ".png"),
        ("train corridor.toml --save corridor.toml", "an input"),
        ("train corridor.toml --curves ./corridor.toml", "an input"),
        ("trace cliff --actions up,jump", "not 'jump'"),
        ("trace cliff --actions ''", "empty"),
        ("trace cliff --actions up --steps 2", "either"),
        ("trace cliff --steps 1e9", "1,000,000"),
        ("list nothing", "no algorithm"),
        ("generate cave", "maze"),
        ("generate maze --size big", "ROWSxCOLUMNS"),
        ("generate maze --size 99999", "limit"),
        ("export corridor.toml corridor.toml --gamma 0", "an input"),
        ("export cliff a.xls", ".npz"),
    ],
)
def test_one_line_and_no_damage(shell, line, cause):
    before = Path("corridor.toml").read_text()
    assert cause in shell.refusal(line)
    assert ([path.name for path in Path().iterdir()], Path("corridor.toml").read_text()) == (
        ["corridor.toml"],
        before,
    )


def test_help(shell):
    assert shell.text("--version") == f"rltui {rltui.__version__}\n"
    text = shell.text("--help")
    assert "[WORLD]" in text
    assert len(text.splitlines()) <= 2 * 24 and max(map(len, text.splitlines())) <= 80
    assert all(
        f"\n  {name} " in text and shell.text(f"{name} -h").startswith(f"Usage: rltui {name}")
        for name in NAMES
    )
    text = shell.text("help train")
    assert all(f"--{setting.label} " in text for setting in (SETTINGS | RULES).values())


def test_a_count_can_be_typed_as_it_is_printed(shell):
    assert shell.json("train corridor.toml --steps 1,200")["steps"] == 1200


@pytest.mark.parametrize("command", ["solve", "show", "export"])
def test_what_a_world_prints_stays_out_of_the_json(shell, command):
    Path("loud.py").write_text(
        "print('hello')\nstarts = [0]\nactions = ['go']\ndef outcomes(s, a):\n    yield 1, None, 1\n"
    )
    assert shell.json(f"{command} loud.py")["world"] == "loud"


def python(*arguments, **more):
    environment = os.environ | {"PYTHONPATH": str(Path(rltui.__file__).parents[1])} | more.pop("env", {})
    return subprocess.run([sys.executable, *arguments], stderr=subprocess.PIPE, env=environment, **more)


@pytest.mark.parametrize(
    ("line", "heavy"),
    [("--help", {"numpy", "rich", "textual"}), ("show cliff", {"numba", "rltui.run.engine"})],
)
def test_a_quick_command_imports_nothing_heavy(line, heavy):
    imports = python("-X", "importtime", "-m", "rltui", *line.split(), stdout=subprocess.PIPE).stderr.decode()
    loaded = {line.split("|")[-1].strip() for line in imports.splitlines()}
    assert "click" in loaded
    assert not loaded & heavy


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    result = python("-m", "rltui", "show", "cliff", stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


def test_an_ascii_terminal():
    result = python("-m", "rltui", "list", "sarsa", stdout=subprocess.PIPE, env={"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, result.stderr, b"Sarsa" in result.stdout) == (0, b"", True)


@pytest.mark.parametrize(
    "line", ["gym:FrozenLake-v1 --tile H=wall", "gym:Taxi-v4 --format map", "two-state --tile H=wall"]
)
def test_a_way_of_reading_that_cannot_apply_is_not_ignored(shell, line):
    assert "takes no" in shell.refusal(f"solve {line}")
