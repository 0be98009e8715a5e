"""Choosing a lesson, turning its pages and answering its questions."""

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rich.segment import Segment

from rltui.errors import RltuiError
from rltui.formats.catalogue import LoadedWorld
from rltui.render.terminal.lines import Lines, wrapped
from rltui.render.terminal.palette import Palette
from rltui.run.run import Run
from rltui.tui.answer_line import AnswerLine
from rltui.tui.commands.comparing import open_comparison
from rltui.tui.commands.comparison_pickers import close_comparison
from rltui.tui.commands.files import after_saving
from rltui.tui.comparison import ComparisonState
from rltui.tui.dialogs import Choice
from rltui.tui.document import Document
from rltui.tui.keymap import COMPARING, NOT_EDITING, command
from rltui.tui.pane import cycled
from rltui.tui.session.session import Session
from rltui.tui.state import AppState, LessonPlace
from rltui.views.chart import Chart
from rltui.views.frame import View

if TYPE_CHECKING:
    from rltui.experiments.results import Comparison
    from rltui.lessons.figures import Panels
    from rltui.lessons.lesson import Lesson, Page
    from rltui.lessons.questions import LessonQuestion

GROUP = "Learn"
MODES = (*NOT_EDITING, *COMPARING)


@command("l", GROUP, MODES, hint="lessons")
def pick_lesson(app_state: AppState) -> None:
    """Take a lesson."""
    _pick(app_state, app_state.lesson.name if app_state.lesson else "")


def begin_lessons(app_state: AppState, lessons: dict[str, "Lesson"], name: str) -> None:
    """For `rltui lesson`: open the named one, or else offer them all."""
    from rltui.lessons.reading import bundled_lessons

    app_state.own_lessons = {} if lessons is bundled_lessons() else lessons
    if name:
        return _turn_to(app_state, LessonPlace(name, lessons[name], 0), afresh=True)
    _pick(app_state, "")


def _lessons(app_state: AppState) -> dict[str, "Lesson"]:
    """The user's own come first."""
    from rltui.lessons.reading import bundled_lessons

    return app_state.own_lessons | bundled_lessons() | app_state.own_lessons


def _pick(app_state: AppState, current: str) -> None:
    lessons = _lessons(app_state)
    choices = [
        Choice(name, f"{name} {one.title}" if one.source else one.title, one.group or "Your lessons")
        for name, one in lessons.items()
    ]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        lesson = lessons[name]
        styles = palette.styles
        numbered = enumerate(lesson.pages, 1)
        pages = ([Segment(f"{at}  ", styles["dim"]), Segment(page.title)] for at, page in numbered)
        heading = wrapped(lesson.title, width, styles["bold"]) + wrapped(lesson.source, width, styles["dim"])
        return [*heading, [], *wrapped(lesson.about, width), [], *pages]

    def pick(name: str) -> None:
        _turn_to(app_state, LessonPlace(name, lessons[name], 0), afresh=True)

    app_state.pick("Lessons", choices, preview, pick, current)


def _reading(app_state: AppState) -> LessonPlace:
    if app_state.lesson is None:
        raise RltuiError("no lesson is open; press l to take one")
    return app_state.lesson


@command("]", GROUP, MODES)
def next_page(app_state: AppState) -> None:
    """Next page of the lesson."""
    reading = _reading(app_state)
    names = list(_lessons(app_state))
    if reading.page + 1 < len(reading.lesson.pages):
        _turn_to(app_state, LessonPlace(reading.name, reading.lesson, reading.page + 1))
    else:
        _pick(app_state, cycled(names, reading.name))


@command("[", GROUP, MODES)
def previous_page(app_state: AppState) -> None:
    """Previous page."""
    if (reading := _reading(app_state)).page:
        _turn_to(app_state, LessonPlace(reading.name, reading.lesson, reading.page - 1))


@command("L", GROUP, MODES)
def close_lesson(app_state: AppState) -> None:
    """Close the lesson."""
    app_state.lesson = None


@command("Q", GROUP, MODES)
def answer_question(app_state: AppState) -> None:
    """Answer the lesson's question."""
    place = _reading(app_state)
    question = place.lesson.pages[place.page].question
    if question is None:
        raise RltuiError("this page asks no question")
    app_state.lesson = place._replace(guess="", verdict="")

    def submit(typed: str) -> None:
        guess = question.read_letter(typed) if question.choices else typed
        setup = place.lesson.setup_of(place.page)
        if setup.lines:
            app_state.lesson = guessed = place._replace(guess=guess, verdict="")
            _show_comparison(app_state, setup)
            app_state.app.run_worker(_judge_comparison(app_state, guessed, question), "lesson")
        else:
            app_state.send(_judge_run, app_state, _reading(app_state), question, guess)

    kind = "a letter" if question.choices else "the answer"
    hint = f"type {kind}, or ? to see it, then enter; esc cancels"
    app_state.app.push_screen(AnswerLine(hint, submit, app_state.refuse))


