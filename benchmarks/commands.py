"""The commands from launch to exit, and saving and loading runs. Prints Markdown tables."""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

COMMANDS = (
    "--help",
    "list",
    "show cliff",
    "solve gridworld",
    "train cliff --episodes 500",
    "train frozen-lake-8x8 --steps 1e8 --summary",
    "train frozen-lake-8x8 --steps 1e6 --transitions steps.csv --summary",
    "trace frozen-lake-8x8 --steps 10000 --json",
    "generate scatter --size 1000 --gamma 0.99 --slip 0.2 -o scatter.toml --force",
    "solve scatter.toml --summary",
    "solve scatter.toml --json",
)
RUNS = (
    ("frozen-lake-8x8", "q-learning", 1000),
    ("frozen-lake-8x8", "q-learning", 10**8),
    ("frozen-lake-8x8", "dqn", 10_000),
    ("scatter.toml", "q-learning", 10**7),
)
REPEATS = 3


def launch(line, folder):
    """Seconds from launch to exit, seconds of CPU, and peak megabytes."""
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "rltui", *shlex.split(line)],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"rltui {line} failed")
    megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - began, used.ru_utime + used.ru_stime, megabytes


def milliseconds(work):
    times = []
    for _ in range(REPEATS + 1):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times[1:])


def command_rows(folder, lines):
    print("| Command | Seconds | CPU seconds | Peak MB |\n|---|--:|--:|--:|")
    for line in lines:
        launches = [launch(line, folder) for _ in range(REPEATS + 1)][1:]  # The first may compile.
        wall, cpu, memory = map(statistics.median, zip(*launches, strict=True))
        print(f"| `rltui {line}` | {wall:.2f} | {cpu:.2f} | {memory:,.0f} |", flush=True)


def saving_rows(folder):
    import rltui  # Late, since a child's peak memory starts from its parent's.

    print("\n| Run | Save, ms | Load, ms | File, kB |\n|---|--:|--:|--:|")
    path = Path(folder, "a.run")
    for world, algo, steps in RUNS:
        run = rltui.train(Path(folder, world) if "." in world else world, algo, steps=steps).run
        save, load = (
            milliseconds(partial(rltui.save_run, run, path, force=True)),
            milliseconds(partial(rltui.load_run, path)),
        )
        kilobytes = path.stat().st_size / 1000
        print(f"| {algo}, {world}, {steps:,} steps | {save:,.0f} | {load:,.0f} | {kilobytes:,.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--peers", type=Path, help="a folder with problems.py, whose largest maze is solved too"
    )
    peers, lines = parser.parse_args().peers, list(COMMANDS)
    with tempfile.TemporaryDirectory() as folder:
        if peers:
            script = "from problems import *; print(maze_layout(maze(1000)))"
            Path(folder, "maze.toml").write_bytes(
                subprocess.check_output([sys.executable, "-B", "-c", script], cwd=peers)
            )
            lines += ["solve maze.toml --summary", "solve maze.toml --json"]
        command_rows(folder, lines)
        saving_rows(folder)


if __name__ == "__main__":
    main()
