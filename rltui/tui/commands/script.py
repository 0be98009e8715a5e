"""The keys of the screen for a watched script."""

from functools import partial

from rltui.check.playback.recording import ScriptRecording
from rltui.check.playback.starting import StartingScript
from rltui.check.text import report_paragraphs
from rltui.errors import RltuiError
from rltui.formats.catalogue import LoadedWorld
from rltui.render.terminal.findings import paragraph_lines
from rltui.render.terminal.lines import Lines
from rltui.render.terminal.palette import Palette
from rltui.threads import in_thread
from rltui.tui.commands.going import Mark, show_menu
from rltui.tui.commands.viewing import step_in_full
from rltui.tui.dialogs import TextDialog
from rltui.tui.document import Document
from rltui.tui.keymap import SCRIPT, command
from rltui.tui.panes.script import recording_of
from rltui.tui.reference import ReferenceDialog
from rltui.tui.session.session import Session
from rltui.tui.state import AppState
from rltui.tui.waiting import WaitingDialog

GROUP = "Why"


@command("enter", GROUP, SCRIPT, hint="next finding")
def next_finding(app_state: AppState) -> None:
    """Go to the first step of the next finding."""
    findings = recording_of(app_state).report.findings
    if not findings:
        raise RltuiError("there is no finding to go to")
    shown = [index for index, finding in enumerate(findings) if finding.step == app_state.snapshot.steps]
    app_state.send(Session.seek, findings[(shown[-1] + 1) % len(findings) if shown else 0].step)


@command("g", "Run", SCRIPT, hint="go to")
def go_to(app_state: AppState) -> None:
    """Go to a finding, a step or an event."""
    marks: list[Mark] = [
        (f"{finding.code}, at step {finding.step:,}", partial(app_state.send, Session.seek, finding.step))
        for finding in recording_of(app_state).report.findings
    ]
    show_menu(app_state, marks=marks)


@command("x", GROUP, SCRIPT, hint="show all")
def show_report(app_state: AppState) -> None:
    """Show this step and the whole report."""

    def content(width: int, palette: Palette) -> Lines:
        step = [*step_in_full(app_state, width, palette), []] if app_state.snapshot.narration else []
        return step + paragraph_lines(report_paragraphs(recording_of(app_state).report), width, palette)

    app_state.send(Session.set_running, False)
    app_state.app.push_screen(TextDialog("Report", content, live=True))


@command("c", GROUP, SCRIPT, hint="compare")
def compare_with_rltui(app_state: AppState) -> None:
    """Compare with rltui's own runs: is it the code, the settings or the environment?"""
    recording = recording_of(app_state)
    app_state.send(Session.set_running, False)
    app_state.app.push_screen(ReferenceDialog(recording.script, recording.report))


@command("A", "Run", SCRIPT, hint="reload")
def run_again(app_state: AppState) -> None:
    """Run the script again, as it now is."""
    old = recording_of(app_state)
    app_state.send(Session.set_running, False)
    starting = StartingScript(old.script)

    def show(app_state: AppState) -> None:
        recording = starting.recording()
        in_thread(old.close, "rltui-close")
        _show(recording, app_state)

    app_state.app.push_screen(WaitingDialog(starting, lambda: app_state.perform(show)))


def _show(recording: ScriptRecording, app_state: AppState) -> None:
    if recording.world == app_state.document.world:  # The earlier run's curves then stay in the charts.
        app_state.send(Session.adopt, recording.run())
    else:
        app_state.show(Document(LoadedWorld(recording.world), recording.world), recording.run())
    app_state.say(f"{recording.script.path.name} was run again.")
