"""The panes of a network's latest update: its batch, its layers, and what it did to the values."""

from rich.segment import Segment

from rltui.explain.network import NetworkUpdate
from rltui.formatting import counted
from rltui.render.terminal.lines import Lines, indented, wrapped
from rltui.render.terminal.state_map import paint
from rltui.render.terminal.table import draw_table
from rltui.tui.pane import Drawing
from rltui.tui.panes.base import AppPane
from rltui.tui.panes.charts import healthy_line
from rltui.tui.panes.inspector import ScrollingPane
from rltui.tui.pictures.base import with_scale
from rltui.tui.state import AppState
from rltui.views.network_update import HEALTHY_LAYERS, batch_summary, batch_table, change_map, layer_table


def _message(pane: AppPane, title: str, text: str, width: int) -> Drawing:
    return Drawing(indented(wrapped(text, width - 2, pane.palette.styles["dim"])), title)


class BatchPane(ScrollingPane):
    def draw(self, width: int, height: int) -> Drawing:
        snapshot = self.run_view.snapshot
        update = snapshot.network_update
        palette = self.palette
        if isinstance(update, str):
            reason = update or "There is no update to show yet."
            return _message(self, "Batch", f"{reason} Press n to run to the next update.", width)
        rows = update.rows
        title = "Update" if update.number is None else f"Update {update.number:,}"
        if not rows:
            return _message(self, title, "Its batch is not known.", width)
        shown = self._scroll.window(len(rows), max(height - 1, 1))
        lines = indented(draw_table(batch_table(rows, shown, width - 2), palette))
        footer = [Segment(f"{fact}  ", palette.styles["dim"]) for fact in batch_summary(rows)]
        footer += self._scroll.hint(len(rows), len(shown), palette)
        if footer:
            footer[-1] = footer[-1]._replace(text=footer[-1].text.rstrip())
        return Drawing(lines, f"{title}: batch of {len(rows):,}", [self._age(update)], footer)

    def _age(self, update: NetworkUpdate) -> Segment:
        age = self.run_view.snapshot.steps - update.step
        styles = self.palette.styles
        return (
            Segment(f"{counted(age, 'step')} ago", styles["dim"])
            if age
            else Segment("this step", styles["good"])
        )


class LayersPane(ScrollingPane):
    def draw(self, width: int, height: int) -> Drawing:
        update = self.run_view.snapshot.network_update
        if isinstance(update, str):
            return _message(self, "Layers", "Each layer's activity, gradient and dead units.", width)
        if not update.layers:
            return _message(self, "Layers", "The layers of this network cannot be seen.", width)
        heading, *rows = indented(draw_table(layer_table(update.layers, width - 2), self.palette))
        lines = [heading, *self._scroll.shown(rows, height - 1)]
        more = self._scroll.hint(len(rows), height - 1, self.palette)
        return Drawing(lines, "Layers", more, healthy_line(HEALTHY_LAYERS, width - 2, self.palette))


class ChangePane(AppPane):
    can_focus = True

    def __init__(self, app_state: AppState, id: str) -> None:
        super().__init__(app_state, id)
        self.marks: Lines = []

    def draw(self, width: int, height: int) -> Drawing:
        title = "Change in value"
        run = self.run_view
        update = run.snapshot.network_update
        self.marks = []
        if isinstance(update, str):
            return _message(self, title, "How far an update moves the value of each state.", width)
        state_map = change_map(update, run.frame.layout)
        if state_map is None:
            return _message(self, title, "The values before this update are not known.", width)
        painting = paint(state_map, width, height, self.palette)
        spare_columns = width - max(map(Segment.get_line_length, painting.lines), default=0)
        margin = Segment(" " * (spare_columns // 2))
        lines: Lines = [[]] * ((height - len(painting.lines)) // 2)
        lines += [[margin, *line] for line in painting.lines]
        drawing = with_scale(Drawing(lines, title), painting.scale, width)
        self.marks = [*drawing.marks, painting.aside]
        return drawing
