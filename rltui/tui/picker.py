"""A list to choose from, narrowed by typing, with a preview of the entry under the cursor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rich.segment import Segment
from textual.events import Key

from rltui.errors import RltuiError
from rltui.tui.dialogs import Dialog
from rltui.tui.field import Field
from rltui.tui.pane import MOVES, Drawing, Scroll
from rltui.views.lines import Line, Lines, fitted, key_hints, wrapped
from rltui.views.palette import Palette


class Choice(NamedTuple):
    value: str
    label: str
    group: str = ""


class ChoiceList:
    """Choices under their groups' headings, with a cursor."""

    def __init__(self, choices: Sequence[Choice], current: str = "") -> None:
        self.choices, self.scroll = choices, Scroll()
        self.at = next((index for index, choice in enumerate(choices) if choice.value == current), 0)
        self.rows: list[int | str] = []
        for index, choice in enumerate(choices):
            new_group = choice.group and (index == 0 or choices[index - 1].group != choice.group)
            self.rows += [choice.group, index] if new_group else [index]

    @property
    def current(self) -> Choice | None:
        return self.choices[self.at] if self.choices else None

    def move(self, rows: int) -> None:
        self.at = max(0, min(self.at + rows, len(self.choices) - 1))

    def point(self, y: int) -> bool:
        """Put the cursor on a row of the window. False if no choice is there."""
        row = self.rows[self.scroll.top + y] if 0 <= y < len(self.rows) - self.scroll.top else ""
        self.at = self.at if isinstance(row, str) else row
        return not isinstance(row, str)

    def lines(self, width: int, height: int, palette: Palette, cursor: str = "chosen") -> Lines:
        def line(row: int | str) -> Line:
            if isinstance(row, str):
                return [Segment(fitted(f" {row}", width), palette.inks["dim"])]
            text = fitted(f" {'▸' if row == self.at else ' '} {self.choices[row].label}", width)
            return [Segment(text, palette.inks[cursor if row == self.at else "plain"])]

        keep = self.rows.index(self.at) if self.choices else None
        return [line(self.rows[row]) for row in self.scroll.window(len(self.rows), height, keep)]


def matching(choices: Sequence[Choice], typed: str) -> list[Choice]:
    """Those that contain the text; if one is exactly it, that comes first."""
    words = typed.strip().lower()
    found = [choice for choice in choices if words in f"{choice.value} {choice.label}".lower()]
    return sorted(found, key=lambda choice: words not in (choice.value.lower(), choice.label.lower()))


def command_picker(
    entries: Sequence[tuple[str, str, str, Callable[[], object]]], refused: Callable[[str], object]
) -> "Picker":
    """The command palette, from each command's group, title, key and action."""
    by_title = {title: (key, action) for _, title, key, action in entries}
    choices = [Choice(title, title, group) for group, title, _, _ in entries]

    def preview(title: str, width: int, height: int, palette: Palette) -> Lines:
        key = by_title[title][0]
        return [
            *wrapped(title, width, palette.inks["bold"]),
            [],
            key_hints([(key, "is its key")] * bool(key), palette),
        ]

    return Picker(
        "Commands",
        partial(matching, choices),
        preview,
        lambda title: by_title[title][1](),
        refused,
        height=24,
    )


class Picker(Dialog):
    """`find` gives the choices for what has been typed. Picking one whose value ends in / types that."""

    def __init__(
        self,
        title: str,
        find: Callable[[str], Sequence[Choice]],
        preview: Callable[[str, int, int, Palette], Lines],
        pick: Callable[[str], object],
        refused: Callable[[str], object],
        current: str = "",
        hint: str = "type to search",
        height: int = 38,
    ) -> None:
        super().__init__(116, height)
        self._title, self._find, self._preview, self._pick, self._refused = (
            title,
            find,
            preview,
            pick,
            refused,
        )
        self.field: Field = Field()
        self._list, self._listed_for, self._hint = ChoiceList(find(""), current), "", hint
        self._list_width, self._widest = (
            0,
            max((len(choice.label) for choice in self._list.choices), default=0),
        )

    def draw(self, width: int, height: int, palette: Palette) -> Drawing:
        self._update()
        self._list_width = left = min(max(width // 3, self._widest + 4), width // 2)
        inks, room, choice = palette.inks, max(width - left - 3, 1), self._list.current
        try:
            preview = self._preview(choice.value, room, height - 2, palette) if choice else []
        except RltuiError as error:
            preview = wrapped(str(error), room, inks["bad"])
        entries = self._list.lines(left, height - 2, palette) or [[Segment(fitted(" nothing matches", left))]]
        typed = [Segment(" ▸ ", inks["accent"]), *self.field.line(width - 4, inks["bold"])]
        lines = [typed + ([] if self.field.text else [Segment(self._hint, inks["dim"])]), []]
        for row in range(height - 2):
            entry = entries[row] if row < len(entries) else [Segment(" " * left)]
            lines.append(
                [*entry, Segment("│ ", inks["faint"]), *(preview[row] if row < len(preview) else [])]
            )
        keys = key_hints([("↑↓", "choose"), ("enter", "accept"), ("esc", "cancel")], palette)
        return Drawing(
            lines, self._title, self._list.scroll.hint(len(self._list.rows), height - 2, palette), keys
        )

    def take(self, event: Key) -> None:
        self._update()
        if event.key == "enter":
            self._accept()
        elif not self.field.press(event):
            self.move(MOVES.get(event.key, 0))

    def move(self, rows: int) -> None:
        self._list.move(rows)

    def clicked(self, x: int, y: int) -> None:
        before = self._list.at
        if x < self._list_width and self._list.point(y - 2) and self._list.at == before:
            self._accept()

    def _update(self) -> None:
        if self.field.text != self._listed_for:
            self._list, self._listed_for = ChoiceList(self._find(self.field.text)), self.field.text

    def _accept(self) -> None:
        choice = self._list.current
        if choice and choice.value.endswith("/"):
            self.field = Field()
            self.field.insert(choice.value)
        elif choice:
            self.close()
            try:
                self._pick(choice.value)
            except RltuiError as error:
                self._refused(str(error))
