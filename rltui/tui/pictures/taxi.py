"""Gymnasium's Taxi: its map, with the values for where the passenger is now and wants to go."""

from contextlib import suppress

import numpy as np
from rich.segment import Segment
from rich.style import Style

from rltui.errors import RltuiError
from rltui.formatting import short
from rltui.render.lines import Line, Lines, mark
from rltui.render.palette import Palette, shaded
from rltui.render.scale import Scale
from rltui.session.snapshot import Snapshot
from rltui.tui.pane import Drawing
from rltui.tui.pictures.base import Picture
from rltui.worlds.gym_names import TAXI_STOPS, taxi_parts

SIDE = 5
_WALLS = {(0, 1), (1, 1), (3, 0), (3, 2), (4, 0), (4, 2)}  # On the right of these cells.
_SIGNS = "↓↑→←PD"


class TaxiPicture(Picture):
    @staticmethod
    def views(snapshot: Snapshot) -> dict[str, str]:
        if snapshot.world.gym_class != "TaxiEnv":
            return {}
        return {"values": "Values and policy"} | ({"exact": "Exact solution"} if snapshot.reference else {})

    def draw(self, view: str, width: int, height: int, palette: Palette) -> Drawing:
        snapshot, styles = self.app_state.snapshot, palette.styles
        world, reference = snapshot.world, snapshot.reference if view == "exact" else None
        state = self.app_state.updated_state if snapshot.agent_state is None else snapshot.agent_state
        name = world.state_name(max(state, 0))
        *taxi, passenger, destination = taxi_parts(int(name) if name.isdecimal() else 1)
        states = np.full(SIDE * SIDE, -1)
        for cell in range(len(states)):
            with suppress(RltuiError):
                states[cell] = world.find_state(str(20 * cell + 4 * passenger + destination))
        values = reference.values if reference else snapshot.estimate.values
        policy = (reference.solution.best if reference else snapshot.estimate.policy > 0)[states]
        heat, colours = np.where(states < 0, np.nan, values[states]), palette.scale()
        scale, stops = Scale.of(heat), {place: stop for stop, place in TAXI_STOPS.items()}
        levels = scale.levels(heat, len(colours))
        across, down = min((width - 2) // SIDE, 16) - 1, min(max(height // SIDE, 1), 6)
        margin = Segment(" " * ((width - SIDE * (across + 1) + 1) // 2))
        lines: Lines = [[]] * ((height - SIDE * down) // 2)
        for row in range(SIDE):
            strips: Lines = [[margin] for _ in range(down)]
            for column in range(SIDE):
                cell, stop = row * SIDE + column, stops.get((row, column), "")
                background = colours[levels[cell]] if states[cell] >= 0 else Style()
                background = shaded(background) if palette.fine and (row + column) % 2 else background
                signs = "".join(sign for sign, best in zip(_SIGNS, policy[cell], strict=False) if best)
                tokens = [Segment(stop, background + styles["bold"])]
                if stop and list(TAXI_STOPS).index(stop) in (passenger, destination):
                    waiting = list(TAXI_STOPS).index(stop) == passenger
                    tokens = [Segment(stop, palette.tiles["portal" if waiting else "gain"] + styles["bold"])]
                if [row, column] == taxi:
                    tokens.append(Segment("@", palette.tiles["agent"]))
                tokens += [Segment(f" {signs[:3]}" if len(signs) < 5 else "", background)]
                value = [Segment(short(heat[cell], across - 2), background)]
                for at, strip in enumerate(strips):
                    parts = {(down - 1) // 2 + 1: value, (down - 1) // 2: tokens}.get(at, [])
                    wall = (
                        Segment("█", styles["wall"]) if (row, column) in _WALLS else Segment(" ", background)
                    )
                    strip += [*_centred(parts, across, background), wall]
            lines += strips
        letters = list(TAXI_STOPS)
        where = "aboard" if passenger == len(letters) else f"at {letters[passenger]}"
        marks = [
            scale.legend("value", palette),
            mark(Segment("@", palette.tiles["agent"]), "taxi", palette),
            mark(Segment(" ", palette.tiles["portal"]), "passenger", palette),
            mark(Segment(" ", palette.tiles["gain"]), "destination", palette),
            mark(Segment("P", styles["bold"]), "pickup", palette),
            mark(Segment("D", styles["bold"]), "dropoff", palette),
        ]
        return Drawing(
            lines,
            aside=[Segment(f"passenger {where}, to {letters[destination]}", styles["dim"])],
            marks=marks,
        )


def _centred(parts: Line, width: int, background: Style) -> Line:
    before = Segment(" " * ((width - Segment.get_line_length(parts)) // 2), background)
    return Segment.adjust_line_length([before, *parts], width, background)
