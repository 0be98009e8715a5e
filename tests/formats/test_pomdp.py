"""Cassandra's .pomdp format."""

import tracemalloc

import numpy as np
import pytest

from rltui.formats import pomdp, wildcard_table
from rltui.formats.pomdp import read_pomdp
from rltui.worlds.checks import LayoutError
from tests.worlds.pomdps import TIGER, distributions

PREAMBLE = "discount: 0.5\nstates: a b c\nactions: x y\nobservations: u v\n"
BODY = "T: * identity\nO: * uniform\n"
SMALL = PREAMBLE + BODY


def by_action(model, matrix):
    return matrix.toarray().reshape(len(model.states), len(model.actions), -1).swapaxes(0, 1)


@pytest.mark.parametrize(
    "text",
    [
        TIGER,
        "\ufeff" + TIGER.replace("\n", "\r\n"),
        TIGER.replace("\n", " # T: a comment\r"),
        TIGER.replace("\n", "\t"),
        TIGER.replace(" ", "\n\n"),
        TIGER.replace(" :", ":").replace(": ", ":"),
        TIGER.replace(":", " :"),
        TIGER.replace("0.85", "8.5e-1").replace("0.15", ".15").replace(" 10", " +10."),
        TIGER.replace(": listen :", ": 0 :").replace(": right", ": 01"),
        TIGER.replace("values: reward\n", ""),
        TIGER.replace("reward", "cost")
        .replace(" 10", " -10")
        .replace(" -100", " 100")
        .replace("-1\n", "1\n"),
        TIGER.replace("discount: 0.95\n", "").replace("T: *", "discount: 0.95 T: *"),
    ],
)
def test_the_tiger_however_it_is_typed(text):
    model = read_pomdp(text)
    assert model.gamma == 0.95
    assert model.states == ("left", "right")
    assert model.actions == ("listen", "open-left", "open-right")
    assert model.observations == ("hear-left", "hear-right")
    assert by_action(model, model.transition)[:2].tolist() == [[[1, 0], [0, 1]], [[0.5, 0.5], [0.5, 0.5]]]
    assert by_action(model, model.observation)[0] == pytest.approx(np.array([[0.85, 0.15], [0.15, 0.85]]))
    assert model.expected_reward == pytest.approx(np.array([[-1, -100, 10], [-1, 10, -100]]))


@pytest.mark.parametrize(
    ("line", "weights"),
    [
        ("", [1, 1, 1]),
        ("start: uniform", [1, 1, 1]),
        ("start: 0.333 0.333 0.333", [1, 1, 1]),
        ("start:\n0.25 0\n0.75", [1, 0, 3]),
        ("start: 0 1 0", [0, 1, 0]),
        ("start: c", [0, 0, 1]),
        ("start: 1", [0, 1, 0]),
        ("start include: a 2", [1, 0, 1]),
        ("start include: *", [1, 1, 1]),
        ("start  exclude : a", [0, 1, 1]),
    ],
)
def test_every_form_of_start_and_resetting_to_it(line, weights):
    model = read_pomdp(f"{PREAMBLE}{line}\n{BODY}T: y : b reset")
    start = np.divide(weights, sum(weights))
    assert model.start == pytest.approx(start)
    assert by_action(model, model.transition)[1] == pytest.approx(np.array([[1, 0, 0], start, [0, 0, 1]]))


@pytest.mark.parametrize("start", ["0", "1", "1.0"])
def test_the_start_of_one_state(start):
    model = read_pomdp(f"discount: 0 states: 1 actions: 1 observations: 1 start: {start} {BODY}")
    assert model.start.tolist() == [1]


def test_names_may_be_keywords():
    model = read_pomdp(
        f"discount: 0.5 states: start T actions: L R observations: O {BODY} R: R : T : T : O 3"
    )
    assert model.expected_reward.tolist() == [[0, 0], [0, 3]]


