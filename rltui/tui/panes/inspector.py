"""The panes of words and numbers: the latest update, and the selected state."""

from rich.segment import Segment

from rltui.algorithms.parts.explanation import Explanation, ReferenceValue, Term, text_lines, text_of
from rltui.formatting import counted, number
from rltui.render.terminal.actions import BEST, ActionTable
from rltui.render.terminal.explanation import explanation_lines, folded, styled
from rltui.render.terminal.lines import (
    Line,
    Lines,
    indented,
    key_hints,
    mark,
    printable,
    wrapped,
)
from rltui.render.terminal.palette import Palette
from rltui.tui.pane import MOVE_BINDINGS, Drawing, Scroll
from rltui.tui.panes.base import AppPane
from rltui.tui.session.snapshot import Snapshot
from rltui.tui.state import AppState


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
        run = self.run_view
        palette = self.palette
        explanation = run.snapshot.narration
        if run.inspecting and run.selected is not None and not run.has_state_pane:
            title, lines = state_lines(run.snapshot, run.selected, width, palette)
            footer = lines.pop(0) if len(lines) > max(height, 2) else []
            return self.page(title, lines, height, [part._replace(text=part.text.strip()) for part in footer])
        if not explanation:
            return Drawing(indented(_welcome(self.app_state, width - 2, height, palette)), "Start here")
        lines = explanation_lines(explanation, width, palette)
        if len(lines) <= height:
            return self.page("This step", lines, height, [])
        # The right answer stays in sight on the frame.
        answer: Explanation = [each for each in explanation if isinstance(each, ReferenceValue)]
        rest = [each for each in explanation if each not in answer]
        lines = explanation_lines(rest, width, palette, height)
        footer = [part for line in styled(answer, palette) for part in line]
        return self.page("This step", lines, height, footer, abridged=len(lines) < len(text_lines(rest)))


class CellPane(ScrollingPane):
    """The selected state, or else the agent's."""

    def draw(self, width: int, height: int) -> Drawing:
        run = self.run_view
        mdp = run.snapshot.mdp
        assert mdp
        state = run.agent_position if run.selected is None else run.selected
        if state < 0:
            state = int(mdp.starts[0])
        title, lines = state_lines(run.snapshot, state, width, self.palette)
        is_live = state < len(mdp.terminal) and not mdp.terminal[state]
        has_greedy = is_live and not run.snapshot.estimate.policy[state, : mdp.n_actions[state]].all()
        footer = mark(Segment(BEST), "greedy", self.palette) if has_greedy else []
        return self.page(title, lines, height, footer)


def state_lines(snapshot: Snapshot, state: int, width: int, palette: Palette) -> tuple[str, Lines]:
    world = snapshot.world
    if state >= len(snapshot.visits) or snapshot.mdp is None:
        return "Cell", []
    title = f"{world.states.noun.capitalize()} {world.state_name(state)}"
    if snapshot.mdp.terminal[state]:
        return title, indented(
            wrapped(world.why_terminal(state, snapshot.steps), width - 2, palette.styles["dim"])
        )
    facts = [f"value {number(snapshot.estimate.values[state])}"]
    facts += [f"{snapshot.exact.kind} {number(snapshot.exact.values[state])}"] if snapshot.exact else []
    facts += [] if snapshot.algorithm.plans else [counted(snapshot.visits[state], "visit")]
    table = ActionTable(world, snapshot.mdp, snapshot.estimate, snapshot.exact, palette).lines([state], width)
    notes = folded(([Term(text)] for text in snapshot.inspection), width - 1)
    more = [[Segment(printable(text_of(terms)))] for terms in notes]
    return title, [[Segment(" " + ", ".join(facts))], *table, *indented(more)]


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
    if app_state.lesson and app_state.lesson.is_asking:  # The world's own words may give the answer away.
        about = wrapped("Press Q to answer the question above.", width)
    about = about[: max(height - 2 - (reward is not None), 0)] + facts
    if len(about) + len(keys) < height:
        about.append([])
    return (about + keys)[:height]
