"""A random walk in jumps of up to 100 over 1,000 states: a first use for function approximation."""

# After Sutton & Barto, Example 9.1.
import numpy as np

STATES, JUMP = 1000, 100

algo = "mc-prediction:inputs=bins,bins=10,alpha=2e-5,visits=every"
max_steps = 100_000
gamma = 1
starts = [500]
actions = ["step"]


def outcomes(state, action):
    chance = 1 / (2 * JUMP)
    inside = [*range(max(state - JUMP, 1), state), *range(state + 1, min(state + JUMP, STATES) + 1)]
    yield np.full(len(inside), chance), inside, 0
    yield chance * max(JUMP - state + 1, 0), None, -1
    yield chance * max(state + JUMP - STATES, 0), None, 1
