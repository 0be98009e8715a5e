"""Gymnasium environments that are stepped through their own `step`."""

import pickle
import random
import sys
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.wrappers import TimeLimit, TransformReward
from pytest import approx

import rltui
from rltui.api.sources import open_run
from rltui.errors import RltuiError
from rltui.formats.environments import parse_source
from rltui.worlds.gym.instance import Instance
from rltui.worlds.gym.spaces import Encoding


class Corridor(gymnasium.Env):
    """Action 6 goes right four times in five, and 5 goes left. Cell 13 pays 1 and ends the episode."""

    metadata = {"render_modes": ["ansi"]}  # noqa: RUF012
    observation_space, action_space = spaces.Discrete(4, start=10), spaces.Discrete(2, start=5)

    def __init__(self, fails_at=0, dice=None):
        self.fails_at, self.dice, self.calls = fails_at, dice, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 10
        return self.cell, {}

    def step(self, action):
        assert action in (5, 6)
        self.calls += 1
        if self.calls == self.fails_at:
            raise KeyError("wheel")
        right = action == 6 and (self.dice or self.np_random).random() < 0.8
        self.cell = self.cell + 1 if right else max(self.cell - 1, 10)
        return self.cell, float(self.cell == 13), self.cell == 13, False, {}

    def render(self):
        return "@".rjust(self.cell - 9)


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=30)


def table(run):
    return np.nan_to_num(run.engine.estimate().q)


def test_it_learns_what_the_environment_and_its_wrappers_pay():
    env = TransformReward(Corridor(), lambda reward: 7 * reward)
    result = rltui.train(env, gamma=0.5, steps=5000, alpha=0.01, epsilon=1)
    # v2 = 0.8 × 7 + 0.1 v1, v1 = 0.4 v2 + 0.1 v0, v0 = 0.4 v1 + 0.1 v0
    exact = np.linalg.solve([[0.9, -0.4, 0], [-0.1, 1, -0.4], [0, -0.1, 1]], [0, 0, 5.6])
    assert result.greedy_value == approx(exact[0], abs=0.15) and result.greedy_return == 7
    assert [result.act(cell) for cell in (10, 11, 12)] == [6, 6, 6]
    assert 5000 < env.unwrapped.calls < 10_500  # The object itself is stepped, for learning and for scoring.


def test_a_time_limit_inside_it_truncates():
    class Hasty(gymnasium.Wrapper):
        def step(self, action):
            return *super().step(action)[:3], True, {}

    for env, length in (TimeLimit(Corridor(), 2), 2), (Hasty(Corridor()), 1):
        result = rltui.train(env, steps=10)
        assert result.episodes == 10 // length and not result.run.engine.clock.terminations


def test_going_back_and_resuming_repeat_the_run(tmp_path):
    whole = rltui.train("gym:Corridor-v0", steps=300)
    part = rltui.train("gym:Corridor-v0", steps=151, save=tmp_path / "a.run")
    assert np.array_equal(table(rltui.train(tmp_path / "a.run", steps=149).run), table(whole.run))
    for step in range(160, 150, -1):
        whole.run.seek(step)
        assert whole.run.engine.env.rendering().text == "@".rjust(whole.run.engine.agent.env_state + 1)
    assert np.array_equal(table(whole.run), table(part.run))


def test_the_user_may_step_their_environment_between_two_parts_of_a_run():
    env = Corridor()
    run = rltui.train(env, steps=101).run
    env.reset(seed=5), env.step(6), env.step(6)
    assert np.array_equal(
        table(rltui.train(run, steps=99).run), table(rltui.train(Corridor(), steps=200).run)
    )


def test_one_that_cannot_be_copied_still_trains():
    env = Corridor()
    env.lock = threading.Lock()
    assert np.array_equal(
        table(rltui.train(env, steps=200).run), table(rltui.train(Corridor(), steps=200).run)
    )


def test_one_that_ignores_its_seed_says_so_and_cannot_go_back():
    result = rltui.train(Corridor(dice=random.Random(0)), steps=100)
    assert "does not repeat" in result.notes[-1]
    with pytest.raises(RltuiError, match="cannot go back"):
        result.run.seek(50)
    assert rltui.train(result.run, steps=10).steps == 110


def test_its_error_is_reported_and_the_run_stands_just_before_it():
    run = open_run(Corridor(fails_at=701))[0]
    with pytest.raises(RltuiError, match="at step 701, Corridor failed: KeyError: 'wheel'"):
        run.advance(1000)
    assert run.engine.steps == 700
    assert np.array_equal(table(run), table(rltui.train(Corridor(), steps=700).run))


def test_a_saved_run_holds_no_code_so_an_own_environment_is_given_again(tmp_path):
    def make():
        return TransformReward(gymnasium.make("Corridor-v0"), lambda reward: -reward)

    path = tmp_path / "a.run"
    rltui.train(make(), steps=55, save=path)
    with pytest.raises(RltuiError, match="add env="):
        rltui.train(path, steps=45)
    assert np.array_equal(
        table(rltui.train(path, env=make(), steps=45).run), table(rltui.train(make(), steps=100).run)
    )


