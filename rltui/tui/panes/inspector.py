"""The panes of words and numbers: the latest update, and the selected state."""

import re
from collections.abc import Iterator

from rich.segment import Segment

from rltui.formatting import counted, number
from rltui.render.lines import Line, Lines, fitted, highlighted, indented, key_hints, mark, printable, wrapped
from rltui.render.palette import Palette
from rltui.render.states import BEST, action_table
from rltui.tui.pane import MOVE_BINDINGS, Drawing, Scroll
from rltui.tui.panes.base import AppPane
from rltui.tui.state import AppState
from rltui.worlds.grid.world import GridWorld

_PADDING = re.compile(r"(?<=\S) {2,}(?=[=←])|(?<=^  ) +")  # What lines up the equals signs.
_FORMULA = re.compile(r"= [^\n×]*\n += ")  # In symbols, where the next line has it in numbers.
_PHRASE_GAP = re.compile(r"(?<=,) | (?=[=→] )")


class ScrollingPane(AppPane):
    """A pane of lines that the arrows and the wheel scroll."""

    can_focus = True
    BINDINGS = MOVE_BINDINGS

    def __init__(self, app_state: AppState, id: str) -> None:
        super().__init__(app_state, id)
        self._scroll = Scroll()

    def move(self, rows: int) -> None:
        self._scroll.move(rows)

    def page(self, title: str, lines: Lines, height: int, footer: Line, abridged: bool = False) -> Drawing:
        shown = self._scroll.shown(lines, height)
        more = key_hints([("x", "shows all")], self.palette) if len(lines) > height or abridged else []
        return Drawing(shown, title, more, footer)


class StepPane(ScrollingPane):
    """The latest update. Where there is no pane for the selected state, that takes its place."""

    def draw(self, width: int, height: int) -> Drawing:
        app_state, palette, texts = self.app_state, self.palette, self.app_state.snapshot.narration
        if app_state.inspecting and app_state.selected is not None and not app_state.has_tables:
            title, lines = state_lines(app_state, app_state.selected, width, palette)
            footer = lines.pop(0) if len(lines) > max(height, 2) else []
            return self.page(title, lines, height, [part._replace(text=part.text.strip()) for part in footer])
        if not texts:
            return Drawing(indented(_welcome(app_state, width - 2, height, palette)), "Start here")
        lines = explanation_lines(texts, width, palette)
        if len(lines) <= height:
            return self.page("This step", lines, height, [])
        exact = [text for text in texts if text.startswith(("exact ", "approximate "))][:1]
        rest = [text for text in texts if text not in exact]  # The exact answer stays in sight on the frame.
        lines = explanation_lines(rest, width, palette, height)
        abridged = len(lines) < len(rest)
        return self.page("This step", lines, height, highlighted("".join(exact), palette), abridged)


class CellPane(ScrollingPane):
    """The selected state, or else the agent's."""

    def draw(self, width: int, height: int) -> Drawing:
        app_state, mdp = self.app_state, self.app_state.snapshot.mdp
        assert mdp
        state = app_state.agent_position if app_state.selected is None else app_state.selected
        state = state if state >= 0 else int(mdp.starts[0])
        title, lines = state_lines(app_state, state, width, self.palette)
        has_greedy = any(line[0].text.startswith(BEST) for line in lines)
        return self.page(
            title, lines, height, mark(Segment(BEST), "greedy", self.palette) if has_greedy else []
        )


def explanation_lines(texts: list[str], width: int, palette: Palette, height: int | None = None) -> Lines:
    """Given a `height`, they are abridged as far as it takes for the line of the update to be within it."""
    end = next((row + 1 for row, text in enumerate(texts) if "←" in text and "×" in text), 0)
    head, tail = texts[:end], texts[end:]
    if any(len(text) >= width and _PADDING.search(text) for text in texts):
        head, tail = ([_PADDING.sub(" ", text) for text in part] for part in (head, tail))
    if head and height:
        fitting = (one for one in _abridged(head, width - 1) if len(_folded(one, width - 1)) <= height)
        head = next(fitting, head)
    return indented([highlighted(text, palette) for text in _folded(head + tail, width - 1)])


def _abridged(texts: list[str], width: int) -> Iterator[list[str]]:
    """Ever shorter forms of what happened and the arithmetic that followed."""
    yield texts
    event, sums = texts[0].replace(", reward ", ", r "), texts[1:]
    yield [event, *sums]
    sums = _FORMULA.sub("= ", "\n".join(sums)).split("\n")
    yield [event, *sums]
    yield [fitted(event, width), *sums]
    yield [fitted(event, width), *(" ".join(text.split()) for text in sums if "×" in text)]


def _folded(texts: list[str], width: int) -> list[str]:
    """Long lines break between phrases if they can, and go on indented."""
    lines = []
    for text in texts:
        while len(text) > width > 8 and (cut := text.rfind(" ", 9, width + 1)) > 0:
            phrases = [
                gap.start() for gap in _PHRASE_GAP.finditer(text) if width // 2 <= gap.start() <= width
            ]
            cut = max(phrases, default=cut)
            lines.append(text[:cut])
            text = "  " + text[cut + 1 :]
        lines.append(text)
    return lines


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
    more = [[Segment(printable(text))] for text in _folded(snapshot.inspection, width - 1)]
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
        return f"A door that needs {tile.needs}." if tile.needs else "The agent cannot reach this state."
    return "A terminal state, so its value is 0."


def _welcome(app_state: AppState, width: int, height: int, palette: Palette) -> Lines:
    world = app_state.snapshot.world
    reward = world.rules().get("step_reward")
    facts = [] if reward is None else wrapped(f"Each move gives reward {reward:g}.", width)
    hints = [
        ("space", "watch it learn"),
        ("l", "take a lesson"),
        ("s", "one step, explained"),
        ("o", "open a world"),
        ("a", "choose an algorithm"),
        ("p", "change settings"),
    ]
    hints = [] if app_state.lesson else hints  # Its page says what to press.
    padded = [(key.ljust(5), does.ljust(20)) for key, does in hints]
    rows = zip(padded[::2], hints[1::2], strict=True) if width >= 44 else zip(padded)
    keys = [key_hints(row, palette) for row in rows]
    about = wrapped(world.about or app_state.snapshot.algorithm.purpose, width)
    about = about[: max(height - 2 - (reward is not None), 0)] + facts
    if len(about) + len(keys) < height:
        about.append([])
    return (about + keys)[:height]
