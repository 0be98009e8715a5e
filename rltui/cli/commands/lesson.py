"""`rltui lesson`."""

from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import click

from rltui.cli.options import command, force_option, jobs_option, json_option, smooth_option
from rltui.cli.output import has_terminal, needs_terminal, print_json, progress_bar, show, warn
from rltui.errors import RltuiError, prefixed
from rltui.files import attempt_all
from rltui.files.outputs import FIGURE, HANDOUT, check_outputs

if TYPE_CHECKING:
    from rltui.lessons.lesson import Lesson
    from rltui.lessons.results import LessonResults


class _Outputs(NamedTuple):
    """What is asked of a lesson that runs without the app."""

    exports: tuple[Path, ...]
    handout: Path | None
    smooth: int | None
    as_json: bool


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
@click.option(
    "--handout",
    type=click.Path(path_type=Path),
    metavar="FILE.pdf",
    help="Save its questions, its figure and, on the last page, the answers.",
)
@smooth_option
@click.option("--runs", metavar="N", help="Runs to average over. Default: the lesson's own number.")
@jobs_option
@force_option
@json_option
def lesson(
    name: str | None,
    exports: tuple[Path, ...],
    handout: Path | None,
    smooth: int | None,
    runs: str | None,
    jobs: int | None,
    force: bool,
    as_json: bool,
) -> None:
    """List the lessons, or open one.

    NAME is one from the list, such as fig-7.2. A FILE or FOLDER holds your own.
    With --export, --handout or --json it runs without the app.
    """
    from rltui.lessons.reading import bundled_lessons, find_lessons

    lessons, chosen = find_lessons(name) if name else (bundled_lessons(), "")
    if (exports or handout) and not chosen:
        raise RltuiError("name one lesson to export, as in `rltui lesson fig-7.2 --export figure.pdf`")
    if smooth and not handout:
        _check_has_figure(exports)
    if chosen and (exports or handout or as_json):
        outputs = _Outputs(exports, handout, smooth, as_json)
        _check_outputs(lessons[chosen], name, outputs, force)
        return _run(lessons[chosen], outputs, runs, jobs)
    if runs or jobs:
        raise RltuiError("--runs and --jobs go with --export, --handout or --json; in the app, press p")
    if name and has_terminal() and not as_json:
        return _open(lessons, chosen)
    if chosen:
        raise needs_terminal("--export, --handout or --json")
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


def _check_has_figure(exports: tuple[Path, ...]) -> None:
    from rltui.render.lesson_files import panels_kind

    if FIGURE not in map(panels_kind, exports):
        raise RltuiError("--smooth is used only with a figure: give --export FILE.png or --handout FILE.pdf")


def _check_outputs(chosen: "Lesson", source: str | None, outputs: _Outputs, force: bool) -> None:
    """Refuse, before any run, what could not be written."""
    from rltui.lessons.handout import check_handout
    from rltui.render.lesson_files import panels_kind

    if outputs.handout:
        check_handout(outputs.handout)
    kinds = [*((path, panels_kind(path)) for path in outputs.exports), (outputs.handout, HANDOUT)]
    inputs = [source, *(page.folder / page.world for page in chosen.pages)]
    check_outputs(*kinds, inputs=inputs, force=force)
    if outputs.exports and not any(page.panels or page.lines for page in chosen.pages):
        raise RltuiError(f"{chosen.name} has no figure: none of its pages has a panel or a comparison")


def _run(chosen: "Lesson", outputs: _Outputs, runs: str | None, jobs: int | None) -> None:
    from rltui.lessons.handout import save_handout
    from rltui.lessons.results import run_lesson
    from rltui.render.figures.saving import save_panels
    from rltui.render.lesson_files import as_fields, export_numbers, panels_kind

    with progress_bar(chosen.name) as report:
        found = run_lesson(
            chosen,
            runs,
            jobs,
            lambda at, part: report(part.done / part.total, f"page {at + 1} of {len(chosen.pages)}"),
        )

    def print_fields() -> None:
        fields = as_fields(chosen.name, chosen.heading, found.panels)
        print_json(fields | {"questions": _question_fields(found)})

    def save(path: Path) -> None:
        if path is outputs.handout:
            save_handout(path, found, outputs.smooth)
        elif panels_kind(path) is FIGURE:
            save_panels(path, chosen.heading, found.figure(outputs.smooth), found.caption)
        else:
            export_numbers(path, chosen.name, chosen.heading, found.panels)
        warn(f"saved {path}")

    printing = [print_fields] if outputs.as_json else []
    attempt_all(*printing, *(partial(save, path) for path in (*outputs.exports, outputs.handout) if path))


def _question_fields(found: "LessonResults") -> list[dict[str, object]]:
    questions: list[dict[str, object]] = []
    for number, page in enumerate(found.lesson.pages):
        if question := page.question:
            answer = found.answers[number]
            questions.append({"page": number + 1, "text": question.text, "answer": answer})
            if question.choices:
                questions[-1] |= {"choices": question.lettered, "right": question.right_letters(answer)}
    return questions
