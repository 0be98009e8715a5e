"""Which panes there is room for, and how large they are."""

from typing import Literal, NamedTuple

from rltui.tui.pane import palette_of
from rltui.tui.panes.charts import chart_names
from rltui.tui.panes.status import lesson_lines
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld

SMALLEST = 56, 18
_TABLES_WIDTH, _TABLES_HEIGHT = 48, 10
_Q_CELL_WIDTH = 13


class Layout(NamedTuple):
    too_small: bool
    editing: bool
    tables: Literal["", "beside", "below"]
    side: int  # Widths, with 0 for a pane that is hidden.
    step: int
    charts: int
    algorithms: int  # Heights; 0 for one line in place of the list.
    bottom: int


def layout_for(app_state: AppState, width: int, height: int, form_rows: int) -> Layout:
    world, editing = app_state.snapshot.world, app_state.mode == "edit"
    side, bottom = 28 if width >= 100 else 26, 8 if height < 28 else 10 if height < 42 else 12
    top = (
        height - bottom - 2 - (height >= 30) - len(lesson_lines(app_state, width, palette_of(app_state.app)))
    )
    tables: Literal["", "beside", "below"] = ""
    if isinstance(world, GridWorld):
        rows, columns = world.shape
        if width >= 140 and height >= 34:
            narrow = (width - side - _TABLES_WIDTH - 4) // columns < 11
            tables = "below" if narrow and 2 * rows + 3 <= top - _TABLES_HEIGHT else "beside"
        beside = _TABLES_WIDTH * (tables == "beside")
        # Four numbers to a cell need all the width there is.
        if app_state.view == "q" and not editing and columns * _Q_CELL_WIDTH > width - side - beside - 4:
            tables = "" if beside else tables
            side *= columns * _Q_CELL_WIDTH <= width - side - 4
    spare = top - min(form_rows + 2, 18)
    return Layout(
        too_small=width < SMALLEST[0] or height < SMALLEST[1],
        editing=editing,
        tables=tables,
        side=side,
        step=56 if width >= 120 else 50,
        charts=min(max((width - 52) // 34, int(width >= 76)), 3, len(chart_names(app_state.snapshot))),
        algorithms=spare if spare >= 10 else 0,
        bottom=bottom,
    )
