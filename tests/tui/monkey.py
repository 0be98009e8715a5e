"""Seeded random keys, clicks and resizes on every screen.

For a long one: python -m tests.tui.monkey EVENTS [SEED [START...]]
"""

import asyncio
import os
import random
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from textual import events

from rltui.algorithms.catalogue import CATALOGUE
from rltui.lessons.reading import bundled_lessons
from rltui.tui.answer_line import AnswerLine
from rltui.tui.dialogs import Dialog
from rltui.tui.keymap import COMMANDS
from rltui.tui.panes.world import WorldPane
from rltui.tui.pictures.catalogue import PICTURES
from rltui.worlds.opening import bundled_names
from tests.check.scripts import BINS, CLASS, DOUBLE, EPISODIC, OWN_ENV, PLAIN, UPDATE, watching, written
from tests.tui.driving import using

MOVING = ["up", "down", "left", "right", "enter", "tab", "escape"]
RARE = ["pageup", "pagedown", "home", "end", "backspace", "delete", "shift+tab", "é", "字", "["]
ANY_KEY = [key for entry in COMMANDS for key in entry.keys] + RARE + list(".#SGHC^<>123456789dfy")
# No path leaves the folder that the monkey is in.
TEXTS = "0|1|3|0.5|-1|1e99|nan|6x9|1x1|40x70|2,2|K|item = 'k'|jump = 'K'|alpha=0.1,0.5|sarsa|out|up|?|"
SIZES = [(80, 24), (80, 23), (160, 48), (120, 35), (60, 18), (30, 8), (1, 1), (220, 30)]
DRAG = events.MouseDown, events.MouseMove, events.MouseUp
ROUND, VISIT = 400, 25  # Events in one app, and between presses of the keys to a screen.

SCRIPTS = [
    (PLAIN, ("np.max(", "np.argmax(")),
    (PLAIN, *DOUBLE),
    (PLAIN, (UPDATE, "pass"), ("120", "5")),
    (PLAIN, ("print(Q.sum())", "1 / 0"), ("120", "2")),
    (PLAIN, ('"CliffWalking-v1"', '"Taxi-v4"'), ("(48, 4)", "(500, 6)"), ("randint(4)", "randint(6)")),
    (BINS, ("table[state + (action,)] +=", "_ =")),
    (BINS,),
    (CLASS,),
    (EPISODIC,),
    (OWN_ENV,),
]
# The keys to what chance would seldom reach.
HISTORY, BESIDE, PRACTICE = ["e", "down", "h"], ["|", *"sarsa", "enter"], ["s", "P"]
WAYS_IN = [HISTORY, BESIDE, PRACTICE, ["e", "G"], ["X", "tab"], ["F"], ["i"], ["c", "enter"]]
PREVIOUS_VIEW = ["ctrl+p", *"previous view", "enter"]
GRIDS = ["cliff", "gridworld", "key-door", "blocking-maze", "frozen-lake"]
# By the name that `in_sight` then gives: the worlds to begin in, and the keys to press.
STARTS = {
    "watch": (bundled_names(), []),
    "edit": (GRIDS, ["i"]),
    "drive": (GRIDS, ["m"]),
    "history": ([*GRIDS, "gambler", "blackjack"], HISTORY),
    "beside": ([*GRIDS, "queue", "mountain-car"], BESIDE),
    "PracticeDialog": ([*GRIDS, "two-state", "cart-pole"], PRACTICE),
    "network": (["pendulum"], ["n", "N"]),
    "compare": ([*GRIDS, "bandit"], ["c"]),
    "lesson": (GRIDS, []),
    "question": (GRIDS, ["Q"]),
    "script": ([], ["enter"]),
    "PlanePicture": (["mountain-car", "cart-pole", "acrobot", "gym:Blackjack-v1"], ["e"]),
    "StateMapPicture": (["gambler", "blackjack", "baird", "queue", "two-state", "gym:Taxi-v4"], ["e"]),
    "RenderingPicture": (["gym:FrozenLake-v1,is_slippery=False"], PREVIOUS_VIEW * 2),
    "VisitedPicture": (["gym:Blackjack-v1"], PREVIOUS_VIEW),
}
DIALOGS = ["Ask", "Choose", "Picker", "TextDialog"]
TO_REACH = {*STARTS, *DIALOGS, "continuous", *(kind.__name__ for kind in PICTURES)}


def _opening_a_lesson(rng, with_a_question):
    pages = [
        (lesson, number)
        for lesson in bundled_lessons().values()
        for number, page in enumerate(lesson.pages)
        if page.question or not with_a_question
    ]
    lesson, number = rng.choice(pages)
    return ["l", *(f"{lesson.name} " if lesson.source else lesson.title), "enter", *"]" * number]


