"""Reading a grid that is given as the reward of each cell, with None for a wall."""

from collections import Counter

from rltui.formats.maps import USUAL, MapFormat
from rltui.formats.rows import number_in

_WALLS = ("none", "null", "nan")


def reward_grid(text: str) -> tuple[MapFormat, str] | None:
    """Its dialect and the map to read in it. None unless a wall or a fraction shows that these are rewards.

    Most cells have one reward, and are floor. The others are exits. The start is at the bottom left.
    """
    rows = [line.lower().split() for line in text.splitlines()]
    cells = Counter(cell for row in rows for cell in row)
    numbers = {cell: number_in(cell) for cell in cells if cell not in _WALLS}
    rewards: Counter[float | None] = Counter()
    for cell, number in numbers.items():
        rewards[number] += cells[cell]
    usual, count = max(rewards.items(), key=lambda item: item[1], default=(None, 0))
    if usual is None or None in rewards or 2 * count <= rewards.total():
        return None
    if usual.is_integer() and len(numbers) == len(cells):
        return None

    symbols = dict.fromkeys(_WALLS, "#") | {cell: "." for cell in numbers if numbers[cell] == usual}
    rows = [[symbols.get(cell, cell) for cell in row] for row in rows]
    lowest = next(row for row in reversed(rows) if "." in row)
    lowest[lowest.index(".")] = "S"
    title = f"grid of rewards (a move pays {usual:g}, slip 0.2, starting at the bottom left)"
    rules = {"step_reward": usual, "slip": 0.2}
    dialect = MapFormat(title, USUAL.symbols, separated=True, numbers=True, rules=rules)
    return dialect, "\n".join(map(" ".join, rows)) + "\n"
