"""Sarsa on mountain car, 8 tilings of 8x8, as one compiled scan. Prints steps/s and steps an episode."""

import jax
import jax.numpy as jnp
from problems import median_seconds

STEPS, BLOCK, TILINGS, SIDE, ALPHA, EPSILON = 2_000_000, 500, 8, 9, 0.5 / 8, 0.01
LOW, SPAN = jnp.array([-1.2, -0.07]), jnp.array([1.7, 0.14])
SHIFTS = jnp.arange(TILINGS)[:, None] * jnp.array([1, 3]) % TILINGS / TILINGS


def tiles(state):
    at = ((state - LOW) / SPAN * 8 + SHIFTS).astype(int)
    return (jnp.arange(TILINGS) * SIDE + at[:, 0]) * SIDE + at[:, 1]


def step(carry, u):
    w, state, active, action, episodes = carry
    speed = jnp.clip(state[1] + 0.001 * (action - 1) - 0.0025 * jnp.cos(3 * state[0]), -0.07, 0.07)
    place = jnp.maximum(state[0] + speed, -1.2)
    ended = place >= 0.5
    after = jnp.where(ended, jnp.array([0.2 * u[2] - 0.6, 0]), jnp.array([place, speed * (place > -1.2)]))
    next_active = tiles(after)
    q = w[next_active].sum(0)
    next_action = jnp.where(u[0] < EPSILON, (u[1] * 3).astype(int), q.argmax())
    error = -1 + jnp.where(ended, 0, q[next_action]) - w[active, action].sum()
    return (w.at[active, action].add(ALPHA * error), after, next_active, next_action, episodes + ended), None


@jax.jit
def train(key):
    def block(carry, key):
        return jax.lax.scan(step, carry, jax.random.uniform(key, (BLOCK, 3)))

    start = jnp.array([-0.5, 0.0])
    carry = jnp.zeros((TILINGS * SIDE**2, 3)), start, tiles(start), jnp.int32(0), jnp.int32(0)
    return jax.lax.scan(block, carry, jax.random.split(key, STEPS // BLOCK))[0][-1]


print(
    STEPS / median_seconds(lambda: train(jax.random.key(0)).block_until_ready()),
    STEPS / train(jax.random.key(0)),
)
