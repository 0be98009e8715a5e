"""Sutton & Barto's pseudocode, written plainly and slowly, to be fed recorded steps.

A table is a list of lists, with only the offered actions. At a time limit a return goes on with an estimate.
"""

import math
from collections import Counter, defaultdict


def episodes(steps):
    """The last one may be unfinished."""
    episode = []
    for step in steps:
        episode.append(step)
        if over(step):
            yield episode
            episode = []
    if episode:
        yield episode


def over(step):
    return step.terminated or step.truncated


def sampled(q, step):
    return 0 if step.terminated else q[step.next_state][step.next_action]


def best(q, step):
    return 0 if step.terminated else max(q[step.next_state])


def greedy(values, epsilon=0):
    ties = values.count(max(values))
    return [epsilon / len(values) + (1 - epsilon) * (value == max(values)) / ties for value in values]


def expected(q, step, epsilon=0.1):
    return (
        0
        if step.terminated
        else sum(map(math.prod, zip(greedy(q[step.next_state], epsilon), q[step.next_state], strict=True)))
    )


def one_step(q, steps, gamma, following, alpha=0.1):
    for t in steps:
        q[t.state][t.action] += alpha * (t.reward + gamma * following(q, t) - q[t.state][t.action])


def double_q(tables, steps, gamma, tosses, alpha=0.1):
    for t, (which, top) in zip(steps, tosses, strict=True):
        q, other = tables[which], tables[1 - which]
        assert q[t.next_state][top] == max(q[t.next_state])
        target = t.reward + (0 if t.terminated else gamma * other[t.next_state][top])
        q[t.state][t.action] += alpha * (target - q[t.state][t.action])


def n_step(q, steps, gamma, n, alpha=0.1):
    for episode in episodes(steps):
        for tau in range(len(episode) if over(episode[-1]) else len(episode) - n + 1):
            window, t = episode[tau : tau + n], episode[tau]
            total = sum(gamma**i * step.reward for i, step in enumerate(window))
            total += gamma ** len(window) * sampled(q, window[-1])
            q[t.state][t.action] += alpha * (total - q[t.state][t.action])


def with_traces(q, steps, gamma, lambda_, replacing, watkins, alpha=0.1):
    for episode in episodes(steps):
        e = defaultdict(float)
        for t in episode:
            delta = t.reward + gamma * (best if watkins else sampled)(q, t) - q[t.state][t.action]
            explores = watkins and sampled(q, t) != best(q, t)
            e[t.state, t.action] = 1 if replacing else e[t.state, t.action] + 1
            for s, a in e:
                q[s][a] += alpha * delta * e[s, a]
                e[s, a] *= 0 if explores else gamma * lambda_


def monte_carlo(q, steps, gamma, every, alpha=None):
    """For whole episodes. At a time limit it takes the greedy value, so control must not meet one."""
    returns = defaultdict(list)
    for episode in (episode for episode in episodes(steps) if over(episode[-1])):
        total, pairs = best(q, episode[-1]), [(t.state, t.action) for t in episode]
        for time, (s, a) in reversed(list(enumerate(pairs))):
            total = gamma * total + episode[time].reward
            if every or (s, a) not in pairs[:time]:
                returns[s, a].append(total)
                mean = sum(returns[s, a]) / len(returns[s, a])
                q[s][a] = q[s][a] + alpha * (total - q[s][a]) if alpha else mean


def off_policy(q, steps, gamma, weighted, epsilon):
    samples = defaultdict(list)
    for episode in (episode for episode in episodes(steps) if over(episode[-1])):
        behaviour = [greedy(q[t.state], epsilon)[t.action] for t in episode]
        total, ratio = best(q, episode[-1]), 1
        for t, chance in zip(episode[::-1], behaviour[::-1], strict=True):
            total = gamma * total + t.reward
            seen = samples[t.state, t.action]
            seen.append((ratio, total))
            divisor = sum(w for w, _ in seen) if weighted else len(seen)
            if ratio or not weighted:
                q[t.state][t.action] = sum(w * g for w, g in seen) / divisor
            ratio *= greedy(q[t.state])[t.action] / chance


def dyna(q, steps, gamma, planned, kappa=None):
    model, tried = {}, Counter()
    for now, (t, pairs) in enumerate(zip(steps, planned, strict=True), 1):
        one_step(q, [t], gamma, best)
        model[t.state, t.action], tried[t.state, t.action] = t, now
        for s, a in pairs:
            if kappa is None:
                one_step(q, [model[s, a]], gamma, best)
                continue
            assert any(state == s for state, _ in model)
            step = model.get((s, a), t._replace(state=s, action=a, next_state=s, reward=0, terminated=False))
            one_step(
                q, [step._replace(reward=step.reward + kappa * math.sqrt(now - tried[s, a]))], gamma, best
            )


def prioritized_sweeping(q, steps, gamma, n, theta=1e-4):
    model, queue = {}, {}

    def insert(t):
        priority = abs(t.reward + gamma * best(q, t) - q[t.state][t.action])
        if priority > theta:
            queue[t.state, t.action] = max(priority, queue.get((t.state, t.action), 0))

    for t in steps:
        model[t.state, t.action] = t
        insert(t)
        for _ in range(n):
            if queue:
                first = max(sorted(queue), key=queue.get)
                del queue[first]
                one_step(q, [model[first]], gamma, best)
                for step in model.values():
                    if step.next_state == first[0]:
                        insert(step)


def certainty_equivalence(q, steps, gamma):
    outcomes = defaultdict(list)
    for t in steps:
        outcomes[t.state, t.action].append(t)
    for _ in range(150):
        for (s, a), seen in outcomes.items():
            q[s][a] = sum(t.reward + gamma * best(q, t) for t in seen) / len(seen)


def ascend(h, t, amount):
    weights = [math.exp(preference) for preference in h[t.state]]
    for a, weight in enumerate(weights):
        h[t.state][a] += amount * ((a == t.action) - weight / sum(weights))


def reinforce(h, v, steps, gamma, baseline, alpha=0.1):
    for episode in (episode for episode in episodes(steps) if over(episode[-1])):
        tail = 0 if episode[-1].terminated else v[episode[-1].next_state]
        for time, t in enumerate(episode):
            rest = [step.reward for step in episode[time:]] + [tail]
            total = sum(gamma**k * reward for k, reward in enumerate(rest))
            delta = total - v[t.state]
            v[t.state] += alpha * delta
            ascend(h, t, alpha * gamma**time * (delta if baseline else total))


def actor_critic(h, v, steps, gamma, fading, alpha=0.1):
    for episode in episodes(steps):
        for time, t in enumerate(episode):
            delta = t.reward + (0 if t.terminated else gamma * v[t.next_state]) - v[t.state]
            v[t.state] += alpha * delta
            ascend(h, t, alpha * fading**time * delta)
