"""Move cars overnight between two rental lots: policy iteration settles in a few rounds."""

# After Sutton & Barto, Example 4.2.
from itertools import product
from math import exp, factorial

import numpy as np

CARS, MOST_MOVED, RENT, MOVE_COST = 20, 5, 10, 2

gamma = 0.9
max_steps = 100
state_parts = ["first lot", "second lot"]
states = list(product(range(CARS + 1), repeat=2))
starts = [(10, 10)]


def poisson(mean, limit):
    """The chances of 0 to `limit`, where the last stands for that many or more."""
    chances = [exp(-mean) * mean**n / factorial(n) for n in range(limit)]
    return np.array([*chances, max(1 - sum(chances), 0)])


def day(cars, requests, returns):
    """For a lot that opens with `cars`: the chance of each number by the evening, and the mean income."""
    evening, income = np.zeros(CARS + 1), 0
    for rented, chance in enumerate(poisson(requests, cars)):
        evening[cars - rented :] += chance * poisson(returns, CARS - cars + rented)
        income += chance * rented * RENT
    return evening, income


FIRST = [day(cars, requests=3, returns=3) for cars in range(CARS + 1)]
SECOND = [day(cars, requests=4, returns=2) for cars in range(CARS + 1)]


def actions(state):
    """Cars moved from the first lot to the second."""
    return range(-min(state[1], MOST_MOVED), min(state[0], MOST_MOVED) + 1)


def outcomes(state, moved):
    first, first_income = FIRST[min(state[0] - moved, CARS)]
    second, second_income = SECOND[min(state[1] + moved, CARS)]
    # An array of probabilities gives many outcomes at once: here, one for each of `states`.
    yield np.outer(first, second), states, first_income + second_income - MOVE_COST * abs(moved)
