"""The longest waits in the app, for each bundled world and lesson: python -m benchmarks.waits [NAME ...]

Each is opened, stepped, taken back, autosaved and closed. One that waits too long is tried again, since
the first try may have waited for the compiler.
"""

import select
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.app import seconds_until, steps
from rltui.lessons.reading import bundled_lessons
from rltui.worlds.opening import bundled_names
from tests.tui.terminal import Terminal

JOBS = ("open", "step", "back", "autosave", "quit")
MAX_WAIT = 1.0
# The app autosaves every 15 seconds. Here it does so often enough to meet every key.
START = "import rltui.tui.autosave as a, rltui.cli.main as m; a.AUTOSAVE_SECONDS = 0.1; m.main()"


def open_world(terminal, name):
    terminal.press(f"o{name}", then=name)
    return seconds_until(terminal, lambda: steps(terminal) == 0 and "type" not in terminal.text, "\r")


def open_lesson(terminal, name):
    terminal.press(f"l{name}", then=name)

    def is_open():
        """The run before it is at step 1."""
        return "] " in terminal.text and "Lessons" not in terminal.text and steps(terminal) != 1

    return seconds_until(terminal, is_open, "\r")


def waits(opener, name):
    with (
        tempfile.TemporaryDirectory() as state,
        Terminal(program=(sys.executable, "-c", START), XDG_STATE_HOME=state) as terminal,
    ):
        terminal.sees("paused")
        terminal.press("s", then="step 1")  # numba is now imported.
        found = {"open": opener(terminal, name)}
        while terminal.read(0.2) and select.select([terminal.child], [], [], 0.1)[0]:
            pass  # The last of the frame.
        first = steps(terminal)
        found["step"] = seconds_until(terminal, lambda: steps(terminal) > first, "s")
        second = steps(terminal)
        seconds_until(terminal, lambda: steps(terminal) > second, "s")
        third = steps(terminal)
        stepped = time.time()
        found["back"] = seconds_until(terminal, lambda: steps(terminal) < third, "b")
        found["autosave"] = seconds_until(terminal, lambda: is_saved(state, since=stepped))
        began = time.perf_counter()
        terminal.press("q")
        terminal.ends()
        found["quit"] = time.perf_counter() - began
    return found


def is_saved(folder, since):
    return any(path.stat().st_mtime > since for path in Path(folder).rglob("recovery/*.run"))


def main():
    openers = dict.fromkeys(bundled_names(), open_world)
    jobs = [*openers.items(), *((name, open_lesson) for name in bundled_lessons())]
    worst = dict.fromkeys(JOBS, (0.0, ""))
    for name, opener in jobs:
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        found = waits(opener, name)
        if max(found.values()) > MAX_WAIT:
            found = waits(opener, name)
        print(f"{name:<24}", *(f"{found[job]:6.2f}" for job in JOBS), file=sys.stderr)
        worst = {job: max(worst[job], (found[job], name)) for job in JOBS}
    print("| Job | Longest wait | In |\n|---|--:|---|")
    for job, (seconds, name) in worst.items():
        print(f"| {job} | {seconds:.2f} s | `{name}` |")


if __name__ == "__main__":
    main()
