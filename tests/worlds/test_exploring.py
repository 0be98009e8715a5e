"""Exploring an environment into a table, obeying its masks, and choosing its default algorithm."""

import random
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from pytest import approx

import rltui
from rltui.api.sources import open_run
from rltui.errors import RltuiError
from rltui.worlds.gym.spaces import Encoding

STATES = 8
ACTIONS = 3


class RandomMdp(gymnasium.Env):
    """Its last state is terminal. With `masked`, it raises an error for an action that it forbids."""

    observation_space = spaces.Discrete(STATES)
    action_space = spaces.Discrete(ACTIONS)

    def __init__(self, seed, outcomes=1, masked=False):
        rng = np.random.default_rng(seed)
        self.successors = rng.integers(STATES, size=(STATES, ACTIONS, outcomes))
        self.rewards = rng.integers(-3, 4, (STATES, ACTIONS))
        self.masks = rng.random((STATES, ACTIONS)) < (0.5 if masked else 1)
        self.masks[np.arange(STATES), rng.integers(ACTIONS, size=STATES)] = True
        if masked:
            self.action_masks = self.mask

    def mask(self):
        return self.masks[self.state]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        assert self.masks[self.state, action]
        reward = self.rewards[self.state, action]
        choices = self.successors[self.state, action]
        self.state = int(choices[self.np_random.integers(len(choices))] if len(choices) > 1 else choices[0])
        return self.state, reward, self.state == STATES - 1, False, {}

    def best_value(self, gamma):
        values = np.zeros(STATES)
        for _ in range(200):
            values = np.where(
                self.masks, self.rewards + gamma * values[self.successors].mean(2), -np.inf
            ).max(1)
            values[-1] = 0
        return values[0]


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("seed", range(8))
def test_a_deterministic_environment_is_solved_exactly(seed, masked):
    env = RandomMdp(seed, masked=masked)
    solved = rltui.solve(env, gamma=0.8)
    assert solved.start_value == approx(env.best_value(0.8)) and not solved.world.estimated


@pytest.mark.parametrize("seed", range(3))
def test_a_random_one_is_estimated_and_no_policy_is_called_optimal(seed):
    env = RandomMdp(seed, outcomes=2)
    trained = rltui.train(env, gamma=0.8, steps=300).to_dict()
    assert trained["optimal_value"] == approx(env.best_value(0.8), abs=0.3)
    assert (trained["estimated"], trained["greedy_exact"], trained["optimal"]) == (True, False, None)
    assert trained["scored_against"] == "estimated Q*"


class Walk(gymnasium.Env):
    """Three steps to the right end the episode."""

    observation_space = spaces.Discrete(5)
    action_space = spaces.Discrete(2)
    episodes = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += 1
        self.cell = 0
        self.clock = 0
        return 0, {}

    def step(self, action):
        self.clock += 1
        self.cell = max(self.cell + self.move(action), 0)
        return self.cell, self.reward(), self.cell >= 3, False, {}

    def move(self, action):
        return 1 if action else -1

    def reward(self):
        return -1.0


class PaysByClock(Walk):
    def reward(self):
        return -float(self.clock)


class SlipsGlobally(Walk):
    def move(self, action):
        return super().move(action) * (random.random() < 0.5)


class ChangesLate(Walk):
    def reward(self):
        return -1.0 if self.episodes < 1000 else -2.0


def test_a_step_that_never_returns_is_given_up(monkeypatch):
    released = threading.Event()

    class Hangs(Walk):
        def reward(self):
            if threading.current_thread() is not threading.main_thread():
                released.wait()
            return -1.0

    monkeypatch.setattr("rltui.worlds.gym.exploring._PATIENCE", 0)
    world = rltui.load(Hangs())
    released.set()
    assert "too slow" in world.why_no_table


def test_a_hidden_clock_gives_no_table():
    with pytest.raises(RltuiError, match="depends on more than its observation"):
        rltui.solve(PaysByClock())


def test_the_global_generator_is_sampled_and_left_as_it_was(monkeypatch):
    monkeypatch.setattr("rltui.worlds.gym.instance.Instance.trial", lambda *_: np.zeros((1, 2)))
    before = random.getstate()
    # Each of three moves takes two tries on average.
    assert rltui.solve(SlipsGlobally(), gamma=1).start_value == approx(-6, abs=0.3)
    assert random.getstate() == before


def test_a_step_that_the_table_lacks_takes_back_the_claim_to_be_exact():
    early = rltui.train(ChangesLate(), steps=100)
    late = rltui.train(ChangesLate(), steps=6000)
    assert early.greedy_exact and not late.greedy_exact and late.optimal is None
    assert "only an estimate" in " ".join(late.notes) and late.greedy_return == -6


@pytest.mark.parametrize("seed", range(3))
def test_masks_are_obeyed_without_a_table(seed):
    env = RandomMdp(seed, masked=True)
    trained = rltui.train(
        gymnasium.wrappers.TimeLimit(gymnasium.Wrapper(env), 20), gamma=0.5, steps=4000, epsilon=1, alpha=1
    )
    assert not trained.world.model()
    assert trained.values["0"] == approx(env.best_value(0.5), abs=0.01)
    assert env.masks[0, trained.act(0)]
    assert all(env.masks[state, trained.act(state, env.masks[state])] for state in range(STATES))


@pytest.mark.parametrize(("mask", "message"), [([0, 0, 0], "allows no action"), ([1, 0], "not 3 zeros")])
def test_a_mask_that_cannot_be_obeyed_is_named(mask, message):
    env = RandomMdp(0)
    env.action_masks = lambda: mask
    with pytest.raises(RltuiError, match=message):
        rltui.load(env)


class Noise(gymnasium.Env):
    action_space = spaces.Discrete(2)

    def __init__(self, shape):
        self.observation_space = spaces.Box(0, 1, shape)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(self.observation_space.shape), {}

    def step(self, action):
        return self.np_random.random(self.observation_space.shape), 0.0, False, False, {}


@pytest.mark.parametrize(("shape", "algo"), [((4,), "q-learning"), ((5,), "ppo"), ((10, 10, 4), "ppo")])
def test_the_default_algorithm_suits_the_width(shape, algo):
    assert open_run(Noise(shape))[0].engine.algorithm_spec.name == algo


def test_arrays_are_flattened_and_text_is_left_out():
    space = spaces.Dict({"z": spaces.Box(0, 9, (2, 1, 2)), "say": spaces.Text(5), "a": spaces.Discrete(3)})
    row = np.zeros(5)
    Encoding.of(space).write({"z": np.arange(4).reshape(2, 1, 2), "say": "go", "a": 2}, row)
    assert row.tolist() == [2, 0, 1, 2, 3]


@pytest.mark.parametrize("observation", [np.array([1.0]), np.array([1, np.nan]), None, "text"])
def test_a_wrong_observation_never_reaches_the_ring(observation):
    row = np.zeros(2)
    with pytest.raises(RltuiError, match="is not 2 finite numbers"):
        Encoding.of(spaces.Box(0, 1, (2,))).write(observation, row)
    assert not row.any()
