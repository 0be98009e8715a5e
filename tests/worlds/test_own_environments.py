"""A score is of the environment that was learned, a replay is checked, and a failure loses no step."""

import itertools
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformReward
from pytest import approx

import rltui
from rltui.api.sources import open_run
from rltui.errors import RltuiError
from rltui.formats.environments import make_environment
from rltui.run.storage.container import read_header

INPUTS = Path(__file__).parents[1] / "inputs"


@pytest.fixture(autouse=True)
def own_modules(monkeypatch):
    monkeypatch.syspath_prepend(INPUTS / "envs")


def played_return(env, trained, seed=0):
    observation, _ = env.reset(seed=seed)
    total = 0.0
    while True:
        observation, reward, terminated, truncated, _ = env.step(trained.act(observation))
        total += reward
        if terminated or truncated:
            return total


class Arms(gymnasium.Env):
    """One pull an episode. A subclass says what it pays."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2)
    episodes = 0
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes += 1
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, float(self.pay(action)), True, False, {}

    def pay(self, action):
        return action


class ChangedAfterMaking(Arms, gymnasium.utils.EzPickle):
    """A copy of it is made again from its arguments, and so forgets `prize`."""

    def __init__(self):
        gymnasium.utils.EzPickle.__init__(self)
        self.prize = 1

    def pay(self, action):
        return action == self.prize


class Numbered(Arms):
    """Each one that is made pays on the other arm."""

    made = itertools.count()

    def __init__(self):
        self.prize = next(self.made) % 2

    def pay(self, action):
        return 3 * (action == self.prize)


@pytest.mark.parametrize("seed", range(3))
def test_a_bandit_that_is_drawn_when_made(seed):
    trained = rltui.train("gym:myenvs:Bandit-v0", steps=15_000, seed=seed)
    assert trained.to_dict()["greedy_return"] == 9


def test_a_lake_that_is_drawn_when_made():
    trained = rltui.train("gym:FrozenLake-v1,map_name=None,is_slippery=False", initial_value=1, steps=60_000)
    # Gymnasium draws only lakes that can be crossed.
    assert trained.to_dict()["greedy_value"] == approx(trained.to_dict()["optimal_value"])
    assert trained.to_dict()["optimal_value"] > 0


def test_each_one_that_is_made_differs(monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Numbered-v0", gymnasium.envs.registration.EnvSpec("Numbered-v0", Numbered)
    )
    assert rltui.train("gym:Numbered-v0", steps=500).to_dict()["greedy_return"] == 3


def test_a_wrapper_that_reads_the_original_through_a_closure():
    cliff = gymnasium.make("CliffWalking-v1", max_episode_steps=100)
    cliff.reset(seed=0)
    env = TransformReward(cliff, lambda reward: reward - (11 - cliff.unwrapped.s % 12))
    trained = rltui.train(env, steps=40_000, alpha=0.5)
    # 13 steps, and the distances 11, 10, ... 0, 0 from the goal's column.
    assert trained.to_dict()["greedy_return"] == -13 - 66 == played_return(env, trained)


def test_an_environment_that_was_changed_after_it_was_made():
    env = ChangedAfterMaking()
    env.prize = 0
    trained = rltui.train(env, steps=500)
    assert (trained.act(0), trained.to_dict()["greedy_return"]) == (0, 1)


def test_a_state_is_not_clipped_by_guessed_bounds():
    # Driving straight to 60 costs 59/2, and the 90 steps there cost 1/60 on every other one.
    best = -59 / 2 - 45 / 60
    assert rltui.train("gym:myenvs:Road-v0").to_dict()["greedy_return"] == approx(best, abs=3)


@pytest.mark.parametrize(("algo", "high"), [("dqn", 255), ("ppo", 255), ("dqn", 30)])
def test_a_network_scales_by_what_is_seen(algo, high):
    env = gymnasium.Wrapper(make_environment(f"gym:small_envs:Loose-v0,high={high}"))  # It is not explored.
    trained = rltui.train(env, algo, steps=15_000)
    assert trained.to_dict()["greedy_return"] == 1


@pytest.mark.parametrize("name", ["OwnPole-v0", "MyPole-v0"])
def test_the_name_of_a_class_gives_it_no_bounds(shell, name):
    assert "-240 to 240" in shell.text(f"show gym:myenvs:{name}")


class LateSwitch(Arms):
    def pay(self, action):
        return action == (self.episodes > 1000)


class WearsOut(Arms):
    def pay(self, action):
        return action if self.steps < 1500 else action / 2


@pytest.mark.parametrize("kind", [LateSwitch, WearsOut])
def test_a_replay_that_gives_other_numbers_is_refused(kind):
    run = rltui.train(kind(), steps=300).run
    rltui.train(run, steps=1500)
    with pytest.raises(RltuiError, match="other numbers"):
        run.seek(0)
        rltui.train(run, steps=300)


@pytest.mark.parametrize(
    "chance",
    ["rd.randrange(4)", "rd.choice([0, 1, 2, 3])", "__import__('os').urandom(1)[0] % 4"],
)
def test_an_algorithm_with_its_own_randomness_repeats_or_is_refused(tmp_path, chance):
    agent = tmp_path / "agent.py"
    agent.write_text((INPUTS / "aliased_random.py").read_text().replace("rd.randrange(4)", chance))
    run, _ = open_run("gridworld", str(agent), named_by_user=True)
    run.advance(200)
    before = run.engine.estimate().q.copy()
    try:
        run.seek(0)
        run.advance(200)
    except RltuiError as error:
        assert "go back" in str(error)
    else:
        assert np.array_equal(run.engine.estimate().q, before)


@pytest.mark.parametrize(
    ("mode", "cause"),
    [("exit", "sys.exit(0)"), ("raise", "RuntimeError: boom"), ("nanr", "nan"), ("none", "None")],
)
def test_a_failing_environment_is_named_and_its_run_is_saved(shell, mode, cause):
    message = shell.refusal(f"train gym:badenv:Bad-v0,mode={mode},at=2000 --save a.run --steps 5000")
    steps = read_header(Path("a.run")).steps
    assert cause in message and f"at step {steps + 1:,}" in message and "on action" in message
    assert 1500 < steps < 2000  # A few hundred calls try it out before the run.


def test_a_short_run_takes_few_steps_of_the_environment():
    env = gymnasium.make("CartPole-v1")
    calls = []
    counted = TransformReward(env, lambda reward: calls.append(reward) or reward)
    rltui.train(counted, steps=10).to_dict()
    assert len(calls) < 3000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("train mountain-car --until optimal", "best policy is not known"),
        ("train gym:FrozenLake-v1,map_name=nope", "map_name 'nope'"),
        ("compare gym:Blackjack-v1 --algo sarsa --policies p.pdf", "--policies"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(shell, line, cause):
    assert cause in shell.refusal(line)


def test_the_advice_for_a_stream_solves_it(shell):
    command = f"train {INPUTS / 'stream.csv'} --gamma 0.99"
    assert "set initial-value to 20" in " ".join(shell.text(command).split())
    advised = shell.json(f"{command} --initial-value 20")
    assert advised["greedy_value"] == approx(advised["optimal_value"])


def test_why_explains_an_offline_run_in_a_continuous_world(shell):
    assert "(-0.5, 0)" in shell.text(f"why mountain-car --offline {INPUTS / 'car-steps.csv'}")


def test_the_bare_environment_keeps_taxis_starts(tmp_path):
    env = gymnasium.make("Taxi-v4")
    rltui.export(env.unwrapped, tmp_path / "world.toml", max_steps=env.spec.max_episode_steps)
    starts = env.unwrapped.initial_state_distrib
    values = np.zeros(500)
    for _ in range(30):  # No best episode is longer.
        values = np.array(
            [
                max(r + 0.99 * values[after] * (not done) for ((_, after, r, done),) in actions.values())
                for actions in env.unwrapped.P.values()
            ]
        )
    for world in (env.unwrapped, tmp_path / "world.toml"):
        assert rltui.solve(world, gamma=0.99).start_value == approx(starts @ values)
