"""An estimate as a `Table`, with a row for each of some states."""

from collections.abc import Mapping
from itertools import compress

from rich.cells import cell_len

from rltui.algorithms.parts.estimate import Estimate
from rltui.formatting import short, six_decimals
from rltui.views.table import Column, Entry, Table
from rltui.worlds.names import listing
from rltui.worlds.world import World


def q_table(world: World, estimate: Estimate, states: list[int], width: int, marked: int = -1) -> Table:
    """A column for each action, fitted to `width`. For a world whose states all have the same actions."""
    return named_q_table(world, estimate, {state: world.state_name(state) for state in states}, width, marked)


def named_q_table(
    world: World, estimate: Estimate, names: Mapping[int, str], width: int, marked: int = -1, widest: int = 20
) -> Table:
    """`q_table`, for some rows of an estimate under the given names."""
    name_width = min(max([5, *map(cell_len, names.values())]), widest)
    headings = list(world.action_names()) if estimate.by_action is not None else ["value"]
    room = min(max((width - name_width - 1) // len(headings), 5), 12)
    if (arrows := world.actions.arrows) and estimate.by_action is not None:
        named = [f"{arrow} {name}" for arrow, name in zip(arrows, headings, strict=True)]
        headings = named if max(map(len, named)) < room else list(arrows)
    columns = [Column(" state", name_width + 1)]
    for action, text in enumerate(headings):
        columns.append(Column(text, room, right=True, role="dim" if estimate.by_action is None else action))
    rows = [
        [state_entry(name, state == marked), *action_entries(estimate, state, room)]
        for state, name in names.items()
    ]
    return Table(columns, rows)


def state_entry(name: str, marked: bool, role: str = "dim") -> Entry:
    return Entry(f"▸{name}", "chosen") if marked else Entry(f" {name}", role)


def action_entries(estimate: Estimate, state: int, width: int) -> list[Entry]:
    """One for each action, the greedy ones in their colours unless all are; or else the state's value."""
    if estimate.by_action is None:
        return [Entry(short(float(estimate.values[state]), width - 1, 3))]
    greedy = estimate.policy[state] > 0
    return [
        Entry(short(value, width - 1, 3), action if greedy[action] and not greedy.all() else "dim")
        for action, value in enumerate(estimate.by_action[state].tolist())
    ]


def best_actions_table(world: World, estimate: Estimate, states: list[int]) -> Table:
    """Each state's value, and the actions that the policy takes there."""
    name_width = min(max(5, *(cell_len(world.state_name(state)) for state in states)), 24)
    columns = [Column(" state", name_width + 1), Column("value", 14, right=True), Column("  policy")]
    rows = [
        [
            Entry(f" {world.state_name(state)}"),
            Entry(six_decimals(estimate.values[state])),
            Entry(
                f"  {listing(tuple(compress(world.action_names(state), estimate.policy[state])))}", "accent"
            ),
        ]
        for state in states
    ]
    return Table(columns, rows)
