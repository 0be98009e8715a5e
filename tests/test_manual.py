"""The manual's commands and programs run, page by page and in order, and its links lead somewhere."""

import json
import re
import shlex
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

import rltui.tui.screens.script  # noqa: F401 (it completes the table of keys)
from rltui.algorithms.catalogue import CATALOGUE
from rltui.cli.main import main
from rltui.exact.optimal import solve
from rltui.tui.keymap import COMMANDS

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}
BLOCK = re.compile(r"(?ms)^```(sh|python)\n(.*?)^```")
EXAMPLES = {
    path.name: blocks
    for path, text in PAGES.items()
    if path.name != "architecture.md"
    and (blocks := [block for block in BLOCK.findall(text) if "rltui" in block[1]])
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for kind, text in EXAMPLES[page]:
        if kind == "python":
            exec(text, {})
        for line in re.findall(r"(?m)^rltui .*", text) if kind == "sh" else ():
            result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
            # The app checks all that it is given before it asks for a terminal.
            assert result.exit_code == 0 or "the app needs a terminal" in result.stderr, (line, result.output)


def test_the_example_lesson_runs(tmp_path):
    (text,) = re.findall(r"(?ms)^```toml\n(.*?)^```", PAGES[ROOT / "docs" / "lessons.md"])
    (path := tmp_path / "falling.toml").write_text(text, "utf-8")
    result = CliRunner().invoke(main, ["lesson", str(path), "--json", "--runs", "2"])
    assert [series["label"] for series in json.loads(result.stdout)["panels"][0]["series"]] == [
        "Sarsa",
        "Q-learning",
    ]


def anchors(text):
    titles = re.findall(r"(?m)^#+ (.*)", text)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_link_leads_somewhere_and_every_page_is_in_the_readme():
    for path, text in PAGES.items():
        for name, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", text):
            target = (path.parent / name).resolve() if name else path
            assert target.exists(), (path.name, name)
            assert not anchor or anchor in anchors(PAGES[target]), (path.name, name, anchor)
        assert path.name == "README.md" or f"(docs/{path.name})" in PAGES[ROOT / "README.md"]


def test_every_key_of_the_app_is_in_the_manual():
    manual = "".join(PAGES.values())
    letters = [entry.keys[0] for entry in COMMANDS if entry.keys and len(entry.keys[0]) == 1]
    assert [key for key in letters if f"`{key}`" not in manual] == []


def test_ci_runs_the_readmes_test_command():
    (line,) = re.findall(r"(?m)^python3 .*pytest.*", PAGES[ROOT / "README.md"])
    assert line in (ROOT / ".ci" / "run").read_text()


def test_the_example_algorithm_learns_the_values_of_the_policy_that_it_describes(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.algorithms.catalogue.CATALOGUE", dict(CATALOGUE))
    (tmp_path / "cautious.py").write_text(BLOCK.search(PAGES[ROOT / "docs" / "architecture.md"])[2], "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    result = import_module("cautious").result
    best = solve(result.world.mdp(), result.world.gamma, epsilon=0.5)
    assert result.estimate.q[36] == pytest.approx(best.q[36], rel=0.01)
