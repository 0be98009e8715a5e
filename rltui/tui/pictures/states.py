"""Any finite world as a list of its states, which follows the one being updated or the one selected."""

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment
from textual.message import Message

from rltui.arrays import Ints
from rltui.render.lines import mark
from rltui.render.palette import Palette
from rltui.render.states import BEST, action_table, q_table
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import MOVES, Drawing, Scroll
from rltui.tui.pictures.base import Picture, can_follow
from rltui.tui.state import AppState, StateSelected
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.mdp import Mdp


class StatesPicture(Picture):
    """On a grid a state has one row; in a table world it has one more for each action."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self._scroll = Scroll()
        self._mdp: Mdp | None = None
        self._states: Ints = np.zeros(0, int)
        self._first_rows: Ints = np.zeros(1, int)
        self._kept = -1

    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        if snapshot.mdp is None:
            return {}
        if not isinstance(snapshot.world, GridWorld):
            return {"table": "States and actions"}
        if snapshot.estimate.probabilities is not None:
            return {"table": "Table of action probabilities"}
        return {"table": "Q-table" if snapshot.estimate.q is not None else "Table of values"}

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        app_state, snapshot, world = self.app_state, self.app_state.snapshot, self.app_state.snapshot.world
        self._index()
        marked = app_state.agent_position if app_state.mode == "drive" else app_state.updated_state
        marked = app_state.selected if app_state.inspecting and app_state.selected is not None else marked
        follow = marked != self._kept and (app_state.inspecting or can_follow(snapshot, speed=20))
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
            assert snapshot.mdp is not None
            names = min(max([5, *(cell_len(world.state_name(state)) for state in states)]), 20)
            visits = None if snapshot.algorithm.plans else snapshot.visits
            heading, *lines = action_table(
                world,
                snapshot.mdp,
                states,
                snapshot.estimate,
                snapshot.reference,
                width,
                palette,
                marked=marked,
                name_width=names,
                visits=visits,
            )
        shown = lines[rows.start - int(self._first_rows[first]) :]
        marks = [mark(Segment("▸", palette.styles["chosen"]), "updated or selected", palette)]
        sign = Segment("━", palette.styles["accent"]) if isinstance(world, GridWorld) else Segment(BEST)
        marks.append(mark(sign, "greedy action", palette))
        more = self._scroll.hint(count, height - 1, palette)
        return Drawing([heading, *shown], self.views(snapshot)[view], more, marks=marks)

    def press(self, key: str) -> Message | None:
        if key not in MOVES:
            return None
        selected = self.app_state.selected
        return self._select(
            0 if selected is None else int(np.searchsorted(self._states, selected)) + MOVES[key]
        )

    def click(self, x: int, y: int) -> Message | None:
        return self._select(int(np.searchsorted(self._first_rows, self._scroll.top + y - 1, "right")) - 1)

    def scroll(self, rows: int) -> None:
        self._scroll.move(rows)

    def _select(self, position: int) -> Message | None:
        states = self._states
        return StateSelected(int(states[max(0, min(position, len(states) - 1))])) if len(states) else None

    def _index(self) -> None:
        mdp = self.app_state.snapshot.mdp
        assert mdp is not None
        if mdp is not self._mdp:
            if self._mdp is None or len(mdp.terminal) != len(self._mdp.terminal):  # Another world.
                self._scroll.top = 0
            on_grid = isinstance(self.app_state.snapshot.world, GridWorld)
            self._mdp, self._states = mdp, np.flatnonzero(~mdp.terminal | (not on_grid))
            heights = 1 + (mdp.n_actions * ~mdp.terminal)[self._states] * (not on_grid)
            self._first_rows = np.append(0, np.cumsum(heights))
