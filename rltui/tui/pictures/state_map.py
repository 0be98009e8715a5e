"""Any `StateMap` by itself in the pane, with a cursor that the keys and the mouse move among its states."""

import numpy as np
from textual.message import Message

from rltui.arrays import Ints
from rltui.render.terminal.lines import key_hints, printable
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map import paint
from rltui.tui.pane import MOVES, Drawing
from rltui.tui.pictures.base import Picture, with_scale
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import StateSelected
from rltui.views.frame import View
from rltui.views.layouts import LatticeLayout


class StateMapPicture(Picture):
    beside_environment = True

    def __init__(self) -> None:
        super().__init__()
        self._states: Ints = np.zeros((0, 0), int)  # Under each character.
        self._order: Ints | None = None

    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        return snapshot.frame.views()

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        painting = paint(run.state_map(view), width, height, palette)
        title = run.frame.views()[view]
        layout = run.frame.layout
        if isinstance(layout, LatticeLayout) and len(layout.axes.states) > 1:
            title += printable(f", {layout.axes.slice_title(layout.index)}")
            painting.marks.insert(0, key_hints([("I", "next slice")], palette))
        above = (height - len(painting.states)) // 2 if len(painting.states) else 0
        self._order = painting.order
        self._states = np.pad(painting.states, ((above, 0), (0, 0)), constant_values=-1)
        drawing = Drawing([*[[]] * above, *painting.lines], title, painting.aside, marks=painting.marks)
        return with_scale(drawing, painting.scale, width)

    def press(self, run: RunView, key: str) -> Message | None:
        states = self._order
        if states is None or (states < 0).all():
            return None
        current = run.acting_position if run.selected is None else run.selected
        places = np.argwhere((states == current) & (states >= 0))
        if not len(places):
            return StateSelected(int(states[states >= 0][0]))
        if run.selected is None:
            return StateSelected(current)
        row, column = places[0]
        is_across = len(states) == 1 or (key in ("left", "right", "home", "end") and states.shape[1] > 1)
        line = states[row] if is_across else states[:, column]
        others = line[line >= 0].tolist()
        step = MOVES.get(key) or (-1 if key == "left" else 1)
        return StateSelected(others[max(0, min(others.index(current) + step, len(others) - 1))])

    def click(self, x: int, y: int) -> Message | None:
        inside = 0 <= y < self._states.shape[0] and 0 <= x < self._states.shape[1]
        return StateSelected(int(self._states[y, x])) if inside and self._states[y, x] >= 0 else None


def state_in_next_slice(run: RunView) -> int | None:
    """The state to select in the next slice: as near as can be to the same place. None without slices."""
    layout = run.frame.layout
    if not isinstance(layout, LatticeLayout) or len(layout.axes.states) < 2:
        return None
    slices = layout.axes.states
    filled = np.flatnonzero((slices >= 0).any(axis=(1, 2)))
    index = filled[(np.searchsorted(filled, layout.index) + 1) % len(filled)]
    place = layout.axes.locate(run.acting_position if run.selected is None else run.selected) or (0, 0, 0)
    places = np.argwhere(slices[index] >= 0)
    row, column = places[abs(places - place[1:]).sum(axis=1).argmin()]
    return int(slices[index, row, column])
