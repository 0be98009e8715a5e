"""The panes of two runs side by side."""

from copy import copy

from rich.segment import Segment

from rltui.render.chart import Series, chart
from rltui.render.lines import indented, wrapped
from rltui.session.snapshot import Snapshot
from rltui.settings.parse import spelled
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.charts import LONG_RUN, TITLES, chart_names, error_series
from rltui.tui.panes.inspector import StepPane
from rltui.tui.panes.status import StatusLine
from rltui.tui.panes.world import WorldPane
from rltui.tui.state import AppState


def both(app_state: AppState) -> tuple[Snapshot, ...]:
    """The second is missing until its run has been built."""
    snapshot = app_state.snapshot
    return (snapshot, snapshot.beside) if snapshot.beside else (snapshot,)


def run_title(snapshots: tuple[Snapshot, ...], side: int) -> str:
    """The algorithm, and the settings in which the two differ."""
    own, other = (each.algorithm.applying(each.settings) for each in (snapshots[side], snapshots[side - 1]))
    differing = {name: value for name, value in own.items() if other.get(name, value) != value}
    return f"{snapshots[side].algorithm.title} {spelled(differing)}".strip()


class SideState:
    """The app's state with the snapshot of one of the two runs, for panes of the main screen to draw."""

    def __init__(self, app_state: AppState, side: int) -> None:
        self.shared, self.side, self.own = app_state, side, copy(app_state)

    def refresh(self) -> bool:
        """Returns whether this side has a run."""
        snapshots = both(self.shared)
        snapshot = snapshots[min(self.side, len(snapshots) - 1)]
        vars(self.own).update(vars(self.shared), snapshot=snapshot, has_tables=False)
        return self.side < len(snapshots)


class SideWorld(WorldPane):
    def __init__(self, app_state: AppState, side: int) -> None:
        self._side = SideState(app_state, side)
        super().__init__(self._side.own, f"world{side}")

    def draw(self, width: int, height: int) -> Drawing:
        if not self._side.refresh():
            return Drawing([], "…")
        drawing, side = super().draw(width, height), self._side.side
        drawing.title = run_title(both(self._side.shared), side)
        return drawing


class SideStep(StepPane, can_focus=False):
    def __init__(self, app_state: AppState, side: int) -> None:
        self._side = SideState(app_state, side)
        super().__init__(self._side.own, f"step{side}")

    def draw(self, width: int, height: int) -> Drawing:
        if not self._side.refresh():
            return Drawing([], "…")
        snapshot, drawing = self.app_state.snapshot, super().draw(width, height)
        if not (snapshot.narration or self.app_state.inspecting):
            about = f"{snapshot.algorithm.rule}\n\n{snapshot.algorithm.purpose}"
            drawing = Drawing(indented(wrapped(about, width - 2)), "Its rule")
        drawing.aside = [
            Segment(f"{snapshot.algorithm.unit} {snapshot.episodes:,}", self.palette.styles["dim"])
        ]
        return drawing


class BothStatus(StatusLine):
    def subject(self) -> str:
        return " and ".join(snapshot.algorithm.title for snapshot in both(self.app_state))


class BothCharts(AppPane):
    """One measure of both runs."""

    def __init__(self, app_state: AppState, position: int) -> None:
        super().__init__(app_state, f"chart{position}")
        self._position = position

    def draw(self, width: int, height: int) -> Drawing:
        snapshots, palette = both(self.app_state), self.palette
        names = [name for name in chart_names(snapshots[0]) if name in TITLES]
        names = ["rms_errors"] if any(each.algorithm.plans for each in snapshots) else names
        name = names[(self.app_state.first_chart + self._position) % len(names)]
        series = [
            error_series(each.rms_errors, style)
            if name == "rms_errors"
            else Series(each.curve.episodes, getattr(each.curve, name), style)
            for each, style in zip(snapshots, palette.series, strict=False)
        ]
        lines = chart(
            series,
            width - 1,
            height,
            palette,
            x_label="step" if name == "rms_errors" else "episode",
            from_zero=name != "returns",
            log_x=snapshots[0].episodes > LONG_RUN,
        )
        legend = [
            Segment(f"{'  ' * side}━ {run_title(snapshots, side)}", palette.series[side])
            for side in range(len(snapshots))
        ]
        return Drawing(lines, TITLES[name], footer=legend)
