"""PPO on the pendulum: what its defaults earn, and its speed beside RLtools.

taskset -c 0 python benchmarks/pendulum.py [PROGRAM]

PROGRAM is the pendulum PPO of github.com/rl-tools/rl-tools, built with -DBENCHMARK and OpenBLAS.
"""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import gymnasium

import rltui
from rltui.run.engine import Engine
from rltui.run.spec import RunSpec

SEEDS = 10
EPISODES = 100
REPEATS = 7
PEER_STEPS = 303_104
PEER_SETTINGS = {"rollout": 4096, "epochs": 2, "batch": 256}


def gymnasium_return(act: Callable[..., object]) -> float:
    env = gymnasium.make("Pendulum-v1")
    total = 0.0
    for episode in range(EPISODES):
        observation, _ = env.reset(seed=episode)
        for _ in range(200):
            observation, reward, *_ = env.step(act(observation))
            total += float(reward)
    return total / EPISODES


def own_seconds(spec: RunSpec) -> float:
    engine = Engine(spec)
    engine.compile()
    began = time.process_time()
    engine.advance(PEER_STEPS)
    return time.process_time() - began


def peer_seconds(program: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([program], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    trained = rltui.train("pendulum", steps=PEER_STEPS, gamma=0.9, **PEER_SETTINGS)
    if len(sys.argv) > 1:
        pairs = [(own_seconds(trained.run.engine.spec), peer_seconds(sys.argv[1])) for _ in range(REPEATS)]
        own, peer = map(statistics.median, zip(*pairs, strict=True))
        print(f"rltui {own:.2f} s, to {trained.greedy_return:.0f}; RLtools {peer:.2f} s: {peer / own:.2f}x")
    for seed in range(SEEDS):
        began = time.process_time()
        result = rltui.train("pendulum", seed=seed)
        seconds = time.process_time() - began
        earned = gymnasium_return(result.act)
        print(f"seed {seed}: {result.steps:,} steps, {seconds:.2f} s, return {earned:.0f}")


if __name__ == "__main__":
    main()
