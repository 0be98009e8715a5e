import gymnasium as gym
import numpy as np


class Thermo(gym.Env):
    """Keep a room at 21C. bug: 'alias' returns one array mutated in place; 'sign' flips the reward; 'oob' leaves the space; 'term' reports the time limit as terminated"""

    def __init__(self, bug="none"):
        self.bug = bug
        self.observation_space = gym.spaces.Box(
            np.array([0, -10], np.float32), np.array([40, 30], np.float32)
        )
        self.action_space = gym.spaces.Discrete(3)
        self.s = np.zeros(2, np.float32)

    def _o(self):
        if self.bug == "oob":
            return self.s * 1.8 + 32
        return self.s if self.bug == "alias" else self.s.copy()

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.s[:] = self.np_random.uniform([10, 0], [30, 20])
        self.t = 0
        return self._o(), {}

    def step(self, a):
        self.t += 1
        self.s[0] += 0.05 * (self.s[1] - self.s[0]) + (a - 1) * 1.2
        self.s[0] = np.clip(self.s[0], 0, 40)
        r = -abs(float(self.s[0]) - 21) / 10
        if self.bug == "sign":
            r = -r
        if self.bug == "nan" and self.t == 37 and a == 2:
            r = float("nan")
        return self._o(), r, False, self.t >= 50, {"temp": float(self.s[0])}


gym.register("Thermo-v0", entry_point=Thermo)
