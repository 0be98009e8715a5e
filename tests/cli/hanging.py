"""An environment and an algorithm that hang. Each first writes to `hung` how many steps it has finished."""

ENV = "hanging_env.py"
AGENT = "hanging_agent.py"
GYM_ID = "gym:hanging_env:Hanging-v0"

_ENV = """
import sys, time
from pathlib import Path
import gymnasium as gym

class Hanging(gym.Env):
    action_space = gym.spaces.Discrete(2)
    observation_space = gym.spaces.Discrete(6)

    def __init__(self, swallows=False):
        self.swallows = swallows
        self.calls = 0

    def reset(self, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        self.calls += 1
        while self.calls >= 300:
            Path("hung.tmp").write_text(str(steps_finished()))
            Path("hung.tmp").rename("hung")
            try:
                time.sleep(1000)
            except BaseException:
                if not self.swallows:
                    raise
        self.state = min(5, max(0, self.state + (1 if action else -1)))
        return self.state, float(self.state == 5), self.state == 5, False, {}

def steps_finished():
    # rltui also steps an environment to try it and to score, so its own calls are not the run's steps.
    frame = sys._getframe()
    while frame and frame.f_code.co_qualname != "Engine.advance":
        frame = frame.f_back
    return frame.f_locals["self"].steps if frame else -1

# In a wrapper it is not copied and explored, so only the run can hang.
gym.register("Hanging-v0", entry_point=lambda **given: gym.Wrapper(Hanging(**given)), max_episode_steps=50)
"""

_AGENT = """
import time
from pathlib import Path
import numpy as np

class Agent:
    def __init__(self, states, actions):
        self.q = np.zeros((states, actions))
        self.steps = 0

    def act(self, state, rng):
        return rng.integers(self.choices[state])

    def learn(self, state, action):
        self.q[state, action] += 1
        if self.steps == 40:
            Path("hung.tmp").write_text("40")
            Path("hung.tmp").rename("hung")
            time.sleep(1000)
        self.steps += 1
"""


def write_hanging_code(folder):
    (folder / ENV).write_text(_ENV)
    (folder / AGENT).write_text(_AGENT)
