"""A lesson's figure: the panels of its pages, worked out by running them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from rltui.algorithms.parts.estimate import Estimate
from rltui.arrays import Floats, evenly
from rltui.errors import RltuiError
from rltui.evaluation.measures import MEASURES
from rltui.evaluation.reference import exact_reference_of
from rltui.evaluation.stopping import stop_condition
from rltui.exact.reach import likeliest_path
from rltui.experiments.charts import final_maps, sweep_chart
from rltui.experiments.results import Comparison
from rltui.formatting import counted, joined
from rltui.lessons.expected import expected_weights
from rltui.lessons.lesson import Page, PanelSpec
from rltui.render.figures.smoothing import learning_curves
from rltui.run.run import Run
from rltui.run.stop import StopCondition, StopReason
from rltui.settings.parse import KNOWN
from rltui.views.chart import Chart, HeatMap, Series
from rltui.views.frame import Frame
from rltui.views.layouts import GridLayout
from rltui.views.plane import frame_of
from rltui.views.projections import heat_maps, policy_chart, policy_maps, state_chart
from rltui.views.state_map import Quantity, StateMap

Panels = list[Chart | HeatMap]
MAX_LINES = 28
MAX_MAPS = 12
WEIGHT_POINTS = 200
PATHS = 3
LONGEST_PATH = 500
_TIE = 1e-9


def comparison_panels(page: Page, comparison: Comparison) -> Panels:
    """Those that the page lists, or else one of the comparison's first measure."""
    panels: Panels = []
    for spec in page.panels or [PanelSpec(comparison.measure(page.compare.get("measure")).name)]:
        if spec.show == "policies":
            state_maps = final_maps(comparison, comparison.measure())
            panels += _values(state_maps, spec) if state_maps else []
        elif comparison.plan.is_sweep:
            panel = sweep_chart(comparison, MEASURES[spec.show])
            swept = (KNOWN[line.sweep[0]] for line in page.lines if line.sweep)
            across = ", ".join(dict.fromkeys(setting.symbol or setting.label for setting in swept))
            panels.append(_styled(replace(panel, x_label=panel.x_label or across or "States"), spec))
        else:
            panels.append(_styled(learning_curves(comparison, MEASURES[spec.show], MAX_LINES), spec))
    return merged(panels)


def run_panels(page: Page, run: Run) -> Panels:
    return [panel for spec in page.panels for panel in RUN_PANELS[spec.show](run, spec)]


def merged(panels: Panels) -> Panels:
    """Charts with the same title become one, which looks as the first does."""
    kept: dict[object, Chart | HeatMap] = {}
    for place, panel in enumerate(panels):
        key = panel.title if isinstance(panel, Chart) and panel.title else place
        first = kept.setdefault(key, panel)
        if first is not panel and isinstance(first, Chart):
            kept[key] = replace(first, series=first.series + panel.series, star=None)
    return list(kept.values())


def renamed(panel: Chart | HeatMap, names: Mapping[str, str]) -> Chart | HeatMap:
    """With other names for the parts of its title, for its axes, and for the places along its x axis."""

    def new(name: str) -> str:
        return names.get(name, name)

    title = ", ".join(map(new, panel.title.split(", ")))
    panel = replace(panel, title=title, x_label=new(panel.x_label), y_label=new(panel.y_label))
    if isinstance(panel, Chart):
        return replace(panel, ticks=tuple((x, new(name)) for x, name in panel.ticks))
    numbers = [f"{x:g}" for x in panel.x]
    if names.keys().isdisjoint(numbers):
        return panel
    return replace(panel, x_names=tuple(map(new, numbers)))


def _styled(panel: Chart, spec: PanelSpec) -> Chart:
    if spec.label and len(panel.series) == 1:
        panel = replace(panel, series=(replace(panel.series[0], label=spec.label),))
    if spec.x_times != 1:
        star = panel.star and (spec.x_times * panel.star[0], panel.star[1])
        panel = replace(
            panel, series=tuple(replace(one, x=spec.x_times * one.x) for one in panel.series), star=star
        )
    across = _level_places(panel)
    levels = (
        Series(name, across, np.full(len(across), at), reference=True) for name, at in spec.levels.items()
    )
    return replace(panel, title=spec.title, series=(*panel.series, *levels), **spec.looks)


def _level_places(panel: Chart) -> Floats:
    """The ends of the x axis, and its first place above 0, where a logarithmic axis begins."""
    places = np.unique(np.concatenate([[], *(series.x for series in panel.series)]))
    return np.unique(np.concatenate([places[:1], places[places > 0][:1], places[-1:]]))


def _moments(run: Run, spec: PanelSpec) -> Iterator[str]:
    """Take the run to each moment that a panel lists, or else to its end, and name it."""
    engine = run.engine
    unit = engine.algorithm_spec.unit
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
    engine = run.engine
    if not engine.algorithm_spec.plans or engine.algorithm.policy_table() is None:
        raise RltuiError("changes is for policy iteration; list episodes instead")
    shown = np.array(engine.algorithm.policy_table())
    count = 1
    yield "π0"
    reason: StopReason | None = StopReason.EPISODES
    while reason is StopReason.EPISODES and count < MAX_MAPS:
        reason = run.finish(StopCondition(episodes=engine.episodes + 1, converged=True))
        policy = np.array(engine.algorithm.policy_table())
        if not np.array_equal(policy, shown):
            yield f"π{count}"
            shown = policy
            count += 1


