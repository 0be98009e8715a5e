"""What `solve`, `train` and `trace` print."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from rich.console import RenderableType
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from rltui.algorithms.base import AlgorithmSpec
from rltui.algorithms.catalogue import CATALOGUE
from rltui.algorithms.parts.estimate import Estimate
from rltui.algorithms.parts.pomdp_observers import PomdpObserver
from rltui.algorithms.qmdp import PomdpQmdp
from rltui.api.results import Result, RunResult
from rltui.api.solving import EXACT, Solved, SolvedPomdp
from rltui.api.tracing import Step, Traced
from rltui.api.training import Trained
from rltui.evaluation.reference import reference_of, solved
from rltui.evaluation.reference.base import Bounds
from rltui.explain.greedy_words import greedy_words, off_path_text
from rltui.formatting import NEGLIGIBLE, duration, number, rounded_up, significant, six_decimals
from rltui.render.terminal.beliefs import bounds_text, draw_alpha_vectors
from rltui.render.terminal.chart import draw_chart
from rltui.render.terminal.explanation import styled
from rltui.render.terminal.heading import heading, notes
from rltui.render.terminal.lines import LazyRenderable, Lines, Parts, flowed, plain, printable
from rltui.render.terminal.palette import Palette
from rltui.render.terminal.state_map import paint
from rltui.render.terminal.table import draw_table
from rltui.render.terminal.world import MAX_STATES, render_world
from rltui.run.curves import Curve
from rltui.run.engine import Engine
from rltui.run.stop import StopReason
from rltui.views.alpha_chart import alpha_chart
from rltui.views.chart import Chart, Series
from rltui.views.layouts import PlaneLayout
from rltui.views.state_tables import named_q_table, q_table
from rltui.worlds.logged import LoggedWorld

_MAX_OBSERVED = 16  # Rows of a table by observation.
_RECENT_STEPS = 512


def facts(rows: Iterable[tuple[str, str, str]]) -> Table:
    """Each a label, a figure and a few words on it."""
    table = Table.grid(padding=(0, 2))
    for style in ("", "bold", "dim"):
        table.add_column(style=style, no_wrap=style != "dim")
    for row in rows:
        table.add_row(*map(plain, row))
    return table


_STOPS = {
    StopReason.PLATEAU: "it stopped improving",
    StopReason.SOLVED: "it passed the threshold for solved",
    StopReason.BUDGET: "it reached the step limit",
    StopReason.UNTIL: "the condition was met",
    StopReason.CONVERGED: "converged",
    StopReason.STALLED: "some values do not converge",
    StopReason.DIVERGED: "the values diverge",
    StopReason.INTERRUPTED: "interrupted",
}


def solved_report(result: Solved, summary: bool) -> Parts:
    if isinstance(result, SolvedPomdp):
        return _pomdp_report(result, summary)
    best = "the policy's values" if "policy" in result.settings else "the best policy's values"
    best = "the best ε-greedy policy's values" if result.settings.get("epsilon") else best
    bound = result.error_bound
    rows = [("start value", _start_value(result), "estimated" if result.world.estimated else "")]
    rows += (
        [] if result.gain is None else [("gain", six_decimals(result.gain), "the average reward per step")]
    )
    rows += [("error bound", "unknown" if bound is None else rounded_up(bound, 2), "")]
    rows += [] if result.sweeps is None else [("sweeps", f"{result.sweeps:,}", "")]
    rows += [("time", duration(result.seconds), "")]
    exact = result.algo == EXACT
    title = (
        heading(result.opened, result.world, best, result.settings)
        if exact
        else _heading(result, CATALOGUE[result.algo])
    )
    return [*title, *_tables(result, summary), facts(rows), *notes(result.notes)]


def _pomdp_report(result: SolvedPomdp, summary: bool) -> Parts:
    world = result.world
    subject = "the best policy over beliefs" if result.exact else "a policy over beliefs"
    parts = [*heading(result.opened, world, subject), ""]
    if not summary and world.size == 2:
        chart = alpha_chart(world, result.beliefs)
        lines = LazyRenderable(lambda width, palette: draw_alpha_vectors(chart, min(width, 72), 14, palette))
        parts += [plain("α-vectors: the value of each belief", "dim"), lines, ""]
    elif not summary:
        parts += [plain("when certain of each state", "dim"), render_world(world, result.estimate, 0), ""]
    lower = "exact: the bounds meet" if result.exact else "a lower bound: the policy earns at least this"
    rows = [
        ("start value", six_decimals(result.start_value), lower),
        ("upper bound", six_decimals(result.upper_bound), "no policy earns more"),
        ("first action", world.action_names()[result.beliefs.action(world.mdp().start_probabilities)], ""),
        ("time", duration(result.seconds), ""),
    ]
    return [*parts, facts(rows), *notes(result.notes)]


def _start_value(result: Solved) -> str:
    """A value too small for six decimals is shown all the same, where the error bound proves it is not 0."""
    value = result.start_value
    bound = result.error_bound
    if bound is not None and 1000 * bound < abs(value) < NEGLIGIBLE:
        return f"{value:.2g}"
    return six_decimals(value)


def trained_report(result: Trained, summary: bool, command: str | None) -> Parts:
    algorithm = result.run.engine.algorithm_spec
    curve = result.curve
    rows = [
        (f"{algorithm.unit}s", f"{result.episodes:,}", _STOPS.get(StopReason(result.stopped), "")),
        ("backups" if algorithm.plans else "steps", f"{result.steps:,}", f"in {duration(result.seconds)}"),
    ]
    if len(curve.episodes) and not algorithm.plans:
        mean, count = _recent_return(curve)
        rows.append(("recent return", significant(mean), f"undiscounted mean of the last {count:,}"))
    how = "exact" if result.greedy_exact else "estimated by rollouts"
    if result.world.estimated and result.run.engine.memoryless:
        how = "estimated"
    label, whose = ("policy value", "given") if algorithm.is_prediction else ("greedy value", "learned")
    best_label = "optimal gain" if algorithm.continuing else "optimal value"
    label = "greedy gain" if algorithm.continuing else label
    value = six_decimals(result.greedy_value) if result.run.engine.model else significant(result.greedy_value)
    rows.append((label, value, f"of the {whose} policy from the start, {how}{_greedy_remark(result)}"))
    if result.greedy_return is not None:
        rows.append(("greedy return", significant(result.greedy_return), "undiscounted mean of rollouts"))
    if result.approximate_value is not None:
        rows.append(
            (
                "best value",
                significant(result.approximate_value, 3),
                "approximate, from a fine discretisation",
            )
        )
    elif bounds := reference_of(result.run.engine).bounds:
        rows.append(_bounds_row(bounds))
    elif result.run.engine.model:
        whose = "of the best policy, estimated" if result.world.estimated else "of the best policy"
        rows.append((best_label, six_decimals(result.optimal_value), whose))
    if result.rms_error is not None:
        rows.append(("RMS error", significant(result.rms_error), f"against {result.scored_against}"))

    if not result.world.can_be_stepped:  # Without a world there is no policy to score.
        rows = rows[:2]

    parts = [*_heading(result, algorithm), *_tables(result, summary)]
    if len(curve.episodes) > 1 and not (summary or algorithm.plans):
        parts += [plain("return per episode, smoothed", "dim"), LazyRenderable(partial(_returns, curve)), ""]
    parts += [facts(rows), *notes(result.notes)]
    parts += [Text.assemble(plain(d.problem, "yellow"), " ", plain(d.advice)) for d in result.diagnoses]
    if command:
        parts.append(LazyRenderable(partial(_unwrapped, f"repeat with: {command}")))
    return parts


def _greedy_remark(result: Trained) -> str:
    """What the greedy policy's value means, if that needs saying."""
    engine = result.run.engine
    exact = solved(reference_of(engine, optimal=True))
    if exact is None:
        return ""
    if trouble := greedy_words(engine, result.estimate, exact, result.greedy_value).trouble:
        return f": it {trouble}"
    if result.optimal and engine.memoryless and (wrong := int(exact.errors(result.estimate).wrong.sum())):
        return f": it is optimal from the start; {off_path_text(wrong, result.world)}"
    return ""


