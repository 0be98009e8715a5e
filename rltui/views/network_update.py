"""A network's update as pictures: tables of its batch and its layers, and a map of what it changed."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rltui.explain.network import BatchRow, LayerActivity, NetworkUpdate
from rltui.formatting import compact, short, three_figures
from rltui.views.layouts import Layout
from rltui.views.state_map import Quantity, StateMap
from rltui.views.table import Column, Entry, Table
from rltui.worlds.names import observation_name

MOSTLY_DEAD = 0.75  # A ReLU layer that learns well can have over half of its units off for one batch.
HEALTHY_LAYERS = (
    "under 75% dead, and no gradient at 0 or soaring",
    "under 75% dead, no zero gradient",
    "under 75% dead",
)
_BAR_WIDTH = 10


class _Field(NamedTuple):
    """A column of numbers in the batch's table."""

    heading: str
    width: int
    entry: Callable[[BatchRow], Entry]


def _value(number: float) -> Entry:
    return Entry(short(number, 6, 3))


def _signed(number: float) -> Entry:
    """In the colours of the change map: orange for up, and blue for down."""
    if math.isnan(number):
        return Entry("")
    size = short(abs(number), 5, 3)
    return Entry(f"-{size}", "accent") if number < 0 else Entry(f"+{size}", "bad")


def _ratio(row: BatchRow) -> Entry:
    text = short(row.ratio, 4, 2)
    return Entry(f"{text}*", "warning") if row.clipped else Entry(f"{text} ")


# By the attribute of a row that each shows.
_FIELDS = {
    "reward": _Field("reward", 7, lambda row: Entry(short(row.reward, 6, 3), "dim")),
    "prediction": _Field("prediction", 11, lambda row: _value(row.prediction)),
    "target": _Field("target", 7, lambda row: _value(row.target)),
    "error": _Field("error", 7, lambda row: _signed(row.error)),
    "advantage": _Field("advantage", 10, lambda row: _signed(row.advantage)),
    "ratio": _Field("ratio ", 7, _ratio),
}
_ABBREVIATIONS = {"prediction": "pred.", "advantage": "adv."}
_MAX_GAP = 2  # Added to each column, if there is room to spare.


def batch_table(rows: Sequence[BatchRow], shown: range, width: int) -> Table:
    """The rows at the positions `shown`. It has only the columns that the batch has numbers for."""
    states = [_state_text(rows[index].state) for index in shown]
    action_width = min(max(len("action"), *(len(rows[index].action) for index in shown)), 10) + 1
    fields = _fitting_fields(rows[0], width - action_width, max(map(len, states)))
    columns = [
        Column("state", max(width - action_width - _width_of(fields), 1)),
        Column("action", action_width, right=True),
        *(Column(field.heading, field.width, right=True) for field in fields.values()),
    ]
    entries = [
        [Entry(state), Entry(rows[index].action), *(field.entry(rows[index]) for field in fields.values())]
        for index, state in zip(shown, states, strict=True)
    ]
    return Table(columns, entries)


def _fitting_fields(example: BatchRow, room: int, state_width: int) -> dict[str, _Field]:
    """To leave room for the states, first the rewards are left out, and then headings are shortened."""
    fields = {name: field for name, field in _FIELDS.items() if not math.isnan(getattr(example, name))}
    # Rounded up, so that the columns do not move whenever a state's name is a little longer.
    wanted = 10 * math.ceil(state_width / 10)
    if room - _width_of(fields) < min(wanted, 30):
        fields.pop("reward", None)
    if room - _width_of(fields) < 10:
        for name in fields.keys() & _ABBREVIATIONS.keys():
            fields[name] = fields[name]._replace(heading=_ABBREVIATIONS[name], width=7)
    spare = max(room - _width_of(fields) - wanted, 0)
    gap = min(spare // max(len(fields), 1), _MAX_GAP)
    return {name: field._replace(width=field.width + gap) for name, field in fields.items()}


def _width_of(fields: dict[str, _Field]) -> int:
    return sum(field.width for field in fields.values())


def _state_text(state: str | Sequence[float]) -> str:
    return state if isinstance(state, str) else observation_name(state)


def batch_summary(rows: Sequence[BatchRow]) -> list[str]:
    """A few facts about the whole batch."""
    facts = []
    mean_error = sum(abs(row.error) for row in rows) / len(rows)
    if not math.isnan(mean_error):
        facts.append(f"mean |error| {three_figures(mean_error)}")
    if not math.isnan(rows[0].ratio):
        facts.append(f"* clipped: {sum(row.clipped for row in rows):,}")
    return facts


def layer_table(layers: Sequence[LayerActivity], width: int) -> Table:
    """With room, a bar shows each layer's share of dead units. With too little, the units are left out."""
    name_width = max(len("layer"), *(len(layer.name) for layer in layers))
    columns = [
        Column("units", 6, right=True),
        Column("activity", 9, right=True),
        Column("gradient", 9, right=True),
        Column("dead", 5, right=True),
    ]
    room = width - sum(column.width for column in columns)
    rows = list(map(_layer_entries, layers))
    if room < name_width:
        room += columns.pop(0).width
        rows = [[name, *rest] for name, _, *rest in rows]
    elif room > name_width + _BAR_WIDTH:
        columns.append(Column("", _BAR_WIDTH + 1))
        room -= _BAR_WIDTH + 1
    return Table([Column("layer", max(room, 1)), *columns], rows)


def _layer_entries(layer: LayerActivity) -> list[Entry]:
    entries = [
        Entry(layer.name),
        Entry(compact(layer.units), "dim"),
        Entry(three_figures(layer.activity)),
        Entry(three_figures(layer.grad_norm), "warning" if layer.grad_norm == 0 else "plain"),
    ]
    if math.isnan(layer.dead):
        return entries
    role = "warning" if layer.dead >= MOSTLY_DEAD else "plain"
    bar = ("█" * round(layer.dead * _BAR_WIDTH)).ljust(_BAR_WIDTH, "░")
    return [*entries, Entry(f"{layer.dead:.0%}", role), Entry(f" {bar}", "dim" if role == "plain" else role)]


def change_map(update: NetworkUpdate, layout: Layout) -> StateMap | None:
    """How far the update moved each state's value, if that is known."""
    if update.values_before is None or update.values_after is None:
        return None
    return StateMap(layout, update.values_after - update.values_before, Quantity("change", signed=True))
