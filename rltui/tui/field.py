"""One line of typed text."""

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.events import Key

from rltui.views.lines import Line, printable

MAX_LENGTH = 4096


class Field:
    """It begins with all of its text selected, so that typing replaces it and an arrow key keeps it."""

    def __init__(self, text: str = "") -> None:
        self.text, self._at, self._selected = text, len(text), bool(text)

    def insert(self, typed: str) -> None:
        text, at = ("", 0) if self._selected else (self.text, self._at)
        typed = printable(typed.replace("\n", " "))[: MAX_LENGTH - len(text)]
        self.text, self._at, self._selected = text[:at] + typed + text[at:], at + len(typed), False

    def press(self, event: Key) -> bool:
        text, at = self.text, self._at
        places = {"left": max(at - 1, 0), "right": min(at + 1, len(text)), "home": 0, "end": len(text)}
        if event.is_printable and event.character:
            self.insert(event.character)
        elif event.key in places:
            self._at = places[event.key]
        elif event.key == "backspace":
            self.text, self._at = text[: places["left"]] + text[at:], places["left"]
        elif event.key == "delete":
            self.text = text[:at] + text[at + 1 :]
        elif event.key == "ctrl+u":
            self.text, self._at = "", 0
        else:
            return False
        self._selected = False
        return True

    def line(self, width: int, style: Style) -> Line:
        before, after = printable(self.text[: self._at])[-width:], printable(self.text[self._at :]) or " "
        while before and cell_len(before) >= width:
            before = before[1:]
        marked = style + Style(reverse=True)
        return [
            Segment(before, marked if self._selected else style),
            Segment(after[0], marked),
            Segment(after[1:], style),
        ]
