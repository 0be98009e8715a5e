"""The measures that are recorded on request, against the same runs taken one step at a time."""

import math

import numpy as np
import pytest
from scipy import stats

from rltui.api.comparing import compare, prepare_plan
from rltui.api.training import train
from rltui.errors import RltuiError
from rltui.evaluation.reference import reference_of
from rltui.experiments.engines import Engines
from rltui.experiments.scoring import state_distribution
from rltui.run.run import Run
from rltui.run.stop import StopCondition
from rltui.worlds.opening import open_world, parse_world
from tests.experiments.commands import as_json, rltui


def measured(world, algo, measure, **options):
    (result,) = compare(world, algo, measure=measure, jobs=1, **options).results
    return result, [Run(result.variant.seeded(number)) for number in range(len(result.runs))]


def steps_of(run, stop):
    while True:
        reason = run.advance(1, stop)
        yield run.engine.last_step
        if reason:
            return


def test_best_actions_are_those_of_each_runs_own_arms():
    result, runs = measured("testbed", "q-learning", "best-action", runs=6, episodes=1500)
    best = [run.engine.mdp.reward.argmax() for run in runs]
    pulls = np.array([[step.action for step in steps_of(run, StopCondition(episodes=1500))] for run in runs])
    assert len(set(best)) > 1
    assert result.curves["best-action"].mean == pytest.approx((best == pulls.T).mean(1))
    assert result.runs["best_action"] == pytest.approx((best == pulls.T).mean(0))


def test_mistakes_in_episodes_longer_than_the_ring_of_steps():
    corridor = parse_world(f"gamma = 1\nmoves = 'left-right'\nmap = 'S{'.' * 60}G'")
    result, (run,) = measured(corridor, "q-learning", "mistakes", runs=1, episodes=3, epsilon=1)
    lefts = np.zeros(3)
    for step in steps_of(run, StopCondition(episodes=3)):
        lefts[run.engine.episodes - step.terminated] += corridor.action_names()[step.action] == "left"
    assert run.engine.curve().lengths.max() > 1024
    assert result.curves["mistakes"].mean.tolist() == lefts.tolist()


def test_errors_of_prediction():
    exact = np.arange(1, 6) / 6
    visits = np.array([1, 2, 3, 2, 1]) / 9  # Of a walk from the middle of five states.
    _, runs = measured("random-walk", "td0", "error", runs=4, episodes=8)
    values = np.zeros((4, 9, 5))
    for run, rows in zip(runs, values, strict=True):
        for episodes in range(1, 9):
            run.advance(stop=StopCondition(episodes=episodes))
            rows[episodes] = run.engine.estimate().values[1:6]
    squares = (values - exact) ** 2
    padded = np.pad(values, [(0, 0), (0, 0), (1, 1)], constant_values=[(0, 0), (0, 0), (0, 1)])
    backed_up = (padded[..., :-2] + padded[..., 2:]) / 2
    expected = {
        "value-error": np.sqrt(squares @ visits),
        "start-value": values[..., 2],
        "start-error": squares[..., 2],
        "bellman-error": np.sqrt(((backed_up - values) ** 2).mean(2)),
    }
    for name, curves in expected.items():
        result, _ = measured("random-walk", "td0", name, runs=4, episodes=8)
        assert result.curves[name].mean == pytest.approx(curves.mean(0))
    result, _ = measured("random-walk", "td0", "mean-error", runs=4, episodes=8)
    assert result.runs["error_over_run"] == pytest.approx(np.sqrt(squares.mean(2))[:, 1:].mean(1))


def test_the_distribution_of_a_world_that_never_ends():
    rows = "[['a', 'go', 'a', 0.75, 0], ['a', 'go', 'b', 0.25, 0], ['b', 'go', 'a', 1, 0]]"
    mdp = parse_world(f"transitions = {rows}").mdp()
    assert state_distribution(mdp, np.ones((2, 1))) == pytest.approx([0.8, 0.2])


