import pytest

from rltui.exact.evaluation import start_value
from rltui.runs.diagnoses import diagnose, divergence_advice
from rltui.runs.run import Diverged
from rltui.worlds.bundled import bundled_names
from tests.algorithms.running import LEARNERS, change, grid, make_run, settled


def problems(run, steps=0):
    run.advance(steps)
    return " ".join(found.problem for found in diagnose(run.engine, run.engine.estimate()))


@pytest.mark.parametrize("rows", ["S.#G", "S.HG", "S#.G"])
def test_an_unreachable_goal_is_told_at_once(rows):
    assert problems(make_run(grid(rows), "q-learning")) == "The goal cannot be reached from the start."


def test_every_episode_cut_short():
    assert "cut short" in problems(make_run(grid("S....G", max_steps=3), "q-learning"), 30)
    assert "cut short" in problems(make_run(grid("SG", max_steps=3), "td0", policy="left"), 30)


def test_no_reward_seen_until_one_is():
    run = make_run(grid("HS....G", step_reward=0), "q-learning", epsilon=0)
    run.engine.method.table.q[1] = [-20, -20, 0, -20]
    assert problems(run, 100) == ""
    assert problems(run, 10_000) == "No positive reward has been seen yet."
    run.drive(["right"] * 5)
    assert "reward" not in problems(run)


def test_a_greedy_loop_is_told_only_once_it_has_had_time():
    run = make_run(grid("S.G"), "q-learning")
    run.advance(100)
    run.engine.method.table.q[1, 0] = 50
    assert problems(run) == ""
    run.advance(10_000)
    run.engine.method.table.q[1, 0] = 50
    assert problems(run) == "The greedy policy loops at (0,1)."
    assert problems(run, 10_000) == ""
    run.engine.method.table.q[1, 0] = 50
    assert [bool(problems(run)) for _ in range(3)] == [False, False, True]
    change(run, run.engine.world.with_rules({"step_reward": 5}))
    assert problems(run) == ""


def test_a_planner_that_gave_up():
    assert "do not converge" in problems(settled(grid("SG", gamma=1, step_reward=1), "value-iteration"))


def test_divergence_has_advice():
    run = make_run(grid("S" + "." * 30 + "G", gamma=1), "td-lambda", alpha=1, lambda_=1)
    with pytest.raises(Diverged):
        run.advance(10**6)
    assert "replacing" in divergence_advice(run.engine)


def test_the_advice_gets_reinforce_out_of_its_loop():
    run = make_run("windy", "reinforce")
    run.advance(200_000)
    assert "step-size adam and alpha 0.01" in diagnose(run.engine, run.engine.estimate())[0].advice
    run = make_run("windy", "reinforce", step_size="adam", alpha=0.01)
    run.advance(1_000_000)
    assert start_value(run.engine.mdp, 1, run.engine.estimate().policy) >= -20  # The best is -15.


@pytest.mark.parametrize(
    ("world", "name"),
    [(world, "q-learning") for world in bundled_names()] + [("gridworld", name) for name in LEARNERS],
)
def test_healthy_runs_raise_no_alarm(world, name):
    run = make_run(world, name)
    for steps in (0, 1, 100, 1000, *[5000] * 10, 100_000, 300_000):
        assert problems(run, steps) == ""
