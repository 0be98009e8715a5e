"""DQN on CartPole, with a mistake that PyTorch does not report. Try `rltui check` on it."""

import copy
import random
from collections import deque

import gymnasium as gym
import numpy as np
import torch
from torch import nn

gamma = 0.99
env = gym.make("CartPole-v1")
network = nn.Sequential(nn.Linear(4, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 2))
target = copy.deepcopy(network)
optimizer = torch.optim.Adam(network.parameters(), lr=0.001)
memory = deque(maxlen=10_000)


def learn():
    columns = zip(*random.sample(memory, 64), strict=True)
    states, actions, rewards, next_states, ended = (torch.tensor(np.array(each)) for each in columns)
    predictions = network(states).gather(1, actions[:, None])
    with torch.no_grad():
        targets = rewards + gamma * target(next_states).max(dim=1).values * ~ended
    loss = ((predictions - targets) ** 2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


state, _ = env.reset()
for step in range(10_000):
    epsilon = max(0.05, 1 - step / 3000)
    if random.random() < epsilon:
        action = int(env.action_space.sample())
    else:
        action = network(torch.tensor(state)).argmax().item()
    next_state, reward, terminated, truncated, _ = env.step(action)
    memory.append((state, action, reward, next_state, terminated))
    state = env.reset()[0] if terminated or truncated else next_state
    if len(memory) >= 500:
        learn()
    if step % 100 == 0:
        target.load_state_dict(network.state_dict())
