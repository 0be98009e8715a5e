"""The rule of a PyTorch script is read from its gradients, and a mistake is named with its numbers."""

import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rltui.check.checking import check_script
from rltui.check.networks.estimators import Estimator, RolloutSteps
from rltui.check.playback.network_history import NetworkHistory
from rltui.check.process import Script
from rltui.check.text import report_fields
from tests.check.scripts import text_of
from tests.check.torch_scripts import ACTOR_CRITIC, DQN, GAUSSIAN, PPO, REINFORCE

DUELING_DOUBLE = (
    (
        "network = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Linear(32, 2))",
        """
class Dueling(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Linear(4, 32)
        self.value = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 1))
        self.advantage = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 2))
    def forward(self, states):
        features = self.body(states).relu()
        value, advantage = self.value(features), self.advantage(features)
        return value + advantage - advantage.mean(-1, keepdim=True)
network = Dueling()""",
    ),
    (
        "target(next_states).max(dim=1).values",
        "target(next_states)[range(48), network(next_states).argmax(1)]",
    ),
    ("    memory.append", "    reward -= abs(next_state[2])\n    memory.append"),
)
SHAPED = (
    ("        rewards.append", "        reward = reward - abs(float(state[0]))\n        rewards.append"),
)


def checked(folder, program, *edits):
    (folder / "train.py").write_text(text_of(program, *edits))
    return check_script(Script(folder / "train.py"), seconds=120)


def bugs(report):
    return [finding for finding in report.findings if finding.severity == "bug"]


@pytest.mark.parametrize(
    ("program", "edits", "rule"),
    [
        (PPO, (), {"algorithm": "ppo", "lambda": 0.9, "clip": 0.1, "entropy": 0.02, "alpha": 0.01}),
        (PPO, GAUSSIAN, {"algorithm": "ppo", "lambda": 0.9, "gaussian": True}),
        (PPO, ACTOR_CRITIC, {"algorithm": "actor-critic", "lambda": 0.9, "entropy": 0.02}),
        (REINFORCE, SHAPED, {"algorithm": "reinforce", "alpha": 0.001}),
    ],
    ids=["ppo", "gaussian", "actor-critic", "reinforce"],
)
def test_the_rule_of_a_policy_gradient(tmp_path, program, edits, rule):
    fields = report_fields(checked(tmp_path, program, *edits))
    expected = {"verdict": "pass", "gamma": 0.97, **rule}
    assert {name: fields[name] for name in expected} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("edits", [(), DUELING_DOUBLE], ids=["plain", "dueling double"])
def test_the_rule_and_the_values_of_a_dqn(tmp_path, edits):
    report = checked(tmp_path, DQN, *edits)
    fields = report_fields(report)
    expected = {"verdict": "pass", "algorithm": "dqn", "gamma": 0.97, "batch": 48, "sync_every": 100}
    assert {name: fields[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert fields["double"] == fields["dueling"] == bool(edits)
    assert fields["epsilon"] == pytest.approx(0.1, abs=0.08)

    # A row's prediction is what the script's own network gave, so the rebuilt one must give it too.
    history = NetworkHistory(report.networks, None)
    copy = history.copies[-1]
    batch = history.network.batch(copy.time)
    experience = history.experience
    q = history.network.estimate(copy.before, experience.state[batch["transition"]]).q
    assert q[range(48), experience.choice[batch["transition"]]] == pytest.approx(
        batch["prediction"], abs=1e-3
    )


def test_a_dqn_that_learns_from_one_sample_at_a_time(tmp_path):
    start = DQN.index("        states, actions")
    one_at_a_time = """
        for seen, taken, paid, following, ended in random.sample(memory, 2):
            wanted = network(torch.tensor(seen))
            wanted[taken] = paid if ended else paid + gamma * target(torch.tensor(following)).max().item()
            loss = nn.functional.mse_loss(network(torch.tensor(seen)), wanted)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
"""
    report = checked(tmp_path, DQN[:start] + one_at_a_time + DQN[DQN.index("    if step % 100") :])
    assert (report.verdict, report.algorithm) == ("pass", "dqn")
    assert report.gamma == pytest.approx(0.97, abs=1e-3)


def test_watching_changes_no_weight(tmp_path):
    program = PPO + "print(sum(hash(tuple(each.flatten().tolist())) for each in actor.parameters()))\n"
    report = checked(tmp_path, program)
    alone = subprocess.run(
        [sys.executable, tmp_path / "train.py"], capture_output=True, text=True, check=True
    )
    assert report.record.output[-1][1] == alone.stdout.strip()


def test_a_finding_has_its_line_and_the_right_number(tmp_path):
    (bug,) = bugs(checked(tmp_path, DQN, (" * (1 - ended)", "")))
    assert bug.code == "bootstraps-terminal"
    assert "targets = rewards" in (tmp_path / "train.py").read_text().split("\n")[bug.line - 1]
    # A terminal step of CartPole pays 1, and nothing follows it.
    assert re.search(r"ended its episode, had a reward of 1 .* should have 1\.", bug.message)


@pytest.mark.parametrize(
    ("program", "edit", "code"),
    [
        (DQN, ("target(next_states)", "target(states)"), "wrong-next-state"),
        (PPO, (" * (1 - ended[t])", ""), "returns-cross-episodes"),
        (REINFORCE, ("returns[:-1]", "returns[-2::-1]"), "wrong-returns"),
        (REINFORCE, ("paid + gamma * returns[0]", "gamma * paid + returns[0]"), "wrong-returns"),
        (REINFORCE, ("loss = -(", "loss = ("), "wrong-sign"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_planted_bug_is_named(tmp_path, program, edit, code):
    assert [bug.code for bug in bugs(checked(tmp_path, program, edit))] == [code]


def test_an_unknown_rule_does_not_pass(tmp_path):
    report = checked(tmp_path, DQN, ("gamma * future *", "gamma * future.tanh() *"))
    assert report.verdict == "cannot-tell"
    assert "no formula" in report.doubts[0]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(0, 1), st.floats(0, 1))
def test_the_estimator_is_the_backward_recursion(seed, length, gamma, lam):
    rng = np.random.default_rng(seed)
    rewards = rng.normal(size=length)
    values = rng.normal(size=(length, 3))
    ended = rng.random(length) < 0.2
    is_cut = np.arange(length) == length - 1
    expected = [0.0]
    for t in reversed(range(length)):
        future = 0 if ended[t] else values[t, 1] + lam * expected[0]
        expected.insert(0, rewards[t] + gamma * future - values[t, 0])
    steps = RolloutSteps(rewards, values, ended, np.zeros(length, bool), np.zeros(length), is_cut)
    assert Estimator().terms(steps, gamma, lam)[:, :2].sum(axis=1) == pytest.approx(expected[:-1], abs=1e-9)


def test_the_replay_buffer_of_another_library_is_not_taken_for_a_table(tmp_path):
    program = """
import gymnasium as gym
env = gym.make("CartPole-v1")
states, rewards = np.zeros((500, 4)), np.zeros((500, 1))
state, _ = env.reset()
for step in range(2000):
    next_state, reward, terminated, truncated, _ = env.step(env.action_space.sample())
    states[step % 500] = state
    rewards[step % 500] = reward
    state = env.reset()[0] if terminated or truncated else next_state
"""
    report = checked(tmp_path, program)
    assert (report.verdict, report.findings) == ("cannot-tell", [])
    assert report.learning.learned is False
