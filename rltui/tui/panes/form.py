"""The settings that apply, and the world's rules."""

import math
from typing import Any, NamedTuple

from rich.segment import Segment
from textual.events import Click, Key, Paste

from rltui.api.policies import read_policy
from rltui.errors import RltuiError
from rltui.runs.session import Session
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.tui.desk import Desk
from rltui.tui.field import Field
from rltui.tui.pane import MOVES, Drawing, Scroll
from rltui.tui.panes.base import DeskPane
from rltui.views.lines import Line, fitted

_FRACTIONS = (0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1)
_ROUND = [digit * 10.0**power for power in range(-5, 10) for digit in (1, 2, 5)]


class Row(NamedTuple):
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


class Form(DeskPane):
    can_focus = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "form")
        self._name = ""
        self._field: Field | None = None
        self._scroll = Scroll()

    @property
    def rows(self) -> list[Row]:
        """The numbers that are changed most come first, so that they show on a small screen."""
        snapshot, rules = self.desk.snapshot, self.desk.document.world.rules()
        settings = [
            Row(setting, snapshot.settings[setting.name])
            for setting in snapshot.algorithm.fields(snapshot.settings)
        ]
        rows = settings + [Row(RULES[name], value) for name, value in rules.items()]
        return sorted(rows, key=lambda row: not row.setting.symbol if row.value != "" else 2)

    @property
    def current(self) -> Row:
        rows = self.rows
        return next((row for row in rows if row.setting.name == self._name), rows[0])

    def draw(self, width: int, height: int) -> Drawing:
        rows, current = self.rows, self.current
        shown = self._scroll.window(len(rows), height, rows.index(current))
        lines = [self._line(rows[index], rows[index] == current and self.active, width) for index in shown]
        aside = [] if self.active else [Segment("p", self.palette.inks["accent"] + self.palette.inks["bold"])]
        return Drawing(lines, "Settings", aside, self._scroll.hint(len(rows), height, self.palette))

    def press(self, event: Key) -> bool:
        row = self.current
        if event.key == "escape" or (event.key == "enter" and (self._field or row.options)):
            if event.key == "escape" or self._field:
                self._leave(commit=event.key == "enter")
            else:
                self._adjust(1)
        elif event.key in ("up", "down", "pageup", "pagedown"):
            self.move(MOVES[event.key])
        elif event.key in ("tab", "shift+tab"):
            return not self._commit()
        elif self._field:
            return self._field.press(event)
        elif event.key in ("left", "right"):
            self._adjust(1 if event.key == "right" else -1)
        elif event.key in ("enter", "backspace") or (event.is_printable and event.key != "space"):
            self._field = Field(row.text)
            self._field.press(event)
        else:
            return False
        self.describe()
        return True

    def move(self, rows: int) -> bool:
        if self._commit():
            listed = self.rows
            self._name = listed[max(0, min(listed.index(self.current) + rows, len(listed) - 1))].setting.name
        return True

    def describe(self) -> None:
        setting = self.current.setting
        if self.active and not self.desk.notice:
            self.desk.say(setting.help_with_choices)

    def on_click(self, event: Click) -> None:
        rows, index = self.rows, self._scroll.top + event.y - 1
        if 0 <= index < len(rows):
            again = rows[index] == self.current
            self.desk.notice = None
            self.move(index - rows.index(self.current))
            if again and self.current.options:
                self._adjust(1)
            self.describe()

    def on_paste(self, event: Paste) -> None:
        self._field = self._field or Field()
        self._field.insert(event.text.strip())
        self.redraw()

    def on_blur(self) -> None:
        self._field = None

    def _line(self, row: Row, chosen: bool, width: int) -> Line:
        inks, setting = self.palette.inks, row.setting
        text = f"{row.text} ▾" if setting.choices else row.text or "none"
        room = max(width - 4 - len(setting.label), 1)
        label = [
            Segment(f" {setting.symbol or ' '} ", inks["accent"]),
            Segment(setting.label, inks["chosen" if chosen else "dim" if setting.name in RULES else "plain"]),
        ]
        if chosen and self._field:
            return [*label, Segment(" "), *self._field.line(room, inks["bold"])]
        text = text if len(text) < room else text.replace("epsilon", "ε")
        text = text if len(text) < room else text.removesuffix(" ▾")
        return [*label, Segment(fitted(text, room - 1).rstrip().rjust(room), inks["bold"])]

    def _leave(self, commit: bool) -> None:
        if not commit or self._commit():
            self._field = None
            self.screen.set_focus(self.desk.screen.grid)

    def _commit(self) -> bool:
        """A value that is refused is dropped, and the old one stays."""
        field, self._field = self._field, None
        return field is None or field.text == self.current.text or self._apply(field.text)

    def _adjust(self, direction: int) -> None:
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

    def _apply(self, given: object) -> bool:
        desk, setting = self.desk, self.current.setting
        self._name = setting.name
        try:
            if setting.name in RULES:
                desk.edit(desk.document.world.with_rules({setting.name: given}))
            elif setting.name == "policy":  # It may name a file.
                desk.send(Session.set_setting, "policy", read_policy(str(given), desk.document.world))
            else:
                desk.send(Session.set_setting, setting.name, setting.parse(given))
        except RltuiError as error:
            desk.refuse(str(error))
            return False
        return True
