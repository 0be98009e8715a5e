"""Cases with known answers, most of them mistakes that other solvers make."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from rltui.errors import RltuiError
from rltui.exact.evaluation import always_ends, evaluate, start_value
from rltui.exact.optimal import solve
from rltui.exact.reach import loop_state, reachable
from rltui.solvers.solution import Cancelled, Unbounded
from rltui.worlds.opening import open_world
from tests.solvers.building import evenly, grid, table

KNOWN = json.loads((Path(__file__).parents[1] / "worlds" / "known_values.json").read_text())
UP, DOWN, LEFT, RIGHT = np.eye(4)
PAYS_1 = "step_reward = 0\n[tiles]\nG = { reward = 1, terminal = true }"
COSTS_1 = "[tiles]\nG = { reward = -1, terminal = true }"


def bundled(name):
    return open_world(name).world


def always(mdp, action):
    return np.tile(action, (len(mdp.terminal), 1))


@pytest.mark.parametrize(
    ("name", "kind"), [(n, kind) for n in KNOWN for kind in KNOWN[n] if kind != "source"]
)
def test_textbook_values(name, kind):
    world = bundled(name)
    step = world.change_steps[0] if kind == "v_star_after_change" else 0
    mdp = world.mdp(step)
    solution = (
        evaluate(mdp, world.gamma, evenly(mdp.available)) if kind == "v_random" else solve(mdp, world.gamma)
    )
    shown = np.where(world.valued(step), solution.values[:-1].reshape(world.shape), np.nan)
    np.testing.assert_allclose(shown, np.array(KNOWN[name][kind], float), atol=1.5e-6, rtol=0)
    assert solution.error_bound <= 1e-6 and solution.notes == ()
    assert start_value(mdp, world.gamma, evenly(solution.best)) == approx(solution.start_value)


def test_two_state():
    mdp = bundled("two-state").mdp()
    assert solve(mdp, 0.9).values == approx([61.034483, 57.931034], abs=1e-6)
    solution = evaluate(mdp, 0.9, always(mdp, [1, 0]))
    assert solution.values == approx([60.889831, 57.754237], abs=1e-6)
    assert solution.q[1] == approx([57.754237, 3 + 0.9 * 60.889831], abs=1e-6)


@pytest.mark.parametrize(("on", "value"), [("enter", 1), ("leave", 0.9)])
def test_a_goal_pays_once(on, value):
    rules = f"step_reward = 0\n[tiles]\nG = {{ reward = 1, terminal = true, on = '{on}' }}"
    assert solve(grid("SG", rules).mdp(), 0.9).start_value == approx(value)


def test_a_tie_at_gamma_1():
    solution = solve(grid("S.\n.G", COSTS_1).mdp(), 1)
    assert solution.start_value == -2
    assert solution.q[0].tolist() == [-3, -2, -3, -2]
    assert solution.best[0].tolist() == [False, True, False, True]


def test_a_walled_off_start():
    world = grid("S.#.G", COSTS_1)
    assert solve(world.mdp(), 0.9).start_value == approx(-10)
    solution = solve(world.mdp(), 1, name=world.state_name)
    assert solution.values[:4].tolist() == [-np.inf, -np.inf, 0, -1]
    (note,) = solution.notes
    assert f"minus infinity at {world.state_name(0)} and 1 other state:" in note
    assert reachable(world.mdp())[:5].tolist() == [True, True, False, False, False]


def test_unbounded_values_name_a_state_on_the_loop():
    with pytest.raises(Unbounded, match=r"unbounded.*<(1|3|6|8|11|13|16|21)>"):
        solve(bundled("jumps").mdp(), 1, name="<{}>".format)


def test_a_slow_discount_is_solved_to_the_end():
    """The best loop pays 10 every 5 steps."""
    assert solve(bundled("jumps").mdp(), 0.999).values[1] == approx(10 / (1 - 0.999**5), abs=1e-8)


def test_the_tied_actions_arrive():
    mdp = bundled("frozen-lake-8x8").mdp()
    solution = solve(mdp, 1)
    assert solution.start_value == approx(1, abs=1e-12)
    assert solution.best[0].all()
    assert evaluate(mdp, 1, evenly(solution.best)).values == approx(solution.values, abs=1e-12)


def test_frozen_lake_with_and_without_a_time_limit():
    mdp = bundled("frozen-lake").mdp()
    assert solve(mdp, 1).start_value == approx(14 / 17)
    assert solve(mdp, 1, horizon=100).start_value == approx(0.744190, abs=1e-6)


def test_a_time_limit_changes_the_best_action():
    mdp = table([(0, 0, 2, 1, 1), (0, 1, 1, 1, 0), (1, 0, 2, 1, 5)])
    assert solve(mdp, 1, horizon=1).best[0].tolist() == [True, False]
    assert solve(mdp, 1, horizon=10**6).best[0].tolist() == [False, True]


def test_taxi():
    mdp = bundled("gym:Taxi-v4").mdp()
    assert solve(mdp, 1).start_value == approx(7.93)
    assert solve(mdp, 0.99).start_value == approx(6.327464, abs=1e-6)


def test_the_best_epsilon_greedy_policies():
    assert solve(bundled("windy").mdp(), 1, epsilon=0.1).start_value == approx(-17.05, abs=0.005)
    assert solve(bundled("cliff").mdp(), 1, epsilon=0.1).start_value == approx(-20.7, abs=0.05)


def test_a_distant_goal_gets_a_note():
    mdp = grid("S" + "." * 3631 + "G").mdp()
    (note,) = solve(mdp, 0.9).notes
    assert "indistinguishable" in note and "3,632 steps" in note and note.endswith("Try gamma 0.999.")
    assert solve(mdp, 0.999).notes == ()


@pytest.mark.parametrize("length", [201, 3000])
def test_tiny_values_are_told_apart(length):
    solution = solve(grid("S" + "." * (length - 1) + "G", PAYS_1).mdp(), 0.9)
    assert solution.start_value == approx(0.9 ** (length - 1), rel=1e-9, abs=0)
    assert (solution.best[:length] == RIGHT).all()


def test_rounding_neither_breaks_a_tie_nor_makes_a_loop_pay():
    rows = [(0, 0, 1, 1, 0.1), (1, 0, 2, 1, 0.2), (0, 1, 2, 1, 0.3), (2, 0, 3, 1, -5)]
    assert solve(table(rows), 1).best[0].all()
    solution = solve(table([*rows, (2, 1, 0, 1, -0.3)]), 1)
    assert solution.start_value == approx(-4.7)
    assert "cancel" in solution.notes[0]


def test_a_loop_that_cancels_and_cannot_be_left_has_no_value():
    mdp = table([(0, 0, 1, 1, 1), (1, 0, 0, 1, -1)])
    with pytest.raises(Unbounded, match="undefined"):
        solve(mdp, 1)
    assert np.isnan(start_value(mdp, 1, always(mdp, [1])))
    assert "undefined" in evaluate(mdp, 1, always(mdp, [1])).notes[0]


def test_a_policy_that_loops():
    mdp = grid("S..G").mdp()
    policy = np.array([RIGHT, RIGHT, LEFT, UP, UP])
    assert not always_ends(mdp, policy) and start_value(mdp, 1, policy) == -np.inf
    assert loop_state(mdp, policy) == 1
    assert not reachable(mdp, policy)[3:].any() and reachable(mdp)[3:].any()
    assert "minus infinity" in evaluate(mdp, 1, policy).notes[0]
    assert loop_state(mdp, always(mdp, RIGHT)) is None


def test_a_policy_that_ends_only_after_ages():
    """Against a drift of 9 to 1, getting from state k to the next takes (9^(k+1) - 1) × 10 / 8 steps."""
    mdp = table([row for s in range(40) for row in ((s, 0, max(s - 1, 0), 0.9, -1), (s, 0, s + 1, 0.1, -1))])
    steps = sum((9 ** (k + 1) - 1) * 10 // 8 for k in range(40))
    solution = evaluate(mdp, 1, always(mdp, [1]))
    assert solution.start_value == approx(-steps, rel=1e-12)
    assert abs(solution.start_value + steps) <= solution.error_bound and "Rounding" in solution.notes[0]


@pytest.mark.parametrize("options", [{"gamma": 1.01}, {"gamma": np.nan}, {"epsilon": -1}, {"horizon": 0}])
def test_settings_out_of_range_are_refused(options):
    with pytest.raises(RltuiError, match=next(iter(options))):
        solve(grid("SG").mdp(), **{"gamma": 0.9} | options)


def test_a_policy_must_add_up_to_1():
    mdp = grid("SG").mdp()
    with pytest.raises(RltuiError, match="add up to 1"):
        evaluate(mdp, 0.9, always(mdp, RIGHT / 2))


@pytest.mark.parametrize("length", [3, 6000])
def test_cancelling(length):
    mdp = grid("S" + "." * length + "G").mdp()
    with pytest.raises(Cancelled):
        solve(mdp, 0.9, cancelled=lambda: True)
    with pytest.raises(Cancelled):
        evaluate(mdp, 0.9, evenly(mdp.available), cancelled=lambda: True)


def test_importing_is_light():
    code = "import sys, rltui.exact.optimal, rltui.solvers.policy_evaluation;"
    code += "print(*{'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
