"""Choosing a lesson, and turning its pages."""

from rich.segment import Segment

from rltui.errors import RltuiError
from rltui.render.lines import Lines, wrapped
from rltui.render.palette import Palette
from rltui.session.session import Session
from rltui.tui.commands.comparing import open_comparison
from rltui.tui.commands.comparison_pickers import close_comparison
from rltui.tui.commands.files import after_saving
from rltui.tui.dialogs import Choice, Picker, matching
from rltui.tui.document import Document
from rltui.tui.keymap import COMPARING, NOT_EDITING, command
from rltui.tui.state import AppState, LessonPlace

GROUP = "Learn"
MODES = (*NOT_EDITING, *COMPARING)


@command("l", GROUP, MODES, hint="lessons")
def pick_lesson(app_state: AppState) -> None:
    """Take a lesson."""
    reading = app_state.lesson
    _pick(app_state, reading.name if reading else "")


def _pick(app_state: AppState, current: str) -> None:
    from rltui.lessons import all_lessons

    lessons = all_lessons()
    choices = [Choice(name, f"{at:>2} {lessons[name].title}") for at, name in enumerate(lessons, 1)]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        lesson, styles = lessons[name], palette.styles
        pages = (
            [Segment(f"{at}  ", styles["dim"]), Segment(page.title)]
            for at, page in enumerate(lesson.pages, 1)
        )
        return [[Segment(lesson.title, styles["bold"])], [], *wrapped(lesson.about, width), [], *pages]

    def pick(name: str) -> None:
        _turn_to(app_state, LessonPlace(name, lessons[name], 0), afresh=True)

    app_state.app.push_screen(
        Picker("Lessons", lambda typed: matching(choices, typed), preview, pick, app_state.refuse, current)
    )


def _reading(app_state: AppState) -> LessonPlace:
    if app_state.lesson is None:
        raise RltuiError("no lesson is open; press l to take one")
    return app_state.lesson


@command("] >", GROUP, MODES)
def next_page(app_state: AppState) -> None:
    """Next page of the lesson."""
    from rltui.lessons import all_lessons

    reading, names = _reading(app_state), list(all_lessons())
    if reading.page + 1 < len(reading.lesson.pages):
        _turn_to(app_state, reading._replace(page=reading.page + 1))
    else:
        _pick(app_state, names[(names.index(reading.name) + 1) % len(names)])


@command("[ <", GROUP, MODES)
def previous_page(app_state: AppState) -> None:
    """Previous page."""
    if (reading := _reading(app_state)).page:
        _turn_to(app_state, reading._replace(page=reading.page - 1))


@command("L", GROUP, MODES)
def close_lesson(app_state: AppState) -> None:
    """Close the lesson."""
    app_state.lesson = None


def _turn_to(app_state: AppState, place: LessonPlace, afresh: bool = False) -> None:
    before, setup = app_state.lesson, place.lesson.setup_of(place.page)

    def turn() -> None:
        app_state.lesson, app_state.view = place, place.lesson.pages[place.page].view

    def set_up() -> None:
        run, opened = setup.open_run()
        app_state.mode = "watch"
        app_state.show(Document(opened, run.engine.world), run)
        app_state.send(Session.set_speed, setup.speed)
        app_state.focus("grid")
        app_state.notice = None
        turn()
        if setup.compare:
            open_comparison(app_state, setup.experiment(), run.engine.spec)
        else:
            close_comparison(app_state)

    if afresh or not before or before.lesson.setup_of(before.page) is not setup:
        after_saving(app_state, set_up)
    else:
        turn()
