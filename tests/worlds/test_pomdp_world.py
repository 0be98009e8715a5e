"""A POMDP wherever a world goes."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import rltui
from rltui.cli.main import main
from rltui.errors import RltuiError
from rltui.formats.gym_export import WorldEnv
from rltui.formats.saving import export_world
from rltui.worlds.opening import parse_world

BOXES = Path(__file__).parents[1] / "inputs" / "boxes.pomdp"


def solved(*words):
    result = CliRunner().invoke(main, ["solve", *map(str, words)])
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize(("world", "value"), [("tiger", 19.3714), (BOXES, 1.5992 / 0.24508)])
def test_solve_gives_both_bounds(world, value):
    found = json.loads(solved(world, "--json", "--seconds", 600))
    assert found["exact"] and found["algo"] == "exact"
    assert [found["start_value"], found["upper_bound"]] == pytest.approx([value, value], abs=5e-5)


def test_bounds_that_do_not_meet_are_not_called_exact():
    found = json.loads(solved("tiger", "--json", "--seconds", 0))
    assert found["start_value"] < 19.3714 < found["upper_bound"] and not found["exact"]
    text = solved("tiger", "--seconds", 0)
    assert "did not meet" in text and "exact" not in text and "best" not in text


def test_gamma_replaces_the_files_discount():
    # With no future, listening for -1 beats a door's (10 - 100) / 2.
    assert rltui.solve("tiger", gamma=0).start_value == pytest.approx(-1)


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("tiger", {"policy": "optimal"}, "solved over beliefs"),
        ("tiger", {"seconds": -1}, "seconds"),
        ("tiger", {"gamma": 1}, "discount below 1"),
        ("cliff", {"seconds": 1}, "is not one"),
    ],
)
def test_solve_refuses(world, options, message):
    with pytest.raises(RltuiError, match=message):
        rltui.solve(world, **options)


@pytest.mark.parametrize("name", ["peek", "[b]'''\\"])
def test_a_layout_reads_back_whatever_the_names(name):
    world = parse_world(BOXES.read_text().replace("peek", name), ".txt").with_rules({"gamma": 0.5})
    read = parse_world(world.to_toml())
    assert read == world and (read.action_names()[0], read.pomdp.gamma) == (name, 0.5)


def test_a_mistake_in_a_layouts_pomdp_is_located():
    with pytest.raises(RltuiError, match="line 2: in line 2 of pomdp, unknown keyword"):
        parse_world("gamma = 0.9\npomdp = '''\ndiscount: 0.9\nsates: 2\n'''")


def test_a_table_of_its_transitions_has_the_state_in_view_and_says_so(tmp_path):
    assert "observations were left out" in export_world(rltui.load("tiger"), tmp_path / "tiger.csv")[-1]
    assert rltui.solve(tmp_path / "tiger.csv", gamma=0.95).start_value == pytest.approx(200)


def test_gymnasium_gets_observations_and_not_states():
    env = WorldEnv("tiger")
    assert env.reset(seed=0)[0] == 2 and not hasattr(env, "P")
    # Listening never moves the tiger, so only a noisy observation can change.
    assert {env.step(0)[0] for _ in range(100)} == {0, 1}
