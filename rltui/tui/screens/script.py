"""The screen of a watched script. It has no settings and no editor, as those are the script's business."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.geometry import Region

import rltui.tui.commands.script  # noqa: F401 (it adds this screen's keys to the table)
from rltui.render.terminal.lines import Lines
from rltui.tui.keymap import SCRIPT, bindings
from rltui.tui.pane import cycled
from rltui.tui.panes.charts import ChartPane
from rltui.tui.panes.script import (
    FindingsPane,
    OutputPane,
    ScriptStepPane,
    ScriptWorldPane,
    SourcePane,
    recording_of,
)
from rltui.tui.panes.status import StatusLine
from rltui.tui.screens.placed import PlacedScreen
from rltui.tui.state import AppState


def show_script(app_state: AppState) -> None:
    app_state.say("")
    app_state.app.push_screen(ScriptScreen(app_state))


class ScriptScreen(PlacedScreen):
    BINDINGS: ClassVar[list[BindingType]] = [*bindings(SCRIPT), Binding("tab", "next_pane", show=False)]
    AUTO_FOCUS = ""
    mode = "script"

    def __init__(self, app_state: AppState) -> None:
        self.world = ScriptWorldPane(app_state, "world")
        self._order = [
            self.world,
            FindingsPane(app_state, "findings"),
            SourcePane(app_state, "source"),
            ScriptStepPane(app_state, "step"),
            OutputPane(app_state, "output"),
            *(ChartPane(app_state, position) for position in range(2)),
        ]
        super().__init__(app_state, StatusLine(app_state, "status"), *self._order)

    def on_mount(self) -> None:
        self.set_focus(self.world)

    def on_descendant_focus(self) -> None:
        self.app_state.changed()

    def action_next_pane(self) -> None:
        """A pane that is hidden for lack of room takes the place of another."""
        order = self._order[:-1] if self._has_values else self._order[1:-1]
        pane = cycled(order, self.focused) if self.focused in order else order[0]
        pane.display = True
        self.set_focus(pane)

    def marks(self) -> Lines:
        return self.world.marks if self.world.display else []

    @property
    def _has_values(self) -> bool:
        return recording_of(self.app_state).trajectory.has_values

    def regions(self, body: Region) -> dict[str, Region]:
        self.app_state.has_state_pane = False
        focused = str(self.focused.id) if self.focused else "world"
        if self.app_state.maximised:
            return {focused if self._has_values or focused != "world" else "chart0": body}
        shape = self.app_state.snapshot.world.states.map_shape
        top, bottom = body.split_horizontal(-9 if body.height < 30 else -12)
        is_narrow = shape is not None and shape[1] <= 6
        left, right = top.split_vertical(body.width * 2 // 5 if is_narrow else body.width // 2)
        step, rest = bottom.split_vertical(min(56 if body.width >= 120 else 50, body.width - 16))
        layout = {"step": step}
        if top.height >= 20:
            layout["findings"], layout["source"] = right.split_horizontal(top.height // 2)
        else:
            layout["source" if focused == "source" else "findings"] = right
        below = ["chart0", "output", "chart1"] if self._has_values else ["output", "chart1"]
        layout["world" if self._has_values else "chart0"] = left
        below = below[: max(rest.width // 32, 1)]
        if focused == "output" and focused not in below:
            below[-1] = focused
        for index, name in enumerate(below):
            layout[name], rest = rest.split_vertical(rest.width // (len(below) - index))
        return layout
