"""The table of a comparison, which keeps what was earned while learning apart from what was learned."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from rich.cells import cell_len
from rich.segment import Segment

from rltui.evaluation.measures import MEASURES, USUAL, Measure
from rltui.experiments.results import Comparison, VariantResult
from rltui.formatting import NEGLIGIBLE, short, three_figures
from rltui.render.terminal.lines import Lines, fitted
from rltui.render.terminal.palette import Palette

_ALARM = 10  # The need of a column that must not be missed.


@dataclass(frozen=True)
class ScoreColumn:
    group: str
    heading: str
    cells: list[str]
    need: int  # Where room is short, the lowest goes first.

    @property
    def width(self) -> int:
        return 2 + max(map(len, (self.heading, *self.cells)))


def with_margin(value: float, margin: float) -> str:
    text = three_figures(value)
    places = len(text.partition(".")[2])
    return text if math.isnan(margin) or not text else f"{text} ±{short(margin, 6, places)}"


def squeezed(label: str, width: int) -> str:
    """Variants differ at the end of their labels, so a long one loses its middle."""
    head = width // 3
    return fitted(f"{label[:head]}…{label[head + 1 - width :]}" if len(label) > width > 3 else label, width)


def comparison_table(
    comparison: Comparison,
    measure: Measure,
    width: int,
    palette: Palette,
    *,
    wrap: bool = True,
    keyed: bool = True,
    selected: int = -1,
    rows: slice = slice(None),
) -> Lines:
    """Two lines of headings, then a line for each variant. What does not fit wraps, or is left out.

    With `keyed`, a dot shows the colour of each variant's curve.
    """
    labels = [result.variant.label for result in comparison.results]
    label_width = min(max(map(cell_len, labels)), max(width // 2 - 6, 8))
    room = width - label_width - 4
    columns = table_columns(comparison, measure)
    while not wrap and columns and sum(column.width for column in columns) > room:
        columns.remove(min(columns, key=lambda column: column.need))
    blocks: list[list[ScoreColumn]] = [[]]
    for _, members in groupby(columns, key=lambda column: column.group):
        group = list(members)
        if blocks[-1] and sum(column.width for column in blocks[-1] + group) > room:
            blocks.append([])
        blocks[-1] += group

    best = comparison.winner(measure) if len(labels) > 1 else None
    styles = dict(zip(comparison.leaders(measure), palette.series if keyed else (), strict=False))
    lines: Lines = []
    for block in blocks:
        if lines:
            lines.append([])
        lines += _headings(block, label_width + 4, palette)
        for index, result in list(enumerate(comparison.results))[rows]:
            label = squeezed(labels[index], label_width)
            line = [
                Segment("● " if result in styles else "  ", styles.get(result)),
                Segment(label, palette.styles["chosen" if index == selected else "bold"]),
                Segment(" ★" if result is best else "  ", palette.styles["warning"]),
            ]
            for column in block:
                role = "bad" if column.need == _ALARM else "plain"
                line.append(Segment(column.cells[index].rjust(column.width), palette.styles[role]))
            lines.append(line)
    return lines


def _headings(block: Sequence[ScoreColumn], indent: int, palette: Palette) -> Lines:
    top = " " * indent
    for group, members in groupby(block, key=lambda column: column.group):
        room = sum(column.width for column in members) - 2
        names = [name for name in group.split("|") if len(name) <= room] or [""]
        top += "  " + (
            f" {names[0]} ".center(room, "─") if 0 < len(names[0]) <= room - 4 else names[0].center(room)
        )
    bottom = " " * indent + "".join(column.heading.rjust(column.width) for column in block)
    return [[Segment(top.rstrip(), palette.styles["dim"])], [Segment(bottom, palette.styles["dim"])]]


def table_columns(comparison: Comparison, measure: Measure) -> list[ScoreColumn]:
    plan = comparison.plan
    results = comparison.results
    columns: list[ScoreColumn] = []

    def add(group: str, heading: str, need: int, cell: Callable[[VariantResult], str]) -> None:
        if any(cells := [cell(result) for result in results]):
            columns.append(ScoreColumn(group, heading, cells, need))

    def mean(field: str) -> Callable[[VariantResult], str]:
        return lambda result: with_margin(*result.mean(field))

    first = comparison.with_a_curve(measure).name
    last = f"last {plan.last:,}"
    add("", "diverged", _ALARM, lambda r: f"{r.diverged:,} of {len(r.runs):,}" if r.diverged else "")
    for name in (name for name in plan.asked if name not in USUAL):
        add("", name.replace("-", " "), 9, partial(_score, MEASURES[name]))
    if first == "reward":
        add("whole run|all", "reward", 9, mean("total_reward"))
    elif first == "length":
        add("whole run|all", "steps", 8, mean("mean_length"))
    else:
        add("whole run|all", "return", 8 if first == "return" else 0, mean("online"))
    online = f"online, {last} {plan.unit}|online, {last}|{last}"
    add(online, "return", 7 if first == "return" else 1, mean("last_return"))
    add(online, "steps", 7 if first != "error" and first != "return" else 2, mean("last_length"))

    def controls(cell: Callable[[VariantResult], str]) -> Callable[[VariantResult], str]:
        return lambda result: cell(result) if not result.variant.algorithm.is_prediction else ""

    policy = "final greedy policy|greedy policy|greedy"
    add(
        policy,
        "value",
        8,
        controls(lambda r: ("" if r.exact else "~") + three_figures(r.median("greedy_value"))),
    )
    mdp = plan.world.model()
    if mdp and mdp.can_end and any(r.numbers("greedy_never_ends").any() for r in results):
        add(policy, "loops", 7, controls(lambda r: _percent(r.mean("greedy_never_ends")[0])))
    add(policy, "optimal", 6, lambda r: _percent(r.optimal_share))
    add(policy, "by step", 4, lambda r: _steps(r.median("steps_to_optimal")))

    def rms(result: VariantResult) -> str:
        value, margin = result.mean("rms_error")
        return with_margin(value, margin if first == "error" else math.nan)

    def bias(result: VariantResult) -> str:
        return ("+" if result.bias >= NEGLIGIBLE else "") + three_figures(result.bias)

    truth = "error of the values|value error|values"
    add(truth, "RMS", 9 if first == "error" else 5, rms)
    add(truth, "bias", 8 if first == "error" else 0, bias)
    add(truth, "variance", 8 if first == "error" else -1, lambda r: three_figures(r.variance))
    return columns


def _score(measure: Measure, result: VariantResult) -> str:
    value, margin = result.score(measure)
    if measure.percent and not math.isnan(value):
        return f"{with_margin(100 * value, 100 * margin)}%"
    return with_margin(value, margin) if measure.curve else _steps(value)


def _percent(share: float) -> str:
    if math.isnan(share):
        return ""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def _steps(steps: float) -> str:
    return "" if math.isnan(steps) else "not yet" if math.isinf(steps) else f"{steps:,.0f}"


def table_notes(comparison: Comparison, measure: Measure) -> list[str]:
    results = comparison.results
    notes = ["± is a 95% interval of the mean."]
    if len(results) > 1:
        score = measure.score[0].lower() + measure.score[1:]
        notes.append(comparison.why_no_winner(measure) or f"★ is best by {score}.")
    estimated = any(result.variant.world.estimated for result in results)
    best = {three_figures(result.optimal_value) for result in results} - {""}
    if best:
        possible = f"; the best possible is {best.pop()}" if len(best) == 1 else ""
        kind = "estimated" if estimated else "exact"
        notes.append(f"The greedy policy's value is {kind} and discounted, the median of the runs{possible}.")
    if any(result.median("greedy_value") == -math.inf for result in results):
        notes.append("-∞ means that it may loop for ever, at a cost each time round.")
    if not (estimated or all(result.exact for result in results)):
        notes.append("~ marks a value estimated by rollouts instead.")
    for truth in dict.fromkeys(r.truth for r in results if r.truth.startswith("best")):
        names = ", ".join(dict.fromkeys(r.variant.algorithm.title for r in results if r.truth == truth))
        notes.append(f"For {names} the exact values are those of the {truth} policy.")
    for result in results:
        algorithm = result.variant.algorithm
        explore = result.variant.settings.get("explore", "epsilon-greedy")
        if algorithm.aim == "on-policy" and explore != "epsilon-greedy":
            notes.append(f"{algorithm.title} with {explore} is scored against Q*, which it does not aim for.")
    if any(result.diverged for result in results):
        notes.append("Runs that diverged are in no average.")
    if any(r.variant.rules.keys() & {"step_reward", "bump_reward", "slip", "max_steps"} for r in results):
        notes.append("The variants' worlds differ, so the best may only be the easiest.")
    return [*dict.fromkeys(note for result in results for note in result.notes), *dict.fromkeys(notes)]
