"""The panes of words and numbers: the latest update, and the selected state."""

import re

from rich.segment import Segment

from rltui.formatting import counted, number
from rltui.render.lines import Line, Lines, highlighted, indented, key_hints, printable, wrapped
from rltui.render.palette import Palette
from rltui.render.states import action_table
from rltui.tui.pane import MOVE_BINDINGS, Drawing, Scroll
from rltui.tui.panes.base import AppPane
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld

_REFERENCE = re.compile(r" (value \S+, )?(exact|approximate) ")


class ScrollingPane(AppPane):
    """A pane of lines that the arrows and the wheel scroll."""

    can_focus = True
    BINDINGS = MOVE_BINDINGS

    def __init__(self, app_state: AppState, id: str) -> None:
        super().__init__(app_state, id)
        self._scroll = Scroll()

    def move(self, rows: int) -> None:
        self._scroll.move(rows)

    def page(self, title: str, lines: Lines, height: int, footer: Line) -> Drawing:
        shown = [lines[row] for row in self._scroll.window(len(lines), height)]
        more = key_hints([("x", "shows all")], self.palette) if len(lines) > height else []
        return Drawing(shown, title, more, footer)


class StepPane(ScrollingPane):
    def draw(self, width: int, height: int) -> Drawing:
        title, lines = step_lines(self.app_state, width, height, self.palette)
        # Where the lines overflow, the exact answer stays in sight on the frame.
        texts = ("".join(part.text for part in line) for line in lines * (len(lines) > height))
        at = next((row for row, text in enumerate(texts) if _REFERENCE.match(text)), None)
        footer = [] if at is None else [part._replace(text=part.text.strip()) for part in lines.pop(at)]
        return self.page(title, lines, height, footer)


class CellPane(ScrollingPane):
    def draw(self, width: int, height: int) -> Drawing:
        app_state = self.app_state
        assert app_state.snapshot.mdp
        state = (
            app_state.selected
            if app_state.selected is not None
            else max(
                app_state.agent_position,
                int(app_state.snapshot.mdp.starts[0]) * (app_state.snapshot.agent_state is None),
            )
        )
        return self.page(*state_lines(app_state, state, width, self.palette), height, [])


def step_lines(app_state: AppState, width: int, height: int, palette: Palette) -> tuple[str, Lines]:
    """Where there is no pane for the selected state, it takes this one."""
    snapshot = app_state.snapshot
    if app_state.inspecting and app_state.selected is not None and not app_state.has_tables:
        return state_lines(app_state, app_state.selected, width, palette)
    if not snapshot.narration:
        return "Start here", indented(_welcome(app_state, width - 2, height, palette))
    return "This step", explanation_lines(snapshot.narration, width, palette)


def explanation_lines(texts: list[str], width: int, palette: Palette) -> Lines:
    if max(map(len, texts)) >= width:  # Lining up the equals signs takes room.
        texts = [re.sub(r"(?<=\S) {2,}(?=[=←])|(?<=^  ) +", " ", text) for text in texts]
    texts = [part for text in texts for part in _folded(text, width - 1)]
    return indented([highlighted(text, palette) for text in texts])


def state_lines(app_state: AppState, state: int, width: int, palette: Palette) -> tuple[str, Lines]:
    snapshot, world = app_state.snapshot, app_state.snapshot.world
    if state >= len(snapshot.visits) or snapshot.mdp is None:
        return "Cell", []
    title = f"{'Cell' if isinstance(world, GridWorld) else 'State'} {world.state_name(state)}"
    if snapshot.mdp.terminal[state]:
        return title, indented(wrapped(_why_no_actions(app_state, state), width - 2, palette.styles["dim"]))
    facts = [f"value {number(snapshot.estimate.values[state])}"]
    facts += [f"exact {number(snapshot.reference.values[state])}"] if snapshot.reference else []
    facts += [] if snapshot.algorithm.plans else [counted(snapshot.visits[state], "visit")]
    table = action_table(world, snapshot.mdp, [state], snapshot.estimate, snapshot.reference, width, palette)
    more = [[Segment(printable(text))] for text in snapshot.inspection]
    return title, [[Segment(" " + ", ".join(facts))], *table, *indented(more)]


def _why_no_actions(app_state: AppState, state: int) -> str:
    world = app_state.snapshot.world
    place = world.locate(state) if isinstance(world, GridWorld) else None
    if isinstance(world, GridWorld) and place:
        tile = world.tiles[world.cells_at(app_state.snapshot.steps)[place[:2]]]
        paid = "" if tile.reward is None else f" gives reward {tile.reward:g} and"
        if tile.wall:
            return "A wall."
        if tile.jump:
            return f"Entering it{paid} jumps to {'the start' if tile.jump == 'start' else tile.jump}."
        if tile.terminal:
            return f"Entering it{paid} ends the episode, so its own value is 0."
        return (
            f"A door that needs {tile.needs}." if tile.needs else "The agent is never here with these items."
        )
    return "A terminal state, so its value is 0."


def _folded(text: str, width: int) -> list[str]:
    parts = []
    while len(text) > width > 8 and (cut := text.rfind(" ", 9, width + 1)) > 0:
        parts.append(text[:cut])
        text = "  " + text[cut + 1 :]
    return [*parts, text]


def _welcome(app_state: AppState, width: int, height: int, palette: Palette) -> Lines:
    world = app_state.snapshot.world
    reward = world.rules().get("step_reward")
    facts = wrapped(f"Each move gives reward {reward:g}." if reward is not None else "", width)
    hints = [
        ("space", "watch it learn"),
        ("l", "take a lesson"),
        ("s", "one step, explained"),
        ("o", "open a world"),
        ("a", "choose an algorithm"),
        ("i", "edit the map") if isinstance(world, GridWorld) else ("?", "all keys"),
    ]
    padded = [(key.ljust(5), does.ljust(20)) for key, does in hints]
    rows = zip(padded[::2], hints[1::2], strict=True) if width >= 44 else zip(padded)
    keys = [key_hints(row, palette) for row in rows]
    about = wrapped(world.about or app_state.snapshot.algorithm.purpose, width)
    about = about[: max(height - 2 - (reward is not None), 0)] + facts * (reward is not None)
    return (about + [[]] * (len(about) + len(keys) < height) + keys)[:height]
