"""A lesson's figure: the panels of its pages, worked out by running them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats, evenly
from rltui.errors import RltuiError
from rltui.evaluation.evaluator import Evaluator
from rltui.evaluation.stopping import stop_condition
from rltui.evaluation.value_map import ValueMap, value_map
from rltui.experiments.measures import MEASURES
from rltui.experiments.panels import Map, Panel, Series, curves_panel, sweep_panel
from rltui.experiments.results import Comparison
from rltui.formatting import counted
from rltui.lessons.lesson import Page, PanelSpec
from rltui.run.engine import Engine
from rltui.run.run import Run
from rltui.run.stop import StopCondition
from rltui.settings.parse import KNOWN
from rltui.worlds.axes import choices, state_axes
from rltui.worlds.grid.world import GridWorld
from rltui.worlds.table import TableWorld
from rltui.worlds.world import World

Panels = list[Panel | Map]
MOST_LINES, MOST_MAPS, MOST_KINDS = 28, 12, 4
WEIGHT_POINTS, PATHS, LONGEST_PATH = 200, 3, 500
_TIE = 1e-9


def comparison_panels(page: Page, comparison: Comparison) -> Panels:
    """Those that the page lists, or else one of the comparison's first measure."""
    panels: Panels = []
    for spec in page.panels or [PanelSpec(comparison.measure(page.compare.get("measure")).name)]:
        if spec.show == "policies":
            results = comparison.leaders(comparison.measure())
            stills = [
                Still(each.variant.label, each.variant.world, comparison.final_step, each.estimate)
                for each in results
                if each.estimate
            ]
            panels += _values(stills, spec) if stills else []
        elif comparison.plan.is_sweep:
            panel = sweep_panel(comparison, MEASURES[spec.show])
            swept = (KNOWN[line.sweep[0]] for line in page.lines if line.sweep)
            across = ", ".join(dict.fromkeys(setting.symbol or setting.label for setting in swept))
            panels.append(_styled(replace(panel, x_label=panel.x_label or across or "States"), spec))
        else:
            panels.append(_styled(curves_panel(comparison, MEASURES[spec.show], MOST_LINES), spec))
    return merged(panels)


def run_panels(page: Page, run: Run) -> Panels:
    return [panel for spec in page.panels for panel in RUN_PANELS[spec.show](run, spec)]


def merged(panels: Panels) -> Panels:
    """Charts with the same title become one, which looks as the first does."""
    kept: dict[object, Panel | Map] = {}
    for place, panel in enumerate(panels):
        key = panel.title if isinstance(panel, Panel) and panel.title else place
        first = kept.setdefault(key, panel)
        if first is not panel and isinstance(first, Panel):
            kept[key] = replace(first, series=first.series + panel.series, star=None)
    return list(kept.values())


def _styled(panel: Panel, spec: PanelSpec) -> Panel:
    if spec.label and len(panel.series) == 1:
        panel = replace(panel, series=(replace(panel.series[0], label=spec.label),))
    if spec.x_times != 1:
        star = panel.star and (spec.x_times * panel.star[0], panel.star[1])
        panel = replace(
            panel, series=tuple(replace(one, x=spec.x_times * one.x) for one in panel.series), star=star
        )
    places = np.concatenate([[], *(series.x for series in panel.series)])
    ends = np.array([places.min(), places.max()]) if len(places) else places
    levels = (Series(name, ends, np.full(len(ends), at), reference=True) for name, at in spec.levels.items())
    return replace(panel, title=spec.title, series=(*panel.series, *levels), **spec.looks)


@dataclass(frozen=True)
class Still:
    """What a run had learned at one moment."""

    label: str
    world: World
    step: int
    estimate: Estimate
    exact: bool = False
    surface: ValueMap | None = None  # In a world without a model, the rows are its points.


def _moments(run: Run, spec: PanelSpec) -> Iterator[str]:
    """Take the run to each moment that a panel lists, or else to its end, and name it."""
    engine = run.engine
    unit = "sweep" if engine.algorithm.plans else "episode"
    for steps in spec.steps:
        run.seek(steps)
        yield f"after {counted(steps, 'step')}"
    for episodes in spec.episodes:
        run.seek_episode(episodes)
        yield f"after {counted(episodes, unit)}"
    if not (spec.steps or spec.episodes):
        run.finish(stop_condition(engine))
        yield f"after {counted(engine.episodes, unit)}"


