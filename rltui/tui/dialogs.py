"""Small screens that ask one thing. Each closes before it calls back, so that one can lead to another."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.segment import Segment
from textual.app import ComposeResult
from textual.events import Click, Key, MouseScrollDown, MouseScrollUp, Paste
from textual.screen import ModalScreen

from rltui.errors import RltuiError
from rltui.tui.field import Field
from rltui.tui.pane import MOVES, Drawing, Pane, Scroll
from rltui.views.lines import Lines, indented, key_hints, wrapped
from rltui.views.palette import Palette


class _Box(Pane):
    active = True

    def draw(self, width: int, height: int) -> Drawing:
        assert isinstance(self.screen, Dialog)
        return self.screen.draw(width, height, self.palette)


class Dialog(ModalScreen[None]):
    """The app hands it keys directly, so that none typed ahead is lost while it opens."""

    field: Field | None = None

    def __init__(self, width: int, height: int) -> None:
        super().__init__()
        self.box = _Box()
        self.box.styles.width, self.box.styles.height = width, height

    def compose(self) -> ComposeResult:
        yield self.box

    def draw(self, width: int, height: int, palette: Palette) -> Drawing:
        raise NotImplementedError

    def take(self, event: Key) -> None:
        raise NotImplementedError

    def clicked(self, x: int, y: int) -> None:
        """At a place inside the frame."""

    def move(self, rows: int) -> None:
        """Scroll, or move a cursor."""

    def press(self, event: Key) -> None:
        if event.key in ("escape", "ctrl+c"):
            self.close()
        else:
            self.take(event)
            self._repaint()

    def close(self) -> None:
        if self.app.screen is self:
            self.app.pop_screen()

    def on_paste(self, event: Paste) -> None:
        if self.field:
            self.field.insert(event.text.strip())
            self._repaint()

    def on_click(self, event: Click) -> None:
        region = self.box.region
        if self.app.screen is self and region.contains(event.screen_x, event.screen_y):
            self.clicked(event.screen_x - region.x - 1, event.screen_y - region.y - 1)
            self._repaint()

    def on_mouse_scroll_down(self, event: MouseScrollDown) -> None:
        self.move(2)
        self._repaint()

    def on_mouse_scroll_up(self, event: MouseScrollUp) -> None:
        self.move(-2)
        self._repaint()

    def _repaint(self) -> None:
        if self.box.is_mounted and self.app.screen is self:
            self.box.redraw()


class Ask(Dialog):
    """A line of text."""

    def __init__(
        self, title: str, about: str, text: str, submit: Callable[[str], object], error: str = ""
    ) -> None:
        super().__init__(70, len(wrapped(about, 66)) + len(wrapped(error, 66)) + 4)
        self._title, self._about, self._submit, self._error = title, about, submit, error
        self.field: Field = Field(text)

    def draw(self, width: int, height: int, palette: Palette) -> Drawing:
        inks = palette.inks
        entry = [Segment("▸ ", inks["accent"]), *self.field.line(width - 4, inks["bold"])]
        error = wrapped(self._error, width - 2, inks["bad"])
        lines = [*wrapped(self._about, width - 2)[: max(height - 2 - len(error), 0)], [], entry, *error]
        return Drawing(
            indented(lines), self._title, footer=key_hints([("enter", "accept"), ("esc", "cancel")], palette)
        )

    def take(self, event: Key) -> None:
        if event.key != "enter":
            self.field.press(event)
            return
        app = self.app
        self.close()
        try:
            self._submit(self.field.text.strip())
        except RltuiError as error:
            app.push_screen(Ask(self._title, self._about, self.field.text, self._submit, str(error)))


class Option(NamedTuple):
    key: str
    label: str
    then: Callable[[], object]


class Choose(Dialog):
    """One of a few answers, each with its key. `refused` is told if the answer fails."""

    def __init__(
        self, title: str, about: str, options: Sequence[Option], refused: Callable[[str], object]
    ) -> None:
        super().__init__(66, len(wrapped(about, 62)) + len(options) + 3)
        self._title, self._about, self._options, self._refused = title, about, options, refused
        self._at = self._first_row = 0

    def draw(self, width: int, height: int, palette: Palette) -> Drawing:
        lines = [*wrapped(self._about, width - 2)[: max(height - 1 - len(self._options), 0)], []]
        self._first_row = len(lines)
        for index, option in enumerate(self._options):
            pointer = Segment("▸ " if index == self._at else "  ", palette.inks["accent"])
            lines.append([pointer, *key_hints([(option.key, f" {option.label}")], palette)])
        return Drawing(indented(lines), self._title, footer=key_hints([("esc", "cancel")], palette))

    def take(self, event: Key) -> None:
        self.move(MOVES.get(event.key, 0))
        for index, option in enumerate(self._options):
            if event.character == option.key or (event.key == "enter" and index == self._at):
                self.clicked(0, self._first_row + index)

    def move(self, rows: int) -> None:
        self._at = max(0, min(self._at + rows, len(self._options) - 1))

    def clicked(self, x: int, y: int) -> None:
        if 0 <= y - self._first_row < len(self._options):
            self.close()
            try:
                self._options[y - self._first_row].then()
            except RltuiError as error:
                self._refused(str(error))


class Page(Dialog):
    """Something to read. `content` is given the width."""

    def __init__(
        self, title: str, content: Callable[[int, Palette], Lines], width: int = 124, height: int = 44
    ) -> None:
        super().__init__(width, height)
        self._title, self._content, self._scroll = title, content, Scroll()

    def draw(self, width: int, height: int, palette: Palette) -> Drawing:
        lines = self._content(width - 2, palette)
        shown = [lines[row] for row in self._scroll.window(len(lines), height)]
        keys = key_hints([("↑↓", "scroll")] * (len(lines) > height) + [("esc", "close")], palette)
        return Drawing(indented(shown), self._title, self._scroll.hint(len(lines), height, palette), keys)

    def take(self, event: Key) -> None:
        if event.key in ("enter", "q", "question_mark", "f1"):
            self.close()
        self.move((MOVES | {"j": 1, "k": -1, "space": 10}).get(event.key, 0))

    def move(self, rows: int) -> None:
        self._scroll.move(rows)
