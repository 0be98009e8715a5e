"""A table of actions as text, with where each of them leads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len
from rich.segment import Segment

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats, Ints
from rltui.formatting import compact, counted, short, three_figures
from rltui.render.terminal.lines import Line, Lines, fitted, merged
from rltui.render.terminal.palette import MAX_COLOURED_ACTIONS, Palette
from rltui.render.terminal.table import draw_row
from rltui.views.scale import Scale
from rltui.views.state_tables import state_entry
from rltui.views.table import Column
from rltui.worlds.mdp import Mdp
from rltui.worlds.world import World

if TYPE_CHECKING:  # It imports all of a run, which `rltui show` does without.
    from rltui.evaluation.reference.exact import ExactReference

BEST = "*"
_MAX_OUTCOMES = 8


@dataclass(frozen=True)
class ActionTable:
    """A row for each action: its value, the exact one, and where it leads."""

    world: World
    mdp: Mdp
    estimate: Estimate | None
    exact: "ExactReference | None"
    palette: Palette
    name_width: int = 0  # If it is given, each state has a row of its own above its actions.
    marked: int = -1
    visits: Ints | None = None
    is_final: bool = False  # The estimate is a result, and will not change while it is on show.

    def lines(self, states: Sequence[int], width: int) -> Lines:
        """With a heading."""
        names = (name for state in states for name in self.world.action_names(state))
        action_width = min(max([6, *map(cell_len, names)]), 14)
        label_width = max(action_width + 2, self.name_width) if self.name_width else action_width
        decimals = self._decimals(states)
        lines = [[Segment(self._heading(label_width, decimals), self.palette.styles["dim"])]]
        for state in states:
            if self.name_width:
                lines.append(self._state_line(state, label_width, decimals))
            if not self.mdp.terminal[state]:
                for action in range(self.mdp.n_actions[state]):
                    line = self._action_line(state, action, label_width, decimals)
                    lines.append(
                        line + self._ending(state, action, width - Segment.get_line_length(line) - 2)
                    )
        return lines

    @cached_property
    def _compares_arms(self) -> bool:
        """Every arm of a bandit leads to the same end, so the room goes to a picture of its values."""
        return len(self.mdp.terminal) == 2 and self.mdp.is_bandit and bool(self.estimate and self.exact)

    def _decimals(self, states: Sequence[int]) -> int:
        # While the estimate changes, the exact values decide, so that the columns stay still.
        q = self.estimate.q if self.estimate and self.is_final else None
        if self.exact:
            q = self.exact.solution.q
        return 3 if q is None else max([3, *(_decimals(q[state]) for state in states)])

    def _heading(self, label_width: int, decimals: int) -> str:
        heading = f" {'state' if self.name_width else 'action':<{label_width}}"
        if self.estimate:
            heading += ("value" if self.is_final else "learned").rjust(decimals + 6)
        best = "estim." if self.world.estimated else "exact"
        if self.exact and self.exact.bounds:  # The values are those of full sight.
            best = "if seen"
        if self.exact:
            heading += best.rjust(decimals + 6)
        return heading + (f"  ● learned  │ {best}" if self._compares_arms else "  leads to")

    def _number(self, value: float, decimals: int, role: str) -> Segment:
        return Segment(short(value, decimals + 5, decimals).rjust(decimals + 6), self.palette.styles[role])

    def _state_line(self, state: int, label_width: int, decimals: int) -> Line:
        label = state_entry(self.world.state_name(state), state == self.marked, "bold")
        line = draw_row([label], [Column("", label_width + 1)], self.palette)
        line += [
            self._number(each.values[state], decimals, "bold") for each in (self.estimate, self.exact) if each
        ]
        note = "" if self.visits is None else counted(self.visits[state], "visit")
        return [
            *line,
            Segment(f"  {'terminal' if self.mdp.terminal[state] else note}", self.palette.styles["dim"]),
        ]

    def _action_line(self, state: int, action: int, label_width: int, decimals: int) -> Line:
        estimate = self.estimate
        is_greedy = False
        if estimate:
            taken = estimate.policy[state, : self.mdp.n_actions[state]] > 0
            is_greedy = taken[action] and not taken.all()
        sign = BEST if is_greedy else " "
        name = self.world.action_names(state)[action]
        text = (
            f" {fitted(f'{sign} {name}', label_width)}"
            if self.name_width
            else sign + fitted(name, label_width)
        )
        has_colour = self.mdp.n_actions[state] <= MAX_COLOURED_ACTIONS
        line = [Segment(text, self.palette.colour(action) if has_colour else None)]
        if estimate:
            value = np.nan if estimate.q is None else estimate.q[state, action]
            line.append(self._number(value, decimals, "bold" if is_greedy else "plain"))
        if self.exact:
            solution = self.exact.solution
            role = "good" if solution.best[state, action] else "plain"
            line.append(self._number(solution.q[state, action], decimals, role))
        return line

    def _ending(self, state: int, action: int, room: int) -> Line:
        if self._compares_arms and self.estimate and self.exact:
            count = self.mdp.n_actions[state]
            learned = np.full(count, np.nan) if self.estimate.q is None else self.estimate.q[state, :count]
            return _number_line(learned, self.exact.solution.q[state, :count], action, room, self.palette)
        outcomes = fitted(leads_to(self.world, self.mdp, state, action), room).rstrip()
        return [Segment(f"  {outcomes}", self.palette.styles["dim"])]


def _number_line(learned: Floats, exact: Floats, action: int, width: int, palette: Palette) -> Line:
    """One action's two values, on a scale that holds those of all the actions."""
    scale = Scale.of(np.append(learned, exact))
    styles = palette.styles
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
    for (next_state, reward), chance in sorted(chances.items(), key=lambda item: -item[1])[:_MAX_OUTCOMES]:
        percent = f"{chance:.0%} " if 0.1 <= chance <= 0.99 else f"{100 * chance:.3g}% "
        paid = f" r={_reward(reward)}" if len(rewards) > 1 else ""
        parts.append((percent if len(chances) > 1 else "") + world.state_name(next_state) + paid)
    common = f"  r={_reward(min(rewards))}" if len(rewards) == 1 else ""
    return ", ".join(parts) + (", …" if len(chances) > _MAX_OUTCOMES else "") + common


def _reward(reward: float) -> str:
    """As it was typed, if it is short enough to have been."""
    return three_figures(reward) if len(compact(reward)) > 6 else compact(reward)
