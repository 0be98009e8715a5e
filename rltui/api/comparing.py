"""Many runs of several algorithms or settings."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from rltui.api.sources import AlgorithmSource, Source, open_source, sort_options, with_policies_read
from rltui.experiments.choices import GivenChoice, read_choice
from rltui.experiments.plan import Plan
from rltui.experiments.results import Comparison
from rltui.experiments.runner import run_plan
from rltui.experiments.spec import SIZES, Sweeps, make_plan
from rltui.run.spec import default_algorithm
from rltui.worlds.world import World


def compare(
    world: Source,
    algos: Sequence[GivenChoice] | AlgorithmSource,
    *,
    runs: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    sweep: Sweeps | None = None,
    measure: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Comparison], object] | None = None,
    cancelled: Callable[[], bool] | None = None,
    **options: Any,
) -> Comparison:
    """Run each algorithm with many seeds. `options` are those of the command `compare`.

    `measure` names one to record besides the usual ones, such as "best-action".
    Ctrl-C raises a KeyboardInterrupt whose `partial` is the comparison so far.
    """
    plan, _ = prepare_plan(
        world, algos, sweep, measure=measure, runs=runs, episodes=episodes, steps=steps, **options
    )
    return run_plan(plan, jobs=jobs, scheduler=scheduler, progress=progress, cancelled=cancelled)


def prepare_plan(
    source: Source,
    algos: Sequence[GivenChoice] | AlgorithmSource | None,
    sweep: Sweeps | None = None,
    check_world: Callable[[World], object] | None = None,
    **options: Any,
) -> tuple[Plan, list[str]]:
    """The plan, and the words that name its world on a command line. None is the world's own algorithm.

    `check_world` may refuse the world before the trial runs that planning can take.
    """
    sizes = {name: options.pop(name, None) for name in SIZES}
    measure = options.pop("measure", None)
    reading, rules, settings = sort_options(options, source)
    opened, world, _ = open_source(source, reading, named_by_user=True)
    if check_world:
        check_world(world)
    settings = with_policies_read(settings, world.with_rules(rules))
    algos = default_algorithm(world) if algos is None else algos
    chosen = algos if isinstance(algos, Sequence) and not isinstance(algos, str) else [algos]
    plan = make_plan(
        world,
        [read_choice(algo, named_by_user=True) for algo in chosen],
        rules | settings,
        sweep,
        measures=[measure] if measure else [],
        **sizes,
    )
    return plan, opened.words
