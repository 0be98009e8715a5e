"""Running a whole lesson without the app: its figure, and the answers to its questions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from rltui.errors import prefixed
from rltui.experiments.results import Comparison
from rltui.experiments.runner import run_plan
from rltui.experiments.spec import SIZES
from rltui.lessons.figures import Panels, comparison_panels, merged, renamed, run_panels
from rltui.lessons.lesson import Lesson
from rltui.lessons.questions import Answer
from rltui.render.figures.captions import comparison_caption, run_caption
from rltui.render.figures.smoothing import with_smoothing


@dataclass
class LessonResults:
    lesson: Lesson
    panels: Panels = field(default_factory=list)
    captions: list[str] = field(default_factory=list)  # Of the runs that the panels come from.
    answers: dict[int, Answer] = field(default_factory=dict)  # By the number of the page, from 0.

    @property
    def caption(self) -> str:
        return "\n".join(dict.fromkeys(self.captions))

    def figure(self, smooth: int | None = None) -> Panels:
        """The panels as they are drawn: with the lesson's names, and curves averaged over `smooth` points."""
        return with_smoothing([renamed(panel, self.lesson.names) for panel in self.panels], smooth)


def run_lesson(
    lesson: Lesson,
    runs: object = None,
    jobs: int | None = None,
    progress: Callable[[int, Comparison], object] | None = None,
) -> LessonResults:
    """Runs every page as far as its stop, so that a mistake in any of them shows.

    `runs` replaces each comparison's own number. `progress` gets a page's number and its runs so far.
    """
    results = LessonResults(lesson)
    lists_panels = any(page.panels for page in lesson.pages)
    compared = Panels()  # Of the latest comparison.
    for number, page in enumerate(lesson.pages):
        with prefixed(f"{lesson.name}, page {number + 1}"):
            if page.lines:
                plan = page.plan()
                plan = plan if runs is None else replace(plan, runs=SIZES["runs"].parse(runs))
                found = run_plan(plan, jobs=jobs, progress=partial(progress, number) if progress else None)
                compared = comparison_panels(page, found)
                if page.panels or not lists_panels:
                    results.panels += compared
                    results.captions.append(comparison_caption(found))
            if not lesson.setup_of(number).lines:
                _add_run(results, number)
            elif page.question:
                results.answers[number] = page.question.answer_on(compared)
            if page.question:
                page.question.right_letters(results.answers[number])  # It refuses choices that are all wrong.
    results.panels = merged(results.panels)
    return results


def _add_run(results: LessonResults, number: int) -> None:
    """Add the panels and the answer of a page that is about one run."""
    lesson = results.lesson
    page = lesson.pages[number]
    run = lesson.setup_of(number).open_run()[0]
    if page.panels:
        results.captions.append(run_caption(run.engine.spec))
        results.panels += run_panels(page, page.open_run()[0])
    lesson.reach(number, run)
    if page.question:
        page.question.go_ahead(run)
        results.answers[number] = page.question.answer_in(run.engine)
