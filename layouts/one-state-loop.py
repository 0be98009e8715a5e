"""One state and a loop, where ordinary importance sampling has infinite variance."""

# After Sutton & Barto, Example 5.5.
algo = "importance-sampling:policy=left,sampling=ordinary"
gamma = 1
starts = ["s"]
actions = ["left", "right"]


def outcomes(state, action):
    if action == "left":
        return [(0.9, "s", 0), (0.1, None, 1)]
    return [(1, None, 0)]
