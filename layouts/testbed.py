"""Ten noisy arms whose means are drawn anew for each run: average many runs to compare exploration."""

# After Sutton & Barto, section 2.3.
gamma = 1
reward_spread = 1
starts = ["casino"]
actions = [f"arm{number}" for number in range(1, 11)]


def outcomes(state, arm):
    yield 1, None, 0, 1  # The last number is the reward's standard deviation.
