"""Choosing what is shown."""

from functools import partial

from rltui.render.terminal.explanation import explanation_lines
from rltui.render.terminal.lines import Lines, indented, wrapped
from rltui.render.terminal.palette import Palette
from rltui.tui.dialogs import TextDialog
from rltui.tui.keymap import ANY_MODE, BESIDE, WITH_A_RUN, command
from rltui.tui.pane import cycled
from rltui.tui.panes.inspector import state_lines
from rltui.tui.panes.status import warnings
from rltui.tui.pictures.catalogue import views_of
from rltui.tui.pictures.state_map import state_in_next_slice
from rltui.tui.session.session import Session
from rltui.tui.state import AppState, ZoomRequested
from rltui.worlds.grid.spaces import GridStates

GROUP = "Look"


def _turn_view(app_state: AppState, turn: int) -> None:
    views = list(views_of(app_state.snapshot))
    if len(views) == 1:
        app_state.say("This world has only one view.")
    app_state.view = cycled(views, app_state.view, turn)


@command("v", GROUP, WITH_A_RUN, hint="view")
def next_view(app_state: AppState) -> None:
    """Next view."""
    _turn_view(app_state, 1)


@command("", GROUP, WITH_A_RUN)
def previous_view(app_state: AppState) -> None:
    """Previous view."""
    _turn_view(app_state, -1)


@command("C", GROUP, (*ANY_MODE, *BESIDE), hint="chart")
def next_chart(app_state: AppState) -> None:
    """Next chart."""
    app_state.first_chart += 1


@command("", GROUP)
def switch_reference(app_state: AppState) -> None:
    """Score against Q*, or against the best ε-greedy policy."""
    app_state.send(Session.switch_reference)


@command("x", GROUP, hint="show all")
def expand(app_state: AppState) -> None:
    """Show the update in full."""
    app_state.send(Session.set_running, False)
    app_state.app.push_screen(TextDialog("This step in full", partial(step_in_full, app_state), live=True))


def step_in_full(app_state: AppState, width: int, palette: Palette) -> Lines:
    """Any warnings, the latest update and the selected state."""
    snapshot = app_state.snapshot
    selected = app_state.selected
    cell = [] if selected is None else state_lines(snapshot, selected, width, palette)[1]
    step = explanation_lines(snapshot.narration or [snapshot.algorithm.rule], width, palette)
    notes = [indented(wrapped(text, width - 1, palette.styles["warning"])) for text in warnings(snapshot)]
    parts = [*notes, *((cell, step) if app_state.inspecting else (step, cell))]
    return [line for part in parts if part for line in (*part, [])][:-1]


@command("X", GROUP, hint="full screen")
def maximise(app_state: AppState) -> None:
    """Full screen for this pane."""
    app_state.maximised = not app_state.maximised
    app_state.say("Tab shows the next pane. X or Esc shows them all again." if app_state.maximised else "")


@command("z", GROUP)
def zoom_in(app_state: AppState) -> None:
    """Zoom in."""
    app_state.pane("grid").post_message(ZoomRequested(inward=True))


@command("Z", GROUP)
def zoom_out(app_state: AppState) -> None:
    """Zoom out."""
    app_state.pane("grid").post_message(ZoomRequested(inward=False))


@command("I", GROUP)
def next_slice(app_state: AppState) -> None:
    """Next slice: other items, velocities or variables."""
    states = app_state.snapshot.world.states
    if isinstance(states, GridStates) and states.layers > 1:
        app_state.inventory = (app_state.run_view.layer_shown(states) + 1) % states.layers
        if app_state.cursor:
            app_state.point_at(app_state.cursor)
        app_state.say(f"{states.layer_name(app_state.inventory).capitalize()}. Esc follows the agent again.")
    elif (state := state_in_next_slice(app_state.run_view)) is not None:
        app_state.select(state)
        app_state.inspecting = False
    else:
        app_state.send(Session.next_axes)


@command("escape", GROUP)
def deselect(app_state: AppState) -> None:
    """Deselect, or leave a mode."""
    app_state.mode = "watch"
    app_state.cursor = None
    app_state.inventory = None
    app_state.stage = None
    app_state.maximised, app_state.dismissed = False, "".join(warnings(app_state.snapshot)[:1])
    if app_state.snapshot.paths:
        app_state.send(Session.toggle_paths)
    app_state.select(None)
    app_state.focus("grid")
