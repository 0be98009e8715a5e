"""Each code has a page. Its wrong example gets that code, and its right one passes."""

import re
import textwrap
from pathlib import Path

import pytest

import rltui.check
from rltui.check.checking import check_script
from rltui.check.codes import PAGES, page_of
from rltui.check.process import Script
from tests.check.scripts import text_of
from tests.check.test_environments import ON_THE_RIVER
from tests.check.torch_scripts import ACTOR_CRITIC, DQN, PPO
from tests.experiments.commands import rltui as command

SETUP = """
rng = np.random.default_rng(0)
env = gym.make("CliffWalking-v1", max_episode_steps=100)
states, episodes, alpha, gamma = 48, 60, 0.5, 0.9
epsilon = 0.1
Q = np.zeros((states, 4))
def choose(state):
    action = rng.choice(np.flatnonzero(Q[state] == Q[state].max()))
    if rng.random() < epsilon:
        action = rng.integers(4)
    return action
"""
LOOP = """
for episode in range(episodes):
    state, _ = env.reset()
    done = False
    while not done:
        action = choose(state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        future = 0 if terminated else np.max(Q[next_state])
        Q[state, action] += alpha * (reward + gamma * future - Q[state, action])
        state = next_state
        done = terminated or truncated
"""
LAKE = (
    ('"CliffWalking-v1", max_episode_steps=100', '"FrozenLake-v1", is_slippery=False'),
    ("48, 60", "16, 400"),
)
SARSA = (
    ("    done = False", "    done, action = False, choose(state)"),
    ("        action = choose(state)\n        next", "        next"),
    (
        "future = 0 if terminated else np.max(Q[next_state])",
        "next_action = choose(next_state)\n        future = 0 if terminated else Q[next_state, next_action]",
    ),
    ("state = next_state", "state = next_state\n        action = next_action"),
)
MONTE_CARLO = """
G = 0
for episode in range(episodes):
    state, _ = env.reset()
    visited, done = [], False
    while not done:
        action = choose(state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        visited.append((state, action, reward))
        state, done = next_state, terminated or truncated
    G = 0
    for state, action, reward in reversed(visited):
        G = reward + gamma * G
        Q[state, action] += alpha * (G - Q[state, action])
"""
VECTOR = """
envs = gym.vector.SyncVectorEnv([lambda: gym.make("CliffWalking-v1", max_episode_steps=60)] * 3)
now, was_done = envs.reset()[0], np.zeros(3, bool)
for step in range(1500):
    actions = np.array([choose(state) for state in now])
    after, rewards, terminated, truncated, _ = envs.step(actions)
    for i in np.flatnonzero(~was_done):
        future = 0 if terminated[i] else np.max(Q[after[i]])
        Q[now[i], actions[i]] += alpha * (rewards[i] + gamma * future - Q[now[i], actions[i]])
    now, was_done = after, terminated | truncated
"""
EVALUATION = """
test_env = gym.make("FrozenLake-v1", is_slippery=False)
for episode in range(20):
    state, done = test_env.reset()[0], False
    while not done:
        state, reward, terminated, truncated, _ = test_env.step(Q[state].argmax())
        done = terminated or truncated
"""
COUNTED = (
    (
        "        future =",
        "        visits[state, action] += 1\n        alpha = 1 / visits[state, action]\n        future =",
    ),
    ("def choose", "visits = np.zeros((states, 4))\ndef choose"),
    ("rng.choice(np.flatnonzero(Q[state] == Q[state].max()))", "Q[state].argmax()"),
)
# The program around each example, where it is not Q-learning on the cliff.
PROGRAMS = {
    "bootstraps-terminal": (LOOP, *LAKE, ("np.zeros", "np.ones")),
    "evaluates-elsewhere": (LOOP + EVALUATION, *LAKE),
    "first-index-ties": (LOOP, *LAKE, ("16, 400", "16, 150"), ("= 0.1", "= 0.05")),
    "ignores-truncation": (
        LOOP,
        ("=100", "=12"),
        ("48, 60", "48, 200"),
        ("    state, _ = env.reset()", "    state = env.reset()[0]"),
    ),
    "never-explores": (LOOP, *LAKE),
    "not-finite": (LOOP, *COUNTED),
    "returns-cross-episodes": (MONTE_CARLO,),
    "sarsa-redraws": (LOOP, *SARSA),
    "steps-after-end": (LOOP, *LAKE),
    "trains-on-reset": (VECTOR,),
    "truncation-as-terminal": (LOOP, ("=100", "=20"), ("48, 60", "48, 150")),
    "wrong-returns": (MONTE_CARLO,),
}


_OF_DQN = "inverted-mask min-for-max target-never-synced broadcast no-optimizer-step no-zero-grad"
# These are shown to pass in test_networks.py.
NETWORK_PROGRAMS = {
    **dict.fromkeys([*_OF_DQN.split(), "weights-not-trained", "bounded-values"], DQN),
    **dict.fromkeys(["softmax-axis", "double-softmax", "ratio-always-one", "wrong-clip"], PPO),
    "advantage-not-detached": text_of(PPO, *ACTOR_CRITIC),
}


def report_on(folder, text):
    (folder / "train.py").write_text(text)
    return check_script(Script(folder / "train.py"))


@pytest.mark.parametrize("code", sorted(PAGES.keys() - (ON_THE_RIVER.keys() - {"not-finite"})))
def test_the_examples_of_a_page(code, tmp_path):
    wrong, right = re.findall(r"(?s)```python\n(.*?)\n```", page_of(code))
    loop, *edits = PROGRAMS.get(code, (LOOP,))
    program = NETWORK_PROGRAMS.get(code) or text_of(SETUP + loop, *edits)
    assert code in NETWORK_PROGRAMS or not report_on(tmp_path, program).has_bug
    indent = next(" " * n for n in range(0, 16, 4) if f"\n{textwrap.indent(right, ' ' * n)}\n" in program)
    mistaken = program.replace(*(f"\n{textwrap.indent(example, indent)}\n" for example in (right, wrong)))
    assert code in [one.code for one in report_on(tmp_path, mistaken).findings if one.severity == "bug"]


def test_every_code_has_a_page():
    source = "".join(path.read_text("utf-8") for path in Path(rltui.check.__file__).parent.rglob("*.py"))
    assert set(re.findall(r'finding(?:_at)?\(\s*"([\w-]+)"', source)) <= PAGES.keys()


def test_the_command_shows_a_page():
    assert "np.argmax(Q[next_state])" in command("check --explain argmax-for-max").stdout
    assert "did you mean" in command("check --explain argmax-for-min").stderr


def test_the_help_fits_a_screen():
    assert len(command("check --help").stdout.splitlines()) <= 23
