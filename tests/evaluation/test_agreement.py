"""The app, `train` and `compare` stop at the same steps and give the same verdicts."""

import math

import pytest
from pytest import approx

import rltui
from rltui.algorithms.catalogue import CATALOGUE
from rltui.errors import RltuiError
from tests.algorithms.running import grid
from tests.tui.driving import using

WORLD = grid("S..\n.H.\n..G", slip=0.1, max_steps=50)
COMPILED = [name for name, spec in CATALOGUE.items() if not (spec.interpreted or spec.continuing)]


async def stopped(user, *keys):
    await user.press(*keys)
    await user.until(lambda: not user.snapshot.running)
    await user.solved()
    return user.snapshot


@pytest.mark.parametrize("name", COMPILED)
async def test_one_verdict_and_one_stopping_step(name):
    trained = rltui.train(WORLD, name)
    unit = {"episodes": trained.episodes} if CATALOGUE[name].plans else {"steps": trained.steps}
    (compared,) = rltui.compare(WORLD, [name], runs=1, jobs=1, **unit).results
    (run,) = compared.runs
    assert (run["steps"], run["greedy_value"], run["rms_error"]) == (
        trained.steps,
        trained.greedy_value,
        trained.rms_error,
    )
    assert trained.optimal is (None if math.isnan(compared.optimal_share) else compared.optimal_share == 1)
    async with using(WORLD, name) as user:
        shown = await stopped(user, "g", "i")
        assert (shown.steps, shown.score.rms_error) == (trained.steps, trained.rms_error)
        assert tuple(shown.diagnoses) == trained.diagnoses
        if trained.optimal is None:
            await user.press("g", "o")
            await user.sees("cannot run until optimal")
            with pytest.raises(RltuiError, match="cannot run until optimal"):
                rltui.train(WORLD, name, until="optimal")
            return
        assert shown.greedy.value == trained.greedy_value
        first = rltui.train(WORLD, name, until="optimal", steps=100_000)
        if first.stopped == "until":
            assert first.optimal and (await stopped(user, "r", "g", "o")).steps == first.steps


def test_recording_does_not_move_the_stopping_step(tmp_path):
    runs = [rltui.train("cliff", until="optimal", transitions=path) for path in (None, tmp_path / "a.csv")]
    assert runs[0].steps == runs[1].steps and runs[0].greedy_value == -13


async def test_optimal_is_by_q_star_for_an_on_policy_method_too():
    async with using("cliff", "sarsa", alpha=0.5) as user:
        await user.press("g", "o")
        await user.until(lambda: user.snapshot.steps > 100_000 or not user.snapshot.running)
        assert user.snapshot.running or user.snapshot.greedy.value == -13


@pytest.mark.parametrize(("stack", "stop"), [(2, "steps"), (3, "until")])
def test_a_policy_with_a_memory_is_optimal_only_if_its_episodes_are(stack, stop):
    result = rltui.train("t-maze", observe="walls", stack=stack, until="optimal", steps=5000)
    assert result.stopped == stop and (result.greedy_value == approx(0.9**3)) == (stop == "until")


def test_there_is_no_rms_error_where_no_value_is_finite():
    world = grid("S.#G", gamma=1, max_steps=10)
    assert rltui.train(world, steps=50).rms_error is None
    assert math.isnan(
        rltui.compare(world, "q-learning", runs=2, steps=50, jobs=1).results[0].mean("rms_error")[0]
    )


def test_errors_of_an_abandoned_future_are_dropped():
    run = rltui.train("gridworld", steps=2000).run
    run.note_rms_error(300, 1.0)
    run.seek(0)
    run.drive(["right"])
    assert run.rms_errors == []


async def test_the_app_too_runs_until_a_cell_that_opens_later():
    async with using("shortcut-maze") as user:
        await user.press("g", "c")
        await user.type("3,8")
        await user.sees("Stopped on entering (3,8)")
        assert user.snapshot.steps == rltui.train("shortcut-maze", until="cell=3,8").steps
