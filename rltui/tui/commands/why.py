"""Asking why: a state's history, the timeline, the greedy path, two runs side by side, and practice."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from textual.message import Message

from rltui.errors import RltuiError
from rltui.run.run import Run
from rltui.run.watching import parse_state
from rltui.tui.keymap import BESIDE, HISTORY, NOT_EDITING, command
from rltui.tui.practice import PracticeDialog
from rltui.tui.session import navigation
from rltui.tui.session.session import Session
from rltui.tui.session.side_by_side import run_beside
from rltui.tui.state import AppState
from rltui.worlds.grid.spaces import GridStates

GROUP = "Why"
_WITH_TIMELINE = (*NOT_EDITING, *HISTORY, *BESIDE)


@dataclass
class ScreenRequested(Message):
    mode: Literal["history", "beside", "network"]


def show_state(app_state: AppState, state: int) -> None:
    """Put the cursor on a state that the session has selected."""
    world = app_state.snapshot.world
    app_state.selected = state
    app_state.cursor = world.states.coordinates(state)
    app_state.inspecting = True
    if isinstance(world.states, GridStates) and world.states.layers > 1:
        app_state.inventory = state // world.states.cell_count


@command("h", GROUP, NOT_EDITING, hint="why")
def open_history(app_state: AppState) -> None:
    """Why: the selected state's history."""
    snapshot = app_state.snapshot
    if snapshot.world.states.finite:
        parting = snapshot.paths.parting if snapshot.paths else None
        choices = app_state.selected, parting, app_state.run_view.updated_state, snapshot.agent_state
        start = int(snapshot.mdp.starts[0]) if snapshot.mdp else 0
        state = next((state for state in choices if state is not None and state >= 0), start)
        parse_state(state, snapshot.world, snapshot.steps)
        app_state.select(state)
        show_state(app_state, state)
    app_state.mode = "watch"
    app_state.send(navigation.show_history, True)
    app_state.app.post_message(ScreenRequested("history"))


@command("B", GROUP, HISTORY, hint="previous update")
def previous_update(app_state: AppState) -> None:
    """This state's previous update."""
    app_state.send(navigation.previous_update)


@command("enter", GROUP, HISTORY, hint="follow back")
def follow_back(app_state: AppState) -> None:
    """Follow back to the value it used."""
    app_state.send(navigation.follow_back)


@command("backspace", GROUP, HISTORY, hint="return")
def undo_jump(app_state: AppState) -> None:
    """Return to before the last jump."""
    app_state.send(navigation.undo_jump)


@command("q escape ctrl+c", GROUP, HISTORY, hint="close")
def close_history(app_state: AppState) -> None:
    """Close the history."""
    app_state.send(navigation.show_history, False)
    app_state.inventory = None
    app_state.inspecting = False
    app_state.app.pop_screen()


@command("<", GROUP, _WITH_TIMELINE)
def scrub_back(app_state: AppState) -> None:
    """Back along the timeline."""
    app_state.send(navigation.scrub, -1)


@command(">", GROUP, _WITH_TIMELINE)
def scrub_forward(app_state: AppState) -> None:
    """Forward along the timeline."""
    app_state.send(navigation.scrub, 1)


@command("G", GROUP, NOT_EDITING, hint="paths")
def toggle_paths(app_state: AppState) -> None:
    """Greedy path against the best."""
    app_state.send(Session.toggle_paths)


@command("|", GROUP, NOT_EDITING, hint="side by side")
def open_beside(app_state: AppState) -> None:
    """Another algorithm, side by side."""
    from rltui.experiments.choices import read_choice

    algorithm = app_state.snapshot.algorithm
    world = app_state.snapshot.world

    def read(text: str) -> Callable[[Run], Run]:
        own = "=" in text.partition(":")[0]  # Settings alone are for the same algorithm.
        other = read_choice(f"{algorithm.name}:{text}" if own else text, named_by_user=True)
        other.algorithm.for_world(world).configure(other.settings)  # A mistake is shown in the dialog.
        return lambda run: run_beside(run, other.algorithm, other.settings)

    def submit(text: str) -> None:
        app_state.in_background(f"loading {text}", partial(read, text), partial(show_beside, app_state))

    about = "An algorithm, settings, or both: sarsa, or alpha=0.5, or sarsa:epsilon=0.3."
    app_state.ask(f"Beside {algorithm.title}", about, algorithm.usual_rival, submit)


def show_beside(app_state: AppState, make: Callable[[Run], Run]) -> None:
    """`make` gives the second run, from the first."""
    app_state.send(lambda session: session.set_beside(make(session.run)))
    app_state.mode = "watch"
    app_state.inspecting = False
    app_state.app.post_message(ScreenRequested("beside"))


@command("q escape ctrl+c", GROUP, BESIDE, hint="close")
def close_beside(app_state: AppState) -> None:
    """Go on with the left one alone."""
    app_state.send(Session.set_beside, None)
    app_state.app.pop_screen()


@command("", GROUP, BESIDE)
def keep_beside(app_state: AppState) -> None:
    """Go on with the right one alone."""

    def keep(session: Session) -> None:
        if session.beside is None:
            raise RltuiError("there is no second run")
        session.adopt(session.beside.run)
        session.say("u goes back to the run that was on the left.")

    app_state.send(keep)
    close_beside(app_state)


@command("P", GROUP, NOT_EDITING, hint="practice")
def practise(app_state: AppState) -> None:
    """Practise: work out updates."""
    app_state.mode = "watch"
    app_state.inspecting = False
    app_state.app.push_screen(PracticeDialog(app_state))
