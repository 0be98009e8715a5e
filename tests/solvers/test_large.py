"""Worlds large enough to take the quick ways, against a plain linear solve and Bellman's equation."""

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

from rltui.exact.evaluation import evaluate, start_value
from rltui.exact.optimal import solve
from rltui.solvers.solution import Unbounded
from tests.solvers.building import evenly, grid, table

LAKE = "step_reward = 0\n[tiles]\nG = { reward = 1, terminal = true }\nH = { reward = 0, terminal = true }"
MAPS = {
    "maze": ("#", 0.15, "slip = 0.2"),
    "holes": ("H", 0.03, "slip = 0.2\nmoves = 'king'"),
    "mud": ("m", 0.3, "slip = 0.1\nslip_to = 'any'\n[tiles]\nm = { reward = -5 }"),
    "lake": ("H", 0.15, f"slip = 0.5\n{LAKE}"),
}


def scattered(side, symbol, share, rules):
    cells = np.where(np.random.default_rng(3).random((side, side)) < share, symbol, ".")
    cells[0, 0], cells[-1, -1] = "S", "G"
    return grid("\n".join(map("".join, cells)), rules).mdp()


def tangle(size, ends, rewards, branches=3):
    rng = np.random.default_rng(size)
    rows = [
        (state, action, rng.integers(size + ends), chance, rng.choice(rewards))
        for state in range(size)
        for action in range(2 + state % 2)
        for chance in rng.dirichlet(np.ones(branches))
    ]
    return table(rows, size=size + ends)


def linear_solve(mdp, gamma, policy):
    """The policy's values and action values. Where it takes no action, the value is 0."""
    size, rows = len(policy), policy.size
    moves = csr_array((mdp.probability, mdp.successor, mdp.indptr), (rows, size), copy=True)
    rewards = csr_array((mdp.probability * mdp.reward, mdp.successor, mdp.indptr), (rows, size)) @ np.ones(
        size
    )
    choose = csr_array((policy.ravel(), np.arange(rows), np.arange(size + 1) * mdp.max_actions))
    values = spsolve((eye_array(size) - gamma * choose @ moves).tocsc(), choose @ rewards)
    return values, np.where(
        mdp.available, (rewards + gamma * (moves @ values)).reshape(policy.shape), -np.inf
    )


def check_optimal(mdp, gamma, epsilon):
    """The tied actions earn the values, and no action improves on them."""
    solution = solve(mdp, gamma, epsilon=epsilon)
    finite = np.isfinite(solution.values)
    policy = ((1 - epsilon) * evenly(solution.best) + epsilon * evenly(mdp.available)) * finite[:, None]
    values, q = linear_solve(mdp, gamma, policy)
    assert solution.error_bound <= 1e-6
    assert abs(values - solution.values)[finite].max() <= solution.error_bound + 1e-8
    offered = mdp.available & finite[:, None]
    assert solution.q[offered] == approx(q[offered], abs=1e-6)
    assert (q.max(1, keepdims=True) <= q + 1e-9)[solution.best & offered].all()


@pytest.mark.parametrize(("gamma", "epsilon"), [(0, 0), (0.95, 0), (0.999, 0.1), (1, 0), (1, 0.1)])
@pytest.mark.parametrize("name", MAPS)
def test_maps(name, gamma, epsilon):
    check_optimal(scattered(30, *MAPS[name]), gamma, epsilon)


@pytest.mark.parametrize(
    ("gamma", "epsilon", "ends", "branches"),
    [(0.99, 0, 0, 3), (0.99, 0.2, 20, 3), (0.9, 1, 0, 5), (1, 0, 20, 3), (0.999, 0, 0, 2)],
)
def test_tangled_worlds(gamma, epsilon, ends, branches):
    check_optimal(tangle(900, ends, [-1, -2.5, 0.5 * (gamma < 1)], branches), gamma, epsilon)


@pytest.mark.parametrize("seed", range(12))
def test_random_worlds_of_any_shape(seed):
    """With one outcome for each action, values are found by doubling; with many, actions are skipped."""
    rng = np.random.default_rng(seed)
    branches = (1, 2, 6, 30)[seed % 4]
    scale = 10.0 ** rng.integers(-6, 2)
    mdp = tangle(1800 // branches + 100, rng.choice([0, 9]), scale * rng.normal(size=50), branches)
    check_optimal(mdp, rng.choice([0.5, 0.95, 0.999]), 0.1 * (seed >= 8))


@pytest.mark.parametrize(("share", "gamma", "epsilon"), [(0.2, 1, 0), (0.1, 0.99999, 0), (0.05, 1, 0.05)])
def test_lakes_that_are_improved_roughly_first(share, gamma, epsilon):
    check_optimal(scattered(60, "H", share, f"slip = {2 / 3}\n{LAKE}"), gamma, epsilon)


def test_a_paying_loop_is_found_in_a_world_that_is_improved_roughly_first():
    rules = f"slip = 0.2\n{LAKE}\nc = {{ reward = 0.001 }}"
    with pytest.raises(Unbounded):
        solve(scattered(60, "c", 0.01, rules), 1)


@pytest.mark.parametrize("gamma", [0.9, 1])
def test_evaluating_a_large_map(gamma):
    mdp = scattered(75, *MAPS["mud"])
    for policy in evenly(mdp.available), evenly(solve(mdp, 1).best):
        true, _ = linear_solve(mdp, gamma, policy)
        solution = evaluate(mdp, gamma, policy)
        assert solution.error_bound <= 1e-6
        assert solution.values == approx(true, abs=1e-6, rel=1e-9)
        assert start_value(mdp, gamma, policy) == approx(true[0], abs=1e-6, rel=1e-9)


def test_evaluating_a_tangled_world():
    mdp = tangle(900, 5, [-1, 2])
    true, _ = linear_solve(mdp, 1, evenly(mdp.available))
    assert evaluate(mdp, 1, evenly(mdp.available)).values == approx(true, abs=1e-8)
    assert start_value(mdp, 1, evenly(mdp.available)) == approx(true[0], abs=1e-8)


@pytest.mark.parametrize(("rewards", "value"), [([0], 0), ([0, -1], -np.inf), ([-1, 3], np.inf)])
def test_a_tangled_world_that_never_ends(rewards, value):
    mdp = tangle(700, 0, rewards)
    assert (evaluate(mdp, 1, evenly(mdp.available)).values == value).all()
    if value > 0:
        with pytest.raises(Unbounded):
            solve(mdp, 1)


@pytest.mark.parametrize("gamma", [0.99, 1])
def test_ties_survive_sweeping(gamma):
    """An open field is the same from both sides of its diagonal, so down and right tie on it."""
    best = solve(scattered(60, "#", 0, "slip = 0.2"), gamma).best[:3600].reshape(60, 60, 4)
    assert (best[range(59), range(59)] == [False, True, False, True]).all()
    assert (best[..., 1] == best[..., 3].T).all()


def test_a_long_corridor_between_a_hole_and_a_goal():
    solution = solve(grid("HS" + "." * 5000 + "G", LAKE).mdp(), 1)
    assert (solution.values[1:5002] == 1).all()
    assert solution.best[1].tolist() == [True, True, False, True]
