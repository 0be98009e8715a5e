"""A lesson's panels as JSON and CSV."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rltui.files import csv_writer, json_text, write_text
from rltui.files.outputs import PANELS, OutputKind
from rltui.formats.delimited import as_text
from rltui.render.figures.saving import export_kind
from rltui.run.storage.migration import installed_versions
from rltui.views.chart import Chart, HeatMap, Series


def panels_kind(path: Path) -> OutputKind:
    return export_kind(path, PANELS)


def export_numbers(path: Path, name: str, title: str, panels: Sequence[Chart | HeatMap]) -> None:
    if panels_kind(path) is PANELS:
        with csv_writer(path) as writer:
            writer.writerows(_csv_rows(panels))
    else:
        write_text(path, json_text(as_fields(name, title, panels)) + "\n")


def as_fields(name: str, title: str, panels: Sequence[Chart | HeatMap]) -> dict[str, Any]:
    return {
        "lesson": name,
        "title": title,
        "versions": installed_versions(),
        "panels": list(map(_fields, panels)),
    }


def _title(panel: Chart | HeatMap) -> str:
    return panel.title or (panel.meaning if isinstance(panel, HeatMap) else panel.y_label)


def _fields(panel: Chart | HeatMap) -> dict[str, Any]:
    fields: dict[str, Any] = {"title": _title(panel), "x_label": panel.x_label, "y_label": panel.y_label}
    if isinstance(panel, HeatMap):
        fields |= {"meaning": panel.meaning, "names": panel.names}
    elif panel.ticks:
        fields["ticks"] = panel.ticks
    return fields | {"series": list(map(_series_fields, panel.series))}


def _series_fields(series: Series) -> dict[str, Any]:
    fields: dict[str, Any] = {"label": series.label, "x": series.x, "y": series.y}
    if series.margin is not None:
        fields |= {"margin": series.margin, "diverged": series.diverged}
    return fields


def _csv_rows(panels: Sequence[Chart | HeatMap]) -> Iterator[list[object]]:
    yield ["panel", "series", "x", "y", "margin"]
    for panel in panels:
        for series in panel.series:
            margins = [math.nan] * len(series.x) if series.margin is None else series.margin.tolist()
            for numbers in zip(series.x.tolist(), series.y.tolist(), margins, strict=True):
                cells = ("" if math.isnan(number) else number for number in numbers)
                yield [as_text(_title(panel)), as_text(series.label), *cells]
