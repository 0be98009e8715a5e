"""Everything that the user can do on the main screen. Keys, help and the palette all come from here."""

from collections.abc import Callable
from dataclasses import dataclass

from rltui.errors import RltuiError
from rltui.tui.desk import Desk, Mode

Action = Callable[[Desk], None]
ANY_MODE: tuple[Mode, ...] = ("watch", "edit", "drive")
NOT_EDITING: tuple[Mode, ...] = ("watch", "drive")


@dataclass(frozen=True)
class Command:
    keys: tuple[str, ...]  # Characters, or Textual's names for keys without one.
    group: str
    title: str
    action: Action
    modes: tuple[Mode, ...]


COMMANDS: list[Command] = []


def command(keys: str, group: str, modes: tuple[Mode, ...] = ANY_MODE) -> Callable[[Action], Action]:
    """The function's docstring is what users read."""

    def register(action: Action) -> Action:
        COMMANDS.append(
            Command(tuple(keys.split()), group, (action.__doc__ or "").rstrip("."), action, modes)
        )
        return action

    return register


def command_for(key: str, mode: Mode) -> Command | None:
    return next((entry for entry in COMMANDS if key in entry.keys and mode in entry.modes), None)


def perform(desk: Desk, action: Callable[[Desk], object]) -> None:
    try:
        action(desk)
    except RltuiError as error:
        desk.refuse(str(error))
    desk.screen.paint()
