"""Q-learning as most courses write it. Prints steps/s."""

import gymnasium
import numpy as np
from problems import ALPHA, EPSILON, GAMMA, median_seconds

STEPS = 50_000


def train():
    env, rng, q = gymnasium.make("FrozenLake8x8-v1"), np.random.default_rng(0), np.zeros((64, 4))
    s, _ = env.reset(seed=0)
    for _ in range(STEPS):
        if rng.random() < EPSILON:
            a = rng.integers(4)
        else:
            best = np.flatnonzero(q[s] == q[s].max())
            a = best[0] if len(best) == 1 else best[rng.integers(len(best))]
        after, reward, terminated, truncated, _ = env.step(int(a))
        q[s, a] += ALPHA * (reward + GAMMA * q[after].max() - q[s, a])
        s = env.reset()[0] if terminated or truncated else after


print(STEPS / median_seconds(train))
