"""The best that an agent who cannot see the state can do."""

import math

import pytest

import rltui
from rltui.evaluation.reference import beliefs, reference_of
from rltui.evaluation.reference.beliefs import PomdpReference
from rltui.solvers.solution import Cancelled
from tests.algorithms.running import grid, make_run

TIGER = 19.3714  # Kaelbling, Littman and Cassandra's problem, as SARSOP also solves it.
# The two starts look alike, and each has the goal on the side where the other has a pit.
MIRRORED = "GSH\n###\nHSG"


def reference(world, **settings):
    return reference_of(make_run(world, "q-learning", interpreted=True, **settings).engine)


def two_starts(**rules):
    world = grid(MIRRORED, goal=1, step_reward=0, bump_reward=0, gamma=0.9)
    return world.with_rules(rules)


def test_tiger_is_scored_without_sight_unless_the_state_is_observed():
    assert reference("tiger").optimal_value == pytest.approx(TIGER, abs=1e-4)
    assert reference("tiger", observe="state").optimal_value == pytest.approx(10 / (1 - 0.95))


def test_starts_that_look_alike_leave_a_guess():
    world = two_starts()
    pit = world.mdp().reward.min()
    found = reference(world, observe="walls")
    assert found.optimal_value == pytest.approx(max((1 + pit) / 2, 0), abs=1e-5)
    assert found.solution.start_value == pytest.approx(1) and "cannot see" in found.why_no_verdict


def test_a_noisy_view_is_worth_what_it_tells():
    # The only moves are to a goal or a pit. The view is true, or else either of two at random.
    world = rltui.load(
        "gamma = 0.9\nmoves = 'left-right'\nmap = '''\nGSH\n###\nHSG\n#J#\n'''\n[tiles]\n"
        "G = { reward = 1, terminal = true }\nH = { reward = 0, terminal = true }\nJ = { terminal = true }"
    )
    assert reference(world, observe="walls", noise=0.4).optimal_value == pytest.approx(
        0.6 + 0.4 / 2, abs=1e-5
    )


def test_an_agent_that_can_always_tell_its_state_is_scored_as_with_full_sight():
    found = reference("t-maze", observe="walls")
    assert found.optimal_value == pytest.approx(0.9**3) and not found.why_no_verdict


def test_bounds_that_do_not_meet_are_both_given_and_repeat(monkeypatch):
    monkeypatch.setattr(beliefs, "MAX_TRIALS", 5)
    found, again = (PomdpReference(rltui.load("tiger")) for _ in range(2))
    assert found.bounds.lower < TIGER < found.bounds.upper and found.bounds == again.bounds
    assert found.optimal_value is None and "did not meet" in found.notes[-1]


def test_without_a_search_only_full_sight_bounds_the_value():
    found = reference(two_starts(gamma=1, step_reward=-1, bump_reward=-1), observe="walls")
    assert found.bounds == (-math.inf, pytest.approx(1)) and found.optimal_value is None
    assert "not known" in found.notes[-1]


def test_a_cancelled_search_is_not_kept():
    found = PomdpReference(rltui.load("tiger"))
    with pytest.raises(Cancelled):
        found.prepare(lambda: True)
    assert found.optimal_value == pytest.approx(TIGER, abs=1e-4)


def test_qmdp_is_told_why_it_falls_short_and_the_advice_works():
    (diagnosis,) = rltui.train("tiger-wait", "qmdp").diagnoses
    assert "no value to information" in diagnosis.problem
    assert rltui.train("tiger-wait", **diagnosis.options).greedy_value > 0.9 * TIGER
