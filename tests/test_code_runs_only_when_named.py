"""A user's code runs in one module, and only if the user named it."""

import ast
import sys
from pathlib import Path

import pytest

import rltui
import rltui.gym
from rltui.algorithms.user.loading import open_algorithm
from rltui.api.sources import open_run, open_source
from rltui.errors import RltuiError
from rltui.experiments.choices import read_choice
from rltui.experiments.spec import make_plan
from rltui.lessons.reading import read_lesson
from rltui.lessons.results import run_lesson
from rltui.worlds.opening import open_world, parse_world
from tests.tui.driving import using

PACKAGE = Path(rltui.__file__).parent
INPUTS = Path(__file__).parent / "inputs"
MARK = "open('ran', 'w').close()\n"
WORLD = MARK + "starts = [0]\nactions = ['go']\ndef outcomes(state, action):\n    yield 1, None, 7\n"
AGENT = MARK + (PACKAGE.parent / "examples" / "template.py").read_text()
ENVS = MARK + "import gymnasium\ngymnasium.register('Marked-v0', 'gymnasium.envs.toy_text:FrozenLakeEnv')\n"
GYM = "gym:marked_envs:Marked-v0"

RUNS_CODE = {"exec", "eval", "__import__", "import_module", "exec_module", "run_path", "run_module"}
ALLOWED = {
    "worlds/python_code.py": {"exec", "import_module"},
    # These import only modules of rltui.
    "__init__.py": {"import_module"},
    "cli/main.py": {"import_module"},
    "tui/commands/__init__.py": {"import_module"},
    # Gymnasium imports the module in MODULE:ID, so these give it only the ID.
    "formats/environments.py": {"gymnasium.make"},
    "check/known_worlds.py": {"gymnasium.make"},
}


def ways_to_run_code(path):
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Attribute(ast.Name("gymnasium" | "gym"), "make" | "make_vec"):
                yield "gymnasium.make"
            case ast.Name(name) | ast.Attribute(attr=name) | ast.alias(name) if name in RUNS_CODE:
                yield name


def test_no_other_module_runs_code():
    found = {}
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        in_the_scripts_process = name.startswith("check/recorder/")
        if not in_the_scripts_process and (ways := set(ways_to_run_code(path))):
            found[name] = ways
    assert found["worlds/python_code.py"] == {"exec", "import_module"}
    assert {name: ways for name, ways in found.items() if ways - ALLOWED.get(name, set())} == {}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder. Each of its Python files leaves the file `ran` if it is run."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    for name, text in {
        "world.py": WORLD,
        "world.txt": WORLD,
        "agent.py": AGENT,
        "marked_envs.py": ENVS,
    }.items():
        (tmp_path / name).write_text(text)
    yield tmp_path
    sys.modules.pop("marked_envs", None)


NOT_NAMED = {
    "world": lambda: open_world("world.py"),
    "forced format": lambda: open_world("world.txt", format="python"),
    "text": lambda: open_world(WORLD, format="python"),
    "parsed text": lambda: parse_world(WORLD, ".py"),
    "module": lambda: open_world(GYM),
    "keywords": lambda: open_world("gym:rltui.gym:rltui/World-v0,world=world.py"),
    "source": lambda: open_source("world.py", {}),
    "run of a world": lambda: open_run("world.py"),
    "run of an algorithm": lambda: open_run("cliff", "agent.py"),
    "algorithm": lambda: open_algorithm("agent.py"),
    "plan": lambda: make_plan(rltui.load("cliff"), [read_choice("agent.py")]),
    "layout's environment": lambda: rltui.load(
        'name = "x"\ngymnasium = "marked_envs:Marked-v0"\n', format="toml"
    ),
    "lesson": lambda: run_lesson(read_lesson(INPUTS / "lesson_runs_code.toml"), jobs=1),
}


@pytest.mark.parametrize("attempt", NOT_NAMED)
def test_code_that_the_user_did_not_name_is_refused(folder, attempt):
    before = set(folder.iterdir())
    with pytest.raises(RltuiError, match=r"runs only (when|if) you name it"):
        NOT_NAMED[attempt]()
    assert set(folder.iterdir()) == before


def test_a_layouts_algorithm_is_never_a_file(folder):
    with pytest.raises(RltuiError, match=r"agent\.py"):
        rltui.train('algo = "agent.py"\nmap = "S.G"\n', steps=1)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: rltui.load("world.py"),
        lambda: rltui.load("world.txt", format="python"),
        lambda: rltui.load(GYM),
        lambda: rltui.train("cliff", "agent.py", steps=1),
        lambda: rltui.compare("cliff", ["agent.py"], runs=1, steps=10, jobs=1),
    ],
)
def test_code_that_the_user_named_runs(folder, attempt):
    attempt()
    assert (folder / "ran").exists()


@pytest.mark.parametrize(("world", "algo"), [("cliff", "agent.py"), (GYM + ",is_slippery=False", None)])
def test_a_saved_run_does_not_run_its_code_again(folder, world, algo):
    rltui.train(world, algo, steps=5, save="a.run")
    (folder / "ran").unlink()
    sys.modules.pop("marked_envs", None)
    with pytest.raises(RltuiError, match="runs only if you name it"):
        rltui.train("a.run", steps=5)
    assert not (folder / "ran").exists()


def test_a_bundled_world_in_python_opens_for_anyone():
    assert open_world("baird").world.size == 7


@pytest.mark.parametrize("path", ["Lab 3: MDPs/world.py", "C:/labs/world.PY", "a:b.py"])
async def test_the_open_dialog_runs_a_file_only_once_it_is_chosen(folder, path):
    (folder / path).parent.mkdir(parents=True, exist_ok=True)
    (folder / path).write_text(WORLD)
    async with using(size=(120, 30)) as user:
        await user.press("o", *path)
        await user.sees("Opening it runs the file")
        assert not (folder / "ran").exists()
        await user.press("enter")
        await user.until((folder / "ran").exists)
