"""Paging through the slices of a world whose states have more than two parts."""

from rltui.errors import RltuiError
from rltui.tui.keymap import NOT_EDITING, command
from rltui.tui.pictures.plots import state_in_slice
from rltui.tui.state import AppState


def _turn(app_state: AppState, turn: int) -> None:
    if (state := state_in_slice(app_state, turn)) is None:
        raise RltuiError("only a world whose states have three or more parts has slices")
    app_state.select(state)
    app_state.inspecting = False


@command("}", "Look", NOT_EDITING)
def next_slice(app_state: AppState) -> None:
    """Next slice of a heat map."""
    _turn(app_state, 1)


@command("{", "Look", NOT_EDITING)
def previous_slice(app_state: AppState) -> None:
    """Previous slice."""
    _turn(app_state, -1)