def _changes(run: Run) -> Iterator[str]:
    """Take policy iteration to its start, and to the end of each sweep that changes its policy."""
    run.seek(0)
    engine, reason, policies = run.engine, "episodes", list[bytes]()
    if not engine.algorithm.plans or "policy" not in engine.state.items:
        raise RltuiError("changes is for policy iteration; list episodes instead")
    while reason == "episodes" and len(policies) < MOST_MAPS:
        if policies:
            reason = run.finish(StopCondition(episodes=engine.episodes + 1, converged=True))
        if [policy := engine.state.items["policy"].tobytes()] != policies[-1:]:
            policies.append(policy)
            yield f"π{len(policies) - 1}"


def _stills(run: Run, spec: PanelSpec) -> list[Still]:
    engine, stills = run.engine, []
    for label in _changes(run) if spec.changes else _moments(run, spec):
        world = engine.world
        surface = value_map(engine)
        estimate = surface.estimate if surface else engine.estimate()
        stills.append(
            Still(label, world, engine.steps, _with_policy(estimate, engine, spec), surface=surface)
        )
    if spec.exact:
        solution = Evaluator.of(engine, optimal=True).solution
        exact = Estimate(solution.values, evenly(solution.best), solution.q)
        stills.append(
            Still("exact", engine.world, engine.steps, _with_policy(exact, engine, spec), exact=True)
        )
    return stills


def _with_policy(estimate: Estimate, engine: Engine, spec: PanelSpec) -> Estimate:
    """A policy that is only being evaluated is not worth its arrows."""
    if spec.greedy and estimate.q is not None:
        best = reduce(np.fmax, estimate.q.T)[:, None]
        return replace(estimate, policy=evenly(estimate.q >= best - _TIE * abs(best)))
    hidden = engine.algorithm.aim == "policy" and spec.show == "values"
    return replace(estimate, policy=np.zeros_like(estimate.policy)) if hidden else estimate


def _values(stills: Sequence[Still], spec: PanelSpec) -> Panels:
    numbers = [-still.estimate.values if spec.negate else still.estimate.values for still in stills]
    return _by_state(stills, numbers, "Cost to go" if spec.negate else "Value", spec)


def _policy(stills: Sequence[Still], spec: PanelSpec) -> Panels:
    """Of tied actions, the first. On a grid the arrows go with the values."""
    world = stills[0].world
    if not isinstance(world, TableWorld):
        if not stills[0].surface:
            return _values(stills, spec)
        firsts = [still.estimate.policy.argmax(1).astype(float) for still in stills]
        return _by_state(stills, firsts, "Action", spec, world.action_names(0))
    chosen = [choices(world, still.estimate.policy) for still in stills]
    numbers = [np.where(each.first < 0, np.nan, each.numbers[each.first]) for each in chosen]
    names = () if chosen[0].numeric or len(chosen[0].names) > MOST_KINDS else chosen[0].names
    axes = state_axes(world)
    if axes is None or len(axes.names) > 1:
        return _by_state(stills, numbers, "Action", spec, names)
    # Along a line there is room for every tied action.
    places = np.full(world.size, np.nan)
    places[axes.states[0, 0]] = axes.ticks[0]
    series = [
        Series(still.label, places[each.states], each.numbers[each.actions])
        for still, each in zip(stills, chosen, strict=True)
    ]
    return [_styled(Panel("", axes.names[0], "Best actions", tuple(series), points=True, joined=False), spec)]


def _visits(run: Run, spec: PanelSpec) -> Panels:
    stills, shares = [], []
    for label in _moments(run, spec):
        engine = run.engine
        estimate = engine.estimate()
        stills.append(Still(label, engine.world, engine.steps, replace(estimate, policy=0 * estimate.policy)))
        shares.append(engine.visits / max(engine.steps, 1))
    if run.engine.world.continuous:
        raise RltuiError("visits are not counted in a continuous world")
    return _by_state(stills, shares, "Share of the steps", spec)


