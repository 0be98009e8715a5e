"""Choosing what is shown."""

from rltui.errors import RltuiError
from rltui.runs.session import Session
from rltui.tui.commands import command
from rltui.tui.desk import Desk
from rltui.tui.dialogs import Page
from rltui.tui.panes.story import state_story, step_story
from rltui.tui.scenes import inventory_shown, view_titles
from rltui.views.lines import Lines
from rltui.views.palette import Palette

GROUP = "Look"


def _turn_view(desk: Desk, turn: int) -> None:
    views = list(view_titles(desk.snapshot))
    if len(views) == 1:
        desk.say("A world without a grid has one view, with the exact values beside the learned ones.")
    desk.view = views[((views.index(desk.view) if desk.view in views else 0) + turn) % len(views)]


@command("v", GROUP)
def next_view(desk: Desk) -> None:
    """Next view of the grid."""
    _turn_view(desk, 1)


@command("V", GROUP)
def previous_view(desk: Desk) -> None:
    """Previous view."""
    _turn_view(desk, -1)


@command("g", GROUP)
def next_chart(desk: Desk) -> None:
    """Next chart."""
    desk.first_chart += 1


@command("*", GROUP)
def switch_truth(desk: Desk) -> None:
    """Score against Q* or ε-greedy."""
    desk.send(Session.switch_truth)


@command("x", GROUP)
def expand(desk: Desk) -> None:
    """This step and cell in full."""

    def content(width: int, palette: Palette) -> Lines:
        cell = [] if desk.selected is None else state_story(desk, desk.selected, width, palette)[1]
        inspecting, desk.inspecting = desk.inspecting, False
        step = step_story(desk, width, 10**6, palette)[1]
        desk.inspecting = inspecting
        return cell + [[]] * bool(cell) + step if inspecting else [*step, [], *cell]

    desk.send(Session.set_running, False)
    desk.app.push_screen(Page("In full", content, width=100))


@command("z", GROUP)
def zoom_in(desk: Desk) -> None:
    """Zoom in."""
    desk.screen.grid.step_zoom(inward=True)


@command("Z", GROUP)
def zoom_out(desk: Desk) -> None:
    """Zoom out."""
    desk.screen.grid.step_zoom(inward=False)


@command("I", GROUP)
def next_inventory(desk: Desk) -> None:
    """Values with other items."""
    world = desk.grid
    if not world.items:
        raise RltuiError("this world has no items")
    desk.inventory = (inventory_shown(desk, world) + 1) % (1 << len(world.items))
    if desk.cursor:
        desk.screen.grid.point_at(desk.cursor)
    desk.say("Esc goes back to what the agent carries.")


@command("escape", GROUP)
def deselect(desk: Desk) -> None:
    """Deselect; leave a mode."""
    desk.mode, desk.cursor, desk.inventory, desk.stage = "watch", None, None, None
    desk.select(None)
    desk.screen.set_focus(desk.screen.grid)
