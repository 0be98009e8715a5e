"""`solve --sweep`: where the best policy changes."""

import numpy as np
import pytest

import rltui
from rltui.worlds.opening import parse_world


def two_goals(left, right, far_reward):
    """The near goal pays 1 after `left` steps, and the far one more after `right`."""
    tiles = f"N = {{ reward = 1, terminal = true }}\nG = {{ reward = {far_reward}, terminal = true }}"
    row = f"N{'.' * (left - 1)}S{'.' * (right - 1)}G"
    return f"moves = 'left-right'\nstep_reward = 0\nmap = '{row}'\n[tiles]\n{tiles}\n"


@pytest.mark.parametrize("seed", range(5))
def test_every_switch_between_two_goals_is_where_their_discounted_rewards_meet(seed):
    rng = np.random.default_rng(seed)
    left, right, reward = rng.integers(1, 4), rng.integers(5, 9), rng.uniform(2, 9)
    sweep = rltui.solve(parse_world(two_goals(left, right, reward)), sweep={"gamma": [0.99, 0.01]})
    # From a cell, the far goal is `extra` steps further, so the two are equal at reward × γ^extra = 1.
    extras = range(left + right - 2, 0, -2)
    points = sorted(reward ** (-1 / extra) for extra in extras)
    assert len(sweep.switches) == len(points)
    for switch, point in zip(sweep.switches, points, strict=True):
        assert switch.low <= point <= switch.high < switch.low + 1.01e-6 and switch.located
        assert [(state.before, state.after) for state in switch.states] == [(("left",), ("right",))]
    first = next(switch for switch in sweep.switches if switch.states[0].reached)
    assert first.low == pytest.approx(reward ** (-1 / (right - left)), abs=1e-6)


def test_the_thresholds_of_the_four_by_three_world(shell):
    """Russell & Norvig, section 17.1 of the third edition, give the first and the last."""
    found = shell.json("solve four-by-three --sweep step-reward=-0.1,-0.01 --summary")
    lows = [switch["low"] for switch in found["switches"]]
    assert [lows[0], lows[-1]] == pytest.approx([-0.0850, -0.0221], abs=1e-4)
    assert [result["rules"]["step_reward"] for result in found["results"]] == found["values"] == [-0.1, -0.01]


def test_a_tie_at_a_listed_value_neither_hides_a_switch_nor_makes_one(shell, tmp_path):
    (tmp_path / "two.toml").write_text(two_goals(1, 2, 2))  # 2 × γ = 1.
    text = shell.text("solve two.toml --sweep gamma=0.25,0.5,0.75 --summary")
    assert text.count("between gamma") == 1 and "between gamma 0.5 and 0.500001" in text
    assert "from left to right" in text
    for values in ("0.25,0.5", "0.5,0.75"):
        assert "No change was found" in shell.text(f"solve two.toml --sweep gamma={values}")


def test_a_switch_is_found_although_every_action_ties_at_gamma_0():
    sweep = rltui.solve(parse_world(two_goals(2, 3, 2)), sweep={"gamma": [0, 1]})
    assert next(switch.low for switch in sweep.switches if switch.states[0].reached) == 0.5


def test_with_no_solves_to_spare_it_names_only_the_two_values(monkeypatch):
    monkeypatch.setattr("rltui.exact.switches.MAX_SOLVES", 0)
    (switch,) = rltui.solve(parse_world(two_goals(2, 6, 3)), sweep={"gamma": "0.1,0.99"}).switches
    assert (switch.low, switch.high, switch.located, len(switch.states)) == (0.1, 0.99, False, 3)


def test_worlds_with_other_actions_are_solved_but_not_compared():
    sweep = rltui.solve("windy", sweep={"moves": ["four", "king"]})
    assert [result.start_value for result in sweep.results] == [-15, -7]  # Sutton & Barto, section 6.4.
    assert not sweep.switches and "not compared" in sweep.notes[0]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cliff --sweep gamma", "written like"),
        ("cliff --sweep gamma=0.5,0.5", "at least two"),
        ("cliff --sweep gamma=0.5,2", "gamma"),
        ("cliff --sweep alpha=0.1,0.2", "not a rule"),
        ("cliff --sweep gamma=0.5,0.9 --gamma 1", "also set"),
        ("cliff --sweep gamma=0.5,0.9 --sweep slip=0,0.1", "one rule"),
        ("cliff --sweep gamma=0.5,0.9 --policy random", "no policy"),
        ("cliff --sweep gamma=0.5,0.9 --figure a.png", "--figure"),
        ("cliff --sweep step-reward=-1,1", "with step-reward 1"),
        ("tiger --sweep gamma=0.5,0.9", "hides its state"),
        ("gambler --sweep slip=0,0.1", "no rule"),
    ],
)
def test_refusals(shell, line, words):
    assert words in shell.refusal(f"solve {line}")