def test_a_layout_never_imports_a_module(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit")
    (tmp_path / "world.toml").write_text("gymnasium = 'planted:Corridor-v0'")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RltuiError, match="only if you name it"):
        rltui.load(tmp_path / "world.toml")
    assert "planted" not in sys.modules
    (tmp_path / "world.toml").write_text("gymnasium = 'Corridor-v0,fails_at=1'")
    with pytest.raises(RltuiError, match="only if you name it"):
        rltui.load(tmp_path / "world.toml")


def test_an_object_is_saved_by_its_id_only_if_that_makes_the_same_one():
    assert rltui.load(gymnasium.make("Blackjack-v1", sab=False)).source == "Blackjack-v1,sab=False"
    env = gymnasium.make("CartPole-v1", max_episode_steps=99)
    assert rltui.load(env).source == "CartPole-v1,max_episode_steps=99"
    env.unwrapped.x_threshold = 9
    assert rltui.load(env).source == ""


def test_a_world_with_a_lambda_reaches_another_process():
    world = rltui.load(TransformReward(Corridor(), lambda reward: 2 * reward))
    assert pickle.loads(pickle.dumps(world)) == world
    (result,) = rltui.compare(world, "q-learning", runs=2, episodes=100, jobs=1).results
    assert result.median("greedy_value") > 1.8


def test_real_observations_reach_the_learner_as_they_were_given():
    run = rltui.train("gym:CartPole-v1", "sarsa-lambda", steps=3).run
    env, steps = gymnasium.make("CartPole-v1"), run.engine.recent.latest(3)
    env.reset(seed=int(run.engine.env.episode.seed))
    expected = [env.step(action)[0] for action in steps["action"].tolist()]
    assert np.array_equal(run.engine.env.observations[steps["next_state"]], expected)


@pytest.mark.parametrize("seed", range(5))
def test_nested_spaces_number_their_states_one_to_one(seed):
    sizes = np.random.default_rng(seed).integers(1, 4, 3)
    parts = spaces.Discrete(sizes[0], start=-1), spaces.MultiDiscrete(sizes[1:]), spaces.MultiBinary(2)
    space = spaces.Dict({"b": spaces.Tuple(parts), "a": spaces.Box(2, 3, (1,), int)}, seed=seed)
    encoding, samples = Encoding.of(space), [space.sample() for _ in range(300)]
    pairs = {(encoding.state(sample), str(spaces.flatten(space, sample))) for sample in samples}
    assert len(pairs) == len(dict(pairs)) == len({flat for _, flat in pairs})
    assert 0 <= min(pairs)[0] <= max(pairs)[0] < 8 * sizes.prod()


def test_keywords():
    assert parse_source("m:A-v0, sab=true,desc=['SF','FG'],map_name=8x8,p=0.5") == (
        "m:A-v0",
        {"sab": True, "desc": ["SF", "FG"], "map_name": "8x8", "p": 0.5},
    )
    assert rltui.solve("gym:FrozenLake-v1,is_slippery=False").start_value == approx(0.99**5)


@pytest.mark.parametrize("name", ["FrozenLake-v1,is_slippery=False", "CliffWalking-v1", "Taxi-v4"])
def test_a_policy_from_a_table_acts_in_gymnasiums_own_numbers(name, tmp_path):
    rltui.train(f"gym:{name}", "value-iteration", save=tmp_path / "a.run")
    result, (env_id, keywords) = rltui.train(tmp_path / "a.run", steps=1), parse_source(name)
    env = gymnasium.make(env_id, **keywords)
    observation, total = env.reset(seed=0)[0], 0
    for _ in range(20):
        observation, reward, terminated, *_ = env.step(result.act(observation))
        total += reward
        if terminated:
            break
    assert terminated and total >= {"F": 1, "C": -13, "T": 3}[name[0]]


def test_taxis_states_are_named_by_their_parts():
    taxi = gymnasium.make("Taxi-v4").unwrapped
    states = rltui.load("gym:Taxi-v4").states
    assert all(states.decoded(states.find(str(state))) == tuple(taxi.decode(state)) for state in range(500))
    line = rltui.trace("gym:Taxi-v4", steps=1, start="209").trace[0].explanation[0]
    assert line.startswith("(2,0) Y→G ")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"action_space": spaces.MultiBinary(2)}, "actions are MultiBinary"),
        ({"action_space": spaces.MultiDiscrete([2, 2])}, "actions are MultiDiscrete"),
        (
            {"observation_space": spaces.Box(0, 255, (84, 84, 3), np.uint8)},
            "84×84×3, past the limit of 4,096",
        ),
        ({"observation_space": spaces.Text(5)}, "observations are Text"),
    ],
)
def test_refusals_name_the_cause(change, message):
    env = Corridor()
    vars(env).update(change)
    with pytest.raises(RltuiError, match=message):
        rltui.load(env)


def test_an_observation_outside_its_space_is_an_error_and_not_an_index():
    env = Corridor()
    env.observation_space = spaces.Discrete(2, start=10)
    with pytest.raises(RltuiError, match="12 is outside the observation space"):
        rltui.train(env, steps=1000)


