import math
import os
import shlex
import sys
import time
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from rltui.algorithms.catalogue import find_algorithm
from rltui.api.comparing import compare, prepare_plan
from rltui.errors import RltuiError
from rltui.evaluation.reference import reference_of
from rltui.exact.evaluation import start_value
from rltui.experiments import pool as lanes
from rltui.experiments.aggregate import Moments
from rltui.experiments.runner import Interrupted, run_plan
from rltui.files import json_text
from rltui.render.comparison_files import as_fields, compare_command
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from rltui.run.stop import StopCondition
from rltui.worlds.opening import open_world, parse_world
from tests.experiments.agents import TARGET, written

GRIDWORLD = open_world("gridworld").world
PAIR = ["sarsa", "q-learning"]
ONE_WAY = parse_world(
    "gamma = 1\ntransitions = [['a', 'go', 'b', 1, 2], ['b', 'go', 'c', 1, 3], ['c', 'go', 'end', 1, 5]]"
)


def alone(name, seed, **given):
    algorithm = find_algorithm(name)
    return Run(RunSpec(GRIDWORLD, algorithm, algorithm.configure({"seed": seed, **given})))


def without_time(comparison):
    return json_text(as_fields(comparison) | {"seconds": 0})


def test_every_number_is_that_of_the_runs_taken_alone():
    (result,) = compare(
        "gridworld", "q-learning", runs=6, episodes=60, seed=40, alpha=0.5, last=5, jobs=1
    ).results
    runs = [alone("q-learning", seed, alpha=0.5) for seed in range(40, 46)]
    for run in runs:
        run.advance(stop=StopCondition(episodes=60))
    returns = np.array([run.engine.curve().returns for run in runs])
    estimates = [run.engine.estimate() for run in runs]
    truth = reference_of(runs[0].engine)
    misses = np.array([(estimate.values - truth.values)[truth.counted] for estimate in estimates])

    assert result.runs["steps"].tolist() == [run.engine.steps for run in runs]
    assert result.curves["return"].mean == pytest.approx(returns.mean(0))
    assert result.curves["return"].margin == pytest.approx(stats.t.ppf(0.975, 5) * stats.sem(returns))
    assert result.mean("last_return")[0] == pytest.approx(returns[:, -5:].mean())
    assert result.runs["rms_error"] == pytest.approx(np.sqrt((misses**2).mean(1)))
    assert (result.bias, result.variance) == pytest.approx((misses.mean(), misses.var(0, ddof=1).mean()))
    assert result.runs["greedy_value"].tolist() == [
        start_value(GRIDWORLD.mdp(), 0.9, e.policy) for e in estimates
    ]


def test_steps_to_optimal_is_when_the_policy_last_became_so():
    (result,) = compare("gridworld", "q-learning", runs=4, episodes=80, checks=80, jobs=1).results
    for seed, reported in enumerate(result.runs["steps_to_optimal"]):
        run, since = alone("q-learning", seed), math.inf
        truth = reference_of(run.engine)
        for episodes in range(1, 81):
            run.advance(stop=StopCondition(episodes=episodes))
            optimal = truth.is_optimal(run.engine, run.engine.estimate())
            since = min(since, run.engine.steps) if optimal else math.inf
        assert reported == since
    assert result.optimal_share > 0


def test_no_policy_is_called_optimal_when_the_discount_hides_the_goal():
    (result,) = compare(
        parse_world(f"map = 'S{'.' * 500}G'"), "q-learning", runs=2, steps=100, jobs=1
    ).results
    assert math.isnan(result.optimal_share)
    assert "indistinguishable" in result.notes[0]


def test_curves_by_steps():
    (result,) = compare(ONE_WAY, "q-learning", runs=2, steps=7, jobs=1).results
    assert result.curves["reward"].mean.tolist() == [2, 5, 10, 12, 15, 20, 22]
    assert result.curves["return"].mean.tolist() == [10] * 7
    assert result.mean("total_reward") == (22, 0)
    assert result.mean("last_length") == (3, 0)
    (result,) = compare(ONE_WAY, "q-learning", runs=2, steps=2, jobs=1).results
    assert np.isnan(result.curves["return"].mean).all()


def test_results_do_not_depend_on_who_did_the_work(monkeypatch, tmp_path):
    """The thread here is held back until a helper process has done some of it."""
    plan, _ = prepare_plan("frozen-lake", [*PAIR, str(written(tmp_path))], runs=12, episodes=30)
    expected = without_time(run_plan(plan, jobs=1))
    serve, helped, pools = lanes.LocalPool._serve, [], []

    def taking_turns(self, work):
        if hasattr(work, "func"):
            pools.append(self)
            while not helped:
                time.sleep(0.01)
            return serve(self, work)
        serve(self, lambda jobs: (work(jobs), helped.append(jobs))[0])

    monkeypatch.setattr(lanes.LocalPool, "_serve", taking_turns)
    monkeypatch.setattr(lanes, "START_SECONDS", 1e-9)
    assert without_time(run_plan(plan, jobs=2)) == expected
    (helper,) = pools[0]._helpers
    with pytest.raises(ChildProcessError):
        os.waitpid(helper.pid, os.WNOHANG)


