"""The losses of DQN and PPO, written plainly from the papers, for JAX to differentiate."""

import jax
import jax.numpy as jnp
import numpy as np


def dense_inputs(engine, inputs):
    """A row for each state. A continuous world's rows are still those of a short run."""
    if space := not engine.world.states.finite and engine.world.states.box:
        low, high = np.array(space.low), np.array(space.high)
        scaled = (engine.env.observations - (low + high) / 2) / np.minimum((high - low) / 2, 1)
        return np.column_stack([scaled, np.ones(len(scaled))]).astype(np.float32)
    table = np.zeros((len(inputs.active), inputs.size), np.float32)
    np.put_along_axis(table, inputs.active.astype(int), inputs.activations, 1)
    return table


def offered_actions(env):
    return np.arange(env.max_actions()) < env.n_actions[:, None]


def mlp(layers, features):
    sums = features @ layers[0]
    for layer in layers[1:]:
        sums = jax.nn.relu(sums) @ layer[:-1] + layer[-1]
    return sums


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
    method, settings, width = engine.algorithm, engine.settings, engine.env.max_actions()
    steps, batch, head = engine.recent.since(0), method.batch, method.online.head
    features, offered = dense_inputs(engine, method.online.inputs), offered_actions(engine.env)
    state, action = steps["state"][batch["slot"]], steps["action"][batch["slot"]]
    followed = [n_step(steps, slot, settings["n"], engine.world.gamma) for slot in batch["slot"]]
    reward, discount, after = map(np.array, zip(*followed, strict=True))
    atoms, each = head.returns[: head.atoms], np.arange(len(batch))

    def network(layers, states):
        outputs = mlp(layers, features[states]).reshape(len(states), -1, head.stride)[..., : head.atoms or 1]
        logits, mask = outputs[:, :width], offered[states][..., None]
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


def ppo_loss(engine, steps, old_params, real_actions=None):
    """For one rollout: a function of the actor's and the critic's weights, giving losses and gradients.

    With `real_actions` the policy is Gaussian, and a third array of weights holds each ln σ.
    """
    actor, critic, settings = engine.algorithm.actor.network, engine.algorithm.critic.network, engine.settings
    features, offered = dense_inputs(engine, actor.inputs), offered_actions(engine.env)[steps["state"]]
    gamma, each = engine.world.gamma, np.arange(len(steps))

    def log_probs_and_entropy(params):
        outputs = mlp(matrices(params[0], actor.layers.plan), features[steps["state"]])
        if real_actions is not None:
            stds = jnp.exp(params[2][: outputs.shape[1]])
            entropy = jnp.log(2 * jnp.pi * jnp.e * stds**2).sum() / 2
            return jax.scipy.stats.norm.logpdf(real_actions, outputs, stds).sum(1), entropy
        logs = jax.nn.log_softmax(jnp.where(offered, outputs, -1e9))
        return logs[each, steps["action"]], -(jnp.exp(logs) * logs).sum(1).mean()

    def value(flat, states):
        return critic.head.scale * mlp(matrices(flat, critic.layers.plan), features[states])[:, 0]

    old_values, next_values = (np.array(value(old_params[1], steps[key])) for key in ("state", "next_state"))
    deltas = steps["reward"] + gamma * ~steps["terminated"] * next_values - old_values
    episode = np.cumsum(np.append(0, (steps["terminated"] | steps["truncated"])[:-1]))
    later = (episode == episode[:, None]) & (each >= each[:, None])
    gae = (later * (gamma * settings["lambda"]) ** abs(each - each[:, None])) @ deltas
    advantages, old_logs = (gae - gae.mean()) / gae.std(), log_probs_and_entropy(old_params)[0]

    def loss(params):
        logs, entropy = log_probs_and_entropy(params)
        ratios = jnp.exp(logs - old_logs)
        clipped = ratios.clip(1 - settings["clip_ratio"], 1 + settings["clip_ratio"]) * advantages
        objective = jnp.minimum(ratios * advantages, clipped).mean()
        errors = (value(params[1], steps["state"]) - (old_values + gae)) / critic.head.scale
        value_loss = (errors**2).mean() / 2
        parts = objective, entropy, value_loss, clipped < ratios * advantages
        return value_loss - objective - settings["entropy"] * entropy, parts

    return jax.jit(jax.value_and_grad(loss, has_aux=True))
