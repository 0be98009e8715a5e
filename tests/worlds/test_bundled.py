import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rltui.formats.packing import pack_world, unpack_world
from rltui.worlds.opening import bundled_names, bundled_summary, open_world
from tests.worlds.dense import optimal_values, policy_values, shortest_path

KNOWN = json.loads(Path(__file__).with_name("known_values.json").read_text())
TABLES = [(name, kind) for name, tables in KNOWN.items() for kind in tables if kind != "source"]


@pytest.mark.parametrize(("name", "kind"), TABLES)
def test_known_values(name, kind):
    world = open_world(name).world
    step = world.change_steps[0] if kind == "v_star_after_change" else 0
    mdp = world.mdp(step)
    values = (
        policy_values(world, mdp.available / mdp.max_actions)
        if kind == "v_random"
        else optimal_values(world, step)
    )
    shown = np.where(world.valued(step), values[:-1].reshape(world.shape), np.nan)
    np.testing.assert_allclose(shown, np.array(KNOWN[name][kind], float), atol=1.5e-6, rtol=0)


def test_two_state():
    world = open_world("two-state").world
    assert optimal_values(world) == pytest.approx([61.034483, 57.931034], abs=1e-6)
    assert policy_values(world, np.array([[1, 0], [1, 0]])) == pytest.approx([60.889831, 57.754237], abs=1e-6)


def test_maximization_bias():
    world = open_world("maximization-bias").world
    assert world.state_names == ("A", "B", "end")
    assert world.mdp().n_actions.tolist() == [2, 10, 1]
    assert world.mdp().noise.tolist() == [0, 0] + [1] * 10
    assert optimal_values(world) == pytest.approx([0, -0.1, 0])


def test_the_key_is_a_detour():
    assert shortest_path(open_world("key-door").world) == 4 + 6 + 5


@pytest.mark.parametrize("name", bundled_names())
def test_is_described_and_survives_writing_and_pickling(name):
    opened = open_world(name)
    world = opened.world
    assert world.about and opened.path is None
    assert unpack_world(pack_world(world)) == world == pickle.loads(pickle.dumps(world))
    assert world.model() is world.model()


def test_opening_imports_nothing_heavy():
    code = (
        "import sys; from rltui.worlds.opening import open_world; open_world('cliff').world.mdp();"
        "print(*{'numba', 'scipy', 'tomlkit', 'gymnasium'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("name", bundled_names())
def test_the_summary_in_the_list_is_that_of_the_world_itself(name):
    world = open_world(name).world
    kind = "continuous" if not world.states.finite else "POMDP" if world.observation_names else "table"
    size = "{}x{}".format(*world.shape) if hasattr(world, "shape") else kind
    assert bundled_summary(name) == (size, world.about)
