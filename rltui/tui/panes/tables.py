"""The live table of values, which follows the state being updated or the one selected."""

import numpy as np
from rich.cells import cell_len
from textual.events import Click

from rltui.arrays import Ints
from rltui.tui.desk import Desk
from rltui.tui.pane import Drawing, Scroll
from rltui.tui.panes.base import DeskPane
from rltui.tui.scenes import agent_state, updated_state
from rltui.views.lines import Line
from rltui.views.palette import Palette
from rltui.views.states import action_table, q_table
from rltui.worlds.grid import GridWorld
from rltui.worlds.mdp import Mdp

FOLLOWED_SPEED = 20


class StateList:
    """On a grid a state has one row; in a table world it has one more for each action."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._scroll = desk, Scroll()
        self._mdp: Mdp | None = None
        self._states: Ints = np.zeros(0, int)
        self._first_rows: Ints = np.zeros(1, int)
        self._kept = -1

    def draw(self, width: int, height: int, palette: Palette, title: str, footer: Line) -> Drawing:
        desk, snapshot, world = self._desk, self._desk.snapshot, self._desk.snapshot.world
        self._index()
        marked = agent_state(desk) if desk.mode == "drive" else updated_state(snapshot)
        marked = desk.selected if desk.inspecting and desk.selected is not None else marked
        follow = marked != self._kept and (
            desk.inspecting or not snapshot.running or snapshot.speed <= FOLLOWED_SPEED
        )
        count, self._kept = int(self._first_rows[-1]), marked
        if follow and marked >= 0:
            at = min(int(np.searchsorted(self._states, marked)), len(self._states) - 1)
            self._scroll.window(count, height - 1, int(self._first_rows[at + 1]) - 1)
            self._scroll.window(count, height - 1, int(self._first_rows[at]))
        rows = self._scroll.window(count, height - 1)
        first, last = np.searchsorted(self._first_rows, (rows.start, rows.stop - 1), "right") - 1
        states = self._states[first : last + 1].tolist()
        if isinstance(world, GridWorld):
            heading, *lines = q_table(world, snapshot.estimate, states, width - 1, palette, marked)
        else:
            names = min(max([5, *(cell_len(world.state_name(state)) for state in states)]), 20)
            visits = None if snapshot.algorithm.plans else snapshot.visits
            heading, *lines = action_table(
                world,
                snapshot.mdp,
                states,
                snapshot.estimate,
                snapshot.truth,
                width,
                palette,
                marked=marked,
                name_width=names,
                visits=visits,
            )
        shown = lines[rows.start - int(self._first_rows[first]) :]
        return Drawing([heading, *shown], title, self._scroll.hint(count, height - 1, palette), footer)

    def scroll_by(self, rows: int) -> None:
        self._scroll.move(rows)

    def select_by(self, states: int) -> bool:
        selected = self._desk.selected
        self._select(0 if selected is None else int(np.searchsorted(self._states, selected)) + states)
        return True

    def select_row(self, y: int) -> None:
        self._select(int(np.searchsorted(self._first_rows, self._scroll.top + y - 1, "right")) - 1)

    def _select(self, position: int) -> None:
        self._index()
        desk, world = self._desk, self._desk.snapshot.world
        state = int(self._states[max(0, min(position, len(self._states) - 1))])
        place = world.locate(state) if isinstance(world, GridWorld) else None
        desk.cursor = place[:2] if place else None
        desk.select(state)

    def _index(self) -> None:
        mdp = self._desk.snapshot.mdp
        if mdp is not self._mdp:
            on_grid = isinstance(self._desk.snapshot.world, GridWorld)
            self._mdp, self._states = mdp, np.flatnonzero(~mdp.terminal | (not on_grid))
            heights = 1 + (mdp.choices * ~mdp.terminal)[self._states] * (not on_grid)
            self._first_rows = np.append(0, np.cumsum(heights))


class TablePane(DeskPane):
    can_focus = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk, "table")
        self._list = StateList(desk)

    def draw(self, width: int, height: int) -> Drawing:
        title = "Q-table" if self.desk.snapshot.estimate.q is not None else "Table of values"
        return self._list.draw(width, height, self.palette, title, [])

    def move(self, rows: int) -> bool:
        self._list.scroll_by(rows)
        return True

    def on_click(self, event: Click) -> None:
        self._list.select_row(event.y - 1)
        self.desk.screen.paint()
