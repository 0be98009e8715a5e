"""Multiple choice, questions about comparisons, and handouts."""

import math
import re
from functools import partial

import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages

from rltui.errors import RltuiError
from rltui.lessons.questions import LessonQuestion
from rltui.lessons.reading import find_lessons, read_lesson
from rltui.lessons.results import run_lesson
from rltui.tui.commands.lessons import begin_lessons
from rltui.tui.screens.compare import CompareScreen
from rltui.views.chart import Chart, Series
from tests.experiments.commands import as_json, rltui
from tests.tui.driving import using

CHAIN = "gamma = 0.5\ntransitions = [['a', 'go', 'b', 1, 2], ['b', 'go', 'end', 1, 8]]"
# After 0, 1 and 2 episodes, the start is worth 0, 1 and 2.5 to "slow", and 0, 2 and 6 to "fast".
LESSON = r"""
title = 'Costs $\frac{1}$ [b]'
world = "chain.toml"

[[page]]
title = "Two step sizes"
text = "Guess."
compare.algos = [
    { algo = "q-learning:alpha=0.5", label = "slow" },
    { algo = "q-learning:alpha=1", label = "fast" },
]
compare.runs = 2
compare.episodes = 2
panel = [{ show = "start-value" }]
question = { text = "Who leads?", choices = ["slow", "fast"], answer = "highest", explanation = "Big steps." }

[[page]]
title = "The slow one"
text = "Read the chart."
question = { text = "Its mean?", choices = [1, 2, 3], answer = "height", line = "slow", between = [1, 2] }

[[page]]
title = "One run"
text = "Guess again."
algo = "q-learning:alpha=1"
question = { text = "And a?", choices = [0, 5, 10], answer = "value", state = "a", ahead = { episodes = 2 } }

[[page]]
title = "Why"
text = "Think."
question = { text = "Why 6?", choices = ["2 + 8 / 2", "8 - 2"], right = "a" }
"""


def written(folder, old="", new=""):
    assert old in LESSON
    (folder / "chain.toml").write_text(CHAIN)
    (folder / "lesson.toml").write_text(LESSON.replace(old, new, 1))
    return folder / "lesson.toml"


def test_the_runs_decide_which_choice_is_right(tmp_path):
    questions = as_json(f"lesson {written(tmp_path)} --jobs 1")["questions"]
    assert [(one["answer"], one["right"]) for one in questions] == [
        (["fast"], ["b"]),
        ((1 + 2.5) / 2, ["b"]),
        (6, ["b"]),
        (["2 + 8 / 2"], ["a"]),
    ]
    assert questions[0]["choices"] == {"a": "slow", "b": "fast"}


@pytest.mark.parametrize(("is_sweep", "highest", "lowest"), [(False, "flat", "peak"), (True, "peak", "peak")])
def test_a_sweep_is_judged_by_its_best_point_and_a_curve_by_its_mean(is_sweep, highest, lowest):
    x = np.arange(3.0)
    chart = Chart(
        series=(Series("flat", x, x * 0 + 2), Series("peak", x, np.array([0, 3, 0]))), points=is_sweep
    )
    questions = (LessonQuestion("", answer, choices=("flat", "peak")) for answer in ("highest", "lowest"))
    assert [question.answer_on([chart]) for question in questions] == [(highest,), (lowest,)]


@pytest.mark.parametrize("answer", [math.nan, math.inf])
def test_no_choice_is_near_a_number_that_is_not_finite(answer):
    with pytest.raises(RltuiError, match="none of the choices"):
        LessonQuestion("", "value", choices=(1.0, 2.0)).right_letters(answer)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('["slow", "fast"]', '["slow", "fats"]', "page 1: .*no line 'fats'; did you mean 'fast'"),
        ('["slow", "fast"]', '["slow", "slow"]', "from 2 to 6 different choices"),
        ('choices = ["slow", "fast"], ', "", "page 1: question: it needs choices"),
        ('"highest"', '"value"', "answer cannot be 'value'"),
        ('"highest"', '"highest", chart = 2', "no such chart"),
        ("[1, 2, 3]", '[1, "many"]', "each.choice must be"),
        (', line = "slow"', "", "needs a line"),
        ("between = [1, 2]", "between = [2, 1]", "the lower first"),
        ("between = [1, 2]", "between = [5, 6]", "page 2: .*has no point"),
        ("{ episodes = 2 }", "{ laps = 2 }", "page 3: question: ahead: unknown key"),
        ('answer = "value"', 'answer = "best-action"', "page 3: none of the choices is right: .* go"),
        ('answer = "value"', 'answer = "largest-weight"', "no weights"),
        ('right = "a"', 'right = "c"', "right is the letter"),
        ('right = "a"', 'right = "a", answer = "steps"', "answer, or else"),
    ],
)
def test_a_mistake_in_a_question_is_named(tmp_path, old, new, cause):
    with pytest.raises(RltuiError, match=cause):
        run_lesson(read_lesson(written(tmp_path, old, new)), jobs=1)


