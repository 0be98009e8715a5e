"""Three states look alike, and one swaps left with right: with its features, the best policy is random."""

# After Sutton & Barto, Example 13.1.
algo = "reinforce:inputs=features,alpha=0.001"
gamma = 1
starts = [0]


def actions(state):
    return ["left", "right"] if state < 3 else []


def outcomes(state, action):
    goes_right = (action == "right") != (state == 1)
    yield 1, state + 1 if goes_right else max(state - 1, 0), -1


def features(state):
    return [1]
