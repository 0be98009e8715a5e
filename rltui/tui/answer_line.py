"""The line in which a lesson's question is answered."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Label

from rltui.tui.dialogs import Dialog, LineInput


class AnswerLine(Dialog):
    """It lies over the footer, so the question and the numbers that it asks about stay in sight."""

    DEFAULT_CSS = """
    AnswerLine Horizontal { dock: bottom; height: 1; background: $panel; }
    AnswerLine Label { padding: 0 1; color: $primary; text-style: bold; }
    AnswerLine LineInput { width: 1fr; }
    """

    def __init__(self, hint: str, submit: Callable[[str], object], refused: Callable[[str], object]) -> None:
        super().__init__()
        self._hint = hint
        self._submit = submit
        self._refused = refused

    def compose(self) -> ComposeResult:
        yield Horizontal(Label("Your answer:"), LineInput(placeholder=self._hint))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(lambda: self._submit(event.value.strip()), self._refused)
