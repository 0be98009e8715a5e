"""DQN as one jitted lax.scan: act, step, store, sample, Huber loss, Adam, target sync. Prints updates/s."""

import jax
import jax.numpy as jnp
from problems import EPSILON, GAMMA, lake, median_seconds

nxt, rew, done = map(jnp.asarray, lake())
N, CAP, B, tmap = 20_000, 10_000, 32, jax.tree.map


def net(p, s):
    h = jax.nn.relu(p[0][s] + p[1])  # one-hot input = row lookup
    return jax.nn.relu(h @ p[2] + p[3]) @ p[4] + p[5]


def loss(p, target, s, a, s2):
    d = abs(net(p, s)[jnp.arange(B), a] - rew[s2] - GAMMA * ~done[s2] * net(target, s2).max(1))
    return jnp.where(d < 1, d * d / 2, d - 0.5).mean()


def step(carry, x):
    (p, target, m, v, buf, s), (t, u) = carry, x
    a = jnp.where(u[0] < EPSILON, (u[1] * 4).astype(int), net(p, s).argmax())
    s2 = nxt[s, a, (u[2] * 3).astype(int)]
    buf = buf.at[(t - 1) % CAP].set(jnp.stack([s, a, s2]))
    g = jax.grad(loss)(p, target, *buf[(u[3:] * jnp.minimum(t, CAP)).astype(int)].T)
    m, v = tmap(lambda m, g: 0.9 * m + 0.1 * g, m, g), tmap(lambda v, g: 0.999 * v + 0.001 * g * g, v, g)
    lr = 1e-3 * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
    p = tmap(lambda p, m, v: p - lr * m / (jnp.sqrt(v) + 1e-8), p, m, v)
    target = tmap(lambda a, b: jnp.where(t % 250 == 0, a, b), p, target)
    return (p, target, m, v, buf, jnp.where(done[s2], 0, s2)), None


@jax.jit
def train(key):
    ks = jax.random.split(key, 7)
    p = [
        jax.random.uniform(k, sh, minval=-0.125, maxval=0.125)
        for k, sh in zip(ks, [(64, 64), (64,), (64, 64), (64,), (64, 4), (4,)], strict=False)
    ]
    z = tmap(jnp.zeros_like, p)
    xs = jnp.arange(1, N + 1), jax.random.uniform(ks[6], (N, 3 + B))
    return jax.lax.scan(step, (p, p, z, z, jnp.zeros((CAP, 3), int), jnp.int32(0)), xs)[0][0]


print(N / median_seconds(lambda: jax.block_until_ready(train(jax.random.key(0)))))
