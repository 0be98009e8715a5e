"""Modal screens that ask one thing.

Each closes and then calls back at once, so that the next key of a burst finds whatever the answer opened.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from functools import partial
from itertools import groupby, islice
from typing import ClassVar, NamedTuple

from rich.segment import Segment
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.events import Key
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.render.terminal.lines import LazyRenderable, Lines, indented, key_hints, printable, wrapped
from rltui.render.terminal.palette import Palette
from rltui.threads import in_thread
from rltui.tui.pane import Drawing, DrawnPane, palette_of

MAX_FILES = 5000
PREVIEW_SECONDS = 0.05  # A preview that is ready this soon is drawn at once, without a flicker.
_NO_CONTROLS = r"[^\x00-\x1f\x7f-\x9f]*"


class LineInput(Input):
    """A line of text. Its cursor does not blink, so that an idle app sends nothing."""

    def __init__(self, text: str = "", placeholder: str = "", select: bool = True) -> None:
        super().__init__(
            printable(text),
            placeholder,
            restrict=_NO_CONTROLS,
            max_length=4096,
            select_on_focus=select,
            compact=True,
        )
        self.cursor_blink = False


class Choice(NamedTuple):
    value: str
    label: str
    group: str = ""


Find = Callable[[str], Sequence[Choice]]  # Takes what has been typed.
Preview = Callable[[str, int, int, Palette], Lines]  # Takes a choice's value, a width and a height.


class LazyPreview:
    """A slow preview, made on another thread and one at a time. `on_ready` is called from there."""

    def __init__(self, preview: Preview, on_ready: Callable[[], object]) -> None:
        self._preview = preview
        self._on_ready = on_ready
        self._request: tuple[object, ...] = ()
        self._lines: Future[Lines] | None = None

    def __call__(self, value: str, width: int, height: int, palette: Palette) -> Lines:
        request = value, width, height, palette
        if self._lines is None or (self._lines.done() and request != self._request):
            self._request = request
            self._lines = in_thread(partial(self._preview, *request), "rltui-preview")
            if wait([self._lines], PREVIEW_SECONDS).not_done:
                self._lines.add_done_callback(lambda _: self._on_ready())
        if self._lines.done() and request == self._request:
            return self._lines.result()
        return wrapped("Reading…", width, palette.styles["dim"])


class _List(OptionList):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Textual's list crashes on turning a page while it has no room on the screen."""
        return not action.startswith("page_") or bool(self.scrollable_content_region)


class ChoiceList(_List):
    """Choices under their groups' headings."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id, markup=False, compact=True)
        self._rows: list[Choice | None] = []

    @property
    def current(self) -> Choice | None:
        return None if self.highlighted is None else self._rows[self.highlighted]

    def show(self, choices: Sequence[Choice], current: str = "") -> None:
        if list(choices) != list(filter(None, self._rows)):
            options = []
            self._rows = []
            for group, members in groupby(choices, key=lambda choice: choice.group):
                if group:
                    options.append(Option(f" {group}", disabled=True))
                    self._rows.append(None)
                for choice in members:
                    options.append(Option(printable(f"   {choice.label}")))
                    self._rows.append(choice)
            self.set_options(options)
        values = {choice.value: row for row, choice in reversed(list(enumerate(self._rows))) if choice}
        self.highlighted = values.get(current, min(values.values(), default=None))


class Dialog(ModalScreen[None], inherit_bindings=False):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,ctrl+c", "close", priority=True)]

    def framed(
        self, title: str, hints: list[tuple[str, str]], *children: Widget, container: type[Widget] = Vertical
    ) -> Widget:
        box = container(*children, classes="box")
        box.border_title = Text(printable(title))
        box.border_subtitle = Text.assemble(
            *((part.text, part.style or "") for part in key_hints(hints, palette_of(self.app)))
        )
        return box

    def action_close(self) -> None:
        if self.app.screen is self:
            self.dismiss()

    def answer(self, then: Callable[[], object], refused: Callable[[str], object]) -> None:
        if self.app.screen is self:
            self.dismiss()
            try:
                then()
            except RltuiError as error:
                refused(str(error))


def _paragraph(text: str, classes: str = "") -> Static:
    return Static("\n".join(map(printable, text.split("\n"))), markup=False, classes=classes)


class Ask(Dialog):
    """Asks for a line of text, and again if `submit` refuses it."""

    def __init__(
        self, title: str, about: str, text: str, submit: Callable[[str], object], error: str = ""
    ) -> None:
        super().__init__()
        self._title = title
        self._about = about
        self._text = text
        self._submit = submit
        self._error = error

    def compose(self) -> ComposeResult:
        error = [_paragraph(self._error, "error")] if self._error else []
        hints = [("enter", "accept"), ("esc", "cancel")]
        yield self.framed(self._title, hints, _paragraph(self._about, "about"), LineInput(self._text), *error)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        app = self.app
        again = partial(Ask, self._title, self._about, event.value, self._submit)
        self.answer(lambda: self._submit(event.value.strip()), lambda error: app.push_screen(again(error)))


class MenuItem(NamedTuple):
    key: str
    label: str
    then: Callable[[], object]
    group: str = ""  # The heading that it stands under.


class Choose(Dialog):
    """Asks for one of a few answers, each with its key. `refused` is told if the answer fails."""

    def __init__(
        self, title: str, about: str, items: Sequence[MenuItem], refused: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._title = title
        self._about = about
        self._items = items
        self._refused = refused

    def compose(self) -> ComposeResult:
        rows = []
        for group, items in groupby(self._items, key=lambda item: item.group):
            if group:
                rows.append(Option(group, disabled=True))
            for item in items:
                text = Text.assemble(" ", (item.key, "bold"), printable(f"  {item.label}"))
                rows.append(Option(text, id=item.key))
        about = [_paragraph(self._about, "about")] if self._about else []
        hints = [("↑↓", "choose"), ("enter", "accept"), ("esc", "cancel")]
        yield self.framed(self._title, hints, *about, _List(*rows, compact=True))

    def on_key(self, event: Key) -> None:
        for item in self._items:
            if event.character == item.key:
                event.stop()
                self.answer(item.then, self._refused)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        item = next(item for item in self._items if item.key == event.option_id)
        self.answer(item.then, self._refused)


class TextDialog(Dialog):
    """Something to read. `content` is given the width. If `live`, it follows the run."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,q,question_mark,f1", "close"),
        Binding("space", "scroll(10)"),
    ]

    def __init__(
        self, title: str, content: Callable[[int, Palette], Lines], width: int = 100, live: bool = False
    ) -> None:
        super().__init__()
        self._title = title
        self._content = content
        self._width = width
        self._live = live

    def compose(self) -> ComposeResult:
        text = Static(LazyRenderable(self._content, palette_of(self.app)), expand=True)
        box = self.framed(self._title, [("↑↓", "scroll"), ("esc", "close")], text, container=VerticalScroll)
        box.styles.width = self._width
        yield box

    def on_state_changed(self) -> None:
        if self._live:
            for text in self.query(Static):
                text.update(LazyRenderable(self._content, palette_of(self.app)))

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)


