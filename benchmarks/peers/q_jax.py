"""Q-learning as one compiled scan, random numbers drawn in blocks. Prints steps/s."""

import jax
import jax.numpy as jnp
from problems import ALPHA, EPSILON, GAMMA, lake, median_seconds

STEPS, BLOCK = 5_000_000, 500
successor, reward, ends = map(jnp.asarray, lake())


def step(carry, u):
    q, s = carry
    ties = jnp.cumsum(q[s] == q[s].max())
    a = jnp.where(u[0] < EPSILON, (u[1] * 4).astype(int), jnp.argmax(ties > u[1] * ties[-1]))
    after = successor[s, a, (u[2] * 3).astype(int)]
    q = q.at[s, a].add(ALPHA * (reward[after] + GAMMA * q[after].max() - q[s, a]))
    return (q, jnp.where(ends[after], 0, after)), None


def train(key, steps):
    def block(carry, key):
        return jax.lax.scan(step, carry, jax.random.uniform(key, (BLOCK, 3)))

    first = jnp.zeros((64, 4)), jnp.int32(0)
    (q, _), _ = jax.lax.scan(block, first, jax.random.split(key, steps // BLOCK))
    return q


if __name__ == "__main__":
    train_one = jax.jit(lambda key: train(key, STEPS))
    print(STEPS / median_seconds(lambda: train_one(jax.random.key(0)).block_until_ready()))
