"""A second algorithm, or other settings, in the same world as a run."""

from collections.abc import Mapping, Sequence
from typing import Any

from rltui.algorithms.base import AlgorithmSpec
from rltui.api.sources import Source, open_run, sort_options
from rltui.formats.catalogue import LoadedWorld
from rltui.run.run import Run
from rltui.run.spec import RunSpec
from rltui.run.timeline import Change


def run_beside(run: Run, algorithm: AlgorithmSpec, given: Mapping[str, object]) -> Run:
    """A new run with the edits of `run`, and the settings that it began with but for those `given`."""
    first = run.timeline.first
    began = RunSpec(first.world, run.engine.algorithm_spec, first.settings)
    other = Run(began.carried_to(first.world, algorithm, given))
    world = first.world
    for event in run.timeline.events:
        if isinstance(event, Change) and event.world != world and event.step:
            world = event.world
            other.timeline.events.append(Change(event.step, event.episode, world, other.engine.settings))
    return other


def open_runs(
    source: Source, algos: Sequence[str], options: Mapping[str, Any]
) -> tuple[list[Run], LoadedWorld]:
    """One run or two. Each of `algos` may have its own settings, and takes the `options` that it uses."""
    if not algos:
        run, opened = open_run(source, named_by_user=True, **options)
        return [run], opened
    from rltui.experiments.choices import read_choice

    reading, rules, shared = sort_options(options, source)
    choices = [read_choice(algo, named_by_user=True) for algo in algos]
    given = [_settings_for(choice.algorithm, choice.settings, shared) for choice in choices]
    # The first is given the settings that neither uses, so that it refuses them.
    unused = {name: value for name, value in shared.items() if not any(name in each for each in given)}
    run, opened = open_run(
        source, choices[0].algorithm, named_by_user=True, **reading, **rules, **(unused | given[0])
    )
    if len(choices) == 1:
        return [run], opened
    other = choices[1].algorithm
    if run.engine.steps:
        return [run, run_beside(run, other, given[1])], opened
    return [run, open_run(run.engine.world, other, **given[1])[0]], opened


def _settings_for(
    algorithm: AlgorithmSpec, own: Mapping[str, Any], shared: Mapping[str, Any]
) -> dict[str, Any]:
    """Its own settings, and those of the shared ones that it uses."""
    return {**algorithm.filter_settings({**shared, **own}), **own}
