"""Taking results out of the app."""

from rltui.tui.actions.files import GROUP
from rltui.tui.commands import command
from rltui.tui.desk import Desk


@command("E", GROUP)
def export(desk: Desk) -> None:
    """Export: the run, figures, CSV, JSON."""
