"""The files that courses hand out, and the same worlds as Python objects."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.sparse import coo_array, csr_array, csr_matrix

import rltui
from rltui import RltuiError
from rltui.formats import writers
from rltui.worlds.opening import open_world, parse_world
from tests.worlds.dense import optimal_values, shortest_path

INPUTS = Path(__file__).parents[1] / "inputs"
P, R = np.array([[[0.6, 0.4], [0, 1]], [[1, 0], [0.7, 0.3]]]), np.array([[0.0, 1], [2, 3]])
TABLE = {0: {0: [(0.5, 0, 0, False), (0.5, 1, 1, True)]}, 1: {0: [(1, 1, 0, True)]}}
MAZE = [[1, 1, 0], [0, 1, 0], [1, 1, 1]]
FREE_IS_ONE = {"tiles": {"1": "floor", "0": "wall"}, "start": "0,0", "goal": "2,2"}


def written(tmp_path, text, name="world.txt"):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def values(source, **rules):
    world = open_world(source).world.with_rules(rules)
    return dict(zip(world.state_names, optimal_values(world), strict=True))


def start_value(source, **rules):
    world = open_world(source).world.with_rules(rules)
    return world.mdp().mean_over_starts(optimal_values(world))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (([csr_array(one) for one in P], R), {"0": 7.2 / 0.46, "1": 20}),
        (INPUTS / "gym_table.json", {"0": 0.5 / 0.55, "1": 0}),
        (TABLE, {"0": 0.5 / 0.55, "1": 0}),
        (repr(TABLE) + "\n", {"0": 0.5 / 0.55, "1": 0}),
        (INPUTS / "samples.csv", {"1": 15.652174, "2": 18.260870}),
        (INPUTS / "keyword_mdp.txt", {"0": 2.9 / 0.6, "1": 6, "2": 0}),
        (INPUTS / "trailer.mdp", {"0": 13.5 / 0.55, "1": 30}),
    ],
)
def test_tables(source, expected):
    assert values(source) == approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "source", [INPUTS / "arrays.npz", (P, R), (P.tolist(), R.tolist()), {"P": P, "R": R}]
)
def test_an_order_that_shapes_cannot_tell_must_be_named(source):
    with pytest.raises(RltuiError, match="add --axis-order s,a,s"):
        open_world(source)
    world = open_world(source, axis_order="a,s,s").world
    assert optimal_values(world) == approx([7.2 / 0.46, 20])


@pytest.mark.parametrize(
    ("axes", "order"), [((0, 1, 2), "s,a,s"), ((1, 0, 2), "P[a, s, s']"), ((0, 2, 1), "ssa")]
)
def test_a_named_order_is_obeyed(axes, order):
    chances = np.array([[[0.5, 0.5], [0, 1]], [[1, 0], [0.2, 0.8]]])
    rewards = np.array([[5.0, 10], [-1, 2]])
    opened = open_world((chances.transpose(axes), rewards), axis_order=order)
    # The best cycle pays 10 and then -1.
    assert optimal_values(opened.world) == approx([(10 - 0.9) / 0.19, (9 - 1) / 0.19])
    assert opened.words[-2:] == ["--axis-order", order]


@pytest.mark.parametrize(
    ("source", "order", "message"),
    [
        ((P, R), "a,a,s", "axis-order cannot be"),
        ((np.ones((3, 2, 2)) / 2, np.zeros((2, 3))), "s,a,s", r"these arrays are P\[a,s,s′\]"),
        ("cliff", "s,a,s", "takes no --axis-order"),
    ],
)
def test_an_order_that_does_not_fit_is_refused(source, order, message):
    with pytest.raises(RltuiError, match=message):
        open_world(source, axis_order=order)


def as_objects(matrices):
    objects = np.empty(len(matrices), object)
    for action, matrix in enumerate(matrices):
        objects[action] = matrix
    return objects


@pytest.mark.parametrize("sparse", [csr_array, csr_matrix, coo_array])
def test_the_sparse_forms_of_pymdptoolbox(sparse):
    """Its forest example, whose published values are these."""
    chances = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
    rewards = np.array([[0, 0], [0, 1], [4, 2.0]])
    sparse_chances = [sparse(matrix) for matrix in chances]
    sparse_rewards = [sparse(np.tile(rewards[:, [action]], 3)) for action in range(2)]
    for source in (
        (sparse_chances, sparse_rewards),
        (chances, sparse(rewards)),
        (as_objects(sparse_chances), rewards),
        (as_objects(chances), as_objects(sparse_rewards)),
    ):
        assert list(values(source).values()) == approx([26.244, 29.484, 33.484])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.sampled_from([(0, 1, 2), (1, 0, 2), (0, 2, 1)]), st.booleans())
def test_any_order_of_axes_that_shapes_can_tell(seed, axes, by_successor):
    rng = np.random.default_rng(seed)
    chances, rewards = rng.dirichlet(np.ones(4), (4, 3)), rng.normal(size=(4, 3, 4))
    means, expected = (chances * rewards).sum(2), np.zeros(4)
    for _ in range(300):
        expected = (means + 0.9 * chances @ expected).max(1)
    found = values((chances.transpose(axes), rewards.transpose(axes) if by_successor else means))
    assert list(found.values()) == approx(expected)


@pytest.mark.parametrize("most_dense", [0, writers.MAX_DENSE])
@pytest.mark.parametrize("name", ["two-state", "maximization-bias", "four-by-three", "gambler"])
def test_exported_arrays_read_back(tmp_path, monkeypatch, name, most_dense):
    monkeypatch.setattr(writers, "MAX_DENSE", most_dense)
    rltui.export(name, tmp_path / "a.npz")
    assert start_value(tmp_path / "a.npz") == approx(start_value(name))
    assert not open_world(tmp_path / "a.npz").notes


def test_keywords_without_an_end_and_with_a_state_that_nothing_reaches(tmp_path):
    text = "numStates 2\nnumActions 1\nend {}\ntransition 0 0 0 1 1\ntransition 1 0 0 3 1\ndiscount 0.5\n"
    assert values(written(tmp_path, text.format(-1))) == approx({"0": 2, "1": 4})
    world = open_world(written(tmp_path, text.format(1))).world
    assert world.terminals == ("1",) and parse_world(world.to_toml()) == world


def test_a_bare_table_p_says_which_start_it_assumes():
    assert "so state 0 is assumed" in open_world(TABLE).notes[0]
    assert not open_world(TABLE, start="0").notes


def test_a_trailer_gives_the_starts_and_the_time_limit(tmp_path):
    text = (INPUTS / "trailer.mdp").read_text().replace("0, 1.0", "0, 0.25\nstart, 1, 0.75")
    world = open_world(written(tmp_path, text, "a.mdp")).world
    assert (world.start, world.step_limit) == ({"0": 0.25, "1": 0.75}, 50)


def test_a_test_file_brings_its_rules():
    assert start_value(INPUTS / "course_grid.test") == approx(2.162390, abs=1e-6)


@pytest.mark.parametrize("name", ["one_column.txt", "no_floor.txt"])
def test_exits_without_floor(name):
    assert start_value(INPUTS / name, gamma=0.5, step_reward=0) == approx(3)


@pytest.mark.parametrize(
    "source",
    [
        INPUTS / "free_is_one.npy",
        INPUTS / "free_is_one_printed.txt",
        MAZE,
        np.array(MAZE, bool),
        f"maze = {MAZE}\n",
        f"{np.array(MAZE, float)!r}\n",
        json.dumps(MAZE, indent=2),
    ],
)
def test_a_maze_of_numbers(source):
    world = open_world(source, **FREE_IS_ONE).world
    assert np.array_equal(world.cells, open_world(INPUTS / "free_is_one.txt", **FREE_IS_ONE).world.cells)
    assert shortest_path(world) == 4


@pytest.mark.parametrize(
    "source", ["S.#\n..G", "\n    S.#\n    ..G\n    ", ["S.#", "..G"], '["S.#",\n "..G"]']
)
def test_a_map_in_python(source):
    assert open_world(source).world.cells.tolist() == [["S", ".", "#"], [".", ".", "G"]]


def test_frozen_lakes_rows_bring_its_rules():
    for rows in (["SF", "HG"], np.array(["SF", "HG"], "c").reshape(2, 2), '"SF",\n"HG"'):
        assert open_world(rows).world.slip == approx(2 / 3)


def test_the_gain_of_a_world_that_never_ends():
    solved = rltui.solve(INPUTS / "average_reward.csv", gamma=1)
    assert solved.to_dict()["gain"] == approx(5 / 3)
    assert solved.policy["idle"] == ["work"]
    assert solved.values["idle"] - solved.values["busy"] == approx(5 - 5 / 3)
    assert rltui.solve(INPUTS / "average_reward.csv", gamma=1, policy="wait").gain == approx(1)
    assert rltui.solve("cliff", gamma=1).gain is None


def test_a_world_that_never_ends_but_stops_paying_keeps_its_totals():
    solved = rltui.solve("s,a,next,p,r\na,go,b,1,3\nb,go,b,1,0\n", gamma=1)
    assert (solved.gain, solved.start_value) == (0, approx(3))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("train.py", "raise SystemExit('it ran')\n", "Python script.*rltui watch"),
        ("train.txt", "import numpy\n\nprint(1)\n", "Python script"),
        ("notes.md", "# Homework 2\n\nDue on Friday, at noon.\n", "no format that rltui knows.*CSV"),
        ("matrices.txt", "0.5 0.5\n0 1\n\n1 0\n0.25 0.75\n", "no format that rltui knows"),
        ("a.json", '{"size": 4}', r"P\['size'\] is 4"),
        ("a.xlsx", "PK", "spreadsheet.*CSV"),
        ("a.txt", "```\nS.G\n```\n", "code fence"),
        ("a.pkl", "", "pickle"),
        ("a.npz", "PK", "as numpy saves them"),
        ("a.npy", "", "as numpy saves them"),
        ("a.txt", "numStates 2\nnumActions 1\ntransition 0 0 2 0 1\n", "line 3: a state must be"),
        ("a.txt", "numStates 2\nnumActions 1\n\ntransition 0 0 1 0 0.5\n", "line 4: .* sum to 0.5"),
    ],
)
def test_what_is_not_a_world_is_refused_by_what_it_is(tmp_path, name, text, message):
    with pytest.raises(RltuiError, match=message) as raised:
        open_world(written(tmp_path, text, name), named_by_user=True)
    assert "map" not in str(raised.value).removeprefix(str(tmp_path)) and "--tile" not in str(raised.value)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ((P[:1] * 0.5, R[:, :1]), "sum to 0.5"),
        ((P[:1], np.zeros(3)), "R has the shape"),
        ((P[:1], R[:, :1] * np.nan), "reward must be"),
        (P, "two axes"),
        ({0: {0: [(1, 0)]}}, r"P\[0\]\[0\] holds"),
        ([[0, 1], [0]], "row"),
        ([], "no map"),
    ],
)
def test_bad_objects(source, message):
    with pytest.raises(RltuiError, match=message):
        open_world(source)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", P=np.array([TABLE], object), R=R)
    with pytest.raises(RltuiError, match="not arrays of numbers"):
        open_world(tmp_path / "a.npz")


def test_a_log_as_numpy_saves_it(tmp_path):
    steps = np.loadtxt(INPUTS / "samples.csv", delimiter=",", skiprows=1)
    np.savetxt(tmp_path / "log.csv", steps, delimiter=",", header="s,a,r,sp")
    assert values(tmp_path / "log.csv") == approx(values(INPUTS / "samples.csv"))


def test_a_log_ends_episodes_where_it_says_done():
    assert values("s,a,r,sp,done\nx,go,1,x,0\nx,go,3,x,1\n")["x"] == approx(2 / (1 - 0.9 / 2))


def test_a_missing_cell_among_numbers_is_named():
    assert "except 'NaN'" in open_world("s,a,r,sp\n1,1,0,2\n2,1,0,1\nNaN,1,0,1\n").notes[0]


def test_a_header_without_its_action_column():
    with pytest.raises(RltuiError, match="no column is named action"):
        open_world("s,r,sp\n1,0,2\n")


def test_the_api_takes_python_objects():
    assert rltui.solve(([csr_array(one) for one in P], R)).values["1"] == approx(20)
    assert rltui.solve(TABLE).start_value == approx(0.5 / 0.55)
    assert rltui.solve("S.G", goal_reward=1).start_value == approx(-1 + 0.9)


@pytest.mark.parametrize(
    "text",
    [
        '"3","5"\n"#####"\n"#S.F#"\n"#####"\n',
        '"3,5"\n"#####"\n"#S.F#"\n"#####"\n',
        "3,5\n#####,\n#S.F#,\n#####,\n,\n",
        "3;5;;;\n#;#;#;#;#\n#;S;.;F;#\n#;#;#;#;#\n",
        "My track\n\n3,5\n#####\n#S.F#\n#####\n",
    ],
)
def test_a_racetrack_that_went_through_a_spreadsheet(text):
    world = parse_world(text, ".csv")
    assert world.moves == "accelerate" and "".join(world.cells.ravel()) == "######S.G######"


def test_the_order_of_a_tables_numbered_keys_means_nothing():
    world = parse_world(
        '{"10": {"0": [[1, 3, 5, true]]}, "2": {"1": [[1, 10, 0, false]], "0": [[1, 2, 0, false]]}}', ".json"
    )
    assert list(world.start) == ["2"] and world.action_names(0) == ("0", "1")


@pytest.mark.parametrize("last", [2, -1, [2], 2.0, "c", [0, 0, 1], [False, False, True]])
def test_arrays_name_their_start_and_terminal_states_in_any_usual_way(last):
    chain = {
        "P": np.roll(np.eye(3), 1, axis=1)[None],
        "R": np.ones(3),
        "states": np.array([b"a", b"b", b"c"]),
    }
    assert open_world(chain | {"terminal": last}).world.terminals == ("c",)
    assert list(open_world(chain | {"start": last}).world.start) == ["c"]
