"""Two correct environments in different styles, which tests edit."""

# The shortest way to the goal costs more than the goal pays.
GRID = """
import gymnasium as gym
import numpy as np
from gymnasium import spaces
MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
class World(gym.Env):
    observation_space = spaces.MultiDiscrete([4, 4])
    action_space = spaces.Discrete(4)
    steps = 0
    def observe(self):
        return self.cell.copy()
    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = np.array([0, 0])
        self.steps = 0
        return self.observe(), {}
    def step(self, action):
        self.steps += 1
        move = MOVES[action]
        slips = self.np_random.random() < 0.1
        self.cell[:] = np.clip(self.cell + move * (not slips), 0, 3)
        at_goal = tuple(self.cell) == (3, 3)
        in_pit = tuple(self.cell) == (1, 0)
        reward = 10.0 if at_goal else -1.0
        reward -= 100 * in_pit
        terminated = at_goal or in_pit
        truncated = self.steps >= 30
        return self.observe(), reward, terminated, truncated, {}
"""
# Keep a drifting boat in the middle of a river. Its observations are real numbers.
RIVER = """
import random
import gymnasium as gym
import numpy as np
class World(gym.Env):
    def __init__(self):
        self.observation_space = gym.spaces.Box(-2, 2, (2,))
        self.action_space = gym.spaces.Discrete(3)
        self.boat = np.zeros(2, np.float32)
        self.left = 40
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.boat[:] = self.np_random.uniform(-0.2, 0.2), 0
        self.left = 40
        return np.array(self.boat), {}
    def step(self, action):
        self.left -= 1
        self.boat[1] = np.clip(self.boat[1] + 0.03 * (action - 1), -0.3, 0.3)
        self.boat[0] += self.boat[1]
        aground = bool(abs(self.boat[0]) > 1)
        pay = 1 - abs(float(self.boat[0]))
        return np.array(self.boat), pay, aground, self.left <= 0, {}
"""