def test_a_dask_cluster_gives_the_same_results(tmp_path):
    distributed = pytest.importorskip("distributed")
    plan, _ = prepare_plan("frozen-lake", [*PAIR, str(written(tmp_path))], runs=12, episodes=30)
    expected = without_time(run_plan(plan, jobs=1))
    (tmp_path / "my_agent.py").unlink()
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        assert without_time(run_plan(plan, scheduler=cluster.scheduler_address)) == expected


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30), st.integers(1, 29))
def test_sums_do_not_depend_on_the_batches(numbers, cut):
    rows = [np.array([number, math.nan]) for number in numbers]
    whole, parts = Moments(rows[0]), Moments(rows[0])
    whole.add(rows)
    for batch in filter(None, (rows[:cut], rows[cut:])):
        parts.add(batch)
    assert (whole.mean[0], whole.variance[0]) == (parts.mean[0], parts.variance[0])
    assert whole.variance[0] == pytest.approx(np.var(numbers, ddof=1), rel=1e-9, abs=1e-9)
    assert math.isnan(whole.mean[1])


def test_memory_grows_only_by_the_summaries():
    def peak(runs):
        tracemalloc.start()
        compare("bandit", "q-learning", runs=runs, episodes=20_000, checks=1, jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(600) < 600 * 20_000 * 8 * 2 / 2  # Half of what their curves would take.


def test_cancelling_and_ctrl_c_keep_the_finished_runs():
    seen = []
    long = {"runs": 1_000_000, "episodes": 20, "jobs": 1}
    partial = compare(
        "gridworld", PAIR, **long, progress=seen.append, cancelled=lambda: bool(seen and seen[-1].done)
    )
    assert 0 < seen[-1].done <= partial.done < partial.total

    def interrupt(snapshot):
        if snapshot.done:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as caught:
        compare("gridworld", PAIR, **long, progress=interrupt)
    assert caught.value.partial.results[0].runs[0].tobytes() == partial.results[0].runs[0].tobytes()


def test_diverged_runs_are_counted_and_never_win(tmp_path):
    path = written(
        tmp_path,
        ("terminated):", "terminated, rng):"),
        (TARGET, f"np.inf if rng.random() < 0.004 else 0 + ({TARGET})"),
    )
    found = compare("gridworld", [str(path), "q-learning:epsilon=1"], runs=10, episodes=4, jobs=1)
    fragile, random = found.results
    assert 0 < fragile.diverged < 10
    assert len(fragile.numbers("online")) == 10 - fragile.diverged
    assert fragile.mean("online") > random.mean("online")
    assert found.winner() is random


def test_an_error_in_a_users_file_names_its_line(tmp_path):
    with pytest.raises(RltuiError, match=r"my_agent\.py, line 27: ZeroDivisionError"):
        compare("gridworld", str(written(tmp_path, (TARGET, "1 / 0"))), runs=3, jobs=1)


def test_sweeping_a_rule_measures_each_variant_against_its_own_truth():
    found = compare(
        ONE_WAY, "q-learning", sweep={"gamma": [1, 0.5], "alpha": "1,0.5"}, runs=2, episodes=3, jobs=1
    )
    assert [result.optimal_value for result in found.results] == [4.75, 4.75, 10, 10]
    assert [result.mean("rms_error")[0] == 0 for result in found.results] == [False, True, False, True]
    assert found.best(found.measure("error")).variant.swept["alpha"] == 1
    assert found.winner() is None and "different discounts" in found.why_no_winner()


def test_settings_go_only_to_those_that_use_them():
    algos = ["sarsa:explore=ucb", "sarsa-lambda:alpha=0.3", "mc-control"]
    plan, words = prepare_plan("cliff", algos, {"lambda": "0.5,0"}, epsilon=0.2, alpha=0.4)
    shown = [(v.label, v.settings["epsilon"], v.settings["alpha"]) for v in plan.variants]
    assert [entry[1:] for entry in shown] == [(0.1, 0.4), (0.2, 0.3), (0.2, 0.3), (0.2, 0.4)]
    assert len({entry[0] for entry in shown}) == 4
    assert shlex.split(compare_command(plan, words))[2:5] == ["cliff", "--algo", "sarsa:explore=ucb"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n": 3}, "none of the chosen algorithms would use n"),
        ({"temperature": 2}, "it depends on explore"),
        ({"sweep": {"alpha": "0.1,2"}}, "alpha must be"),
        ({"sweep": {"alhpa": "0.1"}}, "did you mean"),
        ({"sweep": {"alpha": "0.1"}, "alpha": 0.2}, "also set"),
        ({"sweep": {"alpha": ""}}, "list values"),
        ({"sweep": {"alpha": "1", "epsilon": "1", "gamma": "1"}}, "one or two"),
        ({"episodes": 5, "steps": 5}, "not both"),
        ({"runs": 0}, "runs must be"),
        ({"runs": 10**6, "sweep": {"initial_value": range(100)}}, "would not fit"),
    ],
)
def test_bad_plans_are_refused(options, cause):
    with pytest.raises(RltuiError, match=cause):
        prepare_plan("cliff", PAIR, **options)


def test_the_compiled_loop_keeps_no_hold_on_a_runs_generator():
    run = alone("q-learning", 0)
    run.advance(1)
    references = sys.getrefcount(run.engine.rng)
    run.advance(1)
    after = sys.getrefcount(run.engine.rng)
    assert after == references


def test_no_variant_wins_while_another_has_no_finished_run():
    found = compare("cliff", ["sarsa", "q-learning"], runs=20, episodes=500, alpha=0.5, jobs=1)
    first, second = found.results
    assert found.winner() is first
    partial = replace(found, results=(first, replace(second, runs=second.runs[:0])))
    assert partial.winner() is None and "Q-learning has no finished run" in partial.why_no_winner()