def test_updates_count_planning_too():
    result, runs = measured("gridworld", "dyna-q", "updates", runs=3, episodes=100, planning_steps=4)
    for run, reported in zip(runs, result.runs["updates"], strict=True):
        engine = run.engine
        while not reference_of(engine).is_optimal(engine, engine.estimate()):
            run.advance(stop=StopCondition(episodes=engine.episodes + 1))
        assert reported == 5 * engine.steps < math.inf


@pytest.mark.parametrize(
    ("world", "algo"),
    [
        ("cliff", "q-learning"),
        ("testbed", "q-learning"),
        ("dyna-maze", "dyna-q"),
        ("random-walk", "mc-prediction"),
    ],
)
def test_a_restarted_engine_gives_the_run_of_a_new_one(world, algo):
    (variant,) = prepare_plan(world, algo, episodes=5)[0].variants
    engines, given = Engines(variant, 1024, {}), []
    for number in (0, 1, 7, 3, 3):
        given.append(engine := engines.engine(number))
        new = Run(variant.seeded(number))
        new.advance(3000)
        engine.advance(3000)
        assert engine.estimate().values.tolist() == new.engine.estimate().values.tolist()
        assert engine.curve().returns.tolist() == new.engine.curve().returns.tolist()
    assert given[1] is given[-1]


def test_a_network_is_built_anew_for_each_seed():
    (variant,) = prepare_plan("gridworld", "dqn", steps=5, buffer=50, hidden="4")[0].variants
    engines = Engines(variant, 2, {})
    first_values = {engines.engine(number).estimate().values.tobytes() for number in range(4)}
    assert len(first_values) == 4


@pytest.mark.parametrize(
    ("world", "algo", "measure", "cause"),
    [
        ("cliff", "sarsa", "episodes", "length in steps"),
        ("cliff", "value-iteration", "best-action", "algorithms that act"),
        ("cliff", "td0", "updates", "choose their actions"),
        ("mountain-car", "sarsa", "mean-error", "table of transitions"),
        ("cliff", "sarsa", "best-actoin", "did you mean 'best-action'"),
    ],
)
def test_a_measure_that_does_not_apply_is_refused(world, algo, measure, cause):
    with pytest.raises(RltuiError, match=cause):
        prepare_plan(open_world(world).world, algo, measure=measure, episodes=5)


def test_the_command_prints_and_exports_a_measure():
    line = "compare bandit --algo q-learning --runs 3 --episodes 20 --measure best-action --jobs 1"
    printed, found = rltui(line).stdout, as_json(line)
    (result,) = found["results"]
    assert "best action" in printed and printed.endswith("\n")
    assert result["best_action"] == pytest.approx(np.mean(result["mean_best_action_curve"]))
    assert found["command"].endswith("--measure best-action")


def test_a_smoothed_curve_has_the_interval_of_each_runs_own_means():
    result, runs = measured("testbed", "q-learning", "return", runs=5, episodes=200)
    for run in runs:
        run.advance(200)
    means = np.array([run.engine.curve().returns.reshape(50, 4).mean(1) for run in runs])
    smoothed = result.curves["return"].smoothed
    assert smoothed.mean == pytest.approx(means.mean(0))
    assert smoothed.margin == pytest.approx(stats.t.ppf(0.975, 4) * stats.sem(means))


@pytest.mark.parametrize("measure", ["updates", "greedy"])
def test_prioritized_sweeping_is_charged_for_its_real_steps(measure):
    result, _ = measured("dyna-maze", "prioritized-sweeping", measure, runs=3, episodes=200, epsilon=0.3)
    optimal = result.runs[np.isfinite(result.runs["updates"])]
    first_episodes = [
        train("dyna-maze", "prioritized-sweeping", episodes=1, epsilon=0.3, seed=seed).steps
        for seed in optimal["seed"]
    ]
    assert len(optimal) and (optimal["updates"] > first_episodes).all()
