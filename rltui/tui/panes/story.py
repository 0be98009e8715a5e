"""The panes of words and numbers: the latest update, and the selected state."""

from itertools import zip_longest

from rich.segment import Segment

from rltui.algorithms.wording import counted, number
from rltui.tui.desk import Desk
from rltui.tui.pane import Drawing, Scroll
from rltui.tui.panes.base import DeskPane
from rltui.tui.scenes import agent_state
from rltui.views.lines import Line, Lines, fitted, highlighted, indented, key_hints, printable, wrapped
from rltui.views.palette import Palette
from rltui.views.states import action_table
from rltui.worlds.grid import GridWorld


class _Scrolling(DeskPane):
    can_focus = True

    def __init__(self, desk: Desk, id: str) -> None:
        super().__init__(desk, id)
        self._scroll = Scroll()

    def move(self, rows: int) -> bool:
        self._scroll.move(rows)
        return True

    def page(self, title: str, lines: Lines, height: int, footer: Line) -> Drawing:
        shown = [lines[row] for row in self._scroll.window(len(lines), height)]
        more = key_hints([("x", "shows all")], self.palette) if len(lines) > height else []
        return Drawing(shown, title, more, footer)


class StepPane(_Scrolling):
    def draw(self, width: int, height: int) -> Drawing:
        title, lines = step_story(self.desk, width, height, self.palette)
        # Where the lines overflow, the exact answer stays in sight on the frame.
        exact = len(lines) > height and "".join(part.text for part in lines[-1]).startswith(" exact ")
        return self.page(title, lines[: len(lines) - exact], height, lines[-1][1:] if exact else [])


class StatePane(_Scrolling):
    def draw(self, width: int, height: int) -> Drawing:
        desk = self.desk
        state = (
            desk.selected
            if desk.selected is not None
            else max(agent_state(desk), int(desk.snapshot.mdp.starts[0]) * (desk.snapshot.place is None))
        )
        return self.page(*state_story(desk, state, width, self.palette), height, [])


def step_story(desk: Desk, width: int, height: int, palette: Palette) -> tuple[str, Lines]:
    """Where there is no pane for the selected state, it takes this one."""
    snapshot = desk.snapshot
    if desk.inspecting and desk.selected is not None and not desk.screen.has_tables:
        return state_story(desk, desk.selected, width, palette)
    if not snapshot.narration:
        return "Start here", indented(_welcome(desk, width - 2, height, palette))
    texts = [part for text in snapshot.narration for part in _folded(text, width - 1)]
    return "This step", indented([highlighted(text, palette) for text in texts])


def state_story(desk: Desk, state: int, width: int, palette: Palette) -> tuple[str, Lines]:
    snapshot, world = desk.snapshot, desk.snapshot.world
    if state >= len(snapshot.visits):
        return "Cell", []
    title = f"{'Cell' if isinstance(world, GridWorld) else 'State'} {world.state_name(state)}"
    if snapshot.mdp.terminal[state]:
        return title, indented(wrapped(_why_no_actions(desk, state), width - 2, palette.inks["dim"]))
    facts = [f"value {number(snapshot.estimate.values[state])}"]
    facts += [f"exact {number(snapshot.truth.values[state])}"] if snapshot.truth else []
    facts += [] if snapshot.algorithm.plans else [counted(snapshot.visits[state], "visit")]
    table = action_table(world, snapshot.mdp, [state], snapshot.estimate, snapshot.truth, width, palette)
    more = [[Segment(printable(text))] for text in snapshot.inspection]
    return title, [[Segment(" " + ", ".join(facts))], *table, *indented(more)]


def _why_no_actions(desk: Desk, state: int) -> str:
    world = desk.snapshot.world
    place = world.locate(state) if isinstance(world, GridWorld) else None
    if isinstance(world, GridWorld) and place:
        tile = world.tiles[world.cells_at(desk.snapshot.steps)[place[:2]]]
        paid = "" if tile.reward is None else f" pays {tile.reward:g} and"
        if tile.wall:
            return "A wall."
        if tile.jump:
            return f"Entering it{paid} jumps to {'the start' if tile.jump == 'start' else tile.jump}."
        if tile.terminal:
            return f"Entering it{paid} ends the episode, so its own value is 0."
        return (
            f"A door that needs {tile.needs}." if tile.needs else "The agent is never here with these items."
        )
    return "The episode ends here, so its value is 0."


def _folded(text: str, width: int) -> list[str]:
    parts = []
    while len(text) > width > 8 and (cut := text.rfind(" ", 9, width + 1)) > 0:
        parts.append(text[:cut])
        text = "  " + text[cut + 1 :]
    return [*parts, text]


def _welcome(desk: Desk, width: int, height: int, palette: Palette) -> Lines:
    left = [("space", "watch it learn"), ("s    ", "one step, explained"), ("l    ", "take a lesson")]
    right = [("i", "draw a world"), ("o", "open another"), ("a", "algorithm")]
    keys = [
        key_hints([(key, fitted(does, 20)), other], palette)
        for (key, does), other in zip_longest(left, right)
    ]
    about = wrapped(desk.snapshot.world.about or desk.snapshot.algorithm.purpose, width)
    about = about[: max(height - len(keys), 0)]
    return about + [[]] * (len(about) + len(keys) < height) + keys
