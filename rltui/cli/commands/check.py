"""`rltui check`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rltui.cli.options import json_option, setting_options, world_options
from rltui.cli.output import print_json, progress_bar, show
from rltui.cli.script_options import ScriptCommand, script_options
from rltui.errors import RltuiError
from rltui.files import expanded, json_text
from rltui.settings.setting import Setting, whole_number

if TYPE_CHECKING:
    from rltui.check.against.comparing import Agreement
    from rltui.check.findings import Paragraph
    from rltui.check.marking import ScriptMark
    from rltui.check.process import Script
    from rltui.check.reference.cause import ReferenceResult
    from rltui.check.report import Report

STATUS = {"pass": 0, "bug": 1, "crash": 2, "cannot-tell": 3}
_STYLES = {"bad": "bold red", "warning": "yellow", "good": "bold green", "accent": "cyan", "plain": ""}
_VERDICT_ROLES = {"pass": "good", "bug": "bad", "crash": "bad", "cannot-tell": "warning"}
_SECONDS = Setting("seconds", 1.0, "", 0, 10**6, above_low=True)


class _CheckCommand(ScriptCommand):
    sections_elsewhere = True


def _explain(ctx: click.Context, _: click.Parameter, code: str | None) -> None:
    if code is not None:
        from rich.markdown import Markdown

        from rltui.check.codes import page_of

        show(Markdown(page_of(code), code_theme="ansi_dark"))
        ctx.exit()


@click.command(cls=_CheckCommand)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@script_options
@click.option(
    "--steps",
    type=lambda text: whole_number("steps", text, 1),
    metavar="N",
    help="Steps to check. Default: enough for a verdict.",
)
@click.option(
    "--seconds",
    type=lambda text: _SECONDS.parse(text),
    metavar="N",
    help="How long to watch, from the first step. Default: 15.",
)
@click.option("--reference", is_flag=True, help="Compare it with rltui's own runs, to find the cause.")
@click.option("--notes", is_flag=True, help="Show the harmless notes in full.")
@click.option(
    "--explain",
    metavar="CODE",
    is_eager=True,
    expose_value=False,
    callback=_explain,
    help="Show a wrong and a right example of a finding.",
)
@click.option("--export", metavar="FILE", help="Save a row for each script, as CSV.")
@click.option("--force", is_flag=True, help="Let --export replace any file.")
@click.option("--against", metavar="NAME", help="Test the class Agent in FILE against this algorithm.")
@click.option("--world", metavar="WORLD", help="With --against, the world. It takes train's settings.")
@json_option
@world_options
@setting_options()
def check(
    files: tuple[str, ...],
    arguments: tuple[str, ...],
    python: str | None,
    table: str | None,
    keep_files: bool,
    steps: int | None,
    seconds: float | None,
    reference: bool,
    notes: bool,
    export: str | None,
    force: bool,
    against: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the bugs in a training script, a notebook, an environment or a folder.

    The exit status is 0 for a pass, 1 for a bug, 2 for a crash, and 3 if rltui cannot tell.
    """
    if against:
        if arguments or python or table or keep_files or seconds or export or reference:
            raise RltuiError(
                "arguments, --python, --table, --keep-files, --seconds, --reference and --export "
                "are for a script; leave them out with --against"
            )
        if len(files) > 1:
            raise RltuiError("--against takes one file at a time")
        has_bug = _check_agent(files[0], against, steps or 2000, as_json, **options)
        status = STATUS["bug" if has_bug else "pass"]
    elif given := [name for name, value in options.items() if value is not None]:
        flag = "--" + given[0].replace("_", "-").replace("tiles", "tile")
        raise RltuiError(f"{flag} needs --against; to give it to the script, put it after --")
    else:
        from rltui.check.process import Script

        scripts = [Script(expanded(file), arguments, python, table, keep_files) for file in files]
        if len(scripts) == 1 and not (export or scripts[0].path.is_dir()):
            status = _check_script(scripts[0], steps, seconds, reference, notes, as_json)
        elif reference:
            raise RltuiError("--reference takes one script at a time, without --export")
        else:
            status = _check_scripts(scripts, steps, seconds, as_json, export, force)
    if status:
        sys.stdout.flush()
        raise click.exceptions.Exit(status)


def _check_script(
    script: "Script", steps: int | None, seconds: float | None, reference: bool, notes: bool, as_json: bool
) -> int:
    from rltui.check.checking import check_script, print_traceback, why_no_steps
    from rltui.check.text import file_paragraphs, report_fields, report_paragraphs

    with progress_bar("Checking"):
        report = check_script(script, steps, seconds)
    record = report.record
    never_ran = report.verdict == "crash" and not record.envs
    compares = reference and not never_ran
    if as_json:
        print_json(report_fields(report) | (_reference_fields(script, report) if compares else {}))
    elif not never_ran:
        _show(report_paragraphs(report, notes))
        if compares:
            _show_reference(script, report)
    elif record.files.written or record.files.deleted:
        _show(file_paragraphs(record.files))
    sys.stdout.flush()
    if never_ran:
        print_traceback(record)
        raise RltuiError(why_no_steps(script, record))
    if report.verdict == "crash":
        when = f" after {len(record.steps):,} steps" if len(record.steps) else ""
        raise RltuiError(f"{script.path} crashed{when}")
    return STATUS[report.verdict]


def _compared(script: "Script", report: "Report") -> "ReferenceResult | str":
    """Or why there is no comparison, which leaves the verdict as it is."""
    from rltui.check.reference.cause import compare

    sys.stdout.flush()
    try:
        with progress_bar("Comparing") as progress:
            return compare(script, report, progress)
    except RltuiError as error:
        return f"There is no comparison: {error}."


