"""What is shown of rltui's own networks."""

import numpy as np
import pytest

from rltui.explain.earned import predicted_and_earned
from rltui.explain.network import NetworkMeasure
from rltui.explain.own_network import OwnNetwork
from rltui.run.storage.reading import load_run
from rltui.run.storage.writing import write_run
from tests.algorithms.running import SLIPPERY, change, make_run, take

STATES = np.arange(SLIPPERY.states.size)
RAINBOW = {"dueling": True, "categorical": True, "noisy": True, "double": True, "n": 3}


@pytest.fixture
def autodiff():
    return pytest.importorskip("tests.algorithms.nn.autodiff")


def norms(autodiff, gradient, plan):
    return [np.linalg.norm(matrix) for matrix in autodiff.matrices(np.asarray(gradient), plan)]


def histories_are_equal(first, second):
    return first.keys() == second.keys() and all(
        np.array_equal(first[name], second[name], equal_nan=True) for name in first
    )


@pytest.mark.parametrize("settings", [{}, RAINBOW], ids=["plain", "rainbow"])
def test_each_layers_gradient_is_that_of_autodiff(autodiff, settings):
    run = make_run(SLIPPERY, "dqn", hidden="20,9", **settings)
    run.advance(99)
    weights = run.engine.algorithm.weights
    params, target = weights.params.copy(), weights.target.copy()
    run.advance(1)
    _, gradient = autodiff.loss_and_gradient(run.engine, params, target)
    layers = OwnNetwork(run).network_update(STATES).layers
    assert [layer.name for layer in layers] == ["hidden 1", "hidden 2", "output"]
    expected = norms(autodiff, gradient, weights.plan)
    assert [layer.grad_norm for layer in layers] == pytest.approx(expected, rel=1e-3)


def test_dqns_batch_layers_and_values_are_those_of_a_plain_forward_pass(autodiff):
    run = make_run(SLIPPERY, "dqn", hidden="20,9", train_every=4, scale_rewards=False)
    run.advance(99)
    dqn = run.engine.algorithm
    plan = dqn.weights.plan
    old, target = (autodiff.matrices(flat.copy(), plan) for flat in (dqn.weights.params, dqn.weights.target))
    run.advance(3)
    update = OwnNetwork(run).network_update(STATES)
    assert (update.number, update.step) == (len(range(32, 101, 4)), 100)

    inputs = np.eye(len(STATES))
    new = autodiff.matrices(dqn.weights.params, plan)
    old_q, target_q, new_q = (np.array(autodiff.mlp(layers, inputs)) for layers in (old, target, new))
    steps = run.engine.recent.since(0)[dqn.batch["slot"]]
    predictions = old_q[steps["state"], steps["action"]]
    next_values = ~steps["terminated"] * target_q[steps["next_state"]].max(1)
    errors = steps["reward"] + SLIPPERY.gamma * next_values - predictions
    assert [row.prediction for row in update.rows] == pytest.approx(predictions, abs=1e-4)
    assert [row.error for row in update.rows] == pytest.approx(errors, abs=1e-4)

    is_live = ~run.engine.mdp.terminal
    assert update.values_before == pytest.approx(is_live * old_q.max(1), abs=1e-5)
    assert update.values_after == pytest.approx(is_live * new_q.max(1), abs=1e-5)

    first = np.maximum(old[0][np.unique(steps["state"])], 0)
    second = np.maximum(first @ old[1][:-1] + old[1][-1], 0)
    assert not second.any(0).all()
    for layer, outputs in zip(update.layers, (first, second), strict=False):
        assert (layer.activity, layer.dead) == pytest.approx(
            (outputs.mean(), 1 - outputs.any(0).mean()), 1e-4
        )


def test_ppos_gradients_and_measures_are_those_of_autodiff(autodiff):
    plain = {"optimizer": "sgd", "alpha": 1, "alpha_keep": 1, "clip": 0, "clip_ratio": 0.02}
    run = make_run(SLIPPERY, "ppo", rollout=60, batch=60, epochs=2, hidden="20", **plain)
    network = OwnNetwork(run)
    nets = run.engine.algorithm.actor, run.engine.algorithm.critic
    first = [net.params.copy() for net in nets]
    steps = take(run, 60)
    loss_and_gradients = autodiff.ppo_loss(run.engine, steps, first)
    _, early = loss_and_gradients(first)
    second = [params - gradient for params, gradient in zip(first, early, strict=True)]
    (_, (_, entropy, value_loss, clipped)), late = loss_and_gradients(second)

    def probabilities(params):
        layers = autodiff.matrices(np.asarray(params), nets[0].tally.plan)
        weights = np.exp(autodiff.mlp(layers, np.eye(len(STATES))))
        return (weights / weights.sum(1, keepdims=True))[steps["state"], steps["action"]]

    ratios = probabilities(second[0]) / probabilities(first[0])
    latest = {name: samples.values[-1] for name, samples in network.measure_history().items()}
    expected = [value_loss, entropy, np.mean(ratios - 1 - np.log(ratios)), clipped.mean()]
    found = [latest[name] for name in ("loss", "entropy", "kl", "clipped")]
    assert found == pytest.approx(list(map(float, expected)), 1e-2)

    run.advance(25)  # The next rollout overwrites the arrays.
    update = network.network_update(STATES)
    assert [row.ratio for row in update.rows] == pytest.approx(ratios, 1e-3)
    squares = [
        np.square([norms(autodiff, gradients[index], net.tally.plan) for gradients in (early, late)])
        for index, net in enumerate(nets)
    ]
    expected = np.sqrt(np.hstack(squares).mean(0))
    assert [layer.grad_norm for layer in update.layers] == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize("steps", [300, 3000])
