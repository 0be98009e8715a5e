"""The networks that read a history, in Equinox, and their update. Only this file imports JAX.

A history is an array with a row for each recent step, oldest first: its state, and how it was reached.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.flatten_util import ravel_pytree

from rltui.algorithms.nn.histories import BLANK, MOVED, Shape

HEADS = 2


class Reader(eqx.Module):
    states: eqx.nn.Embedding
    actions_before: eqx.nn.Embedding
    core: "Recurrence | Attention"
    head: eqx.nn.MLP

    def __init__(self, shape: Shape, key: Array) -> None:
        keys = jax.random.split(key, 4)
        self.states = eqx.nn.Embedding(shape.states, shape.units, key=keys[0])
        self.actions_before = eqx.nn.Embedding(MOVED + shape.actions, shape.units, key=keys[1])
        self.core = (Attention if shape.attends else Recurrence)(shape, keys[2])
        self.head = eqx.nn.MLP(shape.units, shape.actions, 2 * shape.units, depth=1, key=keys[3])

    def __call__(self, history: Array) -> Array:
        steps = (self.states.weight[history[:, 0]] + self.actions_before.weight[history[:, 1]]) / 2
        return self.head(self.core(steps, history[:, 1] != BLANK))


class Recurrence(eqx.Module):
    cell: eqx.nn.GRUCell

    def __init__(self, shape: Shape, key: Array) -> None:
        self.cell = eqx.nn.GRUCell(shape.units, shape.units, key=key)

    def __call__(self, steps: Array, real: Array) -> Array:
        def read(hidden: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
            return jnp.where(step[1], self.cell(step[0], hidden), hidden), None

        return jax.lax.scan(read, jnp.zeros_like(steps[0]), (steps, real))[0]


class Attention(eqx.Module):
    """One layer, in which the newest step attends to them all."""

    ages: Array
    attention: eqx.nn.MultiheadAttention

    def __init__(self, shape: Shape, key: Array) -> None:
        ages, attention = jax.random.split(key)
        self.ages = jax.random.normal(ages, (shape.history, shape.units)) / 2
        self.attention = eqx.nn.MultiheadAttention(HEADS, shape.units, key=attention)

    def __call__(self, steps: Array, real: Array) -> Array:
        steps += self.ages
        return steps[-1] + self.attention(steps[-1:], steps, steps, mask=real[None])[0]


class Model(NamedTuple):
    """Functions of all the weights as one flat array, which is how the run's memory holds them."""

    first_weights: Callable[[int], Array]
    values: Callable[[Any, Any], Array]  # Of several histories.
    update: Callable[..., tuple[Array, ...]]


@lru_cache(maxsize=8)  # JAX compiles each function once.
def model_for(shape: Shape) -> Model:
    def parts(seed: int) -> tuple[Any, Any]:
        return eqx.partition(Reader(shape, jax.random.key(jnp.uint32(seed))), eqx.is_array)

    example, fixed = parts(0)
    unravel = ravel_pytree(example)[1]

    def values(weights: Array, histories: Array) -> Array:
        q: Array = jax.vmap(eqx.combine(unravel(weights), fixed))(histories)
        return q

    def update(weights: Array, target_weights: Array, adam: Any, batch: Any, rules: Any) -> tuple[Array, ...]:
        histories, action, reward, discount, next_histories, n_actions = batch
        alpha, clip, huber = rules
        offered = jnp.arange(shape.actions) < n_actions[:, None]
        bootstrap = jnp.where(offered, values(target_weights, next_histories), -jnp.inf).max(1)

        def td_loss(weights: Array) -> tuple[Array, Array]:
            old = jnp.take_along_axis(values(weights, histories), action[:, None], 1)[:, 0]
            error = reward + discount * bootstrap - old
            return jnp.where(huber, optax.huber_loss(error), optax.l2_loss(error)).mean(), old

        (loss, old), gradient = jax.value_and_grad(td_loss, has_aux=True)(weights)
        clipped, _ = optax.clip_by_global_norm(clip).update(gradient, optax.EmptyState())
        move, (_, means, squares) = optax.scale_by_adam().update(clipped, optax.ScaleByAdamState(*adam))
        weights -= alpha * move
        trial = jnp.abs(values(weights, histories[:1])).max()
        return weights, means, squares, bootstrap, old, jnp.stack([loss, jnp.linalg.norm(gradient), trial])

    return Model(lambda seed: ravel_pytree(parts(seed)[0])[0], jax.jit(values), jax.jit(update))
