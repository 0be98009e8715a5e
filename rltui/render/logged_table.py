"""The table learned from a file of transitions that comes with no world."""

from rich.table import Table
from rich.text import Text

from rltui.algorithms.parts.estimate import Estimate
from rltui.formatting import number
from rltui.render.lines import printable
from rltui.render.sheet import MOST_STATES
from rltui.run.logged_world import LoggedWorld


def logged_table(world: LoggedWorld, estimate: Estimate) -> Table:
    """A row for each state: its Q with the greedy actions in bold, or else its V."""
    by_action, rest = estimate.q is not None, world.size - MOST_STATES
    values = estimate.values[:, None] if estimate.q is None else estimate.q
    table = Table(box=None, header_style="dim", caption=f"and {rest:,} more states" if rest > 0 else None)
    table.add_column("state")
    for name in world.actions if by_action else ("V",):
        table.add_column(Text(printable(name)), justify="right")
    for state, name in enumerate(world.states[:MOST_STATES]):
        greedy = estimate.policy[state] * by_action
        cells = [Text(number(value), "bold" if greedy[at] else "") for at, value in enumerate(values[state])]
        table.add_row(Text(printable(name)), *([Text("terminal", "dim")] if world.terminal[state] else cells))
    return table
