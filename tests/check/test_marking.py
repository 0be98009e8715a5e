"""Notebooks, folders and the table of marks."""

import csv
import json
from pathlib import Path

import pytest

from rltui.check.recorder.notebook import notebook_text
from tests.check.scripts import ARGMAX, OWN_ENV, PLAIN, text_of, watching
from tests.experiments.commands import rltui

WRONG = text_of(PLAIN, ("np.max(", "np.argmax("), ("120", "20"))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def notebook(*sources):
    """A source that begins with `# ` is a cell of text."""
    cells = [
        {"cell_type": "markdown" if text.startswith("# ") else "code", "source": text.splitlines(True)}
        for text in sources
    ]
    return json.dumps({"cells": cells, "nbformat": 4})


def lab():
    setup, loop = WRONG.split("for episode")
    return notebook(
        "# Lab 1",
        "%matplotlib inline\n!pip install gym \\\n  numpy",
        setup,
        "%%bash\nls",
        f"%%time\nfor episode{loop}",
    )


def test_a_finding_in_a_notebook_has_its_cell_and_line():
    Path("lab.ipynb").write_text(lab())
    (bug,) = (
        one
        for one in json.loads(rltui("check lab.ipynb --json").stdout)["findings"]
        if one["severity"] == "bug"
    )
    assert (bug["code"], bug["cell"], bug["line"]) == ("argmax-for-max", 5, 8)
    assert "lab.ipynb, cell 5, line 8: bug" in rltui("check lab.ipynb").stdout


async def test_watch_shows_the_whole_faulty_line_of_a_notebook():
    Path("lab.ipynb").write_text(lab())
    async with watching(Path("lab.ipynb"), (120, 36)) as user:
        await user.press("enter")
        source = user.app.screen.query_one("#source")
        shown = "".join(segment.text for line in source.draw(30, 12).lines for segment in line)
        assert "future=0ifterminatedelsenp.argmax(Q[s2])" in shown.replace(" ", "")
        assert "lab.ipynb, cell 5" in user.text


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("x = (7\n% 4)", 3),
        ("x = len('''\n!a''')", 3),
        ("if True:\n    !ls\n    x = 3", 3),
        ("files = !ls\nlen?\nx = 3", 3),
        ("%time x = 3", 3),
        ("  x = 1\n  x += 2", 3),
        ("pip install gym\nx = 3", 3),
        ("%%html\nx = 3", None),
    ],
)
def test_only_what_is_not_python_is_skipped(cell, expected):
    names = {}
    exec(notebook_text(notebook(cell).encode()), names)
    assert names.get("x") == expected


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (notebook("x = 1", "# Text", "y = 2\n1 / 0"), "cell 3, line 2: ZeroDivisionError"),
        (notebook("x = 1", "def f(:"), "cell 2, line 1: SyntaxError"),
        ("<html>", "not a notebook"),
    ],
)
def test_a_notebook_that_fails_says_where(text, said):
    Path("lab.ipynb").write_text(text)
    done = rltui("check lab.ipynb")
    assert done.exit_code == 2 and said in " ".join(done.stderr.split())


def test_a_folder_gives_a_row_for_each_script_and_none_for_their_modules():
    files = {
        "ada/train.py": "import world\nopen('settings.txt')",
        "ada/world.py": text_of(OWN_ENV),
        "ada/settings.txt": "",
        "=bo.py": WRONG,
        "cy.ipynb": lab(),
        "hangs.py": text_of(PLAIN, ("120", "1"), ("print(Q.sum())", "while True: pass")),
        "zed.py": "1 / 0",
        ".ipynb_checkpoints/cy.ipynb": lab(),
    }
    for name, text in files.items():
        Path("class", name).parent.mkdir(parents=True, exist_ok=True)
        Path("class", name).write_text(text)
    done = rltui("check class --export marks.csv --steps 2000 --seconds 3")
    rows = {
        Path(row["file"]).name: row
        for row in csv.DictReader(Path("marks.csv").read_text("utf-8-sig").splitlines())
    }
    assert done.exit_code == 1 and list(rows) == ["=bo.py", "train.py", "cy.ipynb", "hangs.py", "zed.py"]
    assert [rows[name]["verdict"] for name in ("=bo.py", "train.py", "cy.ipynb", "zed.py")] == [
        "bug",
        "pass",
        "bug",
        "crash",
    ]
    assert [rows["train.py"][name] for name in ("algorithm", "alpha", "gamma")] == [
        "q-learning",
        "0.3",
        "0.8",
    ]
    assert rows["cy.ipynb"]["why"] == "argmax-for-max, cy.ipynb, cell 5, line 8"


def test_the_marks_replace_no_other_file():
    Path("a.py").write_text(WRONG)
    Path("marks.csv").write_text("last year's")
    assert "--force" in rltui("check a.py --export marks.csv").stderr
    assert Path("marks.csv").read_text() == "last year's"


def test_a_script_without_seeds_gets_the_same_report_each_time():
    unseeded = (
        ("np.random.seed(0); random.seed(0)", ""),
        ("env.reset(seed=0)", "rng = np.random.default_rng()"),
        ("np.random.rand()", "rng.random() * random.random()"),
        ("np.random.randint(4)", "env.action_space.sample()"),
        ("=100", "=100, is_slippery=True"),
    )
    text = text_of(PLAIN, ("120", "10**6"))
    for old, new in unseeded:
        text = text.replace(old, new)
    Path("a.py").write_text(text)
    first, second = json.loads(rltui("check a.py a.py --json --steps 3000").stdout)
    assert first["steps"] == 3000 and first == second


def test_notes_fold_into_one_line():
    Path("a.py").write_text(text_of(PLAIN, ARGMAX, ("0 if terminated else ", "")))
    folded = rltui("check a.py").stdout
    assert "2 harmless notes: " in folded and "note: " not in folded
    assert "note: first-index-ties" in rltui("check a.py --notes").stdout