def test_rounded_rows_are_scaled_to_sum_to_one():
    model = read_pomdp(SMALL + "T: x : a 0.333 0.333 0.333")
    assert by_action(model, model.transition)[0, 0] == pytest.approx([1 / 3] * 3, abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_random_entries_act_like_assignments_to_dense_arrays(seed):
    rng = np.random.default_rng(seed)
    arrays = {"T": np.tile(np.eye(3), (2, 1, 1)), "O": np.full((2, 3, 2), 0.5), "R": np.zeros((2, 3, 3, 2))}
    lines = [SMALL]

    def assign(keyword, index, numbers):
        arrays[keyword][tuple(slice(None) if part == "*" else part for part in index)] = numbers
        lines.append(f"{keyword}: {' : '.join(map(str, index))} {' '.join(map(str, np.ravel(numbers)))}")

    for keyword in rng.choice(list(arrays), 12):
        shape = arrays[keyword].shape
        given = len(shape) - rng.integers(3)
        index = ["*" if rng.random() < 0.4 else rng.integers(size) for size in shape[:given]]
        if keyword == "R":
            assign(keyword, index, rng.integers(-2, 3, shape[given:]))
        elif given < len(shape):
            assign(keyword, index, distributions(rng, *shape[given:]))
        else:
            assign(keyword, [*index[:-1], "*"], 0)
            assign(keyword, index, 1 / shape[-1] if index[-1] == "*" else 1)

    model = read_pomdp("\n".join(lines))
    assert by_action(model, model.transition) == pytest.approx(arrays["T"])
    assert by_action(model, model.observation) == pytest.approx(arrays["O"])
    state, action, successor, observation, probability = model.outcomes
    assert model.reward.tolist() == arrays["R"][action, state, successor, observation].tolist()
    assert probability.min() > 0


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 0, "discount: is missing"),
        ("\nMy world\n" + SMALL, 2, "not 'My'; a comment begins with #"),
        (SMALL.replace("observations: u v", ""), 0, "observations: is missing"),
        (SMALL.replace("actions", "action"), 3, "did you mean 'actions'"),
        (SMALL.replace("0.5", "1.001"), 1, "from 0 to 1, not 1.001"),
        (SMALL.replace("0.5", "0,5"), 1, "expected a number, not '0,5'"),
        (SMALL.replace("a b c", "a b\na"), 3, "'a' is listed twice"),
        (SMALL.replace("a b c", "1 2 3"), 2, "'1' is the number of another"),
        (SMALL.replace("a b c", "a, b, c"), 2, "separate names with spaces"),
        (SMALL.replace("a b c", "a \x1b[2J"), 2, "cannot be a name"),
        (SMALL.replace("a b c", "0"), 2, "from 1 to 1,000,000 states"),
        (SMALL.replace("a b c", "3.0"), 2, "a whole number"),
        (SMALL.replace("a b c", "-3"), 2, "a whole number"),
        (SMALL.replace("a b c", ""), 2, "states: has no value"),
        (PREAMBLE + "values: profit", 5, "reward or cost"),
        (PREAMBLE + "states: 3", 5, "given twice"),
        (PREAMBLE + "start: 0.5 0.4 0", 5, "sum to 0.9"),
        (PREAMBLE + "start: 0.5 0.5", 5, "needs 3 numbers, not 2"),
        (PREAMBLE + "start: a b", 5, "start include:"),
        (PREAMBLE + "start exclude: a b c", 5, "every state is excluded"),
        (PREAMBLE + "T: * identity", 0, "no probabilities are given for O: x : a"),
        (SMALL + "start: a", 7, "must come before"),
        (SMALL + "T: x : a :\n3 1", 8, "unknown state '3'"),
        (SMALL + "O: x : a : uu 1", 7, "did you mean 'u'"),
        (SMALL + "T: y : b : a 0.5\nT: x identity", 7, "T: y : b sum to 1.5"),
        (SMALL + "O: x : a 0.85 0.14", 7, "sum to 0.99"),
        (SMALL + "O: x\n1 0\n1 0\n-1 2", 10, "from 0 to 1, not -1"),
        (SMALL + "O: x\n1 0\n1 0", 7, "O: x needs 6 numbers, not 4"),
        (SMALL + "O: x identity", 7, "identity needs a square matrix"),
        (SMALL + "R: x 1", 7, "from 2 to 4 indexes"),
        (SMALL + "R: x : a : a 1", 7, "needs 2 numbers, not 1"),
        (SMALL + "R: x : a : a : u nan", 7, "not nan"),
        (SMALL + "R: x : a :", 7, "nothing follows"),
    ],
)
def test_an_error_has_its_line_and_cause(text, line, cause):
    with pytest.raises(LayoutError) as caught:
        read_pomdp(text)
    assert cause in str(caught.value)
    assert caught.value.line == line


@pytest.fixture
def peak_bytes():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()


def sized(states, actions, observations):
    return f"discount: 0.9 states: {states} actions: {actions} observations: {observations} "


def test_wildcards_over_a_large_world_are_not_expanded(peak_bytes):
    body = "T: * : * : * 0 T: * identity O: * : * : * 0 O: * : * : 7 1 R: * : * : * : * -1"
    model = read_pomdp(sized(20_000, 3, 1_000) + body)
    assert model.reward.tolist() == [-1] * 60_000
    assert peak_bytes() < 50e6


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (sized(10**12, 2, 2), "1,000,000 states"),
        (sized("9" * 5000, 2, 2), "a whole number"),
        (sized(10_000, 1_000, 2), "5,000,000 pairs"),
        (sized(10_000, 2, 2) + "T: * uniform", "T has more than the limit of 20,000,000"),
        (sized(10_000, 2, 2) + "T: * 1 0", "needs 100,000,000 numbers, not 2"),
        (sized(300, 1, 300) + "T: * uniform O: * uniform", "20,000,000 combinations"),
    ],
    ids=range(6),
)
def test_too_large_a_world_is_refused_before_it_is_built(text, cause, peak_bytes):
    with pytest.raises(LayoutError, match=cause):
        read_pomdp(text)
    assert peak_bytes() < 50e6


def test_too_long_a_file_is_refused(monkeypatch):
    monkeypatch.setattr(wildcard_table, "MAX_ENTRIES", 100)
    with pytest.raises(LayoutError, match="T has more than the limit of 100"):
        read_pomdp(SMALL + "T: * identity\n" * 50)
    monkeypatch.setattr(pomdp, "MAX_CHARACTERS", 100)
    with pytest.raises(LayoutError, match="100 characters"):
        read_pomdp(TIGER)
