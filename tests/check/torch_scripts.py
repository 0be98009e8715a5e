"""Short, correct PyTorch scripts, which tests edit."""

HEAD = """
import copy, random
import gymnasium as gym
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical, Normal
torch.set_num_threads(1)
torch.manual_seed(0)
random.seed(0)
env = gym.make("CartPole-v1")
env.action_space.seed(0)
state, _ = env.reset(seed=0)
gamma = 0.97
def tensors(rows):
    return [torch.tensor(np.array(column), dtype=torch.float32) for column in zip(*rows)]
"""
DQN = (
    HEAD
    + """
network = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2))
target = copy.deepcopy(network)
optimizer = torch.optim.Adam(network.parameters(), lr=0.001)
memory = []
for step in range(1200):
    if random.random() < max(0.1, 1 - step / 600):
        action = int(env.action_space.sample())
    else:
        action = network(torch.tensor(state)).argmax().item()
    next_state, reward, terminated, truncated, _ = env.step(action)
    memory.append((state, action, reward, next_state, terminated))
    state = env.reset()[0] if terminated or truncated else next_state
    if step >= 100 and step % 2:
        states, actions, rewards, next_states, ended = tensors(random.sample(memory, 48))
        actions = actions.long()
        predictions = network(states).gather(1, actions[:, None]).squeeze(1)
        with torch.no_grad():
            future = target(next_states).max(dim=1).values
            targets = rewards + gamma * future * (1 - ended)
        loss = ((predictions - targets) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    if step % 100 == 0:
        target.load_state_dict(network.state_dict())
"""
)
PPO = (
    HEAD
    + """
actor = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 2))
critic = nn.Sequential(nn.Linear(4, 32), nn.Tanh(), nn.Linear(32, 1))
optimizer = torch.optim.Adam([*actor.parameters(), *critic.parameters()], lr=0.01)
lam = 0.9
def policy_at(states):
    policy = Categorical(probs=actor(states).softmax(dim=-1))
    return policy
for update in range(6):
    rollout = []
    for step in range(200):
        with torch.no_grad():
            policy = policy_at(torch.tensor(state))
            action = policy.sample()
        next_state, reward, terminated, truncated, _ = env.step(action.numpy())
        rollout.append((state, action, policy.log_prob(action), reward, next_state, terminated, truncated))
        state = env.reset()[0] if terminated or truncated else next_state
    states, actions, old_log_probs, rewards, next_states, ended, cut = tensors(rollout)
    with torch.no_grad():
        old_values = critic(states).squeeze(1)
        deltas = rewards + gamma * critic(next_states).squeeze(1) * (1 - ended) - old_values
    returns, carried = old_values.clone(), 0
    for t in reversed(range(200)):
        carried = deltas[t] + gamma * lam * carried * (1 - ended[t]) * (1 - cut[t])
        returns[t] += carried
    for epoch in range(4):
        for rows in torch.randperm(200).split(50):
            policy = policy_at(states[rows])
            log_probs = policy.log_prob(actions[rows])
            values = critic(states[rows]).squeeze(1)
            advantages = (returns - old_values)[rows]
            ratio = (log_probs - old_log_probs[rows]).exp()
            clipped = ratio.clamp(0.9, 1.1)
            objective = torch.min(ratio * advantages, clipped * advantages)
            loss = ((values - returns[rows]) ** 2 - objective - 0.02 * policy.entropy()).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
"""
)
# Edits that make it an actor-critic, with one gradient step on each rollout.
ACTOR_CRITIC = (
    ("range(4):", "range(1):"),
    (".split(50)", ".split(200)"),
    ("advantages = (returns - old_values)[rows]", "advantages = returns[rows] - values.detach()"),
    ("torch.min(ratio * advantages, clipped * advantages)", "log_probs * advantages"),
)
GAUSSIAN = (
    ('"CartPole-v1"', '"Pendulum-v1", max_episode_steps=70'),
    ("actor = nn.Sequential(nn.Linear(4", "actor = nn.Sequential(nn.Linear(3"),
    ("critic = nn.Sequential(nn.Linear(4", "critic = nn.Sequential(nn.Linear(3"),
    ("nn.Linear(32, 2)", "nn.Linear(32, 1)"),
    ("Categorical(probs=actor(states).softmax(dim=-1))", "Normal(actor(states).squeeze(-1), 0.5)"),
    ("env.step(action.numpy())", "env.step([action.item()])"),
    (" - 0.02 * policy.entropy()", ""),
)
REINFORCE = (
    HEAD
    + """
actor = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2))
optimizer = torch.optim.SGD(actor.parameters(), lr=0.001)
for episode in range(40):
    state, done, log_probs, rewards = env.reset()[0], False, [], []
    while not done:
        policy = Categorical(logits=actor(torch.tensor(state)))
        action = policy.sample()
        state, reward, terminated, truncated, _ = env.step(action.item())
        log_probs.append(policy.log_prob(action))
        rewards.append(reward)
        done = terminated or truncated
    returns = [0]
    for paid in reversed(rewards):
        returns.insert(0, paid + gamma * returns[0])
    loss = -(torch.stack(log_probs) * torch.tensor(returns[:-1])).sum()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
"""
)
