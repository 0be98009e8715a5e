"""The learning curves, and what the agent sees under partial observation."""

from rich.segment import Segment
from rich.style import Style
from textual.events import Click

from rltui.formatting import number, tick
from rltui.render.chart import Series, chart, sparkline
from rltui.render.lines import Lines, indented, key_hints, wrapped
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane, CommandClicked
from rltui.tui.pictures.scenes import bias_text
from rltui.tui.state import AppState

LONG_RUN = 2000  # Episodes. After that many the axis is logarithmic, so that the early learning still shows.


TITLES = {"returns": "Return per episode", "lengths": "Episode length", "rms_errors": "RMS error"}


def error_series(samples: list[tuple[int, float]], style: Style) -> Series:
    return Series([step for step, _ in samples], [error for _, error in samples], style)


def chart_names(snapshot: Snapshot) -> list[str]:
    if snapshot.algorithm.plans:
        return ["rms_errors", "td_errors"]
    names = ["returns", "td_errors", "rms_errors", "lengths"]
    returns, mdp = snapshot.curve.returns, snapshot.mdp
    # As in a maze with one reward: it is the length that improves.
    if len(returns) > 1 and (returns == returns[0]).all():
        names = ["lengths", "td_errors", "rms_errors", "returns"]
    if mdp is None or (snapshot.evaluator and not snapshot.reference):
        names.remove("rms_errors")
    elif len(mdp.successor) < 10_000 and not mdp.can_end:
        names.sort(key=lambda name: name != "rms_errors")
    return ["sight", *names] if snapshot.sight else names


class ChartPane(AppPane):
    can_focus = True

    def __init__(self, app_state: AppState, position: int) -> None:
        super().__init__(app_state, f"chart{position}")
        self.position = position

    def draw(self, width: int, height: int) -> Drawing:
        snapshot, names = self.app_state.snapshot, chart_names(self.app_state.snapshot)
        name = names[(self.app_state.first_chart + self.position) % len(names)]
        if name == "sight":
            lines = [[Segment(row.center(width), self.palette.styles["bold"])] for row in snapshot.sight]
            alike = [Segment("≈ same observation".center(width), self.palette.styles["dim"])]
            drawing = Drawing([[]] * ((height - len(lines) - 1) // 2) + [*lines, alike], "Observation")
        else:
            drawing = (
                self._rms_errors(width, height)
                if name == "rms_errors"
                else self._by_episode(name, width, height)
            )
        if self.position == 0:
            drawing.footer[:0] = key_hints([("g", "next chart")], self.palette)
        return drawing

    def on_click(self, event: Click) -> None:
        self.post_message(CommandClicked("g"))

    def _by_episode(self, name: str, width: int, height: int) -> Drawing:
        snapshot, palette = self.app_state.snapshot, self.palette
        plans, unit = snapshot.algorithm.plans, snapshot.algorithm.unit
        title = TITLES.get(name) or ("Change per sweep" if plans else "TD error")
        if name == "returns" and width <= 27:
            title = "Return"
        curves = ((snapshot.earlier_curve, "faint"), (snapshot.curve, "accent"))
        series = [
            Series(curve.episodes, getattr(curve, name), palette.styles[role])
            for curve, role in curves
            if curve
        ]
        best = snapshot.reference.best_return if snapshot.reference and name == "returns" else None
        # Beside other charts, only this one has the latest errors; alone on screen, any that has room.
        spark = name == "td_errors" or (height > 8 and self.app.size.width < 120)
        lines = chart(
            series,
            width - 1,
            height - spark,
            palette,
            x_label=unit,
            level=None if best is None else (best, "exact" if snapshot.algorithm.aim == "policy" else "best"),
            marks=[episode for _, episode in snapshot.changes],
            from_zero=name != "returns",
            log_x=snapshot.episodes > LONG_RUN,
        ) or self._waiting(f"The curve starts when the first {unit} ends.", width, height - spark)
        if spark and snapshot.steps:
            errors = snapshot.recent["td_error"][-max(width - 7, 1) :]
            lines.append([Segment("    δ ", palette.styles["dim"]), *sparkline(errors, palette)])
        latest = getattr(snapshot.curve, name)[-1:]
        return Drawing(lines, title, [Segment(tick(value), palette.styles["accent"]) for value in latest])

    def _rms_errors(self, width: int, height: int) -> Drawing:
        snapshot, palette = self.app_state.snapshot, self.palette
        samples = ((snapshot.earlier_rms_errors, "faint"), (snapshot.rms_errors, "good"))
        series = [error_series(some, palette.styles[role]) for some, role in samples]
        marks, long = [step for step, _ in snapshot.changes], snapshot.episodes > LONG_RUN
        lines = chart(
            series, width - 1, height, palette, x_label="step", marks=marks, from_zero=True, log_x=long
        )
        aside = [Segment(number(snapshot.score.rms_error), palette.styles["good"])] if snapshot.score else []
        begun = snapshot.steps or snapshot.earlier_rms_errors
        if not (lines and begun):
            lines = self._waiting("How far the learned values are from the exact ones.", width, height)
        score = None if snapshot.algorithm.plans else snapshot.score
        bias = "  " * (self.position == 0) + bias_text(score) if score else ""
        footer = [Segment(bias, palette.styles["dim"])] if bias else []
        return Drawing(lines, TITLES["rms_errors"], aside, footer)

    def _waiting(self, text: str, width: int, height: int) -> Lines:
        lines = indented(wrapped(text, width - 2, self.palette.styles["dim"]))
        return (lines + [[]] * height)[:height]
