"""Any finite world as a list of its states, which follows the one being updated or the one selected."""

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from textual.message import Message

from rltui.arrays import Ints
from rltui.render.terminal.actions import BEST, ActionTable
from rltui.render.terminal.lines import Lines, mark
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.table import draw_table
from rltui.tui.pane import MOVES, Drawing, Scroll
from rltui.tui.pictures.base import Picture
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import StateSelected
from rltui.views.frame import View
from rltui.views.state_tables import q_table
from rltui.worlds.mdp import Mdp


class StatesPicture(Picture):
    """On a grid a state has one row; in a table world it has one more for each action."""

    beside_environment = True

    def __init__(self) -> None:
        super().__init__()
        self._scroll = Scroll()
        self._mdp: Mdp | None = None
        self._states: Ints = np.zeros(0, int)
        self._first_rows: Ints = np.zeros(1, int)
        self._kept = -1

    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        if snapshot.mdp is None:
            return {}
        if not snapshot.world.actions.arrows:
            return {View.TABLE: "States and actions"}
        if snapshot.estimate.probabilities is not None:
            return {View.TABLE: "Table of action probabilities"}
        return {View.TABLE: "Q-table" if snapshot.estimate.q is not None else "Table of values"}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = run.snapshot
        assert snapshot.mdp is not None
        has_columns = bool(snapshot.world.actions.arrows)
        self._index(snapshot.mdp, has_columns)
        marked = self._follow(run, height - 1)
        count = int(self._first_rows[-1])
        rows = self._scroll.window(count, height - 1)
        first, last = np.searchsorted(self._first_rows, (rows.start, rows.stop - 1), "right") - 1
        states = self._states[first : last + 1].tolist()
        if has_columns:
            table = q_table(snapshot.world, snapshot.estimate, states, width - 1, marked)
            heading, *lines = draw_table(table, palette)
        else:
            heading, *lines = _action_lines(snapshot, states, marked, width, palette)
        shown = lines[rows.start - int(self._first_rows[first]) :]
        greedy = Segment("coloured:", palette.colour(0)) if has_columns else Segment(BEST)
        marks = [
            mark(Segment("▸", palette.styles["chosen"]), "updated or selected", palette),
            mark(greedy, "greedy action", palette),
        ]
        more = self._scroll.hint(count, height - 1, palette)
        return Drawing([heading, *shown], self.views(snapshot)[view], more, marks=marks)

    def _follow(self, run: RunView, height: int) -> int:
        """The state to mark. The list scrolls to it if it is a new one."""
        marked = run.agent_position if run.mode == "drive" else run.updated_state
        if run.inspecting and run.selected is not None:
            marked = run.selected
        if marked >= 0 and marked != self._kept and (run.inspecting or run.can_follow(speed=20)):
            count = int(self._first_rows[-1])
            at = min(int(np.searchsorted(self._states, marked)), len(self._states) - 1)
            self._scroll.window(count, height, int(self._first_rows[at + 1]) - 1)
            self._scroll.window(count, height, int(self._first_rows[at]))
        self._kept = marked
        return marked

    def press(self, run: RunView, key: str) -> Message | None:
        if key not in MOVES:
            return None
        if run.selected is None:
            return self._select(0)
        return self._select(int(np.searchsorted(self._states, run.selected)) + MOVES[key])

    def click(self, x: int, y: int) -> Message | None:
        return self._select(int(np.searchsorted(self._first_rows, self._scroll.top + y - 1, "right")) - 1)

    def scroll(self, rows: int) -> None:
        self._scroll.move(rows)

    def _select(self, position: int) -> Message | None:
        states = self._states
        return StateSelected(int(states[max(0, min(position, len(states) - 1))])) if len(states) else None

    def _index(self, mdp: Mdp, has_columns: bool) -> None:
        """Note the states that are listed, and the first row of each."""
        if mdp is self._mdp:
            return
        if self._mdp is None or len(mdp.terminal) != len(self._mdp.terminal):  # Another world.
            self._scroll.top = 0
        self._mdp = mdp
        if has_columns:
            self._states = np.flatnonzero(~mdp.terminal)
            self._first_rows = np.arange(len(self._states) + 1)
        else:
            self._states = np.arange(len(mdp.terminal))
            self._first_rows = np.append(0, np.cumsum(1 + mdp.n_actions * ~mdp.terminal))


def _action_lines(snapshot: Snapshot, states: list[int], marked: int, width: int, palette: Palette) -> Lines:
    world = snapshot.world
    assert snapshot.mdp is not None
    name_width = min(max([5, *(cell_len(world.state_name(state)) for state in states)]), 20)
    visits = None if snapshot.algorithm.plans else snapshot.visits
    table = ActionTable(
        world, snapshot.mdp, snapshot.estimate, snapshot.exact, palette, name_width, marked, visits
    )
    return table.lines(states, width)
