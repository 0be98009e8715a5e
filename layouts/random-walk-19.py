"""A longer random walk, paying -1 on the left and 1 on the right: try n-step methods and traces."""

# After Sutton & Barto, Example 7.1.
algo = "n-step-td"
gamma = 1
starts = [10]


def actions(state):
    return ["step"] if 1 <= state <= 19 else []


def outcomes(state, action):
    yield 0.5, state - 1, -1 if state == 1 else 0
    yield 0.5, state + 1, 1 if state == 19 else 0