def test_the_earned_return_is_of_the_whole_episodes_among_the_latest_steps(steps):
    run = make_run(SLIPPERY, "dqn")
    episodes = [[]]
    starts = [0]
    for number, step in enumerate(take(run, steps), 1):
        episodes[-1].append(step["reward"])
        if step["terminated"] or step["truncated"]:
            episodes.append([])
            starts.append(number)
    returns = [
        sum(SLIPPERY.gamma**age * reward for age, reward in enumerate(rewards))
        for start, rewards in zip(starts, episodes[:-1], strict=False)
        if start > steps - 1024
    ]
    assert predicted_and_earned(run.engine) == pytest.approx(
        (run.engine.estimate().values[0], np.mean(returns))
    )


def test_a_start_whose_observation_is_gone_is_not_valued():
    """Short episodes use more rows of the ring than steps, so the oldest steps lose theirs."""
    run = make_run("cart-pole", "dqn", decay_steps=10**6)
    engine = run.engine
    starts = {}
    for _ in range(1500):
        if engine.clock.episode_steps == 0:
            starts[int(engine.env.written[0])] = engine.state_key(engine.agent.env_state)
        run.advance(1)
    *finished, _ = (key for written, key in starts.items() if written > engine.env.written[0] - 1024)
    assert predicted_and_earned(engine)[0] == pytest.approx(
        engine.estimate_at(np.array(finished)).values.mean()
    )


@pytest.mark.parametrize(("name", "settings"), [("dqn", {"train_every": 3}), ("ppo", {"rollout": 70})])
def test_looking_changes_nothing_and_the_history_follows_the_run_back(name, settings):
    unseen, run = (make_run(SLIPPERY, name, **settings) for _ in range(2))
    network = OwnNetwork(run)
    run.advance(505)
    early = network.measure_history(), network.network_update(STATES)
    run.advance(500)
    whole = network.measure_history()
    unseen.advance(1005)
    assert np.array_equal(run.engine.estimate().values, unseen.engine.estimate().values)

    run.seek(505)
    assert histories_are_equal(network.measure_history(), early[0])
    assert np.array_equal(network.network_update(STATES).values_after, early[1].values_after)
    run.seek(1005)
    assert histories_are_equal(network.measure_history(), whole)

    run.seek(505)
    change(run, alpha=0.05)
    run.advance(500)
    unseen.seek(0)
    other = OwnNetwork(unseen)
    unseen.seek(505)
    change(unseen, alpha=0.05)
    unseen.advance(500)
    assert histories_are_equal(network.measure_history(), other.measure_history())
    assert not histories_are_equal(network.measure_history(), whole)


def test_epsilon_follows_its_schedule():
    run = make_run(SLIPPERY, "dqn", decay_steps=400)
    network = OwnNetwork(run)
    run.advance(600)
    steps, epsilons = network.measure_history()[NetworkMeasure.EPSILON]
    assert steps.tolist() == list(range(50, 601, 50))
    assert epsilons == pytest.approx(np.maximum(1 - 0.9 * steps / 400, 0.1))


def test_an_update_is_shown_as_it_was_made_after_its_batch_size_has_changed():
    run = make_run(SLIPPERY, "dqn")
    run.advance(40)
    change(run, batch=8)
    assert len(OwnNetwork(run).network_update(STATES).rows) == 32


def test_a_saved_run_is_measured_again_by_replaying_it(tmp_path):
    run = make_run(SLIPPERY, "dqn")
    network = OwnNetwork(run)
    run.advance(700)
    write_run(run, tmp_path / "dqn.rlrun")
    opened = OwnNetwork(load_run(tmp_path / "dqn.rlrun"))
    while opened.has_unmeasured_past():
        opened.measure_past(0.01)
    assert histories_are_equal(opened.measure_history(), network.measure_history())
