"""The way to the compare screen, whose code loads only when it is wanted."""

from rltui.tui.commands import NOT_EDITING, command
from rltui.tui.desk import Desk


@command("c", "Learn", NOT_EDITING)
def compare(desk: Desk) -> None:
    """Compare over many seeds; sweep."""
    from rltui.experiments.outline import usual_outline
    from rltui.tui.compare.screen import CompareScreen

    screen, snapshot = CompareScreen.of(desk), desk.snapshot
    showing = snapshot.world, snapshot.algorithm, snapshot.settings
    if screen.made_for != showing:
        screen.start(usual_outline(*showing), snapshot.world)
        screen.made_for = showing
    screen.enter()
