"""The README's ratios: each job in rltui and in its fastest peer, one after the other on one core.

taskset -c 0 python benchmarks/ratios.py [JOB ...]

Times are CPU time without compiling. The peers need `pip install -e '.[peers]'`; the PPO one also needs
`pip install --no-deps gymnax==0.0.9`.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from peers.problems import ALPHA, EPSILON, GAMMA, maze, maze_layout, median_seconds

import rltui
from rltui.exact.optimal import solve
from rltui.worlds.opening import parse_world

PEERS = Path(__file__).with_name("peers")


def learning(world, algo, steps, **settings):
    """Steps a second, from the start of a run, with its checkpoints and curves."""
    runs = [rltui.train(world, algo, steps=0, **settings).run for _ in range(4)]
    return steps / median_seconds(lambda: runs.pop().advance(steps))


def comparing(runs, steps):
    """Steps a second, from making the plan to the finished curves and scores."""
    settings = {"runs": runs, "steps": steps, "jobs": 1, "alpha": ALPHA, **LAKE}
    return runs * steps / median_seconds(partial(rltui.compare, "frozen-lake-8x8", "q-learning", **settings))


def solving(side):
    mdp = parse_world(maze_layout(maze(side))).mdp()
    return 1 / median_seconds(partial(solve, mdp, GAMMA))


def peer(script, *arguments):
    """Jobs a second. The solver prints its seconds last, and the others their rate first."""
    done = subprocess.run(
        [sys.executable, "-B", script, *arguments], cwd=PEERS, capture_output=True, text=True
    )
    if done.returncode:
        print(f"{script}: {done.stderr.splitlines()[-1]}", file=sys.stderr)
        return float("nan")
    numbers = list(map(float, done.stdout.split()))
    return 1 / numbers[-1] if arguments else numbers[0]


LAKE = {"gamma": GAMMA, "epsilon": EPSILON}
DQN = LAKE | {"alpha": 0.001, "alpha_keep": 1, "schedule": "constant", "buffer": 10_000, "train_every": 1}
TILES = {"inputs": "tiles", "tilings": 8, "bins": 8, "alpha": 0.5, "epsilon": 0.01}
PPO = {"rollout": 512, "epochs": 4, "batch": 64, "hidden": "64,64", "alpha": 0.001}
JOBS = {
    "q-learning": (
        partial(learning, "frozen-lake-8x8", "q-learning", 10**7, alpha=ALPHA, **LAKE),
        "q_jax.py",
    ),
    "compare": (partial(comparing, 2048, 10_000), "q_jax_vmap.py"),
    "tiles": (partial(learning, "mountain-car", "sarsa", 2 * 10**6, **TILES), "tiles_jax.py"),
    "dqn": (partial(learning, "frozen-lake-8x8", "dqn", 20_000, loss="huber", **DQN), "dqn_jax.py"),
    "ppo": (partial(learning, "cart-pole", "ppo", 102_400, **PPO), "ppo_rejax.py"),
    "solve-316": (partial(solving, 316), "solve_quantecon.py", "316"),
    "solve-1000": (partial(solving, 1000), "solve_quantecon.py", "1000"),
}

if __name__ == "__main__":
    print("| Job | rltui, a second | Peer, a second | Ratio |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or JOBS:
        work, *script = JOBS[name]
        ours, theirs = work(), peer(*script)
        print(f"| {name} | {ours:,.3g} | {theirs:,.3g} | {ours / theirs:.1f} |", flush=True)
