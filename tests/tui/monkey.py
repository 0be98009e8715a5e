"""Seeded random keys, clicks and resizes. For a long one: python -m tests.tui.monkey EVENTS [SEED]"""

import asyncio
import os
import random
import sys
import tempfile

from textual import events

from rltui.algorithms.catalogue import CATALOGUE
from rltui.tui.commands import COMMANDS
from rltui.tui.dialogs import Dialog
from rltui.worlds.bundled import bundled_names
from tests.tui.driving import using

MOVING = ["up", "down", "left", "right", "enter", "tab", "escape"]
RARE = ["pageup", "pagedown", "home", "end", "backspace", "delete", "shift+tab", "é", "字", "[", "ctrl+p"]
KEYS = [key for entry in COMMANDS for key in entry.keys] + MOVING * 4 + RARE + list(".#SGHC^<>123456789dkhy")
# No path leaves the folder that the monkey is in.
TEXTS = [
    "0",
    "1",
    "3",
    "0.5",
    "-1",
    "1e99",
    "nan",
    "6x9",
    "1x1",
    "40x70",
    "2,2",
    "K",
    'item = "k"',
    'jump = "K"',
    "out",
    "",
]
SIZES = [(80, 24), (80, 23), (160, 48), (120, 35), (60, 18), (30, 8), (1, 1), (220, 30)]


async def monkey(count, seed, algorithms):
    """Returns the kinds of screen that it saw."""
    rng, seen = random.Random(seed), set()
    async with using(rng.choice(bundled_names())) as user:
        app = user.app
        app.exit = lambda *_, **__: None
        for done in range(count):
            kind, (width, height) = rng.random(), app.size
            seen.add(type(app.screen).__name__)
            if kind < 0.02:
                await user.pilot.resize_terminal(*rng.choice(SIZES))
            elif kind < 0.14:
                x, y = rng.randrange(width), rng.randrange(height)
                click = (events.MouseDown, events.MouseMove, events.MouseUp)
                for step, event in enumerate(
                    rng.choice([click, [events.MouseScrollDown], [events.MouseScrollUp]])
                ):
                    x = min(x + rng.choice([0, 0, 9]) * (step == 1), width - 1)
                    app.post_message(event(None, x, y, 0, 0, 1, False, False, False, screen_x=x, screen_y=y))
            elif kind < 0.18:
                key, names = rng.choice([("o", bundled_names()), ("a", algorithms)])
                for typed in ("escape", "escape", "escape", key, *rng.choice(names), "enter", "d"):
                    user.post(typed)
            elif kind < (0.6 if isinstance(app.screen, Dialog) or app.focused is app.main.form else 0.19):
                for typed in (*rng.choice(TEXTS), "enter"):
                    user.post(typed)
            else:
                user.post(rng.choice(KEYS))
            await user.pilot.pause(0)
            if done % 10 == 0:
                await asyncio.sleep(0.01)
                if user.desk.worker.busy.startswith("replaying"):
                    user.desk.worker.interrupt()
            if done % 200 == 199:
                user.desk.worker.interrupt()
                await user.settle()
            assert app.is_running
        user.desk.worker.interrupt()
        await user.settle()
        del app.exit
    return seen


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder)
        total, first_seed = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0
        for seed in range(first_seed, first_seed + -(-total // 2000)):
            print(seed, sorted(asyncio.run(monkey(min(total, 2000), seed, list(CATALOGUE)))), flush=True)
