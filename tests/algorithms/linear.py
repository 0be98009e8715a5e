"""The book's linear methods with dense vectors, written plainly and slowly, to be fed recorded steps.

`x(state, action)` is a feature vector, and `w` is changed in place.
"""

import numpy as np

from tests.algorithms.textbook import episodes, over


def following(x, t):
    return 0 * x(t.state, t.action) if t.terminated else x(t.next_state, t.next_action)


def n_step(w, x, steps, gamma, alpha, n):
    for episode in episodes(steps):
        end = len(episode)
        for tau in range(end if over(episode[-1]) else end - n + 1):
            window = episode[tau : tau + n]
            G = sum(gamma**k * t.reward for k, t in enumerate(window))
            G += gamma ** len(window) * w @ following(x, window[-1])
            here = x(window[0].state, window[0].action)
            w += alpha * (G - w @ here) * here


def q_learning(w, x, steps, gamma, alpha, actions):
    for t in steps:
        best = 0 if t.terminated else max(w @ x(t.next_state, a) for a in range(actions))
        w += alpha * (t.reward + gamma * best - w @ x(t.state, t.action)) * x(t.state, t.action)


def monte_carlo(w, x, steps, gamma, alpha):
    for episode in filter(lambda episode: over(episode[-1]), episodes(steps)):
        G = w @ following(x, episode[-1])
        for t in reversed(episode):
            G = t.reward + gamma * G
            w += alpha * (G - w @ x(t.state, 0)) * x(t.state, 0)


def sarsa_lambda(w, x, steps, gamma, alpha, lambda_, traces, actions=1):
    for episode in episodes(steps):
        z = np.zeros_like(w)
        for t in episode:
            here = x(t.state, t.action)
            z *= gamma * lambda_
            if traces == "clearing":
                z[sum(x(t.state, a) for a in range(actions)) != 0] = 0
            z = z + here if traces == "accumulating" else np.where(here != 0, here, z)
            w += alpha * (t.reward + gamma * w @ following(x, t) - w @ here) * z


def lambda_return(steps, values, gamma, lambda_):
    """Equation 12.3, from the first of `steps`. `values[k]` is the estimate of what follows step k."""
    returns = [
        sum(gamma**k * t.reward for k, t in enumerate(steps[:n])) + gamma**n * values[n - 1]
        for n in range(1, len(steps) + 1)
    ]
    early = sum(lambda_**k * G for k, G in enumerate(returns[:-1]))
    return (1 - lambda_) * early + lambda_ ** (len(steps) - 1) * returns[-1]


def offline_lambda_return(w, x, steps, gamma, alpha, lambda_):
    for episode in filter(lambda episode: over(episode[-1]), episodes(steps)):
        values = [w @ following(x, t) for t in episode]
        for time, t in enumerate(episode):
            G = lambda_return(episode[time:], values[time:], gamma, lambda_)
            w += alpha * (G - w @ x(t.state, 0)) * x(t.state, 0)


def online_lambda_return(w, x, steps, gamma, alpha, lambda_):
    """Section 12.4, which redoes the episode at every step. True online methods equal it."""
    for episode in episodes(steps):
        first, values = w.copy(), []
        for horizon, newest in enumerate(episode, 1):
            values.append(w @ following(x, newest))
            w[:] = first
            for time, t in enumerate(episode[:horizon]):
                G = lambda_return(episode[time:horizon], values[time:], gamma, lambda_)
                w += alpha * (G - w @ x(t.state, t.action)) * x(t.state, t.action)


def tdc(w, x, steps, ratios, gamma, alpha, beta):
    """With a beta of 0, semi-gradient off-policy TD(0)."""
    v = np.zeros_like(w)
    for t, rho in zip(steps, ratios, strict=True):
        here, there = x(t.state, 0), following(x, t)
        delta = t.reward + gamma * w @ there - w @ here
        w += alpha * rho * (delta * here - gamma * there * (here @ v))
        v += beta * rho * (delta - v @ here) * here


def differential_sarsa(w, x, steps, alpha, beta):
    gain = 0
    for t in steps:
        delta = t.reward - gain + w @ following(x, t) - w @ x(t.state, t.action)
        gain += beta * delta
        w += alpha * delta * x(t.state, t.action)
    return gain


def score(theta, x, state, action, actions):
    """∇ln π(action|state) of a softmax, equation 13.9."""
    vectors = np.array([x(state, a) for a in range(actions)])
    weights = np.exp(vectors @ theta)
    return vectors[action] - weights @ vectors / weights.sum()


def actor_critic(theta, x, phi, steps, gamma, alpha, critic_alpha, actions):
    w = np.zeros(len(phi[0]))
    for episode in episodes(steps):
        for time, t in enumerate(episode):
            delta = t.reward + gamma * (not t.terminated) * w @ phi[t.next_state] - w @ phi[t.state]
            w += critic_alpha * delta * phi[t.state]
            theta += alpha * gamma**time * delta * score(theta, x, t.state, t.action, actions)


def reinforce(theta, x, phi, steps, gamma, alpha, critic_alpha, actions):
    w = np.zeros(len(phi[0]))
    for episode in filter(lambda episode: over(episode[-1]), episodes(steps)):
        tail = (not episode[-1].terminated) * w @ phi[episode[-1].next_state]
        for time, t in enumerate(episode):
            rest = episode[time:]
            G = sum(gamma**k * later.reward for k, later in enumerate(rest)) + gamma ** len(rest) * tail
            delta = G - w @ phi[t.state]
            w += critic_alpha * delta * phi[t.state]
            theta += alpha * gamma**time * delta * score(theta, x, t.state, t.action, actions)
