"""Real-valued actions: their levels, the pendulum, and Gymnasium's environments with a Box of actions."""

import csv
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiBinary
from pytest import approx

import rltui
from rltui.algorithms.catalogue import CATALOGUE
from rltui.errors import RltuiError
from rltui.evaluation.reference.approximate import ApproximateReference
from rltui.worlds import spaces
from rltui.worlds.opening import parse_world
from rltui.worlds.real_actions import RealActions, nearest_levels
from rltui.worlds.real_env import real_fields


class Recorder(gymnasium.Env):
    """It keeps the actions that it is given, and refuses any outside its space."""

    observation_space = Discrete(4)

    def __init__(self, action_space):
        self.action_space = action_space
        self.taken = []

    def reset(self, *, seed=None, options=None):
        self.time = 0
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.taken.append(action)
        self.time += 1
        return self.time, float(action.sum()), self.time == 3, False, {}


def exact_observation(env):
    angle, spin = env.unwrapped.state
    return np.array([np.cos(angle), np.sin(angle), spin])


def test_every_step_of_the_pendulum_is_gymnasiums():
    world = rltui.load("pendulum")
    env = gymnasium.make("Pendulum-v1")
    rng = np.random.default_rng(0)
    assert world.step_limit == env.spec.max_episode_steps
    assert world.starts(1, 3)[0] == approx(env.reset(seed=3)[0], abs=1e-6)
    steps = []
    for _ in range(1000):
        before = exact_observation(env)
        torque = np.sign(before[2:]) + rng.normal(0, 2, 1)  # It reaches the top speed, and is often clipped.
        reward = env.unwrapped.step(torque)[1]
        steps.append((before, torque, exact_observation(env), reward))
    before, torques, after, rewards = map(np.array, zip(*steps, strict=True))
    moved, paid, ended = world.successors(before, torques)
    assert moved == approx(after, abs=1e-9) and paid == approx(rewards) and not ended.any()
    assert abs(after[:, 2]).max() == 8 and abs(torques).max() > 2


def test_the_approximate_values_are_what_their_policy_earns():
    world = rltui.load("pendulum")
    reference = ApproximateReference(world)
    rewards = world.play(lambda seen: reference.estimate_at(seen).policy.argmax(1), 1000)
    assert (rewards @ 0.99 ** np.arange(200)).mean() == approx(reference.approximate_value, rel=0.03)
    assert rewards.sum(1).mean() > -160


@pytest.mark.parametrize("seed", range(5))
def test_the_nearest_level_is_the_nearest(seed):
    rng = np.random.default_rng(seed)
    dimensions, bins = rng.integers((1, 2), (4, 8)).tolist()
    low = rng.normal(size=dimensions)
    actions = RealActions(spaces.Box(("a",) * dimensions, tuple(low), tuple(low + 0.01)), bins)
    chosen = real_fields(actions, 50)["chosen"]
    chosen.scaled[:] = rng.normal(size=(50, dimensions))
    expected = np.linalg.norm(chosen.scaled[:, None] - actions.scaled_levels, axis=2).argmin(1).tolist()
    assert nearest_levels(chosen.scaled, bins).tolist() == expected
    assert [chosen.nearest_level(state) for state in range(50)] == expected
    assert len(set(actions.names())) == bins**dimensions


def test_action_bins_is_a_rule_that_a_layout_keeps():
    world = rltui.load("pendulum", action_bins=3)
    assert world.action_names() == ("-2", "0", "+2")
    assert parse_world(world.to_toml()) == world != rltui.load("pendulum")


def test_other_methods_take_the_levels():
    env = Recorder(Box(np.float32([0, -4]), np.float32([1, 4])))
    result = rltui.train(
        env, replace(CATALOGUE["q-learning"], interpreted=True), action_bins=2, epsilon=1, steps=0
    )
    env.taken.clear()
    result.run.advance(100)
    assert {tuple(action) for action in env.taken} == {(0, -4), (0, 4), (1, -4), (1, 4)}
    assert env.action_space.contains(result.act(1))


@pytest.mark.parametrize(
    "space", [Box(-1, 3, (2, 3)), Box(-np.inf, np.inf, (9,), float), Box(0, 9, (1,), int), Box(2, 5, ())]
)
def test_ppo_is_the_default_and_acts_within_any_box(space):
    result = rltui.train(Recorder(space), steps=100, rollout=32)
    assert result.algo == "ppo" and space.contains(result.act(1))


def test_a_log_has_the_very_actions_that_were_taken(tmp_path):
    rltui.train("pendulum", steps=50, transitions=tmp_path / "steps.csv")
    with (tmp_path / "steps.csv").open() as file:
        rows = list(csv.DictReader(file))
    world = rltui.load("pendulum")
    states = np.array([world.states.parse(row["state"]) for row in rows])
    torques = np.array([[float(row["action"].lstrip("'"))] for row in rows])
    assert world.successors(states, torques)[1] == approx([float(row["reward"]) for row in rows], abs=1e-12)
    assert len(np.unique(torques)) > 20


@pytest.mark.parametrize(
    ("world", "options", "message"),
    [
        ("cart-pole", {"action_bins": 3}, "action-bins is for real-valued actions"),
        ("cliff", {"explore": "ou"}, "explore must be one of"),
        ("pendulum", {"algo": "dqn", "action_bins": 1}, "set --action-bins to 2 or more"),
        (Recorder(Box(0, 1, (9,))), {"algo": "dqn"}, "set --action-bins to 2 or more"),
        (Recorder(Box(0, 1, (9,))), {"action_bins": 3}, "more than 4,096 actions"),
        (Recorder(MultiBinary(2)), {}, "Discrete or Box"),
    ],
)
def test_what_cannot_work_is_refused(world, options, message):
    with pytest.raises(RltuiError, match=message):
        rltui.train(world, steps=1, **options)
