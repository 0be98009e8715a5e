"""The network screen, and the charts that a network has."""

import numpy as np
import pytest

from rltui.explain.network import (
    BatchRow,
    LayerActivity,
    NetworkMeasure,
    NetworkSource,
    NetworkUpdate,
    Samples,
)
from rltui.tui.session.session import Session
from tests.check.scripts import watching, written
from tests.check.torch_scripts import DQN
from tests.tui.driving import using


async def test_the_next_update_is_shown_and_going_back_shows_the_one_before():
    async with using("cart-pole", "dqn") as user:
        await user.press("N")
        await user.sees("There is no update to show yet")
        await user.press("n")
        await user.sees("Update 1: batch of 32")
        assert user.snapshot.steps == 32
        first = user.snapshot.network_update.rows
        await user.press("n")
        await user.sees("Update 2: batch of 32")
        assert user.snapshot.steps == 36
        await user.press("b")
        await user.sees("3 steps ago")
        assert user.snapshot.network_update.rows[0][:5] == first[0][:5]
        for words in ("prediction", "target", "error", "hidden 2", "Change in value", "healthy: "):
            assert words in user.text
        await user.press("q")
        await user.sees("Values and policy")


@pytest.mark.parametrize(
    ("algorithm", "titles"),
    [
        ("dqn", ["Exploration ε"]),
        ("ppo", ["Policy entropy", "KL per update", "Share clipped"]),
    ],
)
async def test_each_chart_of_the_main_screen_says_what_is_healthy(algorithm, titles):
    async with using("cart-pole", algorithm) as user:
        await user.press("n", "n")
        for title in ["Return per episode", "Value and real return", "Value loss", *titles, "Return per"]:
            await user.sees(title)
            assert "healthy: " in user.text
            await user.press("C")


async def test_a_table_has_no_network():
    async with using() as user:
        await user.press("N")
        await user.sees("has no network to show")
        assert "N network" not in user.text


class PlainPolicy(NetworkSource):
    """A source with no critic, no values and only one measure."""

    def steps_to_update(self):
        return 7

    def network_update(self, map_states):
        rows = [BatchRow([0.5, -2.0], "push", 1.0, advantage=-0.25, ratio=1.5, clipped=True)]
        return NetworkUpdate(None, 0, rows, [LayerActivity("body.0", 128, grad_norm=0.125)])

    def measure_history(self):
        return {NetworkMeasure.ENTROPY: Samples(np.array([1.0, 2.0]), np.array([0.7, 0.625]))}


@pytest.mark.parametrize("size", [(56, 18), (80, 24), (160, 48)])
async def test_the_panes_draw_whatever_a_source_has(monkeypatch, size):
    monkeypatch.setattr(Session, "network", PlainPolicy())
    async with using(size=size) as user:
        await user.press("N", "n")
        await user.sees("7 steps ago" if size[0] > 56 else "batch of 1")
        for words in ("push", "-0.250", "1.50*", "body.0", "0.125", "Policy entropy"):
            assert words in user.text
        assert "target" not in user.text and "Value loss" not in user.text


async def test_a_watched_script_has_the_same_panes(tmp_path):
    async with watching(written(tmp_path, DQN), size=(160, 48)) as user:
        await user.press("n", "n")
        await user.sees("first sample: prediction")
        assert user.snapshot.steps == 104
        assert "Values and policy" in user.text
        await user.press("N")
        await user.sees("Update 2: batch of 48")
        for words in ("layer 0", "Change in value", "Value and real return", "Exploration ε"):
            assert words in user.text
        update = user.snapshot.network_update
        assert not np.array_equal(update.values_before, update.values_after)
        assert all(row.reward == 1 and row.target > 0 for row in update.rows)
