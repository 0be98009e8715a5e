"""The testbed with 4 added to every reward: a gradient bandit needs its baseline here."""

# After Sutton & Barto, Figure 2.5.
gamma = 1
reward_spread = 1
starts = ["casino"]
actions = [f"arm{number}" for number in range(1, 11)]


def outcomes(state, arm):
    yield 1, None, 4, 1
