"""Q-learning, to copy and change.

rltui cliff --algo examples/template.py
rltui check examples/template.py --against q-learning
"""

import numpy as np


class Agent:
    alpha = 0.1  # An attribute named like a setting becomes a field of the form, and a flag.
    epsilon = 0.1

    def __init__(self, states, actions):
        self.q = np.zeros((states, actions))

    def row(self, state):
        return self.q[state, : self.choices[state]]  # In some worlds a state offers fewer actions.

    def act(self, state, rng):
        row = self.row(state)
        if rng.random() < self.epsilon:
            return rng.integers(len(row))
        return rng.choice(np.flatnonzero(row == row.max()))

    def learn(self, state, action, reward, next_state, terminated):
        target = reward if terminated else reward + self.gamma * self.row(next_state).max()
        self.q[state, action] += self.alpha * (target - self.q[state, action])
