"""A debugger for reinforcement learning. The names below load when first used; see docs/api.md."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING

from rltui.errors import RltuiError

if TYPE_CHECKING:
    from rltui.api.comparing import compare
    from rltui.api.explaining import why
    from rltui.api.solving import solve
    from rltui.api.sources import export, load
    from rltui.api.tracing import trace
    from rltui.api.training import save_run, train
    from rltui.formats.generating import generate
    from rltui.render.figures.animation import save_animation
    from rltui.render.figures.saving import save_chart, save_figure
    from rltui.run.storage.reading import load_run

__version__ = "0.3.0"
_MODULES = {
    "load": "api.sources",
    "solve": "api.solving",
    "train": "api.training",
    "trace": "api.tracing",
    "why": "api.explaining",
    "compare": "api.comparing",
    "load_run": "run.storage.reading",
    "save_run": "api.training",
    "save_figure": "render.figures.saving",
    "save_chart": "render.figures.saving",
    "save_animation": "render.figures.animation",
    "export": "api.sources",
    "generate": "formats.generating",
}
__all__ = [
    "RltuiError",
    "__version__",
    "compare",
    "export",
    "generate",
    "load",
    "load_run",
    "save_animation",
    "save_chart",
    "save_figure",
    "save_run",
    "solve",
    "trace",
    "train",
    "why",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'rltui' has no attribute {name!r}")
        return getattr(import_module(f"rltui.{_MODULES[name]}"), name)


def _as_html(shown: object) -> object:
    return import_module("rltui.render.notebook").as_html(shown)


# In a notebook. The classes go by name, so that nothing is imported before it is shown.
if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    _html = _shell.display_formatter.formatters["text/html"]
    _html.for_type_by_name("rltui.api.results", "Result", _as_html)
    _html.for_type_by_name("rltui.experiments.results", "Comparison", _as_html)