def _state_maps(run: Run, spec: PanelSpec) -> list[StateMap]:
    engine = run.engine
    frames = [frame_of(engine, label) for label in (_changes(run) if spec.changes else _moments(run, spec))]
    if spec.exact:
        solution = exact_reference_of(engine, optimal=True).solution
        answer = Estimate(solution.values, evenly(solution.best), solution.q)
        frames.append(Frame(frames[-1].layout, answer, "exact"))

    def policy(estimate: Estimate) -> Floats:
        if spec.greedy and estimate.q is not None:
            best = np.fmax.reduce(estimate.q, axis=1, keepdims=True)
            return evenly(estimate.q >= best - _TIE * abs(best))
        # A policy that is only being evaluated is not worth its arrows.
        hidden = engine.algorithm_spec.is_prediction and spec.show == "values"
        return np.zeros_like(estimate.policy) if hidden else estimate.policy

    state_maps = [replace(frame.state_map(), policy=policy(frame.estimate)) for frame in frames]
    if spec.exact:
        state_maps[-1] = replace(state_maps[-1], is_reference=True)
    return state_maps


def _values(state_maps: Sequence[StateMap], spec: PanelSpec) -> Panels:
    if spec.negate:
        cost = Quantity("cost to go")
        state_maps = [replace(each, values=-np.array(each.values), quantity=cost) for each in state_maps]
    return _by_state(state_maps, spec)


def _policy(state_maps: Sequence[StateMap], spec: PanelSpec) -> Panels:
    if state_maps[0].layout.splits_actions:  # Its arrows go with its values.
        return _values(state_maps, spec)
    maps = [_titled(one, spec) for each in state_maps for one in policy_maps(each)[:MAX_MAPS]]
    return maps or [_styled(policy_chart(state_maps), spec)]


def _visits(run: Run, spec: PanelSpec) -> Panels:
    engine = run.engine
    if engine.model is None:
        raise RltuiError("visits are drawn only in a world with a table of transitions")
    share = Quantity("share of the steps")
    state_maps = [
        StateMap(frame_of(engine).layout, engine.visits / max(engine.steps, 1), share, label=label)
        for label in _moments(run, spec)
    ]
    return _by_state(state_maps, spec)


def _by_state(state_maps: Sequence[StateMap], spec: PanelSpec) -> Panels:
    """States along a line make one chart, with a line for each moment. Others make maps for each."""
    maps = [one for each in state_maps for one in heat_maps(each)[:MAX_MAPS]]
    shape = state_maps[0].world.states.map_shape
    if not maps or (shape and shape[0] == 1):
        return [_styled(state_chart(state_maps), spec)]
    return [_titled(one, spec) for one in maps]


def _titled(found: HeatMap, spec: PanelSpec) -> Chart | HeatMap:
    """Under the panel's title, and if it asks, as a line for each column."""
    title = joined(spec.title, found.title)
    if not spec.lines:
        return replace(found, title=title)
    columns = zip(found.x.tolist()[:MAX_LINES], found.cells.T, strict=False)
    series = tuple(Series(f"{found.x_label} {x:g}", found.y, column) for x, column in columns)
    return _styled(Chart("", found.y_label, found.meaning, series, points=True), replace(spec, title=title))


def _weights(run: Run, spec: PanelSpec) -> Panels:
    """Each weight of a linear method, up to the last of the panel's steps."""
    if not spec.steps:
        raise RltuiError("a panel of weights needs steps")
    run.seek(0)
    if run.engine.estimate().weights is None:
        raise RltuiError(f"{run.engine.algorithm_spec.name} has no weights here; give it inputs")
    marks = np.unique(np.linspace(0, spec.steps[-1], WEIGHT_POINTS + 1).astype(int))

    def sampled(step: int) -> Floats | None:
        run.seek(step)
        return run.engine.estimate().weights

    if spec.expected:
        weights = expected_weights(run.engine.spec, spec.steps[-1])[marks]
    else:
        weights = np.array([sampled(step) for step in marks.tolist()])
    columns = enumerate(weights.T[:MAX_LINES], 1)
    series = tuple(Series(f"w{number}", marks.astype(float), column) for number, column in columns)
    return [_styled(Chart("", "Sweeps" if spec.expected else "Steps", "Weight", series, smooth=1), spec)]


def _paths(run: Run, spec: PanelSpec) -> Panels:
    """Where the greedy policy most likely goes from some of the starts."""
    panels = Panels()
    for state_map in _state_maps(run, spec):
        if not isinstance(layout := state_map.layout, GridLayout):
            raise RltuiError("paths are drawn on a grid")
        starts = layout.world.mdp().starts
        chosen = (int(part[0]) for part in np.array_split(starts, min(PATHS, len(starts))))
        paths = tuple(_path(state_map, start) for start in chosen)
        y, x = (np.arange(size, dtype=float) for size in layout.world.shape)
        symbols = layout.cells
        cells = np.select([symbols == "#", symbols == "S", symbols != "."], [np.nan, 1.0, 2.0], 0.0)
        found = HeatMap(
            joined(spec.title, state_map.label), "column", "row", x, y, cells, "Cell", downward=True
        )
        panels.append(replace(found, names=("floor", "start", "end"), paths=paths))
    return panels


def _path(state_map: StateMap, start: int) -> Series:
    world = state_map.world
    actions = np.array(state_map.policy).argmax(axis=1)
    states = likeliest_path(world.mdp(), start, actions.item, np.array(state_map.values), LONGEST_PATH)
    rows, columns = np.array(list(filter(None, map(world.states.coordinates, states))), float).T
    return Series(f"from {world.state_name(start)}", columns, rows)


RUN_PANELS: dict[str, Callable[[Run, PanelSpec], Panels]] = {
    "values": lambda run, spec: _values(_state_maps(run, spec), spec),
    "policy": lambda run, spec: _policy(_state_maps(run, spec), spec),
    "visits": _visits,
    "weights": _weights,
    "paths": _paths,
}
