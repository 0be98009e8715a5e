"""`rltui lesson`."""

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rltui.cli.options import command, force_option, jobs_option, json_option
from rltui.cli.output import has_terminal, needs_terminal, print_json, progress_bar, show, warn
from rltui.errors import RltuiError, prefixed
from rltui.files import attempt_all
from rltui.files.outputs import check_outputs

if TYPE_CHECKING:
    from rltui.lessons.lesson import Lesson


@command
@click.argument("name", required=False, metavar="[NAME|FILE|FOLDER]")
@click.option(
    "--export",
    "exports",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save its figure as .pdf, .png or .svg, or its numbers as .csv or .json. May be repeated.",
)
@click.option("--runs", metavar="N", help="Runs to average over. Default: the lesson's own number.")
@jobs_option
@force_option
@json_option
def lesson(
    name: str | None,
    exports: tuple[Path, ...],
    runs: str | None,
    jobs: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """List the lessons, or open one.

    NAME is one from the list, such as fig-7.2. A FILE or FOLDER holds your own.
    With --export or --json it runs without the app.
    """
    from rltui.lessons.reading import bundled_lessons, find_lessons

    lessons, chosen = find_lessons(name) if name else (bundled_lessons(), "")
    if exports and not chosen:
        raise RltuiError("name one lesson to export, as in `rltui lesson fig-7.2 --export figure.pdf`")
    if chosen and (exports or as_json):
        return _run(lessons[chosen], name, exports, runs, jobs, force, as_json)
    if runs or jobs:
        raise RltuiError("--runs and --jobs go with a lesson and --export or --json; in the app, press p")
    if name and has_terminal() and not as_json:
        return _open(lessons, chosen)
    if chosen:
        raise needs_terminal("--export or --json")
    _list(lessons, "FILE" if name else "NAME", as_json)


def _list(lessons: dict[str, "Lesson"], opened_by: str, as_json: bool) -> None:
    if as_json:
        fields = ("name", "title", "about", "group", "source")
        return print_json(
            {"lessons": [{key: getattr(one, key) for key in fields} for one in lessons.values()]}
        )
    from rich.text import Text

    width = max(map(len, lessons)) + 2
    for group, members in groupby(lessons.values(), key=lambda one: one.group):
        rows = (f"  {one.name:<{width}}{one.title}" for one in members)
        show(Text(group or "Lessons", style="bold"), *rows, "")
    show(f"`rltui lesson {opened_by}` opens one; with `--export FILE.pdf` it saves its figure.")


def _open(lessons: dict[str, "Lesson"], chosen: str) -> None:
    from rltui.tui.commands.lessons import begin_lessons
    from rltui.tui.launch import launch

    first = lessons[chosen] if chosen else next(iter(lessons.values()))
    with prefixed(f"{first.name}, page 1"):
        run, opened = first.pages[0].open_run()
    launch(run, opened, begin=partial(begin_lessons, lessons=lessons, name=chosen))


def _run(
    chosen: "Lesson",
    source: str | None,
    exports: tuple[Path, ...],
    runs: str | None,
    jobs: int | None,
    force: bool,
    as_json: bool,
) -> None:
    from rltui.lessons.results import run_lesson
    from rltui.render.lesson_files import as_fields, export_panels, panels_kind

    inputs = [source, *(page.folder / page.world for page in chosen.pages)]
    check_outputs(*((path, panels_kind(path)) for path in exports), inputs=inputs, force=force)
    if exports and not any(page.panels or page.lines for page in chosen.pages):
        raise RltuiError(f"{chosen.name} has no figure: none of its pages has a panel or a comparison")
    with progress_bar(chosen.name) as report:
        found = run_lesson(
            chosen,
            runs,
            jobs,
            lambda at, part: report(part.done / part.total, f"page {at + 1} of {len(chosen.pages)}"),
        )
    about = chosen.name, chosen.heading, found.panels
    questions = [
        {"page": number + 1, "text": page.question.text, "answer": found.answers[number]}
        for number, page in enumerate(chosen.pages)
        if page.question
    ]

    def save(path: Path) -> None:
        export_panels(path, *about)
        warn(f"saved {path}")

    printing = [partial(print_json, as_fields(*about) | {"questions": questions})] if as_json else []
    attempt_all(*printing, *(partial(save, path) for path in exports))
