import pytest

from rltui.algorithms.catalogue import find_algorithm
from rltui.experiments.check import check
from rltui.worlds.opening import open_world
from tests.experiments.agents import SARSA, TAKES_NEXT, agent

GRIDWORLD = open_world("gridworld").world
FROM_TERMINAL = ("reward if terminated else reward +", "reward +")
STOPS_AT_LIMIT = ("reward if terminated else", "reward if terminated or truncated else")


@pytest.mark.parametrize("world", ["gridworld", "frozen-lake", "maximization-bias"])
@pytest.mark.parametrize(("against", "edits"), [("q-learning", ()), ("sarsa", SARSA)])
def test_a_correct_agent_passes(tmp_path, world, against, edits):
    verdict = check(agent(tmp_path, *edits), find_algorithm(against), open_world(world).world, steps=600)
    assert verdict.difference is None
    assert verdict.terminations > 0


def test_single_precision_and_other_defaults_are_not_mistakes(tmp_path):
    yours = agent(tmp_path, ("actions))", "actions), np.float32)"), ("alpha = 0.1", "alpha = 0.5"))
    assert check(yours, find_algorithm("q-learning"), GRIDWORLD).difference is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("against", "edits", "hint"),
    [
        ("sarsa", [TAKES_NEXT], "takes the max"),
        ("sarsa", [], "takes the max"),
        ("q-learning", SARSA, "next action's value"),
        ("q-learning", [FROM_TERMINAL], "bootstraps from a terminal"),
        ("sarsa", [*SARSA, FROM_TERMINAL], "bootstraps from a terminal"),
        ("q-learning", [TAKES_NEXT, STOPS_AT_LIMIT], "time limit is not an ending"),
        ("sarsa", [*SARSA, STOPS_AT_LIMIT], "time limit is not an ending"),
        ("q-learning", [("self.gamma * ", "")], "leaves out the discount"),
    ],
)
def test_classic_mistakes_are_caught_and_named(tmp_path, against, edits, hint, seed):
    verdict = check(agent(tmp_path, *edits), find_algorithm(against), GRIDWORLD, {"seed": seed})
    assert hint in verdict.difference.hint


def test_the_numbers_of_a_difference(tmp_path):
    found = check(agent(tmp_path, FROM_TERMINAL), find_algorithm("q-learning"), GRIDWORLD).difference
    assert (found.terminated, found.before) == (True, 5)
    assert (found.ours, found.yours) == pytest.approx((5 + 0.1 * (10 - 5), 5 + 0.1 * (10 + 0.9 * 5 - 5)))
