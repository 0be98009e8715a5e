"""Learned values as rows of numbers, for a world whose transitions are unknown."""

from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.formatting import short
from rltui.render.lines import Line, Lines, fitted
from rltui.render.palette import Palette
from rltui.worlds.world import World


def state_rows(
    world: World, estimate: Estimate, states: list[int], width: int, palette: Palette, marked: int = -1
) -> Lines:
    """A heading, then a row for each state."""
    by_action, dim = estimate.q is not None or estimate.probabilities is not None, palette.styles["dim"]
    names = world.action_names(0) if by_action else ("value",)
    name_width = min(max([5, *(len(world.state_name(state)) for state in states)]), 20)
    column = min(max((width - name_width - 2) // len(names), 5), 10)
    heading = "".join(fitted(name, column - 1).strip().rjust(column) for name in names)
    lines = [[Segment(f" {'state':<{name_width}}{heading}", dim)]]
    for state in states:
        name = ("▸" if state == marked else " ") + fitted(world.state_name(state), name_width)
        label = Segment(name, palette.styles["chosen"] if state == marked else dim)
        lines.append([label, *action_numbers(estimate, state, column, palette)])
    return lines


def action_numbers(estimate: Estimate, state: int, width: int, palette: Palette) -> Line:
    """One for each action, with the greedy ones picked out unless all are; or else the state's value."""
    table = estimate.q if estimate.probabilities is None else estimate.probabilities
    values = estimate.values[state : state + 1] if table is None else table[state]
    best = (estimate.policy[state] > 0) & (table is not None)
    return [
        Segment(
            short(value, width - 1, 3).rjust(width),
            palette.styles["accent" if chosen and not best.all() else "plain"],
        )
        for value, chosen in zip(values.tolist(), best, strict=False)
    ]
