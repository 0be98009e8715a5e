"""The "save" menu. The worker writes a run and its results, as the run is its own."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from rltui.files.outputs import SAVED_RUN, OutputKind, check_outputs
from rltui.formats.saving import default_path, writer_for
from rltui.render.terminal.lines import Lines, wrapped
from rltui.render.terminal.palette import Palette
from rltui.run.spec import RunSpec
from rltui.run.storage.container import is_saved_run
from rltui.tui.commands.files import file_stem, save_world, save_world_as
from rltui.tui.dialogs import MenuItem, TextDialog
from rltui.tui.keymap import command
from rltui.tui.session.session import Session
from rltui.tui.state import AppState

if TYPE_CHECKING:
    from rltui.render.exports import Export


@command("w", "File", hint="save")
def save(app_state: AppState) -> None:
    """Save the world, the run, a figure or a table."""
    from rltui.api.training import score_run
    from rltui.render.exports import RUN_EXPORTS

    opened = app_state.document.named

    def write(entry: "Export", path: Path) -> None:
        def job(session: Session) -> None:
            session.busy(f"saving {path.name}")
            remarks = entry.write(session.run, partial(score_run, session.run, opened), path) or ()
            session.say("; ".join((f"Saved {path}", *remarks)))

        check_export_path(app_state, path, entry.kind or writer_for(path).kind)
        app_state.worker.send_export(job)

    def ask(entry: "Export") -> None:
        usual = file_stem(app_state) + entry.ending
        app_state.ask_path("Save", f"Save {entry.what}.", usual, Path(usual).suffix, partial(write, entry))

    items = [MenuItem("w", "the world", partial(save_world, app_state))]
    if path := default_path(app_state.document.opened):
        items[0] = items[0]._replace(label=f"the world, in {path.name}")
        items.append(MenuItem("n", "the world, under a new name", partial(save_world_as, app_state)))
    items += [MenuItem(entry.key, entry.what, partial(ask, entry)) for entry in RUN_EXPORTS]
    items.append(
        MenuItem("y", "the command line that repeats this run", partial(_show_run_command, app_state))
    )
    app_state.choose("Save", "", items)


def check_export_path(app_state: AppState, path: Path, kind: OutputKind, *others: RunSpec) -> None:
    """The user has agreed to replace any file, but an input of the app, the run or `others` is refused."""
    inputs: list[object] = [app_state.document.opened.path, *app_state.launch_inputs]
    for spec in (app_state.snapshot.spec, *others):
        inputs += spec.inputs
    if kind is SAVED_RUN and is_saved_run(path):  # A run that was opened may go back to its file.
        inputs = []
    check_outputs((path, kind), inputs=inputs, force=True)


def _show_run_command(app_state: AppState) -> None:
    document = app_state.document

    def job(session: Session) -> None:
        session.set_running(False)
        line, caveat = session.run.command(document.named)
        if not document.has_source:
            caveat = "This world is not in a file yet. Press w to save it first."
        app_state.app.call_later(show_command, app_state, line, caveat)

    app_state.send(job)


def show_command(app_state: AppState, line: str, caveat: str) -> None:
    def content(width: int, palette: Palette) -> Lines:
        note = caveat or "It is on the clipboard too, if your terminal allows that."
        return [*wrapped(line, width, palette.styles["accent"]), [], *wrapped(note, width)]

    app_state.app.copy_to_clipboard(line)
    app_state.app.push_screen(TextDialog("Command line", content, width=78))
