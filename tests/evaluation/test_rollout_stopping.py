"""The rule for stopping without a model, on scripted scores."""

from types import SimpleNamespace

import pytest

from rltui.evaluation.policy_tests import RolloutPlateau

BUDGET = 1_000_000


def stop(score, error=0.0, solved=None):
    """The reason and the share of the budget spent, where `score` is a function of that share."""
    world = SimpleNamespace(states=SimpleNamespace(finite=False), compiled=True, solved_return=solved)
    spec = SimpleNamespace(is_prediction=False, budget=SimpleNamespace(continuous=BUDGET))
    engine = SimpleNamespace(steps=0, world=world, algorithm_spec=spec)
    test = RolloutPlateau(engine)
    test._score = lambda episodes, seed: (score(engine.steps / BUDGET), error, episodes or 100)
    while True:
        engine.steps = test.next_step(engine.steps)
        if reason := test.reason():
            return reason, engine.steps / BUDGET


def test_it_is_solved_only_when_noise_cannot_explain_it():
    assert stop(lambda spent: 100 * spent, 5, solved=20) == ("solved", pytest.approx(0.31, abs=0.011))


def test_a_level_policy_stops_at_three_quarters():
    assert stop(lambda spent: min(spent, 0.3)) == ("plateau", pytest.approx(0.76, abs=0.011))


def test_it_does_not_stop_in_a_dip():
    reason, spent = stop(lambda spent: 10.0 if 0.1 < spent < 0.7 or spent > 0.9 else 1.0)
    assert reason == "plateau" and spent > 0.9


@pytest.mark.parametrize("score", [lambda spent: -200.0, lambda spent: max(round(spent, 1), 0.6)])
def test_one_that_has_not_begun_or_is_still_gaining_has_its_whole_budget(score):
    assert stop(score) == ("budget", 1)
