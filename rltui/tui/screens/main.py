"""The main screen: one run, its world and its settings."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.events import Key
from textual.widgets import OptionList

from rltui.render.lines import wrapped
from rltui.session.session import Session
from rltui.tui.commands import algorithms, editing
from rltui.tui.dialogs import ChoiceList
from rltui.tui.keymap import ANY_MODE, bindings, command_for
from rltui.tui.pane import Drawing, DrawnPane
from rltui.tui.panes.base import StateSelected
from rltui.tui.panes.charts import ChartPane
from rltui.tui.panes.form import Form
from rltui.tui.panes.inspector import CellPane, StepPane
from rltui.tui.panes.side import AlgorithmPane, TileKeys
from rltui.tui.panes.status import KeyLine, LessonStrip, NoticeLine, StatusLine
from rltui.tui.panes.tables import TablePane
from rltui.tui.panes.world import WorldPane
from rltui.tui.pictures.grid import CellPointed
from rltui.tui.screens.base import CommandScreen
from rltui.tui.screens.layout import SMALLEST, Layout, layout_for
from rltui.tui.state import AppState


class MainScreen(CommandScreen):
    AUTO_FOCUS = "#grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings(ANY_MODE),
        Binding("tab", "app.focus_next", show=False),
        Binding("shift+tab", "app.focus_previous", show=False),
    ]

    def __init__(self, app_state: AppState) -> None:
        super().__init__(app_state)
        self.grid, self.form, self.step = WorldPane(app_state), Form(app_state), StepPane(app_state, "step")
        self.algorithm, self.algorithms = AlgorithmPane(app_state, "algorithm"), ChoiceList("algorithms")
        self.tiles, self.tile_keys = ChoiceList("tiles"), TileKeys(app_state, "tile-keys")
        self.algorithms.border_title, self.tiles.border_title = "Algorithm", "Tiles"
        self.charts = [ChartPane(app_state, position) for position in range(3)]
        self.key_line = KeyLine(app_state, "keys")
        self.too_small = DrawnPane(self._too_small, "too-small", framed=False)
        self._tables = Vertical(TablePane(app_state), CellPane(app_state, "state"), id="tables")
        self._work = Horizontal(self.grid, self._tables, id="work")
        self._side = Vertical(
            self.algorithm, self.algorithms, self.form, self.tiles, self.tile_keys, id="side"
        )
        self._bottom = Horizontal(self.step, *self.charts, id="bottom")
        self._fitted: Layout | None = None
        self._stroke_made = False  # The drag under way has made an edit, which the rest of it joins.

    def compose(self) -> ComposeResult:
        self._lay_out()
        yield StatusLine(self.app_state, "status")
        yield LessonStrip(self.app_state, "lesson")
        yield Horizontal(self._work, self._side, id="top")
        yield from (self._bottom, NoticeLine(self.app_state, "notice"), self.key_line, self.too_small)

    def fit_panes(self) -> None:
        self._lay_out()
        algorithm = self.app_state.snapshot.algorithm
        if self.algorithms.display and self.focused is not self.algorithms:
            self.algorithms.show(algorithms.algorithm_choices(algorithm), algorithm.name)
        if self.tiles.display:
            self.tiles.show(editing.brush_choices(self.app_state), self.app_state.brush)

    def on_descendant_focus(self) -> None:
        self.key_line.redraw()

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

    def on_state_selected(self, message: StateSelected) -> None:
        self.app_state.cursor = self.app_state.snapshot.world.coordinates(message.state)
        self.app_state.perform(lambda app_state: app_state.select(message.state))

    def on_cell_pointed(self, message: CellPointed) -> None:
        self.app_state.perform(lambda app_state: app_state.point_at(message.cell))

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
            self.app_state.say(message.setting.help_with_choices)

    def on_form_left(self) -> None:
        self.set_focus(self.grid)

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        if event.option_list is self.tiles and self.focused is self.tiles and self.tiles.current:
            self.app_state.brush = self.tiles.current.value

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option_list is self.algorithms and (choice := self.algorithms.current):
            self.app_state.perform(lambda app_state: algorithms.use_algorithm(app_state, choice.value))
        self.set_focus(self.grid)

    def _lay_out(self) -> None:
        plan = layout_for(self.app_state, self.app.size.width, self.app.size.height, len(self.form.rows))
        if plan == self._fitted:
            return
        self._fitted, self.app_state.has_tables = plan, bool(plan.tables)
        self.too_small.display = plan.too_small
        self._work.set_class(plan.tables == "below", "stacked")
        self._tables.display = bool(plan.tables)
        self._side.display, self._side.styles.width = bool(plan.side), plan.side
        self.form.display = bool(plan.side) and not plan.editing
        self.algorithm.display = self.form.display and not plan.algorithms
        self.algorithms.display = self.form.display and bool(plan.algorithms)
        self.algorithms.styles.height = plan.algorithms
        self.tiles.display = self.tile_keys.display = plan.editing
        self._bottom.styles.height = plan.bottom
        self.step.styles.width = plan.step if plan.charts else "1fr"
        for chart in self.charts:
            chart.display = chart.position < plan.charts
        if self.focused and not all(node.display for node in self.focused.ancestors_with_self):
            self.set_focus(self.grid)

    def _too_small(self, width: int, height: int) -> Drawing:
        needed = "{}x{}".format(*SMALLEST)
        return Drawing(
            wrapped(f"The window is too small: rltui needs {needed}. Enlarge it, or press q.", width)
        )
