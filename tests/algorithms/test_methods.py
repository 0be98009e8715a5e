"""Off-policy prediction, batch updating, average reward and the gradient bandit."""

from collections import defaultdict
from functools import partial

import numpy as np
import pytest

import rltui
from rltui.errors import RltuiError
from rltui.worlds.opening import parse_world
from tests.algorithms import contract, linear, textbook
from tests.algorithms.running import RAGGED, SLIPPERY, make_run, take
from tests.algorithms.test_linear import Step

# Going round pays (0 + 3) / 2 a step, and staying 1.
ENDLESS = parse_world("""
gamma = 1
max_steps = 50
start = "a"
transitions = [["a", "stay", "a", 1, 1], ["a", "go", "b", 1, 0], ["b", "back", "a", 1, 3]]
""")


def steps_of(run, count):
    return [Step(*step.item()) for step in take(run, count)]


def finished(steps):
    return [episode for episode in textbook.episodes(steps) if textbook.over(episode[-1])]


@pytest.mark.parametrize("visits", ["first", "every"])
@pytest.mark.parametrize("sampling", ["ordinary", "weighted"])
def test_importance_sampling_is_equations_5_5_and_5_6(sampling, visits):
    world = RAGGED.with_rules({"max_steps": 10_000})
    settings = {"policy": "a,x,y\nb,x\nc,x", "sampling": sampling, "visits": visits}
    run = make_run(world, "importance-sampling", True, **settings)
    ratios = {"a": (1.5, 1.5, 0), "b": (1,), "c": (2, 0)}
    samples = defaultdict(list)
    for episode in finished(steps_of(run, 1000)):
        for time, t in enumerate(episode):
            if visits == "every" or all(earlier.state != t.state for earlier in episode[:time]):
                rest = episode[time:]
                W = np.prod([ratios[world.state_name(u.state)][u.action] for u in rest])
                samples[t.state].append((W, sum(0.8**k * u.reward for k, u in enumerate(rest))))
    assert len(samples) == 3
    for state, pairs in samples.items():
        W, G = np.transpose(pairs)
        expected = W @ G / (W.sum() if sampling == "weighted" else len(W))
        assert run.engine.estimate().values[state] == pytest.approx(expected)


def test_behaviour_must_cover_the_policy():
    with pytest.raises(RltuiError, match="behaviour never does"):
        make_run(SLIPPERY, "off-policy-td", policy="right", behaviour="down")


@pytest.mark.parametrize(("name", "settings"), [("batch-td", {}), ("mc-prediction", {"visits": "every"})])
def test_batch_updating_is_the_limit_of_presenting_every_step_again(name, settings):
    run = make_run(RAGGED.with_rules({"max_steps": 10_000}), name, True, **settings)
    batch = finished(steps_of(run, 60))
    run.seek(sum(map(len, batch)))
    v = np.zeros(len(run.engine.visits))
    for _ in range(3000):
        increments = np.zeros_like(v)
        for episode in batch:
            G = 0
            for t in reversed(episode):
                G = t.reward + 0.8 * G
                target = t.reward + 0.8 * v[t.next_state] if name == "batch-td" else G
                increments[t.state] += 0.02 * (target - v[t.state])
        v += increments
    assert run.engine.estimate().values == pytest.approx(v, abs=1e-5) and v.min() < -1


def test_differential_sarsa():
    run, w = make_run(ENDLESS, "differential-sarsa", True, alpha=0.1), np.zeros(4)
    steps = steps_of(run, 3000)
    gain = linear.differential_sarsa(w, lambda s, a: np.eye(4)[2 * s + a], steps, 0.1, 0.01)
    estimate = run.engine.estimate()
    assert estimate.gain == pytest.approx(gain) and estimate.q.ravel()[:3] == pytest.approx(w[:3])
    # With ε = 0.1 it stays one time in 20: (0.05 × 1 + 0.95 × 3) / (0.05 + 0.95 × 2) a step.
    assert gain == pytest.approx(2.9 / 1.95, abs=0.1) and list(estimate.policy[0]) == [0, 1]


def test_differential_sarsa_keeps_the_contract():
    new_run = partial(make_run, ENDLESS, "differential-sarsa")
    contract.check_chunks_do_not_matter(new_run)
    contract.check_rewind_is_exact(new_run)
    contract.check_explanations_show_the_table(new_run)


@pytest.mark.parametrize(
    ("world", "message"), [(SLIPPERY, "never ends"), (ENDLESS.with_rules({"gamma": 0.9}), "gamma must be 1")]
)
def test_differential_sarsa_refuses_ends_and_discounts(world, message):
    with pytest.raises(RltuiError, match=message):
        make_run(world, "differential-sarsa")


@pytest.mark.parametrize("baseline", [True, False])
def test_gradient_bandit_is_equation_2_12(baseline):
    run = make_run("bandit", "gradient-bandit", True, baseline=baseline)
    steps, h = steps_of(run, 300), np.zeros(run.engine.env.max_actions())
    for time, t in enumerate(steps, 1):
        mean = np.mean([earlier.reward for earlier in steps[:time]]) if baseline else 0
        h += 0.1 * (t.reward - mean) * (np.eye(len(h))[t.action] - np.exp(h) / np.exp(h).sum())
    assert run.engine.estimate().probabilities[steps[0].state] == pytest.approx(np.exp(h) / np.exp(h).sum())


def test_differential_sarsa_is_scored_by_its_gain():
    trained = rltui.train(ENDLESS, "differential-sarsa", steps=5000)
    assert (trained.greedy_value, trained.optimal_value) == pytest.approx((1.5, 1.5))
    assert trained.optimal and trained.rms_error is None
