"""The "go to" menu: places that the run has reached, and events to run on to."""

from collections.abc import Callable, Sequence
from functools import partial

from rltui.evaluation.stopping import parse_conditions
from rltui.settings.setting import whole_number
from rltui.tui.dialogs import MenuItem
from rltui.tui.keymap import BESIDE, HISTORY, NOT_EDITING, command
from rltui.tui.session import navigation
from rltui.tui.session.session import Session
from rltui.tui.state import AppState

GROUP = "Run"
PLACES = "Go back or forward to"
EVENTS = "Run at full speed until"
Mark = tuple[str, Callable[[], object]]  # Its words, and how to go there.


@command("g", GROUP, (*NOT_EDITING, *BESIDE), hint="go to")
def go_to(app_state: AppState) -> None:
    """Go to a step, an episode or an event."""
    show_menu(app_state)


@command("g", GROUP, HISTORY, hint="go to")
def go_to_in_history(app_state: AppState) -> None:
    """Go to this arrow's last change, a step or an event."""
    last_flip = partial(app_state.send, navigation.last_flip)
    show_menu(app_state, [MenuItem("f", "the last change of this state's greedy action", last_flip, PLACES)])


def show_menu(app_state: AppState, first: Sequence[MenuItem] = (), marks: Sequence[Mark] = ()) -> None:
    """A screen may put items of its own first, and marks of its own before those of the timeline."""
    numbered = [
        MenuItem(digit, words, go, PLACES)
        for digit, (words, go) in zip("123456789", [*marks, *_marks(app_state)], strict=False)
    ]
    app_state.inspecting = False
    app_state.choose("Go to", "", [*first, *_places(app_state), *numbered, *_events(app_state)])


def _places(app_state: AppState) -> list[MenuItem]:
    snapshot = app_state.snapshot
    send = app_state.send
    first, last = snapshot.extent
    unit = snapshot.algorithm.unit

    def ask_step() -> None:
        about = f"Which step? So far the run has reached {last:,}."
        app_state.ask("Go to step", about, "", lambda text: send(Session.seek, whole_number("step", text)))

    def go_to_episode(text: str) -> None:
        send(Session.go_to_episode, whole_number(unit, text))

    def ask_episode() -> None:
        about = f"To the end of which {unit}? 0 is the start, and {snapshot.episodes:,} have ended."
        app_state.ask(f"Go to {unit}", about, "", go_to_episode)

    items = [
        MenuItem("s", "any step", ask_step, PLACES),
        MenuItem("e", f"the end of any {unit}", ask_episode, PLACES),
    ]
    if snapshot.steps > first:
        items.append(MenuItem("b", "the beginning", partial(send, Session.seek, first), PLACES))
    if snapshot.steps < last:
        items.append(MenuItem("l", f"the latest step, {last:,}", partial(send, Session.seek, last), PLACES))
    return items


def _marks(app_state: AppState) -> list[Mark]:
    """The first two are offered before they have been found, since in a long run that takes a search."""
    snapshot = app_state.snapshot
    send = app_state.send
    first, last = snapshot.extent
    if first == last:
        return []
    found: dict[str, str] = {mark.kind: f"{mark.text}, at step {mark.step:,}" for mark in snapshot.marks}
    firsts: list[Mark] = [
        (f"the {found.get(kind, words)}", partial(send, navigation.go_to_first, kind))
        for kind, words in (("reward", "first reward"), ("optimal", "first optimal policy"))
    ]
    changes = [mark for mark in snapshot.marks if mark.kind in ("edit", "setting")]
    return firsts + [
        (f"{mark.text}, at step {mark.step:,}", partial(send, Session.seek, mark.step))
        for mark in reversed(changes)
    ]


def _events(app_state: AppState) -> list[MenuItem]:
    snapshot = app_state.snapshot
    world = snapshot.world

    def run_until(*conditions: str) -> None:
        app_state.send(Session.run_until, *conditions)

    def asking(key: str, event: str, kind: str, about: str, usual: str) -> MenuItem:
        def submit(typed: str) -> None:
            parse_conditions([f"{kind}={typed}"], world, snapshot.steps)  # A mistake is shown in the dialog.
            run_until(f"{kind}={typed}")

        return MenuItem(key, event, partial(app_state.ask, f"Until {event}", about, usual, submit), EVENTS)

    noun = world.states.noun
    which = f"Which {noun}? Type {'row,column' if world.states.coordinates(0) else 'its name'}."
    selected = "" if app_state.selected is None else world.state_name(app_state.selected)
    paid = "Stop at this reward or a higher one. If it is negative, stop at this or a lower one."
    return [
        MenuItem("o", "the greedy policy is optimal", partial(run_until, "optimal"), EVENTS),
        MenuItem("i", "the policy stops improving", run_until, EVENTS),
        asking("r", "a reward is received", "reward", paid, "1"),
        asking("d", "the TD error is large", "td-error", "Stop when |δ| is larger than this.", "1"),
        asking("c", f"a {noun} is entered", "state", which, selected),
        asking("a", f"a {noun}'s greedy action changes", "flip", which, selected),
    ]
