"""The Q-learning of `q_jax.py` for 2,048 seeds at once, under `jax.vmap`. Prints steps/s in all."""

import jax
from problems import median_seconds
from q_jax import train

RUNS, STEPS = 2048, 10_000
train_all = jax.jit(jax.vmap(lambda key: train(key, STEPS)))
keys = jax.random.split(jax.random.key(0), RUNS)

print(RUNS * STEPS / median_seconds(lambda: train_all(keys).block_until_ready()))