def _judge_run(
    session: Session, app_state: AppState, place: LessonPlace, question: "LessonQuestion", guess: str
) -> None:
    """The answer is that of the run on screen, so it follows any setting that was changed."""
    from rltui.lessons.questions import SHOW_ME

    def progress() -> bool:
        session.sample_error()
        return session.busy("running on to the answer")

    _reach(session, place)
    asked_at = session.engine.steps
    try:
        if not question.go_ahead(session.run, progress):
            return
        # A prediction among choices has one try. A sum that is typed may be worked again.
        if not (question.choices or guess == SHOW_ME or question.accepts(guess, session.engine)):
            raise RltuiError(f"{guess:.40} is not right. Press Q to try again; the answer ? shows it.")
        verdict = question.verdict(guess, question.answer_in(session.engine))
    except RltuiError:
        session.run.seek(asked_at)
        raise
    session.shows_paths |= place.lesson.setup_of(place.page).has_panel("paths")
    app_state.app.call_later(_reveal, app_state, place, guess, verdict)


async def _judge_comparison(app_state: AppState, place: LessonPlace, question: "LessonQuestion") -> None:
    """Wait until the page's comparison has made all its runs, and then give the verdict."""
    from rltui.lessons.figures import comparison_panels

    setup = place.lesson.setup_of(place.page)
    while app_state.lesson is place:
        state = _comparison_of(app_state, setup)
        if state and state.job.latest.done == state.job.latest.total:
            try:
                answer = question.answer_on(comparison_panels(setup, state.job.latest))
                return _reveal(app_state, place, place.guess, question.verdict(place.guess, answer))
            except RltuiError as error:
                return app_state.refuse(str(error))
        await asyncio.sleep(0.1)


def _reveal(app_state: AppState, place: LessonPlace, guess: str, verdict: str) -> None:
    if app_state.lesson is place:  # The page may have been turned in the meantime.
        app_state.lesson = place._replace(guess=guess, verdict=verdict)
        app_state.changed()


def _reach(session: Session, place: LessonPlace) -> None:
    session.set_running(False)
    place.lesson.reach(place.page, session.run, lambda: session.busy("running to the lesson's stop"))


def _hide_paths(session: Session) -> None:
    """An earlier answer may have shown them, and they could give away the next one."""
    session.shows_paths = False


@dataclass(frozen=True)
class _PageFigure:
    """The figure of a page's comparison. It also tells that comparison from any other."""

    page: "Page"

    def __call__(self, comparison: "Comparison") -> "Panels":
        from rltui.lessons.figures import comparison_panels
        from rltui.render.figures.smoothing import smoothed

        panels = comparison_panels(self.page, comparison)
        return [smoothed(panel) if isinstance(panel, Chart) else panel for panel in panels]


def _comparison_of(app_state: AppState, setup: "Page") -> ComparisonState | None:
    """The app's latest comparison, if it is this page's."""
    state: ComparisonState | None = getattr(app_state, "comparison", None)
    return state if state and state.figure == _PageFigure(setup) else None


def _show_comparison(app_state: AppState, setup: "Page") -> None:
    """Start a page's comparison, unless it is on screen already."""

    def show(found: tuple[Run, LoadedWorld]) -> None:
        open_comparison(app_state, setup.experiment, found[0].engine.spec, _PageFigure(setup))

    if not (_comparison_of(app_state, setup) and len(app_state.app.screen_stack) > 1):
        app_state.in_background("opening the lesson", setup.open_run, show)


def _turn_to(app_state: AppState, place: LessonPlace, afresh: bool = False) -> None:
    before = app_state.lesson
    setup = place.lesson.setup_of(place.page)
    page = place.lesson.pages[place.page]
    # A comparison would give away the answer to the question on its own page, so it waits for the guess.
    compares = bool(setup.lines) and not (page is setup and page.question)

    def turn() -> None:
        app_state.lesson = place
        app_state.notice = None
        app_state.view = None if page.view == View.VALUES else View(page.view)
        if (page.stop or page.question) and not setup.lines:
            app_state.send(_reach, place)

    def set_up() -> None:
        app_state.in_background("opening the lesson", setup.open_run, show)

    def show(found: tuple[Run, LoadedWorld]) -> None:
        run, opened = found
        app_state.mode = "watch"
        app_state.show(Document(opened, run.engine.world), run)
        app_state.send(Session.set_speed, setup.speed)
        app_state.send(_hide_paths)
        app_state.focus("grid")
        turn()
        if compares:
            asks = any(one.question for one in place.lesson.pages)
            figure = _PageFigure(setup) if setup.panels or asks else None
            open_comparison(app_state, setup.experiment, run.engine.spec, figure)
        else:
            close_comparison(app_state)

    if afresh or not before or before.lesson.setup_of(before.page) is not setup:
        after_saving(app_state, set_up)
    else:
        turn()
        if compares and setup.question:
            _show_comparison(app_state, setup)
