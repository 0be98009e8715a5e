"""A Gymnasium environment in a file goes wherever a world does."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import rltui
from rltui.errors import RltuiError
from rltui.formats.environments import environment_classes, make_environment
from rltui.worlds.opening import open_world, parse_world

ENVS = Path(__file__).parents[1] / "inputs" / "envs"
HALLWAY = (ENVS / "own_env.py").read_text()
OLD = """
import gym
from gym.spaces import Discrete

class Old(gym.Env):
    observation_space = Discrete(3)
    action_space = Discrete(2)

    def reset(self):
        self.at = 0
        return 0

    def step(self, action):
        self.at += action
        return self.at, -1, self.at == 2, {}
"""


@pytest.fixture
def write(shell, tmp_path):
    def write(text, name="mine.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        return name

    return write


@pytest.mark.parametrize("name", ["Hallway", "Board", "Wide", "Masked", "OldReset", "TableOutside"])
def test_each_hallway_is_worth_four_moves(name):
    solved = rltui.solve(f"{ENVS / 'small_envs.py'}:{name}")
    assert solved.start_value == approx(0.99**3) and not solved.world.estimated


def test_a_module_is_found_in_the_current_folder(shell, write):
    write(HALLWAY + "gym.register('NearHallway-v0', Hallway)", "near_hallway.py")
    assert shell.json("solve gym:near_hallway:NearHallway-v0")["start_value"] == approx(0.99**3)


def test_classes_are_listed_without_running_the_file(write):
    others = "class Agent:\n def reset(s): ...\n def step(s): ...\nclass Longer(Hallway): ...\n"
    wrapper = "class Shaped(gym.Wrapper):\n def __init__(self, env): ...\n"
    assert environment_classes(write(f"raise SystemExit\n{HALLWAY}{others}{wrapper}")) == [
        "Hallway",
        "Longer",
    ]


def test_keywords_and_what_the_file_registers_reach_the_environment():
    env = make_environment(f"{ENVS / 'badenv.py'},at=7,mode=raise")
    assert (env.unwrapped.at, env.unwrapped.mode, env.spec.max_episode_steps) == (7, "raise", 50)


@pytest.mark.parametrize("entry", ["Hallway", "'limited:Hallway'", "f'{__name__}:Hallway'"])
@pytest.mark.parametrize("name", ["", ":Mine-v0"])
def test_each_way_of_registering_gives_its_time_limit(write, entry, name):
    source = write(f"{HALLWAY}gym.register('Mine-v0', {entry}, max_episode_steps=9)", "limited.py") + name
    assert rltui.load(source).step_limit == 9


@pytest.mark.parametrize(
    "script",
    ["env = Hallway()\n1 / 0", "def main():\n Hallway()\n 1 / 0\nmain()", "if __name__ == '__main__': 1 / 0"],
)
def test_a_training_script_below_the_class_is_not_run(write, script):
    assert rltui.solve(write(HALLWAY + script)).start_value == approx(0.99**3)


def test_a_file_in_a_package_imports_its_neighbours(write):
    write("", "corridors/__init__.py")
    write(HALLWAY, "corridors/base.py")
    name = write("from .base import Hallway\nclass Mine(Hallway): ...", "corridors/mine.py")
    assert rltui.solve(f"{name}:Mine").start_value == approx(0.99**3)


@pytest.mark.parametrize("text", [OLD, OLD.replace("def ", "def _")])
def test_the_old_api_runs_and_is_named(write, text):
    solved = rltui.solve(write(text))
    assert solved.start_value == approx(-1.99) and "old gym API" in " ".join(solved.notes)
    assert "gym" not in sys.modules


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        (HALLWAY + "class Other(gym.Env): ...", "", "it defines Hallway, Other; name one"),
        (HALLWAY, ":Halway", "did you mean 'Hallway'"),
        (HALLWAY, ",size=3", "line 8: Hallway could not be made"),
        (HALLWAY, ",3", "write keywords after"),
        ("import nowhere_to_be_found\n" + HALLWAY, "", "line 1: ModuleNotFoundError"),
        (HALLWAY + "def", "", "SyntaxError"),
        (HALLWAY.replace("False, {}", "{}"), "", "old gym API"),
        (HALLWAY.replace("self.at, {}", "self.at"), "", "old gym API"),
    ],
)
def test_a_mistake_is_named(shell, write, text, suffix, message):
    assert message in shell.refusal(f"train {write(text)}{suffix}")


def test_the_file_runs_only_when_the_user_names_it(write):
    name = write(f"open('ran', 'w').close()\n{HALLWAY}")
    for source in (name, f"{name}:Hallway", f"gym:{name}"):
        with pytest.raises(RltuiError, match="only when you name it"):
            open_world(source)
    with pytest.raises(RltuiError, match="only if you name it"):
        parse_world(f"gymnasium = '{name}:Hallway'")
    assert not Path("ran").exists()


@pytest.mark.parametrize("options", ["", "--stack 2"])
def test_a_saved_run_goes_on_once_its_file_is_named_again(shell, write, options):
    name = write(HALLWAY)
    shell.json(f"train {name} {options} --steps 150 --save a.run")
    assert "add --env mine.py:Hallway" in shell.refusal("train a.run --steps 50")
    resumed = shell.json(f"train a.run --env {name} --steps 50")
    assert resumed["q"] == shell.json(f"train {name} {options} --steps 200")["q"]


def test_an_output_never_replaces_the_file(shell, write):
    assert "also an input" in shell.refusal(f"train {write(HALLWAY)}:Hallway --save mine.py --force")


def test_it_can_be_sent_to_another_process_and_compared():
    source = f"{ENVS / 'small_envs.py'}:Masked"
    world = rltui.load(source)
    assert pickle.loads(pickle.dumps(world)) == world
    (result,) = rltui.compare(source, "q-learning", runs=2, episodes=100, jobs=1).results
    assert result.median("greedy_value") == approx(0.99**3)


def test_stacking_gives_the_latest_observations_in_order():
    engine = rltui.train(ENVS / "thermostat.py", stack=3, steps=5).run.engine
    env = make_environment(str(ENVS / "thermostat.py"))
    env.reset(seed=int(engine.env.episode.seed))
    seen = [env.step(action)[0] for action in engine.recent.latest(5)["action"].tolist()]
    assert np.array_equal(engine.state_key(engine.agent.env_state), np.ravel(seen[-3:]))
