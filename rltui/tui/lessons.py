"""Lessons: the list of them, and the strip that shows a page above whatever it has set up."""

import re
from typing import TYPE_CHECKING, NamedTuple

from rich.segment import Segment
from textual.events import Click

from rltui.errors import RltuiError
from rltui.runs.session import Session
from rltui.tui.actions.files import after_saving
from rltui.tui.commands import NOT_EDITING, command, perform
from rltui.tui.desk import Desk
from rltui.tui.document import Document
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import DeskPane
from rltui.tui.picker import Choice, Picker, matching
from rltui.views.lines import Lines, fitted, indented, key_hints, wrapped
from rltui.views.palette import Palette

if TYPE_CHECKING:
    from rltui.lessons.reading import Lesson

GROUP = "Learn"
WIDEST_TEXT = 116


class Reading(NamedTuple):
    name: str
    lesson: "Lesson"
    page: int


class LessonStrip(DeskPane):
    """The main screen's strip keeps the place, and the compare screen's shows it too."""

    DEFAULT_CSS = "LessonStrip#lesson { height: 0; background: $surface; }"
    framed = False

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "lesson")
        self.reading: Reading | None = None

    def lines(self, width: int) -> Lines:
        reading, palette = self.desk.screen.lesson.reading, self.palette
        if reading is None:
            return []
        pages, inks = reading.lesson.pages, palette.inks
        onward = "next" if reading.page + 1 < len(pages) else "more"
        keys = key_hints([("[", "back")] * bool(reading.page) + [("]", onward), ("L", "close")], palette)
        place = f"{reading.page + 1}/{len(pages)} "
        room = width - Segment.get_line_length(keys) - len(place) - 1
        title = f"{reading.lesson.title}: {pages[reading.page].title}"
        title = fitted(title if len(title) < room else pages[reading.page].title, room)
        heading = [Segment(place, inks["dim"]), Segment(title, inks["warning"] + inks["bold"]), *keys]
        return indented(
            [heading, *page_lines(pages[reading.page].text, min(width - 2, WIDEST_TEXT), palette)]
        )

    def redraw(self) -> None:
        self.styles.height = len(self.lines(self.app.size.width))
        super().redraw()

    def draw(self, width: int, height: int) -> Drawing:
        return Drawing(self.lines(width))

    def on_click(self, event: Click) -> None:
        """On the keys at the end of the heading."""
        place = (self.size.width - 1 - event.x) // 8
        if event.y == 0 and place < 3:
            perform(self.desk, (close_lesson, next_page, previous_page)[place])
            self.screen.paint()  # type: ignore[attr-defined]


def page_lines(text: str, width: int, palette: Palette) -> Lines:
    """Wrapped, with the keys picked out."""
    styles = None, palette.inks["accent"] + palette.inks["bold"]
    lines: Lines = [[]]
    for word in text.split():
        parts = [Segment(part, styles[index % 2]) for index, part in enumerate(re.split("`", f"{word} "))]
        if lines[-1] and Segment.get_line_length(lines[-1] + parts) > width + 1:
            lines.append([])
        lines[-1] += parts
    return lines


@command("l", GROUP, NOT_EDITING)
def pick_lesson(desk: Desk) -> None:
    """Take a lesson."""
    reading = desk.screen.lesson.reading
    _pick(desk, reading.name if reading else "")


def _pick(desk: Desk, current: str) -> None:
    from rltui.lessons.reading import all_lessons

    lessons = all_lessons()
    choices = [Choice(name, f"{at:>2} {lessons[name].title}") for at, name in enumerate(lessons, 1)]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        lesson, inks = lessons[name], palette.inks
        pages = (
            [Segment(f"{at}  ", inks["dim"]), Segment(page.title)] for at, page in enumerate(lesson.pages, 1)
        )
        return [[Segment(lesson.title, inks["bold"])], [], *wrapped(lesson.about, width), [], *pages]

    def pick(name: str) -> None:
        _turn_to(desk, Reading(name, lessons[name], 0), afresh=True)

    desk.app.push_screen(
        Picker("Lessons", lambda typed: matching(choices, typed), preview, pick, desk.refuse, current)
    )


def _reading(desk: Desk) -> Reading:
    if desk.screen.lesson.reading is None:
        raise RltuiError("no lesson is open; press l to take one")
    return desk.screen.lesson.reading


@command("] >", GROUP, NOT_EDITING)
def next_page(desk: Desk) -> None:
    """Next page of the lesson."""
    from rltui.lessons.reading import all_lessons

    reading, names = _reading(desk), list(all_lessons())
    if reading.page + 1 < len(reading.lesson.pages):
        _turn_to(desk, reading._replace(page=reading.page + 1))
    else:
        _pick(desk, names[(names.index(reading.name) + 1) % len(names)])


@command("[ <", GROUP, NOT_EDITING)
def previous_page(desk: Desk) -> None:
    """Previous page."""
    if (reading := _reading(desk)).page:
        _turn_to(desk, reading._replace(page=reading.page - 1))


@command("L", GROUP, NOT_EDITING)
def close_lesson(desk: Desk) -> None:
    """Close the lesson."""
    desk.screen.lesson.reading = None


def _turn_to(desk: Desk, reading: Reading, afresh: bool = False) -> None:
    from rltui.tui.compare.screen import CompareScreen

    strip, setup = desk.screen.lesson, reading.lesson.setup_of(reading.page)

    def turn() -> None:
        strip.reading, desk.view = reading, reading.lesson.pages[reading.page].view

    def set_up() -> None:
        job = setup.job()
        desk.mode = "watch"
        desk.show(Document.of(job.origin), job.run())
        desk.send(Session.set_speed, setup.speed)
        desk.screen.set_focus(desk.screen.grid)
        desk.notice = None
        turn()
        if setup.compare:
            screen = CompareScreen.of(desk)
            screen.start(setup.outline(), job.world)
            screen.made_for = job.world, job.algorithm, job.settings
            screen.enter()
        elif isinstance(desk.app.screen, CompareScreen):
            desk.app.screen.leave()

    if afresh or not strip.reading or strip.reading.lesson.setup_of(strip.reading.page) is not setup:
        after_saving(desk, set_up)
    else:
        turn()
