"""A lesson on paper: its questions, then its figure, and the answers on a last page of their own."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len, chop_cells

from rltui.errors import RltuiError
from rltui.files import replacing
from rltui.lessons.lesson import Lesson
from rltui.lessons.results import LessonResults
from rltui.render.figures.captions import add_caption
from rltui.render.figures.fonts import fit_fonts
from rltui.render.figures.panels import draw_panels
from rltui.render.figures.saving import METADATA, figure_style, styled_figure
from rltui.render.terminal.lines import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# An A4 page, in inches.
WIDTH = 8.27
HEIGHT = 11.69
MARGIN = 0.9
LINE_HEIGHT = 0.22
LINES_A_PAGE = int((HEIGHT - 2 * MARGIN) / LINE_HEIGHT)
COLUMNS = 82
FIGURE_DPI = 250


class Line(NamedTuple):
    text: str
    weight: str = "normal"


Block = list[Line]  # Lines that stay on one page, if they fit.


def check_handout(path: Path) -> None:
    """Refuse a name that no handout could have, before any long work."""
    if path.suffix.lower() != ".pdf":
        raise RltuiError(f"cannot write a handout to {path}: end its name in .pdf")


def save_handout(path: Path, results: LessonResults, smooth: int | None = None) -> None:
    from matplotlib.backends.backend_pdf import PdfPages

    picture = _picture(results, smooth) if results.panels else None
    with figure_style(), replacing(path) as stream, PdfPages(stream, metadata=METADATA["pdf"]) as pdf:
        for lines in _paged(_question_blocks(results.lesson)):
            pdf.savefig(_text_page(lines))
        if picture:
            pdf.savefig(_picture_page(picture))
        for lines in _paged(_answer_blocks(results)):
            pdf.savefig(_text_page(lines))


def _question_blocks(lesson: Lesson) -> Iterator[Block]:
    yield [*_wrapped(lesson.heading, "bold"), *_wrapped(lesson.about)]
    for number, page in enumerate(lesson.pages, 1):
        block = [*_wrapped(f"{number}. {page.title}", "bold"), *_wrapped(page.text)]
        if question := page.question:
            block += [Line(""), *_wrapped(f"Question: {question.text}")]
            for letter in question.lettered:
                block += _wrapped(question.choice_text(letter))
            block += [Line(""), Line("Your answer: " + "_" * 30)]
        yield block


def _answer_blocks(results: LessonResults) -> Iterator[Block]:
    if results.answers:
        yield _wrapped(f"Answers: {results.lesson.title}", "bold")
    for number, page in enumerate(results.lesson.pages):
        if question := page.question:
            answer = question.answer_text(results.answers[number])
            heading = _wrapped(f"{number + 1}. {page.title}", "bold")
            yield [*heading, *_wrapped(f"Answer: {answer}"), *_wrapped(question.explanation)]


def _wrapped(text: str, weight: str = "normal") -> Block:
    """By the widths of the characters, since a Chinese one is as wide as two letters."""
    columns = COLUMNS if weight == "normal" else COLUMNS * 7 // 8
    lines: list[str] = []
    for word in printable(text.replace("`", "")).split():
        if lines and cell_len(f"{lines[-1]} {word}") <= columns:
            lines[-1] += f" {word}"
        else:
            lines += chop_cells(word, columns)
    return [Line(line, weight) for line in lines]


def _paged(blocks: Iterator[Block]) -> list[Sequence[Line]]:
    pages: list[Sequence[Line]] = []
    for block in blocks:
        if pages and len(pages[-1]) + 1 + len(block) <= LINES_A_PAGE:
            pages[-1] = [*pages[-1], Line(""), *block]
        else:
            pages += (block[first : first + LINES_A_PAGE] for first in range(0, len(block), LINES_A_PAGE))
    return pages


def _text_page(lines: Sequence[Line]) -> "Figure":
    from matplotlib.figure import Figure

    page = Figure((WIDTH, HEIGHT))
    for row, line in enumerate(lines, 1):
        y = 1 - (MARGIN + row * LINE_HEIGHT) / HEIGHT
        page.text(MARGIN / WIDTH, y, line.text, size=10.5, weight=line.weight)
    fit_fonts(page)
    return page


def _picture(results: LessonResults, smooth: int | None) -> io.BytesIO:
    """The figure as a PNG. Its size depends on its panels, and only a picture can be scaled to the page."""
    picture = io.BytesIO()
    with styled_figure(results.lesson.heading) as figure:
        draw_panels(figure, results.figure(smooth))
        add_caption(figure, results.caption)
        fit_fonts(figure)
        width, height = figure.get_size_inches()
        figure.savefig(picture, dpi=FIGURE_DPI * min(WIDTH / width, HEIGHT / height), bbox_inches="tight")
    return picture


def _picture_page(picture: io.BytesIO) -> "Figure":
    from matplotlib.figure import Figure
    from PIL import Image

    page = Figure((WIDTH, HEIGHT))
    side = MARGIN / WIDTH
    foot = MARGIN / HEIGHT
    axes = page.add_axes((side, foot, 1 - 2 * side, 1 - 2 * foot), anchor="N")
    axes.imshow(Image.open(picture).convert("RGB"), interpolation="none")
    axes.set_axis_off()
    return page
