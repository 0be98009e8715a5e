"""Steps a second of every tabular method with its default settings, on one core.

python benchmarks/tabular.py [--peers DIR] [NAME ...]

A planner's step is one backup. Times are CPU time, with checkpoints and curves included.
With NUMBA_CACHE_DIR set to an empty folder, the last column is the time to compile.
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.catalogue import CATALOGUE, find_algorithm
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from rltui.worlds.generating import generate
from rltui.worlds.opening import open_world
from rltui.worlds.world import World

SECONDS, REPEATS = 0.2, 5


def rate_of(world: World, algorithm: AlgorithmSpec) -> float:
    run = Run(RunSpec(world, algorithm, algorithm.configure()))
    began = time.process_time()
    run.advance(seconds=SECONDS)
    return run.engine.steps / (time.process_time() - began)


def measure(world: World, algorithm: AlgorithmSpec) -> tuple[float, float]:
    """Steps a second from the start of a run, and the cost of one. In turns, as speed drifts."""
    pairs = [(rate_of(world, algorithm), rate_of(world, CATALOGUE["q-learning"])) for _ in range(REPEATS)]
    return statistics.median(own for own, _ in pairs), statistics.median(usual / own for own, usual in pairs)


def loading(world: World, algorithm: AlgorithmSpec) -> float:
    began = time.process_time()
    Run(RunSpec(world, algorithm, algorithm.configure())).engine.compile()
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers", type=Path, help="the folder that holds q_jax.py")
    options = parser.parse_args()
    tabular = [algorithm for algorithm in CATALOGUE.values() if algorithm.family not in ("Deep", "Belief")]
    worlds = open_world("frozen-lake-8x8").world, generate("rooms", 100, 100)

    print("| Method | frozen-lake-8x8 | Cost in Q-learning steps | 100x100 rooms | Cost | Loading |")
    print("|---|--:|--:|--:|--:|--:|")
    waits = {"q-learning": loading(worlds[0], CATALOGUE["q-learning"])}
    for algorithm in map(find_algorithm, options.names) if options.names else tabular:
        wait = waits.get(algorithm.name) or loading(worlds[0], algorithm)
        cells = [
            f"{rate / 1e6:.1f} M/s | {cost:.1f}" for rate, cost in (measure(w, algorithm) for w in worlds)
        ]
        print(f"| `{algorithm.name}` | {' | '.join(cells)} | {wait:.1f} s |", flush=True)
    if options.peers:
        peer = subprocess.run(
            [sys.executable, "q_jax.py"], cwd=options.peers, capture_output=True, check=True
        )
        rate = float(peer.stdout)
        ours = measure(worlds[0], CATALOGUE["q-learning"])[0]
        print(f"| Q-learning in JAX | {rate / 1e6:.1f} M/s | {ours / rate:.1f} | | | |")


if __name__ == "__main__":
    main()
