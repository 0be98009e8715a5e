"""Comparisons, timed from launch as a user would see them: python benchmarks/compare.py [--peers DIR]"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path

CLIFF = "cliff --algo sarsa --algo q-learning --alpha 0.5 --episodes 500"
JOBS = {
    "Cliff, 2 x 1,000 runs": f"{CLIFF} --runs 1000",
    "Cliff, 2 x 20,000 runs": f"{CLIFF} --runs 20000",
    "FrozenLake 8x8, 64 runs of 10 M steps": "frozen-lake-8x8 --algo q-learning --runs 64 --steps 1e7",
    "Dyna maze, 2 x 1,000 runs": "dyna-maze --algo dyna-q --sweep planning-steps=5,50 --runs 1000",
}


def launch(arguments, jobs):
    """Seconds, and the megabytes that the main process peaks at."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "rltui", "compare", *arguments.split(), "--jobs", str(jobs)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="also print the rates of the peers' Q-learning scripts")
    peers = parser.parse_args().peers
    print("| Job | One core | Two cores | Speed-up | Peak memory |\n|---|---|---|---|---|")
    for title, arguments in JOBS.items():
        launch(re.sub(r"--runs \S+", "--runs 1", arguments), 1)  # Compiles.
        (one, _), (two, megabytes) = (launch(arguments, jobs) for jobs in (1, 2))
        print(f"| {title} | {one:.2f} s | {two:.2f} s | {one / two:.2f}x | {megabytes:.0f} MB |", flush=True)
    for name in ("q_gymnasium.py", "q_jax.py") if peers else ():
        done = subprocess.run([sys.executable, peers / name], capture_output=True, text=True, check=True)
        print(f"\n`{name}`: {done.stdout.strip()}")


if __name__ == "__main__":
    main()
