import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env

from rltui.errors import RltuiError
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.opening import bundled_names, open_world, parse_world
from rltui.worlds.table import TableWorld
from tests.worlds.dense import dense, optimal_values

LAKE, CLIFF = ("left", "down", "right", "up"), ("up", "right", "down", "left")


def make(world, **options):
    return gymnasium.make("rltui.gym:rltui/World-v0", world=world, **options)


@pytest.mark.parametrize(
    ("source", "name", "actions"),
    [
        ("frozen-lake", "FrozenLake-v1", LAKE),
        ("frozen-lake-8x8", "FrozenLake8x8-v1", LAKE),
        ("cliff", "CliffWalking-v1", CLIFF),
        ("gym:FrozenLake8x8-v1", "FrozenLake8x8-v1", LAKE),
        ("gym:CliffWalkingSlippery-v1", "CliffWalkingSlippery-v1", CLIFF),
    ],
)
def test_transitions_equal_gymnasiums(source, name, actions):
    world, table = open_world(source).world, gymnasium.make(name).unwrapped.P
    assert isinstance(world, GridWorld)
    mdp = world.mdp()
    p, r = dense(mdp)
    for state in np.flatnonzero(~mdp.terminal):
        for theirs, action in enumerate(map(world.action_names().index, actions)):
            for probability, successor, reward, terminated in table[state][theirs]:
                p[state, action, successor] -= probability
                r[state, action] -= probability * reward
                assert mdp.terminal[successor] == terminated
    assert abs(p).max() < 1e-12 and abs(r).max() < 1e-12


@pytest.mark.parametrize(("gamma", "value"), [(1, 7.93), (0.99, 6.327464)])
def test_taxi(gamma, value):
    world = open_world("gym:Taxi").world.with_rules({"gamma": gamma})
    assert world.mdp().mean_over_starts(optimal_values(world)) == pytest.approx(value, abs=1e-6)
    assert world.step_limit == 200 and parse_world(world.to_toml()) == world


def test_a_lake_with_a_table_of_its_own_is_not_drawn_as_the_usual_grid(monkeypatch):
    def altered():
        env = FrozenLakeEnv(is_slippery=False)
        env.P[0][0] = [(1.0, 15, 50, True)]
        return env

    monkeypatch.setitem(
        gymnasium.registry, "Altered-v0", gymnasium.envs.registration.EnvSpec("Altered-v0", altered)
    )
    world = open_world("gym:Altered-v0").world
    assert isinstance(world, TableWorld) and optimal_values(world)[0] == 50


def test_an_unknown_id_is_refused():
    with pytest.raises(RltuiError, match=r"gym:Nope: .*doesn't exist"):
        open_world("gym:Nope")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in bundled_names() if open_world(name).world.states.finite])
def test_check_env(name):
    check_env(make(name).unwrapped)


def test_truncation_is_not_termination():
    env = make(parse_world("S.G", ".txt"), max_steps=2, render_mode="ansi")
    env.reset(seed=0)
    assert [env.step(action)[:4] for action in (2, 3)] == [(0, -1, False, False), (1, -1, False, True)]
    assert env.render() == "S@G\n"
    env.reset()
    assert [env.step(3)[:4] for _ in range(2)] == [(1, -1, False, False), (2, 10, True, False)]


def test_a_change_counts_steps_across_episodes_and_restarts_a_buried_agent():
    env = make(parse_world("map = 'S.G'\n[[change]]\nat_step = 2\nmap = 'S#G'"))
    env.reset(seed=0)
    assert env.step(3)[0] == 1
    env.reset()
    assert env.step(3)[:3] == (0, -1, False)


def test_the_published_table_reads_back():
    world = open_world("gym:rltui.gym:rltui/World-v0", named_by_user=True).world.with_rules({"gamma": 0.9})
    assert optimal_values(world)[0] == pytest.approx(-0.434062, abs=1e-6)
