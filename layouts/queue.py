"""Accept or reject customers for ten servers. It never ends, so what counts is the reward a step."""

# After Sutton & Barto, Example 10.2.
from math import comb

SERVERS, FREED, PRIORITIES = 10, 0.06, (1, 2, 4, 8)

algo = "differential-sarsa"
gamma = 1
state_parts = ["free servers", "priority"]
starts = [(SERVERS, priority) for priority in PRIORITIES]


def actions(state):
    return ["reject", "accept"] if state[0] else ["reject"]


def outcomes(state, action):
    free, priority = state
    free, reward = (free - 1, priority) if action == "accept" else (free, 0)
    busy = SERVERS - free
    for freed in range(busy + 1):
        chance = comb(busy, freed) * FREED**freed * (1 - FREED) ** (busy - freed)
        for waiting in PRIORITIES:
            yield chance / len(PRIORITIES), (free + freed, waiting), reward
