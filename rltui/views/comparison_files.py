"""Writing a comparison to a file, in the form that its name asks for."""

from collections.abc import Sequence
from pathlib import Path

from rltui.errors import RltuiError
from rltui.experiments.export import as_csv, as_fields
from rltui.experiments.results import Comparison, Measure
from rltui.files import json_text, write_text
from rltui.views import figures

SUFFIXES = (".csv", ".json", *figures.SUFFIXES)


def check_export(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise RltuiError(f"cannot export to {path}: end its name in {', '.join(SUFFIXES)}")


def export_comparison(
    path: Path,
    comparison: Comparison,
    world_words: Sequence[str] = (),
    measure: Measure | None = None,
    view: str = "",
) -> None:
    check_export(path)
    if path.suffix.lower() == ".csv":
        write_text(path, as_csv(comparison, world_words))
    elif path.suffix.lower() == ".json":
        write_text(path, json_text(as_fields(comparison, world_words, measure=measure)) + "\n")
    else:
        figures.save_comparison(path, comparison, measure, view)
