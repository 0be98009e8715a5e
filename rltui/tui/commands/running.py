"""Moving through a run."""

from collections.abc import Callable

from rltui.algorithms.user.code import stop_stuck_calls
from rltui.errors import RltuiError
from rltui.tui.keymap import HISTORY, NETWORK, NOT_EDITING, WITH_A_RUN, command
from rltui.tui.session import navigation
from rltui.tui.session.session import Session
from rltui.tui.state import AppState

GROUP = "Run"


def _advance(app_state: AppState, action: Callable[[Session], None]) -> None:
    app_state.inspecting = False
    app_state.send(action)


@command("space", GROUP, WITH_A_RUN, hint="run")
def toggle(app_state: AppState) -> None:
    """Run or pause."""
    if app_state.worker.busy:
        app_state.worker.interrupt()
    elif not stop_stuck_calls():
        _advance(app_state, Session.toggle)


@command("s", GROUP, WITH_A_RUN, hint="step")
def step(app_state: AppState) -> None:
    """One step forward."""
    _advance(app_state, Session.step)


@command("b", GROUP, WITH_A_RUN, hint="back")
def back(app_state: AppState) -> None:
    """One step back."""
    _advance(app_state, Session.back)


@command("e", GROUP, WITH_A_RUN, hint="episode")
def episode(app_state: AppState) -> None:
    """Finish the episode."""
    _advance(app_state, Session.finish_episode)


@command("+ =", GROUP, WITH_A_RUN, hint="faster")
def faster(app_state: AppState) -> None:
    """Faster."""
    app_state.send(Session.shift_speed, 1)


@command("-", GROUP, WITH_A_RUN, hint="slower")
def slower(app_state: AppState) -> None:
    """Slower."""
    app_state.send(Session.shift_speed, -1)


@command("r", GROUP, WITH_A_RUN, hint="restart")
def restart(app_state: AppState) -> None:
    """Restart the run."""
    _advance(app_state, Session.restart)


@command("n", GROUP, (*NOT_EDITING, *HISTORY, *NETWORK), hint="next update")
def next_update(app_state: AppState) -> None:
    """Next update of the network, or of the selected state."""
    if app_state.snapshot.measures is None or app_state.screen_mode in HISTORY:
        app_state.send(navigation.next_update)
    else:
        _advance(app_state, Session.next_update)


@command("F", GROUP, WITH_A_RUN)
def full_speed(app_state: AppState) -> None:
    """Run at full speed, until you pause."""
    _advance(app_state, Session.run_at_full_speed)


@command("m", GROUP, hint="drive")
def drive(app_state: AppState) -> None:
    """Move the agent yourself."""
    snapshot = app_state.snapshot
    if snapshot.agent_state is None:
        raise RltuiError(f"{snapshot.algorithm.title} has no agent to move")
    app_state.mode = "watch" if app_state.mode == "drive" else "drive"
    app_state.cursor = app_state.stage = None
    app_state.select(None)
    app_state.focus("grid")
    if app_state.mode == "drive":
        app_state.send(Session.set_running, False)
        offered = snapshot.world.action_names(snapshot.agent_state)
        numbers = ", ".join(f"{digit} {name}" for digit, name in enumerate(offered[:9], 1))
        app_state.say(f"It learns from your moves. Use arrows, or {numbers}.")
