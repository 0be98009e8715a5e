"""Solving over beliefs, against closed forms and enumeration of every history."""

import math
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from rltui.errors import RltuiError
from rltui.formats.pomdp import read_pomdp
from rltui.solvers.beliefs import solve
from rltui.solvers.beliefs.alpha_vectors import AlphaVectors
from rltui.solvers.beliefs.initial_bounds import blind_bound, fast_informed_bound, qmdp_bound
from rltui.solvers.beliefs.simulation import simulate
from rltui.solvers.beliefs.solve import solve_beliefs
from tests.worlds.pomdps import TIGER, distributions, random_pomdp

BOXES = (Path(__file__).parents[1] / "inputs" / "boxes.pomdp").read_text()
# Opening a door ends the episode, and so does listening, one time in twenty.
TIGER_ONCE = """
discount: 1 states: left right end actions: listen open-left open-right observations: 3
start exclude: end
T: * : * : end 1
T: listen  0.95 0 0.05  0 0.95 0.05  0 0 1
O: *  0.85 0.15 0  0.15 0.85 0  0 0 1
R: * : * : * : * 10
R: listen : * : * : * -1
R: open-left : left : * : * -100
R: open-right : right : * : * -100
R: * : end : * : * 0
"""


def solved(model, trials=2_000, **options):
    return solve_beliefs(model, math.inf, max_trials=trials, **options)


def listening_value(gamma, accuracy, win, loss, lead, *, repeats=True):
    """The value of listening until one side leads by `lead` hints. Nodes are the leads of the true side."""
    size = 2 * lead + 1
    moves = accuracy * np.eye(size, k=1) + (1 - accuracy) * np.eye(size, k=-1)
    moves[[0, -1]] = np.eye(size)[lead] if repeats else 0
    rewards = [loss, *[-1] * (size - 2), win]
    return np.linalg.solve(np.eye(size) - gamma * moves, rewards)[lead]


def finite_horizon_value(dense, steps):
    """The best total over so many steps, from the whole tree of actions and observations."""
    n_actions, n_states, n_observations = dense.observation.shape
    levels = [dense.start[None]]
    for _ in range(steps - 1):
        levels.append(np.einsum("bs,asto->baot", levels[-1], dense.joint).reshape(-1, n_states))
    values = np.zeros(len(levels[-1]) * n_actions * n_observations)
    for beliefs in reversed(levels):
        next_values = values.reshape(-1, n_actions, n_observations).sum(2)
        values = (beliefs @ dense.expected_reward.T + dense.gamma * next_values).max(1)
    return values[0]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (TIGER, listening_value(0.95, 0.85, 10, -100, lead=2)),
        (BOXES, listening_value(0.9, 0.8, 8, -20, lead=2)),
        (TIGER_ONCE, max(listening_value(0.95, 0.85, 10, -100, lead, repeats=False) for lead in range(1, 6))),
        (TIGER.replace("0.95", "0"), -1),
        (TIGER.split("R:")[0].replace("0.95", "1"), 0),
    ],
    ids=["tiger", "boxes", "discount 1", "discount 0", "no rewards"],
)
def test_the_bounds_meet_at_the_closed_form(text, value):
    model = read_pomdp(text)
    solution = solved(model)
    assert solution.is_exact
    assert solution.upper - solution.lower <= 1e-6
    assert solution.lower - 1e-9 <= value <= solution.upper + 1e-9
    assert solution.value(model.start) == pytest.approx(solution.lower)


def test_the_tigers_policy():
    solution = solved(read_pomdp(TIGER))
    assert round(solution.lower, 4) == 19.3714
    actions = [solution.action(np.array([left, 1 - left])) for left in (0.03, 0.15, 0.5, 0.85, 0.97)]
    assert actions == [1, 0, 0, 0, 2]


def test_the_tigers_initial_bounds():
    model = read_pomdp(TIGER)
    # Opening one door for ever pays -45 a step after the first.
    assert blind_bound(model)[0] == pytest.approx([-20, -100 - 45 * 19, 10 - 45 * 19])
    # Seeing the tiger is worth 10 a step.
    assert qmdp_bound(model)[0] == pytest.approx([-1 + 190, -100 + 190, 10 + 190])
    # Seeing it one step late means listening and opening in turn.
    listen = (-1 + 0.95 * 10) / (1 - 0.95**2)
    assert fast_informed_bound(model)[0] == pytest.approx([listen, -100 + 0.95 * listen, 10 + 0.95 * listen])


