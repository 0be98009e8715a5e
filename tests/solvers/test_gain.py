"""Average reward, against dense matrices and a search of every policy."""

from itertools import product

import numpy as np
import pytest

from rltui.exact.gain import evaluate_gain, solve_gain
from tests.solvers.building import table


def dense(mdp, policy):
    """The gains and the bias, from the limiting matrix. A lazy chain has the same one and no period."""
    size = len(policy)
    moves, rewards = np.diag(mdp.terminal.astype(float)), np.zeros(size)
    for state, action in np.ndindex(policy.shape):
        for outcome in mdp.outcomes(state, action):
            chance = policy[state, action] * mdp.probability[outcome]
            moves[state, mdp.successor[outcome]] += chance
            rewards[state] += chance * mdp.reward[outcome]
    limit = (np.eye(size) + moves) / 2
    for _ in range(40):
        limit = limit @ limit
        limit /= limit.sum(1, keepdims=True)
    return limit @ rewards, np.linalg.solve(np.eye(size) - moves + limit, rewards - limit @ rewards)


def random_mdp(rng):
    """Few outcomes, so that periods, ends and several recurrent classes are all common."""
    rows = []
    for state, action in product(range(5), range(2)):
        count = rng.integers(1, 3)
        rows += [(state, action, rng.integers(6), 1 / count, rng.integers(-3, 4)) for _ in range(count)]
    return table(rows, size=6)


def test_a_rest_that_pays_less_than_working():
    # Working pays 5 and then takes two steps on average to return.
    found = solve_gain(table([(0, 0, 0, 1, 1), (0, 1, 1, 1, 5), (1, 0, 0, 0.5, 0), (1, 0, 1, 0.5, 0)]))
    assert found.gain == pytest.approx(5 / 3)
    assert found.best.tolist() == [[False, True], [True, False]]
    assert found.values[0] - found.values[1] == pytest.approx(5 - 5 / 3)


def test_the_best_gain_is_that_of_the_best_policy_from_every_state():
    for seed in range(60):
        mdp = random_mdp(np.random.default_rng(seed))
        gains = [dense(mdp, np.eye(2)[[*actions, 0]])[0] for actions in product(range(2), repeat=5)]
        found = solve_gain(mdp)
        assert found.gains == pytest.approx(np.max(gains, 0), abs=1e-9)
        evenly = found.best / found.best.sum(1, keepdims=True).clip(1)
        assert dense(mdp, evenly)[0] == pytest.approx(found.gains, abs=1e-9)


def test_a_policys_gain_and_differential_values():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        mdp, policy = random_mdp(rng), np.array([[1, 0], [0, 1], [0.25, 0.75]])[rng.integers(3, size=6)]
        found, (gains, bias) = evaluate_gain(mdp, policy), dense(mdp, policy)
        assert found.gains == pytest.approx(gains, abs=1e-9)
        assert found.values == pytest.approx(bias, abs=1e-9)
