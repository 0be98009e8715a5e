"""Help, the command palette, preferences and quitting."""

import textwrap
from functools import partial

from rich.segment import Segment

from rltui.render.terminal.lines import Lines, key_hints, side_by_side
from rltui.render.terminal.palette import Palette
from rltui.settings.terminal import BANDWIDTH, budget_for
from rltui.tui.commands.files import after_saving
from rltui.tui.dialogs import Choice, TextDialog
from rltui.tui.keymap import ANY_MODE, COMMANDS, COMPARING, GROUPS, WITH_A_RUN, Command, command
from rltui.tui.preferences import remember
from rltui.tui.state import AppState

GROUP = "General"
_SIGNS = [
    ("@ ·", "The agent and its recent path"),
    ("▲▼◄►", "The action just taken"),
    ("↓→", "Greedy action, or tied ones"),
    ("↔↕ *", "Tied actions, in a small cell"),
    ("r=+10", "The reward for entering"),
    ("[ ]", "The value just updated"),
    ("( )", "The next state's value"),
    ("▂▅█", "Traces, returns or planning"),
    ("✗", "Greedy action is not optimal"),
    ("≈", "Same observation as the agent"),
    ("┊", "On a chart, an edit"),
]


def _key(entry: Command) -> str:
    return "".join(entry.keys[:1]).replace("escape", "esc").replace("backspace", "bksp")


@command("? f1", GROUP, (*WITH_A_RUN, *COMPARING), hint="help")
def show_help(app_state: AppState) -> None:
    """Help."""
    mode = app_state.screen_mode
    app_state.app.push_screen(TextDialog("Help", partial(_help, mode), 80 if mode == "compare" else 140))


@command("ctrl+p", GROUP, (*WITH_A_RUN, *COMPARING))
def search_commands(app_state: AppState) -> None:
    """Search the commands."""
    usable = [entry for entry in COMMANDS if entry.action and entry.works_in(app_state.screen_mode)]
    by_title = {entry.title: entry for entry in sorted(usable, key=lambda entry: GROUPS.index(entry.group))}
    choices = [Choice(title, f"{_key(entry):>6}  {title}", entry.group) for title, entry in by_title.items()]

    def pick(title: str) -> None:
        if action := by_title[title].action:
            app_state.perform(action)

    app_state.pick("Commands", choices, None, pick)


@command("", GROUP)
def choose_theme(app_state: AppState) -> None:
    """Change the theme."""
    app = app_state.app
    names = sorted(app.available_themes, key=lambda name: (name not in ("dark", "light"), name))
    choices = [Choice(name, name) for name in names]

    def pick(name: str) -> None:
        app.theme = name
        remember("theme", name)

    app_state.pick("Theme", choices, None, pick, app.theme)


@command("", GROUP)
def switch_ascii(app_state: AppState) -> None:
    """Switch plain ASCII on or off."""
    if driver := app_state.pacer.driver:
        driver.switch_ascii()
        app_state.app.screen.refresh()
        remember("ascii", driver.ascii_only)


@command("", GROUP)
def limit_bandwidth(app_state: AppState) -> None:
    """Limit the bandwidth."""

    def submit(text: str) -> None:
        if driver := app_state.pacer.driver:
            driver.set_budget(budget_for(text))
            remember("bandwidth", text)

    app_state.ask(
        "Bandwidth", f"{BANDWIDTH.help} It is remembered; leave it empty for the default.", "", submit
    )


@command("q ctrl+c ctrl+q", GROUP, hint="quit")
def leave(app_state: AppState) -> None:
    """Quit."""
    after_saving(app_state, app_state.app.exit)


def _help(mode: str, width: int, palette: Palette) -> Lines:
    modes = ANY_MODE if mode in ANY_MODE else (mode,)
    listed = [entry for entry in COMMANDS if entry.keys and entry.works_in(*modes)]
    listed.sort(key=lambda entry: entry.group == "Run" and not entry.action)
    sections = {
        group: [(_key(entry), entry.title) for entry in listed if entry.group == group]
        for group in ({"edit": "Edit", "compare": "Compare"}.get(mode, "Run"), *GROUPS)
    }
    count = 1 if mode == "compare" else max(width // 36, 1) if width < 110 else 3
    room = width // count
    columns: list[Lines] = [[] for _ in range(count)]
    for title, rows in (sections | {"On the grid": [] if mode == "compare" else _SIGNS}).items():
        if rows:
            hints = (
                key_hints([((key * (row == 0)).rjust(6), part)], palette)
                for key, does in rows
                for row, part in enumerate(textwrap.wrap(does, max(room - 8, 1)))
            )
            min(columns, key=len).extend([[Segment(title, palette.styles["bold"])], *hints, []])
    return side_by_side(columns, count, room)[:-1]
