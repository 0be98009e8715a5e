"""The settings that apply, and the world's rules."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from rich.segment import Segment
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Click, Key, Paste
from textual.message import Message

from rltui.errors import RltuiError
from rltui.render.lines import Line, fitted, printable
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.tui.dialogs import LineInput
from rltui.tui.pane import MOVE_BINDINGS, Drawing, Scroll
from rltui.tui.panes.base import AppPane
from rltui.tui.state import AppState

_FRACTIONS = (0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1)
_ROUND = [digit * 10.0**power for power in range(-5, 10) for digit in (1, 2, 5)]


class FormRow(NamedTuple):
    setting: Setting
    value: Any

    @property
    def text(self) -> str:
        return (
            "arrows" if isinstance(self.value, str) and "\n" in self.value else self.setting.show(self.value)
        )

    @property
    def options(self) -> tuple[object, ...]:
        return (False, True) if isinstance(self.value, bool) else self.setting.choices


class Form(AppPane):
    """A row for each setting. Arrows choose and adjust one, and typing opens an input over its value."""

    can_focus = True
    BINDINGS: ClassVar[list[BindingType]] = [
        *MOVE_BINDINGS,
        Binding("left", "adjust(-1)", show=False),
        Binding("right", "adjust(1)", show=False),
        Binding("enter", "accept", show=False),
        Binding("escape", "leave", show=False),
        Binding("tab,shift+tab", "commit_and_pass", show=False),
    ]

    @dataclass
    class Changed(Message):
        setting: Setting
        value: object

    @dataclass
    class Highlighted(Message):
        setting: Setting

    class Left(Message):
        """The user is done with the form."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state, "form")
        self._chosen = ""
        self._input = LineInput(select=False)
        self._scroll = Scroll()

    def compose(self) -> ComposeResult:
        yield self._input

    @property
    def rows(self) -> list[FormRow]:
        """The numbers that are changed most come first, so that they show on a small screen."""
        snapshot, rules = self.app_state.snapshot, self.app_state.document.world.rules()
        settings = [
            FormRow(setting, snapshot.settings[setting.name])
            for setting in snapshot.algorithm.fields(snapshot.settings)
        ]
        rows = settings + [FormRow(RULES[name], value) for name, value in rules.items()]
        return sorted(rows, key=lambda row: not row.setting.symbol if row.value != "" else 2)

    @property
    def current(self) -> FormRow:
        rows = self.rows
        return next((row for row in rows if row.setting.name == self._chosen), rows[0])

    def draw(self, width: int, height: int) -> Drawing:
        rows, current = self.rows, self.current
        shown = self._scroll.window(len(rows), height, rows.index(current))
        lines = [self._line(rows[index], rows[index] == current and self.active, width) for index in shown]
        aside = (
            [] if self.active else [Segment("p", self.palette.styles["accent"] + self.palette.styles["bold"])]
        )
        return Drawing(lines, "Settings", aside, self._scroll.hint(len(rows), height, self.palette))

    def on_key(self, event: Key) -> None:
        if self.has_focus and event.is_printable and event.character and event.key != "space":
            event.stop()
            self._edit(event.character)
        elif self.has_focus and event.key == "backspace":
            self._edit(self.current.text[:-1])

    def on_paste(self, event: Paste) -> None:
        if self.has_focus:
            self._edit(event.text.strip().replace("\n", " "))

    def on_click(self, event: Click) -> None:
        rows, index = self.rows, self._scroll.top + event.screen_y - self.region.y - 1
        if event.widget is self and 0 <= index < len(rows):
            if rows[index] == self.current and self.current.options:
                self.action_adjust(1)
            self.action_move(index - rows.index(self.current))

    def on_focus(self) -> None:
        self.post_message(self.Highlighted(self.current.setting))

    def on_input_submitted(self) -> None:
        if self._commit():
            self.post_message(self.Left())

    def on_input_blurred(self) -> None:
        if self.screen.focused is not self._input:
            self._input.display = False

    def action_accept(self) -> None:
        if self.current.options:
            self.action_adjust(1)
        else:
            self._edit(self.current.text)
            self._input.select_all()

    def action_leave(self) -> None:
        self.post_message(self.Left())

    def action_commit_and_pass(self) -> None:
        if self._commit():
            raise SkipAction

    def move(self, rows: int) -> None:
        if self._commit():
            listed = self.rows
            self._chosen = listed[
                max(0, min(listed.index(self.current) + rows, len(listed) - 1))
            ].setting.name
            if self.active:
                self.post_message(self.Highlighted(self.current.setting))

    def _edit(self, text: str) -> None:
        row, left = self.rows.index(self.current) - self._scroll.top + 1, len(self.current.setting.label) + 5
        self._input.styles.offset, self._input.styles.width = (left, row), max(self.size.width - left - 1, 2)
        self._input.value, self._input.display = printable(text), True
        self._input.action_end()
        self.screen.set_focus(self._input, scroll_visible=False)

    def _commit(self) -> bool:
        """Close the input. False if its text is no value of the setting, which then keeps its old one."""
        if not self._input.display:
            return True
        self._input.display = False
        self.screen.set_focus(self)
        (setting, _), text = self.current, self._input.value
        if text != self.current.text:
            self._apply(text)
            try:
                setting.parse(text)
            except RltuiError:
                return False
        return True

    def _line(self, row: FormRow, chosen: bool, width: int) -> Line:
        styles, setting = self.palette.styles, row.setting
        text = f"{row.text} ▾" if setting.choices else row.text or "none"
        room = max(width - 4 - len(setting.label), 1)
        label = [
            Segment(f" {setting.symbol or ' '} ", styles["accent"]),
            Segment(
                setting.label, styles["chosen" if chosen else "dim" if setting.name in RULES else "plain"]
            ),
        ]
        text = text if len(text) < room else text.replace("epsilon", "ε")
        text = text if len(text) < room else text.removesuffix(" ▾")
        return [*label, Segment(fitted(text, room - 1).rstrip().rjust(room), styles["bold"])]

    def action_adjust(self, direction: int) -> None:
        setting, value = row = self.current
        if row.options:
            self._apply(row.options[(row.options.index(value) + direction) % len(row.options)])
        elif isinstance(value, int | float):
            ladder = (
                _FRACTIONS
                if setting.high == 1 and not 0 < value < 0.001
                else [0, *_ROUND, *(-x for x in _ROUND if x >= 0.01)]
            )
            if isinstance(setting.default, int):
                ladder = (
                    [value + direction]
                    if value + direction < 10 or setting.name == "seed"
                    else [x for x in ladder if x % 1 == 0]
                )
            ahead = [
                x
                for x in ladder
                if (x - value) * direction > 1e-12
                and setting.low + setting.above_low * 1e-12 <= x <= setting.high
            ]
            self._apply(f"{min(ahead, key=lambda x: math.fabs(x - value), default=value):.12g}")

    def _apply(self, value: object) -> None:
        self._chosen = self.current.setting.name
        self.post_message(self.Changed(self.current.setting, value))
