"""Tables of values as text: a row for each state, or for each action."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats
from rltui.formatting import compact, counted, short, three_figures
from rltui.render.lines import Line, Lines, fitted, merged
from rltui.render.palette import Palette
from rltui.render.scale import Scale
from rltui.worlds.grid.dynamics import ARROWS, MOVE_SETS
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

if TYPE_CHECKING:  # It imports all of a run, which `rltui show` does without.
    from rltui.evaluation.evaluator import Evaluator

BEST = "*"
_MOST_OUTCOMES = 8


def q_table(
    world: World, estimate: Estimate, states: list[int], width: int, palette: Palette, marked: int = -1
) -> Lines:
    """A heading, then a row for each state. For a world whose states all have the same actions."""
    names = [world.state_name(state) for state in states]
    name_width = min(max([5, *map(cell_len, names)]), 20)
    headings = list(world.action_names(0)) if by_action(estimate) else ["value"]
    room = min(max((width - name_width - 1) // len(headings), 5), 12)
    if isinstance(world, GridWorld) and by_action(estimate):
        arrows = [ARROWS[move] for move in MOVE_SETS[world.moves]]
        named = [f"{arrow} {name}" for arrow, name in zip(arrows, headings, strict=True)]
        headings = named if max(map(len, named)) < room else arrows
    heading = "".join(fitted(text, room - 1).strip().rjust(room) for text in headings)
    lines = [[Segment(" " + "state".ljust(name_width) + heading, palette.styles["dim"])]]
    for state, name in zip(states, names, strict=True):
        label = _state_label(name, name_width, state == marked, palette)
        lines.append([label, *action_numbers(estimate, state, room, palette)])
    return lines


def by_action(estimate: Estimate) -> bool:
    """Whether it has a number for each action: a probability, or else Q."""
    return estimate.q is not None or estimate.probabilities is not None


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


def action_table(
    world: World,
    mdp: Mdp,
    states: Iterable[int],
    estimate: Estimate | None,
    reference: "Evaluator | None",
    width: int,
    palette: Palette,
    *,
    marked: int = -1,
    name_width: int = 0,
    visits: np.ndarray | None = None,
    label: str = "learned",
) -> Lines:
    """A heading, then a row for each action: its value, the exact one, and where it leads.

    With `name_width`, each state has a row of its own above its actions.
    """
    states = list(states)
    action_width = min(max([6, *(cell_len(name) for s in states for name in world.action_names(s))]), 14)
    label_width = max(action_width + 2 * bool(name_width), name_width)
    # Live, the exact values decide, so that the columns stay still.
    q = reference.solution.q if reference else estimate.q if estimate and label != "learned" else None
    decimals = max([3, *(_decimals(q[state]) for state in states if q is not None)])
    column = decimals + 6
    learned = "" if estimate is None else label.rjust(column)
    exact = "" if reference is None else "exact".rjust(column)
    heading = f" {'state' if name_width else 'action':<{label_width}}{learned}{exact}  "
    # Every arm of a bandit leads to the same end, so the room goes to a picture of its values.
    is_bandit = len(mdp.terminal) == 2 and mdp.is_bandit
    heading += "● learned  │ exact" if is_bandit and estimate and reference else "leads to"
    lines = [[Segment(heading, palette.styles["dim"])]]

    def numbers(value: float | None, best: bool, role: str) -> Line:
        if value is None:
            return []
        text = short(value, column - 1, decimals).rjust(column)
        return [Segment(text, palette.styles[role if best else "plain"])]

    for state in states:
        if name_width:
            note = "" if visits is None else counted(visits[state], "visit")
            note = "terminal" if mdp.terminal[state] else note
            lines.append(
                [
                    _state_label(world.state_name(state), label_width, state == marked, palette, "bold"),
                    *numbers(estimate.values[state] if estimate else None, True, "bold"),
                    *numbers(reference.values[state] if reference else None, True, "bold"),
                    Segment(f"  {note}", palette.styles["dim"]),
                ]
            )
        count = mdp.n_actions[state]
        taken = estimate.policy[state, :count] > 0 if estimate else np.zeros(count, bool)
        for action, name in enumerate(() if mdp.terminal[state] else world.action_names(state)):
            sign = BEST if taken[action] and not taken.all() else " "
            text = (
                f" {fitted(f'{sign} {name}', label_width)}"
                if name_width
                else sign + fitted(name, label_width)
            )
            line = [Segment(text)]
            if estimate is not None:
                value = np.nan if estimate.q is None else estimate.q[state, action]
                line += numbers(value, sign == BEST, "accent")
            if reference is not None:
                line += numbers(
                    reference.solution.q[state, action], reference.solution.best[state, action], "good"
                )
            room = width - Segment.get_line_length(line) - 2
            if is_bandit and estimate and reference:
                learned_q = np.full(count, np.nan) if estimate.q is None else estimate.q[state, :count]
                lines.append(
                    line + _number_line(learned_q, reference.solution.q[state, :count], action, room, palette)
                )
                continue
            outcomes = fitted(leads_to(world, mdp, state, action), room).rstrip()
            lines.append([*line, Segment(f"  {outcomes}", palette.styles["dim"])])
    return lines


def _number_line(learned: Floats, exact: Floats, action: int, width: int, palette: Palette) -> Line:
    """One action's two values, on a scale that holds those of all the actions."""
    scale, styles = Scale.of(np.append(learned, exact)), palette.styles
    characters = [("·", styles["faint"])] * max(width - 1, 1)
    for value, sign, role in ((exact[action], "│", "good"), (learned[action], "●", "accent")):
        if np.isfinite(value):
            characters[int(scale.levels(value, len(characters)))] = sign, styles[role]
    return [Segment("  "), *merged(characters)]


def _decimals(q: Floats) -> int:
    """Enough, up to 9, to tell the best of these from the next, and to show two figures of the largest."""
    distinct = np.unique(q[np.isfinite(q)].round(9))
    sizes = [*np.diff(distinct[-2:]), *(abs(distinct).max(initial=0, keepdims=True) / 10)]
    return min(max([0, *(math.ceil(-math.log10(size) - 1e-6) for size in sizes if size > 0)]), 9)


def leads_to(world: World, mdp: Mdp, state: int, action: int) -> str:
    """The likeliest outcomes, each with its probability unless certain. A common reward is given once."""
    chances: dict[tuple[int, float], float] = {}
    for outcome in mdp.outcomes(state, action):
        key = int(mdp.successor[outcome]), float(mdp.reward[outcome])
        chances[key] = chances.get(key, 0.0) + float(mdp.probability[outcome])
    rewards = {reward for _, reward in chances}
    parts = []
    for (next_state, reward), chance in sorted(chances.items(), key=lambda item: -item[1])[:_MOST_OUTCOMES]:
        percent = f"{chance:.0%} " if 0.1 <= chance <= 0.99 else f"{100 * chance:.3g}% "
        paid = f" r={_reward(reward)}" if len(rewards) > 1 else ""
        parts.append((percent if len(chances) > 1 else "") + world.state_name(next_state) + paid)
    common = f"  r={_reward(min(rewards))}" if len(rewards) == 1 else ""
    return ", ".join(parts) + (", …" if len(chances) > _MOST_OUTCOMES else "") + common


def _reward(reward: float) -> str:
    """As it was typed, if it is short enough to have been."""
    return three_figures(reward) if len(compact(reward)) > 6 else compact(reward)


def _state_label(name: str, width: int, marked: bool, palette: Palette, role: str = "dim") -> Segment:
    return Segment(
        ("▸" if marked else " ") + fitted(name, width), palette.styles["chosen" if marked else role]
    )
