"""Lessons of one's own, `rltui lesson`, and its figures."""

import json
from functools import partial

import numpy as np
import pytest

from rltui.api.comparing import compare
from rltui.api.training import train
from rltui.errors import RltuiError
from rltui.experiments.charts import sweep_chart
from rltui.lessons.questions import LessonQuestion
from rltui.lessons.reading import find_lessons, read_lesson
from rltui.lessons.results import run_lesson
from rltui.render.figures.charts import draw_chart
from rltui.render.figures.saving import styled_figure
from rltui.tui.commands.lessons import begin_lessons
from rltui.tui.screens.compare import CompareScreen
from rltui.views.chart import Chart, Series
from tests.experiments.commands import rltui
from tests.tui.driving import using

CHAIN = "gamma = 0.5\ntransitions = [['a', 'go', 'b', 1, 2], ['b', 'go', 'end', 1, 8]]"
LESSON = """
title = "A chain"
world = "chain.toml"
settings = { alpha = 0.5 }

[[page]]
title = "One episode"
text = "Look."
algo = "q-learning"
stop = { episodes = 1 }
question = { text = "What next?", answer = "value", state = "a", ahead = 1, explanation = "So it is." }
panel = [{ show = "values", episodes = [1], exact = true }]

[[page]]
title = "One more step"
text = "Again."
stop = { steps = 1 }
question = { text = "And the error?", answer = "td-error", ahead = 1 }

[[page]]
title = "Many"
text = "Compare."
compare.algos = ["q-learning", { algo = "q-learning:alpha=1", label = "$bold$ [b]" }]
compare.runs = 3
compare.episodes = 2
panel = [{ show = "start-value", title = "=Start" }]
"""


def written(folder, *changes, name="chain-lesson.toml"):
    text = LESSON
    for old, new in changes:
        assert old in text
        text = text.replace(old, new, 1)
    (folder / "chain.toml").write_text(CHAIN)
    (folder / name).write_text(text)
    return folder / name


def test_panels_and_answers_come_from_the_runs(tmp_path):
    found = json.loads(rltui(f"lesson {written(tmp_path)} --json --jobs 1").stdout)
    # After one episode Q(a) = 1 and Q(b) = 4. Then Q(a) = 1 + (2 + 4 / 2 - 1) / 2, and b's error is 8 - 4.
    assert [question["answer"] for question in found["questions"]] == [2.5, 4]
    values, start = (
        [(one["label"], one["x"], one["y"]) for one in panel["series"]] for panel in found["panels"]
    )
    assert values == [("after 1 episode", [1, 2], [1, 4]), ("exact", [1, 2], [6, 8])]
    assert start == [("Q-learning", [0, 1, 2], [0, 1, 2.5]), ("$bold$ [b]", [0, 1, 2], [0, 2, 6])]


def test_exports_replace_only_their_own_kind(tmp_path):
    files = [tmp_path / f"out.{suffix}" for suffix in ("pdf", "svg", "csv", "json")]
    line = f"lesson {written(tmp_path)} --jobs 1 " + " ".join(f"--export {path}" for path in files)
    assert [rltui(line).exit_code, rltui(line).exit_code] == [0, 0]
    assert files[0].read_bytes().startswith(b"%PDF")
    assert "'=Start" in files[2].read_text()
    files[0].write_bytes(b"%PDF-1.4 my thesis")
    assert "--force" in rltui(line).stderr
    assert files[0].read_bytes().endswith(b"thesis")


@pytest.mark.parametrize(
    "change",
    [
        ('algo = "q-learning"', 'algo = "code.py"'),
        ('["q-learning",', '["code.PY:alpha=1",'),
        ('"chain.toml"', '"code.py"'),
        ('"chain.toml"', '"gym:my_envs:Thing-v0"'),
        ('label = "$bold$ [b]"', 'worlds = ["code.py"]'),
        ("alpha = 0.5", 'format = "python"'),
    ],
)
def test_a_lesson_runs_no_code(tmp_path, monkeypatch, change):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "code.py").write_text("open('ran', 'w')")
    with pytest.raises(RltuiError, match="is code"):
        run_lesson(read_lesson(written(tmp_path, change)), jobs=1)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('text = "Again."', 'txet = "Again."', "page 2: unknown key 'txet'; did you mean 'text'"),
        ('text = "Again."', "text = 3", "page 2: text must be text"),
        ('algo = "q-learning"\n', "", "page 1: give it algo or compare"),
        ('"td-error"', '"td"', "page 2: question: answer cannot be"),
        ('state = "a"', 'state = "z"', "page 1: .*z"),
        ('state = "a", ', "", "needs a state"),
        ('"start-value"', '"weights"', "page 3: panel: this page cannot show"),
        ('title = "=Start"', "y_range = [2, 1]", "the lower first"),
        ("alpha = 0.5", "alpha = 5", "alpha must be"),
        ("steps = 1 }", "steps = -1 }", "page 2: steps must be"),
        ('text = "Compare."', 'text = "Compare."\nstop = { steps = 1 }', "needs a run"),
        ('"chain.toml"', '"clif"', "did you mean 'cliff'"),
        ('title = "A chain"', "title = ", "line 2"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, old, new, cause):
    with pytest.raises(RltuiError, match=cause):
        run_lesson(read_lesson(written(tmp_path, (old, new))), jobs=1)