def in_sight(user):
    """The names in `TO_REACH` of what is on screen, and the algorithm's."""
    screen, place = user.app.screen, user.app_state.lesson
    names = [type(screen).__name__ if screen.is_modal else screen.mode, user.snapshot.algorithm.name]
    names += [type(pane.picture).__name__ for pane in screen.query(WorldPane) if pane.display]
    if place:
        names.append("lesson")
    if isinstance(screen, AnswerLine):
        names.append("question")
    if not user.snapshot.world.states.finite:
        names.append("continuous")
    return names


async def gesture(user, rng):
    """Posts a few events, and returns how many."""
    app, kind = user.app, rng.random()
    if kind < 0.02:
        await user.pilot.resize_terminal(*rng.choice(SIZES))
        return 1
    if kind < 0.14:
        x, y = rng.randrange(app.size.width), rng.randrange(app.size.height)
        moves = rng.choice([DRAG, DRAG, [events.MouseScrollDown], [events.MouseScrollUp]])
        for move in moves:
            x = min(x + rng.choice([0, 0, 9]) * (move is events.MouseMove), app.size.width - 1)
            app.post_message(move(None, x, y, 0, 0, 1, False, False, False, screen_x=x, screen_y=y))
        return len(moves)
    is_dialog = isinstance(app.screen, Dialog)
    if is_dialog and kind < 0.4:
        keys = ["escape"]
    elif kind < (0.7 if is_dialog or app.focused is app.main.form else 0.15):
        keys = [*rng.choice(TEXTS.split("|")), "enter"]
    else:
        own = [
            key
            for entry in COMMANDS
            if not is_dialog and app.screen.mode in entry.modes
            for key in entry.keys
        ]
        keys = [rng.choice(rng.choice([ANY_KEY, MOVING, own or ANY_KEY, own or MOVING]))]
    for key in keys:
        user.post(key)
    return len(keys)


async def monkey(count, seed, start, algorithms):
    """Returns how many random events each thing in sight was given."""
    rng, seen, done = random.Random(seed), Counter(), 0
    worlds, usual = STARTS[start]
    opening = using(rng.choice(worlds)) if worlds else watching(written(Path(), *rng.choice(SCRIPTS)))
    async with opening as user:
        app, keys = user.app, usual
        app.exit = lambda *_, **__: None
        if start in ("lesson", "question"):
            keys = _opening_a_lesson(rng, start == "question") + usual
        while done < count:
            for key in keys:
                user.post(key)
            await _catch_up(user)
            end = done + VISIT
            while done < end:
                names = in_sight(user)
                posted = await gesture(user, rng)
                seen.update(dict.fromkeys(names, posted))
                done += posted
                await asyncio.sleep(0.002)
                if rng.random() < 0.5:  # Otherwise the next events arrive before these have had their effect.
                    await user.until(lambda: not app.input._unfinished_tasks)
                assert app.is_running
            changes = [
                ["a", *rng.choice(algorithms), "enter"],
                ["o", *rng.choice(bundled_names()), "enter", "d"],
            ]
            keys = ["escape"] * 3 + rng.choice(
                [usual, usual, usual, rng.choice(WAYS_IN), rng.choice(changes)]
            )
        await _catch_up(user)
        del app.exit
    return seen


async def _catch_up(user):
    """A worker that hangs never does."""
    worker = user.app_state.worker

    def caught_up():
        if worker.busy.startswith("replaying"):  # A jump far ahead can take any time.
            worker.interrupt()
        return not user.app.input._unfinished_tasks and user.snapshot.commands_done == worker.commands_sent

    await user.pilot.pause(0)
    await user.until(caught_up)


def main(total, first_seed=0, *starts):
    """Each round has a seed and a start of its own, which repeat it."""
    given, failed, starts = Counter(), [], starts or list(STARTS)
    for index in range(-(-int(total) // ROUND)):
        seed, start = int(first_seed) + index, starts[index % len(starts)]
        print("seed", seed, start, flush=True)
        try:
            given += asyncio.run(monkey(ROUND, seed, start, list(CATALOGUE)))
        except Exception:
            traceback.print_exc()
            failed.append((seed, start))
    print("Events:", dict(given), "\nNot reached:", sorted(TO_REACH - given.keys()), "\nFailed:", failed)
    return bool(failed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(XDG_CONFIG_HOME=folder, XDG_STATE_HOME=folder, TERM="xterm-256color")
        sys.exit(main(*sys.argv[1:]))
