from pathlib import Path

import pytest
from pytest import approx


def test_the_corridor_by_hand(shell):
    found = shell.json("solve corridor.toml")
    assert found["values"] == [approx([0.9, 1, 0])]
    assert found["policy"] == [[["right"], ["right"], []]]
    assert found["q"][0][1] == approx({"up": 0.9, "down": 0.9, "left": 0.81, "right": 1})
    assert found["start_value"] == approx(0.9)
    assert found["error_bound"] <= 1e-6
    assert found["seconds"] > 0
    assert not {"values", "policy", "q"} & shell.json("solve corridor.toml --summary").keys()


def test_walls_cliffs_and_hopeless_cells(shell):
    Path("cut.txt").write_text("S.#.G")
    found = shell.json("solve cut.txt --gamma 1")
    assert found["values"] == [["-inf", "-inf", None, 10, 0]]
    assert (found["start_value"], found["policy"][0][2], found["q"][0][2]) == ("-inf", None, None)
    assert "minus infinity" in found["notes"][0]
    swept = shell.json("solve cut.txt --gamma 1 --algo value-iteration")
    assert (swept["values"], swept["error_bound"]) == (found["values"], approx(0, abs=1e-6))
    assert shell.json("solve cliff")["values"][3] == [approx(-13), *[None] * 10, 0]


@pytest.mark.parametrize("planner", ["value-iteration", "policy-iteration", "policy-evaluation"])
def test_a_planner_shows_endless_values_as_infinite(shell, planner):
    Path("cut.txt").write_text("S.#.G")
    # At random, the goal is entered after three bumps on average.
    expected = [["-inf", "-inf", None, approx(7 if planner == "policy-evaluation" else 10, abs=1e-4), 0]]
    solved = shell.json(f"solve cut.txt --gamma 1 --algo {planner}")
    assert solved["values"] == expected and solved["sweeps"] < 500
    trained = shell.json(f"train cut.txt --gamma 1 --algo {planner}")
    assert (trained["values"], trained["stopped"]) == (expected, "stalled")
    assert "minus infinity" in trained["notes"][0]


def test_a_table_is_keyed_by_name(shell):
    assert shell.json("solve two-state")["values"] == approx({"s1": 61.034483, "s2": 57.931034})
    always = shell.json("solve two-state --policy a1")
    assert always["values"] == approx({"s1": 60.889831, "s2": 57.754237})
    assert always["policy"] == {"s1": ["a1"], "s2": ["a1"]}


def test_each_inventory_has_its_tables(shell):
    tiles = "K = { item = 'key' }\nD = { needs = 'key' }\n"
    Path("door.toml").write_text(f"gamma = 1\nmap = 'KSDG'\n[tiles]\n{tiles}")
    found = shell.json("solve door.toml")
    assert found["values"][0][1:] == [approx(7), None, 0]
    assert [(held["carrying"], held["values"][0][1]) for held in found["inventories"]] == [
        ([], 7),
        (["key"], 9),
    ]


@pytest.mark.parametrize(("flag", "row"), [("--two-array", [-1, -1, -1]), ("", [-1, -1.25, -1.3125])])
def test_one_sweep(shell, flag, row):
    found = shell.json(f"solve corners --algo policy-evaluation --policy random --sweeps 1 {flag}")
    assert (found["values"][0][1:], found["sweeps"]) == (row, 1)
    # The true value of the far corner is -22.
    assert found["error_bound"] >= 22 + row[2]


@pytest.mark.parametrize("world", ["frozen-lake", "frozen-lake --gamma 1", "blocking-maze"])
def test_a_planner_left_alone_reaches_the_exact_values(shell, world):
    swept, exact = shell.json(f"solve {world} --algo value-iteration"), shell.json(f"solve {world}")
    assert swept["error_bound"] <= 1e-6
    assert swept["values"] == [approx(row, abs=1.5e-6) for row in exact["values"]]


def test_theta_bounds_the_error_and_not_the_change(shell):
    swept, exact = (shell.json(f"solve jumps --gamma 0.999 {flag}") for flag in ("--theta 0.01", ""))
    assert abs(swept["start_value"] - exact["start_value"]) <= swept["error_bound"] <= 0.01


def test_published_success_rates(shell):
    assert shell.json("solve frozen-lake --gamma 1")["start_value"] == approx(0.823529, abs=1e-6)
    assert shell.json("solve frozen-lake --gamma 1 --horizon 100")["start_value"] == approx(
        0.744190, abs=1e-6
    )


def test_a_changing_world_at_either_stage(shell):
    before, after = (shell.json(f"solve shortcut-maze {flag}") for flag in ("", "--at-step 3000"))
    assert (before["start_value"], after["start_value"]) == approx((0.95**15, 0.95**9))
    assert "--at-step 3000" in before["notes"][0]


def test_policies_from_arrows_and_from_a_saved_run(shell):
    Path("arrows.txt").write_text("<>G\n")
    assert shell.json("solve corridor.toml --policy arrows.txt")["values"] == [approx([0, 1, 0])]
    assert shell.json("solve corridor.toml --policy right")["start_value"] == approx(0.9)
    trained = shell.json("train gridworld --steps 150 --save a.run")
    assert shell.json("solve gridworld --policy a.run")["start_value"] == approx(trained["greedy_value"])
    assert "states or actions" in shell.refusal("solve cliff --policy a.run")


def test_the_report_shows_the_reading_and_its_notes(shell):
    Path("lake.txt").write_text("SF\nFH\n")
    text = shell.text("solve lake.txt")
    assert "read as 2x2 FrozenLake map" in text
    assert "no goal" in text
    assert "start value  0.9\n" in shell.text("solve corridor.toml")


def test_a_figure(shell):
    shell.text("solve corridor.toml --figure values.svg")
    assert "<svg" in Path("values.svg").read_text()
