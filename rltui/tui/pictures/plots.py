"""A table world as a line plot, a heat map or a diagram."""

from dataclasses import replace

import numpy as np
from textual.message import Message

from rltui.arrays import Ints, evenly
from rltui.render.diagram import draw_diagram
from rltui.render.lines import key_hints, printable
from rltui.render.palette import Palette
from rltui.render.plots import Plot, draw_plot
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import MOVES, Drawing
from rltui.tui.pictures.base import Picture, can_follow, with_scale
from rltui.tui.pictures.scenes import view_titles
from rltui.tui.state import AppState, StateSelected
from rltui.worlds.arrows import arrows_of
from rltui.worlds.axes import StateAxes, state_axes
from rltui.worlds.table import TableWorld


def _axes_of(snapshot: Snapshot) -> StateAxes | None:
    """None if the picture is a diagram, or if there is none."""
    axes = state_axes(snapshot.world)
    return None if arrows_of(snapshot.world) and not (axes and len(axes.names) > 1) else axes


def is_diagram(snapshot: Snapshot) -> bool:
    return bool(arrows_of(snapshot.world)) and _axes_of(snapshot) is None


def _slice_shown(app_state: AppState, axes: StateAxes) -> int:
    """That of the selected state or, while it can be followed, that of the agent."""
    state = app_state.acting_position if can_follow(app_state.snapshot) else -1
    place = axes.locate(state if app_state.selected is None else app_state.selected)
    return place[0] if place else 0


def state_in_slice(app_state: AppState, turn: int) -> int | None:
    """The state to select so many slices on: as near as can be to the same place. None without slices."""
    axes = _axes_of(app_state.snapshot)
    if axes is None or len(axes.states) < 2:
        return None
    filled = np.flatnonzero((axes.states >= 0).any(axis=(1, 2)))
    index = filled[(np.searchsorted(filled, _slice_shown(app_state, axes)) + turn) % len(filled)]
    place = axes.locate(app_state.acting_position if app_state.selected is None else app_state.selected)
    places = np.argwhere(axes.states[index] >= 0)
    row, column = places[abs(places - (place or (0, 0, 0))[1:]).sum(axis=1).argmin()]
    return int(axes.states[index, row, column])


class PlotPicture(Picture):
    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self._states: Ints = np.zeros((0, 0), int)  # Under each character.
        self._order: Ints | None = None

    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        if not (arrows_of(snapshot.world) or state_axes(snapshot.world)):
            return {}
        views = {view: title for view, title in view_titles(snapshot).items() if view != "q"}
        if snapshot.overlay and snapshot.estimate.weights is not None:
            views = {"values": views["values"], "spread": "Spread of this update", **views}
        return views

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        snapshot, plot = self.app_state.snapshot, self._plot(view)
        title = self.views(snapshot)[view]
        if (axes := _axes_of(snapshot)) is None:
            plotted = draw_diagram(plot, width, height, palette)
        else:
            index = _slice_shown(self.app_state, axes)
            plotted = draw_plot(plot, axes, index, width, height, palette)
            if len(axes.states) > 1:
                title += printable(f", {axes.slice_title(index)}")
                plotted.marks.insert(0, key_hints([("{ }", "other slices")], palette))
        self._order = plotted.order
        above = (height - len(plotted.canvas.states)) // 2
        self._states = np.pad(plotted.canvas.states, ((above, 0), (0, 0)), constant_values=-1)
        drawing = Drawing([*[[]] * above, *plotted.canvas.lines()], title, marks=plotted.marks)
        return with_scale(drawing, plotted.scale, width)

    def _plot(self, view: str) -> Plot:
        app_state, snapshot = self.app_state, self.app_state.snapshot
        estimate, reference = snapshot.estimate, snapshot.reference
        assert isinstance(snapshot.world, TableWorld)
        cursor = -1 if app_state.selected is None else app_state.selected
        plot = Plot(snapshot.world, agent=app_state.acting_position, cursor=cursor)
        if view == "visits":
            return replace(plot, heat=snapshot.visits.astype(float), quantity="visits")
        if view == "spread" and snapshot.overlay:
            shares = np.zeros(len(estimate.values))
            shares[list(snapshot.overlay.strengths)] = list(snapshot.overlay.strengths.values())
            return replace(plot, heat=shares, quantity="share of the update")
        if view == "values":
            exact = reference.values if reference else None
            return replace(plot, heat=estimate.values, policy=estimate.policy, exact=exact)
        if reference is None:
            return plot
        if view == "exact":
            return replace(plot, heat=reference.values, policy=evenly(reference.solution.best))
        error = reference.error_map(estimate)
        wrong = snapshot.score.wrong if snapshot.score else None
        return replace(plot, heat=error, policy=estimate.policy, wrong=wrong, quantity="error", signed=True)

    def press(self, key: str) -> Message | None:
        states, selected = self._order, self.app_state.selected
        if states is None or (states < 0).all():
            return None
        places = np.argwhere(
            (states == (self.app_state.acting_position if selected is None else selected)) & (states >= 0)
        )
        if selected is None or not len(places):
            return StateSelected(int(states[tuple(places[0])] if len(places) else states[states >= 0][0]))
        row, column = places[0]
        line = (
            states[row] if len(states) == 1 or key in ("left", "right", "home", "end") else states[:, column]
        )
        others, step = line[line >= 0].tolist(), MOVES.get(key) or (-1 if key == "left" else 1)
        return StateSelected(others[max(0, min(others.index(selected) + step, len(others) - 1))])

    def click(self, x: int, y: int) -> Message | None:
        inside = 0 <= y < self._states.shape[0] and 0 <= x < self._states.shape[1]
        return StateSelected(int(self._states[y, x])) if inside and self._states[y, x] >= 0 else None
