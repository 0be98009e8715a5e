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

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import CATALOGUE, find_algorithm
from rltui.runs.run import Run
from rltui.worlds.generating import generate
from rltui.worlds.opening import open_world
from rltui.worlds.world import World

SECONDS, REPEATS = 0.2, 3


def measure(world: World, algorithm: Algorithm) -> tuple[float, float]:
    """Steps a second from the start of a run, and the seconds taken to get its loop."""
    rates, waits = [], []
    for _ in range(REPEATS):
        run = Run(world, algorithm, algorithm.configure())
        began = time.process_time()
        run.engine.compile()
        ready = time.process_time()
        run.advance(seconds=SECONDS)
        rates.append(run.engine.steps / (time.process_time() - ready))
        waits.append(ready - began)
    return statistics.median(rates), waits[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peers", type=Path, help="the folder that holds q_jax.py")
    options = parser.parse_args()
    tabular = [algorithm for algorithm in CATALOGUE.values() if algorithm.family not in ("Deep", "Belief")]
    worlds = open_world("frozen-lake-8x8").world, generate("rooms", 100, 100)

    print("| Method | frozen-lake-8x8 | Cost in Q-learning steps | 100x100 rooms | Cost | Loading |")
    print("|---|--:|--:|--:|--:|--:|")
    baseline = [measure(world, CATALOGUE["q-learning"]) for world in worlds]
    for algorithm in map(find_algorithm, options.names) if options.names else tabular:
        results = baseline if algorithm.name == "q-learning" else [measure(w, algorithm) for w in worlds]
        cells = [
            f"{rate / 1e6:.1f} M/s | {usual / rate:.1f}"
            for (rate, _), (usual, _) in zip(results, baseline, strict=True)
        ]
        print(f"| `{algorithm.name}` | {' | '.join(cells)} | {results[0][1]:.1f} s |", flush=True)
    if options.peers:
        peer = subprocess.run(
            [sys.executable, "q_jax.py"], cwd=options.peers, capture_output=True, check=True
        )
        rate = float(peer.stdout)
        print(f"| Q-learning in JAX | {rate / 1e6:.1f} M/s | {baseline[0][0] / rate:.1f} | | | |")


if __name__ == "__main__":
    main()
