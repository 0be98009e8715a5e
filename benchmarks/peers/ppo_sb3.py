"""Stable-Baselines3's PPO on CartPole, with the settings of ppo_rejax.py. Prints steps/s."""

import torch
from problems import median_seconds
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

STEPS = 5120
torch.set_num_threads(1)
model = PPO(
    "MlpPolicy",
    make_vec_env("CartPole-v1", 8),
    n_steps=64,
    batch_size=64,
    n_epochs=4,
    learning_rate=1e-3,
    policy_kwargs={"activation_fn": torch.nn.ReLU},
    seed=0,
    device="cpu",
)
print(STEPS / median_seconds(lambda: model.learn(STEPS, reset_num_timesteps=False)))
