"""The strip that shows a lesson's page, its question, and then the answer."""

from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from textual.events import Click

from rltui.arrays import Floats
from rltui.formatting import short
from rltui.render.terminal.lines import BARS, Line, Lines, fitted, flowed, indented, key_hints, wrapped
from rltui.render.terminal.palette import Palette
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked
from rltui.tui.state import AppState, LessonPlace

if TYPE_CHECKING:
    from rltui.lessons.questions import LessonQuestion

WIDEST_TEXT = 116
MAX_WEIGHTS = 16
_WEIGHT_WIDTH = 19  # With its name and its bar.


class LessonStrip(AppPane):
    """A lesson's page, above whatever it has set up."""

    framed = False

    def redraw(self) -> None:
        if self.styles.position != "absolute":  # Otherwise its screen has made the room.
            self.styles.height = len(self.draw(self.app.size.width, 0).lines)
        super().redraw()

    def draw(self, width: int, height: int) -> Drawing:
        return Drawing(lesson_lines(self.app_state, width, self.palette))

    def on_click(self, event: Click) -> None:
        """On the keys at the end of the heading."""
        if event.y or self.app_state.lesson is None:
            return
        left = self.size.width
        for key, does in reversed(_keys(self.app_state.lesson)):
            left -= len(f"  {key} {does}")
            if event.x >= left:
                self.post_message(CommandClicked(key))
                return


def lesson_lines(app_state: AppState, width: int, palette: Palette) -> Lines:
    place = app_state.lesson
    if place is None:
        return []
    lines = [_heading(place, width, palette), *body_lines(place, min(width - 2, WIDEST_TEXT), palette)]
    weights = app_state.snapshot.estimate.weights
    if weights is not None and place.lesson.setup_of(place.page).has_panel("weights"):
        lines += _weight_lines(weights[:MAX_WEIGHTS], width - 2, palette)
    return indented(lines)


def _keys(place: LessonPlace) -> list[tuple[str, str]]:
    pages = place.lesson.pages
    keys = [("Q", "answer")] if place.is_asking else []
    if place.page:
        keys.append(("[", "back"))
    return [*keys, ("]", "next" if place.page + 1 < len(pages) else "more"), ("L", "close")]


def _heading(place: LessonPlace, width: int, palette: Palette) -> Line:
    lesson = place.lesson
    styles = palette.styles
    keys = key_hints(_keys(place), palette)
    number = f"{place.page + 1}/{len(lesson.pages)} "
    room = width - Segment.get_line_length(keys) - len(number) - 2
    title = lesson.pages[place.page].title
    if cell_len(f"{lesson.title}: {title}") < room:
        title = f"{lesson.title}: {title}"
    bold = styles["warning"] + styles["bold"]
    return [Segment(number, styles["dim"]), Segment(fitted(title, room), bold), *keys]


def body_lines(place: LessonPlace, width: int, palette: Palette) -> Lines:
    """The page's text and question or, once that is answered, the verdict and the explanation."""
    page = place.lesson.pages[place.page]
    question = page.question
    bold = palette.styles["bold"]
    if question and place.verdict:
        return [*wrapped(place.verdict, width, bold), *page_lines(question.explanation, width, palette)]
    lines = page_lines(page.shown_text, width, palette)
    if question and question.choices:
        lines += _choice_lines(question, place.guess, width, palette)
    return lines


def _choice_lines(question: "LessonQuestion", guess: str, width: int, palette: Palette) -> Lines:
    entries = []
    for letter in question.lettered:
        style = palette.styles["chosen" if letter == guess else "bold"]
        entries += wrapped(question.choice_text(letter), width - 2, style)
    return flowed(entries, width)


def page_lines(text: str, width: int, palette: Palette) -> Lines:
    """Wrapped, with the keys picked out."""
    styles = None, palette.styles["accent"] + palette.styles["bold"]
    lines: Lines = []
    ticks = 0  # The backquotes so far. A command may have several words.
    for word in text.split():
        parts = [Segment(part, styles[at % 2]) for at, part in enumerate(f"{word} ".split("`"), ticks)]
        ticks += word.count("`")
        if not lines or Segment.get_line_length(lines[-1] + parts) > width + 1:
            lines.append([])
        lines[-1] += parts
    return lines


def _weight_lines(weights: Floats, width: int, palette: Palette) -> Lines:
    """Each weight's name and value, and a bar for its size beside the largest."""
    sizes = np.nan_to_num(np.abs(weights))
    lengths = np.ceil(7 * (sizes / (sizes.max() or 1))).astype(int)
    entries = []
    for number, (weight, length) in enumerate(zip(weights.tolist(), lengths.tolist(), strict=True), 1):
        bar = Segment(f"{BARS[3] * length:<8}", palette.styles["bad" if weight < 0 else "accent"])
        entries.append(
            [Segment(f"w{number:<2}", palette.styles["dim"]), Segment(f"{short(weight, 7):>7} "), bar]
        )
    abreast = max(width // _WEIGHT_WIDTH, 1)
    rows = (entries[first : first + abreast] for first in range(0, len(entries), abreast))
    return [[part for entry in row for part in entry] for row in rows]
