"""A world without a model: the agent as it moves, beside a map of its values or a list of its states."""

from itertools import zip_longest

import numpy as np
from rich.console import Console
from rich.segment import Segment
from rich.text import Text

from rltui.evaluation.value_map import ValueMap, dimension_pairs
from rltui.formatting import short
from rltui.render.control import DRAWINGS
from rltui.render.lines import Lines, fitted, key_hints, mark, printable
from rltui.render.palette import Palette
from rltui.render.states import action_numbers, by_action, q_table
from rltui.render.value_map import (
    draw_map,
    map_layer,
    map_marks,
)
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import Drawing
from rltui.tui.pictures.base import Picture
from rltui.worlds.control import problem_of

_NUMBERS_WIDTH = 17
_MOST_ACTIONS = 8
_ROOM_FOR_BOTH = 42  # Columns. With fewer, there is only the map.


class MapPicture(Picture):
    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        if (found := snapshot.value_map) is None:
            return {}
        views = {"values": "Values and policy"}
        if found.spread is not None:
            views["spread"] = "Spread of this update"
        if found.approximate:
            views |= {"error": "Approximate error", "exact": "Approximate solution"}
        return views

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        snapshot, found = self.app_state.snapshot, self.app_state.snapshot.value_map
        assert found
        names, layer = snapshot.world.action_names(0), map_layer(found, view)
        side = _side(snapshot, found, width, height, palette) if width >= _ROOM_FOR_BOTH else []
        room = max(map(Segment.get_line_length, side), default=0) + 1
        cells = draw_map(found, layer, names, (width - room - 1, height), palette)
        held = [Segment(printable(found.held), palette.styles["dim"])] if found.held else []
        aside = key_hints([("D", "axes")], palette) if len(dimension_pairs(snapshot.world)) > 1 else []
        marks = map_marks(layer, names, palette)
        if Segment.get_line_length(held + aside) <= width - 26:
            aside = [*held, Segment("  "), *aside] if held and aside else held + aside
        else:
            marks.append(held)
        marks.append(mark(Segment("@", palette.tiles["agent"]), "agent", palette))
        if not found.whole:
            marks.append(mark(Segment("⠢⠄", palette.styles["hidden"]), "recent path", palette))
        return Drawing(_beside(side, cells, room), aside=aside, marks=marks)


class VisitedPicture(Picture):
    """The states of a finite world that the agent has been in, around the one that it is in now."""

    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        if snapshot.mdp:  # The view named table is then of all the states.
            return {"rendering": "Its own rendering"} if snapshot.rendering else {}
        return {} if snapshot.world.continuous else {"table": "Visited states"}

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = self.app_state.snapshot
        world, estimate, agent = snapshot.world, snapshot.estimate, snapshot.agent_state or 0
        side = _rendering(snapshot.rendering, width // 2)
        room = max(map(Segment.get_line_length, side), default=-1) + 1
        states = np.union1d(np.flatnonzero(snapshot.visits), [agent])
        first = np.clip(np.searchsorted(states, agent) - height // 2, 0, max(len(states) - height + 1, 0))
        shown = states[first : first + height - 1].tolist()
        lines = q_table(world, estimate, shown, width - room, palette, agent)
        return Drawing(_beside(side, lines, room))


def _side(snapshot: Snapshot, found: ValueMap, width: int, height: int, palette: Palette) -> Lines:
    """The agent in its world, above the numbers for its actions."""
    world, here, dim = snapshot.world, found.here, palette.styles["dim"]
    names = world.action_names(0) if by_action(here) else ("value",)
    symbol = "π" if here.probabilities is not None else "Q" if here.q is not None else "V"
    numbers = [
        [Segment(" " + fitted(f"{symbol} {name}", _NUMBERS_WIDTH - 9), dim), number]
        for name, number in zip(names[:_MOST_ACTIONS], action_numbers(here, 0, 7, palette), strict=False)
    ]
    room = max(height - len(numbers), 1)
    if drawing := DRAWINGS.get(problem_of(world) or ""):
        return drawing(found.observation, width * 3 // 8, room, palette) + numbers
    assert world.space
    parts = [
        [
            Segment(" " + fitted(name, _NUMBERS_WIDTH - 7), dim),
            Segment(short(value, 5, 0 if found.whole else 3).rjust(5)),
        ]
        for name, value in zip(world.space.names, found.observation.tolist(), strict=True)
    ]
    return [*(_rendering(snapshot.rendering, width // 2) or parts), []][:room] + numbers


def _rendering(text: str, width: int) -> Lines:
    """An environment's own text. Only its colours are taken from its escape codes."""
    lines, console = [], Console()
    for line in Text.from_ansi(text.strip("\n")[:100_000].expandtabs()).split() if text else ():
        parts = (
            Segment(printable(part), style and style.clear_meta_and_links())
            for part, style, _ in line.render(console)
        )
        lines.append(Segment.adjust_line_length([Segment(" "), *parts], width, pad=False))
    return lines


def _beside(left: Lines, right: Lines, width: int) -> Lines:
    pairs = zip_longest(left, right, fillvalue=list[Segment]())
    return [[*Segment.adjust_line_length(first, width), *second] for first, second in pairs]
