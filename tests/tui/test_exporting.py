import csv
import json
import shlex

import numpy as np
import pytest
from click.testing import CliRunner

from rltui.cli.main import main
from tests.tui.driving import using


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


async def test_each_export_is_written_and_leaves_the_run_alone(tmp_path):
    async with using() as user:
        await user.press("e", "e", "s")
        before = user.snapshot
        for key in "rvfcjpt":
            await user.press("w", key, "enter")
            assert "Saved gridworld" in user.text
        assert user.snapshot.steps == before.steps
    assert (tmp_path / "gridworld-values.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "gridworld-curves.png").read_bytes().startswith(b"\x89PNG")
    rows = list(csv.DictReader((tmp_path / "gridworld-curves.csv").read_text().splitlines()))
    assert sum(float(row["length"]) for row in rows) == before.steps - 1
    assert json.loads((tmp_path / "gridworld.json").read_text())["values"][0][0] == before.estimate.values[0]
    async with using("cliff") as user:
        await user.press("o")
        await user.type("gridworld.run")
        assert np.array_equal(user.snapshot.estimate.q, before.estimate.q)
        await user.press("b")
        assert user.snapshot.steps == before.steps - 1


async def test_the_command_line_that_is_shown_gives_the_same_table():
    async with using() as user:
        await user.set("slip", "0.25")
        await user.set("alpha", "0.3")
        await user.press("e", "e", "s", "w", "y")
        await user.sees("rltui train gridworld --slip 0.25")
        words, values = shlex.split(user.app.clipboard), user.snapshot.estimate.values
    printed = json.loads(CliRunner().invoke(main, [*words[1:], "--json"]).stdout)
    assert printed["values"][0] == values[:5].tolist()


async def test_an_export_never_replaces_the_initial_table(tmp_path):
    path, text = tmp_path / "start.csv", 'state,action,value\n"(0,0)",right,1\n'
    path.write_text(text)
    async with using(initial_table=str(path)) as user:
        await user.press("e", "w", "c")
        await user.type(str(path))
        await user.press("r")
        await user.until(lambda: user.app.app_state.notice)
        assert "also an input" in user.app.app_state.notice.text
    assert path.read_text() == text
