"""The main screen: one run, its world and its settings."""

from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.events import Key
from textual.geometry import Region
from textual.widgets import OptionList

from rltui.render.terminal.lines import Lines
from rltui.tui.commands import algorithms, editing
from rltui.tui.dialogs import ChoiceList
from rltui.tui.keymap import ANY_MODE, bindings, command_for
from rltui.tui.pane import cycled, palette_of
from rltui.tui.panes.charts import ChartPane, chart_names
from rltui.tui.panes.form import Form
from rltui.tui.panes.inspector import CellPane, StepPane
from rltui.tui.panes.lesson import LessonStrip, lesson_lines
from rltui.tui.panes.side import AlgorithmPane, TileKeys
from rltui.tui.panes.status import StatusLine
from rltui.tui.panes.world import WorldPane
from rltui.tui.screens.layout import Layout, Needs, arrange, arrange_maximised
from rltui.tui.screens.placed import PlacedScreen
from rltui.tui.session.session import Session
from rltui.tui.state import AppState
from rltui.views.frame import View
from rltui.views.layouts import GraphLayout


class MainScreen(PlacedScreen):
    AUTO_FOCUS = "#grid"
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings(ANY_MODE),
        Binding("tab", "next_pane(1)", show=False),
        Binding("shift+tab", "next_pane(-1)", show=False),
    ]

    def __init__(self, app_state: AppState) -> None:
        self.grid = WorldPane(app_state)
        self.form = Form(app_state)
        self.step = StepPane(app_state, "step")
        self.algorithms = ChoiceList("algorithms")
        self.tiles = ChoiceList("tiles")
        self.algorithms.border_title = "Algorithm"
        self.tiles.border_title = "Tiles"
        super().__init__(
            app_state,
            StatusLine(app_state, "status"),
            LessonStrip(app_state, "lesson"),
            self.grid,
            CellPane(app_state, "state"),
            AlgorithmPane(app_state, "algorithm"),
            self.algorithms,
            self.tiles,
            TileKeys(app_state, "tile-keys"),
            self.form,
            self.step,
            *(ChartPane(app_state, position) for position in range(3)),
        )
        self._arranged: Layout = {}  # As it is when no pane has the whole screen.
        self._stroke_made = False  # The drag under way has made an edit, which the rest of it joins.

    def margins(self, width: int, height: int) -> tuple[int, int]:
        lesson = min(len(lesson_lines(self.app_state, width, palette_of(self.app))), height - 14)
        return lesson, int(height - lesson >= 24)

    def regions(self, body: Region) -> Layout:
        app_state = self.app_state
        self._arranged = arrange(body, self._needs())
        app_state.has_state_pane = "state" in self._arranged and not app_state.maximised
        focused = self._focused_pane()
        if app_state.maximised:
            return arrange_maximised(body, focused if focused in self._arranged else "grid")
        return self._arranged

    def marks(self) -> Lines:
        return self.grid.marks if self.grid.display else []

    def fit_panes(self) -> None:
        focused = self._focused_pane()
        super().fit_panes()
        if focused not in self._arranged:
            self.set_focus(self.grid)
        algorithm = self.app_state.snapshot.algorithm
        if self.algorithms.display and self.focused is not self.algorithms:
            self.algorithms.show(algorithms.algorithm_choices(algorithm), algorithm.name)
        if self.tiles.display:
            self.tiles.show(editing.brush_choices(self.app_state), self.app_state.brush)

    def on_descendant_focus(self) -> None:
        self.app_state.changed()

    def action_next_pane(self, turn: int) -> None:
        order = [name for name, pane in self._panes.items() if pane.can_focus and name in self._arranged]
        self.app_state.focus(cycled(order, self._focused_pane(), turn))

    def on_key(self, event: Key) -> None:
        """In the editor a tile's symbol paints it, unless it is the key of a command that editing needs."""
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
        app_state = self.app_state
        before = self.app_state.document.world
        merge = self._stroke_made and not message.first
        brush = "." if message.erases else app_state.brush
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

    def _focused_pane(self) -> str:
        within = self.focused.ancestors_with_self if self.focused else []
        return next((str(node.id) for node in within if node.id in self._panes), "grid")

    def _needs(self) -> Needs:
        app_state = self.app_state
        world = self.app_state.snapshot.world
        is_editing = app_state.mode == "edit"
        in_form = self._focused_pane() == "form"
        return Needs(
            shape=world.states.map_shape,
            charts=len(chart_names(app_state.snapshot)),
            form_rows=len(self.form.lines(in_form)),
            tiles=len(editing.brushes(app_state)) if is_editing else 0,
            in_form=in_form,
            has_begun=app_state.snapshot.extent[1] > 0,
            has_selection=app_state.selected is not None and not is_editing,
            by_action=app_state.view is View.Q and not is_editing,
            wide=isinstance(app_state.snapshot.frame.layout, GraphLayout),
        )
