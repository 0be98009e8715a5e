"""rltui's own runs tell a script's code, its settings, its environment and its length apart."""

import json

import pytest

from tests.check.scripts import text_of
from tests.experiments.commands import rltui

CLIFF = """
rng = np.random.default_rng(0)
env = gym.make("CliffWalking-v1", max_episode_steps=100)
Q = np.zeros((48, 4))
state, _ = env.reset()
for step in range(8000):
    action = rng.integers(4) if rng.random() < 0.1 else rng.choice(np.flatnonzero(Q[state] == Q[state].max()))
    next_state, reward, terminated, truncated, _ = env.step(action)
    future = 0 if terminated else np.max(Q[next_state])
    Q[state, action] += 0.5 * (reward + 0.99 * future - Q[state, action])
    state = env.reset()[0] if terminated or truncated else next_state
"""
LAKE = ('"CliffWalking-v1", max_episode_steps=100', '"FrozenLake-v1"')
# rltui has no world like this one, so it steps the script's own.
UNPAID = ("Q = np", "env = gym.wrappers.TransformReward(env, lambda reward: -1.0 * (reward < -1000))\nQ = np")


def reference(folder, *edits):
    (folder / "train.py").write_text(text_of(CLIFF, *edits))
    return json.loads(rltui(f"check {folder / 'train.py'} --reference --json").stdout)["reference"]


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ([], None),
        ([("np.max(Q[next_state])", "np.argmax(Q[next_state])")], "code"),
    ],
)
def test_the_cause(tmp_path, edits, cause):
    assert reference(tmp_path, *edits)["cause"] == cause


def test_an_environment_that_rltui_does_not_learn_either(tmp_path, monkeypatch):
    monkeypatch.setattr("rltui.check.reference.cause.MAX_STEPS", 4000)
    assert reference(tmp_path, UNPAID, ("8000", "2000"))["cause"] == "environment"


def test_the_setting_to_change_has_been_tried(tmp_path):
    found = reference(tmp_path, LAKE, ("+= 0.5", "+= 1.0"), ("8000", "40000"))
    assert found["cause"] == "settings"
    assert found["change"]["to"] == {"alpha": 0.1}
    assert found["change"]["last_return"] > max(found["script_settings"]["last_returns"])


def test_a_run_that_is_too_short(tmp_path):
    assert reference(tmp_path, LAKE, ("+= 0.5", "+= 0.1"), ("8000", "1500"))["cause"] == "too-few-steps"
