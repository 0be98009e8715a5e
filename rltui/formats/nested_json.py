"""Reading an MDP in JSON as a list of states, each with its actions, each with its transitions."""

import re
from typing import Any

from rltui.formats.csv_table import read_transition
from rltui.formats.gym_table import load_table
from rltui.settings.rules import RULES
from rltui.worlds.checks import LayoutError
from rltui.worlds.names import name_of
from rltui.worlds.table import RowTuple, TableWorld, table_world

STATES = re.compile(r'"states"\s*:\s*\[\s*\{')


def read_nested(text: str, name: str) -> TableWorld:
    """A state with no actions is terminal."""
    document = load_table(text)
    rows: list[RowTuple] = []
    states: dict[str, bool] = {}  # Whether each has actions.
    for entry in _entries(document, "states", "the file"):
        state = name_of(_field(entry, "id", "a state"))
        if state in states:
            raise LayoutError(f"state {state:.40} is listed twice")
        actions = _entries(entry, "actions", f"state {state:.40}")
        states[state] = bool(actions)
        for action in actions:
            rows += _rows(state, action)
    if unknown := {row[2] for row in rows} - states.keys():
        raise LayoutError(f"a transition leads to {min(unknown):.40}, which is not among the states")
    terminal = [state for state, has_actions in states.items() if not has_actions]
    rules = {"gamma": RULES["gamma"].parse(document["gamma"])} if "gamma" in document else {}
    return table_world(rows, terminal, name=name, **rules)


def _rows(state: str, entry: Any) -> list[RowTuple]:
    action = name_of(_field(entry, "id", f"an action of state {state:.40}"))
    where = f"action {action:.40} of state {state:.40}"
    rows: list[RowTuple] = []
    for transition in _entries(entry, "transitions", where):
        next_state, probability, reward = (
            _field(transition, key, f"a transition of {where}") for key in ("to", "probability", "reward")
        )
        try:
            rows.append(read_transition(state, action, name_of(next_state), probability, reward))
        except LayoutError as error:
            raise LayoutError(f"in {where}, {error}") from None
    if not rows:
        raise LayoutError(f"{where} has no transitions")
    return rows


def _field(entry: Any, key: str, owner: str) -> Any:
    if not isinstance(entry, dict) or key not in entry:
        raise LayoutError(f'{owner} has no "{key}"')
    return entry[key]


def _entries(entry: Any, key: str, owner: str) -> list[Any]:
    entries = _field(entry, key, owner)
    if not isinstance(entries, list):
        raise LayoutError(f'the "{key}" of {owner} must be a list, not {entries!r:.40}')
    return entries
