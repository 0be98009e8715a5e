import pytest

from tests.tui.monkey import STARTS, monkey


@pytest.mark.parametrize("start", STARTS)
async def test_random_input_neither_crashes_nor_hangs(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    seen = await monkey(75, 1, start, ["q-learning", "sarsa", "value-iteration", "td0"])
    assert seen[start]
