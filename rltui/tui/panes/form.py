"""The algorithm's settings, and the world's rules."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from rich.segment import Segment
from textual.actions import SkipAction
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Key, MouseDown, Paste
from textual.message import Message

from rltui.errors import RltuiError
from rltui.render.terminal.lines import Line, fitted, key_hints, printable
from rltui.settings.rules import RULES
from rltui.settings.setting import Setting
from rltui.tui.dialogs import LineInput
from rltui.tui.pane import MOVE_BINDINGS, Drawing, Scroll, cycled
from rltui.tui.panes.base import AppPane
from rltui.tui.state import AppState

_FRACTIONS = (0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999, 1)
# These matter most, with the others that have a symbol. They come first, in this order.
_FIRST = ("alpha", "gamma", "epsilon", "lambda", "n", "planning_steps", "policy")
_FIRST_RULES = ("step_reward", "slip")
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


def _matters_most(row: FormRow) -> bool:
    return bool(row.setting.symbol) or row.setting.name in (*_FIRST, *_FIRST_RULES)


def _rank(row: FormRow) -> int:
    return _FIRST.index(row.setting.name) if row.setting.name in _FIRST else len(_FIRST)


def _next_number(setting: Setting, value: float, direction: int) -> float:
    """The nearest round number in that direction which the setting allows; else the same."""
    numbers = [0, *_ROUND, *(-x for x in _ROUND if x >= 0.01)]
    if setting.high == 1 and not 0 < value < 0.001:
        numbers = list(_FRACTIONS)
    if isinstance(setting.default, int):
        by_one = value + direction < 10 or setting.name == "seed"
        numbers = [value + direction] if by_one else [x for x in numbers if x % 1 == 0]
    low = setting.low + setting.above_low * 1e-12
    ahead = (x for x in numbers if (x - value) * direction > 1e-12 and low <= x <= setting.high)
    return min(ahead, key=lambda x: abs(x - value), default=value)


class Form(AppPane):
    """A row for each setting. Arrows choose and adjust one, and typing opens an input over its value.

    An `Input` or a `Select` for each of 20 rows would add 0.25 s to the start, so the rows are drawn.
    """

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
        self._shown: list[FormRow | str] = []

    def compose(self) -> ComposeResult:
        yield self._input

    @property
    def sections(self) -> dict[str, list[FormRow]]:
        """The rows under their headings. The first has none. The editor has only the world's rules."""
        snapshot = self.app_state.snapshot
        rules = [FormRow(RULES[name], value) for name, value in self.app_state.document.world.rules().items()]
        if self.app_state.mode == "edit":
            return {"": rules}
        fields = snapshot.algorithm.fields(snapshot.settings)
        settings = [FormRow(setting, snapshot.settings[setting.name]) for setting in fields]
        return {
            "": sorted(filter(_matters_most, settings + rules), key=_rank),
            "Algorithm": [row for row in settings if not _matters_most(row)],
            "World": [row for row in rules if not _matters_most(row)],
        }

    @property
    def rows(self) -> list[FormRow]:
        return [row for section in self.sections.values() for row in section]

    def lines(self, is_open: bool) -> list[FormRow | str]:
        """The rows and headings. Until the form is opened: those that matter most, and the changed ones."""
        lines: list[FormRow | str] = []
        for heading, rows in self.sections.items():
            if not heading:
                lines += rows
            elif not is_open:
                changed = self._changed()
                lines += [row for row in rows if row.setting.name in changed]
            elif rows:
                lines += [heading, *rows]
        return lines

    def _changed(self) -> set[str]:
        """The names of the settings that are not at their defaults, and of the rules not as opened."""
        snapshot = self.app_state.snapshot
        document = self.app_state.document
        opened = document.opened.world.rules()
        rules = {name for name, value in document.world.rules().items() if value != opened.get(name)}
        return {*snapshot.algorithm.changed(snapshot.settings), *rules}

    @property
    def current(self) -> FormRow:
        rows = self.rows
        return next((row for row in rows if row.setting.name == self._chosen), rows[0])

    def draw(self, width: int, height: int) -> Drawing:
        lines = self.lines(self.active)
        current = self.current
        title = "World rules" if self.app_state.mode == "edit" else "Settings"
        if self.active:
            window = self._scroll.window(len(lines), height, lines.index(current))
            self._shown = [lines[row] for row in window]
            more = self._scroll.hint(len(lines), height, self.palette)
        else:
            self._shown = lines[:height]
            more = key_hints([("p", "shows all")], self.palette)
        drawn = [
            self._heading(row, width) if isinstance(row, str) else self._line(row, row == current, width)
            for row in self._shown
        ]
        return Drawing(drawn, title, footer=more)

    def on_key(self, event: Key) -> None:
        if self.has_focus and event.is_printable and event.character and event.key != "space":
            event.stop()
            self._edit(event.character)
        elif self.has_focus and event.key == "backspace":
            self._edit(self.current.text[:-1])

    def on_paste(self, event: Paste) -> None:
        if self.has_focus:
            self._edit(event.text.strip().replace("\n", " "))

    def on_mouse_down(self, event: MouseDown) -> None:
        index = event.screen_y - self.region.y - 1
        if (
            event.widget is self
            and 0 <= index < len(self._shown)
            and isinstance(row := self._shown[index], FormRow)
            and row in self.rows
        ):
            if row == self.current and row.options:
                self.action_adjust(1)
            self.action_move(self.rows.index(row) - self.rows.index(self.current))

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
        row = self.lines(is_open=True).index(self.current) - self._scroll.top + 1
        left = len(self.current.setting.label) + 5
        self._input.styles.offset, self._input.styles.width = (left, row), max(self.size.width - left - 1, 2)
        self._input.value = printable(text)
        self._input.display = True
        self._input.action_end()
        self.screen.set_focus(self._input, scroll_visible=False)

    def _commit(self) -> bool:
        """Close the input. False if its text is no value of the setting, which then keeps its old one."""
        if not self._input.display:
            return True
        self._input.display = False
        self.screen.set_focus(self)
        setting, _ = self.current
        text = self._input.value
        if text != self.current.text:
            self._apply(text)
            try:
                setting.parse(text)
            except RltuiError:
                return False
        return True

    def _heading(self, text: str, width: int) -> Line:
        styles = self.palette.styles
        return [Segment(f" {text} ", styles["bold"]), Segment("─" * (width - len(text) - 3), styles["faint"])]

    def _line(self, row: FormRow, is_current: bool, width: int) -> Line:
        styles = self.palette.styles
        setting = row.setting
        text = f"{row.value:.4g}" if isinstance(row.value, float) and len(row.text) > 7 else row.text
        text = f"{text} ▾" if setting.choices else text or "none"
        words = setting.label
        if (now := self.app_state.snapshot.decayed.get(setting.name)) is not None:
            text = f"{text} → {now:.3g}"
            words = fitted(words, max(width - 5 - len(text), 1)).rstrip()  # The symbol still names it.
        room = max(width - 4 - len(words), 1)
        label = [
            Segment(f" {setting.symbol or ' '} ", styles["accent"]),
            Segment(words, styles["chosen" if is_current and self.active else "plain"]),
        ]
        text = text if len(text) < room else text.replace("epsilon", "ε")
        text = text if len(text) < room else text.removesuffix(" ▾")
        return [*label, Segment(fitted(text, room - 1).rstrip().rjust(room), styles["bold"])]

    def action_adjust(self, direction: int) -> None:
        setting, value = row = self.current
        if row.options:
            self._apply(cycled(row.options, value, direction))
        elif isinstance(value, int | float):
            self._apply(f"{_next_number(setting, value, direction):.12g}")

    def _apply(self, value: object) -> None:
        self._chosen = self.current.setting.name
        self.post_message(self.Changed(self.current.setting, value))
