"""The learning curves, and what the agent sees under partial observation."""

from collections.abc import Callable, Sequence

import numpy as np
from rich.segment import Segment
from textual.events import Click

from rltui.formatting import number, tick
from rltui.render.terminal.chart import draw_chart, series_style, sparkline
from rltui.render.terminal.lines import Line, Lines, fitting_marks, indented, key_hints, wrapped
from rltui.render.terminal.palette import Palette
from rltui.run.curves import Curve
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked
from rltui.tui.pictures.base import bias_text
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import AppState
from rltui.views.chart import Chart, Series
from rltui.views.network_charts import (
    HEALTHY_LENGTH,
    HEALTHY_RETURN,
    HEALTHY_RMS_ERROR,
    NETWORK_CHARTS,
    NetworkChart,
    network_chart_names,
)

LONG_RUN = 2000  # Episodes. After that many the axis is logarithmic, so that the early learning still shows.


TITLES = {"returns": "Return per episode", "lengths": "Episode length", "rms_errors": "RMS error"}
_HEALTHY = {"returns": HEALTHY_RETURN, "lengths": HEALTHY_LENGTH, "rms_errors": HEALTHY_RMS_ERROR}


def error_series(samples: list[tuple[int, float]], colour: str | int) -> Series:
    steps, errors = np.array(samples, float).reshape(-1, 2).T
    return Series("", steps, errors, colour=colour)


def curve_series(curve: Curve, name: str, colour: str | int) -> Series:
    return Series("", curve.episodes.astype(float), getattr(curve, name), colour=colour)


def chart_names(snapshot: Snapshot) -> list[str]:
    if snapshot.algorithm.plans:
        return ["rms_errors", "td_errors"]
    names = ["returns", "rms_errors", "td_errors", "lengths"]
    returns = snapshot.curve.returns
    mdp = snapshot.mdp
    # As in a maze with one reward: it is the length that improves.
    if len(returns) > 1 and (returns == returns[0]).all():
        names = ["lengths", "rms_errors", "td_errors", "returns"]
    has_no_answer = snapshot.reference and not (snapshot.exact and snapshot.exact.comparable)
    if mdp is None or snapshot.belief is not None or has_no_answer:
        names.remove("rms_errors")
    elif len(mdp.successor) < 10_000 and not mdp.can_end:
        names.sort(key=lambda name: name != "rms_errors")
    if snapshot.measures is not None:
        kept = [name for name in names[1:] if name == "rms_errors"]
        names = [names[0], *network_chart_names(snapshot.measures), *kept]
    return ["sight", *names] if snapshot.sight else names


def healthy_line(wordings: Sequence[str], width: int, palette: Palette) -> Line:
    """What a healthy run looks like, in the first of these wordings that fits."""
    texts = (f"healthy: {wording}" for wording in wordings)
    return [Segment(text, palette.styles["dim"]) for text in texts if len(text) <= width][:1]


def _healthy(name: str) -> tuple[str, ...]:
    return NETWORK_CHARTS[name].healthy if name in NETWORK_CHARTS else _HEALTHY.get(name, ())


