"""Taking results out of the app. The worker does the writing, as the run is its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from rltui.files import json_text, write_text
from rltui.runs.run import Run
from rltui.runs.session import Session
from rltui.tui.actions.files import GROUP, file_stem
from rltui.tui.commands import command
from rltui.tui.desk import Desk
from rltui.tui.dialogs import Option, Page
from rltui.tui.document import Document
from rltui.views.lines import Lines, wrapped
from rltui.views.palette import Palette

Writer = Callable[[Run, Document, Path], tuple[str, ...] | None]  # Gives remarks on what it left out.


def _run(run: Run, document: Document, path: Path) -> tuple[str, ...]:
    from rltui.runs.saved.writing import save_run

    return save_run(run, path)


def _values(run: Run, document: Document, path: Path) -> None:
    from rltui.api.training import train
    from rltui.views.result_figures import save_figure

    save_figure(train(run, steps=0), path)


def _chart(run: Run, document: Document, path: Path) -> None:
    from rltui.api.training import train
    from rltui.views.result_figures import save_chart

    save_chart(train(run, steps=0), path)


def _curves(run: Run, document: Document, path: Path) -> None:
    from rltui.api.training import train

    train(run, steps=0, curves=path)


def _json(run: Run, document: Document, path: Path) -> None:
    from rltui.api.training import train

    result = train(run, steps=0)
    result = replace(result, origin=replace(result.origin, source=document.source))
    line, caveat = _command_line(run, document)
    repeat = {"command": line, "caveat": caveat, "layout": run.engine.world.to_toml()}
    write_text(path, json_text(result.to_dict() | repeat) + "\n")


def _world(run: Run, document: Document, path: Path) -> tuple[str, ...]:
    from rltui.worlds.exporting import export

    return export(run.engine.world, path)


def _policy(run: Run, document: Document, path: Path) -> None:
    from rltui.runs.policies import policy_text

    write_text(path, policy_text(run.engine.world, run.engine.estimate().policy))


_EXPORTS: dict[str, tuple[str, str, Writer]] = {
    "r": ("the run, to open and go on with later", ".run", _run),
    "v": ("a figure of the values and arrows (.png or .svg)", "-values.png", _values),
    "f": ("a figure of the learning curves (.png or .svg)", "-curves.png", _chart),
    "c": ("the learning curves as CSV", "-curves.csv", _curves),
    "j": ("tables, settings and layout as JSON", ".json", _json),
    "p": ("the policy as arrows, for --policy", "-policy.txt", _policy),
    "t": ("the world's transitions (.csv, or .npz for P and R)", "-transitions.csv", _world),
}


@command("E", GROUP)
def export(desk: Desk) -> None:
    """Save the run, or export."""
    document = desk.document

    def write(writer: Writer, path: Path) -> None:
        def job(session: Session) -> None:
            session.busy(f"writing {path.name}")
            remarks = writer(session.run, document, path) or ()
            session.say("; ".join((f"Wrote {path}", *remarks)))

        document.refuse_own(path)
        desk.send(job)

    def ask(what: str, ending: str, writer: Writer) -> None:
        usual = file_stem(desk) + ending
        desk.ask_path("Export", f"Write {what}.", usual, Path(usual).suffix, partial(write, writer))

    desk.choose(
        "Export", "Write", [Option(key, entry[0], partial(ask, *entry)) for key, entry in _EXPORTS.items()]
    )


@command("y", GROUP)
def show_command_line(desk: Desk) -> None:
    """The command that repeats this."""
    document = desk.document

    def show(line: str, caveat: str) -> None:
        def content(width: int, palette: Palette) -> Lines:
            note = caveat or "It is on the clipboard too, if your terminal allows that."
            return [*wrapped(line, width, palette.inks["accent"]), [], *wrapped(note, width)]

        desk.app.copy_to_clipboard(line)
        desk.app.push_screen(Page("Command line", content, width=78, height=9))

    def job(session: Session) -> None:
        session.set_running(False)
        desk.screen.call_later(show, *_command_line(session.run, document))

    desk.send(job)


def _command_line(run: Run, document: Document) -> tuple[str, str]:
    from rltui.views.command_line import command_line

    line, caveat = command_line(run, document.source, document.opened.world, document.reading)
    return line, caveat if document.has_source else "No layout holds this world yet; write it first, with w."
