"""Runs with no limit and no settings give the right answer."""

import numpy as np
import pytest
from pytest import approx

import rltui
from rltui.worlds.opening import bundled_names
from tests.algorithms.running import grid
from tests.evaluation.test_diagnostics import INPUTS, near_best

NOISY = ("blackjack", "gambler")  # The best action leads by less than a step size of 0.1 moves a value.
HIDDEN = ("tiger", "tiger-wait")  # One observation is too little to act on.
WORLDS = {name: rltui.load(name) for name in bundled_names() if name not in (*NOISY, *HIDDEN, "queue")}
FIXED = [name for name, world in WORLDS.items() if not (world.change_steps or not world.states.finite)]


@pytest.mark.parametrize("world", [*FIXED, "gym:Taxi-v4"])
def test_q_learning_comes_within_a_tenth_and_raises_no_alarm(world):
    result = rltui.train(world, "q-learning")
    assert near_best(result) and (result.stopped, result.diagnoses) == ("plateau", ())


def test_where_its_step_size_is_too_large_q_learning_is_told_and_the_advice_works():
    (diagnosis,) = rltui.train("blackjack", alpha=0.1).diagnoses
    assert near_best(rltui.train("blackjack", **diagnosis.options))


@pytest.mark.parametrize(("world", "best"), [("windy", -15), ("windy-king", -7)])
def test_sarsa_comes_near_the_books_shortest_paths(world, best):
    assert rltui.train(world, "sarsa").greedy_value >= 1.1 * best


def test_the_stopping_step_does_not_depend_on_how_the_run_is_cut_up(tmp_path):
    assert rltui.train("gridworld").steps == rltui.train("gridworld", transitions=tmp_path / "a.csv").steps


def test_prediction_stops_once_its_error_has():
    result = rltui.train("random-walk", "mc-prediction")
    assert result.stopped == "plateau" and result.rms_error < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_dqn_learns_the_mean_of_a_rare_reward(seed):
    result = rltui.train(INPUTS / "lottery.toml", "dqn", seed=seed)
    assert result.policy["s"] == ["gamble"] and result.q["s"]["gamble"] == approx(0.2 * 50, rel=0.15)


@pytest.mark.parametrize("world", ["gym:CliffWalkingSlippery-v1", "gym:Taxi-v4", "random-walk"])
def test_dqn_comes_within_a_tenth(world):
    assert near_best(rltui.train(world, "dqn"))


@pytest.mark.parametrize("algo", ["dqn", "rainbow"])
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_a_network_finds_the_same_policy_at_any_scale_of_reward(algo, scale):
    world = grid("S..\n.#.\n..G", goal=10 * scale, step_reward=-scale)
    assert rltui.train(world, algo).greedy_value == approx(scale * (10 * 0.9**3 - 1 - 0.9 - 0.81))


def test_the_atoms_hold_the_true_values_on_the_cliff():
    q = rltui.solve("cliff").estimate.q
    returns = rltui.train("cliff", "rainbow", steps=0).run.engine.algorithm.online.head.returns
    assert returns[0] <= np.nanmin(q) == -113


def test_rainbow_explores_by_its_noise():
    taken = [rltui.trace("gridworld", "rainbow", steps=30, noisy=noisy).trace for noisy in (True, False)]
    assert [step.action for step in taken[0]] != [step.action for step in taken[1]]


def test_policy_iteration_finds_that_staying_put_is_free():
    result = rltui.train(INPUTS / "idle.toml", "policy-iteration")
    assert (result.stopped, result.greedy_value, result.values[0][:2]) == ("converged", 0, [0, 0])


@pytest.mark.parametrize("algo", ["value-iteration", "policy-iteration"])
def test_planners_converge_at_any_scale_of_reward(algo):
    result = rltui.train(grid("S....G", goal=1e-9, step_reward=0), algo)
    assert result.optimal and result.values[0][0] == approx(1e-9 * 0.9**4, rel=1e-4, abs=0)


def test_prioritized_sweeping_beats_dyna_q_as_in_the_book():
    found = rltui.compare("dyna-maze", ["dyna-q", "prioritized-sweeping"], runs=300, episodes=50, jobs=1)
    assert found.winner(found.measure("length")).variant.algorithm.name == "prioritized-sweeping"


def test_no_winner_is_named_on_noise_or_across_maps():
    assert (
        "chance"
        in rltui.compare(
            "cliff", ["sarsa", "sarsa:alpha=0.1001"], runs=20, episodes=20, jobs=1
        ).why_no_winner()
    )
    found = rltui.compare("shortcut-maze", ["dyna-q", "q-learning"], runs=20, episodes=40, jobs=1)
    assert found.winner() is None and "different maps" in found.why_no_winner()


def test_a_comparisons_length_suits_the_world():
    def length(world):
        plan = rltui.compare(world, ["q-learning"], runs=1, jobs=1).plan
        return plan.length, plan.unit

    assert length("cliff") == (500, "episodes")
    assert length("frozen-lake") > (500, "episodes")
    assert length("jumps")[1] == "steps"
    assert length("shortcut-maze") == (2 * 3000, "steps")
