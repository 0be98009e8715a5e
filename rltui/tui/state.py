"""The app's state: what the panes read and the commands change."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from textual.app import App
from textual.message import Message
from textual.widget import Widget

from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.files.jobs import current_job
from rltui.run.run import Run
from rltui.run.storage.container import read_header
from rltui.threads import in_thread
from rltui.tui.dialogs import Ask, Choice, Choose, Find, MenuItem, Picker, Preview, matching
from rltui.tui.document import Document
from rltui.tui.recovery import Recovery
from rltui.tui.run_view import Mode, RunView
from rltui.tui.session.session import Session
from rltui.tui.session.worker import Notice, SessionWorker
from rltui.tui.terminal.pacing import Pacer
from rltui.views.frame import View
from rltui.worlds.grid.spaces import GridStates
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.spaces import Cell
from rltui.worlds.world import World

if TYPE_CHECKING:
    from rltui.lessons.lesson import Lesson
    from rltui.tui.comparison import ComparisonState

T = TypeVar("T")
SLOW_SECONDS = 0.4  # After this long a task is announced, and can be given up.


class SnapshotReady(Message):
    """The session's worker has a snapshot or a notice to collect."""


class StateChanged(Message):
    """The screen should draw its panes again."""

    bubble = False

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, StateChanged)


class ComparisonOpened(Message):
    """The compare screen should show."""


@dataclass
class ZoomRequested(Message):
    inward: bool


@dataclass
class StateSelected(Message):
    state: int


class LessonPlace(NamedTuple):
    name: str
    lesson: "Lesson"
    page: int
    guess: str = ""  # The answer that was given to the page's question.
    verdict: str = ""  # What was said to it, once the right one was known.

    @property
    def is_asking(self) -> bool:
        """Whether the page has a question whose answer must not be given away yet."""
        return self.lesson.pages[self.page].question is not None and not self.verdict


@dataclass(eq=False)
class Task:
    """The slow part of a command, such as reading a file, which is done away from the keys' thread."""

    what: str
    patience: float
    refused: Callable[[str], object]  # Takes the message, if it fails.
    began: float = field(default_factory=time.monotonic)

    @property
    def is_slow(self) -> bool:
        return time.monotonic() - self.began >= self.patience


def _contents(path: Path) -> str:
    """The end of a sentence that says what replacing a saved run would lose."""
    if header := read_header(path):
        return f", and holds a run of {header.algorithm} in {header.world}, at step {header.steps:,}"
    return ""