def _reference_fields(script: "Script", report: "Report") -> dict[str, object]:
    from rltui.check.reference.text import comparison_fields

    found = _compared(script, report)
    return {
        "reference": {"cause": None, "message": found} if isinstance(found, str) else comparison_fields(found)
    }


def _show_reference(script: "Script", report: "Report") -> None:
    from rltui.render.terminal.findings import comparison_lines
    from rltui.render.terminal.lines import LazyRenderable, printable

    found = _compared(script, report)
    if isinstance(found, str):
        show("", printable(found))
    else:
        show("", LazyRenderable(lambda width, palette: comparison_lines(found, min(width, 100), palette)))


def _check_scripts(
    named: list["Script"],
    steps: int | None,
    seconds: float | None,
    as_json: bool,
    export: str | None,
    force: bool,
) -> int:
    from rltui.check.marking import mark_scripts, scripts_in, write_marks
    from rltui.files.outputs import MARKS, check_outputs

    scripts = [script for each in named for script in scripts_in(each)]
    scripts[0].interpreter()  # A wrong --python is one error, and not one for each row.
    if export and not export.lower().endswith(".csv"):
        raise RltuiError(f"cannot write {export}: the marks are CSV, so its name must end in .csv")
    check_outputs((export, MARKS), inputs=[script.path for script in scripts], force=force)
    with progress_bar("Checking") as progress:
        marks = mark_scripts(scripts, steps, seconds, progress)
    if as_json:
        sys.stdout.write(json_text([mark.fields for mark in marks]) + "\n")
    else:
        _show_rows(marks)
    if export:
        write_marks(marks, expanded(export))
    statuses = [STATUS[mark.verdict] for mark in marks]
    return STATUS["bug"] if STATUS["bug"] in statuses else max(statuses)


def _show_rows(marks: list["ScriptMark"]) -> None:
    from rich.table import Table
    from rich.text import Text

    from rltui.render.terminal.lines import printable

    table = Table(box=None, pad_edge=False)
    table.add_column("File", overflow="fold")
    table.add_column("Verdict", no_wrap=True)
    table.add_column("Algorithm")
    table.add_column("Learned", no_wrap=True)
    table.add_column("Why", overflow="fold")
    for mark in marks:
        table.add_row(
            Text(printable(mark.file)),
            Text(mark.verdict, _STYLES[_VERDICT_ROLES[mark.verdict]]),
            Text.assemble(mark.algorithm, (f" {mark.settings}", "dim")),
            mark.learned,
            Text(printable(mark.why)),
        )
    show(table, "", Text("Check one file by itself for its whole report.", "dim"))


def _check_agent(
    file: str, against: str, steps: int, as_json: bool, world: str | None, **options: Any
) -> bool:
    from rltui.algorithms.catalogue import find_algorithm
    from rltui.algorithms.user.loading import code_of, load_algorithm, open_algorithm
    from rltui.api.sources import load, sort_options
    from rltui.check.against.comparing import check
    from rltui.check.text import finding_paragraphs

    reading, rules, settings = sort_options(options)
    with redirect_stdout(sys.stderr):
        ours = find_algorithm(against)
        place = load(world or "gridworld", **reading, **rules)
        if file.lower().endswith(".py"):
            yours = load_algorithm(file, must_repeat=False, named_by_user=True)
        else:
            yours = open_algorithm(file)
        verdict = check(yours, ours, place, settings, steps)
    if as_json:
        print_json({"agrees": verdict.agrees, **asdict(verdict)})
    else:
        _print(verdict, yours.title, ours.title, place.name)
        code = code_of(yours)
        assert code
        _show(
            [
                part
                for finding in verdict.findings
                for part in finding_paragraphs(finding, {code.path: code.text})
            ]
        )
    return not verdict.agrees


def _show(paragraphs: list["Paragraph"]) -> None:
    from rich.padding import Padding
    from rich.text import Text

    from rltui.render.terminal.lines import printable

    show(
        *(
            Padding(Text(printable(text), _STYLES.get(role, role)), (0, 0, 0, indent))
            for text, role, indent in paragraphs
        )
    )


def _print(verdict: "Agreement", yours: str, ours: str, world: str) -> None:
    from rich.table import Table
    from rich.text import Text

    from rltui.formatting import compact
    from rltui.render.terminal.lines import printable

    found = verdict.difference
    if not found:
        ends = f"{verdict.terminations:,} episodes terminated and {verdict.truncations:,} truncated"
        show(
            Text(f"{yours} agrees with {ours}.", "bold green")
            if verdict.agrees
            else Text(f"{yours} updates as {ours} does, but chooses its actions badly.", "bold red"),
            f"{verdict.steps:,} steps on {world}, with {ends}.",
        )
        if not verdict.terminations:
            show(Text("No episode terminated, so that case is unchecked; give more --steps.", "yellow"))
        return
    table = Table(box=None, padding=(0, 3, 0, 0))
    for title, value in ((ours, found.ours), (yours, found.yours)):
        table.add_column(Text(title), Text(f"\n{found.entry} = {value:.10g}"), overflow="fold")
    table.show_footer = True
    table.add_row(*(Text("\n".join(map(printable, lines))) for lines in (found.our_lines, found.your_lines)))
    ending = "; the episode ends" if found.terminated else "; time limit" if found.truncated else ""
    gamma = compact(verdict.gamma)
    start = compact(verdict.start_value)
    show(
        Text(f"{yours} departs from {ours} at step {found.step:,} on {world}.", "bold red"),
        printable(found.happened + ending),
        "",
        table,
        "",
        Text(f"γ is {gamma}. Both tables began at {start}, terminal states too.", "dim"),
    )
