"""Every reward is 0, yet off-policy TD with these features diverges."""

# After Sutton & Barto, Figure 11.1.
algo = """off-policy-td: policy=solid behaviour=behaviour epsilon=0 alpha=0.01
    inputs=features scale-alpha=false initial-weights=1,1,1,1,1,1,10,1"""
gamma = 0.99
starts = range(1, 8)
actions = ["dashed", "solid"]
policies = {"behaviour": lambda state: {"dashed": 6 / 7, "solid": 1 / 7}}


def outcomes(state, action):
    if action == "solid":
        return [(1, 7, 0)]
    return [(1 / 6, upper, 0) for upper in range(1, 7)]


def features(state):
    own, shared = (1, 2) if state == 7 else (2, 1)
    return [own if index == state else 0 for index in range(1, 8)] + [shared]
