"""Many runs of several algorithms or settings."""

from collections.abc import Callable, Sequence
from typing import Any

from rltui.algorithms.algorithm import Algorithm
from rltui.api.job import Source, prepare, sort_options
from rltui.experiments.plan import SIZES, Choice, Plan, Sweeps, make_plan
from rltui.experiments.results import Comparison
from rltui.experiments.running import run_plan


def compare(
    world: Source,
    algos: Sequence[Choice] | str | Algorithm,
    *,
    runs: int | None = None,
    episodes: int | None = None,
    steps: int | None = None,
    sweep: Sweeps | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[Comparison], object] | None = None,
    cancelled: Callable[[], bool] | None = None,
    **options: Any,
) -> Comparison:
    """`options` are rules, settings, ways of reading the world, `last` and `checks`.

    Ctrl-C raises a KeyboardInterrupt whose `partial` is the comparison so far.
    """
    plan, _ = prepare_plan(world, algos, sweep, runs=runs, episodes=episodes, steps=steps, **options)
    return run_plan(plan, jobs=jobs, scheduler=scheduler, progress=progress, cancelled=cancelled)


def prepare_plan(
    source: Source, algos: Sequence[Choice] | str | Algorithm, sweep: Sweeps | None = None, **options: Any
) -> tuple[Plan, list[str]]:
    """The plan, and the words that name its world on a command line."""
    sizes = {name: options.pop(name, None) for name in SIZES}
    reading, rules, settings = sort_options(options)
    job = prepare(source, **reading)
    chosen = [algos] if isinstance(algos, str | Algorithm) else algos
    words = [job.source]
    for name, given in reading.items():
        tiles = (
            [word for pair in given.items() for word in ("--tile", "=".join(pair))] if name == "tiles" else []
        )
        words += tiles or [f"--{name}", given if isinstance(given, str) else ",".join(map(str, given))]
    return make_plan(job.world, chosen, rules | settings, sweep, **sizes), words
