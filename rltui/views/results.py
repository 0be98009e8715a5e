"""What `solve`, `train` and `trace` print."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment, SegmentLines
from rich.text import Text

from rltui.algorithms.algorithm import Algorithm
from rltui.algorithms.catalogue import CATALOGUE
from rltui.api.result import Result
from rltui.api.solving import EXACT, Solved
from rltui.api.tracing import Step, Traced
from rltui.api.training import Trained
from rltui.runs.curves import Curve
from rltui.views.chart import Series, chart
from rltui.views.lines import highlighted
from rltui.views.palette import Palette
from rltui.views.report import Parts, duration, facts, figure, heading, notes, plain
from rltui.views.sheet import Sheet

_STOPS = {
    "until": "the condition was met",
    "converged": "converged",
    "stalled": "gave up, as some values never settle",
    "diverged": "the values diverge",
    "interrupted": "interrupted",
}


def solved_report(result: Solved, summary: bool) -> Parts:
    best = "the policy's values" if "policy" in result.settings else "the best policy's values"
    best = "the best ε-greedy policy's values" if result.settings.get("epsilon") else best
    bound = result.error_bound
    rows = [("start value", figure(result.start_value), "")]
    rows += [("error bound", "unknown" if bound is None else _rounded_up(bound), "")]
    rows += [] if result.sweeps is None else [("sweeps", f"{result.sweeps:,}", "")]
    rows += [("time", duration(result.seconds), "")]
    exact = result.algo == EXACT
    title = (
        heading(result.origin, best, result.settings) if exact else _heading(result, CATALOGUE[result.algo])
    )
    return [*title, *_tables(result, summary), facts(rows), *notes(result.notes)]


def trained_report(result: Trained, summary: bool, command: str | None) -> Parts:
    algorithm, curve = result.run.engine.algorithm, result.curve
    rows = [
        ("sweeps" if algorithm.plans else "episodes", f"{result.episodes:,}", _STOPS.get(result.stopped, "")),
        ("backups" if algorithm.plans else "steps", f"{result.steps:,}", f"in {duration(result.seconds)}"),
    ]
    if len(curve.episodes) and not algorithm.plans:
        mean, count = _recent_return(curve)
        rows.append(("recent return", f"{mean:,.4g}", f"undiscounted mean of the last {count:,}"))
    how = "exact" if result.greedy_exact else "estimated by rollouts"
    label, whose = ("policy value", "given") if algorithm.aim == "policy" else ("greedy value", "learned")
    rows.append((label, figure(result.greedy_value), f"of the {whose} policy from the start, {how}"))
    rows.append(("optimal value", figure(result.optimal_value), "of the best policy"))
    if result.rms_error is not None:
        rows.append(("RMS error", f"{result.rms_error:.4g}", f"against {result.scored_against}"))

    parts = [*_heading(result, algorithm), *_tables(result, summary)]
    if len(curve.episodes) > 1 and not (summary or algorithm.plans):
        parts += [plain("return per episode, smoothed", "dim"), _Returns(curve), ""]
    parts += [facts(rows), *notes(result.notes)]
    parts += [Text.assemble(plain(d.problem, "yellow"), " ", plain(d.advice)) for d in result.diagnoses]
    return parts + ([_Unwrapped(f"repeat with: {command}")] if command else [])


def traced_report(result: Traced, summary: bool) -> Iterator[RenderableType]:
    algorithm = result.run.engine.algorithm
    yield from _heading(result, algorithm)
    yield _Steps(result.trace, "sweep" if algorithm.plans else "episode")
    yield from [] if summary else _tables(result, summary)[:-1]
    yield from notes(result.notes)


def _heading(result: Result, algorithm: Algorithm) -> Parts:
    """With the settings that were changed, and the few that a reader always wants."""
    usual, always = algorithm.configure(), {"alpha", "epsilon", "lambda", "n", "policy", "seed"}
    if result.settings.get("schedule", "constant") != "constant":
        always |= {"schedule", "decay_to", "decay_steps"}
    shown = {name: value for name, value in result.settings.items() if value != usual[name] or name in always}
    return heading(result.origin, algorithm.title, shown)


def _tables(result: Result, summary: bool) -> Parts:
    return [""] if summary else ["", Sheet(result.world, result.estimate, result.step), ""]


def _rounded_up(bound: float) -> str:
    unit = 10.0 ** (math.floor(math.log10(bound)) - 1) if bound > 1e-300 else 1e-301
    return f"{math.ceil(bound / unit) * unit:.2g}"


def _recent_return(curve: Curve) -> tuple[float, int]:
    """Over the last tenth of the run, and how many episodes that is."""
    ends = [0, *curve.episodes.tolist()][-(len(curve.episodes) // 10 or 1) - 1 :]
    sizes = [end - start for start, end in pairwise(ends)]
    return float(curve.returns[-len(sizes) :] @ sizes) / sum(sizes), sum(sizes)


@dataclass(frozen=True)
class _Returns:
    curve: Curve

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        palette = Palette.of(console)
        span = len(self.curve.returns) // 20 + 1
        means = np.convolve(self.curve.returns, np.full(span, 1 / span), "valid")
        series = Series(self.curve.episodes[span - 1 :], means, palette.inks["accent"])
        yield SegmentLines(chart([series], min(options.max_width, 72), 7, palette), new_lines=True)


@dataclass(frozen=True)
class _Steps:
    steps: list[Step]
    unit: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        palette = Palette.of(console)
        for step in self.steps:
            ending = f", the {self.unit} ends" if step.terminated else ""
            place = Segment(f"  {self.unit} {step.episode:,}{ending}", palette.inks["dim"])
            lines = [[], [Segment(f"step {step.step:,}", palette.inks["bold"]), place]]
            lines += [[Segment("  "), *highlighted(line, palette)] for line in step.explanation]
            yield SegmentLines(lines, new_lines=True)


@dataclass(frozen=True)
class _Unwrapped:
    """The terminal wraps it, so that it can be copied as one line."""

    text: str

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = [
            [Segment(plain(line).plain, Palette.of(console).inks["dim"])] for line in self.text.split("\n")
        ]
        yield SegmentLines(lines, new_lines=True)