class Picker(Dialog):
    """A list that typing narrows, with a preview. Picking a choice whose value ends in / types that."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key, f"list('{action}')", priority=True)
        for key, action in {
            "up": "cursor_up",
            "down": "cursor_down",
            "pageup": "page_up",
            "pagedown": "page_down",
        }.items()
    ]

    def __init__(
        self,
        title: str,
        find: Find,
        preview: Preview | None,
        pick: Callable[[str], object],
        refused: Callable[[str], object],
        current: str = "",
        hint: str = "type to search",
    ) -> None:
        super().__init__()
        self._title = title
        self._find = find
        self._preview = preview
        self._pick = pick
        self._refused = refused
        self._current = current
        self._input = LineInput("", hint)
        self._list = ChoiceList()
        self._list.can_focus = False
        self.set_class(preview is None, "plain")
        self._preview_pane = DrawnPane(self._draw_preview, framed=False)

    def compose(self) -> ComposeResult:
        hints = [("↑↓", "choose"), ("enter", "accept"), ("esc", "cancel")]
        yield self.framed(self._title, hints, self._input, Horizontal(self._list, self._preview_pane))

    def on_mount(self) -> None:
        self._list.show(self._find(""), self._current)

    def on_resize(self) -> None:
        self.call_after_refresh(self._list.scroll_to_highlight)

    async def action_list(self, action: str) -> None:
        await self._list.run_action(action)

    def on_input_changed(self, event: Input.Changed) -> None:
        self._list.show(self._find(event.value), "" if event.value else self._current)
        self._preview_pane.redraw()

    def on_option_list_option_highlighted(self) -> None:
        self._preview_pane.redraw()

    def on_state_changed(self) -> None:
        self._preview_pane.redraw()

    def on_input_submitted(self) -> None:
        choice = self._list.current
        if choice and choice.value.endswith("/"):
            self._input.value = choice.value
            self._input.action_end()
        elif choice:
            self.answer(lambda: self._pick(choice.value), self._refused)

    def on_option_list_option_selected(self) -> None:
        self.on_input_submitted()

    def _draw_preview(self, width: int, height: int) -> Drawing:
        choice = self._list.current
        palette = self._preview_pane.palette
        if choice is None or self._preview is None:
            return Drawing([] if choice else [[Segment(" No match.")]])
        try:
            return Drawing(indented(self._preview(choice.value, max(width - 2, 1), height, palette)))
        except RltuiError as error:
            return Drawing(indented(wrapped(str(error), width - 2, palette.styles["bad"])))


def matching(choices: Sequence[Choice], typed: str) -> list[Choice]:
    """Those that contain the text; if one is exactly it, that comes first."""
    words = typed.strip().lower()
    found = [choice for choice in choices if words in f"{choice.value} {choice.label}".lower()]
    return sorted(found, key=lambda choice: words not in (choice.value.lower(), choice.label.lower()))


def files_matching(typed: str, suffixes: tuple[str, ...], group: str) -> list[Choice]:
    """In the folder that `typed` names: what has the rest in its name, and any file named exactly."""
    head, slash, part = typed.strip().rpartition("/")
    folder = head + slash
    found = []
    try:
        with os.scandir(expanded(folder or ".")) as entries:
            for entry in islice(entries, MAX_FILES):
                listed = entry.is_dir() or entry.name.lower().endswith(suffixes)
                visible = part.startswith(".") or not entry.name.startswith((".", "__"))
                if entry.name == part or (listed and visible and part.lower() in entry.name.lower()):
                    found.append(f"{entry.name}/" if entry.is_dir() else entry.name)
    except (OSError, ValueError):
        return []
    found.sort(key=lambda name: (name != part, name.endswith("/"), name.lower()))
    return [Choice(folder + name, name, group) for name in found]
