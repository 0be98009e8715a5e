"""A world without a model: the agent as it moves, beside a map of its values or a list of its states."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats
from rltui.formatting import short
from rltui.render.terminal.environment import draw_environment
from rltui.render.terminal.lines import Lines, beside, fitted, key_hints, mark, width_of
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
from rltui.worlds.env import Rendering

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
        painting = paint_with_agent(run.frame, view, width - width_of(side) - 2, height, palette)
        held = painting.aside
        aside = key_hints([("I", "axes")], palette) if len(dimension_pairs(layout.world)) > 1 else []
        marks = [painting.scale, *painting.marks]
        if Segment.get_line_length(held + aside) <= width - 26:
            aside = [*held, Segment("  "), *aside] if held and aside else held + aside
        else:
            marks.append(held)
        marks.append(mark(Segment("@", palette.tiles["agent"]), "agent", palette))
        if not layout.whole:
            marks.append(mark(Segment("⠢⠄", palette.styles["hidden"]), "recent path", palette))
        return Drawing(beside(side, painting.lines), aside=aside, marks=marks)


def paint_with_agent(plane: Frame, view: View, width: int, height: int, palette: Palette) -> Painting:
    """On a plane the agent is at the end of the layout's path, and not at one of its points."""
    return paint(replace(plane.state_map(view), marks=Marks(agent=0)), width, height, palette)


class VisitedPicture(Picture):
    """The states of a finite world that the agent has been in, around the one that it is in now."""

    beside_environment = True

    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        is_listed = snapshot.world.states.finite and not snapshot.mdp
        return {View.TABLE: "Visited states"} if is_listed else {}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = run.snapshot
        agent = snapshot.agent_state or 0
        states = np.union1d(np.flatnonzero(snapshot.visits), [agent])
        first = np.clip(np.searchsorted(states, agent) - height // 2, 0, max(len(states) - height + 1, 0))
        shown = states[first : first + height - 1].tolist()
        return Drawing(draw_table(q_table(snapshot.world, snapshot.estimate, shown, width, agent), palette))


class RenderingPicture(Picture):
    """The environment's own picture as large as it fits, beside the numbers for the agent's actions."""

    @staticmethod
    def views(snapshot: Snapshot) -> dict[View, str]:
        return {View.RENDERING: "Its own rendering"} if snapshot.rendering.has_picture else {}

    def draw(self, run: RunView, view: View, width: int, height: int, palette: Palette) -> Drawing:
        snapshot = run.snapshot
        rendering = snapshot.rendering
        agent = snapshot.agent_state or 0
        here = snapshot.frame.here or snapshot.estimate.rows(np.array([agent]))
        picture = draw_environment(rendering._replace(info=()), width - _NUMBERS_WIDTH - 2, height, palette)
        room = width - width_of(picture) - 1
        numbers = _action_numbers(here, snapshot.world.action_names(agent), palette)
        numbers = numbers[: height - min(len(rendering.info), height // 3)]
        info = draw_environment(Rendering(info=rendering.info), room, height - len(numbers), palette)
        return Drawing(beside(picture, numbers + info))


def _side(snapshot: Snapshot, layout: PlaneLayout, width: int, height: int, palette: Palette) -> Lines:
    """The agent in its world, above the numbers for its actions."""
    world = snapshot.world
    assert snapshot.frame.here and world.states.box
    numbers = _action_numbers(snapshot.frame.here, world.action_names()[:_MAX_ACTIONS], palette)
    if snapshot.rendering.has_picture:
        numbers = numbers[: height * 2 // 5]
    room = max(height - len(numbers), 1)
    if scene := draw_scene(world.states, layout.observation, width * 3 // 8, room, palette):
        return scene + numbers
    if snapshot.rendering.has_picture:
        return draw_environment(snapshot.rendering, width // 2, room, palette) + numbers
    info = draw_environment(snapshot.rendering, width // 3, room // 2, palette)
    parts = [
        [
            Segment(" " + fitted(name, _NUMBERS_WIDTH - 7), palette.styles["dim"]),
            Segment(short(value, 5, 0 if layout.whole else 3).rjust(5)),
        ]
        for name, value in zip(world.states.box.names[:room], layout.observation.tolist(), strict=False)
    ]
    return [*parts[: room - len(info)], *info, []][:room] + numbers


def _action_numbers(here: Estimate, actions: Sequence[str], palette: Palette) -> Lines:
    """A line for each action, from an estimate with one row."""
    names = ("value",) if here.by_action is None else actions
    symbol = "π" if here.probabilities is not None else "Q" if here.q is not None else "V"
    rows = list(zip((f"{symbol} {name}" for name in names), action_entries(here, 0, 7), strict=False))
    if here.means is not None and here.stds is not None:
        rows += _gaussian_rows(here.means[0], here.stds[0])
    columns = [Column("", _NUMBERS_WIDTH - 8), Column("", 7, right=True)]
    return [draw_row([Entry(f" {label}", "dim"), entry], columns, palette) for label, entry in rows]


def _gaussian_rows(means: Floats, stds: Floats) -> list[tuple[str, Entry]]:
    rows = []
    for at in range(min(len(means), _MAX_ACTIONS // 2)):
        name = f"a[{at}]" if len(means) > 1 else "action"
        rows.append((f"μ {name}", Entry(short(float(means[at]), 6, 3), "accent")))
        rows.append((f"σ {name}", Entry(short(float(stds[at]), 6, 3))))
    return rows
