"""Stake part of your capital on an unfair coin, to reach 100 before 0. Many stakes tie."""

# After Sutton & Barto, Example 4.3.
GOAL, HEADS = 100, 0.4

algo = "q-learning:alpha=0.01,epsilon=0.5"
max_steps = 10_000
gamma = 1
state_parts = ["capital"]
starts = range(1, GOAL)


def actions(capital):
    return range(1, min(capital, GOAL - capital) + 1)


def outcomes(capital, stake):
    yield HEADS, capital + stake, 1 if capital + stake == GOAL else 0
    yield 1 - HEADS, capital - stake, 0