def ending(dense, chance):
    """The same with no discount, but with at least `chance` each step of ending in state 0."""
    transition = (1 - chance) * dense.transition
    transition[:, 0] = 0
    transition[:, :, 0] += 1 - transition.sum(2)
    reward = dense.reward.copy()
    reward[:, 0] = 0
    return dense._replace(transition=transition, reward=reward, gamma=1)


@pytest.mark.parametrize("seed", range(24))
def test_the_bounds_hold_whenever_the_search_stops(seed):
    dense = random_pomdp(seed, 0.4, 2 + seed % 5, 2, 2)
    if seed % 2:
        dense = ending(dense, 0.6)
    value = finite_horizon_value(dense, 9)
    error = 0.4**9 / 0.6
    model = dense.model()
    for polls in 0, 3, 30:
        calls = count()
        solution = solved(model, should_stop=lambda: next(calls) >= polls)  # noqa: B023
        assert solution.lower - error <= value <= solution.upper + error
    solution = solved(model, tolerance=1e-4)
    assert solution.is_exact
    assert solution.lower - error <= value <= solution.upper + error


@pytest.mark.parametrize("trials", [0, 2, 20])
@pytest.mark.parametrize("seed", range(4))
def test_one_greedy_step_earns_the_bound_from_any_belief(seed, trials):
    """By induction, the greedy policy then earns it."""
    dense = random_pomdp(seed, 0.95, 8, 3, 3)
    solution = solved(dense.model(), trials)
    for belief in distributions(np.random.default_rng(seed), 200, 8):
        action = solution.action(belief)
        children = np.einsum("s,sto->ot", belief, dense.joint[action])
        earned = belief @ dense.expected_reward[action] + 0.95 * sum(map(solution.value, children))
        assert earned >= solution.value(belief) - 1e-9


def test_a_count_of_trials_repeats_and_more_are_no_worse():
    model = random_pomdp(0, 0.95, 8, 3, 3).model()
    first, again, longer = solved(model, 10), solved(model, 10), solved(model, 30)
    assert (first.trials, first.is_exact, first.is_out_of_memory) == (10, False, False)
    assert np.array_equal(first.vectors, again.vectors)
    assert first.upper == again.upper
    assert first.lower - 1e-9 <= longer.lower < longer.upper < first.upper


def test_no_time_or_no_memory_still_gives_bounds(monkeypatch):
    model = read_pomdp(TIGER)
    hurried = solve_beliefs(model, seconds=0)
    monkeypatch.setattr(solve, "MAX_BYTES", 100)
    cramped = solved(model)
    assert cramped.is_out_of_memory
    for solution in hurried, cramped:
        assert (solution.trials, solution.is_exact) == (0, False)
        assert solution.lower < 19.3714 < solution.upper


def test_no_discount_is_refused_if_a_policy_never_ends():
    model = read_pomdp(TIGER_ONCE + "T: listen : right  0 1 0")
    with pytest.raises(RltuiError, match="from state right one can go on for ever"):
        solved(model)
    with pytest.raises(RltuiError, match="use a discount below 1"):
        simulate(model, AlphaVectors.from_q(model.expected_reward), 10)


@pytest.mark.parametrize("text", [BOXES, TIGER_ONCE], ids=["boxes", "discount 1"])
def test_simulation_agrees_with_the_exact_value(text):
    model = read_pomdp(text)
    solution = solved(model)
    score = simulate(model, solution, 4_000)
    assert score.standard_error < 0.4
    assert abs(score.mean - solution.lower) < 4 * score.standard_error


def test_simulation_pays_the_reward_of_the_observation():
    model = read_pomdp(
        "discount: 0.5 states: 1 actions: 1 observations: 2 T: 0 identity O: 0 0.75 0.25 R: 0 : 0 : 0  0 4"
    )
    score = simulate(model, AlphaVectors.from_q(qmdp_bound(model)), 2_500)
    # Each reward has mean 1 and variance 3, so the return has mean 2 and variance 4.
    assert score.standard_error == pytest.approx(2 / 50, rel=0.1)
    assert abs(score.mean - 2) < 4 * score.standard_error


def test_simulation_refuses_the_vectors_of_another_world():
    with pytest.raises(RltuiError, match="not for this world"):
        simulate(read_pomdp(TIGER), AlphaVectors.from_q(np.zeros((3, 3))), 10)


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_hold_where_an_observation_reveals_the_state(seed):
    dense = random_pomdp(seed, 0.4, 3, 2, 2)
    dense.observation[0] = [[1, 0], [0, 1], [0, 1]]
    solution = solved(dense.model())
    assert solution.is_exact
    assert solution.lower == pytest.approx(finite_horizon_value(dense, 10), abs=0.4**10 / 0.6)