def _bounds_row(bounds: Bounds) -> tuple[str, str, str]:
    if bounds.meet:
        return "optimal value", six_decimals(bounds.lower), "of the best policy that cannot see the state"
    return "best value", bounds_text(bounds, six_decimals), "without seeing the state; not known exactly"


def traced_report(result: Traced, summary: bool) -> Iterator[RenderableType]:
    algorithm = result.run.engine.algorithm_spec
    yield from _heading(result, algorithm)
    yield LazyRenderable(partial(_steps, result.trace, algorithm.unit))
    yield from [] if summary else _tables(result, summary)[:-1]
    yield from notes(result.notes)


def _heading(result: Result, algorithm: AlgorithmSpec) -> Parts:
    """With the settings that were changed, and the few that a reader always wants."""
    usual = algorithm.configure()
    always = {"alpha", "epsilon", "lambda", "n", "policy", "seed"}
    if result.settings.get("schedule", "constant") != "constant":
        always |= {"schedule", "decay_to", "decay_steps"}
    shown = {name: value for name, value in result.settings.items() if value != usual[name] or name in always}
    return heading(result.opened, result.world, algorithm.title, shown)


def _tables(result: Result, summary: bool) -> Parts:
    if summary:
        return [""]
    if isinstance(result.world, LoggedWorld):
        return ["", _logged_table(result.world, result.estimate), ""]
    if isinstance(result, RunResult) and not result.run.engine.model:
        return ["", LazyRenderable(partial(_without_model, result)), ""]
    if isinstance(result, RunResult) and isinstance(result.run.engine.observer, PomdpObserver):
        return ["", LazyRenderable(partial(_by_observation, result.run.engine)), ""]
    return ["", render_world(result.world, result.estimate, result.step), ""]


