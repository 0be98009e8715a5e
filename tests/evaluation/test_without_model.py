"""A run with no model is diagnosed against random play and any threshold, and the advice helps."""

from pathlib import Path

import gymnasium
import numpy as np
from pytest import approx

import rltui
from rltui.evaluation.rollouts import episode_returns

HIDDEN_GOAL = f"{Path(__file__).parents[1] / 'inputs/envs/small_envs.py'}:HiddenGoal"


def test_hidden_state_is_worse_than_random_play_until_it_is_stacked():
    first = rltui.train(HIDDEN_GOAL, steps=30_000, seed=1)
    (diagnosis,) = first.diagnoses
    assert "worse than random play" in diagnosis.problem and "more than its observation" in diagnosis.problem
    again = rltui.train(HIDDEN_GOAL, steps=30_000, seed=1, **diagnosis.options)
    # Two steps to one end, and half of the time four more to the other.
    assert again.greedy_return > -5 and not again.diagnoses


def test_random_play_has_the_return_of_a_random_walk():
    engine = rltui.train(HIDDEN_GOAL, steps=20_000).run.engine
    # The chance of being in each of the cells 0 to 3, with the goal in cell 4.
    moves = (np.eye(4, k=1) + np.eye(4, k=-1) + np.diag([1, 0, 0, 0])) / 2
    length = sum(np.linalg.matrix_power(moves, step)[2].sum() for step in range(50))
    assert episode_returns(engine, 10_000, at_random=True).undiscounted.mean() == approx(-length, abs=1.2)


def test_a_network_that_never_sees_an_end_is_told_to_explore():
    first = rltui.train("mountain-car", "ppo", max_steps=300, steps=10_000)
    (diagnosis,) = first.diagnoses
    assert "No episode has ended" in diagnosis.problem
    assert rltui.train("mountain-car", max_steps=300, steps=100_000, **diagnosis.options).greedy_return > -200


def test_a_short_run_misses_the_threshold_and_a_longer_one_reaches_it():
    (diagnosis,) = rltui.train("cart-pole", "ppo", steps=600).diagnoses
    assert "against a threshold of 475" in diagnosis.problem
    assert rltui.train("cart-pole", "ppo", **diagnosis.options).stopped == "solved"


class Signs(gymnasium.Env):
    """Say whether the sum of twelve numbers is above 0."""

    observation_space = gymnasium.spaces.Box(-1, 1, (12,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = 20
        return self.draw(), {}

    def draw(self):
        self.numbers = self.np_random.uniform(-1, 1, 12)
        return self.numbers

    def step(self, action):
        reward = float(action == (self.numbers.sum() > 0))
        self.left -= 1
        return self.draw(), reward, self.left == 0, False, {}


def test_bins_over_many_numbers_give_way_to_a_network(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Signs-v0", Signs, reward_threshold=18)
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    monkeypatch.setattr("rltui.evaluation.policy_tests.PYTHON_BUDGET", 4000)
    (diagnosis,) = rltui.train("gym:Signs-v0", gamma=0, algo="q-learning", steps=2000).diagnoses
    assert "too coarse" in diagnosis.problem
    assert rltui.train("gym:Signs-v0", gamma=0, steps=10_000, **diagnosis.options).greedy_return > 18
