"""A run in one file. See docs/saved-runs.md."""

from rltui.runs.saved.container import is_saved_run
from rltui.runs.saved.reading import Saved, load_run
from rltui.runs.saved.writing import save_run

__all__ = ["Saved", "is_saved_run", "load_run", "save_run"]