def _logged_table(world: LoggedWorld, estimate: Estimate) -> Table:
    """For transitions with no world: each state's Q, with the greedy actions in bold, or else its V."""
    by_action = estimate.q is not None
    rest = world.size - MAX_STATES
    values = estimate.values[:, None] if estimate.q is None else estimate.q
    table = Table(box=None, header_style="dim", caption=f"and {rest:,} more states" if rest > 0 else None)
    table.add_column("state")
    for name in world.offered if by_action else ("V",):
        table.add_column(Text(printable(name)), justify="right")
    for state, name in enumerate(world.state_names[:MAX_STATES]):
        greedy = estimate.policy[state] * by_action
        cells = [Text(number(value), "bold" if greedy[at] else "") for at, value in enumerate(values[state])]
        table.add_row(
            Text(printable(name)), *([Text("terminal", "dim")] if world.terminal()[state] else cells)
        )
    return table


def _without_model(result: RunResult, width: int, palette: Palette) -> Lines:
    """The map of values, or else the states that were visited most."""
    engine = result.run.engine
    frame = result.frame()
    if isinstance(frame.layout, PlaneLayout):
        painting = paint(frame.state_map(), min(width, 78), 17, palette)
        return painting.lines + flowed([painting.scale, *painting.marks, [Segment(frame.layout.held)]], width)
    visited = np.flatnonzero(engine.visits)
    states = sorted(visited[np.argsort(-engine.visits[visited])[:MAX_STATES]].tolist())
    rest = len(visited) - len(states)
    table = q_table(engine.world, result.estimate, states, width)
    return draw_table(replace(table, caption=f" and {rest:,} more" if rest else ""), palette)


def _by_observation(engine: Engine, width: int, palette: Palette) -> Lines:
    """In a POMDP: the values of what the agent has lately seen most often."""
    if isinstance(engine.algorithm, PomdpQmdp):  # Its values are those of the true states.
        states = list(range(min(engine.world.size, _MAX_OBSERVED)))
        names = [engine.world.state_name(state) for state in states]
    else:
        assert engine.agent is not None
        recent = [int(engine.agent.state), *engine.recent.latest(_RECENT_STEPS)["state"].tolist()]
        seen = [engine.names.state_name(state) for state in recent]
        names = sorted(name for name, _ in Counter(seen).most_common(_MAX_OBSERVED))
        states = [recent[seen.index(name)] for name in names]
    estimate = engine.algorithm.estimate_at(np.array(states))
    table = named_q_table(engine.world, estimate, dict(enumerate(names)), width, widest=width // 2)
    return draw_table(table, palette)


def _recent_return(curve: Curve) -> tuple[float, int]:
    """Over the last tenth of the run, and how many episodes that is."""
    ends = [0, *curve.episodes.tolist()][-(len(curve.episodes) // 10 or 1) - 1 :]
    sizes = [end - start for start, end in pairwise(ends)]
    return float(curve.returns[-len(sizes) :] @ sizes) / sum(sizes), sum(sizes)


def _returns(curve: Curve, width: int, palette: Palette) -> Lines:
    span = len(curve.returns) // 20 + 1
    means = np.convolve(curve.returns, np.full(span, 1 / span), "valid")
    line = Series("", curve.episodes[span - 1 :].astype(float), means)
    return draw_chart(Chart(series=(line,), early_outliers=True), min(width, 72), 7, palette)


def _steps(steps: list[Step], unit: str, width: int, palette: Palette) -> Lines:
    lines: Lines = []
    for step in steps:
        ending = f", the {unit} ends" if step.terminated else ""
        place = Segment(f"  {unit} {step.episode:,}{ending}", palette.styles["dim"])
        lines += [[], [Segment(f"step {step.step:,}", palette.styles["bold"]), place]]
        lines += [[Segment("  "), *line] for line in styled(step.statements, palette)]
    return lines


def _unwrapped(text: str, width: int, palette: Palette) -> Lines:
    """The terminal wraps it, so that it can be copied as one line."""
    return [[Segment(printable(line), palette.styles["dim"])] for line in text.split("\n")]
