"""What the panes and the commands of the main screen share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.runs.run import Run
from rltui.runs.session import Session
from rltui.runs.worker import Notice, Worker
from rltui.tui.dialogs import Ask, Choose, Option
from rltui.tui.document import Document
from rltui.views.scene import Cell
from rltui.worlds.grid import GridWorld
from rltui.worlds.world import World

if TYPE_CHECKING:
    from rltui.tui.app import RltuiApp
    from rltui.tui.main import MainScreen

Mode = Literal["watch", "edit", "drive"]


class Desk:
    def __init__(self, app: "RltuiApp", screen: "MainScreen", document: Document, worker: Worker) -> None:
        self.app, self.screen, self.document, self.worker = app, screen, document, worker
        self.send = worker.send
        self.snapshot = worker.snapshot
        self.notice: Notice | None = None
        self.mode: Mode = "watch"
        self.view = "values"
        self.first_chart = 0
        self.cursor: Cell | None = None
        self.selected: int | None = None  # The state under the cursor.
        self.inspecting = False  # On a small screen, that state takes the place of the latest step.
        self.inventory: int | None = None  # None: the agent's.
        self.stage: int | None = None  # The step whose map the editor shows. None: the present one.
        self.brush = "#"
        self._latest = document.world

    @property
    def grid(self) -> GridWorld:
        if not isinstance(self.document.world, GridWorld):
            raise RltuiError("this world is a table, not a grid; edit its file, or press n for a new grid")
        return self.document.world

    @property
    def map_step(self) -> int:
        return self.snapshot.steps if self.stage is None else self.stage

    def say(self, text: str) -> None:
        self.notice = Notice(text)
        self.screen.paint()

    def refuse(self, text: str) -> None:
        self.notice = Notice(text, is_error=True)
        self.screen.paint()

    def ask(self, title: str, about: str, text: str, submit: Callable[[str], object]) -> None:
        self.app.push_screen(Ask(title, about, text, submit))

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
        if os.path.lexists(path):
            self.choose(
                "Replace it?", f"{path} already exists.", [Option("r", "replace it", lambda: write(path))]
            )
        else:
            write(path)

    def choose(self, title: str, about: str, options: Sequence[Option]) -> None:
        self.app.push_screen(Choose(title, about, options, self.refuse))

    def select(self, state: int | None) -> None:
        self.inspecting = state is not None
        if state != self.selected:
            self.selected = state
            self.send(Session.select, state)

    def edit(self, world: World, merge: bool = False) -> None:
        if world != self.document.world:
            self.document.edit(world, merge=merge)
            self.apply_document()

    def apply_document(self) -> None:
        document, wanted = self.document, self.document.world
        self._latest = wanted

        def apply(session: Session) -> None:
            # On a large world the worker falls behind a drag; only the last of the edits need be built.
            if wanted is self._latest and document is self.document:
                session.edit(wanted)

        self.send(apply)

    def reconcile(self) -> None:
        """Once the worker has done all it was sent, its world is the one on screen."""
        world = self.snapshot.world
        if world is not self.document.world and self.document.follow(world):
            self.notice = self.notice or Notice(
                "This is before your edit. Step forward, or press u, to have it back."
            )
        if self.cursor:  # The map may have another size now, or the agent other items.
            inspecting = self.inspecting
            self.screen.grid.point_at(self.cursor)
            self.inspecting = inspecting
        if self.mode == "drive" and self.snapshot.place is None:
            self.mode = "watch"

    def show(self, document: Document, run: Run | None = None) -> None:
        """Another layout, with a run on it if there is one already. What was unsaved is dropped."""
        self.document = document
        self.cursor = self.inventory = self.stage = None
        self.select(None)
        self.screen.grid.zoom = None
        if self.mode == "drive" or not isinstance(document.world, GridWorld):
            self.mode = "watch"
        self.send(Session.open, document.world, run)
        self.announce_document()

    def announce_document(self) -> None:
        """How the file was read, unless it is rltui's own kind."""
        opened = self.document.opened
        reading = "" if opened.is_toml or not opened.reading else f"Read as: {opened.reading}"
        self.say("; ".join(filter(None, (reading, *opened.notes))))
