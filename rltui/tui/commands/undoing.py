"""Undoing and redoing the latest change: an edit of the world, or a new run in the place of another."""

from collections.abc import Callable

from rltui.tui.commands.files import after_saving
from rltui.tui.keymap import command
from rltui.tui.session.session import Session
from rltui.tui.state import AppState

GROUP = "General"


@command("u", GROUP, hint="undo")
def undo(app_state: AppState) -> None:
    """Undo an edit, or a new run."""
    if app_state.mode == "edit" or app_state.document.has_edit_of_this_run(back=True):
        _step_edits(app_state, back=True)
    else:
        _switch_run(app_state, app_state.snapshot.earlier_document, Session.undo)


@command("U", GROUP, hint="redo")
def redo(app_state: AppState) -> None:
    """Redo."""
    if app_state.mode == "edit" or app_state.document.has_edit_of_this_run(back=False):
        _step_edits(app_state, back=False)
    else:
        _switch_run(app_state, app_state.snapshot.later_document, Session.redo)


def _step_edits(app_state: AppState, back: bool) -> None:
    draft = app_state.document.step_history(back, app_state.snapshot.settings.get("policy"))
    if draft is None:
        app_state.say(f"Nothing to {'undo' if back else 'redo'}.")
        return
    app_state.apply_document()
    if draft.policy:
        app_state.send(Session.set_setting, "policy", draft.policy)


def _switch_run(app_state: AppState, document: object, switch: Callable[[Session], None]) -> None:
    app_state.inspecting = False
    if document in (None, app_state.document):
        app_state.send(switch)
    else:
        after_saving(app_state, lambda: app_state.send(switch))
