"""Moving through a run."""

import math
from collections.abc import Callable
from dataclasses import replace

from rltui.algorithms.user_code import stop_stuck_calls
from rltui.errors import RltuiError
from rltui.runs.loop import Until
from rltui.runs.session import Session
from rltui.settings.setting import Setting
from rltui.tui.commands import NOT_EDITING, command
from rltui.tui.desk import Desk
from rltui.tui.dialogs import Option
from rltui.worlds.grid import GridWorld

GROUP = "Run"


def _advance(desk: Desk, action: Callable[[Session], None]) -> None:
    desk.inspecting = False
    desk.send(action)


@command("space", GROUP)
def toggle(desk: Desk) -> None:
    """Run or pause."""
    if desk.worker.busy:
        desk.worker.interrupt()
    elif not stop_stuck_calls():
        _advance(desk, Session.toggle)


@command("s", GROUP)
def step(desk: Desk) -> None:
    """One step forward."""
    _advance(desk, Session.step)


@command("b", GROUP)
def back(desk: Desk) -> None:
    """One step back."""
    _advance(desk, Session.back)


@command("e", GROUP)
def episode(desk: Desk) -> None:
    """To the end of the episode."""
    _advance(desk, Session.finish_episode)


@command("+ =", GROUP)
def faster(desk: Desk) -> None:
    """Faster."""
    desk.send(Session.shift_speed, 1)


@command("-", GROUP)
def slower(desk: Desk) -> None:
    """Slower."""
    desk.send(Session.shift_speed, -1)


@command("r", GROUP)
def restart(desk: Desk) -> None:
    """Restart the run."""
    _advance(desk, Session.restart)


@command("u", GROUP, NOT_EDITING)
def undo_restart(desk: Desk) -> None:
    """Undo a restart."""
    if desk.document.world is not desk.document.edited and desk.document.unsaved:
        desk.edit(desk.document.edited)
    else:
        _advance(desk, Session.undo_restart)


@command("j", GROUP, NOT_EDITING)
def jump(desk: Desk) -> None:
    """Jump to an episode."""
    episodes, now = Setting("episode", 0, "", low=0), desk.snapshot.episodes
    about = f"Go to the moment when this many had finished; 0 is the beginning. So far: {now:,}."
    desk.ask(
        "Jump to episode",
        about,
        "",
        lambda text: desk.send(Session.go_to_episode, episodes.parse(text.replace(",", ""))),
    )


@command("f", GROUP)
def run_until(desk: Desk) -> None:
    """Run until something happens."""
    world, goal = desk.snapshot.world, Until()

    def asking(title: str, about: str, text: str, until: Callable[[str], Until]) -> Callable[[], None]:
        return lambda: desk.ask(title, about, text, lambda typed: desk.send(Session.run_until, until(typed)))

    def entering(text: str) -> Until:
        state = world.find_state(text)
        if state not in desk.snapshot.mdp.successor:
            raise RltuiError(f"no move ends in {world.state_name(state)}")
        return replace(goal, state=state)

    reward, size = Setting("reward", 0.0, ""), Setting("the TD error", 0.0, "", low=0)
    place, how = ("cell", "As row,column.") if isinstance(world, GridWorld) else ("state", "By its name.")
    selected = "" if desk.selected is None else world.state_name(desk.selected)
    paid = "Stop at a reward of at least this; if it is negative, of at most this."
    large = "Stop when the TD error is larger than this, either way."
    options = [
        Option("c", f"a {place} is entered", asking(f"Until a {place} is entered", how, selected, entering)),
        Option(
            "r",
            "a reward is seen",
            asking("Until a reward", paid, "1", lambda t: replace(goal, reward=reward.parse(t))),
        ),
        Option(
            "d",
            "the TD error is large",
            asking("Until a surprise", large, "1", lambda t: replace(goal, td_error=size.parse(t))),
        ),
        Option("o", "the greedy policy is optimal", lambda: desk.send(Session.run_until, goal, True)),
    ]
    desk.inspecting = False
    desk.choose("Run until", "Run at full speed, and pause when", options)


@command("F", GROUP)
def full_speed(desk: Desk) -> None:
    """Run at full speed."""
    desk.send(Session.set_speed, math.inf)
    _advance(desk, lambda session: session.set_running(True))


@command("m", GROUP)
def drive(desk: Desk) -> None:
    """Drive the agent by hand."""
    snapshot = desk.snapshot
    if snapshot.place is None:
        raise RltuiError(f"{snapshot.algorithm.title} has no agent to drive here")
    desk.mode = "watch" if desk.mode == "drive" else "drive"
    desk.cursor = desk.stage = None
    desk.select(None)
    desk.screen.set_focus(desk.screen.grid)
    if desk.mode == "drive":
        desk.send(Session.set_running, False)
        offered = snapshot.world.action_names(snapshot.place)
        numbers = ", ".join(f"{digit} {name}" for digit, name in enumerate(offered[:9], 1))
        desk.say(f"It learns from your moves. Arrow keys, or by number: {numbers}.")