def test_a_fixed_policy_is_evaluated_without_a_model():
    result = rltui.train(Corridor(), "mc-prediction", policy="6", gamma=0.5, episodes=1500)
    exact = np.linalg.solve([[0.9, -0.4, 0], [-0.1, 1, -0.4], [0, -0.1, 1]], [0, 0, 0.8])
    assert [result.values[cell] for cell in ("10", "11", "12")] == approx(exact, abs=0.03)


class CountingLake(FrozenLakeEnv):
    calls = 0

    def step(self, action):
        self.calls += 1
        return super().step(action)


def test_an_object_with_a_table_is_stepped_and_has_exact_values():
    env = CountingLake(is_slippery=False)
    result = rltui.train(env, steps=3000, alpha=1, epsilon=1)
    assert env.calls == 3000
    assert result.greedy_exact and result.optimal_value == approx(0.99**5)


@pytest.mark.parametrize(
    ("source", "steps"),
    [
        ("gym:Taxi-v4", 0),
        ("gym:Taxi-v4,is_rainy=True", 450),
        ("gym:FrozenLake-v1,map_name=8x8", 450),
        (gymnasium.make("Taxi-v4"), 450),
        (gymnasium.make("CliffWalking-v1"), 450),
    ],
)
def test_only_a_plain_id_is_sampled_from_its_table(source, steps, tmp_path, monkeypatch):
    whole, taken = open_run(source)[0], []
    step = Instance.step
    monkeypatch.setattr(Instance, "step", lambda self, action: taken.append(action) or step(self, action))
    whole.advance(450)
    assert len(taken) == steps and whole.engine.model
    rltui.train(source, steps=250, save=tmp_path / "a.run")
    resumed = rltui.train(tmp_path / "a.run", steps=200).run
    assert np.array_equal(table(resumed), table(whole), equal_nan=True)
    for run in (whole, resumed):
        run.seek(123)
    assert np.array_equal(table(resumed), table(whole), equal_nan=True)


def test_steps_of_a_stepped_grid_are_those_of_its_model():
    engine = rltui.train(gymnasium.make("FrozenLake-v1", is_slippery=False), steps=300).run.engine
    for t in engine.recent.latest(300):
        (at,) = engine.model.outcomes(t["state"], t["action"])
        assert (engine.model.successor[at], engine.model.reward[at]) == (t["next_state"], t["reward"])


class RichGoal(FrozenLakeEnv):
    """Random steps hardly ever reach the goal of the large lake."""

    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 5 * reward, *rest


class Biased(FrozenLakeEnv):
    """Only the frequencies differ from its table."""

    def step(self, action):
        _, self.s, reward, ends = self.P[self.s][action][self.np_random.choice(3, p=[0.2, 0.6, 0.2])]
        return self.s, reward, ends, False, {}


class StartsElsewhere(FrozenLakeEnv):
    def reset(self, **options):
        super().reset(**options)
        self.s = 2
        return 2, {}


class PayingLimit(TimeLimit):
    def step(self, action):
        state, reward, terminated, truncated, info = super().step(action)
        return state, reward + truncated, terminated, truncated, info


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RichGoal(map_name="8x8"), "reward 5.*which P does not list"),
        (Biased, "other probabilities"),
        (StartsElsewhere, "not where it starts"),
        (lambda: PayingLimit(FrozenLakeEnv(), 50), "wrapper PayingLimit"),
        (lambda: gymnasium.make("Taxi-v4", fickle_passenger=True), "fickle"),
        (lambda: type("Odd", (Corridor,), {"P": 0.5})(), "P is 0.5"),
    ],
)
def test_a_table_that_is_not_the_whole_truth_gives_no_exact_values(make, cause):
    with pytest.raises(RltuiError, match=cause):
        rltui.load(make()).mdp()


def test_a_registered_subclass_is_stepped(monkeypatch):
    spec = gymnasium.envs.registration.EnvSpec("Rich-v0", RichGoal, kwargs={"is_slippery": False})
    monkeypatch.setitem(gymnasium.registry, "Rich-v0", spec)
    assert rltui.train("gym:Rich-v0", steps=20_000, alpha=1, epsilon=1).greedy_return == 5


def test_a_step_that_departs_from_the_table_later_stops_the_run():
    class Ageing(CountingLake):
        def step(self, action):
            state, reward, *rest = super().step(action)
            return state, reward - (self.calls > 9000), *rest

    with pytest.raises(RltuiError, match="P does not list; correct P"):
        rltui.train(Ageing(is_slippery=False), steps=10_000)


def test_a_rule_that_changes_the_dynamics_leaves_the_environment_behind():
    world = rltui.load("gym:FrozenLake-v1,is_slippery=False")
    assert world.with_rules({"gamma": 0.5, "max_steps": 300}).stepped.step_limit == 300
    assert world.with_rules({"slip": 0.5}).stepped is None
    run = rltui.train(world, steps=7).run
    for other in (world.with_rules({"slip": 0.5}), world):
        run.change(other, run.engine.settings)
        run.advance(7)
    assert run.engine.steps == 21
