"""Arrows of half blocks, for cells that are seen from the back of a room."""

from functools import cache

import numpy as np

WIDTH = 5
HEIGHT = 3  # Rows of characters. Each has two rows of pixels.
_RIGHT = ("..#..", "...#.", "#####", "...#.", "..#..")
_UP_RIGHT = (".####", "...##", "..#.#", ".#..#", "#....")
# By the step down and the step right: the picture, and its quarter turns anticlockwise.
_PICTURES = {
    (0, 1): (_RIGHT, 0),
    (-1, 0): (_RIGHT, 1),
    (0, -1): (_RIGHT, 2),
    (1, 0): (_RIGHT, 3),
    (-1, 1): (_UP_RIGHT, 0),
    (-1, -1): (_UP_RIGHT, 1),
    (1, -1): (_UP_RIGHT, 2),
    (1, 1): (_UP_RIGHT, 3),
}


@cache
def large_arrow(step: tuple[int, int]) -> list[str]:
    """Its rows of characters. There are none for staying in place."""
    if step not in _PICTURES:
        return []
    picture, turns = _PICTURES[step]
    pixels = np.zeros((2 * HEIGHT, WIDTH), int)
    pixels[:-1] = np.rot90([[pixel == "#" for pixel in row] for row in picture], turns)
    halves = pixels[::2] + 2 * pixels[1::2]
    return ["".join(" ▀▄█"[half] for half in row) for row in halves]
