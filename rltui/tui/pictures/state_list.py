"""A list of states and their values, which follows the state being updated or the one selected."""

import numpy as np
from rich.cells import cell_len

from rltui.arrays import Ints
from rltui.render.lines import Line
from rltui.render.palette import Palette
from rltui.render.states import action_table, q_table
from rltui.tui.pane import Drawing, Scroll
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.mdp import Mdp

FOLLOWED_SPEED = 20


class StateList:
    """On a grid a state has one row; in a table world it has one more for each action."""

    def __init__(self, app_state: AppState) -> None:
        self._app_state, self._scroll = app_state, Scroll()
        self._mdp: Mdp | None = None
        self._states: Ints = np.zeros(0, int)
        self._first_rows: Ints = np.zeros(1, int)
        self._kept = -1

    def draw(self, width: int, height: int, palette: Palette, title: str, footer: Line) -> Drawing:
        app_state, snapshot, world = self._app_state, self._app_state.snapshot, self._app_state.snapshot.world
        self._index()
        marked = app_state.agent_position if app_state.mode == "drive" else app_state.updated_state
        marked = app_state.selected if app_state.inspecting and app_state.selected is not None else marked
        follow = marked != self._kept and (
            app_state.inspecting or not snapshot.running or snapshot.speed <= FOLLOWED_SPEED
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
        return Drawing([heading, *shown], title, self._scroll.hint(count, height - 1, palette), footer)

    def scroll_by(self, rows: int) -> None:
        self._scroll.move(rows)

    def state_after(self, rows: int) -> int:
        """The state so many on from the selected one."""
        self._index()
        selected = self._app_state.selected
        return self._nearest(0 if selected is None else int(np.searchsorted(self._states, selected)) + rows)

    def state_in_row(self, y: int) -> int:
        self._index()
        return self._nearest(int(np.searchsorted(self._first_rows, self._scroll.top + y - 1, "right")) - 1)

    def _nearest(self, position: int) -> int:
        return int(self._states[max(0, min(position, len(self._states) - 1))])

    def _index(self) -> None:
        mdp = self._app_state.snapshot.mdp
        assert mdp is not None
        if mdp is not self._mdp:
            on_grid = isinstance(self._app_state.snapshot.world, GridWorld)
            self._mdp, self._states = mdp, np.flatnonzero(~mdp.terminal | (not on_grid))
            heights = 1 + (mdp.n_actions * ~mdp.terminal)[self._states] * (not on_grid)
            self._first_rows = np.append(0, np.cumsum(heights))
