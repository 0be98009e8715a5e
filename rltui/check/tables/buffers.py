"""Telling a buffer of steps from a table of values. A script writes to both after each step."""

import numpy as np

from rltui.check.episodes import share
from rltui.check.record import Record

SAMPLED_WRITES = 20_000
FEWEST_MOVES = 10
FEWEST_ROWS = 4  # Double Q-learning may keep its two tables in one array.


def is_buffer(record: Record, table: int) -> bool:
    """Whether its rows are filled in order, again and again, whatever state the agent is in."""
    writes = record.writes[(record.writes["table"] == table) & (record.writes["site"] >= 0)][:SAMPLED_WRITES]
    firsts = [record.keys[entry][0] for entry in writes["entry"].tolist()]
    if not all(isinstance(first, int) for first in firsts):
        return False
    rows = np.array(firsts)
    moves = np.flatnonzero(np.diff(rows))
    starts_again = (rows[moves] == rows.max()) & (rows[moves + 1] == 0)
    is_long = len(moves) >= FEWEST_MOVES and rows.max() >= FEWEST_ROWS - 1
    if not is_long or share((np.diff(rows)[moves] == 1) | starts_again) < 0.99:
        return False
    observed = record.steps["obs"][np.maximum(writes["steps"] - 1, 0)].tolist()
    is_state = [
        key >= 0 and record.keys[key][:1] == (row,) for key, row in zip(observed, firsts, strict=True)
    ]
    return share(np.array(is_state)) < 0.5
