"""What the defaults score in Gymnasium's own environments, played through `Trained.act`.

python benchmarks/gymnasium_scores.py [--seeds 10] [--episodes 100] [NAME ...]

A NAME picks the cases whose algorithm or environment contains it. Times are CPU seconds of `train`, once
compiled. The exit status is 1 unless every case reaches its target, in time, in 8 of 10 seeds.
"""

import argparse
import statistics
import time
from typing import NamedTuple

import gymnasium

import rltui
from rltui.api.training import Trained


class Case(NamedTuple):
    algo: str
    world: str
    env: str
    target: float
    seconds: float = 10
    more_episodes: int = 1  # Where one episode says little.


CASES = (
    Case("ppo", "cart-pole", "CartPole-v1", 475),
    Case("dqn", "cart-pole", "CartPole-v1", 475),
    Case("ppo", "acrobot", "Acrobot-v1", -110),
    Case("dqn", "acrobot", "Acrobot-v1", -110),
    Case("sarsa-lambda", "mountain-car", "MountainCar-v0", -120),
    Case("mc-control", "gym:Blackjack-v1,sab=True", "Blackjack-v1", -0.06, 60, 1000),
)


def mean_return(trained: Trained, case: Case, episodes: int) -> float:
    env, total = gymnasium.make(case.env, **{"sab": True} if "sab" in case.world else {}), 0.0
    env.reset(seed=12345)
    for _ in range(episodes):
        observation, over = env.reset()[0], False
        while not over:
            observation, reward, terminated, truncated, _info = env.step(trained.act(observation))
            total, over = total + float(reward), terminated or truncated
    return total / episodes


def measure(case: Case, seeds: int, episodes: int) -> bool:
    rltui.train(case.world, case.algo, steps=2000)
    returns, times, steps = [], [], []
    for seed in range(seeds):
        began = time.process_time()
        trained = rltui.train(case.world, case.algo, seed=seed)
        times.append(time.process_time() - began)
        steps.append(trained.steps)
        returns.append(mean_return(trained, case, episodes * case.more_episodes))
    passed = sum(got >= case.target and took < case.seconds for got, took in zip(returns, times, strict=True))
    print(
        f"{case.algo:<13}{case.env:<15} {passed} of {seeds} reach {case.target:g}; "
        f"return median {statistics.median(returns):.4g}, worst {min(returns):.4g}; "
        f"steps median {statistics.median(steps):,.0f}; "
        f"seconds median {statistics.median(times):.1f}, most {max(times):.1f}",
        flush=True,
    )
    return passed >= 0.8 * seeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--episodes", type=int, default=100)
    given = parser.parse_args()
    cases = [c for c in CASES if any(name.lower() in f"{c.algo} {c.env}".lower() for name in given.names)]
    results = [measure(case, given.seeds, given.episodes) for case in cases]
    raise SystemExit(not all(results))


if __name__ == "__main__":
    main()
