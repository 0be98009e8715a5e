"""Reading a TOML layout."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from rltui.formats.csv_table import read_transition
from rltui.formats.maps import USUAL, Drawn, MapReader
from rltui.formats.pomdp_file import read_pomdp_world
from rltui.settings.setting import Setting
from rltui.worlds.checks import LayoutError, as_name, check_keys, under
from rltui.worlds.control.world import ControlWorld
from rltui.worlds.custom import CustomWorld
from rltui.worlds.grid.board import read_tile
from rltui.worlds.grid.world import AT_STEP, GridWorld, MapChange
from rltui.worlds.table import COLUMNS, Policy, TableWorld, table_world
from rltui.worlds.toml_text import find_entry, line_at, load_toml
from rltui.worlds.world import LABELS, RuledWorld, World

_WEIGHT = Setting("a start's weight", 1.0, "", low=0, above_low=True)
_SPREAD = Setting("reward_spread", 0.0, "", low=0)
_SEED = Setting("seed", 0, "", 0, 2**64)
_HEADING = (*LABELS, *RuledWorld.rule_names)
_GRID_HEADING = (*LABELS, *GridWorld.rule_names)
_GRID_KEYS = (*_GRID_HEADING, "goal_reward", "wind", "map", "tiles", "change")
_TABLE_EXTRAS = ("state_parts", "reward_spread", "seed", "features", "policies")
_TABLE_KEYS = (*_HEADING, "start", *_TABLE_EXTRAS, "terminal", "transitions")


def read_layout(text: str, name: str, roles: Mapping[str, str]) -> tuple[World, str]:
    """The world, and what was read."""
    entries: dict[str, Any] = {"name": name} | load_toml(text)
    try:
        if "transitions" in entries and "map" not in entries:
            return _table(entries), "transition table"
        _check_labels(entries)
        if "kind" in entries:
            return CustomWorld.from_entries(entries), "a kind of world from outside rltui"
        if "dynamics" in entries:
            check_keys(entries, (*_HEADING, "dynamics", "action_bins"), "key")
            return ControlWorld(**entries), "continuous world"
        if "pomdp" in entries:
            return _pomdp(entries), "POMDP"
        if "gymnasium" in entries:
            from rltui.formats.gym_import import read_gym_layout

            return read_gym_layout(entries), "Gymnasium environment"
        return _grid(entries, text, roles)
    except LayoutError as error:
        if not error.line and (offset := find_entry(text, error.key)):
            error.line = line_at(text, offset)
        raise


def _expect(entries: Mapping[str, Any], key: str, kind: type, wanted: str) -> Any:
    value = entries.get(key, kind())
    if not isinstance(value, kind):
        raise LayoutError(f"{key} must be {wanted}, not {value!r:.40}", key=(key,))
    return value


def _check_labels(entries: Mapping[str, Any]) -> None:
    for label in LABELS:
        _expect(entries, label, str, "text in quotes")


def _pomdp(entries: Mapping[str, Any]) -> World:
    check_keys(entries, (*_HEADING, "pomdp"), "key")
    text = _expect(entries, "pomdp", str, "text in Cassandra's format")
    try:
        return read_pomdp_world(text, **{key: entries[key] for key in _HEADING if key in entries})
    except LayoutError as error:  # Its line is counted within the entry.
        place = f"in line {error.line} of pomdp, " if error.line else ""
        raise LayoutError(f"{place}{error}", key=("pomdp",)) from None


def _grid(entries: dict[str, Any], text: str, roles: Mapping[str, str]) -> tuple[GridWorld, str]:
    check_keys(entries, _GRID_KEYS, "key")
    declared = {}
    for symbol, definition in _expect(entries, "tiles", dict, "a table, under [tiles]").items():
        with under("tiles", symbol):
            if symbol in _GRID_KEYS:
                raise LayoutError(f"{symbol} is under [tiles]; move it above that line")
            declared[symbol] = read_tile(definition)
    reader = MapReader(USUAL, declared, roles)

    def draw(table: Mapping[str, Any], *key: str | int) -> Drawn:
        if "map" not in table:
            raise LayoutError("there is no map; add map = '''...''' with its rows, or transitions")
        rows = _expect(table, "map", str, "rows of cells between ''' and '''")
        try:
            return reader.read(rows)
        except LayoutError as error:
            offset = find_entry(text, (*key, "map"))
            # TOML drops a line break that follows the opening quotes.
            dropped = re.compile(r"""[ \t]*('''|\"\"\")\n""").match(text, offset) is not None
            error.line = line_at(text, offset) + (error.line and error.line - 1 + dropped)
            raise

    drawn = draw(entries)
    changes = []
    for index, change in enumerate(_expect(entries, "change", list, "written [[change]]")):
        with under("change", index):
            if not isinstance(change, dict) or "at_step" not in change:
                raise LayoutError("a [[change]] needs at_step and map")
            check_keys(change, ("at_step", "map"), "key of a change")
            later = draw(change, "change", index)
            if later.edges is not None and not np.array_equal(later.edges, drawn.edges):  # type: ignore[arg-type]
                raise LayoutError("thin walls cannot change; draw them as on the first map", key=("map",))
            changes.append(MapChange(AT_STEP.parse(change["at_step"]), later.cells))
    reader.check_roles_used()
    world = GridWorld(
        cells=drawn.cells,
        edges=drawn.edges,
        tiles={**reader.form.tiles, **reader.tiles},
        wind=tuple(_expect(entries, "wind", list, "a list with a whole number for each column")),
        changes=tuple(changes),
        **{**reader.form.rules, **{key: entries[key] for key in _GRID_HEADING if key in entries}},
    )
    if "goal_reward" in entries:
        world = world.with_rules({"goal_reward": entries["goal_reward"]})
    return world, drawn.reading


def _table(entries: dict[str, Any]) -> TableWorld:
    check_keys(entries, _TABLE_KEYS, "key of a transition table")
    transitions = []
    for index, row in enumerate(_expect(entries, "transitions", list, "a list of rows")):
        try:
            if not isinstance(row, list) or len(row) not in (5, 6):
                raise LayoutError(
                    f"a row is [state, action, next_state, probability, reward], not {row!r:.60}"
                )
            transitions.append(read_transition(*row))
        except LayoutError as error:
            error.key = ("transitions", index)
            raise
    with under("terminal"):
        terminal = [
            as_name(name, "a state") for name in _expect(entries, "terminal", list, "a list of states")
        ]
    return table_world(transitions, terminal, **table_options(entries))


def table_options(entries: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a table, other than its rows, that a layout's entries give."""
    _check_labels(entries)
    options = {key: entries[key] for key in _HEADING if key in entries}
    with under("start"):
        start = entries.get("start", [])
        if not isinstance(start, dict):
            names = start if isinstance(start, list) else [start]
            start = {as_name(name, "the start"): 1 for name in names}
        options["start"] = {
            as_name(name, "the start"): _WEIGHT.parse(weight) for name, weight in start.items()
        }
    parts = _expect(entries, "state_parts", list, "a list of names")
    with under("state_parts"):
        options["state_parts"] = tuple(as_name(part, "a part of a state") for part in parts)
    for setting in (_SPREAD, _SEED):
        with under(setting.name):
            options[setting.name] = setting.parse(entries.get(setting.name, 0))
    policies = _expect(entries, "policies", dict, "a table of policies by name")
    with under("policies"):
        options["policies"] = {as_name(name, "a policy"): _policy(policies, name) for name in policies}
    return options | {"features": _expect(entries, "features", dict, "a table, under [features]")}


def _policy(policies: Mapping[str, Any], name: str) -> Policy:
    choices = _expect(
        policies, name, dict, "a table with an action, or probabilities of actions, for each state"
    )
    return {
        state: {
            str(action): COLUMNS["probability"].parse(chance)
            for action, chance in (choice.items() if isinstance(choice, dict) else [(choice, 1)])
        }
        for state, choice in choices.items()
    }
