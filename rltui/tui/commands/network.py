"""Looking inside a network."""

from rltui.errors import RltuiError
from rltui.tui.commands.why import ScreenRequested
from rltui.tui.keymap import NETWORK, NOT_EDITING, command
from rltui.tui.session.session import Session
from rltui.tui.state import AppState


def _check_network(app_state: AppState) -> None:
    if app_state.snapshot.measures is None:
        raise RltuiError(f"{app_state.snapshot.algorithm.title} has no network to show")


@command("J", "Run", (*NOT_EDITING, *NETWORK), hint="next update")
def next_update(app_state: AppState) -> None:
    """Next update of the network."""
    _check_network(app_state)
    app_state.inspecting = False
    app_state.send(Session.next_update)


@command("N", "Look", NOT_EDITING, hint="network")
def open_network(app_state: AppState) -> None:
    """Look inside the network."""
    _check_network(app_state)
    app_state.mode = "watch"
    app_state.maximised = False
    app_state.first_chart = 0
    app_state.send(Session.show_network, True)
    app_state.app.post_message(ScreenRequested("network"))


@command("q escape N ctrl+c", "Look", NETWORK, hint="close")
def close_network(app_state: AppState) -> None:
    """Close the network."""
    app_state.maximised = False
    app_state.first_chart = 0
    app_state.send(Session.show_network, False)
    app_state.app.pop_screen()
