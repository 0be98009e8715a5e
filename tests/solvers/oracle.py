"""True values by brute force: every deterministic policy, in exact fractions."""

from fractions import Fraction
from itertools import product
from math import inf, isfinite, nan


def policy_values(rows, size, gamma, policy):
    """`rows` are (state, action, successor, probability, reward); `policy[state][action]` a probability."""
    moves = [[Fraction(0)] * size for _ in range(size)]
    pay = [Fraction(0)] * size
    for state, action, successor, probability, reward in rows:
        moves[state][successor] += policy[state][action] * probability
        pay[state] += policy[state][action] * probability * reward
    if gamma < 1:
        return _discounted(moves, pay, Fraction(gamma))

    reach = [{state} | {other for other in range(size) if moves[state][other]} for state in range(size)]
    for _ in range(size):
        reach = [set().union(*(reach[other] for other in met)) for met in reach]
    # Just below gamma 1, a loop's value is its mean reward times 1e60, plus something small.
    values = _discounted(moves, pay, 1 - Fraction(1, 10**60))
    endless = {}
    for state, met in enumerate(reach):
        if all(state in reach[other] for other in met) and any(pay[other] for other in met):
            endless[state] = nan if abs(values[state]) < 1e30 else inf if values[state] > 0 else -inf
    return [
        value + sum(endless.get(other, 0) for other in met) for value, met in zip(values, reach, strict=True)
    ]


def best_values(rows, size, gamma, epsilon):
    """None if some policy earns without bound, or a state has only loops that cancel and endless loss."""
    choices = [len({row[1] for row in rows if row[0] == state}) for state in range(size)]
    results = []
    for greedy in product(*(range(max(count, 1)) for count in choices)):
        policy = [
            [(1 - epsilon) * (action == chosen) + epsilon / count for action in range(count)]
            for chosen, count in zip(greedy, choices, strict=True)
        ]
        results.append(policy_values(rows, size, gamma, policy))
    best = [max(filter(isfinite, column), default=-inf) for column in zip(*results, strict=True)]
    if any(inf in values for values in results):
        return None
    for state in (state for state in range(size) if best[state] == -inf):
        if any(_only_undefined_from(state, values, best) for values in results):
            return None
    return best


def _only_undefined_from(state, values, best):
    """Whether a policy leaves `state` undefined, with every state of finite best value defined."""
    return values[state] != values[state] and all(
        v == v for v, b in zip(values, best, strict=True) if b > -inf
    )


def _discounted(moves, pay, gamma):
    size = len(pay)
    rows = [[(i == j) - gamma * moves[i][j] for j in range(size)] + [pay[i]] for i in range(size)]
    for i in range(size):
        rows[i] = [entry / rows[i][i] for entry in rows[i]]
        for j in range(size):
            if j != i and rows[j][i]:
                rows[j] = [a - rows[j][i] * b for a, b in zip(rows[j], rows[i], strict=True)]
    return [row[-1] for row in rows]
