"""Which panes there is room for, and how large they are."""

from typing import Literal, NamedTuple

from rltui.tui.desk import Desk
from rltui.tui.panes.charts import chart_names
from rltui.worlds.grid import GridWorld

SMALLEST = 56, 18
_TABLES_WIDTH, _TABLES_HEIGHT = 48, 10
_Q_CELL_WIDTH = 13


class Plan(NamedTuple):
    too_small: bool
    editing: bool
    tables: Literal["", "beside", "below"]
    side: int  # Widths, with 0 for a pane that is hidden.
    step: int
    charts: int
    algorithms: int  # Heights.
    bottom: int


def plan_for(desk: Desk, width: int, height: int) -> Plan:
    world, editing = desk.snapshot.world, desk.mode == "edit"
    side, bottom = 28 if width >= 100 else 26, 8 if height < 28 else 10 if height < 42 else 12
    top = height - bottom - 2 - (height >= 30) - len(desk.screen.lesson.lines(width))
    tables: Literal["", "beside", "below"] = ""
    if isinstance(world, GridWorld):
        rows, columns = world.shape
        if width >= 140 and height >= 34:
            narrow = (width - side - _TABLES_WIDTH - 4) // columns < 11
            tables = "below" if narrow and 2 * rows + 3 <= top - _TABLES_HEIGHT else "beside"
        beside = _TABLES_WIDTH * (tables == "beside")
        # Four numbers to a cell need all the width there is.
        if desk.view == "q" and not editing and columns * _Q_CELL_WIDTH > width - side - beside - 4:
            tables = "" if beside else tables
            side *= columns * _Q_CELL_WIDTH <= width - side - 4
    spare = top - min(len(desk.screen.form.rows) + 2, 18)
    return Plan(
        too_small=width < SMALLEST[0] or height < SMALLEST[1],
        editing=editing,
        tables=tables,
        side=side,
        step=56 if width >= 120 else 50,
        charts=min(max((width - 52) // 34, int(width >= 76)), 3, len(chart_names(desk.snapshot))),
        algorithms=spare if spare >= 10 else 3,
        bottom=bottom,
    )
