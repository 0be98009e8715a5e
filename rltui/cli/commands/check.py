"""`rltui check`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from rltui.cli.options import command, json_option, script_options, setting_options, world_options
from rltui.cli.output import print_json, progress_bar, show
from rltui.errors import RltuiError
from rltui.files import expanded
from rltui.settings.setting import whole_number

if TYPE_CHECKING:
    from rltui.experiments.check import Verdict
    from rltui.watch.findings import Paragraph
    from rltui.watch.process import Script

HAS_BUG = 1
_STYLES = {"bad": "bold red", "warning": "yellow", "good": "bold green", "accent": "cyan", "plain": ""}


@command
@click.argument("file")
@script_options
@click.option(
    "--steps",
    type=lambda text: whole_number("steps", text, 1),
    metavar="N",
    help="Steps to check. Default: enough for a verdict; with --against, 2,000.",
)
@click.option("--against", metavar="NAME", help="Test the class Agent in FILE against this algorithm.")
@click.option("--world", metavar="WORLD", help="With --against, the world to test in. Default: gridworld.")
@json_option
@world_options
@setting_options()
def check(
    file: str,
    arguments: tuple[str, ...],
    python: str | None,
    table: str | None,
    steps: int | None,
    against: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the bugs in your own training script.

    ARGUMENTS, after --, go to the script. The exit status is 1 if there is a bug.
    """
    if against:
        if arguments or python or table:
            raise RltuiError(
                "arguments, --python and --table are for a script; leave them out with --against"
            )
        has_bug = _check_agent(file, against, steps or 2000, as_json, **options)
    elif given := [name for name, value in options.items() if value is not None]:
        flag = "--" + given[0].replace("_", "-").replace("tiles", "tile")
        raise RltuiError(f"{flag} needs --against; to give it to the script, put it after --")
    else:
        from rltui.watch.process import Script

        has_bug = _check_script(Script(expanded(file), arguments, python, table), steps, as_json)
    if has_bug:
        sys.stdout.flush()
        raise click.exceptions.Exit(HAS_BUG)


def _check_script(script: "Script", steps: int | None, as_json: bool) -> bool:
    from rltui.watch.checking import check_script, require_steps
    from rltui.watch.text import report_fields, report_paragraphs

    with progress_bar("Checking"):
        report = check_script(script, steps)
    if as_json:
        print_json(report_fields(report))
    elif len(report.record.steps):
        _show(report_paragraphs(report))
    sys.stdout.flush()
    require_steps(script, report.record)
    if report.record.crash and not report.has_bug:
        raise RltuiError(f"{script.path} crashed after {len(report.record.steps):,} steps")
    return report.has_bug


def _check_agent(
    file: str, against: str, steps: int, as_json: bool, world: str | None, **options: Any
) -> bool:
    from rltui.algorithms.catalogue import find_algorithm
    from rltui.algorithms.user.loading import code_of, load_algorithm, open_algorithm
    from rltui.api.sources import load, sort_options
    from rltui.experiments import check as checking
    from rltui.watch.text import finding_paragraphs

    reading, rules, settings = sort_options(options)
    with redirect_stdout(sys.stderr):
        ours, place = find_algorithm(against), load(world or "gridworld", **reading, **rules)
        yours = (
            load_algorithm(file, must_repeat=False) if file.lower().endswith(".py") else open_algorithm(file)
        )
        verdict = checking.check(yours, ours, place, settings, steps)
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

    from rltui.render.lines import printable

    show(
        *(
            Padding(Text(printable(text), _STYLES.get(role, role)), (0, 0, 0, indent))
            for text, role, indent in paragraphs
        )
    )


def _print(verdict: "Verdict", yours: str, ours: str, world: str) -> None:
    from rich.table import Table
    from rich.text import Text

    from rltui.formatting import compact
    from rltui.render.lines import printable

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
    gamma, start = compact(verdict.gamma), compact(verdict.start_value)
    show(
        Text(f"{yours} departs from {ours} at step {found.step:,} on {world}.", "bold red"),
        printable(found.happened + ending),
        "",
        table,
        "",
        Text(f"γ is {gamma}. Both tables began at {start}, terminal states too.", "dim"),
    )
