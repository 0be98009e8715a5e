"""Looking inside a network."""

from rltui.errors import RltuiError
from rltui.tui.commands.why import ScreenRequested
from rltui.tui.keymap import NETWORK, NOT_EDITING, command
from rltui.tui.session.session import Session
from rltui.tui.state import AppState


@command("N", "Look", NOT_EDITING, hint="network")
def open_network(app_state: AppState) -> None:
    """Look inside the network."""
    if app_state.snapshot.measures is None:
        raise RltuiError(f"{app_state.snapshot.algorithm.title} has no network to show")
    app_state.mode = "watch"
    app_state.maximised = False
    app_state.first_chart = 0
    app_state.send(Session.show_network, True)
    app_state.app.post_message(ScreenRequested("network"))


@command("q escape ctrl+c", "Look", NETWORK, hint="close")
def close_network(app_state: AppState) -> None:
    """Close the network."""
    app_state.maximised = False
    app_state.first_chart = 0
    app_state.send(Session.show_network, False)
    app_state.app.pop_screen()