def _by_state(
    stills: Sequence[Still],
    numbers: Sequence[Floats],
    meaning: str,
    spec: PanelSpec,
    names: tuple[str, ...] = (),
) -> Panels:
    """States along a line make one chart, with a line for each still. Others make a map for each."""
    world, axes = stills[0].world, state_axes(stills[0].world)
    pairs = list(zip(stills, numbers, strict=True))

    def title(*parts: str) -> str:
        return ", ".join(filter(None, (spec.title, *parts)))

    if surface := stills[0].surface:
        (left, bottom), (right, top), (rows, columns) = surface.axes.low, surface.axes.high, surface.shape
        x, y = np.linspace(left, right, 2 * columns + 1)[1::2], np.linspace(top, bottom, 2 * rows + 1)[1::2]
        across, down = surface.axes.names
        return [
            Map(
                title(still.label, surface.held),
                across,
                down,
                x,
                y,
                each.reshape(rows, columns),
                meaning,
                names,
            )
            for still, each in pairs
        ]
    if isinstance(world, GridWorld) and world.shape[0] > 1:
        y, x = (np.arange(size, dtype=float) for size in world.shape)
        maps: Panels = []
        for still, each in pairs:
            assert isinstance(still.world, GridWorld)
            cells = np.where(
                still.world.cells_at(still.step) == "#", np.nan, each[: world.cells.size].reshape(world.shape)
            )
            grid = still.world, still.step, replace(still.estimate, values=each)
            maps.append(Map(title(still.label), "column", "row", x, y, cells, meaning, grid=grid))
        return maps
    if axes and len(axes.names) > 1:
        (y, x), (down, across) = axes.ticks[:2], axes.names[:2]
        maps = [
            Map(title(still.label, axes.slice_title(index)), across, down, x, y, cells, meaning, names)
            for still, each in pairs
            for index, cells in enumerate(axes.arranged(each)[:MOST_MAPS])
        ]
        return [
            _styled(_as_lines(one), replace(spec, title=one.title)) if spec.lines else one for one in maps
        ]
    states = axes.states[0, 0] if axes else np.flatnonzero(~world.mdp(stills[0].step).terminal)
    places = axes.ticks[0] if axes else np.arange(1.0, len(states) + 1)
    series = tuple(Series(still.label, places, each[states], reference=still.exact) for still, each in pairs)
    few = len(states) <= 20
    ticks = tuple(zip(places.tolist(), map(world.state_name, states.tolist()), strict=True)) if few else ()
    return [
        _styled(Panel("", axes.names[0] if axes else "State", meaning, series, points=few, ticks=ticks), spec)
    ]


def _as_lines(one: "Panel | Map") -> Panel:
    """A line for each column of a map."""
    assert isinstance(one, Map)
    columns = zip(one.x.tolist(), one.cells.T, strict=True)
    series = tuple(Series(f"{one.x_label} {x:g}", one.y, column) for x, column in columns)
    return Panel("", one.y_label, one.meaning, series[:MOST_LINES], points=True)


def _weights(run: Run, spec: PanelSpec) -> Panels:
    """Each weight of a linear method, up to the last of the panel's steps."""
    if not spec.steps:
        raise RltuiError("a panel of weights needs steps")
    marks, rows = np.unique(np.linspace(0, spec.steps[-1], WEIGHT_POINTS + 1).astype(int)), []
    for mark in marks.tolist():
        run.seek(mark)
        if (weights := run.engine.estimate().weights) is None:
            raise RltuiError(f"{run.engine.algorithm.name} has no weights here; give it inputs")
        rows.append(weights.ravel()[:MOST_LINES])
    columns = enumerate(np.array(rows).T, 1)
    series = tuple(Series(f"w{number}", marks.astype(float), column) for number, column in columns)
    return [_styled(Panel("", "Steps", "Weight", series), spec)]


def _paths(run: Run, spec: PanelSpec) -> Panels:
    """Where the greedy policy most likely goes from some of the starts."""
    world = run.engine.world
    if not isinstance(world, GridWorld):
        raise RltuiError("paths are drawn on a grid")
    (y, x), panels = (np.arange(size, dtype=float) for size in world.shape), Panels()
    for still in _stills(run, spec):
        mdp, symbols, paths = world.mdp(still.step), world.cells_at(still.step), []
        for state in (int(part[0]) for part in np.array_split(mdp.starts, min(PATHS, len(mdp.starts)))):
            visited = [state]
            while not mdp.terminal[state] and len(visited) < LONGEST_PATH and visited.count(state) < 2:
                outcomes = mdp.outcomes(state, int(still.estimate.policy[state].argmax()))
                visited.append(state := int(mdp.successor[max(outcomes, key=mdp.probability.__getitem__)]))
            rows, columns = np.array(list(filter(None, map(world.coordinates, visited))), float).T
            paths.append(Series(f"from {world.state_name(visited[0])}", columns, rows))
        cells = np.select([symbols == "#", symbols == "S", symbols != "."], [np.nan, 1.0, 2.0], 0.0)
        title = ", ".join(filter(None, (spec.title, still.label)))
        names = ("floor", "start", "end")
        panels.append(Map(title, "column", "row", x, y, cells, "Cell", names, paths=tuple(paths)))
    return panels


RUN_PANELS: dict[str, Callable[[Run, PanelSpec], Panels]] = {
    "values": lambda run, spec: _values(_stills(run, spec), spec),
    "policy": lambda run, spec: _policy(_stills(run, spec), spec),
    "visits": _visits,
    "weights": _weights,
    "paths": _paths,
}
