"""What was found out about a script, as lines."""

from rich.segment import Segment

from rltui.check.findings import Paragraph
from rltui.check.reference.cause import ReferenceResult
from rltui.check.reference.text import comparison_chart, comparison_paragraphs
from rltui.render.terminal.chart import draw_labelled_chart
from rltui.render.terminal.lines import Lines, wrapped
from rltui.render.terminal.palette import Palette

CHART_HEIGHT = 12


def paragraph_lines(paragraphs: list[Paragraph], width: int, palette: Palette) -> Lines:
    return [
        [Segment(" " * indent), *line]
        for text, role, indent in paragraphs
        for line in wrapped(text, width - indent, palette.styles[role])
    ]


def comparison_lines(found: ReferenceResult, width: int, palette: Palette) -> Lines:
    *answer, method = comparison_paragraphs(found)
    chart = draw_labelled_chart(comparison_chart(found), width, CHART_HEIGHT, palette)
    return [
        *paragraph_lines(answer, width, palette),
        [],
        *chart,
        [],
        *paragraph_lines([method], width, palette),
    ]
