import csv

import numpy as np
import pytest

import rltui
from rltui.algorithms.catalogue import CATALOGUE
from rltui.errors import RltuiError
from rltui.formats.steps import read_transitions
from rltui.run.stop import StopCondition
from rltui.worlds.opening import parse_world
from tests.algorithms import contract
from tests.algorithms.running import CORRIDOR, RAGGED, TABULAR, make_run

HEADER = "state,action,reward,next_state,terminated,truncated\n"
CLEAN = HEADER + '"(0,0)",right,-0.5,"(0,1)",0,0\n"(0,1)",right,1,"(0,2)",1,0\n'


def write_transitions(run, path, steps=None, episodes=None):
    rltui.train(run, steps=steps, episodes=episodes, transitions=path, force=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "steps.csv"


def test_learning_from_a_runs_file_gives_its_table(path):
    online = make_run(RAGGED, "q-learning", epsilon=0.5)
    write_transitions(online, path, 3000)
    offline = make_run(RAGGED, "q-learning", offline=path)
    untouched = offline.engine.rng.bit_generator.state
    offline.advance(3000)
    assert np.array_equal(offline.engine.algorithm.q.table, online.engine.algorithm.q.table)
    assert offline.engine.rng.bit_generator.state == untouched


@pytest.mark.parametrize("name", [name for name in TABULAR if "offline" in CATALOGUE[name].settings])
def test_offline_runs_keep_the_contract(name, path):
    write_transitions(make_run(RAGGED, "td0"), path, 70)
    for check in (contract.check_chunks_do_not_matter, contract.check_rewind_is_exact):
        check(lambda: make_run(RAGGED, name, name != "q-learning", offline=path), 100)


def test_the_file_is_believed_and_gone_through_again(path):
    path.write_text(CLEAN)
    run = make_run(CORRIDOR, "q-learning", offline=path, alpha=1)
    path.unlink()
    run.advance(stop=StopCondition(episodes=3))
    run.seek(3)
    assert run.engine.estimate().q[:2, 3] == pytest.approx([-0.5 + 0.9, 1])


def test_writing_stops_with_the_run_and_is_safe_in_a_spreadsheet(path):
    world = parse_world('start = "=A1"\ntransitions = [["=A1", "@go", "+end", 1, 1.234]]')
    write_transitions(make_run(world, "q-learning"), path, episodes=2)
    rows = list(csv.reader(path.read_text().splitlines()))
    assert rows[1:] == [["'=A1", "'@go", "1.2340", "'+end", "1", "0"]] * 2
    assert read_transitions(path, world).tolist() == [(0, 0, 1.234, 1, True, False, -1)] * 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy log\r\n\r\n" + CLEAN.replace("\n", "\r\n") + ",,,,,\r\n",
        "Reward;Next State;State;Action;note\n-0,5;0,1;0,0;Right;x\n1;0,2;0,1;Right;\n",
        "s\ta\tr\ts'\tdone\n(0, 0)\tright\t−0.5\t(0, 1)\tFALSE\n(0, 1)\tright\t1\t(0, 2)\tTRUE",
    ],
)
def test_files_as_people_save_them(text, path):
    path.write_bytes(text.encode())
    assert read_transitions(path, CORRIDOR).tolist() == [
        (0, 3, -0.5, 1, False, False, 3),
        (1, 3, 1, 2, True, False, -1),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names the columns"),
        (HEADER, "no transitions"),
        (CLEAN.replace("reward", "pay"), "line 1: exactly one column must be named reward"),
        (CLEAN.replace("(0,2)", "(0,3)"), r"line 3: \(0,3\) is off the map"),
        (CLEAN.replace("(0,0)", "(0,2)"), r"line 2: \(0,2\) offers no action"),
        (CLEAN.replace("right", "east"), "line 2: .* not 'east'"),
        (CLEAN.replace("-0.5", "nan"), "line 2: reward must be a number"),
        (CLEAN.replace("-0.5", '"1,500"'), "line 2: reward 1,500 could be thousands"),
        (CLEAN.replace(",1,0", ",maybe,0"), "line 3: .* not 'maybe'"),
        (CLEAN.replace('"', ""), "line 2: this row has 8 cells for 6 columns"),
    ],
)
def test_mistakes_name_the_line(text, message, path):
    path.write_text(text)
    with pytest.raises(RltuiError, match=f"steps.csv.*{message}"):
        make_run(CORRIDOR, "q-learning", offline=path)


def test_what_cannot_be_recorded_or_replayed(path):
    with pytest.raises(RltuiError, match="no transitions to write"):
        write_transitions(make_run(CORRIDOR, "value-iteration"), path, 1)
    with pytest.raises(RltuiError, match="observe must be state"):
        make_run(CORRIDOR, "q-learning", offline=path, observe="walls")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("state,Q(left),Q(right)\nA,1,2\nB,3,4\n", "takes none of them"),
        (",A,B\nleft,1,3\nright,2,4\n", "takes none of them"),
        ("state,left,right\nA,NaN,2\nB,3,4\n", "line 2"),
    ],
)
def test_starting_values_that_would_be_left_unused_are_refused(table, message, path):
    path.write_text("state,action,reward,next_state\nA,right,0,B\nB,right,10,T\n")
    path.with_name("start.csv").write_text(table)
    with pytest.raises(RltuiError, match=message):
        rltui.trace(offline=path, initial_table=path.with_name("start.csv"), steps=1)


def test_files_copied_from_markdown_with_their_fences(path):
    path.write_text("```csv\nstate,action,reward,next_state\nA,right,0,B\nB,right,10,T\n```\n")
    path.with_name("start.csv").write_text("```\nstate,left,right\nA,1,2\nB,3,4\n```\n")
    (step,) = rltui.trace(offline=path, initial_table=path.with_name("start.csv"), steps=1).trace
    assert step.td_error == pytest.approx(0.9 * 4 - 2)
