"""The base of every full screen."""

from typing import cast

from textual.screen import Screen

import rltui.tui.commands  # noqa: F401 (it fills in the table)
from rltui.tui.keymap import COMMANDS, Command, command_for
from rltui.tui.pane import Pane
from rltui.tui.panes.base import CommandClicked
from rltui.tui.panes.timeline import Scrubbed
from rltui.tui.pictures.grid import CellPointed
from rltui.tui.session.session import Session
from rltui.tui.state import AppState, StateSelected
from rltui.tui.terminal.painting import lay_out_now, paint_now


class CommandScreen(Screen[None], inherit_bindings=False):
    """A screen whose bindings are commands of the key map, and whose panes draw the app's state."""

    def __init__(self, app_state: AppState) -> None:
        super().__init__()
        self.app_state = app_state

    @property
    def mode(self) -> str:
        return self.app_state.mode

    def fit_panes(self) -> None:
        """Show and size the panes for the window and the state."""

    def redraw_panes(self) -> None:
        for pane in self.query(Pane):
            pane.redraw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "command" or COMMANDS[cast(int, parameters[0])].works_in(self.mode)

    def action_command(self, index: int) -> None:
        self.run_command(COMMANDS[index])

    def on_command_clicked(self, message: CommandClicked) -> None:
        self.run_command(command_for(message.key, self.mode))

    def run_command(self, entry: Command | None) -> None:
        if entry and entry.action:
            self.app_state.perform(entry.action)

    def on_state_selected(self, message: StateSelected) -> None:
        self.app_state.cursor = self.app_state.snapshot.world.states.coordinates(message.state)
        self.app_state.perform(lambda app_state: app_state.select(message.state))

    def on_cell_pointed(self, message: CellPointed) -> None:
        self.app_state.perform(lambda app_state: app_state.point_at(message.cell))

    def on_scrubbed(self, message: Scrubbed) -> None:
        self.app_state.worker.session.scrub_target = message.step
        self.app_state.send(Session.scrub_to, message.step)

    def on_state_changed(self) -> None:
        if self.is_mounted and self.is_current:
            self.fit_panes()
            lay_out_now(self)
            self.redraw_panes()
            paint_now(self)

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.app_state.changed())

    def on_resize(self) -> None:
        self.on_state_changed()

    def on_screen_resume(self) -> None:
        self.on_state_changed()
