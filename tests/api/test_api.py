import shlex

import pytest
from pytest import approx

import rltui
from rltui.api.sources import open_run
from rltui.worlds.grid.editing import paint
from rltui.worlds.opening import open_world


def test_every_public_name_loads():
    assert all(getattr(rltui, name) for name in rltui.__all__)
    assert not hasattr(rltui, "sovle")


def test_solving_a_loaded_world():
    result = rltui.solve(rltui.load("cliff", step_reward=-2))
    # Twelve moves at -2, and -1 for entering the goal.
    assert (result.start_value, result.values[3][0], result.policy[3][0]) == (
        approx(-25),
        approx(-25),
        ["up"],
    )
    assert result.estimate.q.shape == (49, 4)
    assert result.to_dict()["q"] == result.q
    assert "start_value=-25" in repr(result)


def test_a_result_stays_as_it_was_when_its_run_goes_on():
    first = rltui.train("gridworld", "sarsa", steps=300, seed=1)
    later = rltui.train(first.run, steps=700)
    assert (later.steps, later.q) == (1000, rltui.train("gridworld", "sarsa", steps=1000, seed=1).q)
    assert first.q == rltui.train("gridworld", "sarsa", steps=300, seed=1).q


def test_progress_can_stop_a_run():
    shares = []
    result = rltui.train("gridworld", steps=10**12, progress=lambda run, share: shares.append(share) or True)
    assert (result.stopped, shares) == ("interrupted", [approx(result.steps / 10**12)])


def test_lambda_is_spelt_with_an_underscore():
    result = rltui.train("random-walk", "td-lambda", lambda_=0.5, steps=0)
    assert (result.settings["lambda"], result.q) == (0.5, None)


@pytest.mark.parametrize(
    "call",
    [
        lambda: rltui.load("cliff", alpha=0.5),
        lambda: rltui.train("cliff", alhpa=0.5),
        lambda: rltui.train("cliff", episodes=-1),
        lambda: rltui.solve("cliff", alpha=0.5),
    ],
)
def test_mistakes_raise_one_kind_of_error(call):
    with pytest.raises(rltui.RltuiError):
        call()


def line_for(run):
    return run.command(open_world("gridworld"))


@pytest.mark.parametrize(
    ("algo", "options", "flags"),
    [
        ("sarsa", {"gusts": True, "step_reward": -2}, "--step-reward -2 --gusts --algo sarsa"),
        ("sarsa", {"step_reward": -2, "bump_reward": -1}, "--step-reward -2 --bump-reward -1 --algo sarsa"),
        ("dqn", {"hidden": (8, 8), "replay": False}, "--algo dqn --hidden 8,8 --no-replay"),
        ("mc-control", {"alpha": 0.2}, "--algo mc-control --alpha 0.2"),
        ("mc-control", {"alpha": 0.1}, "--algo mc-control --step-size constant"),
    ],
)
def test_the_command_line_has_what_was_changed(algo, options, flags):
    line, caveat = line_for(open_run("gridworld", algo, **options)[0])
    assert (shlex.split(line), caveat) == (f"rltui train gridworld {flags} --steps 0".split(), "")


def test_the_command_line_admits_what_it_cannot_repeat():
    assert "write the layout" in line_for(open_run(paint(rltui.load("gridworld"), [(0, 1)], "#"))[0])[1]
    assert "by hand at step 0" in line_for(rltui.trace("gridworld", actions=["down"]).run)[1]


def test_export_takes_a_world_as_the_other_functions_do(tmp_path):
    rltui.export("cliff", tmp_path / "cliff.toml", step_reward=-2)
    assert rltui.solve(tmp_path / "cliff.toml").start_value == 12 * -2 - 1