class AppState:
    """The latest snapshot, the layout being edited, and what the user has chosen to look at."""

    comparison: "ComparisonState"  # Set when the first one starts.

    def __init__(self, app: App[Any], document: Document, run: Run, recovery: Recovery) -> None:
        self.app = app
        self.document = document
        self.recovery = recovery
        self.worker = SessionWorker(run, document, lambda: app.post_message(SnapshotReady()))
        self.send = self.worker.send
        self.snapshot = self.worker.snapshot
        self.pacer = Pacer(self.worker, self.changed)
        self.notice: Notice | None = None
        self.mode: Mode = "watch"
        self.view: View | None = None
        self.first_chart = 0
        self.cursor: Cell | None = None
        self.selected: int | None = None  # The state under the cursor.
        self.inspecting = False  # On a small screen, that state takes the place of the latest step.
        self.has_state_pane = False  # Whether the screen has room for both.
        self.maximised = False  # The focused pane has the whole screen.
        self.dismissed = ""  # The warning that the user has put away.
        self.inventory: int | None = None  # None: the agent's.
        self.stage: int | None = None  # The step whose map the editor shows. None: the present one.
        self.brush = "#"
        self.lesson: LessonPlace | None = None
        self.own_lessons: dict[str, Lesson] = {}  # From the user's file or folder.
        self.task: Task | None = None
        self.launch_inputs = list(current_job().inputs)  # The files that the command line led to.
        self._latest = document.world

    @property
    def grid(self) -> GridWorld:
        if not isinstance(self.document.world, GridWorld):
            raise RltuiError("this world is not a grid, so it has no map to edit; press o for a new world")
        return self.document.world

    @property
    def run_view(self) -> RunView:
        return RunView(
            self.snapshot,
            mode=self.mode,
            view=self.view,
            selected=self.selected,
            cursor=self.cursor,
            inspecting=self.inspecting,
            layer=self.inventory,
            stage=self.stage,
            has_state_pane=self.has_state_pane,
        )

    @property
    def screen_mode(self) -> str:
        """The mode of the screen that shows, below any dialogs."""
        screens = reversed(self.app.screen_stack)
        return str(next(screen.mode for screen in screens if hasattr(screen, "mode")))

    @property
    def settled(self) -> bool:
        """Whether the snapshot shows the effect of every command that was sent."""
        return self.snapshot.commands_done == self.worker.commands_sent

    def changed(self) -> None:
        """From any thread."""
        for screen in self.app.screen_stack:
            screen.post_message(StateChanged())

    def collect(self) -> None:
        """Take the worker's latest snapshot."""
        self.snapshot, notices = self.worker.collect()
        self.notice = notices[-1] if notices else self.notice
        if self.settled:
            self._reconcile()
        self.pacer.received(self.snapshot)
        self.changed()

    def perform(self, action: Callable[["AppState"], object]) -> None:
        """Do a command. If it refuses, say why."""
        try:
            action(self)
        except RltuiError as error:
            self.refuse(str(error))
        self.changed()

    def in_background(
        self, what: str, work: Callable[[], T], then: Callable[[T], object], patience: float = SLOW_SECONDS
    ) -> None:
        """Do `work` on another thread, and `then` on this one. The keys that follow wait for both.

        After `patience` seconds, a key that leaves gives it up.
        """
        task = self.task = Task(what, patience, self.refuse)

        def finish(future: Future[T]) -> None:
            if self.task is not task:
                return
            self.task = None
            try:
                then(future.result())
            except (RltuiError, MemoryError) as error:
                task.refused(str(error) or "there is not enough memory for that")
            self.changed()

        in_thread(work, "rltui-task").add_done_callback(lambda future: self.app.call_later(finish, future))
        asyncio.get_running_loop().call_later(1.1 * patience, self.changed)

    def give_up_task(self) -> None:
        """Its thread cannot be stopped, but its result will be ignored."""
        self.task = None
        self.changed()

    def say(self, text: str) -> None:
        self.notice = Notice(text) if text else None
        self.changed()

    def refuse(self, text: str) -> None:
        self.notice = Notice(text, is_error=True)
        self.changed()

    def pane(self, id: str) -> Widget:
        """Of the main screen."""
        return self.app.screen_stack[0].query_one(f"#{id}")

    def focus(self, id: str) -> None:
        """A hidden pane is shown, and the screen then makes room for it."""
        self.pane(id).display = True
        self.app.screen_stack[0].set_focus(self.pane(id))

    def ask(
        self, title: str, about: str, text: str, submit: Callable[[str], object], error: str = ""
    ) -> None:
        """Ask for a line of text, and again if `submit`, or a task that it starts, refuses it."""

        def answer(typed: str) -> None:
            submit(typed)
            if self.task:
                self.task.refused = partial(self.ask, title, about, typed, submit)

        self.app.push_screen(Ask(title, about, text, answer, error))

    def ask_path(
        self, title: str, about: str, usual: str, suffix: str, write: Callable[[Path], object]
    ) -> None:
        """A name without a suffix gets `suffix`."""

        def submit(text: str) -> None:
            path = expanded(text)
            if path.name in ("", "..") or text.endswith("/"):
                raise RltuiError("type the name of a file")
            self.unless_taken(path if path.suffix else path.with_name(path.name + suffix), write)

        self.ask(title, about, usual, submit)

    def unless_taken(self, path: Path, write: Callable[[Path], object]) -> None:
        """The app asks before it replaces any file, which stands for `--force`."""
        if os.path.lexists(path):
            about = f"{path} already exists{_contents(path)}."
            self.choose("Replace it?", about, [MenuItem("r", "replace it", lambda: write(path))])
        else:
            write(path)

    def choose(self, title: str, about: str, options: Sequence[MenuItem]) -> None:
        self.app.push_screen(Choose(title, about, options, self.refuse))

    def pick(
        self,
        title: str,
        choices: Sequence[Choice] | Find,
        preview: Preview | None,
        then: Callable[[str], object],
        current: str = "",
        hint: str = "type to search",
    ) -> None:
        """`choices` are narrowed by what is typed, or else are a function of it."""
        find = choices if callable(choices) else partial(matching, choices)
        self.app.push_screen(Picker(title, find, preview, then, self.refuse, current, hint))

    def select(self, state: int | None) -> None:
        self.inspecting = state is not None
        if state != self.selected:
            self.selected = state
            self.send(Session.select, state)

    def point_at(self, cell: Cell) -> None:
        """Put the cursor on the nearest cell of the map."""
        states = self.snapshot.world.states
        if isinstance(states, GridStates):
            row, column = (max(0, min(at, size - 1)) for at, size in zip(cell, states.shape, strict=True))
            self.cursor = row, column
            self.select(states.state_at(row, column, self.run_view.layer_shown(states)))

    def edit(self, world: World, merge: bool = False) -> None:
        if world != self.document.world:
            self.document.edit(world, merge=merge)
            self.apply_document()

    def apply_document(self) -> None:
        document = self.document
        wanted = self.document.world
        self._latest = wanted

        def apply(session: Session) -> None:
            # On a large world the worker falls behind a drag; only the last of the edits need be built.
            if wanted is self._latest and document is self.document:
                session.edit(wanted)

        self.send(apply)

    def _reconcile(self) -> None:
        """Once the worker has done all it was sent, its world is the one on screen."""
        if self.snapshot.document is not self.document:  # An earlier run has come back.
            self._switch_to(cast(Document, self.snapshot.document))
        self.document.earlier_run = self.snapshot.earlier_run
        world = self.snapshot.world
        if world is not self.document.world and self.document.follow(world):
            self.notice = self.notice or Notice(
                "This step is before your edit. Step forward, or press u, to restore it."
            )
        if self.cursor:  # The map may have another size now, or the agent other items.
            inspecting = self.inspecting
            self.point_at(self.cursor)
            self.inspecting = inspecting
        if self.mode == "drive" and self.snapshot.agent_state is None:
            self.mode = "watch"

    def show(self, document: Document, run: Run | None = None) -> None:
        """Another layout, with a run on it if there is one already."""
        begun = self.snapshot.steps > 0
        self._switch_to(document)
        self.send(Session.open, document.world, run, document)
        self.announce_document()
        if begun and not self.notice:
            self.say("Press u to go back to the previous run.")

    def _switch_to(self, document: Document) -> None:
        self.document = document
        self.cursor = self.inventory = self.stage = None
        self.select(None)
        if self.mode == "drive" or not document.world.states.map_shape:
            self.mode = "watch"

    def announce_document(self) -> None:
        """How the file was read, unless it is rltui's own kind."""
        opened = self.document.opened
        reading = "" if opened.is_toml or not opened.reading else f"Read as: {opened.reading}"
        self.say("; ".join(filter(None, (reading, *opened.notes))))