async def test_a_comparison_waits_for_the_guess_and_then_judges_it(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    lessons, name = find_lessons(str(written(tmp_path)))
    async with using() as user:
        user.app_state.perform(partial(begin_lessons, lessons=lessons, name=name))
        await user.sees("(a) slow  (b) fast")
        await user.press("Q")
        await user.type("z")
        await user.sees("answer with one letter: a, b")
        assert not isinstance(user.app.screen, CompareScreen) and "Big steps." not in user.text
        await user.press("Q")
        await user.type("A")
        await user.sees("Not (a). It is (b) fast.")
        assert isinstance(user.app.screen, CompareScreen) and "Big steps." in user.text

        await user.press("]", "Q")
        assert "Its mean?" in user.text and "Your answer" in user.rows[-1]
        assert {widget.region.y for widget in user.app.screen.query("*")} == {
            23
        }  # It covers only the footer.
        await user.type("b")
        await user.sees("Right: (b) about 2. The result is 1.75.")

        await user.press("]", "Q")
        await user.type("?")
        await user.sees("It is (b) about 5. The result is 6.00.")
        assert user.snapshot.episodes == 2


async def test_a_question_can_be_skipped(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.experiments.runner.usable_cores", lambda: 1)
    lessons, name = find_lessons(str(written(tmp_path)))
    async with using() as user:
        user.app_state.perform(partial(begin_lessons, lessons=lessons, name=name))
        await user.press("]")
        await user.sees("done")
        assert isinstance(user.app.screen, CompareScreen) and "Its mean?" in user.text


@pytest.fixture
def pages(monkeypatch):
    """The text of each page that goes into a PDF, or None for a picture."""
    found = []
    save = PdfPages.savefig

    def record(pdf, page):
        found.append(None if page.axes else "\n".join(text.get_text() for text in page.texts))
        save(pdf, page)

    monkeypatch.setattr(PdfPages, "savefig", record)
    return found


def test_a_handout_has_questions_then_the_figure_then_the_answers(tmp_path, pages):
    path = tmp_path / "handout.pdf"
    assert rltui(f"lesson {written(tmp_path)} --jobs 1 --handout {path}").exit_code == 0
    *questions, picture, answers = pages
    assert len(re.findall(rb"/Type /Page\b", path.read_bytes())) == len(pages)
    assert questions[0].startswith(r"Costs $\frac{1}$ [b]")
    assert "Question: Who leads?\n(a) slow\n(b) fast" in questions[0]
    assert not re.search("Answer|Big steps", "".join(questions))
    assert picture is None
    assert "Answer: (b) fast\nBig steps." in answers


def test_a_long_text_goes_on_over_the_page(tmp_path, pages):
    lesson = written(tmp_path, "Think.", "word " * 2000)
    assert rltui(f"lesson {lesson} --jobs 1 --handout {tmp_path}/handout.pdf").exit_code == 0
    texts = list(filter(None, pages))
    assert "".join(texts).count("word") == 2000
    assert max(text.count("\n") for text in texts) < 50


def test_a_handout_replaces_only_a_handout(tmp_path):
    line = f"lesson {written(tmp_path)} --jobs 1 --handout {tmp_path}/handout"
    assert "end its name in .pdf" in rltui(f"{line}.png").stderr
    assert [rltui(f"{line}.pdf").exit_code for _ in range(2)] == [0, 0]
    assert "also another output" in rltui(f"{line}.pdf --export {tmp_path}/handout.pdf --force").stderr
    (tmp_path / "handout.pdf").write_bytes(b"%PDF-1.4 my notes")
    assert "--force" in rltui(f"{line}.pdf").stderr
    assert (tmp_path / "handout.pdf").read_bytes().endswith(b"my notes")
