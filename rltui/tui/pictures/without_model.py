"""A world without a model: the agent as it moves, beside a map of its values or a list of its states."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np
from rich.console import Console
from rich.segment import Segment
from rich.text import Text

from rltui.formatting import short
from rltui.render.terminal.lines import Lines, fitted, key_hints, mark, printable
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.scenes import draw_scene
from rltui.render.terminal.state_map import paint
from rltui.render.terminal.state_map.painting import Painting
from rltui.render.terminal.table import draw_row, draw_table
from rltui.tui.pane import Drawing
from rltui.tui.pictures.base import Picture
from rltui.tui.run_view import RunView
from rltui.tui.session.snapshot import Snapshot
from rltui.views.frame import Frame, View
from rltui.views.layouts import PlaneLayout
from rltui.views.plane import dimension_pairs
from rltui.views.state_map import Marks
from rltui.views.state_tables import action_entries, q_table
from rltui.views.table import Column, Entry

_NUMBERS_WIDTH = 17
_MAX_ACTIONS = 8
_ROOM_FOR_BOTH = 42  # Columns. With fewer, there is only the map.


class PlanePicture(Picture):
    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        return snapshot.plane.views() if snapshot.plane else {}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        layout = run.frame.layout
        assert isinstance(layout, PlaneLayout)
        side = _side(run.snapshot, layout, width, height, palette) if width >= _ROOM_FOR_BOTH else []
        room = max(map(Segment.get_line_length, side), default=0) + 1
        painting = paint_with_agent(run.frame, view, width - room - 1, height, palette)
        held = painting.aside
        aside = key_hints([("D", "axes")], palette) if len(dimension_pairs(layout.world)) > 1 else []
        marks = [painting.scale, *painting.marks]
        if Segment.get_line_length(held + aside) <= width - 26:
            aside = [*held, Segment("  "), *aside] if held and aside else held + aside
        else:
            marks.append(held)
        marks.append(mark(Segment("@", palette.tiles["agent"]), "agent", palette))
        if not layout.whole:
            marks.append(mark(Segment("⠢⠄", palette.styles["hidden"]), "recent path", palette))
        return Drawing(_beside(side, painting.lines, room), aside=aside, marks=marks)


def paint_with_agent(plane: Frame, view: View, width: int, height: int, palette: Palette) -> Painting:
    """On a plane the agent is at the end of the layout's path, and not at one of its points."""
    return paint(replace(plane.state_map(view), marks=Marks(agent=0)), width, height, palette)


class VisitedPicture(Picture):
    """The states of a finite world that the agent has been in, around the one that it is in now."""

    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        if snapshot.mdp:  # The view named table is then of all the states.
            return {View.RENDERING: "Its own rendering"} if snapshot.rendering else {}
        return {View.TABLE: "Visited states"} if snapshot.world.states.finite else {}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = run.snapshot
        world = snapshot.world
        estimate = snapshot.estimate
        agent = snapshot.agent_state or 0
        side = _rendering(snapshot.rendering, width // 2)
        room = max(map(Segment.get_line_length, side), default=-1) + 1
        states = np.union1d(np.flatnonzero(snapshot.visits), [agent])
        first = np.clip(np.searchsorted(states, agent) - height // 2, 0, max(len(states) - height + 1, 0))
        shown = states[first : first + height - 1].tolist()
        lines = draw_table(q_table(world, estimate, shown, width - room, agent), palette)
        return Drawing(_beside(side, lines, room))


def _side(snapshot: Snapshot, layout: PlaneLayout, width: int, height: int, palette: Palette) -> Lines:
    """The agent in its world, above the numbers for its actions."""
    world = snapshot.world
    here = snapshot.frame.here
    assert here and world.states.box
    names = ("value",) if here.by_action is None else world.action_names()
    symbol = "π" if here.probabilities is not None else "Q" if here.q is not None else "V"
    columns = [Column("", _NUMBERS_WIDTH - 8), Column("", 7, right=True)]
    numbers = [
        draw_row([Entry(f" {symbol} {name}", "dim"), entry], columns, palette)
        for name, entry in zip(names[:_MAX_ACTIONS], action_entries(here, 0, 7), strict=False)
    ]
    room = max(height - len(numbers), 1)
    if scene := draw_scene(world.states, layout.observation, width * 3 // 8, room, palette):
        return scene + numbers
    parts = [
        [
            Segment(" " + fitted(name, _NUMBERS_WIDTH - 7), palette.styles["dim"]),
            Segment(short(value, 5, 0 if layout.whole else 3).rjust(5)),
        ]
        for name, value in zip(world.states.box.names, layout.observation.tolist(), strict=True)
    ]
    return [*(_rendering(snapshot.rendering, width // 2) or parts), []][:room] + numbers


def _rendering(text: str, width: int) -> Lines:
    """An environment's own text. Only its colours are taken from its escape codes."""
    if not text:
        return []
    lines = []
    console = Console()
    for line in Text.from_ansi(text.strip("\n")[:100_000].expandtabs()).split():
        parts = (
            Segment(printable(part), style and style.clear_meta_and_links())
            for part, style, _ in line.render(console)
        )
        lines.append(Segment.adjust_line_length([Segment(" "), *parts], width, pad=False))
    return lines


def _beside(left: Lines, right: Lines, width: int) -> Lines:
    pairs = zip_longest(left, right, fillvalue=list[Segment]())
    return [[*Segment.adjust_line_length(first, width), *second] for first, second in pairs]
