"""The layout being worked on: its history of edits, and whether any is unsaved."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rltui.formats.catalogue import LoadedWorld
from rltui.formats.environment_file import file_source
from rltui.formats.saving import save
from rltui.settings.parse import flags_for
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.opening import bundled_names
from rltui.worlds.world import World

HISTORY_CELLS = 50_000_000


class Draft(NamedTuple):
    world: World
    policy: str | None  # The painted policy, where an edit changed it.
    earlier_run: int  # As it was at the edit.


class Document:
    """A layout, its undo history, and the file that it came from."""

    def __init__(self, opened: LoadedWorld, world: World | None = None, unsaved: bool = False) -> None:
        """`world` is the opened one under the rules that were given as flags."""
        self.opened = opened
        self._flags = opened.world.rules_to_become(world) or {} if world else {}
        self.world = world or opened.world  # The one on screen.
        self.edited = self.world  # The last that the user made. Rewinding past an edit leaves it here.
        self.earlier_run = 0  # The snapshot's. It shows whether an edit or a new run came last.
        self._saved = None if unsaved else self.world
        self._undo: list[Draft] = []
        self._redo: list[Draft] = []
        self._verdict: tuple[World, World | None, bool] | None = None

    @property
    def source(self) -> str:
        """What a command would call it."""
        return self.opened.source or self.world.name

    @property
    def named(self) -> LoadedWorld:
        """`opened`, with that name even if it came from nowhere."""
        return replace(self.opened, source=self.source)

    @property
    def has_source(self) -> bool:
        """Whether a command could open it by name."""
        return bool(self.opened.path) or self.source in bundled_names() or self.is_environment

    @property
    def is_environment(self) -> bool:
        """Whether it was opened as `gym:ID`, or from a file with a Gymnasium environment."""
        return self.source.startswith("gym:") or bool(file_source(self.source) and not self.opened.path)

    @property
    def unsaved(self) -> bool:
        """A world with no file of its own may have its rules changed freely: they are only settings."""
        edited = self.edited
        saved = self._saved
        if self._verdict is None or self._verdict[0] is not edited or self._verdict[1] is not saved:
            differs = edited != saved
            if differs and saved and self.opened.path is None:
                differs = saved.rules_to_become(edited) is None
            self._verdict = edited, saved, differs
        return self._verdict[2]

    def edit(self, world: World, policy_before: str | None = None, merge: bool = False) -> None:
        """With `merge`, it is undone together with the edit before."""
        if not (merge and self._undo):
            self._remember(Draft(self.world, policy_before, self.earlier_run))
        self.world = self.edited = world
        self._redo.clear()

    def follow(self, world: World) -> bool:
        """The run went to another world by itself. True if that left an unsaved edit behind."""
        left_behind = self.world is self.edited and world != self.edited and self.unsaved
        if left_behind:
            self._remember(Draft(self.edited, None, self.earlier_run))
        self.world = self.edited if world == self.edited else world
        return left_behind

    def has_edit_of_this_run(self, back: bool) -> bool:
        """Whether the next edit to undo, or to redo, was made since the run on screen began."""
        drafts = self._undo if back else self._redo
        return bool(drafts) and drafts[-1].earlier_run == self.earlier_run

    def step_history(self, back: bool, policy: str | None) -> Draft | None:
        """Undo, or redo. None if there is nothing to."""
        source, target = (self._undo, self._redo) if back else (self._redo, self._undo)
        if not source:
            return None
        draft = source.pop()
        target.append(Draft(self.world, draft.policy and policy, self.earlier_run))
        self.world = self.edited = draft.world
        return draft

    def writer(self, path: Path) -> Callable[[], LoadedWorld]:
        """A job for any thread, which writes the layout. Give its result to `note_saved`."""
        # A flag is for one launch, so a user's file keeps its own rule.
        own_rules = {name: getattr(self.opened.world, name) for name in self._flags_in_force()}
        return partial(save, self.edited.with_rules(own_rules), path, self.opened)

    def _flags_in_force(self) -> dict[str, object]:
        rules = self.edited.rules()
        return {
            name: value for name, value in self._flags.items() if self.opened.path and rules[name] == value
        }

    def note_saved(self, written: LoadedWorld) -> str:
        """Returns a remark on the flags that the file does not get, or does."""
        opened = self.opened
        flags = self._flags_in_force()
        self.opened = written
        self._saved = self.edited
        self._flags = flags
        remarks = [f"without {' '.join(flags_for(flags))}"] if flags else []
        remarks += [f"with --{name}" for name in ("start", "goal") if name in opened.options]
        return "".join(f", {remark}" for remark in remarks)

    def _remember(self, draft: Draft) -> None:
        cells = draft.world.cells.size if isinstance(draft.world, GridWorld) else 1
        self._undo = [*self._undo, draft][-max(20, HISTORY_CELLS // cells) :]
