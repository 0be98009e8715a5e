"""PPO's Gaussian policy, and noise on real-valued actions."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from pytest import approx

import rltui
from rltui.algorithms.parts.action_noise import ActionNoise
from rltui.explain.own_network import OwnNetwork
from rltui.run.storage.reading import load_run
from rltui.views.frame import View
from rltui.views.plane import plane_frame
from tests.algorithms import contract
from tests.algorithms.running import change, explanation, make_run, take

SHORT = {"rollout": 50, "batch": 16, "epochs": 3}


def two_motors():
    """A pendulum whose torque is the sum of two actions with unlike ranges."""
    space = Box(np.float32([-1, 0]), np.float32([1, 0.5]))
    env = gymnasium.make("Pendulum-v1")
    return rltui.load(gymnasium.wrappers.TransformAction(env, lambda pair: pair.sum(keepdims=True), space))


def test_losses_and_gradients_are_those_of_autodiff(monkeypatch):
    autodiff = pytest.importorskip("tests.algorithms.nn.autodiff")
    plain = {"optimizer": "sgd", "alpha": 0.001, "alpha_keep": 1, "clip": 0, "entropy": 0.3}
    run = make_run(
        two_motors(), "ppo", rollout=60, batch=60, epochs=3, hidden="16,33", clip_ratio=1e-4, **plain
    )
    ppo = run.engine.algorithm
    ppo.policy.log_std[:2] = -0.5, 0.3
    ppo.policy.load_std()
    arrays = ppo.actor.params, ppo.critic.params, ppo.policy.log_std
    first = [array.copy() for array in arrays]
    steps = take(run, 60)
    inputs = ppo.actor.network.inputs
    scaled = (inputs.observations - inputs.centre) * inputs.gain
    monkeypatch.setattr(autodiff, "dense_inputs", lambda *_: np.column_stack([scaled, np.ones(len(scaled))]))
    loss_and_gradients = autodiff.ppo_loss(
        run.engine, steps, first, run.engine.env.chosen.scaled[steps["state"]]
    )
    params = first
    for _ in range(3):
        (_, (objective, entropy, value_loss, clipped)), gradients = loss_and_gradients(params)
        params = [old - 0.001 * gradient for old, gradient in zip(params, gradients, strict=True)]
    assert 0 < clipped.sum() < 60 and ppo.rollout.samples["clipped"][:60].tolist() == clipped.tolist()
    found = [ppo.stats.objective, ppo.stats.entropy, ppo.stats.value_loss]
    np.testing.assert_allclose(found, [objective, entropy, value_loss], rtol=1e-3, atol=1e-5)
    for array, old, expected in zip(arrays, first, params, strict=True):
        np.testing.assert_allclose(array, expected, atol=0.005 * abs(expected - old).max())


def seen(run):
    engine = run.engine
    estimate = engine.estimate_at(np.eye(3))
    tables = estimate.values, estimate.policy, engine.env.observations, engine.env.chosen.scaled
    return [table.tobytes() for table in tables], explanation(run)


@pytest.mark.parametrize(
    ("world", "explore"),
    [
        ("pendulum", "ou"),
        ("gym:Pendulum-v1", "gaussian"),
    ],
)
def test_a_run_goes_back_and_is_saved_exactly(world, explore, tmp_path):
    run = make_run(world, "ppo", explore=explore, **SHORT)
    run.advance(70)
    run.drive(["+2", "0"])
    earlier = seen(run)
    rltui.train(run, steps=0, save=tmp_path / "saved.run")
    run.advance(250)
    later = seen(run)
    run.seek(72)
    assert seen(run) == earlier
    loaded = load_run(tmp_path / "saved.run")
    for _ in range(50):
        loaded.advance(5)
    assert seen(loaded) == later


def test_the_rollout_can_change_size_between_any_two_steps():
    run = make_run("pendulum", "ppo", True, hidden="3", epochs=1, rollout=5)
    for rollout, batch in ((5, 2), (9, 20), (1, 3)):
        change(run, rollout=rollout, batch=batch)
        run.advance(11)
        assert run.engine.algorithm.is_valid()
        contract.look_at(run)
    contract.check_the_past_replays(run)


def test_the_explanation_has_the_action_and_its_density():
    run = make_run("pendulum", "ppo", **SHORT)
    run.advance(60)
    engine = run.engine
    observation = engine.env.keys_of(np.array([engine.agent.env_state]))
    here = engine.estimate_at(observation)
    run.drive(["+1"])
    mean, std = here.means.item(), here.stds.item()
    density = np.exp(-(((1 - mean) / std) ** 2) / 2) / (std * np.sqrt(2 * np.pi))
    assert engine.algorithm.rollout.newest().old_prob == approx(density)
    assert engine.last_step.reward == approx(engine.world.successors(observation, [[1.0]])[1].item())
    lines = explanation(run)
    assert lines[1].endswith("= 1.000") and contract.check_arithmetic(lines[1])


def test_the_map_and_the_network_screen_show_real_actions():
    result = rltui.train("pendulum", steps=50, **SHORT)
    engine = result.run.engine
    frame = plane_frame(engine)
    shown = frame.state_map(View.ACTION).values
    assert shown[::500] == approx([result.act(key).item() for key in frame.keys[::500]], abs=1e-5)
    rows = OwnNetwork(result.run).network_update(frame.keys).rows
    torques = (2 * engine.env.chosen.scaled[:50, 0]).clip(-2, 2)
    assert [float(row.action) for row in rows] == approx(torques, abs=0.006)


def test_the_defaults_solve_gymnasiums_pendulum():
    result = rltui.train("pendulum")
    assert result.stopped == "solved"
    env = gymnasium.make("Pendulum-v1")
    returns = np.zeros(10)
    for episode in range(10):
        observation, _ = env.reset(seed=episode)
        for _ in range(200):
            observation, reward, *_ = env.step(result.act(observation))
            returns[episode] += reward
    assert returns.mean() > -300  # Random torques earn about -1,200.


@pytest.mark.parametrize("theta", [0.05, 0.5, 1.0])
def test_noise_has_unit_variance_and_keeps_its_share(theta):
    noise = ActionNoise(np.zeros(1), theta)
    rng = np.random.default_rng(0)
    draws = np.array([noise.draw(0, rng) for _ in range(50_000)])
    assert draws.var() == approx(1, abs=0.08)
    assert np.corrcoef(draws[1:], draws[:-1])[0, 1] == approx(1 - theta, abs=0.02)


@pytest.mark.parametrize(("explore", "low", "high"), [("gaussian", 0.0, 0.3), ("ou", 0.55, 0.9)])
def test_a_value_method_adds_the_noise_to_its_greedy_level(explore, low, high):
    run = make_run("pendulum", "sarsa", explore=explore, action_noise=1)
    values = run.engine.algorithm.q.row(0)._replace(q=np.eye(5), state=2)
    rng = np.random.default_rng(0)
    levels = np.array([run.engine.algorithm.policy.choose(values, 0, rng)[0] for _ in range(5000)])
    assert levels.mean() == approx(2, abs=0.3)
    assert low < np.mean(levels[1:] == levels[:-1]) < high
