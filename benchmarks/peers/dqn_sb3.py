"""Stable-Baselines3's DQN. Prints updates/s."""

import gymnasium
import torch
from problems import median_seconds
from stable_baselines3 import DQN

STEPS = 1500
torch.set_num_threads(1)
model = DQN(
    "MlpPolicy",
    gymnasium.make("FrozenLake8x8-v1"),
    learning_rate=1e-3,
    buffer_size=10_000,
    learning_starts=32,
    batch_size=32,
    train_freq=1,
    target_update_interval=250,
    exploration_initial_eps=0.1,
    exploration_final_eps=0.1,
    policy_kwargs={"net_arch": [64, 64]},
    seed=0,
    device="cpu",
)
print(STEPS / median_seconds(lambda: model.learn(STEPS, reset_num_timesteps=False)))
