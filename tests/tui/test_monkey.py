import pytest

from tests.tui.monkey import monkey


@pytest.mark.parametrize("seed", [0, 1])
async def test_random_input_neither_crashes_nor_hangs(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seen = await monkey(700, seed, ["q-learning", "sarsa", "value-iteration", "td0"])
    assert {"MainScreen", "Picker", "Ask"} <= seen.keys()
