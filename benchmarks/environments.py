"""What the defaults score, and how fast they run, in environments that are stepped through Python.

python benchmarks/environments.py scores [--seeds 5] [NAME ...]
python benchmarks/environments.py speed

It needs `pip install minigrid minatar box2d pygame-ce stable-baselines3`. A NAME picks the cases whose
environment contains it. Scores are means of 50 episodes in a new environment, played through `Trained.act`.
Times are CPU time on one thread. The exit status is 1 unless every target is met.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import numpy as np

import rltui
from rltui.api.sources import open_run
from rltui.api.training import Trained

EPISODES = 50
ROUNDS = 15  # Of each timing. rltui and its peer take turns.


class Case(NamedTuple):
    env: str
    target: float
    steps: int | None = None


CASES = (
    Case("minigrid:MiniGrid-Empty-8x8-v0", 0.9),
    Case("minigrid:MiniGrid-DoorKey-5x5-v0", 0.9),
    Case("LunarLander-v3", 200),
    Case("MinAtar/Breakout-v1", 6, 1_000_000),
)


def mean_return(trained: Trained, env: Any) -> float:
    total = 0.0
    for episode in range(EPISODES):
        observation, _ = env.reset(seed=10_000 + episode)
        is_over = False
        while not is_over:
            observation, reward, terminated, truncated, _ = env.step(trained.act(observation))
            total += float(reward)
            is_over = terminated or truncated
    return total / EPISODES


def scores(case: Case, seeds: int) -> bool:
    returns = []
    for seed in range(seeds):
        began = time.process_time()
        trained = rltui.train(f"gym:{case.env}", steps=case.steps, seed=seed)
        seconds = time.process_time() - began
        returns.append(mean_return(trained, gymnasium.make(case.env)))
        print(
            f"{case.env} seed {seed}: {returns[-1]:.3g} by {trained.algo}, "
            f"{trained.stopped} after {trained.steps:,} steps and {seconds:.0f} s",
            flush=True,
        )
    passed = sum(each >= case.target for each in returns)
    print(f"{case.env}: {passed} of {seeds} reach {case.target:g}", flush=True)
    return passed >= 0.8 * seeds


def bare_q_learning(env: Any) -> Callable[[int], None]:
    """Q-learning as most courses write it."""
    rng = np.random.default_rng(0)
    q = np.zeros((env.observation_space.n, env.action_space.n))

    def learn(steps: int) -> None:
        state, _ = env.reset(seed=0)
        for _ in range(steps):
            action = int(rng.integers(q.shape[1]) if rng.random() < 0.1 else q[state].argmax())
            next_state, reward, terminated, truncated, _ = env.step(action)
            target = reward + 0.99 * q[next_state].max() * (not terminated)
            q[state, action] += 0.1 * (target - q[state, action])
            state = env.reset()[0] if terminated or truncated else next_state

    return learn


class Hallway(gymnasium.Env[int, int]):
    """Its step costs almost nothing and its episodes are short, so it is the worst case for rltui."""

    observation_space = gymnasium.spaces.Discrete(10)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = 0
        return self.cell, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        self.cell = max(self.cell + (-1 if action else 1), 0)
        return self.cell, float(self.cell == 9), self.cell == 9, False, {}


def stable_baselines(algo: str, env: Any, settings: dict[str, Any]) -> Callable[[int], object]:
    """With rltui's network, batch and number of updates."""
    import stable_baselines3
    import torch

    torch.set_num_threads(1)
    network = {"net_arch": list(settings["hidden"]), "activation_fn": torch.nn.ReLU}
    shared = {"batch_size": settings["batch"], "policy_kwargs": network, "seed": 0, "device": "cpu"}
    if algo == "ppo":
        own = {"n_steps": settings["rollout"], "n_epochs": settings["epochs"]}
    else:
        own = {"train_freq": settings["train_every"], "buffer_size": settings["buffer"]}
    model = getattr(stable_baselines3, algo.upper())("MlpPolicy", env, **shared, **own)
    return lambda steps: model.learn(steps, reset_num_timesteps=False)


def compare_speed(
    label: str, ours: Callable[[int], object], peer: Callable[[int], object], steps: int
) -> float:
    """How many times as fast as its peer rltui is."""

    def rate(learn: Callable[[int], object]) -> float:
        began = time.process_time()
        learn(steps)
        return steps / (time.process_time() - began)

    ours(steps)
    peer(steps)
    rounds = [(rate(ours), rate(peer)) for _ in range(ROUNDS)]
    our_rate, peer_rate = map(statistics.median, zip(*rounds, strict=True))
    ratio = statistics.median(ours / peer for ours, peer in rounds)
    print(f"{label:<36} rltui {our_rate:>9,.0f}  peer {peer_rate:>9,.0f} steps/s  {ratio:.2f}x", flush=True)
    return ratio


def speed() -> bool:
    results = []
    for name in ("FrozenLake8x8-v1", "Taxi-v4", "Hallway"):
        envs = [Hallway() if name == "Hallway" else gymnasium.make(name) for _ in range(2)]
        run, _ = open_run(envs[0], "q-learning")
        results.append(
            compare_speed(f"q-learning {name}", run.advance, bare_q_learning(envs[1]), 10_000) >= 0.9
        )
    for algo in ("ppo", "dqn"):
        for name in ("CartPole-v1", "LunarLander-v3"):
            run, _ = open_run(f"gym:{name}", algo)
            peer = stable_baselines(algo, gymnasium.make(name), dict(run.engine.settings))
            results.append(compare_speed(f"{algo} {name}", run.advance, peer, 2048) >= 10)
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("scores", "speed"))
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_intermixed_args()
    if given.what == "speed":
        raise SystemExit(not speed())
    cases = [case for case in CASES if any(name.lower() in case.env.lower() for name in given.names)]
    results = [scores(case, given.seeds) for case in cases]
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
