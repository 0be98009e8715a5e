"""Seeded random keys, clicks and resizes. For a long one: python -m tests.tui.monkey EVENTS [SEED]"""

import asyncio
import os
import random
import sys
import tempfile
from collections import Counter

from textual import events

from rltui.algorithms.catalogue import CATALOGUE
from rltui.tui.dialogs import Dialog
from rltui.tui.keymap import COMMANDS
from rltui.worlds.opening import bundled_names
from tests.tui.driving import using

MOVING = ["up", "down", "left", "right", "enter", "tab", "escape"]
RARE = ["pageup", "pagedown", "home", "end", "backspace", "delete", "shift+tab", "é", "字", "["]
KEYS = [key for entry in COMMANDS for key in entry.keys] + MOVING * 4 + RARE + list(".#SGHC^<>123456789dkhy")
# No path leaves the folder that the monkey is in.
TEXTS = "0|1|3|0.5|-1|1e99|nan|6x9|1x1|40x70|2,2|K|item = 'k'|jump = 'K'|alpha=0.1,0.5|sarsa|out|"
SIZES = [(80, 24), (80, 23), (160, 48), (120, 35), (60, 18), (30, 8), (1, 1), (220, 30)]
WAYS_IN = [["e", "down", "h"], ["|", *"sarsa", "enter"], ["s", "P"], ["e", "G"], ["i"], ["X", "tab"], ["F"]]
DRAG = events.MouseDown, events.MouseMove, events.MouseUp
ROUND = 4000


async def gesture(user, rng, algorithms):
    """Posts a few events, and returns how many."""
    app, kind = user.app, rng.random()
    if kind < 0.015:
        await user.pilot.resize_terminal(*rng.choice(SIZES))
        return 1
    if kind < 0.14:
        x, y = rng.randrange(app.size.width), rng.randrange(app.size.height)
        moves = rng.choice([DRAG, DRAG, [events.MouseScrollDown], [events.MouseScrollUp]])
        for move in moves:
            x = min(x + rng.choice([0, 0, 9]) * (move is events.MouseMove), app.size.width - 1)
            app.post_message(move(None, x, y, 0, 0, 1, False, False, False, screen_x=x, screen_y=y))
        return len(moves)
    if kind < 0.17:
        key, names = rng.choice([("o", bundled_names()), ("a", algorithms)])
        keys = ["escape", "escape", "escape", key, *rng.choice(names), "enter", "d"]
    elif kind < 0.2:  # The screens that take several keys to reach.
        keys = ["escape", "escape", *rng.choice(WAYS_IN)]
    elif kind < 0.3 and isinstance(app.screen, Dialog):
        keys = ["escape"]
    elif kind < (0.6 if isinstance(app.screen, Dialog) or app.focused is app.main.form else 0.21):
        keys = [*rng.choice(TEXTS.split("|")), "enter"]
    else:
        keys = [rng.choice(KEYS)]
    for key in keys:
        user.post(key)
    return len(keys)


async def monkey(count, seed, algorithms):
    """Returns how many events each kind of screen, and each algorithm, was given."""
    rng, seen, done = random.Random(seed), Counter(), 0
    async with using(rng.choice(bundled_names())) as user:
        app, worker = user.app, user.app_state.worker
        app.exit = lambda *_, **__: None
        while done < count:
            posted = await gesture(user, rng, algorithms)
            seen.update({type(app.screen).__name__: posted, user.snapshot.algorithm.name: posted})
            done += posted
            await asyncio.sleep(0.002)
            if rng.random() < 0.3:
                await user.pilot.pause(0)
            if rng.random() < 0.01 or done >= count:  # A worker that hangs never catches up.
                await user.until(lambda: _caught_up(user.snapshot, worker))
            assert app.is_running
        del app.exit
    return seen


def _caught_up(snapshot, worker):
    if worker.busy.startswith("replaying"):  # A jump far ahead can take any time.
        worker.interrupt()
    return snapshot.commands_done == worker.commands_sent


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder, TERM="xterm-256color")
        total, first_seed, given = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0, Counter()
        for seed in range(first_seed, first_seed + -(-total // ROUND)):
            print("seed", seed, flush=True)
            given += asyncio.run(monkey(min(total, ROUND), seed, list(CATALOGUE)))
        print(dict(given))
