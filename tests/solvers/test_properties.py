"""Small random MDPs, full of ties, free loops and dead ends, against brute force."""

import random
from fractions import Fraction
from math import isfinite

import numpy as np
import pytest

from rltui.exact import evaluation
from rltui.exact.evaluation import always_ends, evaluate, start_value
from rltui.exact.optimal import solve
from rltui.exact.reach import loop_state
from rltui.solvers import approximate as estimate
from rltui.solvers import policy_iteration as improvement
from rltui.solvers.solution import Unbounded
from tests.solvers.building import evenly, table
from tests.solvers.oracle import best_values, policy_values

GAMMAS = [0, 0.5, 0.99, 0.999999, 1]
SPLITS = [(1,), (1,), (1,), (1, 1), (1, 2), (9, 1), (1, 1, 1), (999, 1)]
PALETTES = [
    (-1,),
    (0, 0, 0, 1),
    (0, 0, -1),
    (-1, -2, -3, 1),
    (-1, 0, 1),
    (-3, -1, 0, 0, 1, 2),
    (-1, -1, -1, 1),
]


def draw(seed):
    """Rows in fractions, of which the solver sees the nearest floats, and the MDP."""
    rng = random.Random(seed)
    live = rng.randint(1, 4)
    size = live + rng.choice([0, 1, 1, 2])
    palette, unit = rng.choice(PALETTES), Fraction(10) ** rng.choice([-6, -1, 0, 0, 6])
    prize = Fraction(10) ** rng.choice([-6, 0, 6])
    rows = []
    for state in range(live):
        for action in range(rng.choice([1, 2, 2, 3])):
            split = rng.choice(SPLITS)
            for share in split:
                successor = rng.randrange(size)
                reward = rng.choice(palette) * unit if successor < live else rng.choice([-1, 0, 1]) * prize
                rows.append((state, action, successor, Fraction(share, sum(split)), reward))
    return rows, size, table([(*row[:3], float(row[3]), float(row[4])) for row in rows], size=size), rng


def assert_close(found, true, bound, mdp):
    """Within the bound, plus what rounding the inputs to floats can do."""
    for value, expected in zip(found, true, strict=True):
        if isfinite(expected):
            scale = abs(mdp.reward).max() * 1e3 + max(abs(v) for v in true if isfinite(v))
            assert abs(Fraction(value) - expected) <= bound + 1e-12 * scale
        else:
            np.testing.assert_equal(value, expected)


def even_split(actions):
    return [[Fraction(int(taken), max(int(row.sum()), 1)) for taken in row] for row in actions]


def check_solve(seed, gamma, epsilon):
    rows, size, mdp, _ = draw(seed)
    true = best_values(rows, size, gamma, epsilon)
    if true is None:
        with pytest.raises(Unbounded):
            solve(mdp, gamma, epsilon=float(epsilon))
        return
    solution = solve(mdp, gamma, epsilon=float(epsilon))
    assert_close(solution.values, true, solution.error_bound, mdp)
    assert solution.error_bound <= max(1e-6, 2.3e-16 * max(abs(v) for v in [0, *true] if isfinite(v)))
    assert (solution.best.any(1) == ~mdp.terminal).all()
    assert (np.isnan(solution.q) == ~mdp.available).all()
    policy = [
        [(1 - epsilon) * greedy + epsilon * explore for greedy, explore in zip(*pair, strict=True)]
        for pair in zip(even_split(solution.best), even_split(mdp.available), strict=True)
    ]
    earned = policy_values(rows, size, gamma, policy)
    finite = [state for state in range(size) if isfinite(true[state])]
    assert_close([earned[s] for s in finite], [true[s] for s in finite], 1e-6, mdp)


def check_evaluate(seed, gamma):
    rows, size, mdp, rng = draw(seed)
    taken = mdp.available & (np.random.default_rng(rng.getrandbits(32)).random(mdp.available.shape) < 0.5)
    taken[:, 0] |= ~taken.any(1) & ~mdp.terminal
    true = policy_values(rows, size, gamma, even_split(taken))
    solution = evaluate(mdp, gamma, evenly(taken))
    assert_close(solution.values, true, solution.error_bound, mdp)
    assert_close([start_value(mdp, gamma, evenly(taken)), *solution.values[1:]], true, 1e-6, mdp)
    steps = policy_values([(*row[:4], 1) for row in rows], size, 1, even_split(taken))
    assert always_ends(mdp, evenly(taken)) == isfinite(steps[0])


@pytest.mark.parametrize("epsilon", [Fraction(0), Fraction(1, 4)])
@pytest.mark.parametrize("gamma", GAMMAS)
def test_solve_matches_brute_force(gamma, epsilon):
    for seed in range(400 if gamma == 1 and epsilon == 0 else 60):
        check_solve(seed, gamma, epsilon)


@pytest.mark.parametrize("gamma", GAMMAS)
def test_evaluate_matches_exact_arithmetic(gamma):
    for seed in range(200 if gamma == 1 else 40):
        check_evaluate(seed, gamma)


@pytest.mark.parametrize("tangled", [False, True])
def test_the_ways_meant_for_large_worlds_match_too(monkeypatch, tangled):
    for module, limit in (estimate, "_LARGE"), (evaluation, "_LARGE"), (improvement, "_PATIENCE"):
        monkeypatch.setattr(module, limit, 0)
    monkeypatch.setattr(estimate, "mixes_fast", lambda *_: tangled)
    for seed in range(150):
        for gamma in 1, GAMMAS[seed % 4]:
            check_solve(seed, gamma, Fraction(seed % 3 == 0, 4))
            check_evaluate(seed, gamma)


@pytest.mark.parametrize("gamma", GAMMAS)
def test_the_bound_is_true_to_the_last_digit(gamma):
    """Here the fractions are the floats themselves, so nothing is allowed for rounding the inputs."""
    for seed in range(40):
        rng = random.Random(seed)
        rows = [
            (
                state,
                action,
                successor,
                Fraction(share, 1024),
                Fraction(rng.uniform(-1, 1) * 10 ** (seed % 13 - 6)),
            )
            for state in range(3)
            for action in range(2)
            for successor, share in ((rng.randrange(3), 1000), (rng.randrange(3), 23), (2 + seed % 2, 1))
        ]
        if true := best_values(rows, 4, gamma, Fraction(0)):
            solution = solve(table([(*row[:3], float(row[3]), float(row[4])) for row in rows], size=4), gamma)
            errors = [abs(Fraction(a) - b) for a, b in zip(solution.values, true, strict=True) if isfinite(b)]
            assert max(errors) <= solution.error_bound * (1 + 1e-9) + 1e-40


def test_a_loop_is_found_exactly_where_one_is_never_left():
    for seed in range(300):
        rng = np.random.default_rng(seed)
        moves = [(state, after) for state in range(12) for after in rng.integers(13, size=rng.integers(1, 3))]
        mdp = table([(state, 0, after, 0.5, 0) for state, after in moves], size=13)
        step = np.eye(13)
        step[tuple(zip(*moves, strict=True))] = 1
        reaches = np.linalg.matrix_power(step, 13) > 0
        closed = [s for s in range(12) if reaches[0, s] and reaches[reaches[s], s].all()]
        assert loop_state(mdp, np.ones((13, 1))) in (closed or [None])
