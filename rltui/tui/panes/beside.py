"""The panes of two runs side by side."""

from dataclasses import replace

from rich.segment import Segment

from rltui.render.terminal.chart import draw_chart
from rltui.render.terminal.lines import indented, wrapped
from rltui.settings.parse import spelled
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.charts import LONG_RUN, TITLES, chart_names, curve_series, error_series
from rltui.tui.panes.inspector import StepPane
from rltui.tui.panes.status import StatusLine
from rltui.tui.panes.world import WorldPane
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import AppState
from rltui.views.chart import Chart


def both(app_state: AppState) -> tuple[Snapshot, ...]:
    """The second is missing until its run has been built."""
    snapshot = app_state.snapshot
    return (snapshot, snapshot.beside) if snapshot.beside else (snapshot,)


def run_title(snapshots: tuple[Snapshot, ...], side: int) -> str:
    """The algorithm, and the settings in which the two differ."""
    own, other = (
        each.algorithm.active_settings(each.settings) for each in (snapshots[side], snapshots[side - 1])
    )
    differing = {name: value for name, value in own.items() if other.get(name, value) != value}
    return f"{snapshots[side].algorithm.title} {spelled(differing)}".strip()


class SidePane(AppPane):
    """A pane that draws one of the two runs. It draws the left one while there is no right one."""

    side: int

    @property
    def has_run(self) -> bool:
        return self.side < len(both(self.app_state))

    @property
    def run_view(self) -> RunView:
        snapshot = both(self.app_state)[self.side if self.has_run else 0]
        return replace(self.app_state.run_view, snapshot=snapshot, has_state_pane=False)


class SideWorld(WorldPane, SidePane):
    def __init__(self, app_state: AppState, side: int) -> None:
        self.side = side
        super().__init__(app_state, f"world{side}")

    def draw(self, width: int, height: int) -> Drawing:
        if not self.has_run:
            return Drawing([], "…")
        drawing = super().draw(width, height)
        drawing.title = run_title(both(self.app_state), self.side)
        return drawing


class SideStep(StepPane, SidePane, can_focus=False):
    def __init__(self, app_state: AppState, side: int) -> None:
        self.side = side
        super().__init__(app_state, f"step{side}")

    def draw(self, width: int, height: int) -> Drawing:
        if not self.has_run:
            return Drawing([], "…")
        snapshot = self.run_view.snapshot
        if snapshot.narration or self.app_state.inspecting:
            drawing = super().draw(width, height)
        else:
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
        snapshots = both(self.app_state)
        palette = self.palette
        names = [name for name in chart_names(snapshots[0]) if name in TITLES]
        names = ["rms_errors"] if any(each.algorithm.plans for each in snapshots) else names
        name = names[(self.app_state.first_chart + self._position) % len(names)]
        is_error = name == "rms_errors"
        series = []
        for side, each in enumerate(snapshots):
            line = error_series(each.rms_errors, side) if is_error else curve_series(each.curve, name, side)
            series.append(replace(line, label=run_title(snapshots, side)))
        chart = Chart(
            x_label="step" if is_error else "episode",
            series=tuple(series),
            from_zero=name != "returns",
            early_outliers=not is_error,
            x_log=snapshots[0].episodes > LONG_RUN,
        )
        lines = draw_chart(chart, width - 1, height, palette, smooth=not is_error)
        legend = [
            Segment(f"{'  ' * side}━ {run_title(snapshots, side)}", palette.series[side])
            for side in range(len(snapshots))
        ]
        return Drawing(lines, TITLES[name] if is_error else f"{TITLES[name]}, smoothed", footer=legend)