def test_a_folder_is_a_course_in_the_order_of_its_numbers(tmp_path):
    for name in ("10-last.toml", "2-first.toml"):
        written(tmp_path, name=name)
    assert list(find_lessons(str(tmp_path))[0]) == ["first", "last"]
    assert "first" in rltui(f"lesson {tmp_path}").stdout
    assert "fig-7.2" in rltui("lesson").stdout
    assert "terminal" in rltui("lesson fig-7.2").stderr


async def test_questions_follow_the_run_on_screen(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    lessons, name = find_lessons(str(written(tmp_path)))
    async with using(size=(100, 30)) as user:
        user.app_state.perform(partial(begin_lessons, lessons=lessons, name=name))
        await user.sees("What next?")
        await user.press("s", "s", "Q")
        assert "What next?" in user.text and "Your answer" in user.rows[-1]
        await user.type("2")
        await user.sees("2 is not right")
        assert user.snapshot.steps == 2
        await user.press("Q")
        await user.type("5/2")
        await user.sees("Right: 2.5.")
        assert "So it is." in user.text
        await user.press("]", "Q")
        await user.type("?")
        await user.sees("It is 4.")
        await user.press("]")
        await user.sees("done")
        assert isinstance(user.app.screen, CompareScreen)
        assert "$bold$ [b]" in user.text
        await user.command("Choose among all the measures")
        await user.type("length")
        await user.sees("Steps per episode")


async def test_opening_a_run_on_another_world_is_no_edit(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    path = written(tmp_path, ('compare.algos = ["q-learning", {', 'compare.algos = [{ worlds = ["cliff"],'))
    lessons, name = find_lessons(str(path))
    async with using(size=(100, 30)) as user:
        user.app_state.perform(partial(begin_lessons, lessons=lessons, name=name))
        await user.press("]", "]")
        await user.sees("done")
        await user.press("enter")
        assert "rltui train" not in user.text  # It would name the page's world.
        await user.press("enter")
        assert user.snapshot.world.name == "cliff" and not user.app_state.document.unsaved
        await user.press("c")
        await user.sees("$bold$")


def test_what_names_no_action_is_refused_and_not_called_wrong():
    engine, question = train("cliff", steps=1).run.engine, LessonQuestion("Which way?", "best-action", "3,0")
    assert [question.accepts(typed, engine) for typed in (" Up", "right")] == [True, False]
    with pytest.raises(RltuiError, match="up, down, left, right"):
        question.accepts("↑", engine)


def test_a_lesson_is_suggested_by_its_number():
    with pytest.raises(RltuiError, match=r"did you mean ex-6\.2 or fig-6\.2"):
        find_lessons("Figure 6.2")


def test_a_swept_number_lies_on_a_true_axis():
    def panel(values):
        found = compare("gridworld", "q-learning", sweep={"alpha": values}, runs=2, episodes=2, jobs=1)
        return sweep_chart(found, found.measure())

    uneven, doubling = panel([0.1, 0.2, 0.5, 0.6, 0.9]), panel([1 / 16, 1 / 8, 1 / 4, 1 / 2, 1])
    assert (uneven.series[0].x.tolist(), uneven.x_log, doubling.x_log) == (
        [0.1, 0.2, 0.5, 0.6, 0.9],
        False,
        True,
    )


def test_many_lines_are_distinct_and_the_legend_covers_none():
    series = tuple(Series(f"line {number}", np.arange(3.0), np.full(3, number)) for number in range(28))
    with styled_figure("") as figure:
        draw_chart(axes := figure.add_subplot(), Chart("", "x", "y", series))
        figure.draw_without_rendering()
        assert len({(line.get_color(), str(line._unscaled_dash_pattern)) for line in axes.lines}) == 28
        assert not axes.get_legend().get_window_extent().overlaps(axes.get_window_extent())
