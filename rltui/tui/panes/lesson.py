"""The strip that shows a lesson's page."""

import re

from rich.segment import Segment
from textual.events import Click

from rltui.render.terminal.lines import Lines, fitted, indented, key_hints
from rltui.render.terminal.palette import Palette
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked
from rltui.tui.state import AppState

WIDEST_TEXT = 116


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
        place = (self.size.width - 1 - event.x) // 8
        if event.y == 0 and place < 3:
            self.post_message(CommandClicked("L]["[place]))


def lesson_lines(app_state: AppState, width: int, palette: Palette) -> Lines:
    reading = app_state.lesson
    if reading is None:
        return []
    pages = reading.lesson.pages
    styles = palette.styles
    onward = "next" if reading.page + 1 < len(pages) else "more"
    back = [("[", "back")] if reading.page else []
    keys = key_hints([*back, ("]", onward), ("L", "close")], palette)
    place = f"{reading.page + 1}/{len(pages)} "
    room = width - Segment.get_line_length(keys) - len(place) - 1
    title = f"{reading.lesson.title}: {pages[reading.page].title}"
    title = fitted(title if len(title) < room else pages[reading.page].title, room)
    heading = [Segment(place, styles["dim"]), Segment(title, styles["warning"] + styles["bold"]), *keys]
    return indented(
        [heading, *page_lines(pages[reading.page].shown_text, min(width - 2, WIDEST_TEXT), palette)]
    )


def page_lines(text: str, width: int, palette: Palette) -> Lines:
    """Wrapped, with the keys picked out."""
    styles = None, palette.styles["accent"] + palette.styles["bold"]
    lines: Lines = [[]]
    for word in text.split():
        parts = [Segment(part, styles[index % 2]) for index, part in enumerate(re.split("`", f"{word} "))]
        if lines[-1] and Segment.get_line_length(lines[-1] + parts) > width + 1:
            lines.append([])
        lines[-1] += parts
    return lines
