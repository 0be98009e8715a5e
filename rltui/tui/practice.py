"""Practice mode: the next update is hidden until the student has worked it out."""

from rich.segment import Segment
from textual.app import ComposeResult
from textual.widgets import Input

from rltui.errors import RltuiError
from rltui.explain.practice.question import Feedback, Question
from rltui.render.terminal.explanation import explanation_lines
from rltui.render.terminal.lines import Lines, wrapped
from rltui.tui.dialogs import Dialog, LineInput
from rltui.tui.pane import Drawing, DrawnPane
from rltui.tui.panes.status import StatusLine
from rltui.tui.panes.world import WorldPane
from rltui.tui.session.navigation import ask_question
from rltui.tui.session.session import Session
from rltui.tui.state import AppState

_WORKING_LINES = 8
_MIN_BOX_HEIGHT = 9
_MIN_MAP_HEIGHT = 5


class PracticeDialog(Dialog):
    """Enter checks the answer and takes the step; Enter again brings the next question.

    It draws the world itself, in the room that the question leaves, so that it covers none of the numbers.
    """

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state = app_state
        self._status = StatusLine(app_state, "status")
        self._world = WorldPane(app_state, "practice-world")
        self._world.can_focus = False
        self._question = DrawnPane(lambda width, _: Drawing(self._question_lines(width)), framed=False)
        self._outcome = DrawnPane(lambda width, _: Drawing(self._outcome_lines(width)), framed=False)
        self._input = LineInput()
        self._asked: Question | None = None
        self._verdict: Feedback | None = None
        self._problem = ""
        self._right = self._tried = 0

    def compose(self) -> ComposeResult:
        hints = [("enter", "check, then next"), ("esc", "stop")]
        box = self.framed("Practice", hints, self._question, self._input, self._outcome)
        box.styles.width = "100%"
        yield from (self._status, self._world, box)

    def on_mount(self) -> None:
        self._ask()

    def on_state_changed(self) -> None:
        app_state = self.app_state
        if self._asked is None and app_state.settled:
            self._asked = app_state.snapshot.question
            if self._asked is None and (notice := app_state.notice) and notice.is_error:
                self.action_close()
        self._redraw()

    def on_resize(self) -> None:
        self._redraw()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._verdict:
            self._ask()
        elif self._asked:
            self._check(self._asked, event.value.strip())
        self._redraw()

    def _ask(self) -> None:
        self._asked = None
        self._verdict = None
        self._input.value = ""
        self.app_state.say("")
        self.app_state.send(ask_question)

    def _check(self, question: Question, typed: str) -> None:
        try:
            verdict = question.check(typed) if typed else Feedback(False, "Here is the working.")
        except RltuiError as error:
            problem = str(error)
            self._problem = f"{problem[0].upper()}{problem[1:]}."
            return
        self._verdict = verdict
        self._problem = ""
        self._right, self._tried = self._right + verdict.right, self._tried + 1
        self.app_state.send(Session.seek, question.step)

    def _redraw(self) -> None:
        if not self._input.is_mounted:
            return
        width = self.app.size.width - 4
        score = f": {self._right} of {self._tried} right" if self._tried else ""
        question = len(self._question_lines(width))
        outcome = len(self._outcome_lines(width))
        screen_height = self.app.size.height
        height = max(question + outcome + 3, _MIN_BOX_HEIGHT, screen_height // 3)
        box = self.query_one(".box")
        box.border_title = f"Practice{score}"
        self._world.display = screen_height - 1 - height >= _MIN_MAP_HEIGHT
        box.styles.height = height if self._world.display else screen_height - 1
        self._input.placeholder = "" if self._verdict else "a number or arithmetic; nothing shows the working"
        self._question.styles.height = question
        self._outcome.styles.height = outcome
        for pane in (self._status, self._world, self._question, self._outcome):
            pane.redraw()

    def _question_lines(self, width: int) -> Lines:
        question = self._asked
        styles = self._question.palette.styles
        if question is None:
            return [[Segment(self.app_state.worker.busy or "Looking for the next update…", styles["dim"])]]
        title = f"{self.app_state.snapshot.algorithm.title}, step {question.step:,}"
        givens = [line for given in question.givens for line in wrapped(given, width)]
        return [
            *wrapped(title, width, styles["dim"]),
            *givens,
            *wrapped(question.prompt, width, styles["bold"]),
        ]

    def _outcome_lines(self, width: int) -> Lines:
        palette = self._outcome.palette
        if not (self._verdict and self._asked):
            return wrapped(self._problem, width, palette.styles["bad"])
        style = palette.styles["good" if self._verdict.right else "warning"] + palette.styles["bold"]
        working = explanation_lines(self._asked.working, width, palette)[:_WORKING_LINES]
        return [*wrapped(self._verdict.text, width, style), *working]
