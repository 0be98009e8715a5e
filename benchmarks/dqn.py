"""The speed of the networks on one core, or with --learning how often their defaults succeed.

python benchmarks/dqn.py [--peers DIR [--sb3-python PYTHON]] [--learning]

With NUMBA_CACHE_DIR set to an empty folder, the loading time is the time to compile.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from rltui.algorithms.catalogue import CATALOGUE
from rltui.evaluation.evaluator import Evaluator
from rltui.run.run import Run
from rltui.worlds.generating import generate
from rltui.worlds.opening import open_world

# The peers' problem: 64-64, batch 32, Huber loss, Adam, one update a step.
PEERS = {"alpha": 0.001, "alpha_keep": 1, "epsilon": 0.1, "decay_to": 0.1, "buffer": 10_000, "train_every": 1}
ON_CPU_TIME = "import time; time.perf_counter = time.process_time; import "  # As ours is timed.
SEEDS = 10
WALLS = {"observe": "walls"}


def gridworld_value(steps):
    return 20 * 0.9 ** (steps - 1) - 10


# Algorithm, world, settings, steps, the bar in words, and the range of greedy values that meets it.
BARS = [
    *(
        bar
        for name, extra, path in (("dqn", 0, "shortest path"), ("rainbow", 4, "at most 4 steps longer"))
        for bar in (
            (name, "gridworld", {}, 100_000, path, gridworld_value(8 + extra), 10),
            (name, "cliff", {}, 100_000, path, -13 - extra, 0),
            (name, "dyna-maze", {}, 100_000, path, 0.95 ** (13 + extra), 1),
            (name, "frozen-lake", {}, 100_000, "80% of optimal", 0.8 * 0.542026, 1),
        )
    ),
    *(
        (name, "t-maze", WALLS, 20_000, "no better than chance", -1, 0.5 * 0.729)
        for name in ("q-learning", "dqn")
    ),
    *((name, "t-maze", WALLS | {"stack": 3}, 20_000, "optimal", 0.729, 1) for name in ("q-learning", "dqn")),
    *(
        (name, "t-maze", WALLS, 4000, "optimal", 0.729, 1)
        for name in ("qmdp", "recurrent-dqn", "transformer-dqn")
    ),
]


def new_run(name, world, settings):
    return Run(world, CATALOGUE[name], CATALOGUE[name].configure(settings))


def steps_a_second(name, world, settings, steps):
    """From the start of a run, with its checkpoints and curves."""
    rates = []
    for seed in range(3):
        run = new_run(name, world, settings | {"seed": seed})
        run.engine.compile()
        began = time.process_time()
        run.advance(steps)
        rates.append(steps / (time.process_time() - began))
    return statistics.median(rates)


def speed(peers, sb3_python):
    lake, rooms = open_world("frozen-lake-8x8").world, generate("rooms", 100, 100)
    began = time.process_time()
    new_run("dqn", lake, {}).engine.compile()
    print(f"Loading: {time.process_time() - began:.1f} s\n")
    print("| Learner | World | Updates a second | dqn's lead |\n|---|---|--:|--:|")
    ours = steps_a_second("dqn", lake, PEERS, 20_000)
    print(f"| `dqn` | frozen-lake-8x8 | {ours:,.0f} | |")
    for title, script, python in (
        ("JAX", "dqn_jax", sys.executable),
        ("Stable-Baselines3", "dqn_sb3", sb3_python),
    ):
        if peers and python:
            theirs = float(subprocess.check_output([python, "-B", "-c", ON_CPU_TIME + script], cwd=peers))
            print(f"| {title} | frozen-lake-8x8 | {theirs:,.0f} | {ours / theirs:.1f}x |", flush=True)
    for name, world, settings, steps in (
        ("rainbow", lake, {}, 10_000),
        ("dqn", rooms, {}, 20_000),
        ("dqn", rooms, {"inputs": "tiles"}, 20_000),
        ("dqn", rooms, {"target": "soft"}, 5000),
        ("rainbow", rooms, {}, 10_000),
        ("recurrent-dqn", lake, {}, 500),
        ("transformer-dqn", lake, {}, 500),
    ):
        rate = steps_a_second(name, world, PEERS | settings, steps)
        flags = "".join(f" --{key} {value}" for key, value in settings.items())
        place = "frozen-lake-8x8" if world is lake else "100x100 rooms"
        print(f"| `{name}{flags}` | {place} | {rate:,.0f} | |", flush=True)


def learning():
    print(f"| Learner | World | Steps | Greedy policy at the end | Seeds of {SEEDS} |\n|---|---|--:|---|--:|")
    for name, world, settings, steps, words, low, high in BARS:
        met = 0
        for seed in range(SEEDS):
            run = new_run(name, open_world(world).world, settings | {"seed": seed})
            run.advance(steps)
            met += (
                low - 1e-9
                <= Evaluator.of(run.engine).greedy_value(run.engine, run.engine.estimate()).value
                <= high + 1e-9
            )
        flags = "".join(f" --{key} {value}" for key, value in settings.items())
        print(f"| `{name}{flags}` | {world} | {steps:,} | {words} | {met} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that holds dqn_jax.py and dqn_sb3.py")
    parser.add_argument("--sb3-python", help="a Python that has stable-baselines3")
    parser.add_argument("--learning", action="store_true")
    options = parser.parse_args()
    if options.learning:
        return learning()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    speed(options.peers, options.sb3_python)


if __name__ == "__main__":
    main()
