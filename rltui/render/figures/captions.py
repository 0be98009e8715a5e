"""The small print below a figure: the runs and the settings that it comes from."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rltui.api.results import Result, RunResult
from rltui.experiments.results import Comparison
from rltui.formatting import compact, counted
from rltui.render.terminal.lines import printable
from rltui.run.spec import RunSpec
from rltui.settings.parse import KNOWN
from rltui.settings.setting import Settings
from rltui.worlds.world import World

if TYPE_CHECKING:
    from matplotlib.figure import Figure, FigureBase

CHARACTERS_AN_INCH = 15
LINE_INCHES = 0.14
MAX_VALUES = 3  # A setting with more is swept, and the axis or the legend has them.
_ALWAYS_STATED = ("n", "planning_steps", "bins", "tilings")  # As is every setting with a symbol.


def add_note(figure: "FigureBase", note: str) -> None:
    """Write below a figure, and below any earlier note."""
    lines = [*filter(None, [figure.get_supxlabel()]), note]
    figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8, color="#555555")


def add_caption(figure: "Figure", caption: str) -> None:
    """Write below a finished figure, which grows to make the room."""
    width, height = figure.get_size_inches()
    columns = int(CHARACTERS_AN_INCH * width)
    lines = [line for part in caption.split("\n") for line in _wrapped(part, columns)]
    if lines:
        figure.set_size_inches(width, height + LINE_INCHES * len(lines))
        add_note(figure, "\n".join(lines))


def _wrapped(text: str, columns: int) -> list[str]:
    return textwrap.wrap(printable(text), columns, break_on_hyphens=False)


def result_caption(result: Result) -> str:
    if not isinstance(result, RunResult):
        return f"{_world_text([result.world])}."
    caption = run_caption(result.run.engine.spec)
    if result.run.timeline.played:
        return f"{caption} The run was changed or driven by hand on the way; these are its last settings."
    return caption


def run_caption(spec: RunSpec) -> str:
    seed = f", seed {spec.settings['seed']}" if "seed" in spec.settings else ""
    return f"{_world_text([spec.world])}: one run{seed}. {_algorithms_text([spec])}"


def comparison_caption(comparison: Comparison) -> str:
    plan = comparison.plan
    runs = counted(min(len(result.runs) for result in comparison.results), "run")
    worlds = _world_text([variant.world for variant in plan.variants])
    seeds = {variant.seed(0) for variant in plan.variants if "seed" in variant.settings}
    first_seed = f", from seed {min(seeds)}" if len(seeds) == 1 else ""
    sizes = f"{runs} of {plan.length:,} {plan.counting} each{first_seed}"
    return f"{worlds}: {sizes}. {_algorithms_text(plan.variants)}"


def _world_text(worlds: Sequence[World]) -> str:
    names = ", ".join(dict.fromkeys(world.name for world in worlds))
    rules = _settings_text([world.rules() for world in worlds])
    return f"{names} ({rules})" if rules else names


def _algorithms_text(specs: Sequence[RunSpec]) -> str:
    """A sentence for each algorithm, or one for all those whose settings are the same."""
    titles: dict[str, list[str]] = {}
    for title in dict.fromkeys(spec.algorithm.title for spec in specs):
        own = [spec for spec in specs if spec.algorithm.title == title]
        text = _settings_text([spec.algorithm.active_settings(spec.settings) for spec in own])
        titles.setdefault(text, []).append(title)
    sentences = (": ".join(filter(None, (" and ".join(names), text))) for text, names in titles.items())
    return " ".join(f"{sentence}." for sentence in sentences)


def _is_stated(name: str, values: list[Any]) -> bool:
    """Whether a setting is a main one, or else is not at its usual value."""
    setting = KNOWN[name]
    if name == "seed" or len(values) > MAX_VALUES:
        return False
    return bool(setting.symbol) or name in _ALWAYS_STATED or values != [setting.default]


def _values(settings: Sequence[Settings]) -> dict[str, list[Any]]:
    """The different values that each setting has among these."""
    values: dict[str, list[Any]] = {}
    for each in settings:
        for name, value in each.items():
            if value not in values.setdefault(name, []):
                values[name].append(value)
    return values


def _settings_text(settings: Sequence[Settings]) -> str:
    parts = []
    for name, found in _values(settings).items():
        if not _is_stated(name, found):
            continue
        setting = KNOWN[name]
        # A policy can be a whole map of arrows, so long values are cut.
        shown = (compact(value) if isinstance(value, float) else setting.show(value)[:40] for value in found)
        parts.append(f"{setting.symbol or setting.label}={' or '.join(shown)}")
    return ", ".join(parts)
