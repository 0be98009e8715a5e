"""The app in a pseudo-terminal, and Q-learning on one core.

python -m benchmarks.app [--peers DIR] [--frames]
"""

import argparse
import os
import re
import resource
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rltui.api.sources import open_run
from rltui.formats.generating import generate
from tests.tui.terminal import Terminal

LAKE = "frozen-lake-8x8"


def row(what, figure):
    print(f"| {what} | {figure} |", flush=True)


def steps(terminal):
    found = re.search(r"step ([\d,]+)", terminal.row(0))
    return int(found[1].replace(",", "")) if found else -1


def seconds_until(terminal, condition, keys=""):
    began = time.perf_counter()
    terminal.child.send(keys)
    while not condition():
        assert terminal.read(0.002) and time.perf_counter() < began + 120, terminal.text
    return time.perf_counter() - began


def watch(terminal, seconds):
    """Steps, frames and bytes a second. A frame is a new step count on the status line."""
    before = steps(terminal)
    seconds_until(terminal, lambda: steps(terminal) != before or "paused" in terminal.row(0))
    began, first, received, counts = time.perf_counter(), steps(terminal), len(terminal.received), set()
    while time.perf_counter() < began + seconds:
        terminal.read(0.005)
        counts.add(steps(terminal))
    took = time.perf_counter() - began
    return (
        (steps(terminal) - first) / took,
        (len(counts) - 1) / took,
        (len(terminal.received) - received) / took,
    )


def solved(terminal):
    terminal.sees("q quit")
    seconds_until(terminal, lambda: "solving exactly" not in terminal.text)


def launch(*arguments, **environment):
    """Seconds to the first frame and to the first step, and the longest wait for a key between them."""
    began = time.perf_counter()
    with Terminal(*arguments, **environment) as terminal:
        seconds_until(terminal, lambda: steps(terminal) == 0)
        frame, stall = time.perf_counter() - began, 0.0
        terminal.child.send("s")
        while steps(terminal) < 1:
            title = terminal.row(1)
            stall = max(stall, seconds_until(terminal, lambda title=title: terminal.row(1) != title, "v"))
            terminal.read(0.1)
        step = time.perf_counter() - began
        solved(terminal)
    return frame, step, stall


def starting():
    def helped():
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "rltui", "--help"], check=True, capture_output=True)
        return time.perf_counter() - began

    row("`rltui --help`", f"{statistics.median(helped() for _ in range(7)):.2f} s")
    launch()
    frames, first_steps, _ = zip(*(launch() for _ in range(7)), strict=True)
    row("First frame", f"{statistics.median(frames):.2f} s")
    row("First step", f"{statistics.median(first_steps):.2f} s")
    with tempfile.TemporaryDirectory() as empty:
        _, step, stall = launch(NUMBA_CACHE_DIR=empty)
    row("First step on the first launch ever", f"{step:.1f} s, keys answered within {stall:.2f} s")


def one_core(peers):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    run = open_run(LAKE)[0]
    run.advance(1)
    began = time.perf_counter()
    run.advance(10**9)
    rate = 10**9 / (time.perf_counter() - began)
    row(f"Q-learning on `{LAKE}`, one core", f"{rate / 1e6:.0f} M steps/s")
    if peers:
        peer = float(subprocess.check_output([sys.executable, "q_jax.py"], cwd=peers, text=True))
        row(
            "The same as one compiled JAX scan", f"{peer / 1e6:.0f} M steps/s, so rltui is {rate / peer:.1f}x"
        )
    waits = []
    for _ in range(100):
        began = time.perf_counter()
        run.seek(run.engine.steps - 1)
        waits.append(time.perf_counter() - began)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    row("One step back after a billion, worst of 100", f"{1000 * max(waits):.0f} ms, in {memory} MB")
    for size in ((80, 24), (160, 48)):
        os.sched_setaffinity(0, {min(cores)})
        with Terminal(LAKE, "--speed", "max", size=size) as terminal:
            os.sched_setaffinity(0, {max(cores)})
            solved(terminal)
            terminal.press(" ", then="running")
            speed, frames, _ = watch(terminal, 6)
        row(
            "The app at full speed on that core, {}x{}".format(*size),
            f"{speed / rate:.0%}, {frames:.0f} frames/s",
        )
    os.sched_setaffinity(0, cores)


def screen_cpu(terminal):
    """The seconds of processor time that the app's main thread has had. Other programs hardly change it."""
    pid = terminal.child.pid
    return int(Path(f"/proc/{pid}/task/{pid}/schedstat").read_text().split()[0]) / 1e9


def paint_delay(terminal, pause):
    """From `v` to the first byte of the grid's new title. The emulator is slow, so it catches up later."""
    watch(terminal, pause)
    while select.select([terminal.child], [], [], 0)[0]:
        terminal.read()
    began, data = time.perf_counter(), b""
    terminal.child.send("v")
    while not re.search(rb"\x1b\[2;[34]H", data):
        data += terminal.child.read_nonblocking(1 << 16, 10)
    delay = time.perf_counter() - began
    terminal.feed(data)
    return delay


def responding(label, world, size):
    began = time.perf_counter()
    with Terminal(world, "--speed", "max", size=size, COLORTERM="truecolor") as terminal:
        terminal.sees("paused")
        opened = time.perf_counter() - began
        solved(terminal)
        terminal.press(" ", then="running")
        before = screen_cpu(terminal)
        speed, frames, _ = watch(terminal, 4)
        cpu = 1000 * (screen_cpu(terminal) - before) / (4 * frames)
        # The pauses differ, so that the keys do not all come at the same moment of a frame.
        waits = [paint_delay(terminal, 0.05 + press / 600) for press in range(60)]
    late = 1000 * statistics.quantiles(waits, n=20)[-1]
    figure = f"opens in {opened:.1f} s; {speed / 1e6:.0f} M steps/s, {frames:.0f} frames/s of {cpu:.0f} ms"
    row("{} at full speed, {}x{}".format(label, *size), f"{figure}, key to paint {late:.0f} ms")


def frame_rates(folder):
    worlds = {f"`{LAKE}`": LAKE}
    for side in (316, 1000):
        worlds[f"A {side}x{side} maze"] = maze = Path(folder, f"maze-{side}.toml")
        maze.write_text(generate("scatter", side, side).to_toml())
    for label, world in worlds.items():
        for size in ((80, 24), (160, 48)):
            responding(label, world, size)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, help="the folder that holds q_jax.py")
    parser.add_argument("--frames", action="store_true", help="measure only the frame rates")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(XDG_STATE_HOME=folder, XDG_CONFIG_HOME=folder)
        print("| Job | Figure |\n|---|---|")
        if not arguments.frames:
            starting()
            one_core(arguments.peers)
        frame_rates(folder)


if __name__ == "__main__":
    main()
