"""A comparison with rltui's own runs: in words, as a chart, and as JSON."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from rltui.check.findings import Paragraph
from rltui.check.learning import Mean
from rltui.check.record import Array
from rltui.check.reference.cause import LEARNED, FailureCause, ReferenceResult
from rltui.check.reference.runs import SEEDS, ReturnCurve, SeedRuns
from rltui.formatting import three_figures
from rltui.settings.parse import flags_for
from rltui.views.chart import Chart, Series

POINTS = 40
_HEADINGS = {
    FailureCause.CODE: "The cause is in the code.",
    FailureCause.SETTINGS: "The cause is in the settings.",
    FailureCause.ENVIRONMENT: "The cause is in the environment.",
    FailureCause.TOO_FEW_STEPS: "It needs more steps.",
}


def _figure(mean: Mean | None) -> str:
    return three_figures(mean.value) if mean else "no finished episode"


def _flags(settings: Mapping[str, Any]) -> str:
    return " ".join(flags_for(settings))


def _values(settings: Mapping[str, Any]) -> str:
    """One setting needs no name."""
    return (
        flags_for(settings)[-1] if len(settings) == 1 and len(flags_for(settings)) == 2 else _flags(settings)
    )


def comparison_paragraphs(found: ReferenceResult) -> list[Paragraph]:
    steps = found.script_steps
    title = found.ours.spec.algorithm.title
    results = [f"the script gets {_figure(found.report.learning.last)}"]
    if found.theirs:
        results.append(
            f"rltui's {title} gets {_figure(found.theirs.median_by(steps))} with the script's settings"
        )
        results.append(f"and {_figure(found.ours.median_by(steps))} with its own")
    else:
        results.append(f"and rltui's {title} gets {_figure(found.ours.median_by(steps))}")
    summary = f"After {steps:,} steps {', '.join(results)}. Random play gets {_figure(found.random)}."
    method = f"rltui's figures are the median of {SEEDS} seeds."
    if found.theirs:
        spec = found.theirs.spec
        method += (
            f" The script's settings were read as {_flags({'gamma': spec.world.gamma, **spec.changed})}."
        )
    heading = _HEADINGS[found.cause] if found.cause else "No cause was shown."
    if found.progress(found.report.learning.last) >= LEARNED and not found.cause:
        heading = "The script is learning."
    return [
        Paragraph(heading, "warning" if found.cause else "bold"),
        Paragraph(summary),
        *(Paragraph(text) for text in [_advice(found)] if text),
        Paragraph(method, "dim"),
    ]


def _advice(found: ReferenceResult) -> str:
    later = f"After {found.steps:,} steps"
    if found.cause is FailureCause.CODE:
        if found.report.has_bug:
            return "Mend the bug first, and then compare again."
        return "The same settings learn in rltui, so look at what was not judged."
    if found.cause is FailureCause.TOO_FEW_STEPS:
        runs = found.theirs or found.ours
        whose = "the script's settings get" if found.theirs else "rltui gets"
        stopped = "" if found.report.record.finished else " The script was not watched to its end."
        return f"{later} {whose} {_figure(runs.median_by(found.steps))}.{stopped}"
    if found.cause is FailureCause.ENVIRONMENT:
        return (
            f"{later} rltui gets {_figure(found.ours.median_by(found.steps))}, so it has not learned either. "
            "The reward may be too rare to find, or the observation may lack something that the agent needs."
        )
    if found.cause is FailureCause.SETTINGS:
        return _settings_advice(found)
    if found.progress(found.report.learning.last) >= LEARNED:
        return ""
    if found.theirs is None:
        return (
            "The environment can be learned. The script's settings are not known, so they could not be tried."
        )
    return (
        "The script's updates are right, and its settings learn in rltui. The difference may be luck, "
        "or something that was not read, such as how it scales its inputs and rewards."
    )


def _settings_advice(found: ReferenceResult) -> str:
    if cure := found.cure:
        reached = _figure(cure.runs.median_by(found.steps))
        return (
            f"Change {cure.name}, from {_values(cure.old)} to {_values(cure.new)}. "
            f"With only that changed, rltui gets {reached} after {found.steps:,} steps."
        )
    tried = ", ".join(change.name for change in found.changes)
    return (
        f"rltui's own settings get {_figure(found.ours.median_by(found.steps))} after {found.steps:,} steps, "
        f"but no one change was enough. These were tried: {tried}."
    )


def _binned(curve: ReturnCurve, edges: Array) -> Array:
    """The mean return of the episodes that ended in each span of steps, joined across spans with none."""
    counts = np.histogram(curve.steps, edges)[0]
    sums = np.histogram(curve.steps, edges, weights=curve.returns)[0]
    known = np.flatnonzero(counts)
    if not len(known):
        return np.full(len(counts), np.nan)
    means = np.interp(np.arange(len(counts)), known, sums[known] / counts[known])
    return np.where(edges[:-1] <= curve.steps[-1], means, np.nan)


def comparison_chart(found: ReferenceResult) -> Chart:
    edges = np.linspace(0, max(found.steps, found.script_steps), POINTS + 1)
    learning = found.report.learning

    def series(label: str, runs: SeedRuns, colour: str) -> Series:
        with warnings.catch_warnings(action="ignore"):  # No seed may have come so far.
            medians = np.nanmedian([_binned(curve, edges) for curve in runs.returns()], axis=0)
        return Series(label, edges[1:], medians, colour=colour)

    lines = [series("rltui", found.ours, "good")]
    if found.theirs:
        lines.append(series("rltui with the script's settings", found.theirs, "accent"))
    if found.cure:
        lines.append(series(f"changing {found.cure.name}", found.cure.runs, "hidden"))
    script = _binned(ReturnCurve(learning.steps, learning.returns), edges)
    lines.append(Series("the script", edges[1:], script, colour="warning"))
    return Chart("Return per episode", "step", "return", tuple(lines))


def comparison_fields(found: ReferenceResult) -> dict[str, object]:
    def runs_fields(runs: SeedRuns) -> dict[str, object]:
        lasts = [curve.last_by(found.script_steps) for curve in runs.returns()]
        median = runs.median_by(found.script_steps)
        return {
            "settings": runs.settings,
            "last_returns": [last and last.value for last in lasts],
            "last_return": median and median.value,
        }

    cure = found.cure
    reached = cure and cure.runs.median_by(found.steps)
    return {
        "cause": found.cause,
        "message": " ".join(paragraph.text for paragraph in comparison_paragraphs(found)[:-1]),
        "algorithm": found.ours.spec.algorithm.name,
        "steps": found.script_steps,
        "script_settings": found.theirs and runs_fields(found.theirs),
        "our_settings": runs_fields(found.ours),
        "change": cure and {"from": cure.old, "to": cure.new, "last_return": reached and reached.value},
    }
