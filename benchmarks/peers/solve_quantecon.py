"""QuantEcon's sparse modified policy iteration on `maze(N, SEED)`. Prints the start's value, then seconds."""

import sys

import numpy as np
import scipy.sparse as sp
from problems import GAMMA, MOVES, maze, median_seconds
from quantecon.markov import DiscreteDP

is_open = maze(*map(int, sys.argv[1:]))
rows, columns = np.nonzero(is_open)
count = len(rows)
states = np.arange(count)
ids = np.full(np.add(is_open.shape, 2), -1)
ids[rows + 1, columns + 1] = states
move = np.stack([ids[rows + 1 + dr, columns + 1 + dc] for dr, dc in MOVES], 1)
move = np.where(move < 0, states[:, None], move)
move[-1] = count - 1
landing = move[:, [[a, (a + 1) % 4, (a + 3) % 4] for a in range(4)]].ravel()
P = sp.csr_matrix((np.tile([0.8, 0.1, 0.1], 4 * count), (np.repeat(np.arange(4 * count), 3), landing)))
R = np.where(states == count - 1, 0.0, -1.0).repeat(4)
model = DiscreteDP(R, P, GAMMA, states.repeat(4), np.tile(np.arange(4), count))

results = []
seconds = median_seconds(lambda: results.append(model.solve("mpi", epsilon=2e-6, max_iter=5000)), repeats=1)
print(results[0].v[0], seconds)
