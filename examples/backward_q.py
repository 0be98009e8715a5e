"""Q-learning that replays each episode backwards, so that a reward reaches the start at once.

rltui compare dyna-maze --algo examples/backward_q.py --algo q-learning --runs 5 --episodes 20
"""

import numpy as np


class Agent:
    alpha = 0.1
    epsilon = 0.1

    def __init__(self, states, actions):
        self.q = np.zeros((states, actions))

    def begin(self):
        self.episode = []

    def row(self, state):
        return self.q[state, : self.choices[state]]

    def act(self, state, rng):
        row = self.row(state)
        if rng.random() < self.epsilon:
            return rng.integers(len(row))
        return rng.choice(np.flatnonzero(row == row.max()))

    def learn(self, state, action, reward, next_state, terminated, truncated):
        self.episode.append((state, action, reward, next_state, terminated))
        if terminated or truncated:
            for s, a, r, after, ended in reversed(self.episode):
                target = r if ended else r + self.gamma * self.row(after).max()
                self.q[s, a] += self.alpha * (target - self.q[s, a])
