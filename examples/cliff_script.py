"""Q-learning on the cliff, with one mistake. `rltui check examples/cliff_script.py` finds it."""

import gymnasium as gym
import numpy as np

rng = np.random.default_rng(0)
env = gym.make("CliffWalking-v1", max_episode_steps=200)
Q = np.zeros((48, 4))
alpha, gamma, epsilon = 0.1, 0.99, 0.1

for episode in range(100):
    state, _ = env.reset(seed=episode)
    total, done = 0, False
    while not done:
        best = np.flatnonzero(Q[state] == Q[state].max())
        action = rng.integers(4) if rng.random() < epsilon else rng.choice(best)
        next_state, reward, terminated, truncated, _ = env.step(action)
        future = 0 if terminated else np.argmax(Q[next_state])
        Q[state, action] += alpha * (reward + gamma * future - Q[state, action])
        state, total, done = next_state, total + reward, terminated or truncated
    print(f"episode {episode}: return {total}")
