from pathlib import Path

import numpy as np
from pytest import approx

from rltui.algorithms.catalogue import CATALOGUE
from rltui.worlds.opening import bundled_names


def test_list(shell):
    found, text = shell.json("list"), shell.text("list")
    assert [world["name"] for world in found["worlds"]] == bundled_names()
    assert [algorithm["name"] for algorithm in found["algorithms"]] == list(CATALOGUE)
    assert all(name in text for name in [*bundled_names(), *CATALOGUE])
    assert "--alpha" in shell.text("list sarsa")
    assert shell.json("list sarsa")["settings"]["epsilon"] == 0.1


def test_show(shell):
    Path("map.csv").write_text("a,-,x\n-,*,g\n")
    found = shell.json("show map.csv --tile '*=hole' --slip 0.5")
    assert (found["map"], found["shape"], found["states"], found["rules"]["slip"]) == (
        ["S.#", ".HG"],
        [2, 3],
        3,
        0.5,
    )
    assert shell.json("show blocking-maze --at-step 1000")["map"] != shell.json("show blocking-maze")["map"]
    assert "s2" in shell.text("show two-state")


def test_names_are_text(shell):
    Path("odd.toml").write_text('name = "[red]x[/] :smile: \\u001b[2J"\nmap = "SG"')
    for command in ("show", "solve", "trace", "train"):
        text = shell.text(f"{command} odd.toml")
        assert "[red]x[/] :smile:" in text
        assert "\x1b" not in text


def test_generate(shell):
    printed = shell.text("generate maze --size 5x9 --seed 3 --gamma 1")
    shell.text("generate maze --size 5x9 --seed 3 --gamma 1 -o m.toml")
    assert Path("m.toml").read_text() == printed != shell.text("generate maze --size 5x9 --seed 4 --gamma 1")
    assert shell.json("show m.toml")["shape"] == [5, 9]
    # No path is shorter than 12 moves, of which the last pays 10.
    assert -45 < shell.json("solve m.toml")["start_value"] <= 10 - 11 + 1e-6


def test_export(shell):
    for name in ("lake.toml", "lake.csv"):
        assert f"saved {name}" in shell(f"export frozen-lake {name}").stderr
        assert shell.json(f"solve {name} --gamma 1")["start_value"] == approx(14 / 17)
    assert shell.json("export two-state -o t.npz")["file"] == "t.npz"
    assert np.load("t.npz")["R"].tolist() == [[7.5, 1.5], [approx(3.8), 3]]
