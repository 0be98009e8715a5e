"""The main screen: one run, its world and its settings."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.events import Key
from textual.geometry import Region
from textual.widget import Widget
from textual.widgets import OptionList

from rltui.render.lines import wrapped
from rltui.session.session import Session
from rltui.tui.commands import algorithms, editing
from rltui.tui.dialogs import ChoiceList
from rltui.tui.keymap import ANY_MODE, bindings, command_for
from rltui.tui.pane import Drawing, DrawnPane, palette_of
from rltui.tui.panes.charts import ChartPane, chart_names
from rltui.tui.panes.form import Form
from rltui.tui.panes.inspector import CellPane, StepPane
from rltui.tui.panes.side import AlgorithmPane, TileKeys
from rltui.tui.panes.status import KeyLine, LessonStrip, NoticeLine, StatusLine, lesson_lines, message_lines
from rltui.tui.panes.tables import TablePane
from rltui.tui.panes.timeline import TimelinePane
from rltui.tui.panes.world import WorldPane
from rltui.tui.screens.base import CommandScreen
from rltui.tui.screens.layout import SMALLEST, Layout, Needs, arrange
from rltui.tui.screens.placed import place
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld


class MainScreen(CommandScreen):
    AUTO_FOCUS = "#grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings(ANY_MODE),
        Binding("tab", "next_pane(1)", show=False),
        Binding("shift+tab", "next_pane(-1)", show=False),
    ]

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.grid, self.form, self.step = WorldPane(app_state), Form(app_state), StepPane(app_state, "step")
        self.algorithms, self.tiles = ChoiceList("algorithms"), ChoiceList("tiles")
        self.algorithms.border_title, self.tiles.border_title = "Algorithm", "Tiles"
        self.too_small = DrawnPane(self._too_small, "too-small", framed=False)
        panes = (
            StatusLine(app_state, "status"),
            LessonStrip(app_state, "lesson"),
            self.grid,
            TablePane(app_state),
            CellPane(app_state, "state"),
            AlgorithmPane(app_state, "algorithm"),
            self.algorithms,
            self.tiles,
            TileKeys(app_state, "tile-keys"),
            self.form,
            self.step,
            *(ChartPane(app_state, position) for position in range(3)),
            TimelinePane(app_state),
            NoticeLine(app_state, "notice", lambda: self.grid.marks if self.grid.display else []),
            KeyLine(app_state, "keys"),
            self.too_small,
        )
        self._panes: dict[str, Widget] = {str(pane.id): pane for pane in panes}
        self._arranged: Layout = {}  # As it is when no pane has the whole screen.
        self.placed: Layout = {}
        self._stroke_made = False  # The drag under way has made an edit, which the rest of it joins.

    def compose(self) -> ComposeResult:
        self._lay_out()
        yield from self._panes.values()

    def fit_panes(self) -> None:
        self._lay_out()
        algorithm = self.app_state.snapshot.algorithm
        if self.algorithms.display and self.focused is not self.algorithms:
            self.algorithms.show(algorithms.algorithm_choices(algorithm), algorithm.name)
        if self.tiles.display:
            self.tiles.show(editing.brush_choices(self.app_state), self.app_state.brush)

    def on_descendant_focus(self) -> None:
        self.app_state.changed()

    def action_next_pane(self, turn: int) -> None:
        order = [name for name, pane in self._panes.items() if pane.can_focus and name in self._arranged]
        at = order.index(name) if (name := self._focused_pane()) in order else 0
        self.app_state.focus(order[(at + turn) % len(order)])

    def on_key(self, event: Key) -> None:
        """In the editor a tile's symbol comes before a command's key, unless it could not do without that."""
        found = command_for(event.character or "", self.mode)
        essential = found and found.group in ("Edit", "File", "General")
        if (
            self.mode == "edit"
            and not essential
            and (brush := editing.brush_for(self.app_state, event.character))
        ):
            event.stop()
            self.app_state.brush = brush
            self.app_state.perform(editing.paint_here)

    def on_world_pane_dragged(self, message: WorldPane.Dragged) -> None:
        app_state, before = self.app_state, self.app_state.document.world
        merge, brush = self._stroke_made and not message.first, "." if message.erases else app_state.brush
        if self.mode == "edit":
            app_state.perform(lambda _: editing.paint(app_state, message.cells, brush, merge))
        self._stroke_made = merge or app_state.document.world is not before

    def on_world_pane_driven(self, message: WorldPane.Driven) -> None:
        self.app_state.inspecting = False
        self.app_state.send(Session.drive, message.action)

    def on_form_changed(self, message: Form.Changed) -> None:
        self.app_state.perform(
            lambda app_state: algorithms.change_setting(app_state, message.setting, message.value)
        )

    def on_form_highlighted(self, message: Form.Highlighted) -> None:
        if not self.app_state.notice:
            self.app_state.say(f"{message.setting.label}: {message.setting.help_with_choices}")

    def on_form_left(self) -> None:
        self.set_focus(self.grid)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if event.option_list is self.tiles and self.focused is self.tiles and self.tiles.current:
            self.app_state.brush = self.tiles.current.value

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self.algorithms and (choice := self.algorithms.current):
            self.app_state.perform(lambda app_state: algorithms.use_algorithm(app_state, choice.value))
        self.set_focus(self.grid)

    def _focused_pane(self) -> str:
        within = self.focused.ancestors_with_self if self.focused else []
        return next((str(node.id) for node in within if node.id in self._panes), "grid")

    def _needs(self) -> Needs:
        app_state, world = self.app_state, self.app_state.snapshot.world
        is_editing = app_state.mode == "edit"
        return Needs(
            shape=world.shape if isinstance(world, GridWorld) else None,
            charts=len(chart_names(app_state.snapshot)),
            form_rows=len(self.form.lines),
            tiles=len(editing.brushes(app_state)) if is_editing else 0,
            in_form=self._focused_pane() == "form",
            by_action=app_state.view == "q" and not is_editing,
        )

    def _lay_out(self) -> None:
        app_state, (width, height) = self.app_state, self.app.size
        too_small = width < SMALLEST[0] or height < SMALLEST[1]
        width, height = max(width, SMALLEST[0]), max(height, SMALLEST[1])
        lesson = min(len(lesson_lines(app_state, width, palette_of(self.app))), height - 14)
        timeline = int(height - lesson >= 24)
        body = Region(0, 1 + lesson, width, height - lesson - timeline - 3)
        self._arranged = arrange(body, self._needs())
        app_state.has_tables = "state" in self._arranged and not app_state.maximised
        focused = self._focused_pane()
        focused = focused if focused in self._arranged else "grid"
        # A long message covers the timeline, and then the foot of the panes.
        message = max(len(message_lines(app_state, width, palette_of(self.app))), 1)
        layout = ({focused: body} if app_state.maximised else self._arranged) | {
            "status": Region(0, 0, width, 1),
            "lesson": Region(0, 1, width, lesson),
            "notice": Region(0, min(body.bottom, height - 1 - message), width, message),
            "timeline": Region(0, height - 2, width, timeline),
            "keys": Region(0, height - 1, width, 1),
            "too-small": Region(0, 0, *self.app.size) if too_small else Region(),
        }
        if layout != self.placed:
            self.placed = layout
            place(self._panes, layout)
        if focused != self._focused_pane():
            self.set_focus(self.grid)

    def _too_small(self, width: int, height: int) -> Drawing:
        needed = "{}x{}".format(*SMALLEST)
        return Drawing(
            wrapped(f"The window is too small: rltui needs {needed}. Enlarge it, or press q.", width)
        )
