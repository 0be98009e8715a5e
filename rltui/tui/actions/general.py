"""Help, themes and leaving."""

from functools import partial
from itertools import zip_longest

from rich.segment import Segment

from rltui.settings.terminal import BANDWIDTH, budget_for
from rltui.tui.actions.files import after_saving
from rltui.tui.commands import COMMANDS, command, perform
from rltui.tui.desk import Desk
from rltui.tui.dialogs import Page
from rltui.tui.picker import Choice, Picker, command_picker, matching
from rltui.tui.preferences import remember
from rltui.views.lines import Lines, fitted, key_hints, wrapped
from rltui.views.palette import Palette

GROUP = "General"
_GROUPS = ("Run", "Look", "Algorithm", "Learn", "File", "Edit", GROUP)
_ALSO = {
    "Look": [("←↑↓→", "Select a cell, or click one")],
    "Edit": [(".#SGHC", "Paint that tile; 1-9 too"), ("hjkl", "Move, as the arrows do")],
    GROUP: [("tab", "Next pane"), ("ctrl+z", "Suspend")],
}
_SIGNS = [
    ("@ ·", "The agent and its recent path"),
    ("↓→", "Greedy actions, with all ties"),
    ("┘ ┼", "Ties, in a small cell"),
    ("[ ]", "The value just updated"),
    ("( )", "The value it learned from"),
    ("▂▅█", "Traces, returns or planning"),
    ("✗", "An arrow that is wrong"),
    ("≈", "Looks like the agent's cell"),
    ("┊", "On a chart, an edit"),
]


@command("? f1", GROUP)
def show_help(desk: Desk) -> None:
    """Help."""
    first = {"edit": "Edit"}.get(desk.mode, "Run")
    desk.app.push_screen(Page("Help", lambda width, palette: _help(first, width, palette), width=152))


@command("ctrl+p", GROUP)
def search_commands(desk: Desk) -> None:
    """Search every command."""
    usable = sorted(
        (entry for entry in COMMANDS if desk.mode in entry.modes),
        key=lambda entry: _GROUPS.index(entry.group),
    )
    entries = [
        (entry.group, entry.title, "".join(entry.keys[:1]), partial(perform, desk, entry.action))
        for entry in usable
    ]
    desk.app.push_screen(command_picker(entries, desk.refuse))


@command("", GROUP)
def choose_theme(desk: Desk) -> None:
    """Change the theme."""
    app = desk.app
    names = sorted(app.available_themes, key=lambda name: (name not in ("dark", "light"), name))
    choices = [Choice(name, name) for name in names]

    def preview(name: str, width: int, height: int, palette: Palette) -> Lines:
        theme = app.available_themes[name]
        return wrapped(
            f"A {'dark' if theme.dark else 'light'} theme"
            + " in the terminal's own colours" * theme.ansi
            + ".",
            width,
        )

    def pick(name: str) -> None:
        app.theme = name
        remember("theme", name)

    app.push_screen(Picker("Theme", partial(matching, choices), preview, pick, desk.refuse, app.theme))


@command("", GROUP)
def switch_ascii(desk: Desk) -> None:
    """Switch plain ASCII on or off."""
    if wire := desk.screen.pacer.wire:
        wire.switch_ascii()
        desk.screen.refresh()
        remember("ascii", wire.ascii_only)


@command("", GROUP)
def limit_bandwidth(desk: Desk) -> None:
    """Limit the bandwidth."""

    def submit(text: str) -> None:
        if wire := desk.screen.pacer.wire:
            wire.set_budget(budget_for(text))
            remember("bandwidth", text)

    desk.ask("Bandwidth", f"{BANDWIDTH.help} It is remembered; leave it empty to forget it.", "", submit)


@command("q ctrl+c ctrl+q", GROUP)
def leave(desk: Desk) -> None:
    """Quit."""
    after_saving(desk, desk.app.exit)


def _help(first: str, width: int, palette: Palette) -> Lines:
    sections = {
        group: [(entry.keys[0], entry.title) for entry in COMMANDS if entry.group == group and entry.keys]
        + _ALSO.get(group, [])
        for group in (first, *_GROUPS)
    }
    count = max(width // 36, 1) if width < 110 else 3
    room = width // count
    columns: list[Lines] = [[] for _ in range(count)]
    for title, rows in (sections | {"On the grid": _SIGNS}).items():
        if rows:
            hints = (
                key_hints([(key.replace("escape", "esc").rjust(6), fitted(does, room - 8))], palette)
                for key, does in rows
            )
            min(columns, key=len).extend([[Segment(title, palette.inks["bold"])], *hints, []])
    return [
        [part for line in row for part in Segment.adjust_line_length(line or [], room)]
        for row in zip_longest(*columns)
    ][:-1]
