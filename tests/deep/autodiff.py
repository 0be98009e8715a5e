"""DQN's loss written plainly from the papers, for JAX to differentiate."""

import jax
import jax.numpy as jnp
import numpy as np


def dense_inputs(inputs):
    table = np.zeros((len(inputs.active), inputs.size), np.float32)
    np.put_along_axis(table, inputs.active.astype(int), inputs.activations, 1)
    return table


def matrices(flat, plan, shift=0):
    return [
        flat[shift + start : shift + start + inputs * width].reshape(inputs, width)[:, :units]
        for start, inputs, units, width, _ in plan.tolist()
    ]


def with_noise(flat, weights):
    layers, offset, first = matrices(flat, weights.plan), 0, weights.noisy_from
    sigmas = matrices(flat, weights.plan[first:], len(flat) - len(weights.target))
    for depth, sigma in enumerate(sigmas, first):
        (inputs, units), width = sigma.shape, weights.plan[depth]["width"]
        by_unit, by_input = weights.noise[offset : offset + units], weights.noise[offset + width :][:inputs]
        layers[depth] = layers[depth] + sigma * np.outer(by_input, by_unit)
        offset += width + inputs
    return layers


def n_step(steps, slot, n, gamma):
    """The reward, the discount and the last state, from the run's own record of its steps."""
    reward = 0.0
    for count, step in enumerate(steps[slot : slot + n]):
        reward += gamma**count * step["reward"]
        if step["terminated"] or step["truncated"]:
            break
    return reward, 0.0 if step["terminated"] else gamma ** (count + 1), step["next_state"]


def loss_and_gradient(engine, params, target_weights):
    """Of the latest batch, at the weights `params`, with `target_weights` as the target network."""
    method, settings, mdp = engine.method, engine.settings, engine.mdp
    steps, batch, head = engine.recent.since(0), method.batch, method.online.head
    features, offered = dense_inputs(method.online.inputs), np.arange(mdp.width) < mdp.n_actions[:, None]
    state, action = steps["state"][batch["slot"]], steps["action"][batch["slot"]]
    followed = [n_step(steps, slot, settings["n"], engine.world.gamma) for slot in batch["slot"]]
    reward, discount, after = map(np.array, zip(*followed, strict=True))
    atoms, each = head.returns[: head.atoms], np.arange(len(batch))

    def network(layers, states):
        sums = features[states] @ layers[0]
        for layer in layers[1:]:
            sums = jax.nn.relu(sums) @ layer[:-1] + layer[-1]
        outputs = sums.reshape(len(states), -1, head.stride)[..., : head.atoms or 1]
        logits, mask = outputs[:, : mdp.width], offered[states][..., None]
        if settings["dueling"]:
            logits += outputs[:, -1:] - logits.mean(1, keepdims=True, where=mask)
        q = jax.nn.softmax(logits) @ atoms if head.atoms else head.scale * logits[..., 0]
        return jnp.where(offered[states], q, -jnp.inf), logits

    def loss(flat):
        online = with_noise(flat, method.weights)
        next_q, next_logits = network(matrices(target_weights, method.weights.plan), after)
        best = (network(online, after)[0] if settings["double"] else next_q).argmax(1)
        q, logits = network(online, state)
        if head.atoms:
            moved = jnp.clip(reward[:, None] + discount[:, None] * atoms, atoms[0], atoms[-1])
            nearness = jnp.clip(1 - abs(moved[..., None] - atoms) / (atoms[1] - atoms[0]), 0, 1)
            wanted = jnp.einsum("bj,bji->bi", jax.nn.softmax(next_logits[each, best]), nearness)
            losses = -(wanted * jax.nn.log_softmax(logits[each, action])).sum(1)
        else:
            error = (reward + discount * next_q[each, best] - q[each, action]) / head.scale
            linear = (abs(error) > 1) & (settings["loss"] == "huber")
            losses = jnp.where(linear, abs(error) - 0.5, error**2 / 2)
        return (batch["weight"] * losses).mean()

    value, gradient = jax.jit(jax.value_and_grad(loss))(params)
    return float(value), np.asarray(gradient)
