"""A map drawn with walls between its cells, in lines of `+--+` and `|`."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from rltui.arrays import Bools
from rltui.worlds.checks import LayoutError, check_states
from rltui.worlds.grid.board import Cells

# The last axis of a grid's `edges`.
BELOW = 0
RIGHT = 1
BORDER = re.compile(r"[ \t]*(?=.*-)([+o])(?:(?:-+| +)\1)+[ \t]*$")


def is_drawn(lines: Sequence[str]) -> bool:
    """Whether these lines begin such a map."""
    return len(lines) > 2 and bool(BORDER.match(lines[0])) and any("|" in line for line in lines[1:4])


def read_drawing(lines: Sequence[tuple[int, str]]) -> tuple[list[list[str]], Bools]:
    """What each cell holds, and the walls. Gaps in the outer wall count for nothing."""
    top = lines[0][1]
    posts = [column for column, sign in enumerate(top) if sign == top.lstrip()[0]]
    check_states(len(posts) * (len(lines) // 2))
    if len(lines) % 2 == 0:
        raise LayoutError("a maze ends with a line of walls, like its first", line=lines[-1][0])
    cells = []
    edges = np.zeros((len(lines) // 2, len(posts) - 1, 2), bool)
    for index, (line, text) in enumerate(lines[1:]):
        text = text.ljust(len(top))
        row, is_walls = divmod(index, 2)
        between = [text[left + 1 : right].strip() for left, right in pairwise(posts)]
        signs = f"{top.lstrip()[0]}-| " if is_walls else "| :"
        wrong = [column for column in posts if text[column] not in signs]
        wrong += [posts[n] + 1 for n, wall in enumerate(between) if is_walls and wall.strip("-")]
        if wrong or len(text) > len(top) or text[: posts[0]].strip():
            message = "this does not line up with the maze's first line; cells and lines of walls take turns"
            raise LayoutError(message, line=line, column=min(wrong, default=-1) + 1)
        if is_walls:
            edges[row, :, BELOW] = list(map(bool, between))
        else:
            edges[row, :, RIGHT] = [text[column] == "|" for column in posts[1:]]
            cells.append([held or "." for held in between])
    return cells, edges


def drawing(cells: Cells, edges: Bools) -> str:
    """Text that `read_drawing` reads back."""
    walls = edges.copy()
    walls[-1, :, BELOW] = walls[:, -1, RIGHT] = True
    lines = ["+" + "---+" * cells.shape[1]]
    for row, sides in zip(np.where(cells == ".", " ", cells).tolist(), walls.tolist(), strict=True):
        lines.append(
            "|" + "".join(f" {cell} {' |'[side[RIGHT]]}" for cell, side in zip(row, sides, strict=True))
        )
        lines.append("+" + "".join("---+" if side[BELOW] else "   +" for side in sides))
    return "\n".join(lines) + "\n"
