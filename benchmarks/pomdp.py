"""Bounds on POMDPs' values beside those of SARSOP, which is given four times the CPU time.

taskset -c 0 python benchmarks/pomdp.py [--sarsop PATH/pomdpsol] [--seconds 20] FILE.pomdp ...

SARSOP is github.com/AdaCompNUS/sarsop. Neither side's time counts reading the file, nor ours compiling.
The status is 1 if the simulated return or SARSOP's bounds contradict ours.
"""

import argparse
import math
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rltui.formats.pomdp import read_pomdp
from rltui.solvers.beliefs.simulation import LAST_DISCOUNT, simulate
from rltui.solvers.beliefs.solve import solve_beliefs

TOLERANCE = 1e-3  # SARSOP's default.
PROGRESS = re.compile(r"(?m)^ *([\d.e-]+) +\d+ +\d+ +(\S+) +(\S+) +\S+ +\d+ +\d+ *$")


def sarsop(program, path, seconds):
    """Its seconds of CPU, its lower bound and its upper bound, from the last row that it prints."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program.resolve(), path.resolve(), "--timeout", str(seconds)]
        output = subprocess.check_output(command, cwd=folder, text=True)
    return tuple(map(float, PROGRESS.findall(output)[-1]))


def ours(model, seconds):
    """Seconds of CPU, and the solution."""
    solve_beliefs(model, seconds=0)  # Compiles.
    began = time.process_time()
    solution = solve_beliefs(model, math.inf, TOLERANCE, lambda: time.process_time() - began >= seconds)
    return time.process_time() - began, solution


def compare(path, options):
    """Print a row, and return whether our bounds are consistent with it."""
    model = read_pomdp(path.read_text())
    seconds, solution = ours(model, options.seconds / 4)
    score = simulate(model, solution, options.episodes)
    largest = abs(model.reward).max() / (1 - model.gamma if model.gamma < 1 else 1)
    noise = 4 * score.standard_error + LAST_DISCOUNT * largest
    is_consistent = solution.lower - noise <= score.mean <= solution.upper + noise
    cells = [path.stem, f"{seconds:.2f}", f"{solution.lower:.6g}", f"{solution.upper:.6g}"]
    cells.append(f"{score.mean:.4g} ± {score.standard_error:.2g}")
    if options.sarsop:
        seconds, lower, upper = sarsop(options.sarsop, path, options.seconds)
        # It prints six figures, and does not scale rounded probabilities to sum to 1.
        rounding = 1e-4 * max(abs(lower), abs(upper))
        is_consistent &= solution.lower <= upper + rounding and solution.upper >= lower - rounding
        cells += [f"{seconds:.2f}", f"{lower:.6g}", f"{upper:.6g}"]
    else:
        cells += [""] * 3
    print("|", " | ".join(cells), "|", "yes" if is_consistent else "NO", "|", flush=True)
    return is_consistent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sarsop", type=Path, help="the program pomdpsol")
    parser.add_argument("--seconds", type=float, default=20, help="SARSOP's time for each file")
    parser.add_argument("--episodes", type=int, default=500, help="how many to simulate")
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    print("| File | rltui, s | Lower | Upper | Simulated | SARSOP, s | Lower | Upper | Consistent |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|---|")
    results = [compare(path, options) for path in options.files]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
