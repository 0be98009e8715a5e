"""rejax's PPO on CartPole, environment and all compiled. Prints steps/s, compile time and final return."""

import time

import jax
from problems import median_seconds
from rejax import PPO

STEPS = 102_400
# 512 steps an update, 4 passes, batches of 64; actor and critic 64-64 each.
# Eight worlds at once suit JAX best.
ppo = PPO.create(
    env="CartPole-v1",
    num_envs=8,
    num_steps=64,
    num_minibatches=8,
    num_epochs=4,
    learning_rate=1e-3,
    agent_kwargs={"activation": "relu"},
)


@jax.jit
def train(key):
    return jax.lax.fori_loop(
        0, STEPS // 512, lambda _, state: ppo.train_iteration(state), ppo.init_state(key)
    )


began = time.process_time()
state = jax.block_until_ready(train(jax.random.PRNGKey(0)))
first = time.process_time() - began
seconds = median_seconds(lambda: jax.block_until_ready(train(jax.random.PRNGKey(0))))
print(STEPS / seconds, first - seconds, float(ppo.eval_callback(ppo, state, jax.random.PRNGKey(1))[1].mean()))
