"""The problems that every peer solves, and how they are timed."""

import statistics
import time

import numpy as np
from scipy.ndimage import label

ALPHA, GAMMA, EPSILON = 0.1, 0.99, 0.1
LAKE = "SFFFFFFFFFFFFFFFFFFHFFFFFFFFFHFFFFFHFFFFFHHFFFHFFHFFHFHFFFFHFFFG"
MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0))


def lake():
    """FrozenLake 8x8: successor[s, a, k] for k uniform in 0..2, and reward and end on entering s."""
    successor = np.zeros((64, 4, 3), np.int32)
    for s, a, k in np.ndindex(successor.shape):
        dr, dc = MOVES[(a + k - 1) % 4]
        successor[s, a, k] = np.clip(s // 8 + dr, 0, 7) * 8 + np.clip(s % 8 + dc, 0, 7)
    return successor, np.array([c == "G" for c in LAKE], float), np.array([c in "GH" for c in LAKE])


def maze(n, seed=0):
    """Open cells of a connected n x n maze with a fifth walls. The last open cell is the goal."""
    regions, _ = label(np.random.default_rng(seed).random((n, n)) >= 0.2)
    return regions == np.bincount(regions.ravel())[1:].argmax() + 1


def maze_layout(is_open):
    """The same maze as an rltui layout."""
    cells = np.where(is_open, ".", "#")
    cells.flat[np.flatnonzero(is_open)[[0, -1]]] = "S", "G"
    rows = "\n".join(map("".join, cells))
    tiles = "[tiles]\nG = { reward = -1, terminal = true }\n"
    return f"gamma = {GAMMA}\nslip = 0.2\nmap = '''\n{rows}\n'''\n{tiles}"


def median_seconds(work, repeats=3):
    """One warm-up call, then the median CPU time."""
    times = []
    for _ in range(repeats + 1):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return statistics.median(times[1:])
