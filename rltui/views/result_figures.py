"""Figures of what was solved or trained."""

from pathlib import Path

from rltui.api.result import Result
from rltui.api.training import Trained
from rltui.views.figures import check_figure, save_curve, save_values

__all__ = ["check_figure", "save_chart", "save_figure"]


def save_figure(result: Result, path: str | Path) -> None:
    """The values and arrows, as .png or .svg."""
    save_values(Path(path), result.world, result.estimate, _title(result), result.step)


def save_chart(result: Trained, path: str | Path) -> None:
    """The learning curves, as .png or .svg."""
    save_curve(Path(path), result.curve, _title(result))


def _title(result: Result) -> str:
    after = f" after {result.steps:,} steps" if isinstance(result, Trained) else ""
    return f"{result.world.name}: {result.algo}{after or ' values'}"