class ChartPane(AppPane):
    can_focus = True

    def __init__(
        self, app_state: AppState, position: int, names: Callable[[Snapshot], list[str]] = chart_names
    ) -> None:
        """It shows the chart at `position` among `names`, counted from the user's choice."""
        super().__init__(app_state, f"chart{position}")
        self.position = position
        self._names = names

    def draw(self, width: int, height: int) -> Drawing:
        snapshot = self.app_state.snapshot
        names = self._names(snapshot)
        name = names[(self.app_state.first_chart + self.position) % len(names)]
        healthy = [] if snapshot.measures is None else healthy_line(_healthy(name), width - 1, self.palette)
        drawing = self._chart(name, width, height - bool(healthy))
        if healthy:
            drawing.lines += indented([healthy])
        if self.position == 0:
            drawing.footer[:0] = key_hints([("C", "next chart")], self.palette)
        return drawing

    def _chart(self, name: str, width: int, height: int) -> Drawing:
        if name == "sight":
            return self._sight(width, height)
        if name == "rms_errors":
            return self._rms_errors(width, height)
        if name in NETWORK_CHARTS:
            return self._network(NETWORK_CHARTS[name], width, height)
        return self._by_episode(name, width, height)

    def _sight(self, width: int, height: int) -> Drawing:
        styles = self.palette.styles
        lines = [[Segment(row.center(width), styles["bold"])] for row in self.app_state.snapshot.sight]
        alike = [Segment("≈ same observation".center(width), styles["dim"])]
        return Drawing([[]] * ((height - len(lines) - 1) // 2) + [*lines, alike], "Observation")

    def _network(self, network_chart: NetworkChart, width: int, height: int) -> Drawing:
        snapshot = self.app_state.snapshot
        chart = network_chart.of(snapshot.measures or {}, tuple(step for step, _ in snapshot.changes))
        latest = [figure for series in reversed(chart.series) if (figure := self._latest(series))]
        # With several lines, their figures are also the legend.
        legend = indented([fitting_marks(latest, width - 1)]) if len(latest) > 1 else []
        aside = latest[0] if len(latest) == 1 else []
        rows = height - len(legend)
        lines = draw_chart(chart, width - 1, rows, self.palette)
        lines = lines or self._waiting("The curve starts after the first updates.", width, rows)
        return Drawing(legend + lines, chart.title, aside)

    def _latest(self, series: Series) -> Line:
        """A line's last value, in its colour."""
        style = series_style(series, 0, self.palette)
        values = series.y[np.isfinite(series.y)]
        return [Segment(f"{series.label} {tick(value)}".strip(), style) for value in values[-1:]]

    def on_click(self, event: Click) -> None:
        self.post_message(CommandClicked("g"))

    def _by_episode(self, name: str, width: int, height: int) -> Drawing:
        snapshot = self.app_state.snapshot
        palette = self.palette
        plans = snapshot.algorithm.plans
        unit = snapshot.algorithm.unit
        title = TITLES.get(name) or ("Change per sweep" if plans else "TD error")
        if name == "returns" and width <= 27:
            title = "Return"
        curves = ((snapshot.earlier_curve, "faint"), (snapshot.curve, "accent"))
        best = snapshot.exact.best_return if snapshot.exact and name == "returns" else None
        chart = Chart(
            x_label=unit,
            series=tuple(curve_series(curve, name, role) for curve, role in curves if curve),
            level=None if best is None else (best, "exact" if snapshot.algorithm.is_prediction else "best"),
            events=tuple(episode for _, episode in snapshot.changes),
            from_zero=name != "returns",
            early_outliers=not plans,
            x_log=snapshot.episodes > LONG_RUN,
        )
        # Beside other charts, only this one has the latest errors; alone on screen, any that has room.
        is_alone = height > 8 and self.app.size.width < 120 and snapshot.measures is None
        spark = name == "td_errors" or is_alone
        rows = height - 1 if spark else height
        lines = draw_chart(chart, width - 1, rows, palette)
        lines = lines or self._waiting(f"The curve starts when the first {unit} ends.", width, rows)
        if spark and snapshot.steps:
            errors = snapshot.recent["td_error"][-max(width - 7, 1) :]
            lines.append([Segment("    δ ", palette.styles["dim"]), *sparkline(errors, palette)])
        latest = getattr(snapshot.curve, name)[-1:]
        return Drawing(lines, title, [Segment(tick(value), palette.styles["accent"]) for value in latest])

    def _rms_errors(self, width: int, height: int) -> Drawing:
        snapshot = self.app_state.snapshot
        palette = self.palette
        chart = Chart(
            x_label="step",
            series=(
                error_series(snapshot.earlier_rms_errors, "faint"),
                error_series(snapshot.rms_errors, "good"),
            ),
            events=tuple(step for step, _ in snapshot.changes),
            from_zero=True,
            x_log=snapshot.episodes > LONG_RUN,
        )
        lines = draw_chart(chart, width - 1, height, palette)
        aside = [Segment(number(snapshot.score.rms_error), palette.styles["good"])] if snapshot.score else []
        begun = snapshot.steps or snapshot.earlier_rms_errors
        if not (lines and begun):
            lines = self._waiting("How far the learned values are from the exact ones.", width, height)
        score = None if snapshot.algorithm.plans else snapshot.score
        gap = "  " if self.position == 0 else ""
        bias = gap + bias_text(score) if score else ""
        footer = [Segment(bias, palette.styles["dim"])] if bias else []
        return Drawing(lines, TITLES["rms_errors"], aside, footer)

    def _waiting(self, text: str, width: int, height: int) -> Lines:
        lines = indented(wrapped(text, width - 2, self.palette.styles["dim"]))
        return (lines + [[]] * height)[:height]
