"""Runs that are scored together, from samples that the loop takes, against the same runs one at a time."""

import numpy as np
import pytest

from rltui.api.comparing import compare
from rltui.exact.many_policies import always_end, start_values
from rltui.run.run import Run
from rltui.run.stop import StopCondition
from rltui.worlds.opening import open_world


@pytest.mark.parametrize(
    ("world", "algo", "options"),
    [
        ("frozen-lake", "q-learning", {"steps": 3000, "gamma": 1}),
        ("gridworld", "q-learning", {"episodes": 80}),
        ("cliff", "sarsa", {"steps": 40}),
        ("random-walk", "td0", {"episodes": 12, "measure": "mean-error"}),
    ],
)
def test_copies_of_the_table_give_the_scores_that_the_engine_does(world, algo, options, monkeypatch):
    (together,) = compare(world, algo, runs=30, jobs=1, **options).results
    monkeypatch.setattr("rltui.experiments.trials.tabular_learner", lambda *_: None)
    (alone,) = compare(world, algo, runs=30, jobs=1, **options).results
    for name in alone.runs.dtype.names:
        np.testing.assert_array_equal(together.runs[name], alone.runs[name], name)
    np.testing.assert_array_equal(together.curves["error"].mean, alone.curves["error"].mean)
    np.testing.assert_array_equal(together.estimate.policy, alone.estimate.policy)


def test_sampling_leaves_a_run_as_it_is_and_counts_its_rewards():
    (result,) = compare("cliff", "q-learning", runs=3, steps=250, jobs=1).results
    rewards = np.zeros((3, 250))
    for number in range(3):
        run = Run(result.variant.seeded(number))
        run.advance(stop=StopCondition(steps=250))
        rewards[number] = run.engine.recent.latest(250)["reward"]
    curve = result.curves["reward"]
    assert curve.mean == pytest.approx(rewards.cumsum(1).mean(0)[curve.x - 1])


@pytest.mark.parametrize("seed", range(3))
def test_many_policies_at_once_against_dense_linear_algebra(seed):
    mdp = open_world("frozen-lake").world.mdp()
    size = len(mdp.terminal)
    actions = np.random.default_rng(seed).integers(4, size=(40, size))
    actions[0] = next(a for a in range(4) if max(mdp.successor[mdp.outcomes(1, a)]) < 4)  # In the top row.
    values = []
    ends = []
    for chosen in actions:
        moves = np.zeros((size, size))
        rewards = np.zeros(size)
        for state, action in enumerate(chosen):
            for outcome in mdp.outcomes(state, action):
                moves[state, mdp.successor[outcome]] += mdp.probability[outcome]
                rewards[state] += mdp.probability[outcome] * mdp.reward[outcome]
        values.append(np.linalg.solve(np.eye(size) - 0.9 * moves, rewards)[0])
        ends.append(np.linalg.matrix_power(moves, 2**20)[0].sum() < 1e-6)
    policies = np.eye(4)[actions]
    assert start_values(mdp, 0.9, policies) == pytest.approx(values, abs=1e-12)
    assert always_end(mdp, policies).tolist() == ends and not ends[0]
