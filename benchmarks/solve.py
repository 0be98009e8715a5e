"""Seconds of CPU to solve to 1e-6, beside QuantEcon's modified policy iteration on the same MDP.

taskset -c 0 python benchmarks/solve.py [--peers DIR] [NAME ...]
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from scipy.ndimage import label
from scipy.sparse import csr_matrix

from rltui.exact.evaluation import always_ends, evaluate, start_value
from rltui.exact.optimal import solve
from rltui.solvers.bellman import expectation
from rltui.worlds.mdp import Mdp
from rltui.worlds.opening import parse_world

GAMMA = 0.99
MAZE = "slip = 0.2\n", "G = { reward = -1, terminal = true }"
LAKE = (
    f"slip = {2 / 3}\nstep_reward = 0\n",
    "G = { reward = 1, terminal = true }\nH = { reward = 0, terminal = true }",
)


def grid(height, width, share=0.0, obstacle="#", rules=MAZE):
    """Obstacles are scattered, and cover whatever they cut off. The start and goal are far corners."""
    regions, _ = label(np.random.default_rng(0).random((height, width)) >= share)
    is_open = regions == np.bincount(regions.ravel())[1:].argmax() + 1
    cells = np.where(is_open, ".", obstacle)
    cells.flat[np.flatnonzero(is_open)[[0, -1]]] = "S", "G"
    rows = "\n".join(map("".join, cells))
    return parse_world(f"{rules[0]}map = '''\n{rows}\n'''\n[tiles]\n{rules[1]}\n").mdp()


def random_mdp(size, width, branches):
    rng = np.random.default_rng(0)
    outcomes = size * width * branches
    return Mdp(
        max_actions=width,
        n_actions=np.full(size, width, np.int32),
        terminal=np.zeros(size, bool),
        indptr=np.arange(0, outcomes + 1, branches, np.uint32),
        successor=rng.integers(size, size=outcomes, dtype=np.uint32),
        probability=rng.dirichlet(np.ones(branches), size * width).ravel(),
        reward=rng.normal(size=size * width).repeat(branches),
        noise=np.zeros(0),
        slip=np.full(outcomes, -1, np.int8),
        starts=np.zeros(1, np.uint32),
        start_cumulative=np.ones(1),
    )


WORLDS = {
    "maze 10x10": partial(grid, 10, 10, 0.2),
    "maze 32x32": partial(grid, 32, 32, 0.2),
    "maze 100x100": partial(grid, 100, 100, 0.2),
    "maze 316x316": partial(grid, 316, 316, 0.2),
    "maze 1000x1000": partial(grid, 1000, 1000, 0.2),
    "open field 316x316": partial(grid, 316, 316),
    "open field 316x316, no slip": partial(grid, 316, 316, rules=("", MAZE[1])),
    "corridor 1x100000": partial(grid, 1, 100_000),
    "lake 316x316, 20% holes": partial(grid, 316, 316, 0.2, "H", LAKE),
    "lake 316x316, 10% holes": partial(grid, 316, 316, 0.1, "H", LAKE),
    "lake 316x316, 2% holes": partial(grid, 316, 316, 0.02, "H", LAKE),
    "random, 1000 states, 4 actions, 3 outcomes": partial(random_mdp, 1000, 4, 3),
    "random, 2000 states, 20 actions, 50 outcomes": partial(random_mdp, 2000, 20, 50),
    "random, 100000 states, 4 actions, 1 outcome": partial(random_mdp, 100_000, 4, 1),
    "random, 100000 states, 4 actions, 5 outcomes": partial(random_mdp, 100_000, 4, 5),
}


def timed(work):
    """The result, and the median time of the calls that fit in about a second after a first one."""
    result, times = work(), []
    while sum(times) < 1 and len(times) < 1000:
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return result, np.median(times)


def quantecon(mdp):
    """A function that returns the values. Walls are left out, and all ends are one absorbing state."""
    from quantecon.markov import DiscreteDP

    live = ~mdp.terminal
    count, ends = live.sum(), int(mdp.terminal.any())
    state = np.where(live, live.cumsum() - 1, count)
    rows = np.flatnonzero(mdp.available)
    first = np.append(mdp.indptr[rows], len(mdp.successor) + np.arange(1 + ends))
    moves = csr_matrix(
        (np.append(mdp.probability, [1] * ends), np.append(state[mdp.successor], [count] * ends), first)
    )
    moves.resize(len(rows) + ends, count + ends)
    moves.sum_duplicates()
    model = DiscreteDP(
        np.append(expectation(mdp, mdp.reward).ravel()[rows], [0] * ends),
        moves,
        GAMMA,
        np.append(state[rows // mdp.max_actions], [count] * ends).astype(int),
        np.append(rows % mdp.max_actions, [0] * ends).astype(int),
    )
    return lambda: model.solve("mpi", epsilon=2e-6, max_iter=5000).v[:count]


def peer_seconds(name, mdp, values, peers):
    if name.startswith("maze"):
        command = [sys.executable, "solve_quantecon.py", name.split("x")[-1]]
        start, seconds = map(float, subprocess.check_output(command, cwd=peers, text=True).split())
        assert abs(start - values[mdp.starts[0]]) < 2e-6
        return seconds
    theirs, seconds = timed(quantecon(mdp))
    assert abs(theirs - values[~mdp.terminal]).max() < 2e-6
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that holds solve_quantecon.py")
    parser.add_argument("names", nargs="*", help="time only the rows whose names contain one of these")
    options = parser.parse_args()

    def wanted(name):
        return not options.names or any(part in name for part in options.names)

    print("| World | rltui, s | QuantEcon, s | Ratio |\n|---|---|---|---|")
    for name in filter(wanted, WORLDS):
        mdp = WORLDS[name]()
        solution, ours = timed(partial(solve, mdp, GAMMA))
        assert solution.error_bound <= 1e-6
        theirs = peer_seconds(name, mdp, solution.values, options.peers) if options.peers else None
        print(
            f"| {name} | {ours:.3g} |",
            f"{theirs:.3g} | {theirs / ours:.1f} |" if theirs else "| |",
            flush=True,
        )

    print("\n| Other jobs | rltui, s |\n|---|---|")
    jobs = {
        "solve with tied actions": lambda mdp, _: solve(mdp, GAMMA).best,
        "solve, gamma 1": lambda mdp, _: solve(mdp, 1),
        "solve, epsilon 0.1": lambda mdp, _: solve(mdp, GAMMA, epsilon=0.1),
        "evaluate the random policy": lambda mdp, policy: evaluate(mdp, GAMMA, policy),
        "evaluate the random policy, gamma 1": lambda mdp, policy: evaluate(mdp, 1, policy),
        "start_value of the random policy": lambda mdp, policy: start_value(mdp, GAMMA, policy),
        "always_ends of the random policy": always_ends,
    }
    for side in 7, 316, 1000:
        if wanted(name := f"jobs on maze {side}x{side}"):
            mdp = grid(side, side, 0.2)
            for job, work in jobs.items():
                seconds = timed(partial(work, mdp, mdp.available / mdp.max_actions))[1]
                print(f"| {name.removeprefix('jobs on ')}: {job} | {seconds:.3g} |", flush=True)
    for name in (name for name in WORLDS if name.startswith("lake") and wanted(name)):
        for gamma in 0.9999, 1:
            seconds = timed(partial(solve, WORLDS[name](), gamma))[1]
            print(f"| {name}: solve, gamma {gamma} | {seconds:.3g} |", flush=True)


if __name__ == "__main__":
    main()
