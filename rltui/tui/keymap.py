"""The table of key commands. Bindings, the footer, the help and the command palette all come from it.

A key means the same on every screen. A command that is seldom needed has no key, and is in the palette.
"""

from collections.abc import Callable
from dataclasses import dataclass

from textual.binding import Binding, BindingType

from rltui.tui.state import AppState

Action = Callable[[AppState], None]
ANY_MODE = ("watch", "edit", "drive")
NOT_EDITING = ("watch", "drive")
COMPARING = ("compare",)
HISTORY = ("history",)
BESIDE = ("beside",)
NETWORK = ("network",)
SCRIPT = ("script",)
WITH_A_RUN = (*ANY_MODE, *HISTORY, *BESIDE)
GROUPS = ("Run", "Look", "Why", "Algorithm", "Learn", "File", "Edit", "Compare", "General")


@dataclass(frozen=True)
class Command:
    keys: tuple[str, ...]  # Characters, or Textual's names for keys without one.
    group: str
    title: str
    action: Action | None  # None for keys that a pane or the app itself binds.
    modes: tuple[str, ...]
    hint: str = ""  # Its word in the footer.

    def works_in(self, *modes: str) -> bool:
        """Whether it is a command of any of these modes, or one that such a mode borrows."""
        is_borrowed = "watch" in self.modes and any(
            mode in BORROWED and (not self.keys or self.keys[0] in BORROWED[mode].split()) for mode in modes
        )
        return is_borrowed or not set(modes).isdisjoint(self.modes)


COMMANDS = [
    Command(("←↑↓→",), "Look", "Select a cell, or click one", None, ("watch", *HISTORY, *BESIDE)),
    Command(("←↑↓→",), "Run", "After m, move the agent", None, ("drive",), "move the agent"),
    Command((".#SGHC",), "Edit", "Paint that tile (or 1-9)", None, ("edit",), "paint"),
    Command(("←↑↓→",), "Edit", "Move the cursor", None, ("edit",), "move"),
    Command(("↑↓",), "Compare", "Select a variant", None, COMPARING),
    Command(("↑↓",), "Look", "Scroll the batch or the layers", None, NETWORK),
    Command(("tab",), "General", "Next pane", None, ANY_MODE),
    Command(("ctrl+l",), "General", "Repaint the screen", None, (*WITH_A_RUN, *COMPARING)),
    Command(("ctrl+z",), "General", "Suspend", None, (*WITH_A_RUN, *COMPARING)),
]
# The keys of the main screen that another has too. A script's world, algorithm and settings are its own.
BORROWED = {
    "script": "space s b e + - r F n v C X I ←↑↓→ tab escape h N < > G ? ctrl+p ctrl+l ctrl+z q",
    "network": "space s b e + - r g F C x X I tab < > ? ctrl+p ctrl+l ctrl+z",
}
# The keys of each mode's footer, in order. The last two always show.
FOOTERS = {
    "watch": "space s b g v N n h i l a p o c w e m X G P | + - r ? q",
    "edit": "←↑↓→ .#SGHC t u w M p o i ?",
    "drive": "←↑↓→ s b v m ?",
    "history": "enter B n g backspace s b space ? q",
    "beside": "space s b e v g r + - ? q",
    "network": "n space s b X e g + - ? q",
    "script": "space s b enter x c N n A h e v g X + - r ? q",
    "compare": "v a p enter C d w ? q",
}


def command(
    keys: str, group: str, modes: tuple[str, ...] = ANY_MODE, hint: str = ""
) -> Callable[[Action], Action]:
    """Add a function to the table. Its docstring is what users read."""

    def register(action: Action) -> Action:
        COMMANDS.append(
            Command(tuple(keys.split()), group, (action.__doc__ or "").rstrip("."), action, modes, hint)
        )
        return action

    return register


def command_for(key: str, mode: str) -> Command | None:
    return next((entry for entry in COMMANDS if key in entry.keys and entry.works_in(mode)), None)


def footer_hints(mode: str) -> list[tuple[str, str]]:
    return [(key, entry.hint) for key in FOOTERS[mode].split() if (entry := command_for(key, mode))]


def bindings(modes: tuple[str, ...]) -> list[BindingType]:
    """For a screen with `action_command`, which takes a position in the table."""
    return [
        Binding(",".join(entry.keys), f"command({index})", entry.title, show=False)
        for index, entry in enumerate(COMMANDS)
        if entry.action and entry.keys and entry.works_in(*modes)
    ]
