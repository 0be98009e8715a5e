"""An MDP in nested JSON, a grid of rewards, and a track in Barto's form."""

from pathlib import Path

import pytest
from pytest import approx

import rltui
from rltui.errors import RltuiError

INPUTS = Path(__file__).parents[1] / "inputs"
NESTED = (INPUTS / "nested.json").read_text()


def test_nested_json():
    # V(1) = 3 / (1 - 0.5), and V(0) = 0.5 V(1).
    assert rltui.solve(INPUTS / "nested.json").values == approx({"0": 3, "1": 6})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"reward": 3, "to": 1', '"reward": 3, "to": 7', "leads to 7"),
        ('"reward": 3, ', "", 'action 0 of state 1 has no "reward"'),
        ('"probability": 1, "reward": 3', '"probability": 0.5, "reward": 3', "sum to 0.5"),
        ('{"id": 1, "actions"', '{"id": 0, "actions"', "state 0 is listed twice"),
        ('"gamma": 0.5', '"gamma": 2', "gamma"),
    ],
)
def test_a_mistake_in_nested_json_is_named(old, new, message):
    with pytest.raises(RltuiError, match=message):
        rltui.load(NESTED.replace(old, new))


def test_a_grid_of_rewards_pays_on_leaving():
    assert rltui.solve(INPUTS / "reward_grid.txt", slip=0.2).start_value == approx(0.736389, abs=1e-6)


def test_russell_and_norvigs_grid_has_their_utilities():
    rows = [[-0.04, -0.04, -0.04, 1], [-0.04, None, -0.04, -1], [-0.04] * 4]
    assert rltui.solve(rows, gamma=1).values[2] == approx([0.705, 0.655, 0.611, 0.388], abs=1e-3)


def test_bartos_track_is_a_racetrack():
    # At speeds 1, 2 and 3, the car crosses the line in its third move.
    assert rltui.solve((INPUTS / "barto.track").read_text()).start_value == approx(-1 - 0.9 + 0.81 * 10)
