"""Sutton & Barto's experiments, by the very commands that the manual gives.

A figure may be off by twice its 95% margin, which is four standard errors, plus the rounding of the claim.
"""

import math
import re
from pathlib import Path

import pytest

from tests.experiments.commands import as_json

MANUAL = (Path(__file__).parents[2] / "docs" / "experiments.md").read_text().partition("## The textbook")[2]


def documented(world):
    (command,) = re.findall(rf"(?m)^rltui compare {world} .*$", MANUAL)
    return as_json(f"{command} --jobs 1")["results"]


def near(result, field, expected, rounding):
    return result[field] == pytest.approx(expected, abs=2 * result[f"{field}_margin"] + rounding)


def share_margin(share, result):
    return 4 * math.sqrt(share * (1 - share) / result["finished"])


def test_cliff():
    sarsa, q_learning = documented("cliff")
    assert (q_learning["greedy_value"], q_learning["optimal_share"]) == (-13, 1)
    assert near(q_learning, "last_return", -50, 1)
    assert -35 < sarsa["last_return"] < -20.7
    assert sarsa["greedy_never_ends"] == pytest.approx(0.18, abs=share_margin(0.18, sarsa))


def test_windy():
    (sarsa,) = documented("windy")
    assert sarsa["optimal_value"] == pytest.approx(-15)
    assert near(sarsa, "last_length", 20, 0.5)
    assert sarsa["last_length"] > 17.05


def test_random_walk():
    td, monte_carlo = documented("random-walk")
    assert near(td, "rms_error", 0.035, 0.001)
    assert near(monte_carlo, "rms_error", 0.058, 0.001)


def test_maximization_bias():
    q_learning, double_q = documented("maximization-bias")
    assert near(q_learning, "last_length", 1.13, 0.005)
    assert near(double_q, "last_length", 1.07, 0.005)


def test_dyna_maze():
    for result, episodes in zip(documented("dyna-maze"), (25, 5, 3), strict=True):
        lengths, margins = result["mean_length"], result["length_margin"]
        assert lengths[0] == pytest.approx(869, abs=2 * margins[0])
        # Near the path is within twice its 14 steps; half as many episodes are not enough.
        assert lengths[episodes - 1] - 2 * margins[episodes - 1] < 28 < lengths[(episodes - 1) // 2]


def test_shortcut_maze():
    dyna, plus = documented("shortcut-maze")
    assert plus["optimal_share"] >= 0.8
    assert (plus["greedy_value"], dyna["greedy_value"]) == pytest.approx((0.95**9, 0.95**15))
    assert dyna["optimal_share"] < 0.5
